//! A ray through a grid of cubes, on the host.
//!
//! This must agree with `glsl/octree/slices.glsl`; the tests that compare rendered cubes with
//! ray-traced geometry fail if the two drift apart.

use farhaze_glsl::octree::{RIPPLE, RUN_GAP};

use super::grid::Grid;
use crate::bounds::Vec3;

/// A direction, scaled to cross one slice of cells along its major axis.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub vector: Vec3,
    pub major: usize,
    /// The other two axes.
    pub across: [usize; 2],
}

impl Step {
    pub fn new(direction: Vec3) -> Self {
        let major = direction.iamax();
        let across = [(major + 1) % 3, (major + 2) % 3];
        Self { vector: direction / direction[major].abs(), major, across }
    }

    /// No cube of `grid` is more opaque than a full box of its size.
    pub fn most_opacity(&self, grid: &Grid) -> f32 {
        let faces = grid.fill.yzx().component_mul(&grid.fill.zxy());
        RIPPLE * faces.dot(&self.vector.abs()) - (RIPPLE - 1.0) * faces[self.major]
    }

    /// Where the whole line through `point` crosses each slice of `grid`, in order.
    #[inline]
    pub fn slices(self, grid: &Grid, point: Vec3) -> impl Iterator<Item = Slice> {
        let Self { vector: step, major, across } = self;
        let count = grid.cells[major] as f32;
        let first = if step[major] > 0.0 { 1.0 } else { count };
        let placed = (point - grid.origin) / grid.cell;
        let mut start = placed + step * ((first - placed[major]) * step[major]);
        start[major] = first;
        let (mut enter, mut leave) = (0.0_f32, count);
        for axis in across {
            let edges = [0.01, grid.cells[axis] as f32 + 0.99];
            let [a, b] = edges.map(|edge| (edge - start[axis]) / step[axis]);
            (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
        }
        (enter.ceil() as i32..leave.ceil() as i32).map(move |index| {
            let position = start + step * index as f32;
            Slice {
                index: index as f32,
                position,
                corner: [position.x as i32, position.y as i32, position.z as i32],
            }
        })
    }
}

/// Where a ray crosses one slice.
pub(super) struct Slice {
    pub index: f32,
    position: Vec3,
    /// The first of the 2 by 2 cells around the ray.
    pub corner: [i32; 3],
}

impl Slice {
    /// The bilinear weights of those cells, the first axis across changing fastest.
    pub fn weights(&self, step: &Step) -> [f32; 4] {
        let [u, v] = step.across.map(|axis| self.position[axis] - self.corner[axis] as f32);
        [(1.0 - u) * (1.0 - v), u * (1.0 - v), (1.0 - u) * v, u * v]
    }
}

/// How much of a ray is covered so far.
///
/// Cubes hide what nearer ones left at random, except within a run of neighbouring slices, where
/// each cube's overlap says how far it continues the same surface instead.
#[derive(Clone, Copy)]
pub(super) struct Coverage {
    pub total: f32,
    /// The total when this run began.
    pub before_run: f32,
    last_slice: f32,
}

impl Coverage {
    pub const NONE: Self = Self { total: 0.0, before_run: 0.0, last_slice: f32::MIN };

    /// Moves to a cube in this slice, and says whether it starts a run.
    pub fn enter(&mut self, slice: f32) -> bool {
        let starts_run = slice - self.last_slice > RUN_GAP;
        if starts_run {
            self.before_run = self.total;
        }
        self.last_slice = slice;
        starts_run
    }

    /// The share of the ray that a cube can still cover.
    pub fn open(&self, overlap: f32) -> f32 {
        1.0 - self.before_run - overlap * (self.total - self.before_run)
    }

    /// Adds a cube's weighted opacity, and returns the coverage gained.
    pub fn add(&mut self, opacity: f32, overlap: f32) -> f32 {
        let gained = (opacity * self.open(overlap)).min(1.0 - self.total);
        self.total += gained;
        gained
    }
}
