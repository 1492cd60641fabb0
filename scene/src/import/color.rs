//! The colours of vertices and points.

use std::sync::Arc;

use farhaze_octree::Material;

/// The material of a file that has none: light grey, or white under colours of its own.
pub fn plain_material(has_colors: bool) -> Arc<Material> {
    let grey = if has_colors { 1.0 } else { 0.7 };
    Arc::new(Material { base_color: [grey, grey, grey, 1.0], ..Material::default() })
}

/// A colour channel from 0 to 1 as a byte.
pub fn to_byte(value: f32) -> u8 {
    (value * 255.0 + 0.5) as u8
}

/// Whether a file's colours go up to 1 or to 255, which it does not say when they are floats.
#[derive(Clone, Copy, Default)]
pub struct ColorRange {
    up_to_255: bool,
}

impl ColorRange {
    /// Adds an opaque colour. The first whole number above 1 darkens those before it too.
    pub fn push(&mut self, colors: &mut Vec<[u8; 4]>, channels: [f32; 3]) {
        if !self.up_to_255 && channels.iter().any(|&value| value > 1.0 && value.fract() == 0.0) {
            self.up_to_255 = true;
            colors.iter_mut().for_each(|color| color[..3].iter_mut().for_each(|byte| *byte /= 255));
        }
        let full = if self.up_to_255 { 255.0 } else { 1.0 };
        let [r, g, b] = channels;
        colors.push([to_byte(r / full), to_byte(g / full), to_byte(b / full), 255]);
    }
}
