//! Writes pictures and other files.

use std::io::{Cursor, Write};
use std::path::Path;

use anyhow::{Context, Result};
use exr::block::BlockIndex;
use exr::block::writer::ChunksWriter;
use exr::meta::BlockDescription;
use exr::meta::header::Header;
use exr::prelude::{ChannelDescription, Compression, LineOrder, SampleType};
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder};
use rayon::prelude::*;

use crate::cli::UsageError;
use crate::frame::Picture;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Png,
    Exr,
}

impl Format {
    pub fn of(file: &Path) -> Result<Self, UsageError> {
        match file.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("png") => Ok(Self::Png),
            Some("exr") => Ok(Self::Exr),
            _ => Err(UsageError(format!(
                "{}: a picture's name must end in .png or .exr",
                file.display()
            ))),
        }
    }
}

/// Writes a `.png` (sRGB, with straight alpha) or an `.exr` (linear floats, premultiplied).
pub fn save_picture(picture: &Picture, file: &Path) -> Result<()> {
    let bytes = match Format::of(file)? {
        Format::Png => png(picture)?,
        Format::Exr => exr(picture)?,
    };
    write_whole(file, &bytes)
}

fn png(Picture { size: [width, height], pixels }: &Picture) -> Result<Vec<u8>> {
    let encode = |&[red, green, blue, alpha]: &[f32; 4]| {
        let channel =
            |value: f32| fast_srgb8::f32_to_srgb8(if alpha > 0.0 { value / alpha } else { 0.0 });
        [channel(red), channel(green), channel(blue), (alpha * 255.0).round() as u8]
    };
    let texels: Vec<[u8; 4]> = pixels.par_iter().map(encode).collect();
    let mut bytes = Vec::new();
    PngEncoder::new_with_quality(&mut bytes, CompressionType::Fast, FilterType::Adaptive)
        .write_image(texels.as_flattened(), *width, *height, ExtendedColorType::Rgba8)?;
    Ok(bytes)
}

fn exr(Picture { size, pixels }: &Picture) -> Result<Vec<u8>> {
    let [width, height] = size.map(|side| side as usize);
    // Deflate would take longer than the frame itself, and run lengths pay only in flat backgrounds.
    let repeats = pixels.chunks_exact(64).filter(|run| run[0] == run[1]).count();
    let is_flat = 4 * repeats > pixels.len() / 64;
    let compression = if is_flat { Compression::RLE } else { Compression::Uncompressed };
    let channels =
        ["A", "B", "G", "R"].map(|name| ChannelDescription::named(name, SampleType::F32));
    let mut header = Header::new("picture".into(), (width, height), channels.into_iter().collect())
        .with_encoding(compression, BlockDescription::ScanLines, LineOrder::Increasing);
    header.own_attributes.layer_name = None;

    // With either compression a block is one row: each channel in turn, in the order of their names.
    let row = |block: BlockIndex| {
        let row = &pixels[block.pixel_position.y() * width..][..width];
        let planes =
            [3, 2, 1, 0].map(|channel| row.iter().map(|pixel| pixel[channel]).collect::<Vec<_>>());
        bytemuck::cast_slice(&planes.concat()).to_vec()
    };
    let mut bytes = Cursor::new(Vec::with_capacity(size_of_val(&pixels[..]) + 16 * height + 1024));
    exr::block::write(&mut bytes, [header].into_iter().collect(), true, |meta, writer| {
        let mut compressor = writer.sequential_blocks_compressor(&meta);
        let mut blocks = meta.collect_ordered_block_data(row);
        blocks.try_for_each(|(index, block)| compressor.compress_block(index, block))
    })?;
    Ok(bytes.into_inner())
}

/// Writes beside `file` and renames, so that a kill or a full disk leaves no half-written file.
/// Missing folders are made.
pub fn write_whole(file: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        // A rename would replace a link or a device such as /dev/stdout, not write through it.
        if file.symlink_metadata().is_ok_and(|found| !found.is_file()) {
            return std::fs::write(file, bytes);
        }
        let folder = file.parent().unwrap_or(Path::new(""));
        std::fs::create_dir_all(folder)?;
        // Unlike tempfile's own files, this one gets the user's usual permissions.
        let mut partial =
            tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
        partial.write_all(bytes)?;
        Ok(partial.into_temp_path().persist(file)?)
    };
    write().with_context(|| format!("cannot write {}", file.display()))
}
