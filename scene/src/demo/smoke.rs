//! A clearing full of coloured plumes, with a bonfire behind panes of glass.

use std::f64::consts::TAU;
use std::sync::Arc;

use farhaze_octree::{AlphaMode, Material, Model};
use farhaze_smoke::{Grid, VolumeData};
use fastrand::Rng;
use nalgebra::{Matrix3x4, Point3, Vector3};

use super::forest::lawn;
use super::shapes::{MeshBuilder, compass, noise, ramp, solid, vec3};
use super::tree::{self, Species};
use super::{daylight, place, upright, viewpoint};
use crate::scene::Scene;
use crate::volume::{Medium, PlacedVolume, VolumeSource};

/// Square metres of ground for each plume, and for each tree.
const PLUME_AREA: f64 = 110.0;
const TREE_AREA: f64 = 140.0;
const BONFIRE: Point3<f64> = Point3::new(0.0, 0.0, -22.0);
const DYES: [[f32; 3]; 7] = [
    [0.95, 0.13, 0.1],
    [1.0, 0.48, 0.06],
    [1.0, 0.85, 0.12],
    [0.16, 0.8, 0.3],
    [0.1, 0.5, 1.0],
    [0.55, 0.2, 0.95],
    [1.0, 0.3, 0.65],
];

pub fn scene(seed: u64, plumes: u64) -> Scene {
    let mut rng = Rng::with_seed(seed);
    // Everything stands in a quarter circle that opens away from the camera.
    let area = (plumes as f64 * PLUME_AREA).max(4000.0);
    let reach = (area * 8.0 / TAU).sqrt();
    let spot = |rng: &mut Rng, nearest: f64| {
        let distance = nearest + reach * rng.f64().sqrt();
        let angle = (rng.f64() - 0.5) * TAU / 4.0;
        Point3::new(distance * angle.sin(), 0.0, -distance * angle.cos())
    };

    let mut volumes = vec![mist(&mut rng), plume(0, BONFIRE, 0.0, 10.0, [0.35; 3])];
    volumes[1].medium.emission = 2.5;
    for _ in 1..plumes {
        let (seed, foot, color) =
            (rng.u32(0..3), spot(&mut rng, 22.0), DYES[rng.usize(..DYES.len())]);
        let width = 6.5 + rng.f64() * (4.0 + foot.coords.norm() / 25.0);
        volumes.push(plume(seed, foot, rng.f64() * TAU, width, color));
    }

    let mut models =
        [Species::Oak, Species::Birch, Species::Spruce].map(|s| tree::grow(s, seed)).to_vec();
    models.extend([lawn(), hearth()]);
    let mut instances =
        vec![place(3, Point3::origin(), 0.0, 4.0 * reach + 2000.0), place(4, BONFIRE, 0.0, 1.0)];
    for _ in 0..(area / TREE_AREA) as u32 {
        let foot = spot(&mut rng, 24.0);
        // An avenue stays open behind the fire.
        if foot.x.abs() > 7.0 - 0.12 * foot.z {
            instances.push(place(rng.u32(0..3), foot, rng.f64() * TAU, 0.7 + 0.5 * rng.f64()));
        }
    }
    let camera = viewpoint([0.0, 9.0, 2.0], [0.0, 6.0, -30.0], 44.0);
    let sun = Some(daylight(275.0, 35.0));
    Scene { models, instances, volumes, sun, camera, ..Scene::default() }
}

/// With no fire, and leaning with the wind.
fn plume(seed: u32, foot: Point3<f64>, yaw: f64, width: f64, color: [f32; 3]) -> PlacedVolume {
    let mut world_from_local = upright(foot, yaw, width);
    world_from_local.set_column(1, &(Vector3::new(0.4, 1.7, 0.0) * width));
    let medium = Medium { density: 18.0 / width as f32, color, emission: 0.0, ..Medium::default() };
    PlacedVolume { world_from_local, ..PlacedVolume::new(VolumeSource::Plume { seed }, medium) }
}

/// A thin layer over the nearest trees, in which their shadows show as shafts.
fn mist(rng: &mut Rng) -> PlacedVolume {
    const SIZE: [i32; 3] = [64, 10, 48];
    let patches = noise(rng, 14.0, 2);
    let local_from_index =
        Matrix3x4::new(2.0, 0.0, 0.0, -64.0, 0.0, 2.0, 0.0, 0.0, 0.0, 0.0, 2.0, -96.0);
    let density = Grid::from_fn(SIZE, local_from_index, |voxel| {
        let [x, y, z] = voxel.map(|i| i as f32);
        let from_edge = x.min(z).min(SIZE[0] as f32 - x).min(SIZE[2] as f32 - z);
        let thinning = ramp(0.0, 8.0, from_edge) * ramp(SIZE[1] as f32, 0.0, y);
        0.004 * thinning * (1.0 + patches.get_noise_3d(x, y, z))
    });
    let data = VolumeData { density, color: None, heat: None };
    let medium = Medium { anisotropy: 0.6, ..Medium::default() };
    PlacedVolume::new(VolumeSource::Still(Arc::new(data)), medium)
}

/// Logs, and panes of glass in front of the fire's smoke, through it and behind it.
fn hearth() -> Model {
    let mut logs = MeshBuilder::default();
    for angle in (0..9).map(|i| i as f32 * 0.7) {
        let path =
            [(compass(angle) * 1.3, 0.13), (compass(angle) * 0.2 + vec3(0.0, 1.1, 0.0), 0.09)];
        logs.tube(&path, 7, |_| vec3(0.05, 0.035, 0.025));
    }
    let (mut glass, mut posts) = (MeshBuilder::default(), MeshBuilder::default());
    let panes = [
        (-3.4, 4.0, 5.5, DYES[4]),
        (2.0, 0.0, 11.0, DYES[3]),
        (-2.2, -5.0, 13.0, DYES[1]),
        (5.5, 5.0, 4.5, DYES[6]),
    ];
    for (x, z, height, color) in panes {
        let corner = |side: f32, y: f32| vec3(x + 1.6 * side, y, z + 0.4 * side);
        let corners =
            [corner(-1.0, 0.3), corner(1.0, 0.3), corner(1.0, height), corner(-1.0, height)];
        glass.polygon(&corners, color.into());
        for side in [-1.0, 1.0] {
            posts.tube(&[(corner(side, 0.0), 0.05), (corner(side, height), 0.05)], 6, |_| {
                vec3(0.04, 0.04, 0.04)
            });
        }
    }
    let tinted = Material {
        base_color: [1.0, 1.0, 1.0, 0.25],
        alpha_mode: AlphaMode::Blend,
        double_sided: true,
        translucency: 0.5,
        ..solid(0.08)
    };
    Model {
        meshes: vec![logs.smooth(solid(0.9)), posts.smooth(solid(0.5)), glass.faceted(tinted)],
        spheres: Vec::new(),
    }
}
