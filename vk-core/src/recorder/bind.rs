//! Runs a pipeline with its resources and push constants.

use ash::vk::{self, ImageUsageFlags as Usage};
use bytemuck::NoUninit;
use farhaze_glsl::{Binding, BindingKind::*};

use super::Recorder;
use super::hazards::Use;
use super::schedule::Command;
use crate::barrier::Stage;
use crate::binding::{Bindings, Resource, descriptor_type};
use crate::buffer::{Buffer, BufferSlice};
use crate::error::{Error, Result};
use crate::pipeline::{Compiled, Pipeline};

enum Descriptor {
    Buffer([vk::DescriptorBufferInfo; 1]),
    Texels([vk::BufferView; 1]),
    Image([vk::DescriptorImageInfo; 1]),
}

impl PartialEq for Descriptor {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Buffer([a]), Self::Buffer([b])) => {
                (a.buffer, a.offset, a.range) == (b.buffer, b.offset, b.range)
            }
            (Self::Texels(a), Self::Texels(b)) => a == b,
            // An image is always bound in one layout.
            (Self::Image([a]), Self::Image([b])) => {
                (a.image_view, a.sampler) == (b.image_view, b.sampler)
            }
            _ => false,
        }
    }
}

/// A descriptor set that the next command may share, as the passes of one algorithm do.
pub(super) struct WrittenSet {
    raw: vk::DescriptorSet,
    layout: vk::DescriptorSetLayout,
    descriptors: Vec<Descriptor>,
}

impl Recorder<'_> {
    /// Binds a pipeline for `work`, which is `count` dispatches or draws. After an error none runs:
    /// its inputs could be missing.
    pub(super) fn run<P: NoUninit>(
        &mut self,
        of: &Pipeline,
        given: &Bindings,
        push: &P,
        work: Command,
        count: u32,
    ) {
        let (compiled, push) = (of.compiled(), bytemuck::bytes_of(push));
        let Compiled { name, pipeline, layout, stages, push_size, .. } = &*compiled;
        self.gpu().check_owner(&pipeline.gpu, name);
        // A shader that reads no push constant has none, whatever it declares.
        let Some(push) = push.get(..*push_size as usize) else {
            panic!("{name} takes {push_size} bytes of push constants, not {}", push.len());
        };
        let (point, stage) = if *stages == vk::ShaderStageFlags::COMPUTE {
            self.assert_outside();
            self.gpu.count(|counts| counts.dispatches += u64::from(count));
            (vk::PipelineBindPoint::COMPUTE, Stage::Compute)
        } else {
            self.gpu.count(|counts| counts.draws += u64::from(count));
            (vk::PipelineBindPoint::GRAPHICS, Stage::Draw)
        };
        let set = self.descriptor_set(&compiled, given, stage);
        let (Some((set, uses)), None) = (self.keep_error(set), &self.error) else { return };
        let (pipeline, layout, stages, push) = (pipeline.raw, layout.raw, *stages, push.to_vec());
        // SAFETY: the set and the push constants match the pipeline's layout.
        let mut command = Command::new(uses, move |device, commands| unsafe {
            device.cmd_bind_pipeline(commands, point, pipeline);
            device.cmd_bind_descriptor_sets(commands, point, layout, 0, &[set], &[]);
            if !push.is_empty() {
                device.cmd_push_constants(commands, layout, stages, 0, &push);
            }
        });
        command.append(work);
        let command = self.weighed(command);
        self.push(command);
    }

    fn descriptor_set(
        &mut self,
        pipeline: &Compiled,
        given: &Bindings,
        stage: Stage,
    ) -> Result<(vk::DescriptorSet, Vec<Use>)> {
        let count = pipeline.bindings.len();
        let (mut descriptors, mut uses) =
            (Vec::with_capacity(count), Vec::with_capacity(count + 3));
        for binding in &pipeline.bindings {
            let Some((_, resource)) = given.iter().find(|(name, _)| *name == binding.name) else {
                panic!("{} needs a resource named `{}`", pipeline.name, binding.name);
            };
            descriptors.push(self.descriptor(binding, *resource)?);
            let of_buffer = |buffer: &Buffer| Use::buffer(buffer.raw(), stage, binding.is_written);
            uses.extend(match resource {
                Resource::Buffer(slice) => Some(of_buffer(slice.buffer)),
                Resource::Texels(texels) => Some(of_buffer(texels.buffer())),
                Resource::Image(image, _) => {
                    Some(Use::image(image, image.layout(), stage, binding.is_written))
                }
                // No other command has these bytes.
                Resource::Data(_) => None,
            });
        }
        if self.commands.is_none() {
            return Ok((vk::DescriptorSet::null(), uses));
        }
        let layout = pipeline.set_layout.raw;
        // The open frame keeps every handle from being used again for something else.
        let is_same = |last: &&WrittenSet| last.layout == layout && last.descriptors == descriptors;
        if let Some(last) = self.last_set.as_ref().filter(is_same) {
            return Ok((last.raw, uses));
        }
        let set = self.frame.allocate_set(layout)?;
        let writes = pipeline.bindings.iter().zip(&descriptors).map(|(binding, descriptor)| {
            let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding.slot);
            let write = write.descriptor_type(descriptor_type(binding.kind));
            match descriptor {
                Descriptor::Buffer(info) => write.buffer_info(info),
                Descriptor::Texels(view) => write.texel_buffer_view(view),
                Descriptor::Image(info) => write.image_info(info),
            }
        });
        // SAFETY: the set is new, and each descriptor is of its slot's kind.
        unsafe { self.device().update_descriptor_sets(&writes.collect::<Vec<_>>(), &[]) };
        self.last_set = Some(WrittenSet { raw: set, layout, descriptors });
        Ok((set, uses))
    }

    fn descriptor(&mut self, binding: &Binding, resource: Resource) -> Result<Descriptor> {
        let (&Binding { name, kind, .. }, gpu) = (binding, self.gpu);
        let limits = &gpu.info().limits;
        let (most, alignment) = match kind {
            UniformBuffer => {
                (limits.max_uniform_buffer_range, limits.min_uniform_buffer_offset_alignment)
            }
            _ => (limits.max_storage_buffer_range, limits.min_storage_buffer_offset_alignment),
        };
        let block = |slice: BufferSlice| {
            let (buffer, size) = (slice.raw_on(gpu, alignment), slice.size);
            if size > most.into() {
                let what = format!("binding {size} bytes as `{name}`: its limit is {most}");
                return Err(Error::Unsupported(what));
            }
            // An empty range is not allowed, and even an empty buffer has a few bytes.
            let (offset, range) = if size == 0 { (0, 4) } else { (slice.offset, size) };
            Ok(Descriptor::Buffer([vk::DescriptorBufferInfo { buffer, offset, range }]))
        };
        match (resource, kind) {
            (Resource::Buffer(slice), StorageBuffer | UniformBuffer) => block(slice),
            (Resource::Data(bytes), StorageBuffer | UniformBuffer) => {
                block(self.frame.upload(bytes)?)
            }
            (Resource::Texels(texels), TexelBuffer | StorageTexelBuffer) => {
                gpu.check_owner(&texels.view.gpu, name);
                Ok(Descriptor::Texels([texels.view.raw]))
            }
            (Resource::Image(image, sampler), Texture | SampledImage | StorageImage) => {
                let usage = if kind == StorageImage { Usage::STORAGE } else { Usage::SAMPLED };
                image.check_use(self.open_frame(), usage);
                let sampler =
                    if kind == Texture { gpu.sampler(sampler)? } else { vk::Sampler::null() };
                let info = vk::DescriptorImageInfo::default().image_layout(image.layout());
                Ok(Descriptor::Image([info.image_view(image.raw_view()).sampler(sampler)]))
            }
            _ => panic!("`{name}` is a {kind:?} in its shader, but was given {resource:?}"),
        }
    }
}
