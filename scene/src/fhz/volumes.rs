//! Reads a file's volumes. A sequence's frames are read when they are needed.

use std::sync::Arc;

use anyhow::{Context, Result};
use farhaze_octree::fhz::Item;
use farhaze_smoke::{Grid, VolumeData};
use nalgebra::Matrix3x4;

use super::{checked_box, in_range, schema, sound};
use crate::bounds::Bounds;
use crate::error::Error;
use crate::limits;
use crate::scene::BuiltFile;
use crate::volume::{PlacedVolume, VolumeSequence, VolumeSource};

/// OpenVDB counts voxels in signed words, and a block is eight wide.
const FARTHEST_BLOCK: u32 = 1 << 28;

pub fn read(
    built: &Arc<BuiltFile>,
    voxels: Vec<schema::Voxels>,
    volumes: &[schema::Volume],
) -> Result<Vec<PlacedVolume>> {
    limits::VOLUMES.check(volumes.len().max(voxels.len()))?;
    let sources =
        voxels.into_iter().map(|stored| source(built, stored)).collect::<Result<Vec<_>>>()?;
    let place = |&schema::Volume { voxels, world_from_local, velocity, medium }| {
        let mut factors = medium.color.into_iter().chain([medium.density, medium.emission]);
        let is_usable = factors.all(|factor| (0.0..=f32::MAX).contains(&factor))
            && medium.anisotropy.abs() <= 1.0
            && in_range(world_from_local.iter().chain(&velocity));
        sound(is_usable && voxels < sources.len(), "a volume makes no sense")?;
        let world_from_local = Matrix3x4::from_column_slice(&world_from_local);
        let (source, velocity) = (sources[voxels].clone(), velocity.into());
        Ok(PlacedVolume { source, world_from_local, velocity, medium })
    };
    volumes.iter().map(place).collect()
}

fn source(built: &Arc<BuiltFile>, stored: schema::Voxels) -> Result<VolumeSource> {
    Ok(match stored {
        schema::Voxels::Still(stored) => VolumeSource::Still(Arc::new(grids(built, &stored)?)),
        schema::Voxels::Plume { seed } => VolumeSource::Plume { seed },
        schema::Voxels::Sequence { frames, fps, bounds, preview } => {
            sound(!frames.is_empty() && fps > 0.0, "a sequence makes no sense")?;
            let (built, bounds) = (built.clone(), checked_box(bounds)?);
            VolumeSource::Sequence(Arc::new(Sequence { built, frames, fps, bounds, preview }))
        }
    })
}

fn grids(built: &BuiltFile, stored: &schema::Grids) -> Result<VolumeData> {
    Ok(VolumeData {
        density: grid(built, &stored.density)?,
        color: stored.color.as_ref().map(|color| grid(built, color)).transpose()?,
        heat: stored.heat.as_ref().map(|heat| grid(built, heat)).transpose()?,
    })
}

fn grid<T: Item>(built: &BuiltFile, stored: &schema::Grid) -> Result<Grid<T>> {
    let is_whole = stored.blocks[1].checked_mul(512) == Some(stored.voxels[1]);
    sound(is_whole && in_range(&stored.local_from_index), "a grid makes no sense")?;
    limits::VOXELS.check_with_memory(stored.voxels[1].try_into()?, 2 * size_of::<T>())?;
    let (keys, voxels): (Vec<[i32; 3]>, Vec<T>) =
        (built.array(stored.blocks)?, built.array(stored.voxels)?);
    sound(
        keys.as_flattened().iter().all(|key| key.unsigned_abs() < FARTHEST_BLOCK),
        "a block is too far out",
    )?;
    let blocks = keys.into_iter().zip(voxels.as_chunks().0.iter().map(|block| Box::new(*block)));
    Ok(Grid {
        blocks: blocks.collect(),
        local_from_index: Matrix3x4::from_column_slice(&stored.local_from_index),
    })
}

#[derive(Debug)]
struct Sequence {
    built: Arc<BuiltFile>,
    frames: Vec<schema::Grids>,
    fps: f64,
    bounds: Option<Bounds>,
    preview: Option<Box<schema::Grids>>,
}

impl VolumeSequence for Sequence {
    fn frame_count(&self) -> usize {
        self.frames.len()
    }

    fn load(&self, frame: usize) -> Result<VolumeData, Error> {
        let stored = self.frames.get(frame).context("the sequence has no such frame");
        self.built.named(|| grids(&self.built, stored?))
    }

    fn preview(&self) -> Result<Option<VolumeData>, Error> {
        let read = |stored| self.built.named(|| grids(&self.built, stored));
        self.preview.as_deref().map(read).transpose()
    }

    fn frames_per_second(&self) -> f64 {
        self.fps
    }

    fn bounds(&self) -> Option<Bounds> {
        self.bounds
    }
}
