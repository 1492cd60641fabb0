//! Composites any number of smoke volumes through per-pixel density curves.
//!
//! [`Smoke`] holds the voxels. A [`View`] merges the placed volumes that one camera sees into a
//! curve for each ray, and any shader then reads the transmittance and the scattered light up to
//! its own depth, through [`LOOKUP_GLSL`].
//!
//! ```
//! use farhaze_smoke::{Grid, Placement, Shot, Smoke, View, Volume, VolumeData};
//! use farhaze_vk_core::{Camera, Gpu, GpuOptions, Projection};
//! use nalgebra::{Matrix3x4, Point3, Vector3};
//!
//! let gpu = Gpu::new(&GpuOptions::default())?;
//! let mut smoke = Smoke::new(&gpu)?;
//! let density = Grid::from_fn([10; 3], Matrix3x4::identity(), |_| 0.1);
//! let fog = smoke.add(Volume::build(&VolumeData { density, color: None, heat: None })?);
//!
//! let (eye, target) = (Point3::new(4.5, 4.5, 30.0), Point3::new(4.5, 4.5, 0.0));
//! let camera = Camera::look_at(eye, target, Vector3::y(), Projection::Perspective { fov_y: 0.7 });
//! let mut view = View::new(&gpu)?;
//! let probe = gpu.run(|rec| {
//!     view.record(rec, &mut smoke, &Shot::new(camera, [128, 128], &[Placement::new(fog)]))?;
//!     // Your own shaders would now take `view.bindings()`.
//!     view.probe(rec, &mut smoke, [64, 64])
//! })??;
//! let behind = probe.get().unwrap().samples.last().unwrap().transmittance;
//! assert!((behind - (-1.0_f32).exp()).abs() < 0.01);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Nothing here submits or waits. All commands are recorded outside a rendering scope; only the
//! host's own lookups run inside one. Any number of frames may be in flight, and a frame may record
//! any number of views.

mod error;
mod grid;
mod pipelines;
mod placement;
mod resizable;
mod shot;
mod store;
mod view;
mod volume;

pub use error::{Error, Result};
pub use grid::{BLOCK_SIDE, Block, Grid, VolumeData};
pub use placement::{MOST_PLACEMENTS, Placement, VolumeId};
pub use shot::{Depth, Light, Merge, Occluders, Quality, ShadowMap, Shot};
pub use store::{ShotFeatures, Smoke};
pub use view::{CurvePlot, CurveSample, PendingPlot, View};
pub use volume::Volume;

/// The GLSL include that reads a [`View`]'s curves, relative to the folder `glsl/`.
///
/// It defines `vec4 smoke_up_to(vec2 pixel, float view_depth)`, the light scattered towards the eye
/// and the transmittance, `vec4 smoke_up_to_infinity(vec2 pixel)`, a faster way to that for the sky,
/// and `float smoke_sun_transmittance(vec3 position_from_eye)`.
pub const LOOKUP_GLSL: &str = "smoke/lookup.glsl";
