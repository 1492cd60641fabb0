//! Reads back one pixel's curve, beside the exact one.

use farhaze_glsl::smoke::{self as glsl, PROBE_SAMPLES, ProbeParams, TILE_SIDE};
use farhaze_vk_core::{Buffer, Readback, Recorder, Resource};

use super::View;
use crate::error::Result;
use crate::pipelines::Variant;
use crate::store::Smoke;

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
        let ray = pixel.map(|i| (i / last.params.spacing).saturating_add(last.params.margin));
        let position = (ray[0] / TILE_SIDE) | (ray[1] / TILE_SIDE) << 16;
        let tile = last.tiles.iter().position(|tile| tile.position == position);
        let is_crossed =
            |[first, end]: [[u32; 2]; 2]| (0..2).all(|i| (first[i]..end[i]).contains(&ray[i]));
        let crossed = last.visible.iter().filter(|seen| is_crossed(seen.rect));
        let range = crossed.map(|it| (it.near, it.far)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (Some(tile), Some((near, far))) = (tile, range) else { return Ok(PendingPlot(None)) };
        smoke.evolve(rec, last.time, last.visible.iter().map(|seen| (seen.volume, 0)))?;

        let variant = Variant { round_weights: last.round_weights, ..Variant::default() };
        let pipeline = smoke.pipeline(&glsl::PROBE_COMP, variant)?;
        let samples = Buffer::new(rec.gpu(), "smoke/probe", u64::from(PROBE_SAMPLES) * 16)?;
        let probe = ProbeParams {
            pixel: pixel.map(|i| i as f32 + 0.5),
            tile: last.params.first_tile + tile as u32,
            near: near.max(far / 1000.0),
            far,
        };
        let mut bindings = self.kernel_bindings(smoke, &self.curves, None, None);
        bindings.extend(self.bindings());
        bindings.extend([("params", Resource::data(&last.params)), ("samples", (&samples).into())]);
        // SAFETY: the tile and its volumes are still there, and each invocation has a sample.
        rec.pass("smoke/probe", |rec| unsafe {
            rec.dispatch(&pipeline, &bindings, &probe, pipeline.groups([PROBE_SAMPLES, 1, 1]));
        });
        Ok(PendingPlot(Some(rec.read_buffer(&samples)?)))
    }
}
