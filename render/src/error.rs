//! What can go wrong.

use std::path::PathBuf;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a scene could not be baked, drawn or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input could not be read.
    #[error(transparent)]
    Input(#[from] farhaze_scene::Error),
    /// A scene breaks a rule that its types state.
    #[error("the scene is not valid: {0}")]
    Invalid(&'static str),
    /// The geometry could not be baked or drawn.
    #[error(transparent)]
    Octree(farhaze_octree::Error),
    /// The smoke could not be drawn.
    #[error(transparent)]
    Smoke(farhaze_smoke::Error),
    /// Vulkan failed, in whichever crate.
    #[error(transparent)]
    Device(#[from] farhaze_vk_core::Error),
    /// The memory budget is less than this many bytes, which the scene cannot do without.
    #[error("the scene's coarsest form takes {} MiB of device memory", .0.div_ceil(1 << 20))]
    OverBudget(u64),
    /// With no level of detail to fall back on, a view needs more than the device or the budget has.
    #[error("the triangles in view do not fit the device's memory")]
    TooMuchInView,
    /// An output is a file that is read.
    #[error("{} is an input, and would be overwritten", .0.display())]
    OutputIsInput(PathBuf),
    /// Two outputs are one file.
    #[error("{} is named for two outputs, and one would be overwritten", .0.display())]
    OutputTwice(PathBuf),
    /// An output's name does not have one of these endings.
    #[error("{}: its name must end in {}", .0.display(), .1)]
    WrongEnding(PathBuf, &'static str),
    /// An output could not be encoded or written.
    #[error("cannot write {}", .0.display())]
    Write(PathBuf, #[source] Box<dyn std::error::Error + Send + Sync>),
    /// A thread could not be started, or died.
    #[error("a background thread failed")]
    Thread(#[source] std::io::Error),
}

impl From<farhaze_octree::Error> for Error {
    fn from(error: farhaze_octree::Error) -> Self {
        match error {
            farhaze_octree::Error::Device(error) => Self::Device(error),
            farhaze_octree::Error::OverBudget { needed, .. } => Self::OverBudget(needed),
            other => Self::Octree(other),
        }
    }
}

impl From<farhaze_smoke::Error> for Error {
    fn from(error: farhaze_smoke::Error) -> Self {
        match error {
            farhaze_smoke::Error::Device(error) => Self::Device(error),
            other => Self::Smoke(other),
        }
    }
}
