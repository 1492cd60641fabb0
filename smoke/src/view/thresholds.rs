//! The two original merges, `classic` and `search`: fixed thresholds, a volume at a time.

use farhaze_glsl::smoke::{FAR_AWAY, INTEGRAL_SLICES, THRESHOLDS, VolumeSlicing};
use farhaze_vk_core::{Clear, Gpu, Recorder, Resource, Sampler, vk};

use super::visible::VisiblePart;
use crate::error::Result;
use crate::resizable::Resizable;

/// One volume's integral, and the curves so far. They have a texel for every ray.
pub(super) struct ThresholdImages {
    integral: Resizable,
    integral_sources: Resizable,
    depths: Resizable,
    sources: Resizable,
}

/// How a part is integrated. `record` is its texel in the tables.
pub(super) fn slicing(seen: &VisiblePart, record: u32) -> VolumeSlicing {
    let steps = ((seen.far - seen.near) / seen.step).ceil().max(1.0) as u32;
    let steps_per_slice = steps.div_ceil(INTEGRAL_SLICES);
    VolumeSlicing {
        corner: seen.rect[0],
        size: [0, 1].map(|i| seen.rect[1][i] - seen.rect[0][i]),
        record,
        near: seen.near,
        slice_depth: seen.step * steps_per_slice as f32,
        slices: steps.div_ceil(steps_per_slice).next_multiple_of(4),
        steps_per_slice,
    }
}

impl ThresholdImages {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let (scalar, color) = (vk::Format::R32_SFLOAT, vk::Format::R16G16B16A16_SFLOAT);
        Ok(Self {
            integral: Resizable::volume(gpu, "smoke/integral", scalar)?,
            integral_sources: Resizable::volume(gpu, "smoke/integral sources", color)?,
            depths: Resizable::volume(gpu, "smoke/threshold depths", scalar)?,
            sources: Resizable::volume(gpu, "smoke/threshold sources", color)?,
        })
    }

    pub fn clear(&mut self, rec: &mut Recorder, size: [u32; 2]) -> Result<()> {
        // A power of two puts texel centres at exact coordinates. Elsewhere the filter would take a
        // trace of the next ray, and a trace of an infinite depth is infinite.
        let [width, height] = size.map(u32::next_power_of_two);
        for (resizable, depth, value) in [
            (&mut self.integral, INTEGRAL_SLICES + 1, 0.0),
            (&mut self.integral_sources, INTEGRAL_SLICES + 1, 0.0),
            (&mut self.depths, THRESHOLDS, FAR_AWAY),
            (&mut self.sources, THRESHOLDS, 0.0),
        ] {
            resizable.resize(rec.gpu(), [width, height, depth])?;
            rec.clear_image(&resizable.image, Clear::Float([value; 4]));
        }
        Ok(())
    }

    pub fn bindings(&self) -> [(&'static str, Resource<'_>); 6] {
        [
            ("integral", &self.integral),
            ("integral_sources", &self.integral_sources),
            ("threshold_depths", &self.depths),
            ("threshold_sources", &self.sources),
            ("merged_depths", &self.depths),
            ("merged_sources", &self.sources),
        ]
        .map(|(name, resizable)| (name, resizable.image.sampled(Sampler::LINEAR)))
    }

    pub fn resident_bytes(&self) -> u64 {
        let all = [&self.integral, &self.integral_sources, &self.depths, &self.sources];
        all.iter().map(|resizable| resizable.image.bytes()).sum()
    }
}
