//! Where each part of a model changes from geometry to cubes.
//!
//! Geometry costs time by the triangle and cubes cost it by the cell, so a part becomes cubes at
//! the first level where it fills about as many cells as it has triangles. Leaves go early. A large
//! continuous surface goes late, because simplification keeps its triangles few. So does a sparse
//! model, because rays also pay for the empty cells that they cross.

use std::f32::consts::PI;

use farhaze_glsl::octree::SIMPLIFICATION_PIXELS;

use super::merged::MergedModel;
use super::parts::{MeshPart, Parts};
use crate::bounds::Aabb;

/// Any part can be simplified to this many triangles before it is small enough for cubes.
const SIMPLIFIED_COST: f32 = 20_000.0;
/// Slats and wires sparkle once they are thinner than a pixel, however few their triangles, so they
/// count as if cut into short pieces, as long as that leaves the model no more than this.
const SMALL_COST: f32 = 30_000.0;
/// A sphere counts as this many triangles: it is dear, and most are drawn only to be hidden.
const SPHERE_COST: f32 = 256.0;
/// A level may have this many cells' worth of area for each triangle that it replaces.
const CELLS_PER_TRIANGLE: f32 = 2.0;
/// Rays cross this many cells of a model's volume in the time that one triangle takes.
const VOLUME_PER_TRIANGLE: f32 = 250.0;
/// The most area in one level, in cells. It bounds the memory of a bake.
const MOST_CELLS: f32 = 1e6;
/// The most cells in the box of one level, which bounds its dense grid of blocks.
const MOST_VOLUME: f32 = 2e9;
/// Levels with at most this many cells along the model are seen only from outside it. They hold
/// every part, and are fitted to pictures of it.
pub(crate) const OUTSIDE_CELLS: f32 = 100.0;
/// A part of this many triangles is a surface that must not crack, rather than a scrap.
const SOLID_COST: f32 = 64.0;

/// The sizes of a model's levels.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LevelSizes {
    pub finest_cell: f32,
    pub levels_per_octave: f32,
    /// A cell's side in pixels, in the middle of its level's range.
    pub cell_pixels: f32,
}

impl LevelSizes {
    /// Half-octave steps keep the filter within a fifth of the pixel's width without blending
    /// levels. A cell and the beam together blur as much as a pixel does at this size.
    pub const FITTED: Self = Self { finest_cell: 1.0, levels_per_octave: 2.0, cell_pixels: 0.72 };
    /// An octree whose cells are drawn once they are smaller than a pixel or so.
    pub const CLASSIC: Self = Self { finest_cell: 1.0, levels_per_octave: 1.0, cell_pixels: 1.0 };

    pub fn cell(&self, level: u32) -> f32 {
        self.finest_cell * (level as f32 / self.levels_per_octave).exp2()
    }

    pub fn middle_pixel(&self, level: u32) -> f32 {
        self.cell(level) / self.cell_pixels
    }

    /// The width of a pixel at which a level begins.
    pub fn first_pixel(&self, level: u32) -> f32 {
        self.middle_pixel(level) / (0.5 / self.levels_per_octave).exp2()
    }

    /// The first level whose cells are at least `size`.
    pub fn level_for(&self, size: f32) -> u32 {
        ((size / self.finest_cell).log2() * self.levels_per_octave - 1e-3).ceil().max(0.0) as u32
    }
}

/// The least cell from `wanted` up whose grid over `bounds` can be stored.
pub(crate) fn storable_cell(bounds: &Aabb, wanted: f32) -> f32 {
    let mut cell = wanted.max(bounds.size().max() / 8000.0);
    while bounds.size().map(|side| side / cell + 16.0).product() > MOST_VOLUME {
        cell *= 1.1;
    }
    cell
}

/// Roughly the part of `bounds` that rays cannot skip at once.
fn filled_volume(model: &MergedModel, bounds: &Aabb) -> f32 {
    const SIDE: usize = 12;
    let mut filled = [[[false; SIDE]; SIDE]; SIDE];
    let scale = bounds.size().map(|side| SIDE as f32 / side);
    for (center, _) in model.balls() {
        let cell = (center - bounds.low).component_mul(&scale).map(|x| (x as usize).min(SIDE - 1));
        filled[cell.x][cell.y][cell.z] = true;
    }
    let count = filled.as_flattened().as_flattened().iter().filter(|&&filled| filled).count();
    bounds.size().product() * count as f32 / SIDE.pow(3) as f32
}

/// The level at which something becomes cubes (7 bits), and whether it is solid (the top bit).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Transition(pub u8);

impl Transition {
    fn new(level: u32, solid: bool) -> Self {
        Self(level.min(127) as u8 | u8::from(solid) << 7)
    }

    pub fn level(self) -> u32 {
        u32::from(self.0 & 127)
    }

    pub fn is_solid(self) -> bool {
        self.0 >= 128
    }

    /// The transition that keeps geometry as long as either does.
    pub fn later(self, other: Self) -> Self {
        Self::new(self.level().max(other.level()), self.is_solid() || other.is_solid())
    }
}

pub(crate) struct LodPlan {
    pub sizes: LevelSizes,
    pub of_part: Vec<Transition>,
    pub of_spheres: Transition,
    /// Whether most of the model's area is solid.
    pub solid: bool,
}

impl LodPlan {
    pub fn new(model: &MergedModel, parts: &Parts, steps: LevelSizes) -> Self {
        let bounds = &model.bounds;
        // Area and cost of each part, and last of all the spheres together.
        let slenderness = |part: &MeshPart| part.slenderness().min(SIMPLIFIED_COST);
        let total: f64 = parts.parts.iter().map(|part| f64::from(slenderness(part))).sum();
        let spare = (SMALL_COST - model.triangles.len() as f32).max(0.0);
        let share = (spare / (total as f32).max(1.0)).min(1.0);
        let cost = |part: &MeshPart| (part.cost + share * slenderness(part)).min(SIMPLIFIED_COST);
        let mut items: Vec<(f32, f32)> =
            parts.parts.iter().map(|part| (part.area, cost(part))).collect();
        let sphere_area: f64 = model.spheres.iter().map(|s| f64::from(s.uv[0]).powi(2)).sum();
        items.push((4.0 * PI * sphere_area as f32, SPHERE_COST * model.spheres.len() as f32));
        let grain = |i: usize| items[i].0 / items[i].1;
        let mut order: Vec<usize> = (0..items.len()).filter(|&i| items[i].1 > 0.0).collect();
        order.sort_by(|&a, &b| grain(a).total_cmp(&grain(b)));

        // For each part in that order, the cell at which it and all finer parts are worth cubes.
        let total_cost: f64 = items.iter().map(|item| f64::from(item.1)).sum();
        let (mut area, mut cost, mut finest) = (0.0, 0.0, None);
        let mut cells = vec![0.0; items.len()];
        for &i in &order {
            area += f64::from(items[i].0);
            cost += f64::from(items[i].1);
            let budget = (f64::from(CELLS_PER_TRIANGLE) * cost).min(f64::from(MOST_CELLS));
            cells[i] = (area / budget).sqrt() as f32;
            // A level is worth having once it replaces a fair share of the triangles.
            if cost >= (0.2 * total_cost).max(total_cost.min(2000.0)) * 0.999 {
                finest.get_or_insert(cells[i] * CELLS_PER_TRIANGLE.sqrt());
            }
        }
        let size = bounds.size();
        let crossable =
            (filled_volume(model, bounds) / (VOLUME_PER_TRIANGLE * total_cost as f32)).cbrt();
        let finest_cell = storable_cell(bounds, finest.unwrap_or(size.max()).max(crossable));
        let sizes = LevelSizes { finest_cell, ..steps };
        let last = sizes.level_for(size.max() / OUTSIDE_CELLS);
        let is_solid = |i: usize| {
            parts.parts.get(i).is_none_or(|part| {
                !part.is_doubled_sheet() && (part.cost >= SOLID_COST || part.is_closed())
            })
        };
        let transition =
            |i: usize| Transition::new(sizes.level_for(cells[i]).min(last), is_solid(i));
        let mut of_part: Vec<Transition> = (0..items.len()).map(transition).collect();
        // Coarse parts that were made to join early, such as walls, are solid whatever their count.
        let is_broad = |i: usize| items[i].0 > (16.0 * sizes.cell(of_part[i].level())).powi(2);
        let solid: Vec<bool> = (0..items.len()).map(|i| is_solid(i) || is_broad(i)).collect();
        let mut solid_area = 0.0;
        for (i, transition) in of_part.iter_mut().enumerate() {
            *transition = Transition::new(transition.level(), solid[i]);
            solid_area += if solid[i] { f64::from(items[i].0) } else { 0.0 };
        }
        let of_spheres = of_part.pop().unwrap_or_default();
        Self { sizes, of_part, of_spheres, solid: solid_area > 0.75 * area }
    }

    /// Keeps geometry until the whole model is smaller than a pixel: a few triangles are cheaper
    /// than any cube, and exact.
    pub fn keep_geometry(&mut self, bounds: &Aabb) {
        self.sizes.finest_cell = bounds.size().norm();
        self.of_part.fill(Transition::new(0, true));
        self.solid = true;
    }

    /// Geometry with a larger error would be drawn only where cubes have taken over.
    pub fn useful_error(&self, transition: Transition) -> f32 {
        1.1 * SIMPLIFICATION_PIXELS * self.sizes.first_pixel(transition.level())
    }

    /// The first level that holds everything.
    pub fn complete_level(&self) -> u32 {
        self.of_part.iter().copied().fold(self.of_spheres, Transition::later).level()
    }
}
