//! Lights the smoke: curves from the sun, then a grid of light for each volume in view. Both are
//! kept while nothing that they depend on changes.

use farhaze_glsl::smoke::{
    self as glsl, Lighting, Pane, Run, STORED_KNOTS, SUN_THINNING, TILE_SIDE,
};
use farhaze_vk_core::{Clear, Recorder};
use nalgebra::{Point3, Vector3};

use super::binning::Tables;
use super::cascades::Cascades;
use super::light_grids::{LightGrid, is_same};
use super::sight::{Piece, Rays, Sight, picture_from_world, rows_from_eye};
use super::{View, add_pane, dispatch, evolve};
use crate::grid::affine;
use crate::pipelines::{Variant, workgroups};
use crate::{Light, Placement, Result, Shot, Smoke};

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

fn direction(light: &Light) -> Vector3<f64> {
    light.to_sun.try_normalize(0.0).filter(|d| d.sum().is_finite()).unwrap_or(Vector3::y())
}

pub(super) fn lighting(shot: &Shot) -> Lighting {
    let Some(light) = &shot.light else {
        return Lighting { brightness: 1.0, ..Lighting::default() };
    };
    let shadow_rows = |map| rows_from_eye(&affine(map), shot.camera.eye);
    Lighting {
        to_sun: direction(light).cast().into(),
        multiple_scattering: shot.quality.multiple_scattering,
        sun: light.sun,
        haze_extinction: light.haze_extinction,
        sky: light.sky,
        brightness: (0..3).map(|i| 0.2 * light.sun[i] + light.sky[i]).fold(1e-6, f32::max),
        haze: light.haze,
        glow: light.glow,
        shadow_from_world: light
            .shadow
            .as_ref()
            .map(|s| shadow_rows(&s.map_from_world))
            .unwrap_or_default(),
    }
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
        let is_plume = |piece: &Piece| smoke.get(piece.volume).is_ok_and(|v| v.changes_with_time());
        let state = SunState {
            cascades: Cascades::fit(pieces, view, direction(&light)),
            placements: shot.placements.to_vec(),
            revision: smoke.revision(),
            time: pieces.iter().any(is_plume).then_some(shot.time),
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

    /// Lists the blocks of the light grids in the tables, unless they are lit already.
    pub(super) fn list_light_blocks(
        &self,
        tables: &mut Tables,
        grids: &[LightGrid],
        records: &[u32],
    ) -> Run {
        let first = tables.0.len() as u32;
        if !is_same(grids, &self.lit_grids) {
            for (grid, &record) in grids.iter().zip(records) {
                tables.0.extend(grid.blocks().map(|[x, y, z]| [x, y, z, record]));
            }
        }
        Run { first, count: tables.0.len() as u32 - first }
    }

    /// Lights the blocks listed, which must have been uploaded. There is a grid for each sight.
    pub(super) fn record_light(
        &mut self,
        rec: &mut Recorder,
        smoke: &mut Smoke,
        (time, pieces, sights): (f64, &[Piece], &[Sight]),
        (grids, size): (Vec<LightGrid>, [u32; 3]),
        blocks: Run,
    ) -> Result<()> {
        if blocks.count == 0 {
            return Ok(());
        }
        self.lit_grids.clear();
        evolve(
            rec,
            smoke,
            time,
            pieces,
            sights.iter().zip(grids.iter().map(|grid| grid.first_level)),
        )?;
        let before = self.light_grids.image.raw();
        self.light_grids.fit(rec.gpu(), size.map(|side| side.next_multiple_of(32)), 0)?;
        if self.light_grids.image.raw() != before {
            // Samples just outside a grid must find numbers there, though their density is zero.
            rec.clear_image(&self.light_grids.image, Clear::Float([0.0; 4]));
        }
        let pipeline = smoke.pipeline(&glsl::LIGHT_COMP, Variant::default())?;
        let mut bindings = self.kernel_bindings(smoke, &self.curves, None, None);
        bindings.extend(self.bindings());
        rec.pass("smoke/light", |rec| {
            rec.dispatch(&pipeline, &bindings, &blocks, workgroups(blocks.count))
        });
        self.lit_grids = grids;
        Ok(())
    }
}
