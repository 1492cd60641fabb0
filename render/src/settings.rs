//! What to draw, and how.

use farhaze_octree::Marcher;
use farhaze_scene::{Sun, Viewpoint};
use farhaze_smoke::Merge;
use farhaze_vk_core::Camera;

use crate::cache::Cache;

/// What is written to a pixel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ViewMode {
    /// Lit, with shadows, sky and smoke.
    #[default]
    Shaded,
    /// Base colour times coverage, and coverage in alpha.
    Albedo,
    /// The share of light that passes the smoke.
    Transmittance,
    /// Green for color-cubes, red for geometry.
    Lod,
}

/// How distant detail is drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Lod {
    /// Fitted color-cubes and simplified geometry.
    #[default]
    Auto,
    /// Every triangle in the frustum.
    Off,
    /// Color-cubes as they were published in 1996.
    Classic,
    /// For benchmarks: simplified geometry alone.
    #[doc(hidden)]
    Clusters,
    /// For benchmarks: opaque voxels.
    #[doc(hidden)]
    Voxels,
}

/// How frames are drawn. Any field may change between frames.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// What is written to a pixel.
    pub view: ViewMode,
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
    /// The view depth at which [`ViewMode::Transmittance`] stops.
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
            view: ViewMode::default(),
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
    pub(crate) fn casts_shadows(&self) -> bool {
        self.shadows && self.view == ViewMode::Shaded
    }

    /// Cubes are prefiltered, so only full geometry takes more than one sample.
    pub(crate) fn sample_count(&self) -> u32 {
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

impl Shot {
    /// A frame at time zero.
    pub fn new(viewpoint: &Viewpoint, size: [u32; 2]) -> Self {
        Self { camera: viewpoint.camera(), size, time: 0.0 }
    }
}
