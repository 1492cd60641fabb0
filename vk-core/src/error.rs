//! What can go wrong.

use ash::vk;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

const INSTALL_A_DRIVER: &str = if cfg!(target_os = "macos") {
    "install the Vulkan SDK, or MoltenVK and the loader (brew install molten-vk vulkan-loader)"
} else {
    "install your GPU's Vulkan driver or, with no GPU, Mesa's lavapipe \
     (Debian and Ubuntu: apt-get install libvulkan1 mesa-vulkan-drivers)"
};

/// A failure of the system or the device. Misuse of the API panics instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The Vulkan loader could not be opened.
    #[error("no Vulkan loader ({0}): {INSTALL_A_DRIVER}")]
    NoLoader(String),
    /// No device can run Farhaze, for the reason given.
    #[error("no usable Vulkan device ({0}): {INSTALL_A_DRIVER}")]
    NoDevice(String),
    /// The device that was asked for is absent or unusable.
    #[error("cannot use the device \"{wanted}\": {reason}")]
    WrongDevice {
        /// The index or name asked for.
        wanted: String,
        /// Why not.
        reason: String,
    },
    /// Validation was asked for, and its layer is absent.
    #[error(
        "no Vulkan validation layer (Debian and Ubuntu: apt-get install vulkan-validationlayers)"
    )]
    NoValidation,
    /// A call had to submit, but the host lent no queue.
    #[error("the host lent no queue to submit to")]
    NoQueue,
    /// The device cannot do what is described.
    #[error("the device does not support {0}")]
    Unsupported(String),
    /// A replacement for the shaders named needs data that the running program does not give them.
    #[error("{0} now takes other resources or push constants: build the program again")]
    NewInterface(String),
    /// An allocation failed.
    #[error("out of device memory: {name} needs {} MiB", .bytes.div_ceil(1 << 20))]
    OutOfMemory {
        /// The resource.
        name: String,
        /// Its size.
        bytes: u64,
    },
    /// The device can no longer be used.
    #[error(
        "the graphics device was lost: its driver was reset, or a frame took too long. \
         Start again, with a smaller picture if it recurs"
    )]
    DeviceLost,
    /// Any other failed Vulkan call.
    #[error("Vulkan failed with {0:?}")]
    Vulkan(vk::Result),
}

impl From<vk::Result> for Error {
    fn from(code: vk::Result) -> Self {
        match code {
            vk::Result::ERROR_DEVICE_LOST => Self::DeviceLost,
            other => Self::Vulkan(other),
        }
    }
}
