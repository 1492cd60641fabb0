//! One tree, and any number of them on a plain.

use std::f64::consts::TAU;

use farhaze_octree::Model;
use fastrand::Rng;
use nalgebra::Point3;

use super::shapes::{MeshBuilder, noise, solid, vec3};
use super::tree::{self, Species};
use super::{daylight, place, upright, viewpoint};
use crate::instance::{Group, Instance, PrototypeId};
use crate::scene::Scene;

/// Metres between neighbouring trees.
const SPACING: f64 = 9.0;
/// A larger forest is made of a few kinds of square grove, which its memory then follows.
const MOST_LONE_TREES: u64 = 1 << 16;
const GROVE_KINDS: u32 = 6;
/// Trees along a side of a grove.
const GROVE_SIDE: u64 = 32;

pub fn single_tree(seed: u64, leaves: u64) -> Scene {
    Scene {
        models: vec![tree::grow_with(Species::Oak, seed, leaves as usize), lawn()],
        instances: [(0, 1.0), (1, 24.0)]
            .map(|(prototype, scale)| place(prototype, Point3::origin(), 0.0, scale))
            .into(),
        sun: Some(daylight(230.0, 35.0)),
        camera: viewpoint([8.0, 4.0, 25.0], [0.0, 7.0, 0.0], 40.0),
        ..Scene::default()
    }
}

pub fn scene(seed: u64, trees: u64) -> Scene {
    let mut scene = wood(&[Species::Oak, Species::Birch, Species::Spruce], seed, trees);
    let plot = if scene.groups.is_empty() { 1 } else { GROVE_SIDE };
    let width = (side_for(trees.div_ceil(plot * plot)) * plot) as f64 * SPACING;
    let ground = place(scene.models.len() as u32, Point3::origin(), 0.0, width + 2.0 * SPACING);
    scene.instances.push(ground);
    scene.models.push(lawn());
    let back = (width / 2.0 + 30.0).min(400.0);
    Scene {
        sun: Some(daylight(260.0, 28.0)),
        camera: viewpoint([0.0, 42.0, back], [0.0, 10.0, (back - 130.0).max(0.0)], 45.0),
        ..scene
    }
}

/// A square of trees around the origin, with no ground. Up to three `species` grow in stands.
pub fn wood(species: &[Species], seed: u64, trees: u64) -> Scene {
    let mut rng = Rng::with_seed(seed);
    let models = species.iter().map(|&species| tree::grow(species, seed)).collect();
    let mut plant = |side: u64, count: u64| -> Group {
        let stands = noise(&mut rng, 260.0, 2);
        let tree = |i: u64| {
            let [x, z] = plot_center(i, side).map(|at| (at + 0.8 * (rng.f64() - 0.5)) * SPACING);
            let soil = stands.get_noise_2d(x as f32, z as f32) + 0.8 * (rng.f32() - 0.5);
            let kind = (u32::from(soil > 0.0) + u32::from(soil > 0.25)) % species.len() as u32;
            place(kind, Point3::new(x, 0.0, z), rng.f64() * TAU, 0.7 + 0.5 * rng.f64())
        };
        (0..count).map(tree).collect()
    };
    if trees <= MOST_LONE_TREES {
        return Scene { models, instances: plant(side_for(trees), trees), ..Scene::default() };
    }

    let each = GROVE_SIDE * GROVE_SIDE;
    let sizes = [each; GROVE_KINDS as usize].into_iter().chain(Some(trees % each));
    let groups = sizes.filter(|&count| count > 0).map(|count| plant(GROVE_SIDE, count)).collect();
    let groves = trees.div_ceil(each);
    let grove = |i: u64| {
        let [x, z] = plot_center(i, side_for(groves)).map(|at| at * GROVE_SIDE as f64 * SPACING);
        let kind = if i < trees / each { rng.u32(0..GROVE_KINDS) } else { GROVE_KINDS };
        let map = upright(Point3::new(x, 0.0, z), f64::from(rng.u8(0..4)) * TAU / 4.0, 1.0);
        Instance { prototype: PrototypeId::Group(kind), world_from_model: map }
    };
    Scene { models, groups, instances: (0..groves).map(grove).collect(), ..Scene::default() }
}

/// The side of the least square that has `plots` plots.
fn side_for(plots: u64) -> u64 {
    (plots - 1).isqrt() + 1
}

/// Where a plot lies in a square around the origin, in plots.
fn plot_center(index: u64, side: u64) -> [f64; 2] {
    [index % side, index / side].map(|at| at as f64 - (side - 1) as f64 / 2.0)
}

/// A unit square of grass around the origin.
pub(super) fn lawn() -> Model {
    let corners = [(-0.5, -0.5), (-0.5, 0.5), (0.5, 0.5), (0.5, -0.5)];
    let mut grass = MeshBuilder::default();
    grass.polygon(&corners.map(|(x, z)| vec3(x, 0.0, z)), vec3(0.09, 0.13, 0.035));
    Model { meshes: vec![grass.faceted(solid(1.0))], spheres: Vec::new() }
}
