//! What a host says about one picture.

use farhaze_glsl::smoke::DepthDecoding;
use farhaze_vk_core::{Camera, Gpu, Image, ImageKind, Projection};
use nalgebra::{Matrix3x4, Vector3};

use crate::error::{Error, Result};
use crate::placement::Placement;

/// One picture of some smoke.
#[derive(Clone, Copy, Debug)]
pub struct Shot<'a> {
    /// Smoke is integrated from its eye, whatever the host's near plane.
    pub camera: Camera,
    /// In pixels. With none, or with a camera that is not finite, no smoke is seen.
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

    /// Whether it has pixels, and a ray through each.
    pub(crate) fn has_rays(&self) -> bool {
        let rays = self.camera.rays(self.size);
        let lens = [rays.pixel_at_eye + rays.pixel_growth, rays.center[0], rays.center[1]];
        let is_finite =
            self.camera.eye.coords.sum().is_finite() && lens.iter().all(|x| x.is_finite());
        let is_rotation = self.camera.world_from_view.matrix().is_orthogonal(1e-3);
        is_finite && is_rotation && lens[0] != 0.0 && !self.size.contains(&0)
    }

    /// Refuses a size, or an image of the host's, that would take a shader out of bounds.
    pub(crate) fn check(&self, gpu: &Gpu) -> Result<()> {
        if self.size.iter().any(|side| *side > gpu.info().limits.max_image_dimension2_d) {
            let what = format!("smoke in a picture of {:?} pixels", self.size);
            return Err(farhaze_vk_core::Error::Unsupported(what).into());
        }
        let check = |role, image: Option<&Image>, size| {
            let suits = |it: &Image| covers(it, size) && it.desc().is_sampled_as_floats();
            image.is_none_or(suits).then_some(()).ok_or(Error::WrongImage(role))
        };
        check("occluders", self.depth_image(), self.size)?;
        check("shadow map", self.shadow_image(), [1, 1])
    }

    pub(crate) fn depth_image(&self) -> Option<&'a Image> {
        Some(self.occluders?.image)
    }

    pub(crate) fn shadow_image(&self) -> Option<&'a Image> {
        Some(self.light?.shadow?.image)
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

/// Whether an image is 2D, and at least this large.
pub(crate) fn covers(image: &Image, size: [u32; 2]) -> bool {
    image.desc().kind == ImageKind::Flat && (0..2).all(|axis| size[axis] <= image.size()[axis])
}

/// The host's opaque surfaces.
#[derive(Clone, Copy, Debug)]
pub struct Occluders<'a> {
    /// A float or depth image of at least the shot's size, with one sample a pixel.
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
