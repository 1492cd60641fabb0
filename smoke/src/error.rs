//! What can go wrong.

use crate::placement::MOST_PLACEMENTS;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Data that cannot be drawn, or a failure of the device.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The transform of the grid named cannot be inverted.
    #[error("the transform of the {0} grid is singular or not finite")]
    SingularGrid(&'static str),
    /// The transform of the placement with this index cannot be inverted.
    #[error("the transform of volume {0} is singular or not finite")]
    SingularPlacement(usize),
    /// More than [`MOST_PLACEMENTS`] were placed, or that many of their parts lie along one ray.
    #[error("{0} volumes at once: the limit is {MOST_PLACEMENTS}")]
    TooManyVolumes(usize),
    /// A placement names a volume that was removed, or one of another [`Smoke`](crate::Smoke).
    #[error("no such volume")]
    UnknownVolume,
    /// A volume that the device fills was given a size that it cannot have.
    #[error("a volume that the device fills must have 1 to 1,024 voxels a side, not {0:?}")]
    WrongSize([u32; 3]),
    /// The host's image for the role named is not as its documentation asks.
    #[error("the image for the {0} has the wrong size, kind, format or samples")]
    WrongImage(&'static str),
    /// A view's curves were read, but it has recorded no shot, or its last one failed.
    #[error("the view holds no curves")]
    NotRecorded,
    /// The device failed.
    #[error(transparent)]
    Device(#[from] farhaze_vk_core::Error),
}
