//! Makes meshes fit to draw.

use farhaze_octree::Mesh;
use nalgebra::Vector3;

use super::geometry::{is_usable, widen};

/// What a warning calls the things that are dropped.
pub const NOT_FINITE: &str = "triangles and points whose positions are not finite";

/// Makes a mesh whose indices are in range fit to draw. Returns how many triangles were dropped
/// for a position that is not finite.
pub fn repair(mesh: &mut Mesh) -> usize {
    let before = mesh.triangles.len();
    let Mesh { positions, triangles, .. } = mesh;
    if !positions.iter().all(is_usable) {
        triangles.retain(|corners| corners.iter().all(|&i| is_usable(&positions[i as usize])));
    }
    drop_unused_vertices(mesh);
    repair_normals(mesh);
    for value in mesh.uvs.as_flattened_mut().iter_mut().filter(|value| !value.is_finite()) {
        *value = 0.0;
    }
    before - mesh.triangles.len()
}

fn drop_unused_vertices(mesh: &mut Mesh) {
    fn keep<T>(values: &mut Vec<T>, used: &[bool]) {
        let mut used = used.iter();
        values.retain(|_| used.next() == Some(&true));
    }
    let mut used = vec![false; mesh.positions.len()];
    for &index in mesh.triangles.as_flattened() {
        used[index as usize] = true;
    }
    if !used.contains(&false) {
        return;
    }
    let count_before =
        |count: &mut u32, &used| Some(std::mem::replace(count, *count + used as u32));
    let new_index: Vec<u32> = used.iter().scan(0, count_before).collect();
    for index in mesh.triangles.as_flattened_mut() {
        *index = new_index[*index as usize];
    }
    keep(&mut mesh.positions, &used);
    keep(&mut mesh.normals, &used);
    keep(&mut mesh.uvs, &used);
    keep(&mut mesh.colors, &used);
}

/// Gives normals unit length. One with no direction takes that of a triangle that uses it.
fn repair_normals(mesh: &mut Mesh) {
    let unit = |normal: Vector3<f64>| {
        let usable = normal.try_normalize(0.0).filter(|unit| unit.sum().is_finite());
        usable.map(|unit| <[f32; 3]>::from(unit.cast::<f32>()))
    };
    let mut broken = 0;
    for normal in &mut mesh.normals {
        *normal = unit(widen(*normal)).unwrap_or([0.0; 3]);
        broken += usize::from(*normal == [0.0; 3]);
    }
    if broken == mesh.normals.len() {
        mesh.normals = Vec::new();
    } else if broken > 0 {
        for triangle in &mesh.triangles {
            let [a, b, c] = triangle.map(|index| widen(mesh.positions[index as usize]));
            for &index in triangle {
                let normal = &mut mesh.normals[index as usize];
                if *normal == [0.0; 3] {
                    *normal = unit((b - a).cross(&(c - a))).unwrap_or([0.0, 1.0, 0.0]);
                }
            }
        }
    }
}
