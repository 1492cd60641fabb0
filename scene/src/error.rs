//! What can go wrong.

use std::io;
use std::path::PathBuf;

use crate::limits::Exceeded;

/// Why an input could not be read.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause:#}", input.display())]
pub struct Error {
    /// The input, as it was named.
    pub input: PathBuf,
    /// Every file that was read or missed on the way, for a host that waits for one to be mended.
    pub files: Vec<PathBuf>,
    cause: anyhow::Error,
}

/// What a host can tell of an [`Error`] without reading its message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The system could not open or read a file.
    Io(io::ErrorKind),
    /// It is past a limit of `docs/formats.md`, or of the host's memory.
    TooLarge,
    /// It is damaged, breaks its format's rules, or needs what Farhaze does not read.
    Invalid,
}

impl Error {
    /// `cause` may be any error.
    pub fn new(input: impl Into<PathBuf>, cause: impl Into<anyhow::Error>) -> Self {
        Self { input: input.into(), files: Vec::new(), cause: cause.into() }
    }

    /// For a caller that names the input itself.
    pub(crate) fn into_cause(self) -> anyhow::Error {
        self.cause
    }

    /// Its kind.
    pub fn kind(&self) -> ErrorKind {
        let cause = self.cause.root_cause();
        match cause.downcast_ref::<io::Error>() {
            Some(error) if error.raw_os_error().is_some() => ErrorKind::Io(error.kind()),
            _ if cause.is::<Exceeded>() => ErrorKind::TooLarge,
            _ => ErrorKind::Invalid,
        }
    }
}
