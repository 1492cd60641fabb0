//! Turns a scene's volumes into calls of the smoke crate.

mod plot;
mod sequence;

use anyhow::Result;
pub use farhaze_smoke::{CurvePlot, Light, PendingPlot, ShadowMap};
use farhaze_smoke::{
    Depth, MOST_PLACEMENTS, Occluders, Placement, Shot, View, Volume, VolumeData, VolumeId,
};
use farhaze_vk_core::{Camera, Gpu, Image, Recorder, Resource};
use nalgebra::{Matrix3x4, Point3, Vector3};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub use self::plot::draw_plot;
use self::sequence::Player;
use crate::scene::{PlacedVolume, VolumeSource};

/// Voxels across a plume, on a software driver and on a GPU. Both fill whole bricks, at the two
/// finest levels.
const PLUME_VOXELS: (u32, u32) = (44, 92);

/// How smoke volumes become density curves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Merge {
    /// All volumes in one pass, into knots that store their own threshold
    #[default]
    Linear,
    /// The original linear merge: fixed thresholds, a volume at a time
    Classic,
    /// The original binary search for each fixed threshold
    Search,
    /// A ray march of every pixel
    March,
    /// A grid of frustum cells
    Froxels,
}

impl From<Merge> for farhaze_smoke::Merge {
    fn from(merge: Merge) -> Self {
        match merge {
            Merge::Linear => Self::Linear,
            Merge::Classic => Self::Classic,
            Merge::Search => Self::Search,
            Merge::March => Self::March,
            Merge::Froxels => Self::Froxels,
        }
    }
}

/// What the smoke needs to know of a frame.
pub struct SmokeFrame<'a> {
    /// The frame's camera.
    pub camera: Camera,
    /// In pixels.
    pub size: [u32; 2],
    /// In seconds.
    pub time: f64,
    /// The method.
    pub merge: Merge,
    /// View depth, infinite where there is no surface.
    pub opaque_depth: Option<&'a Image>,
    /// The depth at which the transmittance view reads the curves.
    pub stop_depth: Option<f32>,
    /// Whether to wait for a sequence's frame, or show the latest that has loaded.
    pub wait: bool,
    /// `None` for the unlit views.
    pub light: Option<Light<'a>>,
}

enum Voxels {
    Fixed(VolumeId),
    Playing(Player),
}

/// A [`PlacedVolume`] that does not keep the scene's grids in memory.
struct Placed {
    /// An index into [`Smoke::voxels`].
    voxels: usize,
    world_from_local: Matrix3x4<f64>,
    velocity: Vector3<f64>,
    density: f32,
    color: [f32; 3],
    anisotropy: f32,
    emission: f32,
}

/// A scene's smoke on the device.
pub struct Smoke {
    store: farhaze_smoke::Smoke,
    view: View,
    voxels: Vec<Voxels>,
    placed: Vec<Placed>,
    /// Sequences apart.
    is_animated: bool,
}

fn build(data: &VolumeData) -> Result<Volume> {
    let volume = Volume::build(data)?;
    if let count @ 1.. = volume.invalid_voxels() {
        log::warn!("{count} negative or non-finite densities count as empty");
    }
    Ok(volume)
}

impl Smoke {
    /// Builds the still volumes.
    pub fn new(gpu: &Gpu, volumes: &[PlacedVolume]) -> Result<Self> {
        if volumes.len() > MOST_PLACEMENTS {
            return Err(farhaze_smoke::Error::TooManyVolumes(volumes.len()).into());
        }
        let (mut indices, mut sources, mut placed) = (FxHashMap::default(), Vec::new(), Vec::new());
        for volume in volumes {
            let voxels = *indices.entry(volume.voxels_key()).or_insert_with(|| {
                sources.push(volume);
                sources.len() - 1
            });
            let &PlacedVolume {
                world_from_local,
                velocity,
                density,
                color,
                anisotropy,
                emission,
                ..
            } = volume;
            placed.push(Placed {
                voxels,
                world_from_local,
                velocity,
                density,
                color,
                anisotropy,
                emission,
            });
        }
        let built = sources.par_iter().filter_map(|volume| match &volume.source {
            VolumeSource::Still(data) => Some(build(data)),
            _ => None,
        });
        let mut built = built.collect::<Result<Vec<_>>>()?.into_iter();

        let mut store = farhaze_smoke::Smoke::new(gpu)?;
        let across = if gpu.info().is_software() { PLUME_VOXELS.0 } else { PLUME_VOXELS.1 };
        let add = |volume: &&PlacedVolume| {
            Ok(match &volume.source {
                VolumeSource::Still(_) => {
                    Voxels::Fixed(store.add(built.next().expect("one for each")))
                }
                VolumeSource::Sequence(frames) => Voxels::Playing(Player::new(frames.clone())),
                VolumeSource::Plume { seed } => {
                    Voxels::Fixed(store.add_plume(*seed, across, volume.emission > 0.0)?)
                }
            })
        };
        let voxels = sources.iter().map(add).collect::<Result<_>>()?;
        let is_still = |volume: &PlacedVolume| {
            !matches!(volume.source, VolumeSource::Plume { .. }) && volume.velocity.norm() == 0.0
        };
        let is_animated = !volumes.iter().all(is_still);
        Ok(Self { store, view: View::new(gpu)?, voxels, placed, is_animated })
    }

    /// Whether the picture changes with time.
    pub fn is_animated(&self) -> bool {
        let is_changing =
            |voxels: &Voxels| matches!(voxels, Voxels::Playing(player) if player.is_changing());
        self.is_animated || self.voxels.iter().any(is_changing)
    }

    /// The device memory of its voxels, curves and light.
    pub fn resident_bytes(&self) -> u64 {
        self.store.resident_bytes() + self.view.resident_bytes()
    }

    /// The least and greatest corner of a box around it, with the frames of sequences now shown.
    pub fn bounds(&self, time: f64) -> Option<[Point3<f64>; 2]> {
        self.store.bounds(&self.placements(time))
    }

    /// Moves the sequences to `time`. [`Smoke::record`] does this too; call it first to keep waiting
    /// for files out of a frame's time, and to have [`Smoke::bounds`] right.
    pub fn seek(&mut self, time: f64, wait: bool) -> Result<()> {
        self.voxels.iter_mut().try_for_each(|voxels| match voxels {
            Voxels::Playing(player) => player.seek(&mut self.store, time, wait),
            Voxels::Fixed(_) => Ok(()),
        })
    }

    /// Records the frame's curves.
    pub fn record(&mut self, rec: &mut Recorder, frame: &SmokeFrame) -> Result<()> {
        self.seek(frame.time, frame.wait)?;
        let placements = self.placements(frame.time);
        // A march keeps no curve to read a nearer depth from, so it must stop there.
        let far = frame.stop_depth.filter(|_| frame.merge == Merge::March);
        let shot = Shot {
            time: frame.time,
            occluders: frame.opaque_depth.map(|image| Occluders { image, depth: Depth::View }),
            far: far.unwrap_or(f32::INFINITY),
            light: frame.light,
            merge: frame.merge.into(),
            ..Shot::new(frame.camera, frame.size, &placements)
        };
        Ok(self.view.record(rec, &mut self.store, &shot)?)
    }

    /// What `smoke/lookup.glsl` declares.
    pub fn bindings(&self) -> Vec<(&'static str, Resource<'_>)> {
        self.view.bindings()
    }

    /// Records a plot of one pixel's curve in the last frame, for [`draw_plot`].
    pub fn probe(&mut self, rec: &mut Recorder, pixel: [u32; 2]) -> Result<PendingPlot> {
        Ok(self.view.probe(rec, &mut self.store, pixel)?)
    }

    fn placements(&self, time: f64) -> Vec<Placement> {
        let place = |placed: &Placed| {
            let volume = match &self.voxels[placed.voxels] {
                Voxels::Fixed(volume) => *volume,
                Voxels::Playing(player) => player.shown()?,
            };
            let &Placed { mut world_from_local, density, color, anisotropy, emission, .. } = placed;
            world_from_local.set_column(3, &(world_from_local.column(3) + placed.velocity * time));
            Some(Placement { volume, world_from_local, density, color, anisotropy, emission })
        };
        self.placed.iter().filter_map(place).collect()
    }
}

#[cfg(test)]
mod tests;
