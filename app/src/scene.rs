//! What importers and demos produce, and what the renderer is given.

mod bounds;
mod groups;

use std::sync::Arc;

use anyhow::{Result, ensure};
use farhaze_octree::{Instance, Model};
use farhaze_smoke::VolumeData;
use nalgebra::{Matrix3x4, Point3, Vector3};

use crate::built::BuiltFile;
pub use bounds::Bounds;
pub use groups::{FIRST_GROUP, Group, PerPrototype, compose, placed_total, position_of, ungroup};

/// How fast a sequence plays unless its scene says otherwise.
pub const DEFAULT_FPS: f64 = 24.0;

/// The full vertical angle, in degrees, of a camera that gives none.
pub const DEFAULT_FOV_Y: f64 = 40.0;

/// One world, on the host.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    /// Each becomes one prototype.
    pub models: Vec<Model>,
    /// Each becomes one prototype too, and is numbered from [`FIRST_GROUP`]. They lie at most
    /// three deep.
    pub groups: Vec<Group>,
    /// Placements of `models` and `groups`.
    pub instances: Vec<Instance>,
    /// In place of those three: geometry that stays in an `.fhz` file.
    pub built: Option<Arc<BuiltFile>>,
    /// Smoke and fire.
    pub volumes: Vec<PlacedVolume>,
    /// The scene's own sun.
    pub sun: Option<Sun>,
    /// The scene's own camera.
    pub camera: Option<Viewpoint>,
}

impl Scene {
    /// The sum of `each` over every placement of a model, up to `u64::MAX`.
    pub fn placed(&self, each: impl Fn(&Model) -> usize) -> u64 {
        placed_total(self.models.iter().map(each), &self.groups, &self.instances)
    }
}

/// The triangles of a model.
pub fn triangle_count(model: &Model) -> usize {
    model.meshes.iter().map(|mesh| mesh.triangles.len()).sum()
}

/// The atoms or points of a model.
pub fn sphere_count(model: &Model) -> usize {
    model.spheres.iter().map(|set| set.spheres.len()).sum()
}

/// Where a volume's voxels come from.
#[derive(Clone, Debug)]
pub enum VolumeSource {
    /// Grids that never change. Placements that share the `Arc` share its storage.
    Still(Arc<VolumeData>),
    /// One set of grids for each frame, read when it is needed.
    Sequence(Arc<dyn VolumeSequence>),
    /// A plume evolved on the device. It rises from the origin and fills x and z from -0.5 to 0.5
    /// and y from 0 to 1, with an extinction of about 1 in its core.
    Plume {
        /// Plumes with one seed share their voxels.
        seed: u32,
    },
}

/// The frames of an animated volume.
pub trait VolumeSequence: std::fmt::Debug + Send + Sync {
    /// At least 1.
    fn frame_count(&self) -> usize;
    /// Reads one frame.
    fn load(&self, frame: usize) -> Result<VolumeData>;
    /// How fast it plays.
    fn frames_per_second(&self) -> f64 {
        DEFAULT_FPS
    }
    /// A small stand-in, to show until the first frame has been read.
    fn preview(&self) -> Result<Option<VolumeData>> {
        Ok(None)
    }
    /// Roughly where its smoke goes, if that is known.
    fn bounds(&self) -> Option<Bounds> {
        None
    }
}

/// One placement of a volume.
#[derive(Clone, Debug)]
pub struct PlacedVolume {
    /// Its voxels.
    pub source: VolumeSource,
    /// Its place at time zero.
    pub world_from_local: Matrix3x4<f64>,
    /// World units a second.
    pub velocity: Vector3<f64>,
    /// Multiplies the extinction.
    pub density: f32,
    /// Multiplies the scattering colour.
    pub color: [f32; 3],
    /// Henyey-Greenstein asymmetry, between -1 and 1.
    pub anisotropy: f32,
    /// Multiplies the glow of its heat grid, or of a plume's base.
    pub emission: f32,
}

/// Placements with the same key share their voxels.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum VoxelsKey {
    Address(usize),
    Plume { seed: u32, burns: bool },
}

impl PlacedVolume {
    pub(crate) fn voxels_key(&self) -> VoxelsKey {
        match &self.source {
            VolumeSource::Still(data) => VoxelsKey::Address(Arc::as_ptr(data).addr()),
            VolumeSource::Sequence(frames) => VoxelsKey::Address(Arc::as_ptr(frames).addr()),
            VolumeSource::Plume { seed } => {
                VoxelsKey::Plume { seed: *seed, burns: self.emission > 0.0 }
            }
        }
    }

    /// The volume as its source describes it.
    pub fn new(source: VolumeSource) -> Self {
        Self {
            source,
            world_from_local: Matrix3x4::identity(),
            velocity: Vector3::zeros(),
            density: 1.0,
            color: [1.0; 3],
            anisotropy: 0.3,
            emission: 1.0,
        }
    }
}

/// The one directional light.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sun {
    /// Unit vector from the scene to the sun.
    pub direction: Vector3<f64>,
    /// Multiplies clear daylight.
    pub intensity: f32,
}

/// Clear daylight. Angles are in degrees, and the azimuth is a compass bearing: from -Z towards +X.
pub fn daylight(azimuth: f64, elevation: f64) -> Sun {
    let (around, up) = (azimuth.to_radians(), elevation.to_radians());
    let direction = Vector3::new(around.sin() * up.cos(), up.sin(), -around.cos() * up.cos());
    Sun { direction, intensity: 1.0 }
}

/// A pinhole camera, as in a camera path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewpoint {
    /// Where it is.
    pub eye: Point3<f64>,
    /// The point in the middle of the picture.
    pub target: Point3<f64>,
    /// Roughly the picture's up.
    pub up: Vector3<f64>,
    /// The full vertical angle in degrees.
    pub fov_y: f64,
}

impl Viewpoint {
    /// Fails unless it describes a camera.
    pub fn check(&self) -> Result<()> {
        let Self { eye, target, up, fov_y } = self;
        let forward = target - eye;
        ensure!(
            forward.norm().is_normal(),
            "its eye and target must be apart, by a finite distance"
        );
        ensure!(
            forward.normalize().cross(&up.normalize()).norm() > 1e-12,
            "its up must point across the line from eye to target"
        );
        ensure!(*fov_y > 0.0 && *fov_y < 180.0, "its fov_y must be between 0 and 180 degrees");
        Ok(())
    }
}
