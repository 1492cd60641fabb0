//! Fits one level's cubes to reference pictures, by gradient descent through the ray marcher.

use farhaze_glsl::octree::SATURATION;
use nalgebra::{SVector, Vector3};

use super::calibrate::Probe;
use super::cell::{Cell, Shape};
use super::grid::{Coordinates, Grid};
use super::ray::{Coverage, Step};
use super::reference::{Pixel, Reference, Square};
use crate::bounds::Vec3;

/// The work for one level in one picture, in cells visited; starting a ray counts as a few.
const EFFORT: f32 = 24_000.0;
const RAY_EFFORT: f32 = 6.0;
/// Of the rays that the geometry wholly stops, one in this many is followed: they are seldom wrong.
const SOLID_STRIDE: u32 = 3;
/// Light through a solid is more glaring than an error of the same size elsewhere.
const SOLID_WEIGHT: f32 = 4.0;
/// The weight of normals beside colour and coverage.
const NORMAL_WEIGHT: f32 = 0.25;

type Gradient = SVector<f32, 16>;

/// A cell and what descent keeps for it, together so that a visit reads one place.
#[derive(Clone, Copy)]
struct Learner {
    shape: Shape,
    gradient: Gradient,
    /// The sum of the weights of this picture's rays, which bounds the loss's curvature.
    exposure: f32,
    /// The running mean of `exposure`.
    usual_exposure: f32,
    /// The size of a whole step in opacity.
    reach: f32,
    axis: u8,
}

/// One cell on one ray.
struct Visit {
    cell: u32,
    /// Where its visible colour starts in the shape.
    color: usize,
    starts_run: bool,
    weight: f32,
    opacity: f32,
    is_full: bool,
    /// The visible normal, and the length of `M d`.
    normal: Vec3,
    length: f32,
    before: Coverage,
    gained: f32,
}

pub(super) struct Fit {
    grid: Grid,
    /// A pixel's width over a cell's, at the start and end of the level's range.
    pixels: [f32; 2],
    learners: Vec<Learner>,
    /// For every place, with a border of one cell: the cell's index plus one, or zero.
    dense: Vec<u32>,
    strides: Vector3<usize>,
    /// Multiplies every opacity, to hold the total coverage.
    gain: f32,
    pictures: u32,
    /// The running mean of the area that a picture covers, in cell faces.
    usual_area: f32,
    /// The distance between rays, in cells, that keeps the work within bounds.
    ray_spacing: f32,
    /// Rays from every picture, equally dense, for the final calibration.
    probes: Vec<Probe>,
    probe_spacing: f32,
    rng: fastrand::Rng,
    touched: Vec<u32>,
    visits: Vec<Visit>,
}

impl Fit {
    /// It will keep about `probes` rays from each picture.
    pub fn new(grid: Grid, pixels: [f32; 2], cells: &[(Coordinates, Cell)], probes: usize) -> Self {
        let sides = grid.cells.map(|count| count as usize + 2);
        let strides = Vector3::new(1, sides.x, sides.x * sides.y);
        let mut dense = vec![0; sides.product()];
        for (number, (place, _)) in (1..).zip(cells) {
            dense[Vector3::from(*place).map(usize::from).dot(&strides)] = number;
        }
        let learner = |(_, cell): &(_, Cell)| Learner {
            shape: cell.shape,
            gradient: Gradient::zeros(),
            exposure: 0.0,
            usual_exposure: 0.0,
            reach: cell.shape.magnitude(),
            axis: cell.axis,
        };
        let mean_outline = (sides.x * sides.y + sides.y * sides.z + sides.z * sides.x) as f32 / 2.0;
        Self {
            learners: cells.iter().map(learner).collect(),
            gain: 1.0,
            pictures: 0,
            usual_area: 0.0,
            ray_spacing: (grid.cells.max() as f32 / 32.0).max(0.2),
            probes: Vec::new(),
            probe_spacing: (mean_outline / probes as f32).sqrt(),
            rng: fastrand::Rng::with_seed(cells.len() as u64),
            touched: Vec::new(),
            visits: Vec::new(),
            grid,
            pixels,
            dense,
            strides,
        }
    }

    /// Writes the fitted shapes over those that it began with, and returns the probes.
    pub fn finish(self, cells: &mut [(Coordinates, Cell)]) -> Vec<Probe> {
        for ((_, cell), learner) in cells.iter_mut().zip(self.learners) {
            cell.shape = learner.shape;
            cell.shape.scale_opacity(self.gain);
        }
        self.probes
    }

    /// Takes one step towards a picture. `rate` is the share of each cell's error to remove.
    pub fn learn(&mut self, reference: &Reference, rate: f32) {
        let direction = reference.frame.direction();
        let step = Step::new(direction);
        let (mut ours, mut theirs, mut effort) = (0.0, 0.0, 0.0);
        for (square, coverage) in self.rays(reference, self.ray_spacing) {
            let stands_for = if coverage > 0.999 { SOLID_STRIDE } else { 1 };
            if self.rng.u32(..stands_for) == 0 {
                let target = if coverage > 0.0 { reference.pixel(square) } else { Pixel::zeros() };
                let seen = self.march(reference.middle(square), &step);
                ours += seen[3] * stands_for as f32;
                theirs += target[3] * stands_for as f32;
                effort += RAY_EFFORT + self.visits.len() as f32;
                self.propagate(step.vector, &seen, &target);
            }
        }
        self.descend(rate);
        // A picture counts by its area, so that a flat model seen edge-on sways the gain little.
        self.pictures += 1;
        let (area, pace) = (self.ray_spacing.powi(2), 1.0 / self.pictures as f32);
        self.usual_area += (area * f32::max(ours, theirs) - self.usual_area) * pace.max(0.1);
        let shortfall = (area * (theirs - ours) / self.usual_area.max(1e-9)).clamp(-0.7, 0.7);
        self.gain *= (shortfall * (2.5 * pace).clamp(0.03, 1.0)).exp();
        // Small levels need no more than a few rays for each cell.
        let densest = (self.grid.cells.max() as f32 / 12.0).clamp(0.12, 0.6);
        self.ray_spacing = (self.ray_spacing * (effort / EFFORT).powf(0.25).max(0.7)).max(densest);

        let probes = self.rays(reference, self.probe_spacing).into_iter();
        let probe = |(square, coverage)| Probe {
            point: reference.middle(square),
            direction,
            coverage,
            weight: 1.0,
        };
        self.probes.extend(probes.map(probe));
    }

    /// A jittered grid of pixels near the model, `spacing` cells apart, and their coverage.
    fn rays(&mut self, reference: &Reference, spacing: f32) -> Vec<(Square, f32)> {
        let cell = self.grid.cell / reference.frame.spacing;
        let (margin, spacing) = (1.6 * cell, spacing * cell);
        let [columns, rows] =
            reference.frame.size.map(|side| ((side as f32 + 2.0 * margin) / spacing) as u32 + 1);
        let mut rays = Vec::new();
        for row in 0..rows {
            for column in 0..columns {
                let bits: [u16; 4] = bytemuck::cast(self.rng.u64(..));
                let random = |i: usize| f32::from(bits[i]) / 65536.0;
                let pixel = self.pixels[0] + (self.pixels[1] - self.pixels[0]) * random(2);
                let width = ((pixel * cell + random(3)) as i32).max(1);
                // Rounds by truncating a number that has been made positive.
                let low = |place: u32, i: usize| {
                    let start = (place as f32 + random(i)) * spacing - margin - width as f32 / 2.0;
                    (start + 4096.5) as i32 - 4096
                };
                let square = Square { low: [low(column, 0), low(row, 1)], width };
                if reference.coverage(square.widened()) > 0.0 {
                    rays.push((square, reference.coverage(square)));
                }
            }
        }
        rays
    }

    /// Follows the ray through `point`, recording its visits.
    fn march(&mut self, point: Vec3, step: &Step) -> Pixel {
        self.visits.clear();
        let (mut seen, mut coverage) = (Pixel::zeros(), Coverage::NONE);
        let [du, dv] = step.across.map(|axis| self.strides[axis]);
        let most = step.most_opacity(&self.grid) / self.gain;
        for slice in step.slices(&self.grid, point) {
            let [x, y, z] = slice.corner;
            let around = &self.dense
                [x as usize + y as usize * self.strides.y + z as usize * self.strides.z..];
            let numbers = [around[0], around[du], around[dv], around[du + dv]];
            if numbers[0] | numbers[1] | numbers[2] | numbers[3] == 0 {
                continue;
            }
            for (number, weight) in numbers.into_iter().zip(slice.weights(step)) {
                let Some(cell) = number.checked_sub(1) else { continue };
                let (Learner { shape, axis, .. }, weight) =
                    (&self.learners[cell as usize], weight * self.gain);
                let applied = shape.apply(step.vector);
                let length = applied.norm().max(1e-12);
                let opacity =
                    (length + shape.vector(Shape::LEAN).dot(&step.vector)).clamp(0.0, most);
                let color = Shape::COLORS + 3 * usize::from(applied[*axis as usize] > 0.0);
                let (rgb, normal) = (shape.vector(color), applied * (-1.0 / length));
                let starts_run = coverage.enter(slice.index);
                let before = coverage;
                let gained = coverage.add(weight * opacity, shape.0[Shape::OVERLAP]);
                seen += Pixel::from([rgb.x, rgb.y, rgb.z, 1.0, normal.x, normal.y, normal.z, 0.0])
                    * gained;
                self.visits.push(Visit {
                    cell,
                    color,
                    starts_run,
                    weight,
                    opacity,
                    is_full: opacity == most,
                    normal,
                    length,
                    before,
                    gained,
                });
                if coverage.total >= SATURATION {
                    return seen / seen[3];
                }
            }
        }
        seen
    }

    /// Adds the ray's share to the gradient of each cell that it visited.
    fn propagate(&mut self, d: Vec3, seen: &Pixel, target: &Pixel) {
        // Colour is compared apart from coverage, or cubes would darken to make up for their blur.
        let seen_color = seen.fixed_rows::<3>(0) / seen[3].max(1e-6);
        let by_color = (seen_color * target[3] - target.fixed_rows::<3>(0)) / seen[3].max(0.3);
        let by_normal = (seen.fixed_rows::<3>(4) - target.fixed_rows::<3>(4)) * NORMAL_WEIGHT;
        // The loss's slope along the ray's coverage, and along its coverage when the run began.
        let mut by_coverage =
            (seen[3] - target[3]) * if target[3] > 0.999 { SOLID_WEIGHT } else { 1.0 };
        let mut by_run_start = 0.0;
        // A saturated ray is told only when it should not be, or it could never recover.
        let overdone = seen[3] >= SATURATION && target[3] < SATURATION;
        let sway = |visit: &Visit| visit.weight * (1.0 - visit.before.total);
        let total_sway: f32 =
            self.visits.iter().map(|v| sway(v) * self.learners[v.cell as usize].reach).sum();
        for visit in self.visits.iter().rev() {
            let learner = &mut self.learners[visit.cell as usize];
            let (gradient, overlap) = (&mut learner.gradient, learner.shape.0[Shape::OVERLAP]);
            let by_gained =
                by_coverage + by_color.dot(&(learner.shape.vector(visit.color) - seen_color));
            let (density, open) = (visit.weight * visit.opacity, visit.before.open(overlap));
            let mut by_opacity = 0.0;
            if density * open < 1.0 - visit.before.total || overdone {
                by_opacity = by_gained * visit.weight * open;
                gradient[Shape::OVERLAP] -=
                    by_gained * density * (visit.before.total - visit.before.before_run);
                by_coverage -= by_gained * (density * overlap).min(1.0);
                by_run_start -= by_gained * density * (1.0 - overlap);
            } else {
                by_coverage -= by_gained;
            }
            if visit.starts_run {
                (by_coverage, by_run_start) = (by_coverage + by_run_start, 0.0);
            }
            if visit.opacity == 0.0 {
                by_opacity = by_opacity.min(0.0) * 0.25;
            }
            if visit.is_full {
                by_opacity = by_opacity.max(0.0) * 0.25;
            }
            let turn = by_normal - visit.normal * by_normal.dot(&visit.normal);
            let g = -(visit.normal * by_opacity
                + turn * (visit.gained / visit.length).min(2.0 * visit.weight));
            let shear = (g.yzx().component_mul(&d.zxy()) + g.zxy().component_mul(&d.yzx())) / 2.0;
            let terms = [
                (0, g.component_mul(&d)),
                (3, shear),
                (Shape::LEAN, d * by_opacity),
                (visit.color, by_color * visit.gained),
            ];
            for (start, term) in terms {
                (0..3).for_each(|i| gradient[start + i] += term[i]);
            }
            if learner.exposure == 0.0 {
                self.touched.push(visit.cell);
            }
            learner.exposure += (sway(visit) * total_sway).max(1e-8);
        }
    }

    /// Moves each cell by its share of its rays' errors, as in algebraic tomography.
    fn descend(&mut self, rate: f32) {
        for cell in self.touched.drain(..) {
            let learner = &mut self.learners[cell as usize];
            let Learner { exposure, reach, .. } = *learner;
            learner.usual_exposure += 0.1 * (exposure - learner.usual_exposure);
            let pace = rate / (exposure.max(learner.usual_exposure) + 0.5 * reach);
            let (opacity, shares) = learner.shape.0.as_mut_slice().split_at_mut(Shape::OVERLAP);
            let (by_opacity, by_shares) = learner.gradient.as_slice().split_at(Shape::OVERLAP);
            for (value, slope) in opacity.iter_mut().zip(by_opacity) {
                *value -= reach * (slope * pace).clamp(-0.3, 0.3);
            }
            let pace = pace / reach.max(1e-3);
            for (value, slope) in shares.iter_mut().zip(by_shares) {
                *value = (*value - (slope * pace).clamp(-0.2, 0.2)).clamp(0.0, 1.0);
            }
            (learner.gradient, learner.exposure) = (Gradient::zeros(), 0.0);
        }
    }
}
