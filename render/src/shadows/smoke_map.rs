//! The shadow that geometry casts into smoke: one map over all volumes.

use farhaze_glsl::render::SHADOW_TILE;
use farhaze_smoke::ShadowMap;
use farhaze_vk_core::{Gpu, Image, Recorder};
use nalgebra::{Matrix3, Matrix3x4, Point3, Vector2, Vector3};

use super::stale::RECENT_UPDATES;
use super::{LightSpace, Surfaces, TilePass, TilePlace, shadow_map};
use crate::error::Result;

const TILES: i32 = 3;
const SIDE: f64 = (TILES * SHADOW_TILE) as f64;
/// The map moves in steps of this many texels, so that drifting smoke seldom has it redrawn.
const STEP: f64 = 16.0;

/// The light, centre and texel width that a map is drawn for.
type Framing = (LightSpace, Vector2<f64>, f64);

/// A shadow map as the smoke reads it.
pub struct SmokeMap {
    pass: TilePass,
    drawn: Option<(Image, Framing)>,
    /// The frames since it was drawn, the pages that had been uploaded then, and whether it lacked any.
    age: usize,
    pages: u64,
    is_stale: bool,
}

impl SmokeMap {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self { pass: TilePass::new(gpu, true)?, drawn: None, age: 0, pages: 0, is_stale: false })
    }

    /// Has it drawn again.
    pub fn forget(&mut self) {
        self.drawn = None;
    }

    /// Some recent shadow has lacked a page.
    pub fn mark_stale(&mut self) {
        self.is_stale |= self.age < RECENT_UPDATES;
    }

    /// A map that covers the box between two corners.
    pub fn covering(
        &mut self,
        rec: &mut Recorder,
        surfaces: &mut Surfaces,
        light: &LightSpace,
        [low, high]: [Point3<f64>; 2],
    ) -> Result<ShadowMap<'_>> {
        let extent = (light.light_from_world.matrix().abs() * (high - low)).xy().max().max(1e-20);
        let texel_width = ((2.0 * (extent / (SIDE - STEP)).log2()).ceil() / 2.0).exp2();
        let step = STEP * texel_width;
        let center = light.place(low.lerp(&high, 0.5)).xy().map(|x| (x / step).round() * step);

        let key = (*light, center, texel_width);
        let pages = surfaces.hierarchy.uploaded_pages();
        self.age += 1;
        let image = match self.drawn.take() {
            Some((image, drawn)) if drawn == key && !(self.is_stale && pages != self.pages) => {
                image
            }
            _ => {
                (self.age, self.pages, self.is_stale) = (0, pages, false);
                let image = shadow_map(rec.gpu(), "render/shadow in smoke", TILES as usize)?;
                let place = |tile: i32| {
                    let corner = [tile % TILES, tile / TILES].map(|index| index * SHADOW_TILE);
                    let middle =
                        Vector2::from(corner).map(|x| f64::from(x + SHADOW_TILE / 2) - SIDE / 2.0);
                    TilePlace { center: center + middle * texel_width, texel_width, corner }
                };
                let places: Vec<_> = (0..TILES * TILES).map(place).collect();
                self.pass.record(rec, surfaces, light, &places, &image)?;
                image
            }
        };

        let across = 1.0 / (SIDE * texel_width);
        let scale = Matrix3::from_diagonal(&Vector3::new(across, across, 1.0));
        let origin = scale * (light.place(Point3::origin()) - center.push(0.0));
        let mut map_from_world: Matrix3x4<f64> =
            (scale * light.light_from_world).insert_column(3, 0.0);
        map_from_world.set_column(3, &(origin + Vector3::new(0.5, 0.5, 0.0)));
        Ok(ShadowMap { image: &self.drawn.insert((image, key)).0, map_from_world })
    }
}
