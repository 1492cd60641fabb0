//! A block of smoke as an OpenVDB file with no table of offsets, as EmberGen writes them.

use std::io::Write;

use anyhow::Result;
use bytemuck::{bytes_of, cast_slice};

use super::height;
use crate::scene::Counts;

/// The values are OpenVDB's compression flags, with inactive voxels left out.
#[derive(Clone, Copy)]
pub enum Packing {
    None = 2,
    Zip = 3,
    Blosc = 6,
}

const LEAVES_IN_A_NODE: usize = 4096;

fn write_text(text: &str, out: &mut dyn Write) -> Result<()> {
    out.write_all(&(text.len() as u32).to_le_bytes())?;
    Ok(out.write_all(text.as_bytes())?)
}

/// A mask of `bits` with the first `on` set.
fn write_mask(bits: usize, on: usize, out: &mut dyn Write) -> Result<()> {
    let byte = |i: usize| ((1u16 << on.saturating_sub(8 * i).min(8)) - 1) as u8;
    Ok(out.write_all(&(0..bits / 8).map(byte).collect::<Vec<_>>())?)
}

fn write_values(values: &[f32], packing: Packing, out: &mut dyn Write) -> Result<()> {
    // Inactive voxels hold the background.
    out.write_all(&[0])?;
    let bytes: &[u8] = cast_slice(values);
    let packed = match packing {
        Packing::None => return Ok(out.write_all(bytes)?),
        _ if values.is_empty() => Vec::new(),
        Packing::Zip => {
            let mut zip = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
            zip.write_all(bytes)?;
            zip.finish()?
        }
        Packing::Blosc => {
            let planes = (0..4).flat_map(|byte| bytes[byte..].iter().step_by(4).copied());
            let stream = lz4_flex::block::compress(&planes.collect::<Vec<_>>());
            let sizes = [bytes.len(), bytes.len(), stream.len() + 24, 20, stream.len()];
            // One block of four-byte items: shuffled, unsplit and packed with LZ4.
            [&[2, 1, 0x31, 4], bytes_of(&sizes.map(|size| size as u32)), &stream].concat()
        }
    };
    out.write_all(&(packed.len() as i64).to_le_bytes())?;
    Ok(out.write_all(&packed)?)
}

pub fn vdb(voxels: usize, packing: Packing, out: &mut dyn Write) -> Result<Counts> {
    out.write_all(b" BDV\0\0\0\0")?;
    out.write_all(bytes_of(&[224u32, 10, 0]))?;
    out.write_all(b"\x0000000000-0000-0000-0000-000000000000")?;
    // No metadata, and one grid.
    out.write_all(bytes_of(&[0u32, 1]))?;
    for text in ["density", "Tree_float_5_4_3", ""] {
        write_text(text, out)?;
    }
    out.write_all(&[0; 24])?;
    out.write_all(bytes_of(&[packing as u32, 0]))?;
    write_text("UniformScaleMap", out)?;
    out.write_all(bytes_of(&[0.5, 0.5, 2.0, 4.0, 1.0].map(|value: f64| [value; 3])))?;
    // One buffer, a background of zero, no tiles, and one child at the origin.
    out.write_all(bytes_of(&[1u32, 0, 0, 1, 0, 0, 0]))?;

    let leaves = voxels.div_ceil(512);
    let write_node = |bits, children, out: &mut dyn Write| {
        write_mask(bits, children, out)?;
        write_mask(bits, 0, out)?;
        write_values(&[], packing, out)
    };
    write_node(32768, leaves.div_ceil(LEAVES_IN_A_NODE), out)?;
    for first in (0..leaves).step_by(LEAVES_IN_A_NODE) {
        let children = LEAVES_IN_A_NODE.min(leaves - first);
        write_node(LEAVES_IN_A_NODE, children, out)?;
        write_mask(512 * children, 512 * children, out)?;
    }
    for leaf in 0..leaves {
        let value = |i: usize| 4.0 + height((leaf + i % 8) as f32, (i / 8) as f32);
        // Simulations seldom fill all of a float's bits with detail.
        let values: [f32; 512] = std::array::from_fn(|i| half::f16::from_f32(value(i)).to_f32());
        write_mask(512, 512, out)?;
        write_values(&values, packing, out)?;
    }
    Ok(Counts { active_voxels: 512 * leaves as u64, ..Counts::default() })
}
