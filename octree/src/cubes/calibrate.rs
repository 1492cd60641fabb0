//! Scales a whole level so that it covers as much as the geometry does.
//!
//! This is all the fitting that levels with very many cells get.

use farhaze_glsl::octree::SATURATION;
use rayon::prelude::*;

use super::bricks::{LevelView, PackedLevel};
use super::cube::CubeShape;
use super::ray::{Coverage, Step};
use crate::bounds::Vec3;

/// With less coverage than this over all probes, they say too little.
const LEAST_EVIDENCE: f32 = 20.0;
/// The most cubes that one probe reads.
const MOST_CUBES: usize = 512;

/// A line through a model, and the share of it that the geometry stops.
#[derive(Clone, Copy)]
pub(super) struct RayProbe {
    pub point: Vec3,
    pub direction: Vec3,
    pub coverage: f32,
    /// How many lines it stands for: about 1.
    pub weight: f32,
}

/// The cubes along a line: each one's slice, weight, opacity and overlap.
pub(super) struct TracedRay {
    cubes: Vec<[f32; 4]>,
    most_opacity: f32,
}

/// How a level's opacities count.
#[derive(Clone, Copy)]
pub(super) struct Response {
    pub gain: f32,
    pub softness: f32,
}

impl TracedRay {
    /// It ends where even the `weakest` response has stopped the line.
    pub fn new(level: &LevelView, point: Vec3, direction: Vec3, weakest: Response) -> Self {
        let step = Step::new(direction);
        let mut trace = Self { cubes: Vec::new(), most_opacity: step.most_opacity(&level.grid) };
        let mut coverage = Coverage::NONE;
        for slice in step.slices(&level.grid, point) {
            let place = step.unturned(slice.corner);
            let Some(brick) = level.brick(place.map(|c| c as i32)) else { continue };
            for (corner, weight) in (0..).zip(slice.weights()) {
                let [major, u, v] = slice.corner;
                let local = step.unturned([major % 4, u % 4 + corner % 2, v % 4 + corner / 2]);
                if let Some(shape) = brick.shape(local) {
                    let opacity = shape.opacity(step.vector);
                    let cube = [slice.index as f32, weight, opacity, shape.0[CubeShape::OVERLAP]];
                    trace.add(&mut coverage, cube, weakest);
                    trace.cubes.push(cube);
                }
            }
            if trace.cubes.len() > MOST_CUBES || coverage.total >= SATURATION {
                break;
            }
        }
        trace
    }

    #[inline]
    fn add(
        &self,
        coverage: &mut Coverage,
        [slice, weight, opacity, overlap]: [f32; 4],
        response: Response,
    ) {
        coverage.enter(slice);
        let opacity = weight * (response.gain * opacity).min(self.most_opacity);
        coverage.add(opacity / (1.0 + response.softness * opacity), overlap);
    }

    pub fn coverage(&self, response: Response) -> f32 {
        let mut coverage = Coverage::NONE;
        for &cube in &self.cubes {
            self.add(&mut coverage, cube, response);
            if coverage.total >= SATURATION {
                return 1.0;
            }
        }
        coverage.total
    }
}

/// Sets the level's gain, between `least` and 2. No direction's error counts for more than
/// `most_sway` times what a direction covers on average.
pub(super) fn calibrate(level: &mut PackedLevel, probes: &[RayProbe], least: f32, most_sway: f32) {
    let wanted: f32 = probes.iter().map(|probe| probe.weight * probe.coverage).sum();
    if wanted < LEAST_EVIDENCE {
        return;
    }
    let (view, response) = (level.view(), |gain| Response { gain, softness: level.softness });
    let trace = |p: &RayProbe| (*p, TracedRay::new(&view, p.point, p.direction, response(least)));
    let traces: Vec<(RayProbe, TracedRay)> = probes.par_iter().map(trace).collect();
    let directions: Vec<_> = traces.chunk_by(|a, b| a.0.direction == b.0.direction).collect();
    let most = most_sway * wanted / directions.len() as f32;
    let (mut low, mut high) = (least, 2.0_f32);
    for _ in 0..8 {
        let gain = (low * high).sqrt();
        let of_probe = |(probe, trace): &(RayProbe, TracedRay)| {
            probe.weight * (trace.coverage(response(gain)) - probe.coverage)
        };
        let errors = directions.iter().map(|traces| traces.iter().map(of_probe).sum::<f32>());
        let excess: f32 = errors.map(|error| error.clamp(-most, most)).sum();
        (low, high) = if excess < 0.0 { (gain, high) } else { (low, gain) };
    }
    level.gain = (low * high).sqrt();
}
