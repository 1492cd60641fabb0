//! Builds the curves from the sun, and keeps them while nothing that they depend on changes.

use farhaze_glsl::smoke::{self as glsl, Pane, STORED_KNOTS, SUN_THINNING, TILE_SIDE};
use farhaze_vk_core::Recorder;
use nalgebra::Point3;

use super::binning::Tables;
use super::cascades::Cascades;
use super::piece::Piece;
use super::sight::{Rays, picture_from_world, rows_from_eye};
use super::{View, add_pane, dispatch, evolve};
use crate::pipelines::Variant;
use crate::{Placement, Result, Shot, Smoke};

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
        pieces: &[Piece],
        view: &Rays,
    ) -> Result<()> {
        self.lookup.cascades = Default::default();
        let Some(light) = shot.light.filter(|_| !pieces.is_empty()) else {
            self.sun_state = None;
            self.sun_curves.blank(rec)?;
            self.lookup.sun = self.sun_curves.format;
            return Ok(());
        };
        let state = SunState {
            cascades: Cascades::fit(pieces, view, light.direction()),
            placements: shot.placements.to_vec(),
            revision: smoke.revision(),
            time: pieces.iter().any(|piece| piece.is_plume).then_some(shot.time),
        };
        if self.sun_state.as_ref() != Some(&state) {
            (self.sun_state, self.lit_grids) = (None, Vec::new());
            self.build_sun_curves(rec, smoke, shot.time, pieces, &state.cascades)?;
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
        pieces: &[Piece],
        cascades: &Cascades,
    ) -> Result<()> {
        let (mut tables, mut panes, mut slots) = (Tables::default(), Vec::new(), 0);
        for (rays, index) in cascades.rays().zip(0..) {
            let mut sights = rays.sights(pieces);
            sights.iter_mut().for_each(|sight| sight.record.extinction *= SUN_THINNING);
            evolve(
                rec,
                smoke,
                time,
                pieces,
                sights.iter().map(|sight| (sight, sight.first_level)),
            )?;
            let pane = add_pane(rec.gpu(), &mut tables, &rays, &sights, pieces)?.pane;
            let first_column = index * cascades.side;
            panes.push(Pane { first_slot: slots, first_column, tolerance: TOLERANCE, ..pane });
            slots += pane.tile_count;
        }

        let tapered = pieces.iter().any(|piece| piece.part.cone.is_some());
        let variant = Variant { colorless: true, tapered, ..Variant::default() };
        let pipeline = smoke.pipeline(&glsl::LINEAR_COMP, variant)?;
        let tiles = [panes.len() as u32, 1].map(|count| count * cascades.side / TILE_SIDE);
        rec.pass("smoke/sun", |rec| {
            self.sun_curves.prepare(
                rec,
                tables,
                tiles,
                slots,
                STORED_KNOTS,
                cascades.far as f32,
            )?;
            let shared = self.kernel_bindings(smoke, &self.sun_curves, None, None);
            for pane in panes {
                let pane = Pane { format: self.sun_curves.format, ..pane };
                dispatch(rec, &pipeline, &shared, &pane);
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
