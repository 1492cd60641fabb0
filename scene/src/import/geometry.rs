//! Affine maps, and positions that single precision can hold.

use farhaze_octree::Model;
use nalgebra::{Matrix3x4, Vector3};

use crate::bounds::Bounds;

pub use crate::instance::compose;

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
