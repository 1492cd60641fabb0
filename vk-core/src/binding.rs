//! Resources, bound by their names in GLSL.

use ash::vk;
use bytemuck::NoUninit;
use farhaze_glsl::BindingKind;

use crate::buffer::{Buffer, BufferSlice, TexelBuffer};
use crate::image::Image;
use crate::sampler::Sampler;

/// Resources by name. Every one that a shader uses must be there; the others are ignored, so one
/// list can serve several pipelines. Of two with one name, the first is taken.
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

impl Image {
    /// The image as a `sampler2D` or its kin. Bound without this, it gets [`Sampler::NEAREST`].
    pub fn sampled(&self, sampler: Sampler) -> Resource<'_> {
        Resource::Image(self, sampler)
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
