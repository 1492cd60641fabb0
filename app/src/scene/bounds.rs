//! The boxes that models, volumes and scenes fill.

use farhaze_octree::{Instance, Model};
use farhaze_smoke::{BLOCK_SIDE, Grid};
use nalgebra::{Matrix3x4, Point3, Vector3};
use rayon::prelude::*;

use super::{PerPrototype, Scene, VolumeSource, sphere_count, ungroup};

/// Past this many placed vertices, instances are bounded by their models' boxes.
const MOST_EXACT_VERTICES: u64 = 1 << 22;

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

fn exact_bounds(model: &Model, map: &Matrix3x4<f64>) -> Option<Bounds> {
    let place = |p: &[f32; 3]| Bounds::point(map * Vector3::from(p.map(f64::from)).push(1.0));
    let vertices = model.meshes.iter().flat_map(|mesh| &mesh.positions).map(place);
    Bounds::around(vertices.chain(sphere_boxes(model).map(|sphere| sphere.transformed(map))))
}

fn vertex_count(model: &Model) -> usize {
    model.meshes.iter().map(|mesh| mesh.positions.len()).sum::<usize>() + sphere_count(model)
}

impl VolumeSource {
    /// The box of its smoke, in its own space.
    pub fn bounds(&self) -> Option<Bounds> {
        match self {
            Self::Still(data) => Bounds::of_grid(&data.density),
            Self::Sequence(sequence) => sequence.bounds(),
            Self::Plume { .. } => {
                Some(Bounds { min: Point3::new(-0.5, 0.0, -0.5), max: Point3::new(0.5, 1.0, 0.5) })
            }
        }
    }
}

impl Scene {
    /// The box of everything at time zero, a little loose for large scenes; none if it is empty.
    ///
    /// This visits every model and instance: keep the result.
    pub fn bounds(&self) -> Option<Bounds> {
        let surfaces = if self.placed(|model| vertex_count(model).max(1)) <= MOST_EXACT_VERTICES {
            let exact = |instance: Instance| {
                exact_bounds(&self.models[instance.prototype as usize], &instance.world_from_model)
            };
            let placed = ungroup(&self.groups, &self.instances);
            placed.into_par_iter().filter_map(exact).reduce_with(Bounds::union)
        } else {
            let around = |boxes: &PerPrototype<Option<Bounds>>, members: &[Instance]| {
                let placed = |member: &Instance| {
                    Some(boxes[member.prototype]?.transformed(&member.world_from_model))
                };
                members.par_iter().filter_map(placed).reduce_with(Bounds::union)
            };
            let boxes = self.models.par_iter().map(Bounds::of_model).collect();
            around(&PerPrototype::new(boxes, &self.groups, around), &self.instances)
        };

        // Thousands of placements may share one grid.
        let mut known = rustc_hash::FxHashMap::default();
        let volumes = self.volumes.iter().filter_map(|volume| {
            let local = match &volume.source {
                VolumeSource::Still(data) => *known
                    .entry(std::sync::Arc::as_ptr(data))
                    .or_insert_with(|| volume.source.bounds()),
                source => source.bounds(),
            };
            Some(local?.transformed(&volume.world_from_local))
        });
        Bounds::around(
            volumes.chain(surfaces).chain(self.built.as_ref().and_then(|file| file.bounds)),
        )
    }
}
