//! A scene's hierarchies, which a window has baked in the background.

use std::sync::Arc;
use std::thread::JoinHandle;

use anyhow::{Context, Result};
use farhaze_octree::{Hierarchy, Pipelines, fhz};

use super::shadows::{Shadows, SmokeMap};
use super::source::{Order, Source};
use super::surfaces::{Purpose, Surfaces};
use super::{Lod, Settings};

/// One hierarchy, with the shadows that were drawn from it.
pub struct Baked {
    pub surfaces: Surfaces,
    pub shadows: Shadows,
    pub smoke_map: SmokeMap,
    lod: Lod,
    /// Whether a better bake is to replace it.
    is_draft: bool,
}

impl Baked {
    /// Whether a list has overflowed since the last call. Shadows that may lack geometry are dropped.
    pub fn take_overflow(&mut self) -> bool {
        let overflowed = self.surfaces.take_overflows();
        if overflowed.contains(&Purpose::Shadow) {
            self.shadows.forget();
            self.smoke_map = SmokeMap::new();
        }
        if std::mem::take(&mut self.surfaces.shadows_lacked) {
            self.shadows.doubts.raise();
            self.smoke_map.doubt();
        }
        !overflowed.is_empty()
    }

    /// Whether pages are on their way that the last frame or its shadows lacked.
    pub fn awaits_pages(&mut self) -> bool {
        (self.surfaces.is_lacking || !self.shadows.doubts.is_empty())
            && self.surfaces.hierarchy.poll_pages()
    }
}

/// A scene's hierarchies, one for each level-of-detail mode that has been asked for.
pub struct Bakery {
    source: Arc<Source>,
    pipelines: Pipelines,
    baked: Vec<Baked>,
    job: Option<(Lod, JoinHandle<Result<Hierarchy>>)>,
    /// Why a page could not be read, until that is reported, and whether any ever could not.
    read_error: Option<fhz::Error>,
    has_read_error: bool,
}

impl Bakery {
    pub fn new(source: Source) -> Self {
        Self {
            pipelines: Pipelines::new(&source.gpu),
            source: Arc::new(source),
            read_error: None,
            has_read_error: false,
            baked: Vec::new(),
            job: None,
        }
    }

    /// Takes in a finished bake, and starts or runs the one that `settings` need. Other data
    /// has `taken` some bytes of their budget.
    pub fn prepare(&mut self, settings: &Settings, taken: u64) -> Result<()> {
        let (lod, must_wait) = (settings.lod, !settings.interactive);
        if let Some((lod, job)) = self.job.take_if(|(_, job)| must_wait || job.is_finished()) {
            let hierarchy = job.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            self.install(lod, hierarchy, false)?;
        }
        let room = settings.memory.map(|allowed| allowed.saturating_sub(taken));
        self.baked.retain(|baked| {
            room.is_none_or(|room| baked.surfaces.hierarchy.resident_bytes() <= room)
        });
        let is_ready = self.baked.iter().any(|baked| baked.lod == lod && !baked.is_draft);
        if is_ready || self.job.is_some() || self.source.is_empty() {
            return Ok(());
        }

        // The smoke's share may grow a little without the hierarchy being made again.
        let budget = room.map_or(Hierarchy::default_budget(&self.source.gpu), |room| {
            room.saturating_sub(taken / 4)
        });
        let order = Order { lod, cache: settings.cache.clone(), budget };
        if must_wait || self.baked.is_empty() {
            let (hierarchy, is_draft) = self
                .source
                .build(&order, !must_wait)
                .map_err(|error| explain(error, &self.source.name(), taken))?;
            self.install(lod, hierarchy, is_draft)?;
            if !is_draft {
                return Ok(());
            }
        }
        let source = self.source.clone();
        // On the shared pool, a screenshot or the next scene would wait for the whole bake. One core
        // is left to the window.
        let threads = (rayon::current_num_threads() - 1).max(1);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        let build = move || pool.install(|| Ok(source.build(&order, false)?.0));
        self.job = Some((lod, std::thread::Builder::new().name("bake".into()).spawn(build)?));
        Ok(())
    }

    fn install(&mut self, lod: Lod, hierarchy: Hierarchy, is_draft: bool) -> Result<()> {
        let gpu = &self.source.gpu;
        let surfaces = Surfaces::new(gpu, &self.pipelines, hierarchy, lod);
        let (shadows, smoke_map) = (Shadows::new(gpu)?, SmokeMap::new());
        self.baked.retain(|baked| baked.lod != lod);
        self.baked.push(Baked { surfaces, shadows, smoke_map, lod, is_draft });
        Ok(())
    }

    /// The hierarchy for `lod`, or another while that one is being baked. An empty scene has none.
    pub fn shown(&self, lod: Lod) -> Option<&Baked> {
        self.baked.iter().max_by_key(|baked| baked.lod == lod)
    }

    pub fn shown_mut(&mut self, lod: Lod) -> Option<&mut Baked> {
        self.all_mut().max_by_key(|baked| baked.lod == lod)
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Baked> {
        self.baked.iter_mut()
    }

    /// Whether a page of a built file has ever failed to be read.
    pub fn has_read_error(&mut self) -> bool {
        let failure = self.all_mut().find_map(|baked| baked.surfaces.hierarchy.take_read_error());
        if failure.is_some() && !std::mem::replace(&mut self.has_read_error, true) {
            self.read_error = failure;
        }
        self.has_read_error
    }

    /// Fails once if so.
    pub fn check_reads(&mut self) -> Result<()> {
        self.has_read_error();
        let failure = self.read_error.take().map_or(Ok(()), Err);
        failure.with_context(|| {
            format!("{}: some of it cannot be read, and is drawn coarser", self.source.name())
        })
    }

    pub fn is_busy(&self) -> bool {
        self.job.is_some()
    }

    /// Whether [`Bakery::prepare`] has a bake to take in.
    pub fn has_finished(&self) -> bool {
        self.job.as_ref().is_some_and(|(_, job)| job.is_finished())
    }
}

/// Adds what to do about a budget that is too small, given what volumes have `taken` of it.
fn explain(error: anyhow::Error, name: &str, taken: u64) -> anyhow::Error {
    match error.downcast_ref() {
        Some(farhaze_octree::Error::OverBudget { needed, .. }) => {
            let least = (needed + taken + taken / 4).div_ceil(1 << 20);
            anyhow::anyhow!("the coarsest form of {name} needs --memory {least} or more")
        }
        _ => error,
    }
}

impl Drop for Bakery {
    fn drop(&mut self) {
        self.source.abandon();
        if let Some((_, job)) = self.job.take() {
            // It uses the device, so it must end before the program does. Its result is not wanted.
            let _ = job.join();
        }
    }
}
