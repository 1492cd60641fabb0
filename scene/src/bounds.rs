//! The boxes that models and volumes fill.

use farhaze_octree::Model;
use farhaze_smoke::{BLOCK_SIDE, Grid};
use nalgebra::{Matrix3x4, Point3, Vector3};

/// An axis-aligned box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// Its lowest corner.
    pub min: Point3<f64>,
    /// Its highest corner.
    pub max: Point3<f64>,
}

impl Bounds {
    /// The box of one point.
    pub fn point(point: impl Into<Point3<f64>>) -> Self {
        let point = point.into();
        Self { min: point, max: point }
    }

    /// The box of all `parts`, if there are any.
    pub fn around(parts: impl IntoIterator<Item = Self>) -> Option<Self> {
        parts.into_iter().reduce(Self::union)
    }

    /// The box of both.
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.inf(&other.min), max: self.max.sup(&other.max) }
    }

    /// Its middle.
    pub fn center(&self) -> Point3<f64> {
        nalgebra::center(&self.min, &self.max)
    }

    /// The distance between opposite corners.
    pub fn diagonal(&self) -> f64 {
        (self.max - self.min).norm()
    }

    /// The box of this one after an affine map.
    pub fn transformed(&self, map: &Matrix3x4<f64>) -> Self {
        let center = Point3::from(map * self.center().to_homogeneous());
        let reach = map.fixed_columns::<3>(0).abs() * (self.max - self.min) / 2.0;
        Self { min: center - reach, max: center + reach }
    }

    /// The box of some finite positions.
    pub fn of_positions(positions: impl IntoIterator<Item = [f32; 3]>) -> Option<Self> {
        let (mut min, mut max) = ([f32::INFINITY; 3], [f32::NEG_INFINITY; 3]);
        for position in positions {
            for (axis, value) in position.into_iter().enumerate() {
                min[axis] = if value < min[axis] { value } else { min[axis] };
                max[axis] = if value > max[axis] { value } else { max[axis] };
            }
        }
        let corner = |corner: [f32; 3]| corner.map(f64::from).into();
        (min[0] <= max[0]).then(|| Self { min: corner(min), max: corner(max) })
    }

    /// The box of a model in its own coordinates.
    pub fn of_model(model: &Model) -> Option<Self> {
        let meshes = model.meshes.iter().map(|m| Self::of_positions(m.positions.iter().copied()));
        Self::around(meshes.flatten().chain(sphere_boxes(model)))
    }

    /// The box of a model after an affine map, from every vertex.
    pub(crate) fn of_placed_model(model: &Model, map: &Matrix3x4<f64>) -> Option<Self> {
        let place = |p: &[f32; 3]| Self::point(map * Vector3::from(p.map(f64::from)).push(1.0));
        let vertices = model.meshes.iter().flat_map(|mesh| &mesh.positions).map(place);
        Self::around(vertices.chain(sphere_boxes(model).map(|sphere| sphere.transformed(map))))
    }

    /// The box outside which a grid interpolates to zero, in the volume's own space.
    pub fn of_grid(grid: &Grid<f32>) -> Option<Self> {
        let block_box = |key: &[i32; 3]| Self::point(key.map(f64::from));
        let keys = Self::around(grid.blocks.keys().map(block_box))?;
        let on_rim = |key: &[i32; 3]| {
            (0..3).any(|axis| [keys.min[axis], keys.max[axis]].contains(&f64::from(key[axis])))
        };
        let rim = grid.blocks.iter().filter(|(key, _)| on_rim(key));
        let voxels = rim.map(|(key, block)| {
            let filled = (0..block.len()).filter(|&i| block[i] != 0.0);
            let inside = filled.map(|i| [i % 8, i / 8 % 8, i / 64].map(|c| c as f32));
            let inside = Self::of_positions(inside).unwrap_or(Self::point([0.0; 3]));
            let first = block_box(key).min.coords * f64::from(BLOCK_SIDE);
            let margin = Vector3::repeat(1.0);
            Self { min: inside.min + first - margin, max: inside.max + first + margin }
        });
        Some(Self::around(voxels)?.transformed(&grid.local_from_index))
    }
}

fn sphere_boxes(model: &Model) -> impl Iterator<Item = Bounds> {
    model.spheres.iter().flat_map(|set| &set.spheres).map(|sphere| {
        let center = Point3::from(sphere.center.map(f64::from));
        let reach = Vector3::repeat(f64::from(sphere.radius));
        Bounds { min: center - reach, max: center + reach }
    })
}
