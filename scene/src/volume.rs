//! Smoke and fire, and their placements.

use std::sync::Arc;

use farhaze_smoke::VolumeData;
use nalgebra::{Matrix3x4, Point3, Vector3};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::bounds::Bounds;
use crate::error::Error;

/// How fast a sequence plays unless its scene says otherwise.
pub const DEFAULT_FPS: f64 = 24.0;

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

impl VolumeSource {
    /// The box of its smoke, in its own space.
    pub fn bounds(&self) -> Option<Bounds> {
        match self {
            Self::Still(data) => Bounds::of_grid(&data.density),
            Self::Sequence(sequence) => sequence.bounds(),
            Self::Plume { .. } => {
                Some(Bounds { min: Point3::new(-0.5, 0.0, -0.5), max: Point3::new(0.5, 1.0, 0.5) })
            }
        }
    }
}

/// The frames of an animated volume.
pub trait VolumeSequence: std::fmt::Debug + Send + Sync {
    /// At least 1.
    fn frame_count(&self) -> usize;
    /// Reads one frame.
    fn load(&self, frame: usize) -> Result<VolumeData, Error>;
    /// How fast it plays.
    fn frames_per_second(&self) -> f64 {
        DEFAULT_FPS
    }
    /// A small stand-in, to show until the first frame has been read.
    fn preview(&self) -> Result<Option<VolumeData>, Error> {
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
    /// What it is made of.
    pub medium: Medium,
}

/// How a volume's voxels meet light. `.fhz` files store it under these names.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Medium {
    /// Multiplies the extinction.
    pub density: f32,
    /// Multiplies the scattering colour.
    pub color: [f32; 3],
    /// Henyey-Greenstein asymmetry, between -1 and 1.
    pub anisotropy: f32,
    /// Multiplies the glow of its heat grid, or of a plume's base.
    pub emission: f32,
}

impl Default for Medium {
    fn default() -> Self {
        Self { density: 1.0, color: [1.0; 3], anisotropy: 0.3, emission: 1.0 }
    }
}

impl PlacedVolume {
    /// A volume that stays where its source has it.
    pub fn new(source: VolumeSource, medium: Medium) -> Self {
        Self { source, world_from_local: Matrix3x4::identity(), velocity: Vector3::zeros(), medium }
    }
}

/// The first of `volumes` with each set of voxels, and for every volume an index into those.
pub fn distinct_sources(volumes: &[PlacedVolume]) -> (Vec<&PlacedVolume>, Vec<usize>) {
    let (mut firsts, mut known) = (Vec::new(), FxHashMap::default());
    let index_of = |volume @ &PlacedVolume { ref source, medium, .. }| {
        let voxels = match source {
            VolumeSource::Still(data) => (Arc::as_ptr(data).addr(), None),
            VolumeSource::Sequence(frames) => (Arc::as_ptr(frames).addr(), None),
            VolumeSource::Plume { seed } => (*seed as usize, Some(medium.emission > 0.0)),
        };
        *known.entry(voxels).or_insert_with(|| {
            firsts.push(volume);
            firsts.len() - 1
        })
    };
    let indices = volumes.iter().map(index_of).collect();
    (firsts, indices)
}
