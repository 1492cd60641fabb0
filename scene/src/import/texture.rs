//! Decodes images and judges their alpha.

use std::io::Cursor;

use anyhow::{Context, Result, ensure};
use farhaze_octree::{AlphaMode, Image, Material};
use image::{ImageDecoder, ImageFormat, ImageReader};

use super::content::Import;
use super::neighbours::Neighbours;
use super::scanner;
use crate::limits;

/// What a leaf lets through.
const LEAF_TRANSLUCENCY: f32 = 0.5;

/// Decodes an image. Its name matters only for TGA, which has no signature.
pub fn decode(bytes: &[u8], name: &str) -> Result<Image> {
    let format = image::guess_format(bytes).or_else(|_| ImageFormat::from_path(name));
    let format = format.ok().filter(ImageFormat::reading_enabled);
    let format = format.context("it is not a PNG, JPEG, WebP, TGA or BMP image")?;
    let decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let (width, height) = decoder.dimensions();
    ensure!(width > 0 && height > 0, "it has no texels");
    limits::TEXTURE_SIDE.check(width.max(height) as usize)?;
    limits::check_memory(decoder.total_bytes() as usize + 4 * width as usize * height as usize)?;
    let texels = image::DynamicImage::from_decoder(decoder)?.into_rgba8().into_raw();
    let texels = bytemuck::try_cast_vec(texels)
        .unwrap_or_else(|(_, texels): (_, Vec<u8>)| texels.as_chunks().0.to_vec());
    Ok(Image { width, height, texels })
}

pub fn left_out(name: &str, error: &anyhow::Error) -> String {
    format!("left out the texture {}: {error:#}", scanner::quoted(name))
}

/// The mode that shows an image's alpha rightly at least cost: a mask where it only cuts shapes
/// out, with or without soft edges.
pub fn alpha_mode(image: &Image) -> AlphaMode {
    let (width, texels) = (image.width as usize, &image.texels);
    let (mut clear, mut veiled) = (0, 0);
    for (i, &[.., alpha]) in texels.iter().enumerate() {
        if alpha < 16 {
            clear += 1;
        } else if alpha < 240 {
            // Across the edge of a cut-out, alpha changes quickly.
            let around = [i + 2, i.wrapping_sub(2), i + 2 * width, i.wrapping_sub(2 * width)];
            let steep = |j| texels.get(j).is_some_and(|t: &[u8; 4]| t[3].abs_diff(alpha) > 24);
            veiled += usize::from(!around.into_iter().any(steep));
        }
    }
    let shown = texels.len() - clear;
    if texels.iter().all(|&[.., alpha]| alpha >= 250) {
        AlphaMode::Opaque
    } else if clear > 0 && veiled * 100 <= shown {
        AlphaMode::Mask(0.5)
    } else {
        AlphaMode::Blend
    }
}

/// Lets light through two-sided cut-outs, which are nearly always foliage.
pub fn light_leaves(material: &mut Material) {
    if material.double_sided && matches!(material.alpha_mode, AlphaMode::Mask(_)) {
        material.translucency = LEAF_TRANSLUCENCY;
    }
}

/// Reads an image that a model names.
pub fn read(neighbours: &Neighbours, name: &str) -> Result<Image> {
    decode(&neighbours.open(name)?.raw().into_bytes()?, name)
}

pub fn read_or_warn(import: &mut Import, name: &str) -> Option<Image> {
    read(&import.neighbours, name).map_err(|error| import.warn(left_out(name, &error))).ok()
}
