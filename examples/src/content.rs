//! A forest and a puff of smoke, made from slices in memory.

use std::f32::consts::TAU;
use std::sync::Arc;

use farhaze_octree::{Bake, BuildOptions, Instance, Material, Mesh, Model, Prototype};
use farhaze_smoke::{Grid, Placement, Volume, VolumeData, VolumeId};
use nalgebra::{Matrix3x4, Vector3};

use crate::Result;

/// A tree, then the ground.
pub fn prototypes() -> Result<[Prototype; 2]> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut leaf = |_| {
        let (depth, angle) = (random.f32().sqrt(), TAU * random.f32());
        let center = [1.5 * depth * angle.cos(), 6.0 - 4.0 * depth, 1.5 * depth * angle.sin()];
        [(); 3].map(|()| center.map(|place| place + 0.5 * (random.f32() - 0.5)))
    };
    let leaves: Vec<_> = (0..1500).flat_map(&mut leaf).collect();
    let trunk = [
        [-0.4, 0.0, 0.0],
        [0.4, 0.0, 0.0],
        [0.0, 5.0, 0.0],
        [0.0, 0.0, -0.4],
        [0.0, 0.0, 0.4],
        [0.0, 5.0, 0.0],
    ];
    let ground = [[-900.0, 0.0, 100.0], [900.0, 0.0, 100.0], [0.0, 0.0, -900.0]];

    let options = BuildOptions { bake: Bake::Direct, ..BuildOptions::default() };
    let build = |meshes| Prototype::build(&Model { meshes, ..Model::default() }, &options);
    Ok([
        build(vec![mesh(&leaves, [0.1, 0.45, 0.05]), mesh(&trunk, [0.25, 0.12, 0.05])])?,
        build(vec![mesh(&ground, [0.45, 0.4, 0.3])])?,
    ])
}

/// Three corners a triangle.
fn mesh(corners: &[[f32; 3]], [red, green, blue]: [f32; 3]) -> Mesh {
    Mesh {
        positions: corners.to_vec(),
        triangles: (0..corners.len() as u32)
            .step_by(3)
            .map(|first| [first, first + 1, first + 2])
            .collect(),
        material: Arc::new(Material { base_color: [red, green, blue, 1.0], ..Material::default() }),
        ..Mesh::default()
    }
}

/// 40 rows of 41 trees, 7 apart, and the ground. Tree 20 stands at the origin, in the front row.
pub fn forest() -> Vec<Instance> {
    let place = |prototype, x: i32, z: i32| Instance {
        prototype,
        world_from_model: placed(1.0, [7.0 * f64::from(x), 0.0, -7.0 * f64::from(z)]),
    };
    let trees = (0..40).flat_map(|row| (-20..=20).map(move |column| place(0, column, row)));
    trees.chain([place(1, 0, 0)]).collect()
}

/// A ball of radius 1, whose extinction falls from 1 at its centre as 1 - r².
pub fn puff() -> Result<Volume> {
    let local_from_index = placed(1.0 / 16.0, [-1.0; 3]);
    let extinction = |voxel: [i32; 3]| {
        1.0 - (Vector3::from(voxel).cast::<f32>() / 16.0).add_scalar(-1.0).norm_squared().min(1.0)
    };
    let density = Grid::from_fn([33; 3], local_from_index, extinction);
    Ok(Volume::build(&VolumeData { density, color: None, heat: None })?)
}

/// A puff whose optical depth through the middle is 2.
pub fn place_puff(puff: VolumeId, center: [f64; 3], radius: f64, color: [f32; 3]) -> Placement {
    Placement {
        world_from_local: placed(radius, center),
        density: 1.5 / radius as f32,
        color,
        ..Placement::new(puff)
    }
}

/// Scales, then moves.
pub fn placed(scale: f64, position: [f64; 3]) -> Matrix3x4<f64> {
    let mut matrix = Matrix3x4::identity() * scale;
    matrix.set_column(3, &position.into());
    matrix
}
