//! Where a volume's voxels lie, and the bounds that filtering them keeps within.

use std::f64::consts::SQRT_2;

use farhaze_glsl::smoke::BRICK_STRIDE;
use nalgebra::{Matrix4, Point3, Vector3};

use super::Variation;
use super::resample::STORED_PEAK;

/// All that is known of a volume but its voxels.
#[derive(Clone, Debug)]
pub(crate) struct VolumeLayout {
    /// Each voxel belongs to one part and is zero in the others, so the parts add up to the volume
    /// with no seam. Long or scattered volumes have several, to keep page tables small.
    pub parts: Vec<VolumePart>,
    /// Turns a stored density into extinction.
    pub extinction: f32,
    /// Unknown for the volumes that the device fills.
    pub variation: Option<Variation>,
    pub color: [f32; 3],
    /// It has bricks of colour and heat.
    pub tinted: bool,
    /// The sides of its bounds, in voxels.
    pub extent: Vector3<f64>,
}

impl VolumeLayout {
    /// Whether its density somewhere changes by nearly its greatest from one voxel to the next.
    pub fn has_hard_edge(&self) -> bool {
        let peak = STORED_PEAK * self.extinction;
        self.variation.is_some_and(|variation| variation.steepness >= 0.8 * peak)
    }
}

/// A box of voxels with its own page tables.
#[derive(Clone, Debug)]
pub(crate) struct VolumePart {
    /// Voxels have their corners at integers here.
    pub local_from_voxel: Matrix4<f64>,
    /// Its first voxel that holds anything.
    pub low: [u32; 3],
    /// The voxel after its last.
    pub high: [u32; 3],
    pub level_count: u32,
    /// Holds the centre of every voxel that is not empty, at any level.
    pub cone: Option<BoundingCone>,
}

/// An upright cone, in voxels.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BoundingCone {
    /// Its x and z.
    pub axis: [f64; 2],
    /// At a y of 0.
    pub radius: f64,
    /// What the radius gains with each voxel of y.
    pub spread: f64,
}

impl BoundingCone {
    /// Its radius at a height, with what filtering at `level` adds.
    pub fn reach(&self, y: f64, level: u32) -> f64 {
        self.radius + self.spread * y + f64::from(1 << level) * (SQRT_2 + self.spread)
    }
}

impl VolumePart {
    /// With levels down to a single voxel.
    pub fn new(local_from_voxel: Matrix4<f64>, low: [u32; 3], high: [u32; 3]) -> Self {
        let longest = high.into_iter().fold(1, u32::max);
        let level_count = longest.next_power_of_two().ilog2() + 1;
        Self { local_from_voxel, low, high, level_count, cone: None }
    }

    /// A level's voxels, and one for the border before them.
    pub fn limit(&self, level: u32) -> [u32; 3] {
        self.high.map(|side| side.div_ceil(1 << level) + 1)
    }

    pub fn page_table_size(&self, level: u32) -> [i32; 3] {
        self.limit(level).map(|limit| (limit / BRICK_STRIDE + 1) as i32)
    }

    /// The box, in voxels, outside which filtering gives zero at `level` and all finer ones.
    pub fn bounds(&self, level: u32) -> [Point3<f64>; 2] {
        let width = f64::from(1 << level);
        let mut low = self.low.map(|i| (f64::from(i >> level) - 0.5) * width);
        let mut high = self.high.map(|i| (f64::from(i.div_ceil(1 << level)) + 0.5) * width);
        if let Some(cone) = self.cone {
            let reach = cone.reach(self.high[1].into(), level);
            for (axis, middle) in [0, 2].into_iter().zip(cone.axis) {
                (low[axis], high[axis]) =
                    (low[axis].max(middle - reach), high[axis].min(middle + reach));
            }
        }
        [low.into(), high.into()]
    }

    /// The [`corners`] of those bounds, through a map from voxels.
    pub fn corners(&self, map: &Matrix4<f64>, level: u32) -> [Point3<f64>; 8] {
        corners(map, self.bounds(level))
    }
}

/// Bits 0, 1 and 2 of an index choose `high` along x, y and z.
pub(super) fn corners(map: &Matrix4<f64>, [low, high]: [Point3<f64>; 2]) -> [Point3<f64>; 8] {
    std::array::from_fn(|i| {
        let corner = [0, 1, 2].map(|axis| if i >> axis & 1 == 0 { low[axis] } else { high[axis] });
        map.transform_point(&corner.into())
    })
}

/// The least and the greatest corner.
pub(crate) fn bounding_box(corners: [Point3<f64>; 8]) -> [Point3<f64>; 2] {
    corners.iter().fold([corners[0]; 2], |[low, high], corner| [low.inf(corner), high.sup(corner)])
}
