//! Resources, bound by their names in GLSL.

use ash::vk;
use bytemuck::NoUninit;
use farhaze_glsl::BindingKind;

use crate::pipeline::Built;
use crate::{Buffer, BufferSlice, Error, Frame, Image, Result, Sampler, TexelBuffer};

/// Resources by name. Every one that a shader uses must be there; the others are ignored, so one
/// list can serve several pipelines.
pub type Bindings<'a> = [(&'a str, Resource<'a>)];

/// Something to bind. References to buffers and images convert with `.into()`.
#[derive(Clone, Copy, Debug)]
pub enum Resource<'a> {
    /// For a `buffer` or `uniform` block. A slice must start at a multiple of the device's offset
    /// alignment, as multiples of 256 always are.
    Buffer(BufferSlice<'a>),
    /// For a block that is only read: the bytes are copied into the frame's own memory.
    Data(&'a [u8]),
    /// For `samplerBuffer` or `imageBuffer`.
    Texels(&'a TexelBuffer),
    /// For any kind of image. Only `sampler2D` and its kin use the sampler.
    Image(&'a Image, Sampler),
}

impl<'a> Resource<'a> {
    /// One value as [`Resource::Data`]: the way to pass what is too large for push constants.
    pub fn data<T: NoUninit>(value: &'a T) -> Self {
        Self::Data(bytemuck::bytes_of(value))
    }

    /// Some values as [`Resource::Data`].
    pub fn slice<T: NoUninit>(values: &'a [T]) -> Self {
        Self::Data(bytemuck::cast_slice(values))
    }
}

impl<'a> From<&'a Buffer> for Resource<'a> {
    fn from(buffer: &'a Buffer) -> Self {
        Self::Buffer(buffer.into())
    }
}

impl<'a> From<BufferSlice<'a>> for Resource<'a> {
    fn from(slice: BufferSlice<'a>) -> Self {
        Self::Buffer(slice)
    }
}

impl<'a> From<&'a TexelBuffer> for Resource<'a> {
    fn from(texels: &'a TexelBuffer) -> Self {
        Self::Texels(texels)
    }
}

impl<'a> From<&'a Image> for Resource<'a> {
    fn from(image: &'a Image) -> Self {
        Self::Image(image, Sampler::NEAREST)
    }
}

pub(crate) const DESCRIPTOR_TYPES: [(BindingKind, vk::DescriptorType); 7] = [
    (BindingKind::StorageBuffer, vk::DescriptorType::STORAGE_BUFFER),
    (BindingKind::UniformBuffer, vk::DescriptorType::UNIFORM_BUFFER),
    (BindingKind::TexelBuffer, vk::DescriptorType::UNIFORM_TEXEL_BUFFER),
    (BindingKind::StorageTexelBuffer, vk::DescriptorType::STORAGE_TEXEL_BUFFER),
    (BindingKind::Texture, vk::DescriptorType::COMBINED_IMAGE_SAMPLER),
    (BindingKind::SampledImage, vk::DescriptorType::SAMPLED_IMAGE),
    (BindingKind::StorageImage, vk::DescriptorType::STORAGE_IMAGE),
];

pub(crate) fn descriptor_type(kind: BindingKind) -> vk::DescriptorType {
    DESCRIPTOR_TYPES.iter().find(|pair| pair.0 == kind).expect("every kind is listed").1
}

enum Descriptor {
    Buffer([vk::DescriptorBufferInfo; 1]),
    Texels([vk::BufferView; 1]),
    Image([vk::DescriptorImageInfo; 1]),
}

impl Frame {
    /// A set, good for this frame, that gives `pipeline` its resources.
    pub(crate) fn descriptor_set(
        &mut self,
        pipeline: &Built,
        given: &Bindings,
    ) -> Result<vk::DescriptorSet> {
        let mut descriptors = Vec::with_capacity(pipeline.bindings.len());
        for binding in &pipeline.bindings {
            let found = given.iter().find(|(name, _)| *name == binding.name);
            let (name, resource) = found.unwrap_or_else(|| {
                panic!("{} needs a resource named `{}`", pipeline.name, binding.name)
            });
            descriptors.push(self.descriptor(name, binding.kind, *resource)?);
        }
        let set = self.allocate_set(pipeline.set_layout.raw)?;
        let writes = pipeline.bindings.iter().zip(&descriptors).map(|(binding, descriptor)| {
            let write = vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(binding.slot)
                .descriptor_type(descriptor_type(binding.kind));
            match descriptor {
                Descriptor::Buffer(info) => write.buffer_info(info),
                Descriptor::Texels(view) => write.texel_buffer_view(view),
                Descriptor::Image(info) => write.image_info(info),
            }
        });
        // SAFETY: the set is new, and each descriptor is of its slot's kind.
        unsafe { self.gpu.device().update_descriptor_sets(&writes.collect::<Vec<_>>(), &[]) };
        Ok(set)
    }

    fn descriptor(
        &mut self,
        name: &str,
        kind: BindingKind,
        resource: Resource,
    ) -> Result<Descriptor> {
        use BindingKind::*;
        let limits = &self.gpu.info().limits;
        let limit = if kind == UniformBuffer {
            limits.max_uniform_buffer_range
        } else {
            limits.max_storage_buffer_range
        };
        let block = |BufferSlice { buffer, offset, size }| {
            if size > limit.into() {
                return Err(Error::Unsupported(format!(
                    "binding {size} bytes as `{name}`: its limit is {limit}"
                )));
            }
            // An empty range is not allowed, and even an empty buffer has a few bytes.
            let (offset, range) = if size == 0 { (0, 4) } else { (offset, size) };
            Ok(Descriptor::Buffer([vk::DescriptorBufferInfo {
                buffer: buffer.raw(),
                offset,
                range,
            }]))
        };
        match (resource, kind) {
            (Resource::Buffer(slice), StorageBuffer | UniformBuffer) => block(slice),
            (Resource::Data(bytes), StorageBuffer | UniformBuffer) => block(self.stash(bytes)?),
            (Resource::Texels(texels), TexelBuffer | StorageTexelBuffer) => {
                Ok(Descriptor::Texels([texels.view.raw]))
            }
            (Resource::Image(image, sampler), Texture | SampledImage | StorageImage) => {
                let sampler =
                    if kind == Texture { sampler.raw(&self.gpu)? } else { vk::Sampler::null() };
                Ok(Descriptor::Image([vk::DescriptorImageInfo {
                    sampler,
                    image_view: image.raw_view(),
                    image_layout: image.layout(),
                }]))
            }
            _ => panic!("`{name}` is a {kind:?} in its shader, but was given {resource:?}"),
        }
    }
}
