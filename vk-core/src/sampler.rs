//! Samplers, as plain values.

use ash::vk;

/// How an image is filtered. The device keeps one Vulkan sampler for each value used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sampler {
    /// Within a level. The nearest level is read.
    pub filter: vk::Filter,
    /// On every axis. The border is transparent black.
    pub wrap: vk::SamplerAddressMode,
}

impl Sampler {
    /// The nearest texel, clamped to the edge.
    pub const NEAREST: Self =
        Self { filter: vk::Filter::NEAREST, wrap: vk::SamplerAddressMode::CLAMP_TO_EDGE };
    /// Linear within the nearest level, clamped to the edge.
    pub const LINEAR: Self = Self { filter: vk::Filter::LINEAR, ..Self::NEAREST };

    pub(crate) fn create_info(self) -> vk::SamplerCreateInfo<'static> {
        let is_core =
            (0..=1).contains(&self.filter.as_raw()) && (0..=3).contains(&self.wrap.as_raw());
        assert!(is_core, "{self:?} needs an extension");
        vk::SamplerCreateInfo::default()
            .mag_filter(self.filter)
            .min_filter(self.filter)
            .address_mode_u(self.wrap)
            .address_mode_v(self.wrap)
            .address_mode_w(self.wrap)
            .max_lod(vk::LOD_CLAMP_NONE)
    }
}
