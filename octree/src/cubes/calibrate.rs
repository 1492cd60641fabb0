//! Scales a whole level so that it covers as much as the geometry does.
//!
//! This is all the fitting that levels with very many cells get.

use farhaze_glsl::octree::SATURATION;
use rayon::prelude::*;

use super::bricks::{LevelView, PackedLevel};
use super::cell::Shape;
use super::ray::{Coverage, Step};
use crate::bounds::Vec3;

/// With less coverage than this over all probes, they say too little.
const LEAST_EVIDENCE: f32 = 20.0;
/// The most cubes that one probe reads.
const MOST_CUBES: usize = 512;

/// A line through a model, and the share of it that the geometry stops.
#[derive(Clone, Copy)]
pub(super) struct Probe {
    pub point: Vec3,
    pub direction: Vec3,
    pub coverage: f32,
    /// How many lines it stands for: 1 on average.
    pub weight: f32,
}

/// The cubes along a line: each one's slice, weight, opacity and overlap.
pub(super) struct Trace {
    cubes: Vec<[f32; 4]>,
    most_opacity: f32,
}

impl Trace {
    pub fn new(level: &LevelView, point: Vec3, direction: Vec3) -> Self {
        let (step, mut cubes) = (Step::new(direction), Vec::new());
        for slice in step.slices(&level.grid, point) {
            let Some(brick) = level.brick(slice.corner) else { continue };
            for (corner, weight) in slice.weights(&step).into_iter().enumerate() {
                let mut local = slice.corner.map(|coordinate| coordinate as u32 % 4);
                local[step.across[0]] += corner as u32 % 2;
                local[step.across[1]] += corner as u32 / 2;
                if let Some(shape) = brick.shape(local) {
                    let opacity = shape.opacity(step.vector);
                    cubes.push([slice.index, weight, opacity, shape.0[Shape::OVERLAP]]);
                }
            }
            if cubes.len() > MOST_CUBES {
                break;
            }
        }
        Self { cubes, most_opacity: step.most_opacity(&level.grid) }
    }

    pub fn coverage(&self, gain: f32, softness: f32) -> f32 {
        let mut coverage = Coverage::NONE;
        for &[slice, weight, opacity, overlap] in &self.cubes {
            coverage.enter(slice);
            let opacity = weight * (gain * opacity).min(self.most_opacity);
            coverage.add(opacity / (1.0 + softness * opacity), overlap);
        }
        if coverage.total >= SATURATION { 1.0 } else { coverage.total }
    }
}

/// Sets the level's gain, between `least` and 2.
pub(super) fn calibrate(level: &mut PackedLevel, probes: &[Probe], least: f32) {
    let wanted: f32 = probes.iter().map(|probe| probe.weight * probe.coverage).sum();
    if wanted < LEAST_EVIDENCE {
        return;
    }
    let view = level.view();
    let traces: Vec<Trace> =
        probes.par_iter().map(|p| Trace::new(&view, p.point, p.direction)).collect();
    let (mut low, mut high) = (least, 2.0_f32);
    for _ in 0..8 {
        let gain = (low * high).sqrt();
        let covered: f32 = traces
            .iter()
            .zip(probes)
            .map(|(trace, probe)| probe.weight * trace.coverage(gain, level.softness))
            .sum();
        (low, high) = if covered < wanted { (gain, high) } else { (low, gain) };
    }
    level.gain = (low * high).sqrt();
}
