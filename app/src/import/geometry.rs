//! What all mesh readers need: transforms, triangulation and repair.

use std::sync::Arc;

use anyhow::{Result, ensure};
use farhaze_octree::{Material, Mesh, Model};
use nalgebra::{Matrix3x4, Vector3};

use crate::scene::Bounds;

pub use crate::scene::compose;

pub const NOT_FINITE: &str = "triangles and points whose positions are not finite";

pub fn translation(offset: Vector3<f64>) -> Matrix3x4<f64> {
    affine(nalgebra::Matrix3::identity(), offset)
}

pub fn affine(linear: nalgebra::Matrix3<f64>, offset: Vector3<f64>) -> Matrix3x4<f64> {
    Matrix3x4::from_fn(|row, column| if column < 3 { linear[(row, column)] } else { offset[row] })
}

/// The inverse of a map that flattens nothing, if both are within the range of `f32`.
pub fn inverse(map: &Matrix3x4<f64>) -> Option<Matrix3x4<f64>> {
    let in_range = |map: &Matrix3x4<f64>| map.iter().all(|value| value.abs() < 1e30);
    let linear = map.fixed_columns::<3>(0).into_owned();
    let box_volume: f64 = linear.column_iter().map(|axis| axis.norm()).product();
    let solid = in_range(map) && linear.determinant().abs() > 1e-12 * box_volume;
    let inverse = linear.try_inverse().filter(|_| solid)?;
    Some(affine(inverse, -inverse * map.column(3))).filter(in_range)
}

pub fn widen(position: [f32; 3]) -> Vector3<f64> {
    position.map(f64::from).into()
}

/// Past 1e18 a distance cannot be squared in `f32`, so it is as good as infinite.
pub fn is_usable(position: &[f32; 3]) -> bool {
    position.iter().fold(true, |usable, value| usable & (value.abs() < 1e18))
}

/// Measures positions from the first one if that is far away, so that `f32` can hold them.
#[derive(Default)]
pub struct Origin(Option<[f64; 3]>);

impl Origin {
    #[inline]
    pub fn relative(&mut self, position: [f64; 3]) -> [f32; 3] {
        if self.0.is_none() && is_usable(&position.map(|value| value as f32)) {
            self.0 =
                Some(position.map(|value| if value.abs() > 1e3 { value.round() } else { 0.0 }));
        }
        let origin = self.0.unwrap_or_default();
        [0, 1, 2].map(|axis| (position[axis] - origin[axis]) as f32)
    }

    pub fn offset(&self) -> Vector3<f64> {
        self.0.unwrap_or_default().into()
    }
}

/// The middle of a box that lies far from the origin.
pub fn far_center(bounds: Bounds) -> Option<[f32; 3]> {
    let is_far = bounds.center().coords.norm() > 4.0 * bounds.diagonal();
    is_far.then(|| bounds.center().cast::<f32>().into())
}

/// Moves a model that lies far from its origin to it, and returns where it was.
pub fn recenter(model: &mut Model) -> Vector3<f64> {
    let Some(center) = Bounds::of_model(model).and_then(far_center) else {
        return Vector3::zeros();
    };
    let vertices = model.meshes.iter_mut().flat_map(|mesh| &mut mesh.positions);
    let spheres = model.spheres.iter_mut().flat_map(|set| &mut set.spheres);
    for position in vertices.chain(spheres.map(|sphere| &mut sphere.center)) {
        *position = [0, 1, 2].map(|axis| position[axis] - center[axis]);
    }
    widen(center)
}

/// The material of a file that has none: light grey, or white under colours of its own.
pub fn plain_material(has_colors: bool) -> Arc<Material> {
    let grey = if has_colors { 1.0 } else { 0.7 };
    Arc::new(Material { base_color: [grey, grey, grey, 1.0], ..Material::default() })
}

pub fn check_index(index: i64, count: usize) -> Result<u32> {
    ensure!((index as u64) < count as u64, "index {index} is out of range for {count} vertices");
    Ok(index as u32)
}

/// Calls `emit` with each triangle of a polygon, as indices of its corners.
pub fn triangulate(
    corners: usize,
    position: impl Fn(usize) -> [f32; 3],
    mut emit: impl FnMut([usize; 3]),
) {
    // Ear clipping takes quadratic time at worst.
    if (4..1 << 14).contains(&corners) {
        let first = widen(position(0));
        let spoke = |corner| widen(position(corner)) - first;
        let fan_normals = || (2..corners).map(|corner| spoke(corner - 1).cross(&spoke(corner)));
        let normal: Vector3<f64> = fan_normals().sum();
        let folds_over = fan_normals().any(|part| part.dot(&normal) < 0.0);
        if folds_over {
            let ring: Vec<[f64; 3]> = (0..corners).map(|corner| spoke(corner).into()).collect();
            let (mut flat, mut ears) = (Vec::new(), Vec::<usize>::new());
            if earcut::utils3d::project3d_to_2d(&ring, corners, &mut flat) {
                earcut::Earcut::new().earcut(flat, &[], &mut ears);
            }
            if !ears.is_empty() {
                return ears.as_chunks().0.iter().copied().for_each(emit);
            }
        }
    }
    (2..corners).for_each(|corner| emit([0, corner - 1, corner]));
}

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
