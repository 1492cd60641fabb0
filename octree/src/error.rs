//! What can go wrong.

/// Why a prototype, a hierarchy or a view could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument breaks a rule that its type or its function states.
    #[error("invalid input: {0}")]
    Invalid(String),
    /// Stored bytes are not a prototype or a world of this version and this model.
    #[error("not a usable stored bake: {0}")]
    Stored(&'static str),
    /// The scene does not fit a limit of the device or of the format.
    #[error("the scene needs {needed} {what}, and the limit is {limit}")]
    TooLarge {
        /// The unit and what it counts.
        what: &'static str,
        /// How many the scene needs.
        needed: u64,
        /// How many there may be.
        limit: u64,
    },
    /// What a streamed scene must always have on the device is more than its budget.
    #[error("the scene needs at least {} MiB of device memory, and has {}", needed.div_ceil(1 << 20), budget >> 20)]
    OverBudget {
        /// The least budget, in bytes.
        needed: u64,
        /// The budget that was given.
        budget: u64,
    },
    /// An `.fhz` file could not be read or written.
    #[error(transparent)]
    File(#[from] crate::fhz::Error),
    /// The progress callback returned false.
    #[error("the build was cancelled")]
    Cancelled,
    /// Vulkan failed.
    #[error(transparent)]
    Device(#[from] farhaze_vk_core::Error),
}

/// Fails unless `needed` is within `limit`.
pub(crate) fn within(what: &'static str, needed: u64, limit: u64) -> Result<(), Error> {
    if needed > limit { Err(Error::TooLarge { what, needed, limit }) } else { Ok(()) }
}

/// Fails with [`Error::Invalid`] unless something `holds`.
pub(crate) fn require(holds: bool, fault: &str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Invalid(fault.into())) }
}
