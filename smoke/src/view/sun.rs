//! Builds the curves from the sun, and keeps them while nothing that they depend on changes.

use farhaze_glsl::smoke::{self as glsl, MergeParams, STORED_KNOTS, SUN_THINNING, TILE_SIDE};
use farhaze_vk_core::Recorder;
use nalgebra::Point3;

use super::View;
use super::binning::Tables;
use super::cascades::Cascades;
use super::merge::dispatch;
use super::placed::PlacedPart;
use super::visible::{RayGrid, picture_from_world, rows_from_eye};
use crate::error::Result;
use crate::pipelines::Variant;
use crate::placement::Placement;
use crate::shot::Shot;
use crate::store::Smoke;

/// A quarter of the error that it makes in the sun's transmittance.
const TOLERANCE: f32 = 0.0015;

/// What the curves from the sun were built from.
#[derive(PartialEq)]
pub(super) struct SunState {
    cascades: Cascades,
    placements: Vec<Placement>,
    revision: u64,
    /// If anything follows it.
    time: Option<f64>,
}

impl View {
    /// Brings the curves from the sun, and the lookup's way to them, up to date.
    pub(super) fn record_sun(
        &mut self,
        rec: &mut Recorder,
        smoke: &mut Smoke,
        shot: &Shot,
        parts: &[PlacedPart],
        view: &RayGrid,
    ) -> Result<()> {
        self.lookup.cascades = Default::default();
        let Some(light) = shot.light.filter(|_| !parts.is_empty()) else {
            self.sun_state = None;
            self.sun_curves.blank(rec)?;
            self.lookup.sun = self.sun_curves.format;
            return Ok(());
        };
        let state = SunState {
            cascades: Cascades::fit(parts, view, light.direction()),
            placements: shot.placements.to_vec(),
            revision: smoke.revision,
            time: parts.iter().any(|placed| placed.is_plume).then_some(shot.time),
        };
        if self.sun_state.as_ref() != Some(&state) {
            (self.sun_state, self.lit_grids) = Default::default();
            self.build_sun_curves(rec, smoke, shot.time, parts, &state.cascades)?;
        }
        self.aim_sun_lookup(&state.cascades, shot.camera.eye);
        self.sun_state = Some(state);
        Ok(())
    }

    fn build_sun_curves(
        &mut self,
        rec: &mut Recorder,
        smoke: &mut Smoke,
        time: f64,
        parts: &[PlacedPart],
        cascades: &Cascades,
    ) -> Result<()> {
        let (mut tables, mut passes, mut slots) = (Tables::default(), Vec::new(), 0);
        for (rays, index) in cascades.rays().zip(0..) {
            let mut visible = rays.visible_parts(parts);
            visible.iter_mut().for_each(|seen| seen.record.extinction *= SUN_THINNING);
            smoke.evolve(rec, time, visible.iter().map(|it| (it.placed.volume, it.first_level)))?;
            let params = tables.bin(rec.gpu(), &rays, &mut visible)?.params;
            let (first_slot, first_column) = (slots, index * cascades.side);
            passes.push(MergeParams { first_slot, first_column, tolerance: TOLERANCE, ..params });
            slots += params.tile_count;
        }

        let tapered = parts.iter().any(|placed| placed.part.cone.is_some());
        let variant = Variant { colorless: true, tapered, ..Variant::default() };
        let pipeline = smoke.pipeline(&glsl::LINEAR_COMP, variant)?;
        let tiles = [passes.len() as u32, 1].map(|count| count * cascades.side / TILE_SIDE);
        let far = cascades.far as f32;
        rec.pass("smoke/sun", |rec| {
            self.sun_curves.prepare(rec, tables, tiles, slots, STORED_KNOTS, far)?;
            let shared = self.kernel_bindings(smoke, &self.sun_curves);
            let format = self.sun_curves.format;
            for params in passes {
                dispatch(rec, &pipeline, &shared, MergeParams { format, ..params });
            }
            Ok(())
        })
    }

    fn aim_sun_lookup(&mut self, cascades: &Cascades, eye: Point3<f64>) {
        // From the first square's corner, so that single precision holds far from the origin.
        let first = cascades.squares[0].0;
        let sun_from_world =
            picture_from_world(&cascades.origin).append_translation(&-first.push(0.0));
        self.lookup.sun_from_world = rows_from_eye(&sun_from_world, eye);
        for (words, (corner, width)) in self.lookup.cascades.iter_mut().zip(&cascades.squares) {
            let corner = corner - first;
            *words = [corner.x, corner.y, f64::from(cascades.side) / width, 0.0].map(|x| x as f32);
        }
        self.lookup.cascade_side = cascades.side as f32;
        self.lookup.sun = self.sun_curves.format;
    }
}
