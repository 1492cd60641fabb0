//! Turns a scene's volumes into calls of the smoke crate.

mod sequence;

use farhaze_scene::{Medium, PlacedVolume, VolumeSource, distinct_sources};
use farhaze_smoke::{MOST_PLACEMENTS, Placement, Shot, Smoke, View, Volume, VolumeData, VolumeId};
use farhaze_vk_core::{Gpu, Recorder};
use nalgebra::{Matrix3x4, Point3, Vector3};
use rayon::prelude::*;

use self::sequence::Player;
use crate::error::Result;

/// Voxels across a plume, on a software driver and on a GPU. Both fill whole bricks, at the two
/// finest levels.
const PLUME_VOXELS: (u32, u32) = (44, 92);

enum Voxels {
    Fixed(VolumeId),
    Playing(Player),
}

/// A [`PlacedVolume`] that does not keep the scene's grids in memory.
struct Placed {
    /// An index into [`Volumes::voxels`].
    voxels: usize,
    world_from_local: Matrix3x4<f64>,
    velocity: Vector3<f64>,
    medium: Medium,
}

/// A scene's smoke on the device.
pub struct Volumes {
    pub store: Smoke,
    pub view: View,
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

impl Volumes {
    /// Builds the still volumes.
    pub fn new(gpu: &Gpu, volumes: &[PlacedVolume]) -> Result<Self> {
        if volumes.len() > MOST_PLACEMENTS {
            return Err(farhaze_smoke::Error::TooManyVolumes(volumes.len()).into());
        }
        let (sources, indices) = distinct_sources(volumes);
        let place = |(volume, voxels): (&PlacedVolume, usize)| {
            let PlacedVolume { world_from_local, velocity, medium, .. } = *volume;
            Placed { voxels, world_from_local, velocity, medium }
        };
        let placed = volumes.iter().zip(indices).map(place).collect();
        let built = sources.par_iter().filter_map(|volume| match &volume.source {
            VolumeSource::Still(data) => Some(build(data)),
            _ => None,
        });
        let mut built = built.collect::<Result<Vec<_>>>()?.into_iter();

        let mut store = Smoke::new(gpu)?;
        let across = if gpu.info().is_software() { PLUME_VOXELS.0 } else { PLUME_VOXELS.1 };
        let add = |volume: &&PlacedVolume| {
            Ok(match &volume.source {
                VolumeSource::Still(_) => {
                    Voxels::Fixed(store.add(built.next().expect("one for each")))
                }
                VolumeSource::Sequence(frames) => Voxels::Playing(Player::new(frames.clone())),
                VolumeSource::Plume { seed } => {
                    Voxels::Fixed(store.add_plume(*seed, across, volume.medium.emission > 0.0)?)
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

    pub fn is_empty(&self) -> bool {
        self.placed.is_empty()
    }

    /// The device memory of its voxels, curves and light.
    pub fn resident_bytes(&self) -> u64 {
        if self.is_empty() { 0 } else { self.store.resident_bytes() + self.view.resident_bytes() }
    }

    /// The least and greatest corner of a box around it, with the frames of sequences now shown.
    pub fn bounds(&self, time: f64) -> Option<[Point3<f64>; 2]> {
        self.store.bounds(&self.placements(time))
    }

    /// Moves the sequences to `time`. Unless it may `wait`, they show the latest that has loaded.
    pub fn seek(&mut self, time: f64, wait: bool) -> Result<()> {
        self.voxels.iter_mut().try_for_each(|voxels| match voxels {
            Voxels::Playing(player) => player.seek(&mut self.store, time, wait),
            Voxels::Fixed(_) => Ok(()),
        })
    }

    /// Records the curves of `shot`, with these volumes in the place of its own.
    pub fn record(&mut self, rec: &mut Recorder, shot: &Shot) -> Result<()> {
        let placements = &self.placements(shot.time);
        Ok(self.view.record(rec, &mut self.store, &Shot { placements, ..*shot })?)
    }

    fn placements(&self, time: f64) -> Vec<Placement> {
        let place = |placed: &Placed| {
            let volume = match &self.voxels[placed.voxels] {
                Voxels::Fixed(volume) => *volume,
                Voxels::Playing(player) => player.shown()?,
            };
            let Medium { density, color, anisotropy, emission } = placed.medium;
            let mut world_from_local = placed.world_from_local;
            world_from_local.set_column(3, &(world_from_local.column(3) + placed.velocity * time));
            Some(Placement { volume, world_from_local, density, color, anisotropy, emission })
        };
        self.placed.iter().filter_map(place).collect()
    }
}
