//! Fills a grid of light for each volume in view, unless an earlier shot has left the same ones.

use farhaze_glsl::smoke::{self as glsl, Lighting, TableRange};
use farhaze_vk_core::{Clear, Recorder};

use super::View;
use super::light_grids::LightGrids;
use super::visible::rows_from_eye;
use crate::error::Result;
use crate::grid::affine;
use crate::pipelines::{Variant, workgroups};
use crate::shot::Shot;
use crate::store::Smoke;

pub(super) fn lighting(shot: &Shot) -> Lighting {
    let Some(light) = &shot.light else {
        return Lighting { brightness: 1.0, ..Lighting::default() };
    };
    let shadow = light.shadow.map(|it| rows_from_eye(&affine(&it.map_from_world), shot.camera.eye));
    Lighting {
        to_sun: light.direction().cast().into(),
        multiple_scattering: shot.quality.multiple_scattering,
        sun: light.sun,
        haze_extinction: light.haze_extinction,
        sky: light.sky,
        brightness: (0..3).map(|i| 0.2 * light.sun[i] + light.sky[i]).fold(1e-6, f32::max),
        haze: light.haze,
        glow: light.glow,
        shadow_from_world: shadow.unwrap_or_default(),
    }
}

impl View {
    /// Lights the grids, whose blocks must have been listed and uploaded.
    pub(super) fn record_light(
        &mut self,
        rec: &mut Recorder,
        smoke: &mut Smoke,
        time: f64,
        (blocks, grids): (TableRange, LightGrids),
    ) -> Result<()> {
        self.lit_grids = LightGrids::default();
        smoke.evolve(rec, time, grids.grids.iter().map(|grid| grid.reads))?;
        let before = self.light_grids.image.raw();
        self.light_grids.fit(rec.gpu(), grids.size.map(|side| side.next_multiple_of(32)), 0)?;
        if self.light_grids.image.raw() != before {
            // Samples just outside a grid must find numbers there, though their density is zero.
            rec.clear_image(&self.light_grids.image, Clear::Float([0.0; 4]));
        }
        let pipeline = smoke.pipeline(&glsl::LIGHT_COMP, Variant::default())?;
        let bindings = [self.kernel_bindings(smoke, &self.curves), self.bindings()].concat();
        // SAFETY: the blocks lie within the image, and their records are in the tables.
        rec.pass("smoke/light", |rec| unsafe {
            rec.dispatch(&pipeline, &bindings, &blocks, workgroups(blocks.count))
        });
        self.lit_grids = grids;
        Ok(())
    }
}
