//! Reads back one pixel's curve, beside the exact one.

use farhaze_glsl::smoke::{self as glsl, PROBE_SAMPLES, Probe, TILE_SIDE};
use farhaze_vk_core::{Buffer, Readback, Recorder, Resource};

use super::View;
use crate::pipelines::Variant;
use crate::{Result, Smoke};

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
    /// Records a plot of one pixel's curve, as the last [`View::record`] left it. Remove no volume
    /// between the two.
    pub fn probe(
        &self,
        rec: &mut Recorder,
        smoke: &mut Smoke,
        pixel: [u32; 2],
    ) -> Result<PendingPlot> {
        let Some(last) = &self.last else { return Ok(PendingPlot(None)) };
        let ray = pixel.map(|i| i / last.pane.spacing + last.pane.margin);
        let position = (ray[0] / TILE_SIDE) | (ray[1] / TILE_SIDE) << 16;
        let tile = last.tiles.iter().position(|tile| tile.position == position);
        let crossed = last
            .sights
            .iter()
            .filter(|sight| (0..2).all(|i| (sight.rect[0][i]..sight.rect[1][i]).contains(&ray[i])));
        let range = crossed
            .map(|sight| (sight.near, sight.far))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (Some(tile), Some((near, far))) = (tile, range) else { return Ok(PendingPlot(None)) };
        for &volume in &last.plumes {
            smoke.evolve(rec, volume, 0, last.time)?;
        }

        let variant = Variant { round_weights: last.round_weights, ..Variant::default() };
        let pipeline = smoke.pipeline(&glsl::PROBE_COMP, variant)?;
        let samples = Buffer::new(rec.gpu(), "smoke/probe", u64::from(PROBE_SAMPLES) * 16)?;
        let probe = Probe {
            pixel: pixel.map(|i| i as f32 + 0.5),
            tile: last.pane.first_tile + tile as u32,
            near: near.max(far / 1000.0),
            far,
        };
        let mut bindings = self.kernel_bindings(smoke, &self.curves, None, None);
        bindings.extend(self.bindings());
        bindings.extend([("pane", Resource::data(&last.pane)), ("samples", (&samples).into())]);
        rec.pass("smoke/probe", |rec| {
            rec.dispatch(&pipeline, &bindings, &probe, pipeline.groups([PROBE_SAMPLES, 1, 1]));
        });
        Ok(PendingPlot(Some(rec.read_buffer(&samples)?)))
    }
}
