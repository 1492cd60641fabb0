//! A ray through a grid of cubes, on the host.
//!
//! This must agree with `glsl/octree/slices.glsl`; the tests that compare rendered cubes with
//! ray-traced geometry fail if the two drift apart.

use farhaze_glsl::octree::{RIPPLE, RUN_GAP};

use super::grid::CellGrid;
use crate::bounds::Vec3;

/// Rays are stepped in fixed point, where finding a cell is one shift.
const FIXED_ONE: f32 = (1_u64 << 32) as f32;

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
    pub fn most_opacity(&self, grid: &CellGrid) -> f32 {
        RIPPLE * grid.faces.dot(&self.vector.abs()) - (RIPPLE - 1.0) * grid.faces[self.major]
    }

    /// Where the whole line through `point` crosses each slice of `grid`, in order.
    #[inline(always)]
    pub fn slices(&self, grid: &CellGrid, point: Vec3) -> impl Iterator<Item = Slice> + use<> {
        let (step, placed) = (self.vector, (point - grid.origin) / grid.cell);
        let (count, forwards) = (grid.cells[self.major] as i32, step[self.major] as i32);
        let first = if forwards > 0 { 1 } else { count };
        let to_first = (first as f32 - placed[self.major]) * step[self.major];
        let (mut enter, mut leave) = (0.0_f32, count as f32);
        let mut cross = |axis: usize| {
            let (start, step) = (placed[axis] + step[axis] * to_first, step[axis]);
            let [a, b] = [(0.01 - start) / step, (grid.cells[axis] as f32 + 0.99 - start) / step];
            (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
            [(start * FIXED_ONE) as i64, (step * FIXED_ONE) as i64]
        };
        let [[u, du], [v, dv]] = [cross(self.across[0]), cross(self.across[1])];
        // `ceil` would be a call on the oldest x86-64.
        let ceil = |x: f32| (x as i32).saturating_add(i32::from((x as i32 as f32) < x));
        (ceil(enter)..ceil(leave)).map(move |index| {
            let [u, v] = [u + du * i64::from(index), v + dv * i64::from(index)];
            let corner = [(first + forwards * index) as u32, (u >> 32) as u32, (v >> 32) as u32];
            Slice { index, corner, within: [u as u32, v as u32] }
        })
    }

    /// Coordinates along the major axis and the two across, as x, y and z.
    pub fn unturned(&self, [major, u, v]: [u32; 3]) -> [u32; 3] {
        [[major, u, v], [v, major, u], [u, v, major]][self.major]
    }
}

/// Where a ray crosses one slice.
pub(super) struct Slice {
    pub index: i32,
    /// The first of the 2 by 2 cells around the ray: along the major axis, then the two across.
    pub corner: [u32; 3],
    /// How far the ray is past that, in fixed point.
    within: [u32; 2],
}

impl Slice {
    /// The bilinear weights of those cells, the first axis across changing fastest.
    #[inline]
    pub fn weights(&self) -> [f32; 4] {
        let [u, v] = [self.within[0] as f32 / FIXED_ONE, self.within[1] as f32 / FIXED_ONE];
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
