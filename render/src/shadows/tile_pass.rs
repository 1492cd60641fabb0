//! Draws tiles into a shadow map: `render/shadow_tile.comp`.

use farhaze_glsl::render::{SHADOW_TILE, SHADOW_TILE_COMP, ShadowTarget};
use farhaze_vk_core::{ComputePipeline, Gpu, Image, ImageDesc, Recorder, vk};
use nalgebra::Vector2;

use super::LightSpace;
use crate::error::Result;
use crate::surfaces::{Purpose, Surfaces};

pub const TEXEL_FORMAT: vk::Format = vk::Format::R32G32B32A32_SFLOAT;
const SIZE: [u32; 2] = [SHADOW_TILE as u32; 2];

/// An image of `tiles` by `tiles` tiles.
pub fn shadow_map(gpu: &Gpu, name: &str, tiles: usize) -> Result<Image> {
    let size = SIZE.map(|side| side * tiles as u32);
    Ok(Image::new(gpu, name, ImageDesc::flat(TEXEL_FORMAT, size).storage())?)
}

/// Where a tile lies in light space, and where it goes in a map.
pub struct TilePlace {
    pub center: Vector2<f64>,
    pub texel_width: f64,
    pub corner: [i32; 2],
}

pub struct TilePass(ComputePipeline);

impl TilePass {
    pub fn new(gpu: &Gpu, is_for_smoke: bool) -> Result<Self> {
        let constants = [("FOR_SMOKE", is_for_smoke.into())];
        Ok(Self(ComputePipeline::new(gpu, &SHADOW_TILE_COMP, &constants)?))
    }

    /// Draws them all in one batch. Of two with one corner, the later stays.
    pub fn record(
        &self,
        rec: &mut Recorder,
        surfaces: &mut Surfaces,
        light: &LightSpace,
        tiles: &[TilePlace],
        map: &Image,
    ) -> Result<()> {
        if tiles.is_empty() {
            return Ok(());
        }
        let mut rounds = tiles.chunks(surfaces.shadow_views());
        let draw = |rec: &mut Recorder| {
            rounds.try_for_each(|tiles| self.draw(rec, surfaces, light, tiles, map))
        };
        rec.pass("app/shadow tile", |rec| rec.batch(draw))
    }

    /// Draws each tile with a view of its own.
    fn draw(
        &self,
        rec: &mut Recorder,
        surfaces: &mut Surfaces,
        light: &LightSpace,
        tiles: &[TilePlace],
        map: &Image,
    ) -> Result<()> {
        let mut targets = Vec::new();
        for (index, &TilePlace { center, texel_width, corner }) in tiles.iter().enumerate() {
            if tiles[index + 1..].iter().all(|later| later.corner != corner) {
                let (camera, depth) = light.camera(center, texel_width);
                surfaces.draw(rec, Purpose::Shadow(index), &camera, SIZE, 1.0)?;
                targets.push((index, ShadowTarget { corner, depth_offset: depth as f32 }));
            }
        }
        // SAFETY: each view is of a tile's size, and each tile has its own place within the map.
        unsafe {
            rec.together(|rec| {
                for (index, target) in targets {
                    let view = surfaces.view(Purpose::Shadow(index)).expect("it was just drawn");
                    let bindings = [&view.bindings()[..], &[("shadow_map", map.into())]].concat();
                    rec.dispatch_pixels(&self.0, &bindings, &target, SIZE);
                }
            });
        }
        Ok(())
    }
}
