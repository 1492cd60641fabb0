//! Sparse voxel data on the host.

use nalgebra::{Matrix3x4, Matrix4};
use rustc_hash::FxHashMap;

/// Voxels along one side of a block.
pub const BLOCK_SIDE: i32 = 8;

/// A block's voxels, x fastest: voxel (x, y, z) is at `x + 8 * y + 64 * z`.
pub type Block<T> = [T; 512];

/// Values at integer coordinates, interpolated trilinearly between them. Absent voxels are zero.
#[derive(Clone, Debug)]
pub struct Grid<T> {
    /// Keyed by the coordinates of the block's first voxel, divided by [`BLOCK_SIDE`].
    pub blocks: FxHashMap<[i32; 3], Box<Block<T>>>,
    /// Maps a voxel's coordinates to its centre in the volume's own space.
    pub local_from_index: Matrix3x4<f64>,
}

impl<T: Copy + Default + PartialEq> Grid<T> {
    /// A grid of the voxels from zero to before `size`. Blocks of zeros are left out.
    pub fn from_fn(
        size: [i32; 3],
        local_from_index: Matrix3x4<f64>,
        mut value: impl FnMut([i32; 3]) -> T,
    ) -> Self {
        let mut blocks = FxHashMap::default();
        for key in cells([0; 3], size.map(|side| (side - 1).div_euclid(BLOCK_SIDE))) {
            let block = std::array::from_fn(|i| {
                let voxel = voxel_in(key, i);
                let is_inside = (0..3).all(|axis| voxel[axis] < size[axis]);
                if is_inside { value(voxel) } else { T::default() }
            });
            if block.iter().any(|value| *value != T::default()) {
                blocks.insert(key, Box::new(block));
            }
        }
        Self { blocks, local_from_index }
    }

    /// One voxel.
    pub fn get(&self, voxel: [i32; 3]) -> T {
        let [x, y, z] = voxel.map(|i| i.rem_euclid(BLOCK_SIDE) as usize);
        let block = self.blocks.get(&voxel.map(|i| i.div_euclid(BLOCK_SIDE)));
        block.map_or(T::default(), |block| block[x + 8 * y + 64 * z])
    }
}

/// The coordinates of a block's voxel.
pub(crate) fn voxel_in(key: [i32; 3], index: usize) -> [i32; 3] {
    [0, 1, 2].map(|axis| key[axis] * BLOCK_SIDE + (index >> (3 * axis) & 7) as i32)
}

/// Every cell from `first` to `last`, x fastest.
pub(crate) fn cells(first: [i32; 3], last: [i32; 3]) -> impl Iterator<Item = [i32; 3]> {
    let along = move |axis: usize| first[axis]..=last[axis];
    along(2).flat_map(move |z| along(1).flat_map(move |y| along(0).map(move |x| [x, y, z])))
}

pub(crate) fn affine(matrix: &Matrix3x4<f64>) -> Matrix4<f64> {
    let mut square = Matrix4::identity();
    square.fixed_rows_mut::<3>(0).copy_from(matrix);
    square
}

/// `None` if the map is not finite, or so nearly flat that single precision cannot undo it.
pub(crate) fn inverse(map: &Matrix4<f64>) -> Option<Matrix4<f64>> {
    let linear = map.fixed_view::<3, 3>(0, 0).into_owned();
    let upright: f64 = linear.column_iter().map(|column| column.norm()).product();
    if !(map.sum().is_finite() && linear.determinant().abs() > 1e-7 * upright) {
        return None;
    }
    let linear = linear.try_inverse()?;
    Some(linear.to_homogeneous().prepend_translation(&-map.column(3).xyz()))
}

/// The grids of one volume. Each has its own transform and resolution.
#[derive(Clone, Debug)]
pub struct VolumeData {
    /// Extinction per world unit.
    pub density: Grid<f32>,
    /// Linear scattering colour; white if absent.
    pub color: Option<Grid<[f32; 3]>>,
    /// Temperature or flame, in the file's own units: the volume glows where it is high.
    pub heat: Option<Grid<f32>>,
}
