//! The best that geometry alone does for foliage. Simplification makes small pieces vanish, so they
//! are thinned out first and the rest are enlarged to keep their area, as in Cook and others'
//! stochastic simplification (2007). meshoptimizer's clusters then take care of the large pieces.

use std::f32::consts::PI;

use farhaze_octree::{Mesh, Model, Sphere, Spheres};
use farhaze_scene::{Bounds, Instance, PrototypeId, Scene, ungroup};
use farhaze_vk_core::Camera;
use fastrand::Rng;
use nalgebra::{Point3, Vector3};
use rustc_hash::FxHashMap;

/// Thinned models for each doubling of distance.
const LEVELS_PER_OCTAVE: f64 = 2.0;

/// The scene in which no piece is much less than `pixels` wide. Levels are chosen here, on the
/// host, so the choice costs the peer no time.
pub fn thinned(scene: &Scene, camera: &Camera, size: [u32; 2], pixels: f32) -> Scene {
    let growth = f64::from(camera.rays(size).pixel_growth * pixels);
    let boxes: Vec<_> = scene.models.iter().map(Bounds::of_model).collect();
    let (mut models, mut known) = (Vec::new(), FxHashMap::default());
    let choose = |instance: farhaze_octree::Instance| {
        let (index, map) = (instance.prototype as usize, instance.world_from_model);
        let placed = boxes[index]?.transformed(&map);
        let nearest: Point3<f64> = camera.eye.sup(&placed.min).inf(&placed.max);
        let width = growth * (nearest - camera.eye).norm() / map.column(0).norm();
        let level = (width.log2() * LEVELS_PER_OCTAVE).round() as i32;
        let prototype = *known.entry((index, level)).or_insert_with(|| {
            let width = (f64::from(level) / LEVELS_PER_OCTAVE).exp2() as f32;
            models.push(thin(&scene.models[index], width * width));
            models.len() as u32 - 1
        });
        Some(Instance { prototype: PrototypeId::Model(prototype), world_from_model: map })
    };
    let instances = ungroup(&scene.groups, &scene.instances).into_iter().filter_map(choose);
    Scene { instances: instances.collect(), models, ..Scene::default() }
}

fn thin(model: &Model, least_area: f32) -> Model {
    let mut rng = Rng::with_seed(1);
    let mut fate = |area: f32| {
        let share = (area / least_area).min(1.0);
        (rng.f32() < share).then(|| share.sqrt().recip())
    };
    let meshes = model.meshes.iter().map(|mesh| thin_mesh(mesh, &mut fate)).collect();
    let thin_set = |set: &Spheres| {
        let grown = |sphere: &Sphere| {
            Some(Sphere { radius: sphere.radius * fate(PI * sphere.radius.powi(2))?, ..*sphere })
        };
        let spheres = set.spheres.iter().filter_map(grown).collect();
        Spheres { spheres, material: set.material.clone() }
    };
    Model { meshes, spheres: model.spheres.iter().map(thin_set).collect() }
}

/// `fate` is given a piece's area, and says how much it grows if it stays.
fn thin_mesh(mesh: &Mesh, fate: &mut impl FnMut(f32) -> Option<f32>) -> Mesh {
    let piece_of = pieces(mesh);
    let mut sums = vec![(0.0, Vector3::zeros()); piece_of.len()];
    for triangle in &mesh.triangles {
        let [a, b, c] = triangle.map(|i| Vector3::from(mesh.positions[i as usize]));
        let area = (b - a).cross(&(c - a)).norm() / 2.0;
        let (total, moment) = &mut sums[piece_of[triangle[0] as usize]];
        *total += area;
        *moment += (a + b + c) * area / 3.0;
    }
    let growths: Vec<_> = sums.iter().map(|(area, _)| fate(*area)).collect();
    let mut mesh = mesh.clone();
    mesh.triangles.retain(|triangle| growths[piece_of[triangle[0] as usize]].is_some());
    for (position, &piece) in mesh.positions.iter_mut().zip(&piece_of) {
        if let Some(growth) = growths[piece].filter(|&growth| growth > 1.0) {
            let center = sums[piece].1 / sums[piece].0;
            *position = center.lerp(&(*position).into(), growth).into();
        }
    }
    mesh
}

/// For each vertex, one that stands for all that triangles or equal positions join it to.
fn pieces(mesh: &Mesh) -> Vec<usize> {
    fn root(parents: &mut [usize], mut vertex: usize) -> usize {
        while parents[vertex] != vertex {
            parents[vertex] = parents[parents[vertex]];
            vertex = parents[vertex];
        }
        vertex
    }
    let mut firsts = FxHashMap::default();
    let first = |(i, at): (usize, &[f32; 3])| *firsts.entry(at.map(f32::to_bits)).or_insert(i);
    let mut parents: Vec<usize> = mesh.positions.iter().enumerate().map(first).collect();
    for triangle in &mesh.triangles {
        let [a, b, c] = triangle.map(|vertex| root(&mut parents, vertex as usize));
        (parents[b], parents[c]) = (a, a);
    }
    (0..parents.len()).map(|vertex| root(&mut parents, vertex)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use farhaze_scene::demo::tree::{Species, grow};

    #[test]
    fn thinned_leaves_are_fewer_and_keep_their_area() {
        let area = |mesh: &Mesh| -> f32 {
            let corners = |t: &[u32; 3]| t.map(|i| Vector3::from(mesh.positions[i as usize]));
            let triangles = mesh.triangles.iter().map(corners);
            triangles.map(|[a, b, c]| (b - a).cross(&(c - a)).norm() / 2.0).sum()
        };
        let oak = grow(Species::Oak, 1);
        let (full, few) = (&oak.meshes[1], &thin(&oak, 0.25).meshes[1]);
        assert!(few.triangles.len() < full.triangles.len() / 4);
        assert!((area(few) / area(full) - 1.0).abs() < 0.06);
    }
}
