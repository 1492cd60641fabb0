//! Sparse voxel data on the host.

use nalgebra::Matrix3x4;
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
