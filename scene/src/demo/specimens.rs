//! The simplest shapes at any count of triangles, for benchmarks.

use std::f32::consts::PI;

use farhaze_octree::{Mesh, Model};
use fastrand::Rng;
use nalgebra::Point3;

use super::place;
use super::shapes::{Ends, MeshBuilder, Vec3, compass, direction, solid, vec3};
use crate::scene::Scene;

/// Loose triangles in a ball of radius 1, with about this much area in all.
pub fn scraps(triangles: u32, area: f32) -> Scene {
    let (mut rng, mut mesh) = (Rng::with_seed(1), MeshBuilder::default());
    // Three random points of the unit sphere span 0.63 on average.
    let size = (area / 0.63 / triangles as f32).sqrt();
    for _ in 0..triangles {
        let center = direction(&mut rng) * rng.f32().cbrt();
        let corners = [(); 3].map(|()| center + direction(&mut rng) * size);
        mesh.polygon(&corners, vec3(0.2, 0.5, 0.1));
    }
    alone(mesh.faceted(solid(0.8)))
}

/// A closed ball of about so many triangles.
pub fn ball(triangles: u32) -> Scene {
    let (rings, mut mesh) = ((triangles / 4).isqrt().max(2), MeshBuilder::default());
    mesh.loft(rings as usize, 2 * rings, Ends::Capped, |ring, angle| {
        let polar = PI * (ring as f32 + 0.5) / rings as f32;
        (compass(angle) * polar.sin() - Vec3::y() * polar.cos(), Vec3::repeat(0.6))
    });
    alone(mesh.smooth(solid(0.5)))
}

fn alone(mesh: Mesh) -> Scene {
    Scene {
        models: vec![Model { meshes: vec![mesh], spheres: Vec::new() }],
        instances: vec![place(0, Point3::origin(), 0.0, 1.0)],
        ..Scene::default()
    }
}
