//! An invented virus: a shell of folded proteins, atom by atom. Units are ångströms.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use farhaze_octree::{Model, Sphere, Spheres};
use fastrand::Rng;
use nalgebra::{Isometry3, Translation3, UnitQuaternion, Vector3};

use super::shapes::{Vec3, between, direction, solid, srgb, vec3};
use super::{daylight, viewpoint};
use crate::instance::{Instance, PrototypeId};
use crate::scene::Scene;

/// Proteins in one ring of the shell.
const RING: u64 = 6;
/// The distance between the centres of neighbouring rings.
const RING_WIDTH: f64 = 105.0;
/// One ring in so many is built of spike proteins.
const SPIKE_PERIOD: u64 = 5;

pub fn scene(seed: u64, proteins: u64) -> Scene {
    let mut rng = Rng::with_seed(seed);
    let coat = vec3(20.0, 24.0, 22.0);
    let models = vec![
        protein(&mut rng, coat, vec3(0.08, 0.28, 0.6)),
        protein(&mut rng, coat, vec3(0.3, 0.6, 0.68)),
        protein(&mut rng, vec3(13.0, 70.0, 13.0), vec3(0.85, 0.25, 0.06)),
    ];
    let rings = proteins.div_ceil(RING) as f64;
    let radius = RING_WIDTH * (rings * 0.866 / (4.0 * PI)).sqrt();
    let place = |i: u64| {
        // A Fibonacci spiral spreads any number of rings evenly over the sphere.
        let ring = i / RING;
        let polar = (1.0 - (2.0 * ring as f64 + 1.0) / rings).acos();
        let turn = |axis: Vector3<f64>, angle: f64| UnitQuaternion::new(axis * angle);
        let spike = ring.is_multiple_of(SPIKE_PERIOD);
        let (model, out, up, lean) =
            if spike { (2, 24.0, 40.0, -0.12) } else { (i as u32 % 2, 35.0, 0.0, 0.3) };
        let map: Isometry3<f64> = turn(Vector3::y(), ring as f64 * PI * (3.0 - 5f64.sqrt()))
            * turn(Vector3::x(), polar)
            * turn(Vector3::y(), TAU * (i % RING) as f64 / RING as f64)
            * Translation3::new(0.0, radius + up, out)
            * turn(Vector3::x(), lean);
        let world_from_model = map.to_homogeneous().fixed_rows::<3>(0).into();
        Instance { prototype: PrototypeId::Model(model), world_from_model }
    };
    let reach = radius + 110.0;
    Scene {
        models,
        instances: (0..proteins).map(place).collect(),
        sun: Some(daylight(215.0, 35.0)),
        camera: viewpoint([0.9 * reach, 0.5 * reach, 3.0 * reach], [0.0; 3], 40.0),
        ..Scene::default()
    }
}

/// A chain that wanders through an ellipsoid, keeps clear of itself, and carries side chains.
fn protein(rng: &mut Rng, half_axes: Vec3, color: Vec3) -> Model {
    const STEP: f32 = 3.8;
    const RESIDUE_VOLUME: f32 = 135.0;
    let residues = (4.19 * half_axes.product() / RESIDUE_VOLUME) as usize;
    let mut chain = vec![Vec3::zeros()];
    let mut spheres = Vec::new();
    for _ in 0..residues {
        let last = chain[chain.len() - 1];
        let room = |p: Vec3| {
            let gap =
                chain.iter().map(|q| 1.0 / (0.1 + (p - q).norm_squared()).powi(2)).sum::<f32>();
            -gap - (p.component_div(&half_axes).norm() - 1.0).max(0.0)
        };
        let candidates = (0..12).map(|_| last + direction(rng) * STEP).map(|p| (p, room(p)));
        let next = candidates.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(last, |best| best.0);
        chain.push(next);
        let side = direction(rng);
        for atom in 0..8 {
            let center = match atom {
                0..3 => last.lerp(&next, atom as f32 / 3.0),
                _ => next + side * 0.8 * (atom - 2) as f32,
            } + direction(rng) * 0.7;
            // Carbon takes the chain's colour; oxygen and nitrogen are smaller and paler.
            let (radius, pallor) = if rng.f32() < 0.65 { (1.7, 0.0) } else { (1.53, 0.25) };
            let shade = color.lerp(&Vec3::repeat(0.8), pallor) * between(rng, 0.85, 1.1);
            let [r, g, b, _] = srgb(shade);
            spheres.push(Sphere { center: center.into(), radius, color: [r, g, b] });
        }
    }
    let atoms = Spheres { spheres, material: Arc::new(solid(0.45)) };
    Model { meshes: Vec::new(), spheres: vec![atoms] }
}
