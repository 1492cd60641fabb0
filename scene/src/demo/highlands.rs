//! The island's far range, which holds nearly all of its trees. Units are metres.
//!
//! Each triangle of its ground carries one of a few triangular groves. The grove is sheared to the
//! slope, so its trunks stay upright and every one of them stands on the ground.

use std::f64::consts::TAU;

use farhaze_octree::Mesh;
use fastrand::Rng;
use nalgebra::{Matrix3x4, Point3};

use super::erosion::{CELLS, erode};
use super::place;
use super::shapes::{MeshBuilder, Vec3, between, noise, ramp, solid, vec3};
use super::terrain::Spot;
use super::tree::Species;
use crate::instance::{Group, Instance, PrototypeId};

const CENTER: Spot = Spot::new(-8_500.0, -13_500.0);
/// The map reaches this far from its centre.
const REACH: f32 = 15_000.0;
const CELL: f32 = 2.0 * REACH / CELLS as f32;
const SUMMIT: f32 = 3_100.0;
const TREE_LINE: f32 = 2_400.0;
/// What grows in each kind of grove, from the shore up to the tree line.
const MIXES: [[Species; 4]; 3] = {
    use Species::{Birch, Oak, Spruce};
    [[Oak, Oak, Oak, Birch], [Oak, Oak, Birch, Spruce], [Oak, Spruce, Spruce, Spruce]]
};

/// A wooded range.
pub struct Highlands {
    pub ground: Mesh,
    /// Their members are numbered as [`Species`] are.
    pub groves: Vec<Group>,
    /// Placements of those, as the scene's first groups.
    pub woods: Group,
}

impl Highlands {
    /// A range with about so many trees.
    pub fn new(rng: &mut Rng, trees: u64) -> Self {
        let points = relief(rng);
        let (mut ground, mut indices) = (MeshBuilder::default(), vec![None; points.len()]);
        let mut instances = Vec::new();
        for corners in triangles(&points) {
            let [a, b, c] = corners.map(|i| points[i]);
            if a.y.max(b.y).max(c.y) <= 0.0 {
                continue;
            }
            let mut vertex = |i: usize| ground.vertex(points[i], soil(points[i].y));
            let triangle = corners.map(|i| *indices[i].get_or_insert_with(|| vertex(i)));
            ground.triangle(triangle);
            let climb = (a.y / TREE_LINE + between(rng, -0.1, 0.1)).max(0.0);
            if a.y.min(b.y).min(c.y) > 0.0 && climb < 1.0 {
                let columns = [(c - a) / CELL, Vec3::y(), (b - a) / CELL, a];
                instances.push(Instance {
                    prototype: PrototypeId::Group((climb * MIXES.len() as f32) as u32),
                    world_from_model: Matrix3x4::from_columns(&columns).cast(),
                });
            }
        }
        let each = trees.div_ceil(instances.len() as u64);
        let groves = MIXES.iter().map(|mix| grove(rng, mix, each)).collect();
        Self { ground: ground.smooth(solid(0.95)), groves, woods: instances }
    }
}

/// The corners of the map's cells, row by row.
fn relief(rng: &mut Rng) -> Vec<Vec3> {
    let (shore, massifs) = (noise(rng, 9_000.0, 4), noise(rng, 8_000.0, 2));
    let offset =
        |i: usize| Spot::new((i % CELLS) as f32, (i / CELLS) as f32).map(|x| x * CELL - REACH);
    let uplift = |i: usize| {
        let at = offset(i);
        let inland = 0.84 - at.norm() / REACH + 0.11 * shore.get_noise_2d(at.x, at.y);
        (0.1 + 0.5 * ramp(-0.5, 0.9, massifs.get_noise_2d(at.x, at.y))) * ramp(0.0, 0.15, inland)
    };
    let heights = erode(rng, &(0..CELLS * CELLS).map(uplift).collect::<Vec<_>>());
    let point = |(i, height): (usize, f32)| {
        let at = CENTER + offset(i);
        vec3(at.x, SUMMIT * height - 20.0, at.y)
    };
    heights.into_iter().enumerate().map(point).collect()
}

/// Each cell's two triangles, right angle first. They meet along the more level diagonal, which
/// keeps ridges and rivers whole.
fn triangles(points: &[Vec3]) -> impl Iterator<Item = [usize; 3]> {
    let firsts = (0..CELLS * (CELLS - 1)).filter(|i| i % CELLS != CELLS - 1);
    firsts.flat_map(|first| {
        let [a, b, c, d] = [first, first + CELLS, first + CELLS + 1, first + 1];
        let tilt = |from: usize, to: usize| (points[from].y - points[to].y).abs();
        if tilt(b, d) < tilt(a, c) { [[a, b, d], [c, d, b]] } else { [[b, c, a], [d, a, c]] }
    })
}

fn soil(height: f32) -> Vec3 {
    let wooded = vec3(0.6, 0.52, 0.36).lerp(&vec3(0.035, 0.06, 0.018), ramp(-20.0, 5.0, height));
    let meadow = wooded.lerp(&vec3(0.11, 0.13, 0.04), ramp(0.8, 1.0, height / TREE_LINE));
    meadow.lerp(&vec3(0.2, 0.17, 0.135), ramp(1.0, 1.15, height / TREE_LINE))
}

/// Trees on the triangle whose legs run from the origin along +X and +Z.
fn grove(rng: &mut Rng, mix: &[Species], trees: u64) -> Group {
    let tree = |i: u64| {
        // A Fibonacci lattice leaves no glade to be seen again and again.
        let (u, v) = ((i as f64 + 0.5) / trees as f64, (i as f64 * 0.618_033_988_75).fract());
        let [x, z] = [u.sqrt() * v, u.sqrt() * (1.0 - v)].map(|share| share * f64::from(CELL));
        let species = mix[rng.usize(0..mix.len())];
        place(species as u32, Point3::new(x, 0.0, z), rng.f64() * TAU, 0.5 + 0.5 * rng.f64())
    };
    (0..trees).map(tree).collect()
}
