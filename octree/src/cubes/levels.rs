//! Puts baked levels in their prototype.

use farhaze_glsl::octree::{CubeLevel, PrototypeHeader};

use super::bricks::PackedLevel;
use crate::bounds::Vec3;
use crate::prepare::lod_plan::LevelSizes;
use crate::prototype::Prototype;

/// A prototype that is this many pixels across, or fewer, is drawn as a splat.
const SPLAT_PIXELS: f32 = 2.0;

/// A prototype's levels, and when they are used.
pub(crate) struct BakedCubes {
    pub levels: Vec<PackedLevel>,
    pub sizes: LevelSizes,
    pub complete_level: u32,
    pub solid: bool,
    /// The standard deviation of its surface along each axis.
    pub spread: Vec3,
    pub hull: [u32; 4],
}

impl BakedCubes {
    pub fn store(self, prototype: &mut Prototype) {
        let size = prototype.info.bounds().size();
        let first_pixel =
            (size.max() / SPLAT_PIXELS).max(self.sizes.first_pixel(self.complete_level));
        let splat = self.levels.last().map(|last| last.splat(self.spread, first_pixel, self.hull));
        let store = |level: PackedLevel| level.store(&mut prototype.head, &mut prototype.bulk);
        let levels: Vec<CubeLevel> = self.levels.into_iter().map(store).collect();
        prototype.info.totals.cubes_from = self.sizes.first_pixel(0);
        let header = PrototypeHeader {
            finest_pixel: self.sizes.first_pixel(0),
            levels_per_octave: self.sizes.levels_per_octave,
            levels: prototype.head.push(&levels),
            level_count: levels.len() as u32,
            complete_level: self.complete_level,
            kind: self.solid.into(),
            ..prototype.header()
        };
        prototype.head.push(splat.as_slice());
        prototype.set_header(header);
    }
}
