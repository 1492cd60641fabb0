//! The place and size of one level's cells.

use nalgebra::Vector3;

use crate::bounds::{Aabb, Vec3};

/// A cell's coordinates, each from 1 to the grid's count.
pub(crate) type Coordinates = [u16; 3];

/// A grid centred on a model. Cell `c` is centred at `origin + c * cell`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    pub origin: Vec3,
    pub cell: f32,
    pub cells: Vector3<u32>,
}

impl Grid {
    pub fn new(bounds: &Aabb, cell: f32) -> Self {
        let cells = bounds.size().map(|side| (side / cell - 1e-3).ceil().max(1.0));
        let origin = bounds.center() - cells.add_scalar(1.0) * (cell / 2.0);
        Self { origin, cell, cells: cells.map(|count| count as u32) }
    }

    /// A point of the model, scaled so that cell `c` spans `c` to `c + 1`.
    pub fn place(&self, point: Vec3) -> Vec3 {
        ((point - self.origin) / self.cell).add_scalar(0.5)
    }

    pub fn center(&self, cell: Coordinates) -> Vec3 {
        self.origin + Vec3::from(cell.map(f32::from)) * self.cell
    }

    /// The cell that holds a placed point, or the nearest one.
    pub fn cell_at(&self, placed: Vec3) -> Coordinates {
        std::array::from_fn(|axis| (placed[axis] as u32).clamp(1, self.cells[axis]) as u16)
    }
}
