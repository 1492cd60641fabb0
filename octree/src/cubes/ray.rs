//! Rays through a grid of cubes, on the host: the same cubes with the same weights as in
//! `glsl/octree/slices.glsl`. `marcher_test.rs` compares the two.

use std::hint::select_unpredictable;

use farhaze_glsl::octree::{LEAST_SHARE, LEAST_SUM, RIPPLE, RUN_GAP, TRIMMED_CELLS, TRIMMED_GAIN};

use super::grid::CellGrid;
use super::hull::Hull;
use crate::bounds::Vec3;

/// Positions are stepped in fixed point, where finding a cell is one shift.
const FIXED_ONE: f32 = (1_u64 << 32) as f32;

/// What decides how rays read a level, besides its grid and its cubes.
#[derive(Clone, Copy)]
pub(super) struct MarchRules {
    pub hull: Hull,
    pub solid: bool,
    /// An opacity `a` counts as `a / (1 + softness * a)`.
    pub softness: f32,
}

/// Parallel rays through one level.
pub(super) struct RayBundle {
    /// Their direction, scaled to cross one slice of cells along its major axis.
    pub step: Vec3,
    /// The two axes across, then that one.
    pub axes: [usize; 3],
    /// No cube is more opaque than a full box of its size.
    pub most_opacity: f32,
    grid: CellGrid,
    /// See [`Hull::along`].
    hull: Hull,
    is_trimmed: bool,
}

impl RayBundle {
    pub fn new(direction: Vec3, grid: CellGrid, rules: &MarchRules) -> Self {
        let major = direction.iamax();
        let (step, axes) = (direction / direction[major].abs(), [1, 2, 0].map(|i| (major + i) % 3));
        let most_opacity =
            RIPPLE * grid.faces.dot(&step.abs()) - (RIPPLE - 1.0) * grid.faces[major];
        let is_trimmed =
            !rules.solid && rules.softness == 0.0 && grid.cells.max() >= TRIMMED_CELLS as u32;
        Self {
            step,
            axes,
            most_opacity,
            grid,
            hull: rules.hull.along(step * grid.cell),
            is_trimmed,
        }
    }

    /// Follows the whole line through `point`.
    ///
    /// `around` gets the first of a slice's 2 by 2 cells, along [`Self::axes`]. It returns a bit for
    /// each that has a cube, the first axis changing fastest, and what `add` needs to find them.
    /// That gets each one's bit, slice and weight, and says whether the ray is now saturated.
    #[inline(always)]
    pub fn march<T>(
        &self,
        point: Vec3,
        around: impl Fn([u32; 3]) -> (u8, T),
        mut add: impl FnMut(&T, usize, f32, f32) -> bool,
    ) {
        let (Self { step, grid, .. }, [u, v, major]) = (self, self.axes);
        let (placed, count) = ((point - grid.origin) / grid.cell, grid.cells[major] as i32);
        let (first, forwards) = if step[major] > 0.0 { (1, 1) } else { (count, -1) };
        let to_first = (first as f32 - placed[major]) * step[major];
        let [enter, leave] = self.hull.span(point).map(|t| t - to_first);
        let (mut enter, mut leave) = (enter.max(0.0), leave.min(count as f32));
        // Positions across count 64ths of a cell.
        let lines = [u, v].map(|axis| {
            let (start, step) = (64.0 * (placed[axis] + step[axis] * to_first), 64.0 * step[axis]);
            let limit = 64 * grid.cells[axis] as i32 + 63;
            let [a, b] = [-start / step, (limit as f32 - start) / step];
            (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
            ((start * FIXED_ONE) as i64, (step * FIXED_ONE) as i64, step as i32, limit)
        });
        let scale = if self.is_trimmed { TRIMMED_GAIN } else { 1.0 } / 4096.0;
        // `ceil` would be a call on the oldest x86-64.
        let ceil = |x: f32| (x as i32).saturating_add(i32::from((x as i32 as f32) < x));
        let (mut last, mut places, mut is_odd, mut is_saturated) = ([-1; 3], [0; 2], false, false);
        for slice in ceil(enter)..ceil(leave) {
            let exact = lines.map(|(start, step, ..)| {
                (start.wrapping_add(step * i64::from(slice)) >> 32) as i32
            });
            let along = first + forwards * slice;
            let is_new =
                ((exact[0] ^ last[0]) | (exact[1] ^ last[1])) >> 8 | (along ^ last[2]) >> 2 != 0;
            if is_saturated & is_new {
                return;
            }
            // Within a brick the shader steps by whole 64ths, and reads cubes two at a time.
            let next = |i: usize| select_unpredictable(is_new, exact[i], places[i] + lines[i].2);
            places = [0, 1].map(|i| next(i).max(0).min(lines[i].3));
            (last, is_odd) = ([exact[0], exact[1], along], is_odd & !is_new);
            let (mut filled, found) =
                around([places[0] >> 6, places[1] >> 6, along].map(|c| c as u32));
            while filled != 0 {
                let corner = filled.trailing_zeros() as usize % 4;
                filled &= filled - 1;
                let [a, b] = [0, 1].map(|i| (places[i] ^ ((corner >> i & 1) as i32 - 1)) & 63);
                if !self.is_trimmed || a.min(b) >= LEAST_SHARE && a + b >= LEAST_SUM {
                    let weight = (a as f32 + 0.5) * (b as f32 + 0.5) * scale;
                    (is_saturated, is_odd) = (add(&found, corner, slice as f32, weight), !is_odd);
                    if is_saturated && !is_odd {
                        return;
                    }
                }
            }
        }
    }

    /// Coordinates along [`Self::axes`], as x, y and z.
    pub fn unturned(&self, [u, v, major]: [u32; 3]) -> [u32; 3] {
        [[major, u, v], [v, major, u], [u, v, major]][self.axes[2]]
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
