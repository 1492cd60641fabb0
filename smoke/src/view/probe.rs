//! Reads back one pixel's curve, beside the exact one.

use farhaze_glsl::smoke::{self as glsl, PROBE_SAMPLES, ProbeParams, TILE_SIDE};
use farhaze_vk_core::{Buffer, Readback, Recorder, Resource};

use super::View;
use super::binning::BinnedRays;
use crate::error::Result;
use crate::pipelines::Variant;
use crate::placement::VolumeId;
use crate::store::Smoke;

/// What a probe needs to know of the last shot.
pub(super) struct LastShot {
    pub binned: BinnedRays,
    /// Each visible part's volume, rectangle of rays, and range of depths.
    pub footprints: Vec<(VolumeId, [[u32; 2]; 2], [f32; 2])>,
    pub time: f64,
    pub round_weights: bool,
}

/// One pixel's transmittance against depth. Empty if no smoke lies near that pixel.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CurvePlot {
    /// Evenly spaced in the logarithm of depth, from before the smoke to behind it.
    pub samples: Vec<CurveSample>,
    /// The depths of the knots of the nearest curve.
    pub knots: Vec<f32>,
}

/// One depth of a [`CurvePlot`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CurveSample {
    /// View depth.
    pub depth: f32,
    /// What a surface there reads from the curves. They end at the farthest opaque surface nearby.
    pub transmittance: f32,
    /// What a march of the pixel's own ray finds, through the finest level in very short steps.
    pub exact: f32,
}

/// A [`CurvePlot`] on its way to the host.
pub struct PendingPlot(Option<Readback>);

impl PendingPlot {
    /// `None` until the frame that recorded it has finished. Never waits.
    pub fn get(&self) -> Option<CurvePlot> {
        let Some(readback) = &self.0 else { return Some(CurvePlot::default()) };
        let (mut plot, mut optical_depth) = (CurvePlot::default(), 0.0);
        for [depth, transmittance, added, knot] in readback.get::<[f32; 4]>()? {
            optical_depth += added;
            plot.samples.push(CurveSample { depth, transmittance, exact: (-optical_depth).exp() });
            plot.knots.extend((knot > 0.0).then_some(knot));
        }
        plot.knots.dedup();
        Some(plot)
    }
}

impl View {
    /// Records a plot of one pixel's curve, as the last [`View::record`] left it. Fails if `smoke`
    /// does not hold every volume that it saw.
    pub fn probe(
        &self,
        rec: &mut Recorder,
        smoke: &mut Smoke,
        pixel: [u32; 2],
    ) -> Result<PendingPlot> {
        let Some(last) = &self.last else { return Ok(PendingPlot(None)) };
        let BinnedRays { params, tiles, .. } = &last.binned;
        let ray = pixel.map(|i| (i / params.spacing).saturating_add(params.margin));
        let position = (ray[0] / TILE_SIDE) | (ray[1] / TILE_SIDE) << 16;
        let tile = tiles.iter().position(|tile| tile.position == position);
        let is_crossed =
            |rect: [[u32; 2]; 2]| (0..2).all(|i| (rect[0][i]..rect[1][i]).contains(&ray[i]));
        let crossed = last.footprints.iter().filter(|it| is_crossed(it.1)).map(|it| it.2);
        let range = crossed.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        let (Some(tile), Some([near, far])) = (tile, range) else { return Ok(PendingPlot(None)) };
        smoke.evolve(rec, last.time, last.footprints.iter().map(|it| (it.0, 0)))?;

        let variant = Variant { round_weights: last.round_weights, ..Variant::default() };
        let pipeline = smoke.pipeline(&glsl::PROBE_COMP, variant)?;
        let samples = Buffer::new(rec.gpu(), "smoke/probe", u64::from(PROBE_SAMPLES) * 16)?;
        let (pixel, tile) = (pixel.map(|i| i as f32 + 0.5), params.first_tile + tile as u32);
        let probe = ProbeParams { pixel, tile, near: near.max(far / 1000.0), far };
        let own = vec![("params", Resource::data(params)), ("samples", (&samples).into())];
        let bindings = [own, self.kernel_bindings(smoke, &self.curves), self.bindings()].concat();
        // SAFETY: the tile and its volumes are still there, and each invocation has a sample.
        rec.pass("smoke/probe", |rec| unsafe {
            rec.dispatch(&pipeline, &bindings, &probe, pipeline.groups([PROBE_SAMPLES, 1, 1]));
        });
        Ok(PendingPlot(Some(rec.read_buffer(&samples)?)))
    }
}
