//! Scales a whole level so that it covers as much as the geometry does.
//!
//! This is all the fitting that levels with very many cells get.

use farhaze_glsl::octree::{CLOSING_COVERAGE, SATURATION, SEGMENT_GAP, SMOOTH_NORMAL};
use rayon::prelude::*;

use super::bricks::{LevelView, PackedLevel};
use super::cube::CubeShape;
use super::ray::{Coverage, MarchRules, RayBundle};
use crate::bounds::Vec3;

/// With less coverage than this over all probes, they say too little.
const LEAST_EVIDENCE: f32 = 20.0;

/// A line through a model, and the share of it that the geometry stops.
#[derive(Clone, Copy)]
pub(super) struct RayProbe {
    pub point: Vec3,
    pub direction: Vec3,
    pub coverage: f32,
    /// How many lines it stands for: about 1.
    pub weight: f32,
}

/// The cubes along a line, from which its coverage follows for any gain.
pub(super) struct TracedRay {
    taps: Vec<TracedTap>,
    most_opacity: f32,
    softness: f32,
}

struct TracedTap {
    slice: f32,
    weight: f32,
    opacity: f32,
    overlap: f32,
    /// The visible normal, and the length of its mean. Only solids need them.
    normal: (Vec3, f32),
}

impl TracedRay {
    /// It ends where even the `least` gain has stopped the line.
    pub fn new(
        level: &LevelView,
        rules: &MarchRules,
        point: Vec3,
        direction: Vec3,
        least: f32,
    ) -> Self {
        let (rays, mut coverage) = (RayBundle::new(direction, level.grid, rules), Coverage::NONE);
        let mut ray =
            Self { taps: Vec::new(), most_opacity: rays.most_opacity, softness: rules.softness };
        let around = |[u, v, major]: [u32; 3]| {
            let Some(brick) = level.brick(rays.unturned([u, v, major])) else {
                return (0, [None; 4]);
            };
            let cubes = [0, 1, 2, 3]
                .map(|i| brick.cube(rays.unturned([u % 4 + i % 2, v % 4 + i / 2, major % 4])));
            ((0..4).map(|i| u8::from(cubes[i].is_some()) << i).sum(), cubes)
        };
        rays.march(point, around, |cubes, corner, slice, weight| {
            let shape = CubeShape::unpack(*cubes[corner].expect("its bit is set"));
            let (opacity, overlap) = (shape.opacity(rays.step), shape.0[CubeShape::OVERLAP]);
            let normal =
                if rules.solid { shape.visible_normal(rays.step) } else { Default::default() };
            let tap = TracedTap { slice, weight, opacity, overlap, normal };
            ray.add(&mut coverage, &tap, least);
            ray.taps.push(tap);
            coverage.total >= SATURATION
        });
        ray
    }

    #[inline]
    fn add(&self, coverage: &mut Coverage, tap: &TracedTap, gain: f32) -> f32 {
        coverage.enter(tap.slice);
        let opacity = tap.weight * (gain * tap.opacity).min(self.most_opacity);
        coverage.add(opacity / (1.0 + self.softness * opacity), tap.overlap)
    }

    /// As `add_segment` and `store_layers` leave it on the device.
    pub fn coverage(&self, gain: f32) -> f32 {
        let left_open = |taps: &[TracedTap]| {
            let (mut coverage, mut normal, mut strongest) =
                (Coverage::NONE, Vec3::zeros(), (0.0, 0.0));
            for tap in taps {
                let gained = self.add(&mut coverage, tap, gain);
                normal += tap.normal.0 * gained;
                strongest = if gained > strongest.0 { (gained, tap.normal.1) } else { strongest };
            }
            let is_smooth = strongest.1 * normal.norm() > SMOOTH_NORMAL * coverage.total;
            let [from, to] = CLOSING_COVERAGE;
            let t = ((coverage.total - from) / (to - from)).clamp(0.0, 1.0) * f32::from(is_smooth);
            (1.0 - coverage.total) * (1.0 - t * t * (3.0 - 2.0 * t))
        };
        let segments = self.taps.chunk_by(|a, b| b.slice - a.slice < SEGMENT_GAP);
        let total = 1.0 - segments.map(left_open).product::<f32>();
        if total >= SATURATION { 1.0 } else { total }
    }
}

/// Sets the level's gain, between `least` and 2. No direction's error counts for more than
/// `most_sway` times what a direction covers on average.
pub(super) fn calibrate(
    level: &mut PackedLevel,
    rules: &MarchRules,
    probes: &[RayProbe],
    least: f32,
    most_sway: f32,
) {
    let wanted: f32 = probes.iter().map(|probe| probe.weight * probe.coverage).sum();
    if wanted < LEAST_EVIDENCE {
        return;
    }
    let view = level.view();
    let trace = |p: &RayProbe| (*p, TracedRay::new(&view, rules, p.point, p.direction, least));
    let traces: Vec<(RayProbe, TracedRay)> = probes.par_iter().map(trace).collect();
    let directions: Vec<_> = traces.chunk_by(|a, b| a.0.direction == b.0.direction).collect();
    let most = most_sway * wanted / directions.len() as f32;
    let (mut low, mut high) = (least, 2.0_f32);
    for _ in 0..8 {
        let gain = (low * high).sqrt();
        let of_probe = |(probe, trace): &(RayProbe, TracedRay)| {
            probe.weight * (trace.coverage(gain) - probe.coverage)
        };
        let errors = directions.iter().map(|traces| traces.iter().map(of_probe).sum::<f32>());
        let excess: f32 = errors.map(|error| error.clamp(-most, most)).sum();
        (low, high) = if excess < 0.0 { (gain, high) } else { (low, gain) };
    }
    level.gain = (low * high).sqrt();
}
