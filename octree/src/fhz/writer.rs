//! Writes a container from front to back.

use std::io::{Seek, Write};
use std::sync::Arc;

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::{Error, FileHeader, Item, MAGIC, Section, Span, VERSION, chunk, padded};

/// Bytes that are compressed at once, on every core.
const BATCH_BYTES: usize = 64 * chunk::MOST_BYTES;

/// Writes an `.fhz` file. The same calls always give the same bytes.
pub struct Writer<W> {
    out: W,
    length: u64,
    sections: Vec<Section>,
    pub(crate) id: Arc<()>,
}

impl<W: Write + Seek> Writer<W> {
    /// Starts a file in `out`, which must be empty. It is no `.fhz` file until [`Self::finish`].
    ///
    /// # Errors
    /// Here and in every method, those of `out`.
    pub fn new(out: W) -> Result<Self, Error> {
        let mut writer = Self { out, length: 0, sections: Vec::new(), id: Arc::default() };
        writer.append(bytemuck::bytes_of(&FileHeader::zeroed()))?;
        Ok(writer)
    }

    /// Appends an array.
    pub fn write<T: Item>(&mut self, items: &[T]) -> Result<Span, Error> {
        self.write_chunks(items, BATCH_BYTES, chunk::pack)
    }

    /// Appends an array that is not compressed.
    pub(crate) fn write_plain<T: Item>(&mut self, items: &[T]) -> Result<Span, Error> {
        self.write_chunks(items, chunk::MOST_BYTES, chunk::pack_plain)
    }

    fn write_chunks<T: Item>(
        &mut self,
        items: &[T],
        batch: usize,
        pack: fn(&[T]) -> Vec<u8>,
    ) -> Result<Span, Error> {
        const { assert!(size_of::<T>() > 0 && size_of::<T>() <= chunk::MOST_BYTES) };
        let span = Span { offset: self.length, items: items.len() as u64 };
        for batch in items.chunks(batch / size_of::<T>()) {
            let chunks = batch.par_chunks(chunk::MOST_BYTES / size_of::<T>()).map(pack);
            for chunk in chunks.collect::<Vec<_>>() {
                self.append(&chunk)?;
            }
        }
        Ok(span)
    }

    /// Appends bytes as they are, and returns their offset.
    pub(crate) fn append(&mut self, bytes: &[u8]) -> Result<u64, Error> {
        self.out.write_all(bytes)?;
        self.length += bytes.len() as u64;
        Ok(self.length - bytes.len() as u64)
    }

    /// Lets [`Reader::section`](super::Reader::section) find an array by a name.
    ///
    /// # Panics
    /// If the name has more than 32 bytes.
    pub fn name(&mut self, name: &str, span: Span) {
        let name = padded(name).expect("a section's name has at most 32 bytes");
        self.sections.push(Section { name, span });
    }

    /// Completes and flushes the file.
    pub fn finish(mut self) -> Result<W, Error> {
        let sections = std::mem::take(&mut self.sections);
        let (sections, length) = (self.write(&sections)?, self.length);
        let mut header =
            FileHeader { magic: MAGIC, version: VERSION, checksum: 0, length, sections };
        header.checksum = header.true_checksum();
        self.out.rewind()?;
        self.out.write_all(bytemuck::bytes_of(&header))?;
        self.out.flush()?;
        Ok(self.out)
    }
}
