//! The place and size of one level's cells.

use farhaze_glsl::octree::FACE_CODES_PER_OCTAVE;
use nalgebra::Vector3;

use crate::bounds::{Aabb, Vec3};

/// A cell's coordinates, each from 1 to the grid's count.
pub(crate) type Coordinates = [u16; 3];

/// The six places that share a face with a cell. Some may lie outside its grid.
pub(super) fn neighbours(cell: Coordinates) -> impl Iterator<Item = Coordinates> {
    (0..6).map(move |side| {
        let mut other = cell;
        other[side / 2] = other[side / 2] + 2 * (side as u16 % 2) - 1;
        other
    })
}

/// Shifts of a grid that are tried along each axis.
const SHIFTS: u8 = 8;

/// A grid over a model. Cell `c` is centred at `origin + c * cell`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CellGrid {
    pub origin: Vec3,
    pub cell: f32,
    pub cells: Vector3<u32>,
    /// The share of a cell's side that the model can fill: less than 1 where the model is thinner.
    pub fill: Vec3,
    /// The most of each face of a cell that a cube can cover.
    pub faces: Vec3,
}

impl CellGrid {
    /// One that is centred on `bounds`.
    pub fn new(bounds: &Aabb, cell: f32) -> Self {
        let cells = bounds.size().map(|side| (side / cell - 1e-3).ceil().max(1.0));
        let origin = bounds.center() - cells.add_scalar(1.0) * (cell / 2.0);
        let fill = (bounds.size() / cell).inf(&Vec3::repeat(1.0));
        let faces = fill.yzx().component_mul(&fill.zxy());
        let grid = Self { origin, cell, cells: cells.map(|count| count as u32), fill, faces };
        grid.with_face_codes(grid.face_codes())
    }

    /// The same grid, once it has so many cubes. Those of a thin model lie in rows that share one
    /// narrow face; otherwise it would be a whole cell wide when seen edge-on.
    pub fn holding(self, cubes: usize) -> Self {
        let rows = self.cells.cast::<f32>() * (cubes as f32 / self.cells.cast::<f32>().product());
        let shared = |face: f32, row: f32| face / (row * (1.0 - face)).max(1.0);
        let grid = Self { faces: self.faces.zip_map(&rows, shared), ..self };
        grid.with_face_codes(grid.face_codes())
    }

    /// Its faces, rounded up, as `CubeLevel::cells` holds them.
    pub fn face_codes(&self) -> u32 {
        let code = |face: f32| ((1e-3 - face.log2() * FACE_CODES_PER_OCTAVE) as u32).min(31);
        self.faces.map(code).dot(&Vector3::new(1, 1 << 5, 1 << 10))
    }

    pub fn with_face_codes(self, codes: u32) -> Self {
        let face = |axis, _| (-((codes >> (5 * axis) & 31) as f32) / FACE_CODES_PER_OCTAVE).exp2();
        Self { faces: Vec3::from_fn(face), ..self }
    }

    /// One that is shifted so that `samples` of the surface lie near its cells' centres, where rays
    /// will find them. That sharpens walls, and models that are only a few cells wide.
    pub fn around(bounds: &Aabb, cell: f32, samples: &[Vec3]) -> Self {
        let mut grid = Self::new(bounds, cell);
        let mean =
            samples.iter().map(|sample| sample - bounds.low).sum::<Vec3>() / samples.len() as f32;
        for axis in 0..3 {
            let own = || samples.iter().map(|sample| (sample[axis] - bounds.low[axis]) / cell);
            let scatter =
                |first: f32| own().map(|x| (x - first - (x - first).round()).powi(2)).sum::<f32>();
            let mut first = mean[axis] / cell;
            if grid.cells[axis] > 1 {
                // A shift may cost a row of cells, so it must be clearly better than the centred grid.
                let centred = (grid.origin[axis] - bounds.low[axis]) / cell + 1.0;
                let shifted = (0..SHIFTS).map(|i| first + f32::from(i) / f32::from(SHIFTS));
                let scored = shifted
                    .map(|first| (scatter(first), first))
                    .chain([(0.9 * scatter(centred), centred)]);
                first = scored.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(centred, |best| best.1);
                first -= (first - 0.501).ceil();
                grid.cells[axis] = (bounds.size()[axis] / cell - first + 0.499).ceil() as u32;
            }
            grid.origin[axis] = bounds.low[axis] + (first - 1.0) * cell;
        }
        grid
    }

    /// A point of the model, scaled so that cell `c` spans `c` to `c + 1`.
    pub fn place(&self, point: Vec3) -> Vec3 {
        ((point - self.origin) / self.cell).add_scalar(0.5)
    }

    pub fn contains(&self, cell: Coordinates) -> bool {
        (0..3).all(|axis| (1..=self.cells[axis]).contains(&cell[axis].into()))
    }

    pub fn center(&self, cell: Coordinates) -> Vec3 {
        self.origin + Vec3::from(cell.map(f32::from)) * self.cell
    }

    /// The cells that a cube around `point` overlaps, and its share in each. `width` is in cells,
    /// and at most 1.
    pub fn overlaps(&self, point: Vec3, width: f32) -> impl Iterator<Item = (Coordinates, f32)> {
        let low = self.place(point).add_scalar(-width / 2.0);
        let first = low.map(|x| (((x + 1.0) as i32 as f32 - x) / width).min(1.0));
        let corner = move |corner: u32| {
            let step = Vec3::from_fn(|axis, _| (corner >> axis & 1) as f32);
            (self.cell_at(low + step), (step - first).abs().product())
        };
        (0..if width > 0.0 { 8 } else { 1 }).map(corner).filter(|(_, share)| *share > 1e-3)
    }

    /// The cell that holds a placed point, or the nearest one.
    pub fn cell_at(&self, placed: Vec3) -> Coordinates {
        std::array::from_fn(|axis| (placed[axis] as u32).clamp(1, self.cells[axis]) as u16)
    }
}
