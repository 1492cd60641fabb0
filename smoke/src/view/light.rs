//! Fills a grid of light for each volume in view, unless an earlier shot has left the same ones.

use farhaze_glsl::smoke::{self as glsl, Lighting, TableRange};
use farhaze_vk_core::{Clear, Recorder};

use super::View;
use super::binning::Tables;
use super::light_grids::{LightGrid, is_same};
use super::visible::{VisiblePart, rows_from_eye};
use crate::error::Result;
use crate::grid::affine;
use crate::pipelines::{Variant, workgroups};
use crate::shot::Shot;
use crate::store::Smoke;

/// Grids that are not lit yet.
pub(super) struct LightWork {
    grids: Vec<LightGrid>,
    /// Of the image that holds them.
    size: [u32; 3],
    blocks: TableRange,
}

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
    /// Lists the blocks of the light grids in the tables, unless they are lit already.
    pub(super) fn list_light_blocks(
        &self,
        tables: &mut Tables,
        grids: Vec<LightGrid>,
        size: [u32; 3],
        records: &[u32],
    ) -> Option<LightWork> {
        if is_same(&grids, &self.lit_grids) {
            return None;
        }
        let first = tables.0.len() as u32;
        for (grid, &record) in grids.iter().zip(records) {
            tables.0.extend(grid.blocks().map(|[x, y, z]| [x, y, z, record]));
        }
        Some(LightWork {
            grids,
            size,
            blocks: TableRange { first, count: tables.0.len() as u32 - first },
        })
    }

    /// Lights the blocks listed, which must have been uploaded. There is a grid for each visible part.
    pub(super) fn record_light(
        &mut self,
        rec: &mut Recorder,
        smoke: &mut Smoke,
        time: f64,
        visible: &[VisiblePart],
        LightWork { grids, size, blocks }: LightWork,
    ) -> Result<()> {
        self.lit_grids.clear();
        let needs = visible.iter().zip(&grids).map(|(seen, grid)| (seen.volume, grid.first_level));
        smoke.evolve(rec, time, needs)?;
        let before = self.light_grids.image.raw();
        self.light_grids.fit(rec.gpu(), size.map(|side| side.next_multiple_of(32)), 0)?;
        if self.light_grids.image.raw() != before {
            // Samples just outside a grid must find numbers there, though their density is zero.
            rec.clear_image(&self.light_grids.image, Clear::Float([0.0; 4]));
        }
        let pipeline = smoke.pipeline(&glsl::LIGHT_COMP, Variant::default())?;
        let mut bindings = self.kernel_bindings(smoke, &self.curves, None, None);
        bindings.extend(self.bindings());
        // SAFETY: the blocks lie within the image, and their records are in the tables.
        rec.pass("smoke/light", |rec| unsafe {
            rec.dispatch(&pipeline, &bindings, &blocks, workgroups(blocks.count))
        });
        self.lit_grids = grids;
        Ok(())
    }
}
