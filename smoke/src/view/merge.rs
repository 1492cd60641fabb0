//! Merges the binned volumes into curves, by the method that the shot asks for.

use farhaze_glsl::smoke::{self as glsl, MergeParams, TILE_CURVES};
use farhaze_vk_core::{Bindings, ComputePipeline, Recorder, Resource};

use super::View;
use super::binning::BinnedRays;
use super::thresholds::{ThresholdImages, slicing};
use super::visible::VisiblePart;
use crate::error::Result;
use crate::pipelines::{Variant, workgroups};
use crate::shot::{Merge, Shot};
use crate::store::Smoke;

/// A curve through a crowd of volumes takes about as long as this many rays through cubes.
const RAYS_FOR_A_CURVE: u64 = 2;

impl View {
    pub(super) fn merge(
        &mut self,
        rec: &mut Recorder,
        smoke: &Smoke,
        shot: &Shot,
        &BinnedRays { params, plain_tiles, .. }: &BinnedRays,
        visible: &[VisiblePart],
    ) -> Result<()> {
        let (depth, shadow) = (shot.depth_image(), shot.shadow_image());
        let variant = Variant {
            round_weights: shot.quality.round_weights,
            tinted: plain_tiles < params.tile_count,
            lit: shot.light.is_some(),
            shadowed: shadow.is_some(),
            occluded: depth.is_some(),
            colorless: false,
            tapered: visible.iter().any(|seen| seen.placed.part.cone.is_some()),
        };
        let (shader, by_thresholds) = match shot.merge {
            Merge::Linear => (&glsl::LINEAR_COMP, None),
            Merge::March => (&glsl::MARCH_COMP, None),
            Merge::Froxels => (&glsl::FROXELS_COMP, None),
            Merge::Classic => (&glsl::CONVERT_COMP, Some(&glsl::CLASSIC_COMP)),
            Merge::Search => (&glsl::CONVERT_COMP, Some(&glsl::SEARCH_COMP)),
        };
        let kept = self.thresholds.take();
        let cleared = |_| ThresholdImages::cleared(rec, kept, self.curves.spans.image.size());
        self.thresholds = by_thresholds.map(cleared).transpose()?;

        // The first of a name is bound.
        let mut bindings = Vec::from_iter(depth.map(|image| ("opaque_depth", image.into())));
        bindings.extend(shadow.map(|image| ("shadow_map", image.into())));
        bindings.extend(self.kernel_bindings(smoke, &self.curves));
        if let Some((merge, images)) = by_thresholds.zip(self.thresholds.as_ref()) {
            let integrate = smoke.pipeline(&glsl::INTEGRATE_COMP, variant)?;
            let merge = smoke.pipeline(merge, Variant::default())?;
            bindings.extend(images.bindings());
            let bindings = [&bindings[..], &[("params", Resource::data(&params))]].concat();
            for slicing in visible.iter().map(slicing) {
                for pipeline in [&integrate, &merge] {
                    // SAFETY: the images have a texel for every ray and slice.
                    unsafe { rec.dispatch_pixels(pipeline, &bindings, &slicing, slicing.size) };
                }
            }
        }
        // Reading colour and heat slows every sample, so the tiles that hold none go without.
        let runs = [(0, plain_tiles, false), (plain_tiles, params.tile_count - plain_tiles, true)];
        let dispatch_runs = |rec: &mut Recorder| {
            for (first_slot, tile_count, tinted) in runs.into_iter().filter(|run| run.1 > 0) {
                let pipeline = smoke.pipeline(shader, Variant { tinted, ..variant })?;
                let first_tile = params.first_tile + first_slot;
                let run = MergeParams { first_tile, first_slot, tile_count, ..params };
                dispatch(rec, &pipeline, &bindings, run);
            }
            Ok(())
        };
        // SAFETY: each run writes the curves of its own tiles.
        unsafe { rec.together(dispatch_runs) }
    }
}

/// Runs a kernel on every tile of `run`.
pub(super) fn dispatch(
    rec: &mut Recorder,
    kernel: &ComputePipeline,
    rest: &Bindings,
    run: MergeParams,
) {
    let rays = |tiles: u32| RAYS_FOR_A_CURVE * u64::from(tiles) * u64::from(TILE_CURVES);
    let most = run.tile_count.div_ceil(rec.parts_for(rays(run.tile_count))).max(1);
    for done in (0..run.tile_count).step_by(most as usize) {
        let (first_tile, first_slot) = (run.first_tile + done, run.first_slot + done);
        let tile_count = most.min(run.tile_count - done);
        let part = MergeParams { first_tile, first_slot, tile_count, ..run };
        let bindings = [rest, &[("params", Resource::data(&part))]].concat();
        rec.weigh(rays(tile_count));
        // SAFETY: the tables and curves were made for these tiles, and the shot's images checked.
        unsafe { rec.dispatch(kernel, &bindings, &(), workgroups(tile_count)) };
    }
}
