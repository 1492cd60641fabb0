//! What the examples share: a small engine on raw ash, and something to draw.

pub mod content;
pub mod host;

use std::fs::File;

use ash::vk;
use farhaze_glsl::examples::HostFrame;
use farhaze_vk_core::Camera;
use nalgebra::Vector3;

/// Any error.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Of every picture.
pub const SIZE: [u32; 2] = [480, 270];
/// The host's colour format.
pub const COLOR: vk::Format = vk::Format::R8G8B8A8_SRGB;
/// The host's depth format.
pub const DEPTH: vk::Format = vk::Format::D32_SFLOAT;
/// The host's near plane.
pub const NEAR: f32 = 0.5;
/// The host's far plane.
pub const FAR: f32 = 1000.0;
/// The host's background.
pub const SKY: [f32; 4] = [0.35, 0.55, 0.9, 1.0];

/// The direction of the host's sun.
pub fn to_sun() -> Vector3<f64> {
    Vector3::new(0.6, 0.7, 0.4).normalize()
}

/// The push constants of the examples' shaders.
pub fn host_frame(camera: &Camera, reversed_depth: bool) -> HostFrame {
    let (at_zero, at_one) = if reversed_depth { (FAR, NEAR) } else { (NEAR, FAR) };
    let scale = 1.0 / (1.0 / at_one - 1.0 / at_zero);
    HostFrame {
        camera: camera.rays(SIZE),
        depth_mapping: [-scale / at_zero, scale],
        to_sun: to_sun().cast().into(),
    }
}

/// Writes sRGB pixels to the current folder.
pub fn save(name: &str, pixels: &[u8]) -> Result<()> {
    let mut encoder = png::Encoder::new(File::create(name)?, SIZE[0], SIZE[1]);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header()?.write_image_data(pixels)?;
    println!("wrote {name}");
    Ok(())
}
