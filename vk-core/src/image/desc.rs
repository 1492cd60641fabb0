//! The shapes and formats of images, and of parts of them.

use ash::vk::{self, ImageAspectFlags as Aspect, ImageUsageFlags as Usage};

/// What the third number of an image's size means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageKind {
    /// Nothing: it is 1.
    Flat,
    /// Layers.
    Array,
    /// Depth.
    Volume,
}

/// The shape and uses of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageDesc {
    /// 2D, a 2D array or 3D.
    pub kind: ImageKind,
    /// Its format.
    pub format: vk::Format,
    /// Width, height, and layers or depth.
    pub size: [u32; 3],
    /// Mip levels.
    pub mips: u32,
    /// Samples a pixel.
    pub samples: u32,
    /// By default, sampling and copies.
    pub usage: vk::ImageUsageFlags,
}

impl ImageDesc {
    /// A 2D image that can be sampled and copied.
    pub fn flat(format: vk::Format, [width, height]: [u32; 2]) -> Self {
        let usage = Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        Self { kind: ImageKind::Flat, format, size: [width, height, 1], mips: 1, samples: 1, usage }
    }

    /// The same, with layers.
    pub fn array(format: vk::Format, size: [u32; 2], layers: u32) -> Self {
        Self { kind: ImageKind::Array, ..Self::volume(format, [size[0], size[1], layers]) }
    }

    /// The same, in three dimensions.
    pub fn volume(format: vk::Format, size: [u32; 3]) -> Self {
        Self { kind: ImageKind::Volume, size, ..Self::flat(format, [1, 1]) }
    }

    /// Shaders may also load and store it.
    pub fn storage(self) -> Self {
        Self { usage: self.usage | Usage::STORAGE, ..self }
    }

    /// It may also be drawn to, as colour or depth according to its format.
    pub fn attachment(self) -> Self {
        Self { usage: self.usage | self.attachment_usage(), ..self }
    }

    /// With this many mip levels.
    pub fn mips(self, mips: u32) -> Self {
        Self { mips, ..self }
    }

    /// With this many samples a pixel.
    pub fn samples(self, samples: u32) -> Self {
        Self { samples, ..self }
    }

    /// Whether a `sampler2D` or its kin can read it, which needs floats and one sample a pixel.
    pub fn is_sampled_as_floats(&self) -> bool {
        // Vulkan marks integer formats by their names alone.
        let is_float = self.is_depth() || !format!("{:?}", self.format).contains("INT");
        is_float && self.samples == 1 && self.usage.contains(Usage::SAMPLED)
    }

    pub(crate) fn attachment_usage(&self) -> Usage {
        if self.is_depth() { Usage::DEPTH_STENCIL_ATTACHMENT } else { Usage::COLOR_ATTACHMENT }
    }

    pub(crate) fn is_depth(&self) -> bool {
        (vk::Format::D16_UNORM..=vk::Format::D32_SFLOAT_S8_UINT).contains(&self.format)
    }

    pub(crate) fn layers(&self) -> u32 {
        if self.kind == ImageKind::Array { self.size[2] } else { 1 }
    }

    pub(super) fn level_size(&self, mip: u32) -> [u32; 3] {
        let [width, height, depth] = self.size.map(|side| (side >> mip).max(1));
        [width, height, if self.kind == ImageKind::Volume { depth } else { self.size[2] }]
    }

    pub(super) fn extent(&self, [width, height, depth]: [u32; 3]) -> vk::Extent3D {
        let depth = if self.kind == ImageKind::Volume { depth } else { 1 };
        vk::Extent3D { width, height, depth }
    }

    /// From a first level and layer.
    pub(super) fn subresources(&self, [mip, layer]: [u32; 2]) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange {
            aspect_mask: if self.is_depth() { Aspect::DEPTH } else { Aspect::COLOR },
            base_mip_level: mip,
            level_count: self.mips,
            base_array_layer: layer,
            layer_count: self.layers(),
        }
    }

    pub(super) fn copy(&self, region: Region) -> vk::BufferImageCopy {
        let Region { mip, offset: [x, y, z], size } = region;
        let (z, layer, layers) =
            if self.kind == ImageKind::Volume { (z, 0, 1) } else { (0, z, size[2]) };
        let level = vk::ImageSubresourceLayers::default().mip_level(mip).base_array_layer(layer);
        let layers = level.layer_count(layers).aspect_mask(self.subresources([0, 0]).aspect_mask);
        vk::BufferImageCopy::default()
            .image_subresource(layers)
            .image_offset(vk::Offset3D { x: x as i32, y: y as i32, z: z as i32 })
            .image_extent(self.extent(size))
    }
}

/// A box of texels in one mip level. The third axis counts layers or depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// The level.
    pub mip: u32,
    /// The first texel.
    pub offset: [u32; 3],
    /// Texels along each axis.
    pub size: [u32; 3],
}
