//! Keeps the pages that views need on the device, within a budget.
//!
//! Shaders look each page up in a table, note how urgently they want it, and make do with coarser
//! pages if it is missing (`glsl/octree/pages.glsl`). The host reads those notes back, chooses what
//! fits, has it read in the background, and uploads a bounded amount each frame.

mod archive;
mod budget;
mod deferred;
mod loader;
mod paginate;
mod residency;
mod table;
mod upload;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use farhaze_glsl::octree::Vertex;
use farhaze_vk_core::{Buffer, Gpu, Image, Readback, Recorder};

pub(crate) use self::archive::Archive;
pub use self::archive::Archiver;
use self::deferred::DeferredUpload;
use self::loader::{PageLoader, PendingWords};
use self::residency::{NEEDED, Residency};
pub(crate) use self::table::PageTable;
use self::upload::PageUpload;
use crate::error::Error;
use crate::fhz::{self, Reader};
use crate::materials::PAGE_BYTES;
use crate::pool::{Texel, texels_of};

/// Pages go in the two atlases, or in the prototypes' pool.
const ARENAS: usize = 3;
const BULK: usize = 2;
/// The most that a frame uploads, and that is read ahead of the uploads.
const FRAME_BYTES: u64 = 8 << 20;
const READING_BYTES: u64 = 32 << 20;
/// A scene that fits its budget, and has no more pages than this, is read whole when it is opened.
const SMALL_BYTES: u64 = 96 << 20;
/// An error in what is seen counts this many times as much as one in its shadows.
const SEEN: f32 = 8.0;

fn unit_bytes(arena: usize) -> u64 {
    if arena == BULK { size_of::<Texel>() as u64 } else { PAGE_BYTES }
}

/// What some views were recorded for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// To be seen.
    Now,
    /// To light what is seen. If the budget is short, these give way first.
    Shadows,
    /// To find the pages that later frames may need. Those are read only if there is room to spare.
    Soon,
}

/// Where pages go.
pub(crate) struct PageTargets<'a> {
    pub pool: &'a Buffer,
    pub world: &'a Buffer,
    pub atlases: &'a [Image; 2],
    pub table: &'a PageTable,
}

struct Feedback {
    urgencies: Readback,
    need: Need,
    frame: u64,
}

pub(crate) struct Streamer {
    residency: Residency,
    loader: PageLoader,
    deferred: Option<DeferredUpload>,
    /// The texels of the pool, and the address at which its arena begins.
    pub pool_texels: u32,
    bulk_start: u32,
    pub page_count: usize,
    feedback: VecDeque<Feedback>,
    /// Frames begun, and the last one that has been heard from.
    frame: u64,
    feedback_frame: u64,
    /// Pages that have been placed so far.
    pub arrivals: u64,
    /// The first failure, until it is taken.
    pub failure: Option<fhz::Error>,
    has_failed: bool,
}

impl Streamer {
    /// Takes the archive's list of pages, reads those that are always resident, and makes the atlases.
    pub fn new(
        gpu: &Gpu,
        reader: Arc<Reader>,
        archive: &mut Archive,
        budget: u64,
    ) -> Result<(Self, [Image; 2]), Error> {
        let mut pages = std::mem::take(&mut archive.pages);
        let bulk_start = archive.pool.end().next_multiple_of(texels_of::<Vertex>());
        let texels = u64::from(bulk_start) + u64::from(archive.world_texels());
        let fixed = texels * unit_bytes(BULK) + 8 * (pages.len() as u64 + 1);
        let (atlases, capacities) = budget::share(gpu, &pages, bulk_start, fixed, budget)?;
        let total =
            |arena| pages.iter().filter(|p| p.arena == arena).map(|p| u64::from(p.size)).sum();
        let totals: [u64; ARENAS] = std::array::from_fn(total);
        let fits = (0..ARENAS).all(|arena| totals[arena] <= capacities[arena].into());
        if fits && (0..ARENAS).map(|i| totals[i] * unit_bytes(i)).sum::<u64>() <= SMALL_BYTES {
            pages.iter_mut().for_each(|page| (page.pinned, page.needs) = (true, Vec::new()));
        }

        let mut loader = PageLoader::new(reader.clone(), std::mem::take(&mut archive.offsets))?;
        let pinned = (0..).zip(&pages).filter(|(_, page)| page.pinned);
        pinned.for_each(|(number, page)| loader.start(number, page));
        let (page_count, mut residency) = (pages.len(), Residency::new(pages, &capacities));
        for read in &loader.reads {
            residency.begin(read.page);
            read.words.wait().as_ref().map_err(copy_of)?;
        }
        let stream = Self {
            deferred: DeferredUpload::start(reader, archive)?,
            residency,
            loader,
            pool_texels: bulk_start + capacities[BULK],
            bulk_start,
            page_count,
            feedback: VecDeque::new(),
            frame: 0,
            feedback_frame: 0,
            arrivals: 0,
            failure: None,
            has_failed: false,
        };
        Ok((stream, atlases))
    }

    /// Begins a frame.
    pub fn advance(&mut self, rec: &mut Recorder, targets: &PageTargets) -> Result<(), Error> {
        self.frame += 1;
        self.start_reads(0.0);
        self.upload(rec, targets, FRAME_BYTES)
    }

    /// Sends home what views have asked for since the last call.
    pub fn report(
        &mut self,
        rec: &mut Recorder,
        table: &PageTable,
        need: Need,
    ) -> Result<(), Error> {
        if !self.residency.is_complete() {
            let urgencies = rec.read_buffer(&table.requests)?;
            self.feedback.push_back(Feedback { urgencies, need, frame: self.frame });
            rec.fill_buffer(&table.requests, 0);
        }
        Ok(())
    }

    /// Starts to read all that finished frames needed, as far as it fits.
    pub fn read_needed(&mut self) -> Option<Receiver<()>> {
        let (has_pages, instances) = (self.start_reads(NEEDED), self.instances_on_their_way());
        (has_pages || instances.is_some()).then(|| self.loader.when_done(instances))
    }

    pub fn resident_pages(&self) -> usize {
        self.residency.resident
    }

    /// Whether pages are on their way.
    pub fn is_busy(&mut self) -> bool {
        self.start_reads(0.0) || self.instances_on_their_way().is_some()
    }

    /// The world cubes that must show at every distance, for want of their instances.
    pub fn stand_ins(&self) -> &[u32] {
        self.deferred.as_ref().map_or(&[], |deferred| &deferred.stand_ins)
    }

    fn instances_on_their_way(&self) -> Option<&PendingWords> {
        self.deferred.as_ref()?.words.as_ref()
    }

    fn fail(&mut self, error: &fhz::Error) {
        if !std::mem::replace(&mut self.has_failed, true) {
            self.failure = Some(copy_of(error));
        }
    }

    /// Starts to read the chosen pages of at least this urgency. Says if any read is under way.
    fn start_reads(&mut self, least_urgency: f32) -> bool {
        self.take_feedback();
        if self.residency.is_complete() {
            return false;
        }
        let mut bytes: u64 = self.loader.reads.iter().map(|read| read.bytes).sum();
        for (page, urgency) in self.residency.plan() {
            // Needed pages must never queue behind many guesses.
            let most = if urgency >= NEEDED { READING_BYTES } else { FRAME_BYTES / 2 };
            if urgency < least_urgency || bytes >= most {
                break;
            }
            if self.residency.begin(page) {
                self.loader.start(page, self.residency.page(page));
                bytes += self.loader.reads.back().map_or(0, |read| read.bytes);
            }
        }
        bytes > 0
    }

    fn take_feedback(&mut self) {
        while let Some(urgencies) =
            self.feedback.front().and_then(|first| first.urgencies.get::<f32>())
        {
            let Feedback { need, frame, .. } = self.feedback.pop_front().expect("it was just read");
            if std::mem::replace(&mut self.feedback_frame, frame) != frame {
                self.residency.fade();
            }
            let weigh = |urgency: f32| match need {
                Need::Now => SEEN * urgency,
                Need::Shadows => urgency,
                Need::Soon => 0.9 * urgency / (urgency + NEEDED),
            };
            self.residency.take_feedback(urgencies.into_iter().map(weigh));
        }
    }

    /// Uploads a frame's share of the instances that have been read, and up to `most` bytes of pages.
    pub fn upload(
        &mut self,
        rec: &mut Recorder,
        targets: &PageTargets,
        most: u64,
    ) -> Result<(), Error> {
        match self.deferred.as_mut().map(|deferred| deferred.upload(rec, targets.world)) {
            Some(Ok(true)) => (self.deferred, self.arrivals) = (None, self.arrivals + 1),
            Some(Err(error)) => self.fail(&error),
            _ => {}
        }
        let before = self.arrivals;
        let mut upload = PageUpload::new(targets, self.bulk_start);
        while let Some(read) = self.loader.reads.pop_front_if(|read| {
            let fits = upload.bytes + read.bytes <= most || self.residency.page(read.page).pinned;
            fits && read.words.get().is_some()
        }) {
            let mut moves = Vec::new();
            match read.words.get().expect("it is done") {
                Ok(words) => {
                    let Some(start) = self.residency.place(read.page, &mut moves) else { continue };
                    upload.slide(rec, &moves)?;
                    upload.write(rec, self.residency.page(read.page).arena, start, words);
                    self.arrivals += 1;
                }
                Err(error) => {
                    self.residency.fail(read.page);
                    self.fail(error);
                }
            }
        }
        if self.arrivals > before {
            upload.flush(rec);
            let entry = |page: u32| {
                let first =
                    if self.residency.page(page).arena == BULK { self.bulk_start } else { 1 };
                self.residency.start(page).map_or(0, |start| first + start)
            };
            let entries: Vec<u32> = (0..self.page_count as u32).map(entry).collect();
            rec.write_buffer(targets.table.starts.buffer(), 0, &entries);
        }
        Ok(())
    }
}

/// Reading a page fails only in these two ways, and an `io::Error` cannot be cloned.
fn copy_of(error: &fhz::Error) -> fhz::Error {
    match error {
        fhz::Error::Damaged(fault) => fhz::Error::Damaged(fault.clone()),
        other => std::io::Error::other(other.to_string()).into(),
    }
}
