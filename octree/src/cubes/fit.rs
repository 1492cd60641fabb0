//! Fits one level's cubes to reference pictures, by gradient descent through the ray marcher.

use farhaze_glsl::octree::SATURATION;
use nalgebra::Vector3;
use wide::f32x4;

use super::calibrate::RayProbe;
use super::cube::Cube;
use super::gradient::{CubeGradient, FitCube, lanes};
use super::grid::{CellGrid, Coordinates};
use super::ray::{Coverage, MarchRules, RayBundle};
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

/// One cell on one ray.
struct FitTap {
    gradient: u32,
    starts_run: bool,
    weight: f32,
    before: Coverage,
    gained: f32,
}

pub(super) struct Fit {
    pub grid: CellGrid,
    pub rules: MarchRules,
    /// A pixel's width over a cell's, at the start and end of the level's range.
    pixels: [f32; 2],
    cubes: Vec<FitCube>,
    /// For every place, with a border of one cell: the cell's index, if there is one.
    dense: Vec<u32>,
    /// For each major axis and place, in half a byte: which of the 2 by 2 cells from there exist.
    around: [Vec<u8>; 3],
    strides: Vector3<usize>,
    /// Multiplies every opacity, to hold the total coverage.
    gain: f32,
    pictures: u32,
    /// The running mean of the area that a picture covers, in cell faces.
    usual_area: f32,
    /// The distance between rays, in cells, that keeps the work within bounds.
    ray_spacing: f32,
    /// Rays from every picture, equally dense, for the final calibration.
    probes: Vec<RayProbe>,
    probe_spacing: f32,
    rng: fastrand::Rng,
    /// The cells that this picture's rays have met, and for each cell its index there, if it has one.
    gradients: Vec<CubeGradient>,
    gradient_of: Vec<u32>,
    taps: Vec<FitTap>,
}

impl Fit {
    /// It will keep about `probes` rays from each picture.
    pub fn new(
        grid: CellGrid,
        rules: MarchRules,
        pixels: [f32; 2],
        cells: &[(Coordinates, Cube)],
        probes: usize,
    ) -> Self {
        let sides = grid.cells.map(|count| count as usize + 2);
        let strides = Vector3::new(1, sides.x, sides.x * sides.y);
        let mut dense = vec![0; sides.product()];
        let mut around = [(); 3].map(|()| vec![0; dense.len().div_ceil(2)]);
        for (index, (place, _)) in (0..).zip(cells) {
            let place = Vector3::from(*place).map(usize::from).dot(&strides);
            dense[place] = index;
            for (major, around) in around.iter_mut().enumerate() {
                let [du, dv] = [1, 2].map(|turn| strides[(major + turn) % 3]);
                for (corner, first) in (0..).zip([0, du, dv, du + dv].map(|offset| place - offset))
                {
                    around[first / 2] |= 1 << (first % 2 * 4 + corner);
                }
            }
        }
        let mean_outline = (sides.x * sides.y + sides.y * sides.z + sides.z * sides.x) as f32 / 2.0;
        Self {
            cubes: cells.iter().map(|(_, cell)| FitCube::new(cell)).collect(),
            gain: 1.0,
            pictures: 0,
            usual_area: 0.0,
            ray_spacing: (grid.cells.max() as f32 / 32.0).max(0.2),
            probes: Vec::new(),
            probe_spacing: (mean_outline / probes as f32).sqrt(),
            rng: fastrand::Rng::with_seed(cells.len() as u64),
            gradients: Vec::new(),
            gradient_of: vec![u32::MAX; cells.len()],
            taps: Vec::new(),
            grid,
            rules,
            pixels,
            dense,
            around,
            strides,
        }
    }

    /// Writes the fitted shapes over those that it began with, and returns the probes.
    pub fn finish(self, cells: &mut [(Coordinates, Cube)]) -> Vec<RayProbe> {
        for ((_, cell), fitted) in cells.iter_mut().zip(self.cubes) {
            cell.shape = fitted.shape;
            cell.shape.scale_opacity(self.gain);
        }
        self.probes
    }

    /// Takes one step towards a picture. `rate` is the share of each cell's error to remove.
    pub fn learn(&mut self, reference: &Reference, rate: f32) {
        let direction = reference.view.direction();
        let bundle = RayBundle::new(direction, self.grid, &self.rules);
        let most = bundle.most_opacity / self.gain;
        let (mut ours, mut theirs, mut effort) = (0.0, 0.0, 0.0);
        let mut rays = self.rays(reference, self.ray_spacing);
        let stands_for = |coverage: f32| if coverage > 0.999 { SOLID_STRIDE } else { 1 };
        rays.retain(|&(_, coverage)| self.rng.u32(..stands_for(coverage)) == 0);
        // Fetched in a loop of their own, their cache misses overlap.
        let targets: Vec<Pixel> = rays.iter().map(|&(square, _)| reference.pixel(square)).collect();
        for ((square, coverage), target) in rays.into_iter().zip(targets) {
            let target = if coverage > 0.0 { target } else { Pixel::zeros() };
            let seen = self.march(reference.middle(square), &bundle);
            ours += seen[3] * stands_for(coverage) as f32;
            theirs += target[3] * stands_for(coverage) as f32;
            effort += RAY_EFFORT + self.taps.len() as f32;
            self.propagate(&seen, &target, most);
        }
        for gradient in self.gradients.drain(..) {
            self.gradient_of[gradient.cell as usize] = u32::MAX;
            gradient.descend(&mut self.cubes[gradient.cell as usize], bundle.step, rate);
        }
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
        let probe = |point, coverage| RayProbe { point, direction, coverage, weight: 1.0 };
        self.probes
            .extend(probes.map(|(square, covered)| probe(reference.middle(square), covered)));
    }

    /// A jittered grid of pixels near the model, `spacing` cells apart, and their coverage.
    fn rays(&mut self, reference: &Reference, spacing: f32) -> Vec<(Square, f32)> {
        let cell = self.grid.cell / reference.view.spacing;
        let (margin, spacing) = (1.6 * cell, spacing * cell);
        let [columns, rows] =
            reference.view.size.map(|side| ((side as f32 + 2.0 * margin) / spacing) as u32 + 1);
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
                if reference.is_near(square) {
                    rays.push((square, reference.coverage(square)));
                }
            }
        }
        rays
    }

    /// Follows the ray through `point`, recording its taps. Unlike the device and the calibration, it
    /// does not ease a smooth surface's coverage to 1: that would leave no slope to keep it closed.
    pub fn march(&mut self, point: Vec3, bundle: &RayBundle) -> Pixel {
        self.taps.clear();
        let (mut seen, mut coverage) = ([f32x4::ZERO; 2], Coverage::NONE);
        let ([du, dv, along], most) =
            (bundle.axes.map(|axis| self.strides[axis]), bundle.most_opacity / self.gain);
        let (offsets, around) = ([0, du, dv, du + dv], &self.around[bundle.axes[2]]);
        let around = |[u, v, major]: [u32; 3]| {
            let place = major as usize * along + u as usize * du + v as usize * dv;
            (around[place / 2] >> (place % 2 * 4) & 15, place)
        };
        bundle.march(point, around, |place, corner, slice, weight| {
            let (cell, weight) = (self.dense[place + offsets[corner]], weight * self.gain);
            let gradient = &mut self.gradient_of[cell as usize];
            if *gradient == u32::MAX {
                *gradient = self.gradients.len() as u32;
                let fitted = &self.cubes[cell as usize];
                self.gradients.push(CubeGradient::new(cell, fitted, bundle.step, most));
            }
            let (gradient, starts_run, before) = (*gradient, coverage.enter(slice), coverage);
            let CubeGradient { looks, opacity, overlap, .. } = self.gradients[gradient as usize];
            let gained = coverage.add(weight * opacity, overlap);
            seen = [seen[0] + looks[0] * gained, seen[1] + looks[1] * gained];
            self.taps.push(FitTap { gradient, starts_run, weight, before, gained });
            coverage.total >= SATURATION
        });
        let seen = Pixel::from(bytemuck::cast::<_, [f32; 8]>(seen));
        if coverage.total >= SATURATION { seen / coverage.total } else { seen }
    }

    /// Adds the ray's share to the slopes of each cell that it visited.
    fn propagate(&mut self, seen: &Pixel, target: &Pixel, most: f32) {
        // Colour is compared apart from coverage, or cubes would darken to make up for their blur.
        let seen_color = seen.fixed_rows::<3>(0) / seen[3].max(1e-6);
        let by_color = (seen_color * target[3] - target.fixed_rows::<3>(0)) / seen[3].max(0.3);
        let by_normal = (seen.fixed_rows::<3>(4) - target.fixed_rows::<3>(4)) * NORMAL_WEIGHT;
        let (usual, by_color, by_normal) =
            (by_color.dot(&seen_color), lanes(by_color, 0.0), lanes(by_normal, 0.0));
        // The loss's slope along the ray's coverage, and along its coverage when the run began.
        let mut by_coverage =
            (seen[3] - target[3]) * if target[3] > 0.999 { SOLID_WEIGHT } else { 1.0 };
        let mut by_run_start = 0.0;
        // A saturated ray is told only when it should not be, or it could never recover.
        let overdone = seen[3] >= SATURATION && target[3] < SATURATION;
        let sway = |tap: &FitTap| tap.weight * (1.0 - tap.before.total);
        let total_sway: f32 =
            self.taps.iter().map(|v| sway(v) * self.gradients[v.gradient as usize].reach).sum();
        for tap in self.taps.iter().rev() {
            let cell = &mut self.gradients[tap.gradient as usize];
            let by_gained = by_coverage + ((by_color * cell.looks[0]).reduce_add() - usual);
            let (density, open) = (tap.weight * cell.opacity, tap.before.open(cell.overlap));
            let mut by_opacity = 0.0;
            if density * open < 1.0 - tap.before.total || overdone {
                by_opacity = by_gained * tap.weight * open;
                cell.by_overlap -=
                    by_gained * (density * (tap.before.total - tap.before.before_run));
                by_coverage -= by_gained * (density * cell.overlap).min(1.0);
                by_run_start -= by_gained * (density * (1.0 - cell.overlap));
            } else {
                by_coverage -= by_gained;
            }
            if tap.starts_run {
                (by_coverage, by_run_start) = (by_coverage + by_run_start, 0.0);
            }
            if cell.opacity == 0.0 {
                by_opacity = by_opacity.min(0.0) * 0.25;
            }
            if cell.opacity == most {
                by_opacity = by_opacity.max(0.0) * 0.25;
            }
            cell.by_opacity += by_opacity;
            cell.by_color += by_color * tap.gained;
            cell.by_normal += by_normal * (tap.gained * cell.turn).min(2.0 * tap.weight);
            cell.exposure += sway(tap) * total_sway + 1e-8;
        }
    }
}
