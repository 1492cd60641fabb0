//! The grid of shadow tiles, and which of them the atlas holds. Nothing here touches the device.
//!
//! Tiles are fixed in the world and their texels are a power of two wide, so what a tile holds
//! depends on the sun alone, never on the camera that first wanted it.

use std::collections::BTreeSet;

use farhaze_glsl::render::{CLIPMAP_SIDE, SHADOW_BORDER, SHADOW_LEVELS, SHADOW_TILE, ShadowFrame};
use farhaze_scene::Bounds;
use farhaze_vk_core::{Camera, Projection};
use nalgebra::{Point3, Rotation3, Vector2, Vector3};
use rustc_hash::FxHashMap;

/// Texels along a side of a tile, less its border.
const INNER: f64 = (SHADOW_TILE - 2 * SHADOW_BORDER) as f64;
const SIDE: i64 = CLIPMAP_SIDE as i64;
/// Entries in the table of tiles.
pub const ENTRIES: usize = (CLIPMAP_SIDE * CLIPMAP_SIDE * SHADOW_LEVELS) as usize;

/// A square of the light's picture plane. Tiles sort from the finest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Tile {
    /// Its texels are two to this power wide.
    pub level: i32,
    pub cell: [i64; 2],
}

impl Tile {
    /// The tile, `steps` levels coarser, that holds this one.
    pub fn ancestor(self, steps: i32) -> Self {
        Self { level: self.level + steps, cell: self.cell.map(|cell| cell >> steps) }
    }

    pub fn texel_width(self) -> f64 {
        f64::from(self.level).exp2()
    }

    pub fn center(self) -> Vector2<f64> {
        Vector2::from(self.cell).map(|cell| (cell as f64 + 0.5) * INNER * self.texel_width())
    }
}

/// The scene as the sun sees it: x runs right, y down and z along the light, from its centre.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LightSpace {
    pub light_from_world: Rotation3<f64>,
    bounds: Bounds,
}

impl LightSpace {
    pub fn new(to_sun: Vector3<f64>, bounds: Bounds) -> Self {
        let down = if to_sun.y.abs() < 0.999 { -Vector3::y() } else { Vector3::z() };
        Self { light_from_world: Rotation3::face_towards(&-to_sun, &down).inverse(), bounds }
    }

    pub fn place(&self, point: Point3<f64>) -> Vector3<f64> {
        self.light_from_world * (point - self.bounds.center())
    }

    /// The camera for a tile's worth of texels around `center`, and its depth. It stands as close
    /// as the scene allows, which keeps depths precise.
    pub fn camera(&self, center: Vector2<f64>, texel_width: f64) -> (Camera, f64) {
        let world_from_light = self.light_from_world.inverse();
        let height = texel_width * f64::from(SHADOW_TILE);
        let (through, forward) =
            (world_from_light * center.push(0.0), world_from_light * Vector3::z());
        let half = ((self.bounds.max - self.bounds.min) / 2.0).add_scalar(height);
        let entries = (0..3).filter(|&axis| forward[axis].abs() > 1e-9);
        let entries =
            entries.map(|axis| -through[axis] / forward[axis] - half[axis] / forward[axis].abs());
        let depth = entries.fold(-half.norm(), f64::max).min(half.norm());
        let eye = self.bounds.center() + through + forward * depth;
        let up = world_from_light * -Vector3::y();
        let world_from_view = Rotation3::face_towards(&-forward, &up);
        let projection = Projection::Orthographic { height };
        (Camera { eye, world_from_view, projection, jitter: [0.0; 2] }, depth)
    }
}

/// The tiles that one frame can name: a square of them around the eye, on each level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Clipmap {
    /// The tile of the finest level that holds the eye.
    eye: Tile,
}

impl Clipmap {
    /// The clipmap whose coarsest level reaches all of the scene, and the same for the shader.
    /// `texels` is the least width of a texel, in pixels.
    pub fn around(eye: Point3<f64>, light: &LightSpace, texels: f64) -> (Self, ShadowFrame) {
        let place = light.place(eye);
        let reach = (place.norm() + light.bounds.diagonal() / 2.0).max(1e-20);
        // Two levels to spare, for small pictures, whose texels are wide.
        let level = (reach / INNER).log2().ceil() as i32 + 2 - SHADOW_LEVELS;
        let tiles_per_unit = 1.0 / (INNER * f64::from(level).exp2());
        let tiles = place.xy() * tiles_per_unit;
        let cell = [tiles.x, tiles.y].map(|tiles| tiles.floor() as i64);
        let axis = |row| light.light_from_world.matrix().row(row).transpose().cast().into();
        let frame = ShadowFrame {
            right: axis(0),
            down: axis(1),
            forward: axis(2),
            eye_depth: place.z as f32,
            eye_tile: cell.map(|cell| cell as i32),
            eye_fraction: tiles.map(|tiles| (tiles - tiles.floor()) as f32).into(),
            tiles_per_unit: tiles_per_unit as f32,
            span_per_pixel: (texels * INNER * tiles_per_unit) as f32,
        };
        (Self { eye: Tile { level, cell } }, frame)
    }

    /// The tile that an entry of the table, or of the marks, stands for.
    pub fn tile(&self, entry: usize) -> Tile {
        let entry = entry as i64;
        let Tile { level, cell: [x, y] } = self.eye.ancestor((entry / (SIDE * SIDE)) as i32);
        Tile { level, cell: [x + entry % SIDE - SIDE / 2, y + entry / SIDE % SIDE - SIDE / 2] }
    }

    /// The inverse of [`Clipmap::tile`].
    fn entry(&self, tile: Tile) -> Option<usize> {
        let steps = Some(tile.level - self.eye.level).filter(|s| (0..SHADOW_LEVELS).contains(s))?;
        let middle = self.eye.ancestor(steps).cell;
        let [x, y] = [0, 1].map(|axis| tile.cell[axis] - middle[axis] + SIDE / 2);
        let is_inside = (0..SIDE).contains(&x) && (0..SIDE).contains(&y);
        is_inside.then(|| ((i64::from(steps) * SIDE + y) * SIDE + x) as usize)
    }
}

/// Replaces the finest tiles by their parents until no more than `most` are left.
pub fn coarsen(mut tiles: BTreeSet<Tile>, most: usize) -> BTreeSet<Tile> {
    while tiles.len() > most {
        let finest = tiles.first().map_or(0, |tile| tile.level);
        tiles = tiles.iter().map(|tile| tile.ancestor((tile.level == finest).into())).collect();
    }
    tiles
}

/// Which tile each slot of a square atlas holds.
pub struct Slots {
    /// Slots along a side.
    pub side: usize,
    /// Each tile's slot, and when it was last wanted.
    held: FxHashMap<Tile, (usize, u64)>,
    clock: u64,
}

impl Slots {
    pub fn new(side: usize) -> Self {
        Self { side, held: FxHashMap::default(), clock: 0 }
    }

    pub fn holds(&self, tile: Tile) -> bool {
        self.held.contains_key(&tile)
    }

    /// Keeps `wanted` from being evicted until the next call.
    pub fn want(&mut self, wanted: &BTreeSet<Tile>) {
        self.clock += 1;
        for tile in wanted {
            self.held.entry(*tile).and_modify(|(_, used)| *used = self.clock);
        }
    }

    /// Gives a tile a free slot, or the one wanted least recently, and returns its corner.
    pub fn insert(&mut self, tile: Tile) -> [i32; 2] {
        let mut slot = self.held.get(&tile).map_or(self.held.len(), |&(slot, _)| slot);
        if slot == self.side * self.side {
            let oldest = self.held.iter().map(|(&tile, &(slot, used))| (used, tile, slot)).min();
            let (_, evicted, freed) = oldest.expect("an atlas has slots");
            self.held.remove(&evicted);
            slot = freed;
        }
        self.held.insert(tile, (slot, self.clock));
        self.corner(slot)
    }

    fn corner(&self, slot: usize) -> [i32; 2] {
        [slot % self.side, slot / self.side].map(|index| index as i32 * SHADOW_TILE)
    }

    /// The table of `render/shadows.glsl`. A missing tile gets its part of the nearest ancestor.
    pub fn table(&self, clipmap: &Clipmap) -> Vec<[f32; 4]> {
        let mut table = vec![[0.0; 4]; ENTRIES];
        for (&tile, &(slot, _)) in &self.held {
            if let Some(entry) = clipmap.entry(tile) {
                let [x, y] = self.corner(slot).map(|corner| (corner + SHADOW_BORDER) as f32);
                table[entry] = [x, y, INNER as f32, 0.0];
            }
        }
        let side = SIDE as usize;
        for steps in (0..SHADOW_LEVELS as usize - 1).rev() {
            let (level, above) = table[steps * side * side..].split_at_mut(side * side);
            // A level lies in the middle of the one above it, half a tile off if the eye's tile is odd.
            let odd = clipmap.eye.ancestor(steps as i32).cell.map(|cell| (cell & 1) as usize);
            for (entry, tile) in level.iter_mut().enumerate().filter(|(_, tile)| tile[2] == 0.0) {
                let [column, row] =
                    [entry % side + odd[0], entry / side + odd[1]].map(|at| at + side / 2);
                let [x, y, width, _] = above[row / 2 * side + column / 2];
                let [right, down] = [column, row].map(|at| (at % 2) as f32 * width / 2.0);
                *tile = [x + right, y + down, width / 2.0, 0.0];
            }
        }
        table
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn light() -> LightSpace {
        let bounds =
            Bounds { min: Point3::new(-900.0, 0.0, 50.0), max: Point3::new(70.0, 40.0, 800.0) };
        LightSpace::new(Vector3::new(0.6, 0.48, -0.64), bounds)
    }

    #[test]
    fn a_tiles_camera_stands_before_every_point_that_it_sees() {
        let (light, mut rng) = (light(), fastrand::Rng::with_seed(1));
        for _ in 0..1000 {
            let share = Vector3::from_fn(|_, _| rng.f64());
            let point =
                light.bounds.min + share.component_mul(&(light.bounds.max - light.bounds.min));
            let (place, level) = (light.place(point), rng.i32(-8..4));
            let cell =
                [place.x, place.y].map(|x| (x / INNER / f64::from(level).exp2()).floor() as i64);
            let tile = Tile { level, cell };
            let (camera, depth) = light.camera(tile.center(), tile.texel_width());
            let seen = camera.world_from_view.inverse() * (point - camera.eye);
            let expected = place - tile.center().push(depth);
            assert!(
                seen.z < 0.0 && (Vector3::new(seen.x, -seen.y, -seen.z) - expected).norm() < 1e-9
            );
        }
    }

    #[test]
    fn a_missing_tile_gets_its_part_of_an_ancestor() {
        let (clipmap, _) = Clipmap::around(Point3::new(-3.0, 20.0, 7.0), &light(), 1.0);
        assert!((0..ENTRIES).all(|entry| clipmap.entry(clipmap.tile(entry)) == Some(entry)));
        let (entry, mut slots) = (5 * 1024 + 9 * 32 + 21, Slots::new(2));
        let (tile, ancestor) = (clipmap.tile(entry), clipmap.tile(entry).ancestor(2));
        slots.insert(ancestor);
        let [x, y, width, _] = slots.table(&clipmap)[entry].map(f64::from);
        let expected =
            ((tile.center() - ancestor.center()) / ancestor.texel_width()).add_scalar(64.0);
        assert_eq!(Vector2::new(x, y).add_scalar(width / 2.0), expected);
    }

    #[test]
    fn wanted_tiles_fit_and_are_never_evicted() {
        let (mut slots, mut rng) = (Slots::new(3), fastrand::Rng::with_seed(2));
        for _ in 0..100 {
            let tile = |_| Tile { level: rng.i32(0..3), cell: [rng.i64(-3..3), rng.i64(-3..3)] };
            let marked: BTreeSet<_> = (0..12).map(tile).collect();
            let wanted = coarsen(marked.clone(), 9);
            slots.want(&wanted);
            for &tile in &wanted {
                if !slots.holds(tile) {
                    slots.insert(tile);
                }
            }
            assert!(wanted.iter().all(|&tile| slots.holds(tile)));
            assert!(
                marked.iter().all(|tile| (0..9).any(|steps| slots.holds(tile.ancestor(steps))))
            );
        }
    }
}
