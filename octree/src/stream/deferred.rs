//! Trees of very many instances, which are read after the first frame. Until they have come, their
//! world cubes stand in for them at every distance.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use farhaze_glsl::octree::{InstanceRecord, InstanceTree, MOST_TREES};
use farhaze_vk_core::{Buffer, Recorder};

use super::loader::{PendingWords, read_job};
use super::{Archive, copy_of};
use crate::fhz::{self, Reader, Span, check};
use crate::pool::{Pool, Texel, texels_of};
use crate::world::moved_by;

/// A tree of fewer instances is read in a moment.
const LEAST_INSTANCES: u32 = 1 << 17;
/// The most that a frame uploads of them: 32 MiB.
const FRAME_TEXELS: usize = 2 << 20;

type Records = [InstanceTree; MOST_TREES as usize];

/// The crowded trees' boxes and instances, and the records that will show them.
#[derive(Default)]
pub(super) struct DeferredTrees {
    pool: Pool,
    /// Each one's place among the world's trees, and its record with addresses in `pool`.
    trees: Vec<(usize, InstanceTree)>,
    /// A bit for each of the world's crowds that stands in for one.
    crowds: u32,
}

/// Where they are in a file.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct DeferredSpan {
    /// What follows the rest of the world's pool, and then what replaces that pool's start.
    pub texels: Span,
    pub crowds: u64,
}

impl DeferredTrees {
    /// Takes them out of a world's `pool`, which has `count` trees and nothing else.
    pub fn split_off(pool: &mut Pool, count: u32) -> Self {
        let mut records: Records = pool.read(0);
        let (mut deferred, mut rest, mut crowd) = (Self::default(), Pool::default(), 0);
        rest.push(&records);
        for (index, tree) in records[..count as usize].iter_mut().enumerate() {
            let end = tree.instances + tree.count * texels_of::<InstanceRecord>();
            let has_crowd = tree.until < f32::MAX;
            let is_late = has_crowd && tree.count >= LEAST_INSTANCES;
            let home = if is_late { &mut deferred.pool } else { &mut rest };
            let boxes = home.push(&pool.0[tree.boxes as usize..end as usize]);
            *tree = InstanceTree { boxes, instances: boxes + tree.instances - tree.boxes, ..*tree };
            if is_late {
                deferred.trees.push((index, *tree));
                deferred.crowds |= 1 << crowd;
            }
            crowd += u32::from(has_crowd);
        }
        // The next tree is the crowd's, which has no geometry: a copy that ends at the eye is blank.
        for &(index, _) in &deferred.trees {
            records[index] = InstanceTree { until: 0.0, ..records[index + 1] };
        }
        rest.write(0, &records);
        *pool = rest;
        deferred
    }

    /// Writes them, to follow the rest of the `world` as it is now.
    pub fn write(
        mut self,
        writer: &mut fhz::Writer<impl std::io::Write + std::io::Seek>,
        world: &Pool,
    ) -> Result<DeferredSpan, fhz::Error> {
        let mut records: Records = world.read(0);
        for &(index, tree) in &self.trees {
            records[index] = moved_by(tree, world.end());
        }
        if !self.trees.is_empty() {
            self.pool.push(&records);
        }
        Ok(DeferredSpan { texels: writer.write(&self.pool.0)?, crowds: self.crowds.into() })
    }
}

impl DeferredSpan {
    /// What they add to the world's pool.
    pub fn texel_count(&self) -> u64 {
        self.texels.items.saturating_sub(RECORD_TEXELS as u64)
    }

    pub fn check(&self) -> Result<(), fhz::Error> {
        let is_sized = self.texels.items == 0 || (1..1 << 31).contains(&self.texel_count());
        check(is_sized, "its instances make no sense")
    }
}

const RECORD_TEXELS: usize = texels_of::<Records>() as usize;

/// Crowded trees on their way to the device.
pub(super) struct DeferredUpload {
    /// The prototypes of the world cubes that stand in for them.
    pub stand_ins: Vec<u32>,
    /// Nothing, once reading has failed.
    pub words: Option<PendingWords>,
    address: u32,
    uploaded: usize,
}

impl DeferredUpload {
    /// Starts to read any that there are. They follow the rest of the world's pool.
    pub fn start(reader: Arc<Reader>, archive: &Archive) -> Result<Option<Self>, fhz::Error> {
        let (stored, address) = (archive.directory.deferred, archive.world.end());
        if stored.texels.items == 0 {
            return Ok(None);
        }
        let words = PendingWords::default();
        let job = read_job::<Texel>(reader, stored.texels, &words);
        std::thread::Builder::new().name("instance reader".into()).spawn(job)?;
        let crowds = (0..MOST_TREES).filter(|crowd| stored.crowds >> crowd & 1 != 0);
        let stand_ins = crowds.map(|crowd| archive.infos.len() as u32 + crowd).collect();
        Ok(Some(Self { stand_ins, words: Some(words), address, uploaded: 0 }))
    }

    /// Uploads a frame's share of what has been read. Says whether that was the last.
    pub fn upload(&mut self, rec: &mut Recorder, world: &Buffer) -> Result<bool, fhz::Error> {
        let Some(words) = self.words.take_if(|words| words.get().is_some()) else {
            return Ok(false);
        };
        let all: &[Texel] = bytemuck::cast_slice(words.wait().as_ref().map_err(copy_of)?);
        let (texels, records) =
            all.split_last_chunk::<RECORD_TEXELS>().expect("its size was checked");
        self.words = Some(words.clone());
        let share = &texels[self.uploaded..texels.len().min(self.uploaded + FRAME_TEXELS)];
        let offset = (self.address as usize + self.uploaded) * size_of::<Texel>();
        rec.write_buffer(world, offset as u64, share);
        self.uploaded += share.len();
        let is_whole = self.uploaded == texels.len();
        if is_whole {
            // Later slots are for moving instances.
            let records: &Records = bytemuck::cast_ref(records);
            let fixed = records.iter().take_while(|tree| tree.count > 0).count().max(1);
            rec.write_buffer(world, 0, &records[..fixed]);
        }
        Ok(is_whole)
    }
}
