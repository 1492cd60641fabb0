//! The unit of compression and of checksums.
//!
//! meshoptimizer's vertex codec stores each byte of an item as its difference from the item before,
//! and LZ4 then removes what repeats. Both decode at a gigabyte a second or more.

use bytemuck::{Pod, Zeroable};

use super::{Error, Item};

/// The most bytes that a chunk unpacks to.
pub(crate) const MOST_BYTES: usize = 1 << 20;
/// Neither codec doubles what it is given.
pub(super) const MOST_PACKED_BYTES: usize = 2 * MOST_BYTES;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ChunkHeader {
    /// Of the rest of this header, and the payload.
    checksum: u32,
    pub payload_bytes: u32,
    /// The payload's size once LZ4 is undone, or 0 if it is plain: the items as they are.
    coded_bytes: u32,
    item_bytes: u32,
    pub items: u32,
}

/// A chunk as it lies in a file.
pub(super) struct Chunk {
    pub offset: u64,
    pub header: ChunkHeader,
    pub payload: Vec<u8>,
}

fn takes_vertex_codec<T>() -> bool {
    size_of::<T>().is_multiple_of(4) && size_of::<T>() <= 256
}

fn checksum(header: &ChunkHeader, payload: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&bytemuck::bytes_of(header)[size_of::<u32>()..]);
    hasher.update(payload);
    hasher.finalize()
}

/// The bytes of a chunk that holds `items`, which take at most [`MOST_BYTES`].
pub(crate) fn pack<T: Item>(items: &[T]) -> Vec<u8> {
    let coded = match takes_vertex_codec::<T>() {
        true => meshopt::encode_vertex_buffer_level(items, 1, Some(1)).expect("it cannot fail"),
        false => bytemuck::cast_slice(items).to_vec(),
    };
    seal::<T>(items.len(), coded.len(), &lz4_flex::block::compress(&coded))
}

/// As [`pack`], for what must be read back at the speed of memory.
pub(super) fn pack_plain<T: Item>(items: &[T]) -> Vec<u8> {
    seal::<T>(items.len(), 0, bytemuck::cast_slice(items))
}

fn seal<T>(items: usize, coded: usize, payload: &[u8]) -> Vec<u8> {
    let [payload_bytes, coded_bytes, item_bytes, items] =
        [payload.len(), coded, size_of::<T>(), items].map(|count| count as u32);
    let mut header = ChunkHeader { checksum: 0, payload_bytes, coded_bytes, item_bytes, items };
    header.checksum = checksum(&header, payload);
    [bytemuck::bytes_of(&header), payload].concat()
}

pub(super) fn damaged(offset: u64, fault: &str) -> Error {
    Error::Damaged(format!("the chunk at byte {offset} {fault}"))
}

impl Chunk {
    /// Where the next one begins.
    pub fn end(&self) -> u64 {
        self.offset + (size_of::<ChunkHeader>() + self.payload.len()) as u64
    }

    pub fn is_plain(&self) -> bool {
        self.header.coded_bytes == 0
    }

    pub fn verify(&self) -> Result<(), Error> {
        let is_whole = checksum(&self.header, &self.payload) == self.header.checksum;
        is_whole.then_some(()).ok_or_else(|| damaged(self.offset, "fails its checksum"))
    }

    pub fn unpack<T: Item>(&self) -> Result<Vec<T>, Error> {
        self.verify()?;
        self.decode().ok_or_else(|| damaged(self.offset, "does not hold what it should"))
    }

    fn decode<T: Item>(&self) -> Option<Vec<T>> {
        let [coded_bytes, item_bytes, items] =
            [self.header.coded_bytes, self.header.item_bytes, self.header.items]
                .map(|n| n as usize);
        let fits = items <= MOST_BYTES / size_of::<T>() && coded_bytes <= MOST_PACKED_BYTES;
        (fits && item_bytes == size_of::<T>()).then_some(())?;
        let cast = |bytes: &[u8]| {
            (bytes.len() == items * item_bytes).then(|| bytemuck::pod_collect_to_vec(bytes))
        };
        if self.is_plain() {
            return cast(&self.payload);
        }
        let coded = lz4_flex::block::decompress(&self.payload, coded_bytes).ok()?;
        match takes_vertex_codec::<T>() {
            true => meshopt::decode_vertex_buffer(&coded, items).ok(),
            false => cast(&coded),
        }
    }
}
