//! The `.fhz` container: named sections and arrays, in compressed and checksummed chunks.
//!
//! An [`Archiver`](crate::Archiver) puts a hierarchy in one. A host may keep its own data there too.
//! `docs/fhz.md` gives the bytes.
//!
//! ```
//! use std::io::Cursor;
//! use farhaze_octree::fhz::{Error, Reader, Writer};
//!
//! let mut writer = Writer::new(Cursor::new(Vec::new()))?;
//! let heights = writer.write(&[1.5_f32, 2.5])?;
//! writer.name("heights", heights);
//! let reader = Reader::new(writer.finish()?)?;
//! assert_eq!(reader.read::<f32>(reader.section("heights").unwrap())?, [1.5, 2.5]);
//! # Ok::<(), Error>(())
//! ```

pub(crate) mod chunk;
mod reader;
mod writer;

use bytemuck::{Pod, Zeroable};

pub use self::reader::Reader;
pub use self::writer::Writer;

/// The newest version of the container, which is the one that is written.
pub const VERSION: u32 = 1;

/// As in PNG, a transfer that takes the file for text breaks this.
const MAGIC: [u8; 8] = *b"\x89FHZ\r\n\x1a\n";

const _: () = assert!(cfg!(target_endian = "little"), "files are read by casting their bytes");

/// Why a file could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It does not begin as an `.fhz` file does.
    #[error("it is not an .fhz file")]
    Foreign,
    /// It is shorter than its header says.
    #[error("it is truncated: it has {found} bytes, and should have at least {expected}")]
    Truncated {
        /// Its length.
        found: u64,
        /// The length that it should have.
        expected: u64,
    },
    /// A checksum or a value is wrong.
    #[error("it is damaged: {0}")]
    Damaged(String),
    /// A later release wrote it.
    #[error("it is of format version {0}, and needs a newer Farhaze; this one reads {VERSION}")]
    Newer(u32),
    /// It holds no hierarchy in the encoding of this release.
    #[error("its color-cubes were baked by another release of Farhaze")]
    OtherBake,
    /// The system failed to read or write it, or had no memory for it.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// Fails with [`Error::Damaged`] unless something `holds`.
pub(crate) fn check(holds: bool, fault: &str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Damaged(fault.into())) }
}

/// What arrays are made of. Items of up to 256 bytes, in whole words, compress best.
pub trait Item: Pod + Default + Send + Sync {}
impl<T: Pod + Default + Send + Sync> Item for T {}

/// Where an array is in a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Span {
    /// The byte at which its first chunk begins.
    pub offset: u64,
    /// How many items it has.
    pub items: u64,
}

/// The start of a file, in every version.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct FileHeader {
    magic: [u8; 8],
    version: u32,
    checksum: u32,
    length: u64,
    sections: Span,
}

impl FileHeader {
    fn true_checksum(&self) -> u32 {
        crc32fast::hash(bytemuck::bytes_of(&Self { checksum: 0, ..*self }))
    }
}

/// An array that has a name.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Section {
    /// UTF-8, padded with zeros.
    name: [u8; 32],
    span: Span,
}

/// `None` if the name is too long.
fn padded(name: &str) -> Option<[u8; 32]> {
    let mut bytes = [0; 32];
    bytes.get_mut(..name.len())?.copy_from_slice(name.as_bytes());
    Some(bytes)
}
