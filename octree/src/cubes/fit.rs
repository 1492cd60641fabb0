//! Fits one level's cubes to reference pictures, by gradient descent through the ray marcher.
//!
//! The marcher here must agree with `glsl/octree/slices.glsl`; the tests that compare rendered
//! cubes with ray-traced geometry fail if they drift apart.

use farhaze_glsl::octree::{BEAM_WIDTH, RUN_GAP, SATURATION};
use nalgebra::{SVector, Vector2, Vector3, Vector4};

use super::cell::{Cell, Shape};
use super::grid::{Coordinates, Grid};
use super::reference::{Pixel, Reference};
use crate::bounds::Vec3;

/// The most rays, and the most cells visited, for one level in one picture.
const RAYS: usize = 3000;
const VISITS: usize = 24_000;
/// The weight of normals beside colour and coverage.
const NORMAL_WEIGHT: f32 = 0.25;
/// Light through a solid is more glaring than an error of the same size elsewhere.
const SOLID_WEIGHT: f32 = 4.0;

type Gradient = SVector<f32, 16>;

/// What descent keeps for a cell.
#[derive(Clone, Copy, Default)]
struct Descent {
    gradient: Gradient,
    /// The sum of the weights of this picture's rays, which bounds the gradient's curvature.
    exposure: f32,
    /// The running mean of `exposure`.
    usual_exposure: f32,
    /// The size of a whole step in opacity.
    reach: f32,
}

/// One cell on one ray.
struct Visit {
    cell: u32,
    /// Where its visible colour starts in the shape.
    color: usize,
    starts_run: bool,
    weight: f32,
    opacity: f32,
    /// The visible normal, and the length of `M d`.
    normal: Vec3,
    length: f32,
    /// The ray's coverage before this cell, and the part of that which is from this run.
    before: f32,
    in_run: f32,
    gain: f32,
}

pub(super) struct Fit {
    grid: Grid,
    /// A pixel's width over a cell's, at the start and end of the level's range.
    pixels: [f32; 2],
    shapes: Vec<Shape>,
    axes: Vec<u8>,
    descents: Vec<Descent>,
    /// For every place, with a border of one cell: the cell's index plus one, or zero.
    dense: Vec<u32>,
    strides: Vector3<usize>,
    /// Multiplies every opacity, to hold the total coverage.
    gain: f32,
    pictures: u32,
    rng: fastrand::Rng,
    touched: Vec<u32>,
    visits: Vec<Visit>,
}

impl Fit {
    pub fn new(grid: Grid, pixels: [f32; 2], cells: &[(Coordinates, Cell)]) -> Self {
        let sides = grid.cells.map(|count| count as usize + 2);
        let strides = Vector3::new(1, sides.x, sides.x * sides.y);
        let mut dense = vec![0; sides.product()];
        for (number, (place, _)) in (1..).zip(cells) {
            dense[Vector3::from(*place).map(usize::from).dot(&strides)] = number;
        }
        let shapes: Vec<Shape> = cells.iter().map(|(_, cell)| cell.shape).collect();
        let descent = |shape: &Shape| Descent { reach: shape.magnitude(), ..Descent::default() };
        Self {
            descents: shapes.iter().map(descent).collect(),
            axes: cells.iter().map(|(_, cell)| cell.axis).collect(),
            rng: fastrand::Rng::with_seed(cells.len() as u64),
            touched: Vec::new(),
            visits: Vec::new(),
            gain: 1.0,
            pictures: 0,
            grid,
            pixels,
            shapes,
            dense,
            strides,
        }
    }

    /// Writes the fitted shapes over those that it began with.
    pub fn finish(self, cells: &mut [(Coordinates, Cell)]) {
        for ((_, cell), shape) in cells.iter_mut().zip(self.shapes) {
            cell.shape = shape;
            cell.shape.scale_opacity(self.gain);
        }
    }

    /// Takes one step towards a picture. `rate` is the share of each cell's error to remove.
    pub fn learn(&mut self, reference: &Reference, rate: f32) {
        let frame = &reference.frame;
        let direction = frame.direction();
        let major = direction.iamax();
        let step = direction / direction[major].abs();
        let cell = self.grid.cell / frame.spacing;
        let margin = 1.6 * cell;
        let area = frame.size.map(|side| side as f32 + 2.0 * margin);
        let rays = ((area[0] * area[1] / (cell * cell)) as usize * 2).clamp(256, RAYS);
        let mut spot = Vector2::new(self.rng.f32(), self.rng.f32());
        let (mut ours, mut theirs, mut visited) = (1e-6, 1e-6, 0);
        let mut excess = 0.0;
        for ray in 1..=rays {
            spot = (spot + Vector2::new(0.754_877_7, 0.569_840_3)).map(|x| x - x as u32 as f32);
            let pixel = self.pixels[0] + (self.pixels[1] - self.pixels[0]) * self.rng.f32();
            let width = ((pixel * cell + self.rng.f32()) as i32).max(1);
            let low =
                [0, 1].map(|i| (spot[i] * area[i] - margin - width as f32 / 2.0).round() as i32);
            let center = Vector2::from(low).cast::<f32>().add_scalar(width as f32 / 2.0);
            let target = reference.pixel(low, width);
            let seen = self.march(frame.point(center), step, major);
            (ours, theirs) = (ours + seen[3], theirs + target[3]);
            if !self.visits.is_empty() {
                self.propagate(step, &seen, &target, excess);
            }
            // Descent alone leaves faint cubes too dense, as none can go below zero.
            excess = if ray > 64 { (ours - theirs) / ours.max(theirs) } else { 0.0 };
            visited += self.visits.len();
            if visited > VISITS {
                break;
            }
        }
        self.pictures += 1;
        self.gain *= (theirs / ours).clamp(0.5, 2.0).powf((2.0 / self.pictures as f32).min(0.8));
        self.descend(rate);
    }

    /// Follows the ray through `point`, recording its visits.
    fn march(&mut self, point: Vec3, step: Vec3, major: usize) -> Pixel {
        self.visits.clear();
        let mut seen = Pixel::zeros();
        let (across, count) = ([(major + 1) % 3, (major + 2) % 3], self.grid.cells[major]);
        let first_slice = if step[major] > 0.0 { 1.0 } else { count as f32 };
        let centered = (point - self.grid.origin) / self.grid.cell;
        let start = centered + step * ((first_slice - centered[major]) * step[major]);
        let start = across.map(|axis| start[axis] + (1.0 - BEAM_WIDTH) / 2.0);
        let (mut enter, mut leave) = (0.0_f32, count as f32);
        for (start, axis) in start.into_iter().zip(across) {
            let [a, b] =
                [0.01, self.grid.cells[axis] as f32 + 0.99].map(|edge| (edge - start) / step[axis]);
            (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
        }
        let (mut run_start, mut last_slice) = (0.0, f32::MIN);
        for slice in enter.ceil() as u32..leave.ceil() as u32 {
            let slice = slice as f32;
            let at = [0, 1].map(|i| start[i] + slice * step[across[i]]);
            let corner = at.map(|x| x as u32);
            let base = (first_slice + slice * step[major]) as u32 as usize * self.strides[major]
                + corner[0] as usize * self.strides[across[0]]
                + corner[1] as usize * self.strides[across[1]];
            let [du, dv] = across.map(|axis| self.strides[axis]);
            let numbers = [0, du, dv, du + dv].map(|offset| self.dense[base + offset]);
            if numbers == [0; 4] {
                continue;
            }
            let [u, v] =
                [0, 1].map(|i| ((at[i] - corner[i] as f32 - 1.0) / BEAM_WIDTH + 1.0).max(0.0));
            let weights = [(1.0 - u) * (1.0 - v), u * (1.0 - v), (1.0 - u) * v, u * v];
            for (number, weight) in numbers.into_iter().zip(weights) {
                if number == 0 || weight == 0.0 {
                    continue;
                }
                let starts_run = slice - last_slice > RUN_GAP;
                (run_start, last_slice) = (if starts_run { seen[3] } else { run_start }, slice);
                let visit = self.visit(number - 1, step, weight, seen[3], run_start, starts_run);
                let (color, normal) =
                    (self.shapes[visit.cell as usize].vector(visit.color), visit.normal);
                let own = [color.x, color.y, color.z, 1.0, normal.x, normal.y, normal.z, 0.0];
                seen += Pixel::from(own) * visit.gain;
                self.visits.push(visit);
                if seen[3] >= SATURATION {
                    return seen / seen[3];
                }
            }
        }
        seen
    }

    fn visit(
        &self,
        cell: u32,
        step: Vec3,
        weight: f32,
        before: f32,
        run_start: f32,
        starts_run: bool,
    ) -> Visit {
        let shape = &self.shapes[cell as usize];
        let applied = shape.apply(step);
        let length = applied.norm().max(1e-12);
        let opacity = (length + shape.vector(Shape::LEAN).dot(&step)).max(0.0);
        let in_run = before - run_start;
        let open = 1.0 - run_start - shape.0[Shape::OVERLAP] * in_run;
        let weight = weight * self.gain;
        let side = usize::from(applied[self.axes[cell as usize] as usize] > 0.0);
        Visit {
            color: Shape::COLORS + 3 * side,
            normal: applied / -length,
            gain: (weight * opacity * open).min(1.0 - before),
            cell,
            starts_run,
            weight,
            opacity,
            length,
            before,
            in_run,
        }
    }

    /// Adds the ray's share to the gradient of each cell that it visited.
    fn propagate(&mut self, d: Vec3, seen: &Pixel, target: &Pixel, excess: f32) {
        let error = seen - target;
        let mut by_rgba: Vector4<f32> = error.fixed_rows::<4>(0).into();
        by_rgba.w = by_rgba.w * if target[3] > 0.995 { SOLID_WEIGHT } else { 1.0 } + 0.3 * excess;
        let by_normal = error.fixed_rows::<3>(4) * NORMAL_WEIGHT;
        // The loss's slope along the ray's coverage, and along its coverage when the run began.
        let (mut by_coverage, mut by_run_start) = (by_rgba.w, 0.0);
        // A saturated ray is told only when it should not be, or it could never recover.
        let overdone = seen[3] >= SATURATION && target[3] < SATURATION;
        let total_weight: f32 = self
            .visits
            .iter()
            .map(|v| v.weight * self.descents[v.cell as usize].reach * (1.0 - v.before))
            .sum();
        for visit in self.visits.iter().rev() {
            let (shape, descent) =
                (&self.shapes[visit.cell as usize], &mut self.descents[visit.cell as usize]);
            let overlap = shape.0[Shape::OVERLAP];
            let by_gain = by_coverage + by_rgba.xyz().dot(&shape.vector(visit.color));
            let density = visit.weight * visit.opacity;
            let open = 1.0 - visit.before + (1.0 - overlap) * visit.in_run;
            let mut by_opacity = 0.0;
            let mut gradient = Gradient::zeros();
            if density * open < 1.0 - visit.before || overdone {
                by_opacity = by_gain * visit.weight * open;
                gradient[Shape::OVERLAP] = -by_gain * density * visit.in_run;
                by_coverage -= by_gain * (density * overlap).min(1.0);
                by_run_start -= by_gain * density * (1.0 - overlap);
            } else {
                by_coverage -= by_gain;
            }
            if visit.starts_run {
                (by_coverage, by_run_start) = (by_coverage + by_run_start, 0.0);
            }
            if visit.opacity == 0.0 {
                by_opacity = by_opacity.min(0.0) * 0.25;
            }
            let turn = by_normal - visit.normal * by_normal.dot(&visit.normal);
            let by_applied = -(visit.normal * by_opacity
                + turn * (visit.gain / visit.length).min(2.0 * visit.weight));
            let (g, lean) = (by_applied, d * by_opacity);
            let matrix = [
                g.x * d.x,
                g.y * d.y,
                g.z * d.z,
                (g.y * d.z + g.z * d.y) / 2.0,
                (g.z * d.x + g.x * d.z) / 2.0,
                (g.x * d.y + g.y * d.x) / 2.0,
            ];
            gradient.as_mut_slice()[..6].copy_from_slice(&matrix);
            gradient.fixed_rows_mut::<3>(Shape::LEAN).copy_from(&lean);
            gradient.fixed_rows_mut::<3>(visit.color).copy_from(&(by_rgba.xyz() * visit.gain));
            if descent.exposure == 0.0 {
                self.touched.push(visit.cell);
            }
            descent.exposure +=
                (visit.weight * (1.0 - visit.before)).max(1e-4) * total_weight.max(1e-4);
            descent.gradient += gradient;
        }
    }

    /// Moves each cell by its share of its rays' errors, as in algebraic tomography.
    fn descend(&mut self, rate: f32) {
        for cell in self.touched.drain(..) {
            let (shape, descent) =
                (&mut self.shapes[cell as usize], &mut self.descents[cell as usize]);
            descent.usual_exposure += 0.1 * (descent.exposure - descent.usual_exposure);
            let floor = 0.5 * descent.reach;
            let step =
                descent.gradient * (rate / (descent.exposure.max(descent.usual_exposure) + floor));
            let reach = descent.reach;
            for i in 0..16 {
                let moved =
                    if i < Shape::OVERLAP { step[i] * reach } else { step[i] / reach.max(1e-3) };
                let limit = if i < Shape::OVERLAP { 0.3 * reach } else { 0.2 };
                shape.0[i] -= moved.clamp(-limit, limit);
            }
            shape
                .0
                .fixed_rows_mut::<7>(Shape::OVERLAP)
                .apply(|value| *value = value.clamp(0.0, 1.0));
            (descent.gradient, descent.exposure) = (Gradient::zeros(), 0.0);
        }
    }
}
