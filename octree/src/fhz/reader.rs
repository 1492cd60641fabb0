//! Reads a container's arrays, in any order and from any thread.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Mutex, PoisonError};

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::chunk::{Chunk, ChunkHeader, MOST_BYTES, MOST_PACKED_BYTES, damaged};
use super::{Error, FileHeader, Item, MAGIC, Section, Span, VERSION, check, padded};

/// Chunks that are unpacked at once, on every core.
const BATCH: usize = 32;

pub trait Bytes: Read + Seek + Send {}
impl<T: Read + Seek + Send> Bytes for T {}

/// An open `.fhz` file. Whatever is read from it has passed its checksum.
pub struct Reader<B = Box<dyn Bytes>> {
    bytes: Mutex<B>,
    length: u64,
    sections: Vec<Section>,
}

impl Reader {
    /// Reads only the header and the list of sections.
    ///
    /// # Errors
    /// If the file is of another kind, newer, truncated or damaged.
    pub fn new(bytes: impl Read + Seek + Send + 'static) -> Result<Self, Error> {
        Self::over(Box::new(bytes))
    }
}

impl<B: Read + Seek> Reader<B> {
    pub(crate) fn over(mut bytes: B) -> Result<Self, Error> {
        let found = bytes.seek(SeekFrom::End(0))?;
        let mut header = FileHeader::zeroed();
        let present = found.min(size_of::<FileHeader>() as u64) as usize;
        bytes.rewind()?;
        bytes.read_exact(&mut bytemuck::bytes_of_mut(&mut header)[..present])?;
        if !MAGIC.starts_with(&header.magic[..present.min(MAGIC.len())]) {
            return Err(Error::Foreign);
        }
        if present < size_of::<FileHeader>() {
            return Err(Error::Truncated { found, expected: size_of::<FileHeader>() as u64 });
        }
        match (header.checksum == header.true_checksum(), header.version) {
            (true, 1..=VERSION) => {}
            (true, newer) if newer > VERSION => return Err(Error::Newer(newer)),
            (_, newer) if newer > VERSION => {
                let fault =
                    format!("its header fails its checksum, and names the newer version {newer}");
                return Err(Error::Damaged(fault));
            }
            _ => return Err(Error::Damaged("its header fails its checksum".into())),
        }
        if found < header.length {
            return Err(Error::Truncated { found, expected: header.length });
        }
        let bytes = Mutex::new(bytes);
        let mut reader = Self { bytes, length: header.length, sections: Vec::new() };
        reader.sections = reader.read(header.sections)?;
        Ok(reader)
    }

    /// The file's size in bytes.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// The array that was given this name.
    pub fn section(&self, name: &str) -> Option<Span> {
        let name = padded(name)?;
        self.sections.iter().find(|section| section.name == name).map(|found| found.span)
    }

    /// A whole array.
    ///
    /// # Errors
    /// If it is damaged, has other items than `T`, cannot be read, or does not fit in memory.
    pub fn read<T: Item>(&self, span: Span) -> Result<Vec<T>, Error> {
        const { assert!(size_of::<T>() > 0) };
        let (mut items, mut offset) = (Vec::new(), span.offset);
        let most_chunks = self.length.saturating_sub(offset) / size_of::<ChunkHeader>() as u64;
        let most = most_chunks.saturating_mul((MOST_BYTES / size_of::<T>()) as u64);
        check(span.items <= most, "an array is longer than the file could hold")?;
        let mut left = span.items;
        while left > 0 {
            let mut chunks = Vec::new();
            // A plain chunk is copied at once, while the cache still holds it.
            while left > 0 && chunks.len() < BATCH && !chunks.last().is_some_and(Chunk::is_plain) {
                let chunk = self.chunk(offset)?;
                let rest = left.checked_sub(chunk.header.items.into());
                left = rest.ok_or_else(|| damaged(offset, "runs past the end of its array"))?;
                offset = chunk.end();
                chunks.push(chunk);
            }
            if let ([only], 0, true) = (&chunks[..], left, items.is_empty()) {
                return only.unpack();
            }
            let parts = chunks.par_iter().map(Chunk::unpack).collect::<Result<Vec<Vec<T>>, _>>()?;
            let room = items.try_reserve_exact(span.items as usize - items.len());
            room.map_err(|_| io::Error::from(io::ErrorKind::OutOfMemory))?;
            parts.iter().for_each(|part| items.extend_from_slice(part));
        }
        Ok(items)
    }

    /// Structs that were written as an array of bytes.
    pub(crate) fn read_structs<T: Pod>(&self, span: Span) -> Result<Vec<T>, Error> {
        let bytes = self.read::<u8>(span)?;
        check(bytes.len().is_multiple_of(size_of::<T>()), "a record is cut short")?;
        Ok(bytemuck::pod_collect_to_vec(&bytes))
    }

    /// As [`Self::read_structs`], where there is just one.
    pub(crate) fn read_struct<T: Pod>(&self, span: Span) -> Result<T, Error> {
        let record = bytemuck::try_pod_read_unaligned(&self.read::<u8>(span)?);
        record.map_err(|_| Error::Damaged("a record has the wrong size".into()))
    }

    /// Tests every checksum in the file.
    ///
    /// # Errors
    /// At the first that fails.
    pub fn verify(&self) -> Result<(), Error> {
        let mut offset = size_of::<FileHeader>() as u64;
        while offset < self.length {
            let chunk = self.chunk(offset)?;
            chunk.verify()?;
            offset = chunk.end();
        }
        Ok(())
    }

    fn chunk(&self, offset: u64) -> Result<Chunk, Error> {
        let room = self.length.saturating_sub(offset).checked_sub(size_of::<ChunkHeader>() as u64);
        let room = room.ok_or_else(|| damaged(offset, "lies outside the file"))?;
        let mut bytes = self.bytes.lock().unwrap_or_else(PoisonError::into_inner);
        let mut header = ChunkHeader::zeroed();
        bytes.seek(SeekFrom::Start(offset))?;
        let mut read = |buffer: &mut [u8]| {
            bytes.read_exact(buffer).map_err(|error| match error.kind() {
                io::ErrorKind::UnexpectedEof => {
                    damaged(offset, "was cut off while the file was open")
                }
                _ => error.into(),
            })
        };
        read(bytemuck::bytes_of_mut(&mut header))?;
        if u64::from(header.payload_bytes) > room.min(MOST_PACKED_BYTES as u64) {
            return Err(damaged(offset, "is too long"));
        }
        let mut payload = vec![0; header.payload_bytes as usize];
        read(&mut payload)?;
        Ok(Chunk { offset, header, payload })
    }
}

impl std::fmt::Debug for Reader {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Reader").field("length", &self.length).finish_non_exhaustive()
    }
}
