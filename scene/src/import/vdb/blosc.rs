//! Unpacks the Blosc 1 chunks that OpenVDB writes: shuffled bytes, packed with LZ4.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};

use super::archive::Cursor;

const SHUFFLED: u8 = 1;
const STORED: u8 = 2;
const BIT_SHUFFLED: u8 = 4;
const UNSPLIT: u8 = 16;

/// Fills `output` from a zlib stream.
pub fn inflate(packed: &[u8], output: &mut [u8]) -> Result<()> {
    flate2::bufread::ZlibDecoder::new(packed).read_exact(output).context("its zip data is damaged")
}

/// Fills `output` from a chunk of just that size.
pub fn unpack(chunk: &[u8], output: &mut [u8]) -> Result<()> {
    const DAMAGED: &str = "its Blosc data is damaged";
    let mut header = Cursor(chunk);
    let [_, _, flags, item_size]: [u8; 4] = header.read()?;
    let [size, block_size, _] = header.read::<[u32; 3]>()?.map(|word| word as usize);
    let item_size = usize::from(item_size);
    ensure!(size == output.len() && block_size > 0 && item_size > 0, DAMAGED);
    if flags & STORED != 0 {
        output.copy_from_slice(header.take(size)?);
        return Ok(());
    }
    ensure!(flags & BIT_SHUFFLED == 0, "its Blosc data is bit-shuffled, which is not read");
    for block in output.chunks_mut(block_size) {
        let start = header.read::<u32>()? as usize;
        let mut streams = Cursor(chunk.get(start..).context(DAMAGED)?);
        // A whole block of small items has one stream for each byte of an item.
        let whole = block.len() == block_size;
        let split =
            flags & UNSPLIT == 0 && whole && item_size <= 16 && block_size / item_size >= 128;
        let stream_size = if split { block_size / item_size } else { block.len() };
        for part in block.chunks_mut(stream_size) {
            let length = streams.read::<u32>()? as usize;
            let packed = streams.take(length)?;
            match flags >> 5 {
                _ if length == part.len() => part.copy_from_slice(packed),
                1 => {
                    let written = lz4_flex::block::decompress_into(packed, part).ok();
                    ensure!(written == Some(part.len()), DAMAGED);
                }
                3 => inflate(packed, part)?,
                codec => bail!("its Blosc data uses codec {codec}; only LZ4 and zlib are read"),
            }
        }
        if flags & SHUFFLED != 0 {
            unshuffle(block, item_size);
        }
    }
    Ok(())
}

/// Shuffling puts all the items' first bytes first, then their second bytes, and so on.
fn unshuffle(block: &mut [u8], item_size: usize) {
    let items = block.len() / item_size;
    let planes = block[..items * item_size].to_vec();
    for (byte, plane) in planes.chunks(items.max(1)).enumerate() {
        for (item, &value) in block.chunks_exact_mut(item_size).zip(plane) {
            item[byte] = value;
        }
    }
}
