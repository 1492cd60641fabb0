//! Hierarchies that keep on the device only what their views need.

use std::io::Cursor;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use farhaze_vk_core::{Gpu, Recorder};

use super::{Hierarchy, upload};
use crate::error::{Error, require};
use crate::fhz::{self, Reader, Writer};
use crate::materials::MaterialFeatures;
use crate::pool::Texel;
use crate::prototype::Prototype;
use crate::scene_pools::{ScenePools, most_texels};
use crate::stream::{Archive, Archiver, Need, PageTable, PageTargets, Streamer};
use crate::world::{Moving, World};

/// A streamed hierarchy needs two calls in each frame, which do nothing on any other:
/// [`Self::upload_pages`] before its views are recorded, and [`Self::request_pages`] after them.
impl Hierarchy {
    /// A budget that leaves half of the device's [spare memory](Gpu::spare_memory) to everything else.
    pub fn default_budget(gpu: &Gpu) -> u64 {
        gpu.spare_memory() / 2
    }

    /// Whether a file holds a hierarchy that [`Self::open`] can draw.
    pub fn is_in(reader: &Reader) -> bool {
        Archive::is_in(reader)
    }

    /// Streams what an [`Archiver`] wrote, in at most `budget` bytes of device memory. It reads
    /// the trees and the coarsest pages now, and other pages as views ask for them. Where there are
    /// over 131,000 instances of a size, they are read in the background, and their world cubes
    /// show until then.
    ///
    /// # Errors
    /// If the file is damaged or was baked by another release, or what is always resident exceeds
    /// the budget or the device.
    pub fn open(gpu: &Gpu, reader: Arc<Reader>, budget: u64) -> Result<Self, Error> {
        let mut archive = Archive::read(&reader)?;
        let (stream, atlases) = Streamer::new(gpu, reader, &mut archive, budget)?;
        let world_texels = archive.world_texels();
        let Archive { pool, world, infos, directory, .. } = archive;
        let (info, textures) = (directory.info, directory.textures);
        Ok(Self {
            moving: Moving::new(infos, info, directory.instance_count, world_texels),
            prototypes: upload(gpu, "octree/prototypes", &pool, stream.pool_texels)?,
            world: upload(gpu, "octree/world", &world, world_texels)?,
            atlases,
            pages: PageTable::new(gpu, stream.page_count)?,
            stream: Some(stream),
            id: Arc::default(),
            materials: MaterialFeatures { emissive: directory.emissive != 0, textures },
            info,
            classic: directory.classic != 0,
        })
    }

    /// As [`Self::new`], given the world of these prototypes, if the scene fits in `budget` bytes
    /// and in the device's pools. Otherwise it is streamed from a compressed copy in the host's memory.
    ///
    /// # Errors
    /// If the world was made from other prototypes, and as [`Self::new`] and [`Self::open`].
    pub fn within(
        gpu: &Gpu,
        prototypes: &[Prototype],
        world: World,
        budget: u64,
    ) -> Result<Self, Error> {
        let suits = world.made_from == Prototype::fingerprint_of(prototypes);
        require(suits, "the world is of other prototypes")?;
        let [pool, total] = ScenePools::estimate_bytes(prototypes, &world);
        if total <= budget && pool <= most_texels(gpu) * size_of::<Texel>() as u64 {
            return Self::whole(gpu, prototypes, world);
        }
        let (mut writer, mut archiver) =
            (Writer::new(Cursor::new(Vec::new()))?, Archiver::default());
        prototypes.iter().try_for_each(|prototype| archiver.add(&mut writer, prototype))?;
        archiver.finish_with(&mut writer, world)?;
        Self::open(gpu, Arc::new(Reader::new(writer.finish()?)?), budget)
    }

    fn streaming(&mut self) -> Option<(&mut Streamer, PageTargets<'_>)> {
        let (pool, atlases, table) = (self.prototypes.buffer(), &self.atlases, &self.pages);
        let targets = PageTargets { pool, world: self.world.buffer(), atlases, table };
        Some((self.stream.as_mut()?, targets))
    }

    /// The prototypes whose cubes stand in for instances that have not come.
    pub(crate) fn stand_ins(&self) -> &[u32] {
        self.stream.as_ref().map_or(&[], Streamer::stand_ins)
    }

    /// Uploads up to 8 MiB of the pages that have been read, and 32 MiB of instances, and starts to
    /// read more. It never waits. Call it outside a rendering scope.
    ///
    /// # Errors
    /// If the device has no memory for the transfer.
    pub fn upload_pages(&mut self, rec: &mut Recorder) -> Result<(), Error> {
        self.streaming().map_or(Ok(()), |(stream, targets)| stream.advance(rec, &targets))
    }

    /// Asks for the pages that the views recorded since the last call would have liked. Call it
    /// outside a rendering scope.
    ///
    /// # Errors
    /// If the device has no memory for the transfer.
    pub fn request_pages(&mut self, rec: &mut Recorder, need: Need) -> Result<(), Error> {
        self.streaming().map_or(Ok(()), |(stream, targets)| stream.report(rec, targets.table, need))
    }

    /// For a picture that must be complete: starts to read the pages that finished frames have
    /// lacked, as far as the budget allows. If any are on their way, the channel gets a message once
    /// [`Self::upload_read_pages`] has something to do. Recording again may then ask for more.
    ///
    /// ```
    /// # fn catch_up(gpu: &farhaze_vk_core::Gpu, hierarchy: &mut farhaze_octree::Hierarchy) -> Result<(), Box<dyn std::error::Error>> {
    /// while let Some(read) = hierarchy.read_needed_pages() {
    ///     read.recv()?;
    ///     gpu.run(|rec| hierarchy.upload_read_pages(rec))??;
    /// }
    /// # Ok(()) }
    /// ```
    pub fn read_needed_pages(&mut self) -> Option<Receiver<()>> {
        self.stream.as_mut()?.read_needed()
    }

    /// As [`Self::upload_pages`], but it takes all the pages that have been read, and starts no read.
    ///
    /// # Errors
    /// If the device has no memory for the transfer.
    pub fn upload_read_pages(&mut self, rec: &mut Recorder) -> Result<(), Error> {
        self.streaming().map_or(Ok(()), |(stream, targets)| stream.upload(rec, &targets, u64::MAX))
    }

    /// Starts to read what finished frames have asked for, and says whether any page is on its
    /// way. If so, another frame will show more.
    pub fn poll_pages(&mut self) -> bool {
        self.stream.as_mut().is_some_and(Streamer::is_busy)
    }

    /// If it is streamed: how many of its pages are on the device, and how many it has.
    pub fn pages(&self) -> Option<[u64; 2]> {
        let stream = self.stream.as_ref()?;
        Some([stream.resident_pages() as u64, stream.page_count as u64])
    }

    /// How many pages have been uploaded so far.
    pub fn uploaded_pages(&self) -> u64 {
        self.stream.as_ref().map_or(0, |stream| stream.arrivals)
    }

    /// Why a page could not be read. Coarser pages stand in for it from then on. Only the first
    /// failure is reported, once.
    pub fn take_read_error(&mut self) -> Option<fhz::Error> {
        self.stream.as_mut()?.failure.take()
    }
}
