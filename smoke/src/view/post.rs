//! The two merges of the post that introduced density curves: fixed thresholds, a volume at a time.

use farhaze_glsl::smoke::{self as glsl, FAR_AWAY, INTEGRAL_SLICES, THRESHOLDS, Turn};
use farhaze_vk_core::{Bindings, Clear, ComputePipeline, Gpu, Recorder, Resource, Sampler, vk};

use super::scratch::Scratch;
use super::sight::Sight;
use crate::pipelines::Variant;
use crate::{Merge, Result, Smoke};

/// One volume's integral, and the curves so far. They have a texel for every ray.
pub(super) struct PostImages {
    integral: Scratch,
    integral_sources: Scratch,
    depths: Scratch,
    sources: Scratch,
}

/// The integration and the merge.
pub(super) fn pipelines(
    smoke: &mut Smoke,
    merge: Merge,
    variant: Variant,
) -> Result<[ComputePipeline; 2]> {
    let shader = if merge == Merge::Search { &glsl::SEARCH_COMP } else { &glsl::CLASSIC_COMP };
    Ok([
        smoke.pipeline(&glsl::INTEGRATE_COMP, variant)?,
        smoke.pipeline(shader, Variant::default())?,
    ])
}

impl PostImages {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let (scalar, color) = (vk::Format::R32_SFLOAT, vk::Format::R16G16B16A16_SFLOAT);
        Ok(Self {
            integral: Scratch::volume(gpu, "smoke/integral", scalar)?,
            integral_sources: Scratch::volume(gpu, "smoke/integral sources", color)?,
            depths: Scratch::volume(gpu, "smoke/threshold depths", scalar)?,
            sources: Scratch::volume(gpu, "smoke/threshold sources", color)?,
        })
    }

    pub fn clear(&mut self, rec: &mut Recorder, [width, height]: [u32; 2]) -> Result<()> {
        for (scratch, depth, value) in [
            (&mut self.integral, INTEGRAL_SLICES + 1, 0.0),
            (&mut self.integral_sources, INTEGRAL_SLICES + 1, 0.0),
            (&mut self.depths, THRESHOLDS, FAR_AWAY),
            (&mut self.sources, THRESHOLDS, 0.0),
        ] {
            // A power of two puts texel centres at exact coordinates. Elsewhere the filter would
            // take a trace of the next ray, and a trace of an infinite depth is infinite.
            scratch.resize(
                rec.gpu(),
                [width.next_power_of_two(), height.next_power_of_two(), depth],
            )?;
            rec.clear_image(&scratch.image, Clear::Float([value; 4]));
        }
        Ok(())
    }

    /// `bindings` holds those of [`PostImages::bindings`], and all that sampling needs.
    pub fn merge(
        rec: &mut Recorder,
        pipelines: &[ComputePipeline; 2],
        bindings: &Bindings,
        sight: &Sight,
        record: u32,
    ) {
        let steps = ((sight.far - sight.near) / sight.step).ceil().max(1.0) as u32;
        let steps_per_slice = steps.div_ceil(INTEGRAL_SLICES);
        let turn = Turn {
            corner: sight.rect[0],
            size: [0, 1].map(|i| sight.rect[1][i] - sight.rect[0][i]),
            record,
            near: sight.near,
            slice_depth: sight.step * steps_per_slice as f32,
            slices: steps.div_ceil(steps_per_slice).next_multiple_of(4),
            steps_per_slice,
        };
        for pipeline in pipelines {
            rec.dispatch_pixels(pipeline, bindings, &turn, turn.size);
        }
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
        .map(|(name, scratch)| (name, scratch.image.sampled(Sampler::LINEAR)))
    }

    pub fn resident_bytes(&self) -> u64 {
        let all = [&self.integral, &self.integral_sources, &self.depths, &self.sources];
        all.iter().map(|scratch| scratch.image.bytes()).sum()
    }
}
