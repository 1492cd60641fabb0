//! Samplers, as plain values.

use ash::vk;

use crate::lifetime::lock;
use crate::{Gpu, Result};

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

    pub(crate) fn raw(self, gpu: &Gpu) -> Result<vk::Sampler> {
        let mut samplers = lock(&gpu.0.samplers);
        if let Some(sampler) = samplers.get(&self) {
            return Ok(*sampler);
        }
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(self.filter)
            .min_filter(self.filter)
            .address_mode_u(self.wrap)
            .address_mode_v(self.wrap)
            .address_mode_w(self.wrap)
            .max_lod(vk::LOD_CLAMP_NONE);
        // SAFETY: `info` is within the device's limits.
        let sampler = unsafe { gpu.device().create_sampler(&info, None)? };
        gpu.set_name(sampler, &format!("{self:?}"));
        samplers.insert(self, sampler);
        Ok(sampler)
    }
}
