//! Turns polygons and strips into triangles.

use anyhow::{Result, ensure};
use nalgebra::Vector3;

use super::geometry::widen;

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

/// The triangles of a strip, as indices of its corners, all wound like the first.
pub fn strip(corners: usize) -> impl Iterator<Item = [usize; 3]> {
    (2..corners).map(|i| [i - 2, i - 1 + i % 2, i - i % 2])
}
