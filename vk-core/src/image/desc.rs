//! The shapes and formats of images, and of parts of them.

use ash::vk;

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
        use vk::ImageUsageFlags as Usage;
        let usage = Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        Self { kind: ImageKind::Flat, format, size: [width, height, 1], mips: 1, samples: 1, usage }
    }

    /// The same, with layers.
    pub fn array(format: vk::Format, size: [u32; 2], layers: u32) -> Self {
        Self {
            kind: ImageKind::Array,
            size: [size[0], size[1], layers],
            ..Self::flat(format, size)
        }
    }

    /// The same, in three dimensions.
    pub fn volume(format: vk::Format, size: [u32; 3]) -> Self {
        Self { kind: ImageKind::Volume, size, ..Self::flat(format, [1, 1]) }
    }

    /// Shaders may also load and store it.
    pub fn storage(self) -> Self {
        Self { usage: self.usage | vk::ImageUsageFlags::STORAGE, ..self }
    }

    /// It may also be drawn to, as colour or depth according to its format.
    pub fn attachment(self) -> Self {
        let usage = if self.is_depth() {
            vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT
        } else {
            vk::ImageUsageFlags::COLOR_ATTACHMENT
        };
        Self { usage: self.usage | usage, ..self }
    }

    /// With this many mip levels.
    pub fn mips(self, mips: u32) -> Self {
        Self { mips, ..self }
    }

    /// With this many samples a pixel.
    pub fn samples(self, samples: u32) -> Self {
        Self { samples, ..self }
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
        vk::Extent3D {
            width,
            height,
            depth: if self.kind == ImageKind::Volume { depth } else { 1 },
        }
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

pub(super) fn subresources(
    desc: &ImageDesc,
    first_mip: u32,
    first_layer: u32,
) -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange {
        aspect_mask: if desc.is_depth() {
            vk::ImageAspectFlags::DEPTH
        } else {
            vk::ImageAspectFlags::COLOR
        },
        base_mip_level: first_mip,
        level_count: desc.mips,
        base_array_layer: first_layer,
        layer_count: desc.layers(),
    }
}

pub(super) fn copy_of(
    desc: &ImageDesc,
    Region { mip, offset: [x, y, z], size }: Region,
) -> vk::BufferImageCopy {
    let (z, first_layer, layers) =
        if desc.kind == ImageKind::Volume { (z, 0, 1) } else { (0, z, size[2]) };
    vk::BufferImageCopy::default()
        .image_subresource(vk::ImageSubresourceLayers {
            aspect_mask: subresources(desc, 0, 0).aspect_mask,
            mip_level: mip,
            base_array_layer: first_layer,
            layer_count: layers,
        })
        .image_offset(vk::Offset3D { x: x as i32, y: y as i32, z: z as i32 })
        .image_extent(desc.extent(size))
}

pub(crate) fn byte_size(format: vk::Format, size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).product::<u64>() * texel_size(format)
}

/// Bytes in a texel of an uncompressed format. Vulkan numbers formats of one size consecutively.
pub(crate) fn texel_size(format: vk::Format) -> u64 {
    use vk::Format as F;
    let families = [
        (F::R8_UNORM..=F::R8_SRGB, 1),
        (F::R8G8_UNORM..=F::R8G8_SRGB, 2),
        (F::R8G8B8A8_UNORM..=F::A2B10G10R10_SINT_PACK32, 4),
        (F::R16_UNORM..=F::R16_SFLOAT, 2),
        (F::R16G16_UNORM..=F::R16G16_SFLOAT, 4),
        (F::R16G16B16A16_UNORM..=F::R16G16B16A16_SFLOAT, 8),
        (F::R32_UINT..=F::R32_SFLOAT, 4),
        (F::R32G32_UINT..=F::R32G32_SFLOAT, 8),
        (F::R32G32B32_UINT..=F::R32G32B32_SFLOAT, 12),
        (F::R32G32B32A32_UINT..=F::R32G32B32A32_SFLOAT, 16),
        (F::B10G11R11_UFLOAT_PACK32..=F::E5B9G9R9_UFLOAT_PACK32, 4),
        (F::D16_UNORM..=F::D16_UNORM, 2),
        (F::X8_D24_UNORM_PACK32..=F::D32_SFLOAT, 4),
    ];
    let family = families.into_iter().find(|(formats, _)| formats.contains(&format));
    family.unwrap_or_else(|| panic!("{format:?} cannot be copied")).1
}
