//! What a host says about one picture.

use farhaze_glsl::smoke::DepthDecoding;
use farhaze_vk_core::{Camera, Image, Projection};
use nalgebra::{Matrix3x4, Vector3};

use crate::VolumeId;

/// The most volumes in one [`Shot`].
pub const MOST_PLACEMENTS: usize = 8192;

/// One picture of some smoke.
#[derive(Clone, Copy, Debug)]
pub struct Shot<'a> {
    /// Smoke is integrated from its eye, whatever the host's near plane.
    pub camera: Camera,
    /// In pixels.
    pub size: [u32; 2],
    /// In any order.
    pub placements: &'a [Placement],
    /// In seconds. Plumes follow it.
    pub time: f64,
    /// Rays stop at these surfaces. Without them the result is the same, and takes longer.
    pub occluders: Option<Occluders<'a>>,
    /// No surface will read the curves beyond this view depth.
    pub far: f32,
    /// Without it, smoke adds its own colour as it absorbs.
    pub light: Option<Light<'a>>,
    /// The method.
    pub merge: Merge,
    /// Its settings.
    pub quality: Quality,
}

impl<'a> Shot<'a> {
    /// Unlit, with no surfaces, at time zero.
    pub fn new(camera: Camera, size: [u32; 2], placements: &'a [Placement]) -> Self {
        Self {
            camera,
            size,
            placements,
            time: 0.0,
            occluders: None,
            far: f32::INFINITY,
            light: None,
            merge: Merge::default(),
            quality: Quality::default(),
        }
    }

    pub(crate) fn depth_decoding(&self) -> DepthDecoding {
        let Some(Depth::Buffer { near, far, reversed }) = self.occluders.map(|o| o.depth) else {
            return DepthDecoding { scale: [1.0, 0.0], offset: [0.0, 1.0], cleared: -1.0 };
        };
        let (at_zero, at_one) = if reversed { (far, near) } else { (near, far) };
        let (scale, offset) = match self.camera.projection {
            Projection::Perspective { .. } => {
                ([0.0, 1.0 / at_one - 1.0 / at_zero], [1.0, 1.0 / at_zero])
            }
            Projection::Orthographic { .. } => ([at_one - at_zero, 0.0], [at_zero, 1.0]),
        };
        DepthDecoding { scale, offset, cleared: if reversed { 0.0 } else { 1.0 } }
    }
}

/// One copy of a volume. Copies share its voxels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    /// The voxels.
    pub volume: VolumeId,
    /// Any invertible map. Scaling leaves the extinction per world unit as it is.
    pub world_from_local: Matrix3x4<f64>,
    /// Multiplies the extinction.
    pub density: f32,
    /// Multiplies the scattering colour.
    pub color: [f32; 3],
    /// Henyey-Greenstein asymmetry: positive scatters forwards. Held within 0.95 of zero.
    pub anisotropy: f32,
    /// Multiplies the glow of its heat.
    pub emission: f32,
}

impl Placement {
    /// The volume as it is, scattering alike in all directions.
    pub fn new(volume: VolumeId) -> Self {
        Self {
            volume,
            world_from_local: Matrix3x4::identity(),
            density: 1.0,
            color: [1.0; 3],
            anisotropy: 0.0,
            emission: 1.0,
        }
    }
}

/// The host's opaque surfaces.
#[derive(Clone, Copy, Debug)]
pub struct Occluders<'a> {
    /// A float or depth image of the shot's size, with one sample a pixel.
    pub image: &'a Image,
    /// What it holds.
    pub depth: Depth,
}

/// What a depth image holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Depth {
    /// Distance along the camera's axis, infinite where there is no surface.
    View,
    /// The depth buffer of the camera's projection. A texel at the far plane holds no surface.
    Buffer {
        /// The near plane's view depth.
        near: f32,
        /// The far plane's. In perspective it may be infinite.
        far: f32,
        /// Whether the near plane is at 1 and the far plane at 0.
        reversed: bool,
    },
}

/// The sun and the sky.
#[derive(Clone, Copy, Debug)]
pub struct Light<'a> {
    /// The direction from the scene to the sun.
    pub to_sun: Vector3<f64>,
    /// The sun's irradiance.
    pub sun: [f32; 3],
    /// The sky's mean radiance over the whole sphere.
    pub sky: [f32; 3],
    /// About the radiance of the hottest flames.
    pub glow: f32,
    /// The air's extinction per world unit, for aerial perspective on the smoke.
    pub haze_extinction: f32,
    /// The radiance of infinitely deep air.
    pub haze: [f32; 3],
    /// Geometry's shadow in the smoke.
    pub shadow: Option<ShadowMap<'a>>,
}

impl Default for Light<'_> {
    fn default() -> Self {
        Self {
            to_sun: Vector3::y(),
            sun: [3.0; 3],
            sky: [0.15, 0.2, 0.3],
            glow: 3.0,
            haze_extinction: 0.0,
            haze: [0.0; 3],
            shadow: None,
        }
    }
}

impl Light<'_> {
    /// A unit vector towards the sun: up, if `to_sun` has no direction.
    pub(crate) fn direction(&self) -> Vector3<f64> {
        self.to_sun.try_normalize(0.0).filter(|d| d.sum().is_finite()).unwrap_or(Vector3::y())
    }
}

/// What the host's geometry hides from the sun. Whatever lies outside the map is lit.
#[derive(Clone, Copy, Debug)]
pub struct ShadowMap<'a> {
    /// Red is the blocker's depth, which grows away from the sun. Green is the share of light that
    /// passes it, so an image of one channel blocks all.
    pub image: &'a Image,
    /// From the world to texture coordinates, from 0 to 1, and that depth.
    pub map_from_world: Matrix3x4<f64>,
}

/// How volumes become curves. All five sample and light the volumes with the same code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Merge {
    /// All volumes in one linear pass, into knots that store their own threshold.
    #[default]
    Linear,
    /// The original linear merge: fixed thresholds, a volume at a time.
    Classic,
    /// The original binary search for each fixed threshold, a volume at a time.
    Search,
    /// A march of every pixel to its opaque surface. Right at that depth alone.
    March,
    /// A grid of frustum cells.
    Froxels,
}

/// Trades time for accuracy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quality {
    /// Pixels from one curve to the next. By default 2, and up to 4 while all the smoke in view is
    /// smooth at that scale; 4 for froxels. A march always takes every pixel.
    pub spacing: Option<u32>,
    /// Slices of [`Merge::Froxels`], rounded up to a multiple of 4.
    pub froxel_slices: u32,
    /// Scales the approximation of multiple scattering: 0 leaves single scattering.
    pub multiple_scattering: f32,
    /// Rounds filter weights to 8 bits as GPUs do, to measure that on drivers that keep them all.
    pub round_weights: bool,
}

impl Default for Quality {
    fn default() -> Self {
        Self { spacing: None, froxel_slices: 64, multiple_scattering: 1.0, round_weights: false }
    }
}
