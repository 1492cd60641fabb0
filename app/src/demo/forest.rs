//! One tree, and any number of them on a plain.

use std::f64::consts::TAU;

use farhaze_octree::Model;
use fastrand::Rng;
use nalgebra::Point3;

use super::shapes::{Builder, noise, solid, vec3};
use super::tree::{self, Species};
use super::{daylight, place, viewpoint};
use crate::scene::Scene;

/// Metres between neighbouring trees.
const SPACING: f64 = 9.0;

pub fn single_tree(seed: u64, leaves: u64) -> Scene {
    Scene {
        models: vec![tree::grow_with(Species::Oak, seed, leaves as usize), lawn()],
        instances: [(0, 1.0), (1, 24.0)]
            .map(|(prototype, scale)| place(prototype, Point3::origin(), 0.0, scale))
            .into(),
        sun: Some(daylight(-50.0, 35.0)),
        camera: viewpoint([8.0, 4.0, 25.0], [0.0, 7.0, 0.0], 40.0),
        ..Scene::default()
    }
}

pub fn scene(seed: u64, trees: u64) -> Scene {
    let mut rng = Rng::with_seed(seed);
    let stands = noise(&mut rng, 260.0, 2);
    let side = (trees as f64).sqrt().ceil() as u64;
    let width = side as f64 * SPACING;
    let plant = |i: u64| {
        let mut along = |cell: u64| (cell as f64 + 0.1 + 0.8 * rng.f64()) * SPACING - width / 2.0;
        let (x, z) = (along(i % side), along(i / side));
        let soil = stands.get_noise_2d(x as f32, z as f32) + 0.8 * (rng.f32() - 0.5);
        let prototype = u32::from(soil > 0.0) + u32::from(soil > 0.25);
        place(prototype, Point3::new(x, 0.0, z), rng.f64() * TAU, 0.7 + 0.5 * rng.f64())
    };
    let ground = place(3, Point3::origin(), 0.0, width + 2.0 * SPACING);
    let mut models =
        [Species::Oak, Species::Birch, Species::Spruce].map(|s| tree::grow(s, seed)).to_vec();
    models.push(lawn());
    let back = (width / 2.0 + 30.0).min(400.0);
    Scene {
        models,
        instances: (0..trees).map(plant).chain([ground]).collect(),
        sun: Some(daylight(-80.0, 28.0)),
        camera: viewpoint([0.0, 42.0, back], [0.0, 10.0, (back - 130.0).max(0.0)], 45.0),
        ..Scene::default()
    }
}

/// A unit square of grass around the origin.
pub(super) fn lawn() -> Model {
    let corners = [(-0.5, -0.5), (-0.5, 0.5), (0.5, 0.5), (0.5, -0.5)];
    let mut grass = Builder::default();
    grass.polygon(&corners.map(|(x, z)| vec3(x, 0.0, z)), vec3(0.09, 0.13, 0.035));
    Model { meshes: vec![grass.faceted(solid(1.0))], spheres: Vec::new() }
}
