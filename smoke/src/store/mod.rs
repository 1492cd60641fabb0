//! The voxels on the device.

mod atlas;
mod device_fill;
mod pages;
mod prepare;

use std::hash::{BuildHasher, RandomState};

use farhaze_glsl::smoke::TABLE_ROW;
use farhaze_vk_core::{ComputePipeline, Gpu, Recorder, Resource, Sampler, Shader, vk};
use nalgebra::Point3;
use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::grid::affine;
use crate::pipelines::{Pipelines, Variant};
use crate::placement::{Placement, VolumeId};
use crate::volume::{Bricks, Volume, VolumeLayout};
use atlas::BrickAtlas;
use device_fill::DeviceFill;
use pages::{PageTables, page_table};
pub use prepare::ShotFeatures;

/// What every [`View`](crate::View) shares: the volumes' voxels, in sparse atlases, and the pipelines.
pub struct Smoke {
    gpu: Gpu,
    pipelines: Pipelines,
    densities: BrickAtlas,
    tints: BrickAtlas,
    pages: PageTables,
    volumes: FxHashMap<VolumeId, StoredVolume>,
    waiting: Vec<VolumeUpload>,
    /// Counts changes, so that views know when their light is stale, and numbers the volumes. It
    /// starts at random, so that no two stores agree.
    pub(crate) revision: u64,
}

pub(crate) struct StoredVolume {
    pub layout: VolumeLayout,
    /// For each part, for each level, the index of its first page.
    pub first_pages: Vec<Vec<u32>>,
    /// How far the pages of colour and heat lie after those of density: 0 if there are none.
    pub tint_pages: u32,
    first_row: u32,
    /// In the atlases of densities and of tints.
    slots: [Vec<u32>; 2],
    fill: Option<DeviceFill>,
}

struct VolumeUpload {
    volume: VolumeId,
    pages: Vec<u32>,
    bricks: Vec<Vec<Bricks>>,
}

impl Smoke {
    /// No volumes. Pipelines are compiled by [`Smoke::prepare`], or else when they are first used.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self {
            gpu: gpu.clone(),
            pipelines: Pipelines::default(),
            densities: BrickAtlas::new(gpu, "smoke/densities", vk::Format::R16_SFLOAT)?,
            tints: BrickAtlas::new(gpu, "smoke/tints", vk::Format::R16G16B16A16_SFLOAT)?,
            pages: PageTables::new(gpu)?,
            volumes: FxHashMap::default(),
            waiting: Vec::new(),
            revision: RandomState::new().hash_one(()) >> 1,
        })
    }

    /// Takes a volume. Its voxels reach the device with the next commands that this crate records.
    pub fn add(&mut self, volume: Volume) -> VolumeId {
        self.insert(volume.layout, volume.bricks)
    }

    /// Frees a volume's bricks for others. Frames in flight still see it.
    pub fn remove(&mut self, volume: VolumeId) {
        if let Some(stored) = self.volumes.remove(&volume) {
            self.densities.release(&stored.slots[0]);
            self.tints.release(&stored.slots[1]);
            self.pages.release(stored.first_row);
            self.waiting.retain(|upload| upload.volume != volume);
        }
    }

    /// Records the upload of the volumes added so far. Recording a view does this too.
    pub fn upload(&mut self, rec: &mut Recorder) -> Result<()> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        rec.pass("smoke/upload", |rec| {
            self.densities.reserve(rec)?;
            self.tints.reserve(rec)?;
            self.pages.reserve(rec)?;
            for upload in self.waiting.drain(..) {
                let stored = &self.volumes[&upload.volume];
                self.pages.upload(rec, stored.first_row, &upload.pages);
                let levels = || upload.bricks.iter().flatten();
                let densities = levels().flat_map(|level| &level.densities);
                self.densities.upload(rec, &stored.slots[0], densities);
                self.tints.upload(rec, &stored.slots[1], levels().flat_map(|l| &l.tints));
            }
            Ok(())
        })
    }

    /// The device memory of the atlases and page tables. Views have their own besides.
    pub fn resident_bytes(&self) -> u64 {
        let all = [&self.densities.texels, &self.tints.texels, &self.pages.texels];
        all.iter().map(|texels| texels.image.bytes()).sum()
    }

    /// The least and greatest corner of a box around some placements, if they hold anything.
    pub fn bounds(&self, placements: &[Placement]) -> Option<[Point3<f64>; 2]> {
        let parts = placements.iter().filter_map(|p| Some((p, self.get(p.volume).ok()?)));
        let points = parts.flat_map(|(placement, stored)| {
            let world_from_local = affine(&placement.world_from_local);
            let parts = stored.layout.parts.iter();
            parts.flat_map(move |part| part.corners(&(world_from_local * part.local_from_voxel), 0))
        });
        points.map(|point| [point; 2]).reduce(|a, b| [a[0].inf(&b[0]), a[1].sup(&b[1])])
    }

    fn insert(&mut self, layout: VolumeLayout, bricks: Vec<Vec<Bricks>>) -> VolumeId {
        let count = bricks.iter().flatten().map(|level| level.keys.len()).sum();
        let density_slots = self.densities.allocate(count);
        let tint_slots = self.tints.allocate(if layout.tinted { count } else { 0 });

        let mut pages = Vec::new();
        let mut add_tables = |mut slots: &[u32]| -> Vec<Vec<u32>> {
            let parts = layout.parts.iter().zip(&bricks).map(|(part, levels)| {
                let tables = levels.iter().zip(0..).map(|(Bricks { keys, .. }, level)| {
                    let first = pages.len() as u32;
                    pages.extend(page_table(part.page_table_size(level), keys, slots));
                    slots = &slots[keys.len()..];
                    first
                });
                tables.collect()
            });
            parts.collect()
        };
        let mut first_pages = add_tables(&density_slots);
        let tint_pages = if tint_slots.is_empty() { 0 } else { add_tables(&tint_slots)[0][0] };
        let first_row = self.pages.allocate(&mut pages);
        first_pages.iter_mut().flatten().for_each(|first| *first += first_row * TABLE_ROW);

        self.revision += 1;
        let volume = VolumeId(self.revision);
        let (slots, fill) = ([density_slots, tint_slots], None);
        let stored = StoredVolume { layout, first_pages, tint_pages, first_row, slots, fill };
        self.volumes.insert(volume, stored);
        self.waiting.push(VolumeUpload { volume, pages, bricks });
        volume
    }

    pub(crate) fn get(&self, volume: VolumeId) -> Result<&StoredVolume> {
        self.volumes.get(&volume).ok_or(Error::UnknownVolume)
    }

    pub(crate) fn pipeline(&self, shader: &Shader, variant: Variant) -> Result<ComputePipeline> {
        self.pipelines.get(&self.gpu, shader, variant)
    }

    pub(crate) fn bindings(&self) -> [(&'static str, Resource<'_>); 3] {
        [
            ("densities", self.densities.texels.image.sampled(Sampler::LINEAR)),
            ("tints", self.tints.texels.image.sampled(Sampler::LINEAR)),
            ("pages", (&self.pages.texels.image).into()),
        ]
    }
}
