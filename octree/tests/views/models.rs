//! Seeded models and their placements.

use std::f32::consts::PI;
use std::sync::Arc;

use farhaze_octree::*;
use nalgebra::{Matrix3, Matrix3x4, Vector3};

pub type Vec3 = Vector3<f32>;

pub const RED: [f32; 4] = [0.8, 0.0, 0.0, 1.0];
pub const GREEN: [f32; 4] = [0.0, 0.8, 0.0, 1.0];

pub fn painted(base_color: [f32; 4]) -> Material {
    Material { base_color, ..Material::default() }
}

/// Quads, each as its centre and two half sides. The front faces along their cross product.
pub fn quads(material: Material, quads: impl IntoIterator<Item = [Vec3; 3]>) -> Mesh {
    let mut mesh = Mesh { material: Arc::new(material), ..Mesh::default() };
    for [center, u, v] in quads {
        let first = mesh.positions.len() as u32;
        let corners = [center - u - v, center + u - v, center + u + v, center - u + v];
        mesh.positions.extend(corners.map(<[f32; 3]>::from));
        mesh.uvs.extend([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]]);
        mesh.triangles.extend([[0, 1, 2], [0, 2, 3]].map(|corners| corners.map(|i| first + i)));
    }
    mesh
}

/// Square leaves that face every way, within a unit ball.
pub fn leaves(seed: u64, count: usize, half_side: f32, material: Material) -> Mesh {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut in_ball = move || loop {
        let point = Vec3::from_fn(|_, _| 2.0 * rng.f32() - 1.0);
        if point.norm() < 1.0 {
            return point;
        }
    };
    let leaf = |_| {
        let u = in_ball().normalize();
        [in_ball(), u * half_side, u.cross(&in_ball()).normalize() * half_side]
    };
    quads(material, (0..count).map(leaf))
}

pub fn bush() -> Model {
    model([leaves(1, 2000, 0.016, painted(GREEN)), leaves(2, 1000, 0.016, painted(RED))])
}

pub fn ball(radius: f32, rings: u32, base_color: [f32; 4]) -> Mesh {
    let mut mesh = Mesh { material: Arc::new(painted(base_color)), ..Mesh::default() };
    let around = 2 * rings;
    for i in 0..(rings + 1) * around {
        let [polar, turn] = [i / around, i % around].map(|step| PI * step as f32 / rings as f32);
        let normal = Vec3::new(polar.sin() * turn.cos(), polar.cos(), polar.sin() * turn.sin());
        mesh.positions.push((normal * radius).into());
        let beside = i - i % around + (i + 1) % around;
        if i < rings * around {
            mesh.triangles.extend([[i, beside, beside + around], [i, beside + around, i + around]]);
        }
    }
    mesh
}

pub fn cloud(spheres: Vec<Sphere>) -> Model {
    Model { spheres: vec![Spheres { spheres, ..Spheres::default() }], ..Model::default() }
}

/// A sheet of `side` by `side` vertices, placed by their texture coordinates.
pub fn sheet(side: u32, place: impl Fn([f32; 2]) -> [f32; 3]) -> Mesh {
    let corners = (0..side * (side - 1)).filter(|i| i % side != side - 1);
    let triangles = corners.flat_map(|i| [[i, i + side, i + 1], [i + 1, i + side, i + side + 1]]);
    let (positions, uvs) = lattice(side).map(|uv| (place(uv), uv)).unzip();
    Mesh { positions, uvs, triangles: triangles.collect(), ..Mesh::default() }
}

/// `side` by `side` points of the unit square.
pub fn lattice(side: u32) -> impl Iterator<Item = [f32; 2]> {
    (0..side * side).map(move |i| [i % side, i / side].map(|step| step as f32 / (side - 1) as f32))
}

pub fn textured(side: u32, texel: impl Fn(u32) -> [u8; 4]) -> Material {
    let image = Image { width: side, height: side, texels: (0..side * side).map(texel).collect() };
    Material { base_color_texture: Some(Texture::new(Arc::new(image))), ..Material::default() }
}

pub fn model(meshes: impl IntoIterator<Item = Mesh>) -> Model {
    Model { meshes: meshes.into_iter().collect(), ..Model::default() }
}

pub fn bake(model: &Model, bake: Bake) -> Prototype {
    Prototype::build(model, &BuildOptions { bake, ..BuildOptions::default() }).unwrap()
}

pub fn at(prototype: u32, position: [f64; 3]) -> Instance {
    turned(prototype, position, Matrix3::identity())
}

pub fn turned(prototype: u32, position: [f64; 3], axes: Matrix3<f64>) -> Instance {
    let columns =
        [axes.column(0).into(), axes.column(1).into(), axes.column(2).into(), position.into()];
    Instance { prototype, world_from_model: Matrix3x4::from_columns(&columns as &[Vector3<f64>]) }
}

/// `side` by `side` instances in the plane z = 0, around the origin.
pub fn grid(prototype: u32, side: u32, spacing: f64) -> Vec<Instance> {
    let place = |i: u32| (f64::from(i) - f64::from(side - 1) / 2.0) * spacing;
    (0..side * side).map(|i| at(prototype, [place(i % side), place(i / side), 0.0])).collect()
}
