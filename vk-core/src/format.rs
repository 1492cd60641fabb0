//! The sizes of texels.

use ash::vk::Format as F;

/// Bytes in a texel of an uncompressed format with no stencil. Vulkan numbers formats of one size
/// consecutively.
pub(crate) fn texel_size(format: F) -> Option<u64> {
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
    families.into_iter().find(|(formats, _)| formats.contains(&format)).map(|family| family.1)
}

/// Panics if the format has no [`texel_size`].
pub(crate) fn byte_size(format: F, size: [u32; 3]) -> u64 {
    let texel = texel_size(format).unwrap_or_else(|| panic!("{format:?} cannot be copied"));
    size.into_iter().map(u64::from).fold(texel, u64::saturating_mul)
}
