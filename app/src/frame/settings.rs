//! What to draw, and what drawing it cost.

use std::collections::BTreeMap;

use clap::ValueEnum;
use farhaze_vk_core::Camera;
use nalgebra::Vector4;
use serde::Serialize;

use super::Merge;
use crate::cache::Cache;
use crate::scene::Sun;

/// What is written to a pixel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, ValueEnum)]
pub enum View {
    /// Lit, with shadows, sky and smoke
    #[default]
    Shaded,
    /// Base colour times coverage, and coverage in alpha
    Albedo,
    /// The share of light that passes the smoke
    Transmittance,
    /// Green for color-cubes, red for geometry
    Lod,
}

/// How distant detail is drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, ValueEnum)]
pub enum Lod {
    /// Fitted color-cubes and simplified geometry
    #[default]
    Auto,
    /// Every triangle in the frustum
    Off,
    /// Color-cubes as they were published in 1996
    Classic,
    /// For `bench peers`: simplified geometry alone
    #[value(skip)]
    Clusters,
    /// For `bench peers`: opaque voxels
    #[value(skip)]
    Voxels,
}

/// What runs the rays through the color-cubes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, ValueEnum)]
pub enum Marcher {
    /// A compute shader, over the tiles that may show cubes
    #[default]
    Compute,
    /// A fragment shader, through an indirect draw
    Fragment,
}

/// How frames are drawn. Any field may change between frames.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// What is written to a pixel.
    pub view: View,
    /// How distant detail is drawn. Changing it bakes the models again, or reads the cache.
    pub lod: Lod,
    /// With [`Lod::Off`], the samples that a pixel averages.
    pub samples: u32,
    /// Multiplies the size of the smallest detail, which is about a pixel. Larger is faster.
    pub coarseness: f32,
    /// What runs the rays. It changes only the speed.
    pub marcher: Marcher,
    /// Keeps culling and the choice of detail with this camera, and paints what it gets: green for
    /// cubes, red for geometry and blue for what it culls.
    pub frozen: Option<Camera>,
    /// How smoke volumes are merged.
    pub merge: Merge,
    /// The view depth at which [`View::Transmittance`] stops.
    pub depth: Option<f32>,
    /// Replaces the scene's sun.
    pub sun: Option<Sun>,
    /// Brightens the shaded view, in stops.
    pub exposure: f32,
    /// Multiplies the density of the air; 0 removes aerial perspective.
    pub haze: f32,
    /// Whether the shaded view is fitted to a display's range.
    pub tone_map: bool,
    /// Whether geometry casts shadows.
    pub shadows: bool,
    /// The most device memory that scene data may take, in bytes.
    pub memory: Option<u64>,
    /// Where bakes are kept between runs.
    pub cache: Option<Cache>,
    /// Whether to show what is ready, where a frame would otherwise wait for the fitted bake, for
    /// every shadow, and for a sequence's next volume.
    pub interactive: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            view: View::default(),
            lod: Lod::default(),
            samples: 1,
            coarseness: 1.0,
            marcher: Marcher::default(),
            frozen: None,
            merge: Merge::default(),
            depth: None,
            sun: None,
            exposure: 0.0,
            haze: 1.0,
            tone_map: true,
            shadows: true,
            memory: None,
            cache: Cache::of_user(),
            interactive: false,
        }
    }
}

impl Settings {
    /// Cubes are prefiltered, so only full geometry takes more than one sample.
    pub(super) fn sample_count(&self) -> u32 {
        if self.lod == Lod::Off { self.samples.max(1) } else { 1 }
    }
}

/// One frame to draw.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shot {
    /// Where it is seen from.
    pub camera: Camera,
    /// Width and height in pixels, at least 1.
    pub size: [u32; 2],
    /// The moment, in seconds.
    pub time: f64,
}

/// A frame on the host.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    /// Width and height.
    pub size: [u32; 2],
    /// Linear, premultiplied RGBA, top row first.
    pub pixels: Vec<[f32; 4]>,
}

impl Picture {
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

/// What the camera's view drew.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// Triangles sent to the rasteriser.
    pub triangles: u64,
    /// Color-cubes.
    pub cubes: u64,
    /// Device memory that holds scene data.
    pub resident_bytes: u64,
    /// If the scene is streamed: its pages on the device, and in all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pages: Option<[u64; 2]>,
}

/// The cost of one frame.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Statistics {
    /// From the start of the host's work until the device had finished, in milliseconds.
    pub ms: f64,
    /// What was drawn.
    #[serde(flatten)]
    pub counts: Counts,
    /// Device time for each pass, in milliseconds. A pass's time includes those within it.
    pub passes: BTreeMap<String, f64>,
}
