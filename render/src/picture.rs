//! Pictures on the host, and their files.

use std::io::Cursor;
use std::path::Path;

use exr::block::BlockIndex;
use exr::block::writer::ChunksWriter;
use exr::meta::BlockDescription;
use exr::meta::header::Header;
use exr::prelude::{ChannelDescription, Compression, LineOrder, SampleType};
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder};
use nalgebra::Vector4;
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::output::Output;

/// A frame on the host.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    /// Width and height.
    pub size: [u32; 2],
    /// Linear, premultiplied RGBA, top row first.
    pub pixels: Vec<[f32; 4]>,
}

impl Picture {
    /// Writes it in the format that the output's name gives.
    pub fn save(&self, output: &Output) -> Result<()> {
        let bytes = match PictureFormat::of(output.path())? {
            PictureFormat::Png => png(self).map_err(|error| output.error(error))?,
            PictureFormat::Exr => exr(self).map_err(|error| output.error(error))?,
        };
        output.write(&bytes).map(drop)
    }

    /// The mean of each square of `side` pixels. A rest at the edges is left out.
    pub fn shrunk(&self, side: u32) -> Self {
        let ([width, height], share) = (self.size.map(|all| all / side), (side as f32).powi(-2));
        let mean = |index: u32| {
            let (left, top) = (index % width * side, index / width * side);
            let texel = |i: u32| (top + i / side) * self.size[0] + left + i % side;
            let texels = (0..side * side).map(|i| Vector4::from(self.pixels[texel(i) as usize]));
            (texels.sum::<Vector4<f32>>() * share).into()
        };
        Self { size: [width, height], pixels: (0..width * height).map(mean).collect() }
    }
}

/// How a picture is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PictureFormat {
    /// sRGB, with straight alpha.
    Png,
    /// Linear floats, premultiplied. It wants a picture that is not tone mapped.
    Exr,
}

impl PictureFormat {
    /// The one that a file's name gives.
    pub fn of(file: &Path) -> Result<Self> {
        match file.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("png") => Ok(Self::Png),
            Some("exr") => Ok(Self::Exr),
            _ => Err(Error::WrongEnding(file.into(), ".png or .exr")),
        }
    }
}

fn png(Picture { size: [width, height], pixels }: &Picture) -> image::ImageResult<Vec<u8>> {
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

fn exr(Picture { size, pixels }: &Picture) -> exr::error::Result<Vec<u8>> {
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
