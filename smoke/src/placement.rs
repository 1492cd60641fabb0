//! Volumes by name, and where they stand.

use nalgebra::Matrix3x4;

/// The most volumes in one [`Shot`](crate::Shot).
pub const MOST_PLACEMENTS: usize = 8192;

/// Names a volume in the [`Smoke`](crate::Smoke) that it came from. Any other refuses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VolumeId(pub(crate) u64);

/// One copy of a volume. Copies share its voxels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    /// The voxels.
    pub volume: VolumeId,
    /// Any invertible map. Scaling leaves the extinction per world unit as it is.
    pub world_from_local: Matrix3x4<f64>,
    /// Multiplies the extinction.
    pub density: f32,
    /// Multiplies the scattering colour.
    pub color: [f32; 3],
    /// Henyey-Greenstein asymmetry: positive scatters forwards. Held within 0.95 of zero.
    pub anisotropy: f32,
    /// Multiplies the glow of its heat.
    pub emission: f32,
}

impl Placement {
    /// The volume as it is, scattering alike in all directions.
    pub fn new(volume: VolumeId) -> Self {
        Self {
            volume,
            world_from_local: Matrix3x4::identity(),
            density: 1.0,
            color: [1.0; 3],
            anisotropy: 0.0,
            emission: 1.0,
        }
    }
}
