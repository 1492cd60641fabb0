//! Venetian blinds: thin, parallel, two-coloured sheets, the hardest case for a color-cube.

use farhaze_octree::Model;
use fastrand::Rng;
use nalgebra::Point3;

use super::shapes::{MeshBuilder, Vec3, between, solid, vec3};
use super::{daylight, place, viewpoint};
use crate::scene::Scene;

const WIDTH: f32 = 1.2;
const HEIGHT: f32 = 2.0;
const RAIL: f32 = 0.025;

/// Three panels, tilted down, level and tilted up, stand in an arc like a folding screen.
pub fn scene(seed: u64, slats: u64) -> Scene {
    let mut rng = Rng::with_seed(seed);
    let tops = [vec3(0.7, 0.12, 0.05), vec3(0.75, 0.5, 0.08), vec3(0.05, 0.25, 0.55)];
    let panel = |(tilt, top): (f32, Vec3)| panel(slats, tilt + between(&mut rng, -0.1, 0.1), top);
    let stand = |i: u32| {
        let turn = 0.5 * (f64::from(i) - 1.0);
        place(i, Point3::new(2.6 * turn.sin(), 0.0, -2.6 * turn.cos()), -turn, 1.0)
    };
    Scene {
        models: [0.8, 0.0, -0.8].into_iter().zip(tops).map(panel).collect(),
        instances: (0..3).map(stand).collect(),
        sun: Some(daylight(215.0, 35.0)),
        camera: viewpoint([1.0, 1.9, 1.6], [0.0, 0.95, -2.4], 40.0),
        ..Scene::default()
    }
}

fn panel(slats: u64, tilt: f32, top: Vec3) -> Model {
    let mut mesh = MeshBuilder::default();
    let pitch = HEIGHT / slats as f32;
    let axes = [
        Vec3::x() * WIDTH / 2.0,
        vec3(0.0, tilt.cos(), tilt.sin()) * 0.01 * pitch,
        vec3(0.0, -tilt.sin(), tilt.cos()) * 0.5 * pitch,
    ];
    for i in 0..slats {
        let paint = |axis, sign| if axis == 1 && sign > 0.0 { top } else { Vec3::repeat(0.8) };
        mesh.cuboid(Vec3::y() * (i as f32 + 0.5) * pitch, axes, paint);
    }
    let mut rail = |center: Vec3, half: Vec3| {
        let axes = [Vec3::x() * half.x, Vec3::y() * half.y, Vec3::z() * half.z];
        mesh.cuboid(center + Vec3::y() * HEIGHT / 2.0, axes, |_, _| vec3(0.16, 0.09, 0.045));
    };
    let (across, up) = (WIDTH / 2.0 + RAIL, HEIGHT / 2.0 + RAIL);
    for sign in [-1.0, 1.0] {
        rail(Vec3::x() * sign * across, vec3(RAIL, up + RAIL, RAIL));
        rail(Vec3::y() * sign * up, vec3(across - RAIL, RAIL, RAIL));
    }
    Model { meshes: vec![mesh.faceted(solid(0.5))], spheres: Vec::new() }
}
