//! A closed sculpture: a fluted bronze knot on a marble column.

use std::f32::consts::TAU;

use farhaze_octree::{Material, Mesh, Model};
use fastrand::Rng;
use nalgebra::Point3;

use super::shapes::{Ends, MeshBuilder, Vec3, compass, noise, ramp, solid, vec3};
use super::{daylight, place, viewpoint};
use crate::scene::Scene;

pub fn scene(seed: u64, triangles: u64) -> Scene {
    let mut rng = Rng::with_seed(seed);
    let vertices = triangles as f32 / 2.0;
    let meshes = vec![knot(&mut rng, 0.7 * vertices), column(&mut rng, 0.3 * vertices)];
    Scene {
        models: vec![Model { meshes, spheres: Vec::new() }],
        instances: vec![place(0, Point3::origin(), 0.0, 1.0)],
        sun: Some(daylight(220.0, 32.0)),
        camera: viewpoint([1.6, 1.7, 4.9], [0.0, 1.45, 0.0], 36.0),
        ..Scene::default()
    }
}

fn knot(rng: &mut Rng, vertices: f32) -> Mesh {
    let patina = noise(rng, 0.3, 3);
    let sides = (vertices / 9.0).sqrt() as u32;
    let rings = vertices as usize / sides as usize;
    let trefoil = |t: f32| {
        let plane = |turns: f32| vec3((turns * t).sin(), (turns * t).cos(), 0.0);
        (plane(1.0) - plane(-2.0) * 2.0 - Vec3::z() * (3.0 * t).sin()) * 0.26 + Vec3::y() * 1.96
    };
    let mut mesh = MeshBuilder::default();
    mesh.loft(rings, sides, Ends::Joined, |ring, angle| {
        let t = TAU * ring as f32 / rings as f32;
        let along = (trefoil(t + 0.01) - trefoil(t - 0.01)).normalize();
        let across = along.cross(&Vec3::z()).normalize();
        let ridge = (2.5 * angle + 12.0 * t).sin().abs();
        let radius = (0.1 + 0.035 * ridge) * (1.0 + 0.2 * (3.0 * t).cos());
        let p = trefoil(t) + (across * angle.cos() + along.cross(&across) * angle.sin()) * radius;
        let tarnish = ramp(0.6, 0.0, ridge + 0.4 * patina.get_noise_3d(p.x, p.y, p.z));
        (p, vec3(0.85, 0.52, 0.22).lerp(&vec3(0.1, 0.2, 0.15), tarnish))
    });
    mesh.smooth(Material { metallic: 1.0, ..solid(0.35) })
}

fn column(rng: &mut Rng, vertices: f32) -> Mesh {
    const HEIGHT: f32 = 1.1;
    let veins = noise(rng, 0.9, 4);
    let sides = (2.0 * vertices).sqrt() as u32;
    let rings = vertices as usize / sides as usize;
    let mut mesh = MeshBuilder::default();
    mesh.loft(rings + 2, sides, Ends::Capped, |ring, angle| {
        // The first and last rings lie inside the lids, so that the lids shade as flat.
        let up = (ring.clamp(1, rings) - 1) as f32 / (rings - 1) as f32;
        let inset = if ring == 0 || ring > rings { 0.95 } else { 1.0 };
        let from_end = up.min(1.0 - up);
        let bead = (1.0 - ((from_end - 0.12) / 0.04).powi(2)).max(0.0).sqrt();
        let flute = (10.0 * angle).sin().abs() * ramp(0.18, 0.22, from_end);
        let radius = 0.42 + 0.15 * ramp(0.08, 0.065, from_end) + 0.07 * bead - 0.025 * flute;
        let p = compass(angle) * radius * inset + Vec3::y() * up * HEIGHT;
        let vein = ramp(0.1, 0.0, veins.get_noise_3d(p.x, p.y + p.x, p.z).abs());
        (p, vec3(0.74, 0.71, 0.66).lerp(&vec3(0.4, 0.4, 0.42), 0.7 * vein))
    });
    mesh.smooth(solid(0.3))
}
