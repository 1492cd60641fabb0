//! Binds a pipeline, and gives it its resources and push constants.

use ash::vk::{self, ImageUsageFlags as Usage};
use bytemuck::NoUninit;
use farhaze_glsl::{Binding, BindingKind::*};

use super::Recorder;
use crate::binding::{Bindings, Resource, descriptor_type};
use crate::buffer::BufferSlice;
use crate::error::{Error, Result};
use crate::pipeline::{Compiled, Pipeline};

enum Descriptor {
    Buffer([vk::DescriptorBufferInfo; 1]),
    Texels([vk::BufferView; 1]),
    Image([vk::DescriptorImageInfo; 1]),
}

impl Recorder<'_> {
    /// Says whether the pipeline may run. After an error none may: its inputs could be missing.
    pub(super) fn bind<P: NoUninit>(&mut self, of: &Pipeline, given: &Bindings, push: &P) -> bool {
        let (compiled, push) = (of.compiled(), bytemuck::bytes_of(push));
        let Compiled { name, pipeline, layout, stages, push_size, .. } = &*compiled;
        self.gpu().check_owner(&pipeline.gpu, name);
        // A shader that reads no push constant has none, whatever it declares.
        let Some(push) = push.get(..*push_size as usize) else {
            panic!("{name} takes {push_size} bytes of push constants, not {}", push.len());
        };
        let mut point = vk::PipelineBindPoint::GRAPHICS;
        if *stages == vk::ShaderStageFlags::COMPUTE {
            point = vk::PipelineBindPoint::COMPUTE;
            self.begin_command();
        }
        let set = self.descriptor_set(&compiled, given);
        let (Some(set), None) = (self.keep_error(set), &self.error) else { return false };
        let (device, commands) = (self.device(), self.commands);
        // SAFETY: the set and the push constants match the pipeline's layout.
        unsafe {
            device.cmd_bind_pipeline(commands, point, pipeline.raw);
            device.cmd_bind_descriptor_sets(commands, point, layout.raw, 0, &[set], &[]);
            if !push.is_empty() {
                device.cmd_push_constants(commands, layout.raw, *stages, 0, push);
            }
        }
        true
    }

    fn descriptor_set(
        &mut self,
        pipeline: &Compiled,
        given: &Bindings,
    ) -> Result<vk::DescriptorSet> {
        let mut descriptors = Vec::with_capacity(pipeline.bindings.len());
        for binding in &pipeline.bindings {
            let Some((_, resource)) = given.iter().find(|(name, _)| *name == binding.name) else {
                panic!("{} needs a resource named `{}`", pipeline.name, binding.name);
            };
            descriptors.push(self.descriptor(binding, *resource)?);
        }
        let set = self.frame.allocate_set(pipeline.set_layout.raw)?;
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
        Ok(set)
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
