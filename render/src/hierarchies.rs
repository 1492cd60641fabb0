//! A scene's hierarchies, which a window has baked in the background.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::JoinHandle;

use farhaze_octree::{Hierarchy, Pipelines, fhz};

use crate::bake::{Baker, Recipe};
use crate::error::{Error, Result};
use crate::settings::{Lod, Settings};
use crate::shadows::{Shadows, SmokeMap};
use crate::surfaces::{Purpose, Surfaces, prepare_views};

/// One hierarchy, with the shadows that were drawn from it.
pub struct BakedScene {
    pub surfaces: Surfaces,
    pub shadows: Shadows,
    pub smoke_map: SmokeMap,
    lod: Lod,
    /// Whether a better bake is to replace it.
    is_draft: bool,
}

impl BakedScene {
    /// Whether a list has overflowed since the last call. Shadows that may lack geometry are dropped.
    pub fn take_overflow(&mut self) -> bool {
        let overflowed = self.surfaces.take_overflows();
        if overflowed.iter().any(|purpose| matches!(purpose, Purpose::Shadow(_))) {
            self.shadows.forget();
            self.smoke_map.forget();
        }
        if std::mem::take(&mut self.surfaces.shadows_lacked) {
            self.shadows.stale.mark_recent();
            self.smoke_map.mark_stale();
        }
        !overflowed.is_empty()
    }

    /// Whether pages are on their way that the last frame or its shadows lacked.
    pub fn awaits_pages(&mut self) -> bool {
        (self.surfaces.is_lacking || !self.shadows.stale.is_empty())
            && self.surfaces.hierarchy.poll_pages()
    }
}

/// A scene's hierarchies, one for each level-of-detail mode that has been asked for.
pub struct Hierarchies {
    baker: Arc<Baker>,
    pipelines: Pipelines,
    baked: Vec<BakedScene>,
    job: Option<(Lod, JoinHandle<Result<Hierarchy>>)>,
    /// Why a page could not be read, until that is reported, and whether any ever could not.
    read_error: Option<fhz::Error>,
    has_read_error: bool,
}

impl Hierarchies {
    pub fn new(baker: Baker) -> Self {
        Self {
            pipelines: Pipelines::new(&baker.gpu),
            baker: Arc::new(baker),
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
        if is_ready || self.job.is_some() || self.baker.is_empty {
            return Ok(());
        }

        // The smoke's share may grow a little without the hierarchy being made again.
        let budget = room.map_or(Hierarchy::default_budget(&self.baker.gpu), |room| {
            room.saturating_sub(taken / 4)
        });
        let recipe = Recipe { lod, cache: settings.cache.clone(), budget };
        if must_wait || self.baked.is_empty() {
            let explain = |error| match error {
                Error::OverBudget(needed) => Error::OverBudget(needed + taken + taken / 4),
                error => self.baker.blame(error),
            };
            let (hierarchy, is_draft) =
                self.baker.hierarchy(&recipe, !must_wait).map_err(explain)?;
            prepare_views(&self.pipelines, &hierarchy, settings)?;
            self.install(lod, hierarchy, is_draft)?;
            if !is_draft {
                return Ok(());
            }
        }
        let (baker, pipelines) = (self.baker.clone(), self.pipelines.clone());
        let settings = settings.clone();
        // On the shared pool, a screenshot or the next scene would wait for the whole bake. One core
        // is left to the window.
        let threads = (rayon::current_num_threads() - 1).max(1);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let pool = pool.map_err(|error| Error::Thread(std::io::Error::other(error)))?;
        let build = move || {
            let (hierarchy, _) = baker.hierarchy(&recipe, false)?;
            prepare_views(&pipelines, &hierarchy, &settings).map(|()| hierarchy)
        };
        let build = move || pool.install(build);
        let thread = std::thread::Builder::new().name("bake".into()).spawn(build);
        self.job = Some((lod, thread.map_err(Error::Thread)?));
        Ok(())
    }

    fn install(&mut self, lod: Lod, hierarchy: Hierarchy, is_draft: bool) -> Result<()> {
        let gpu = &self.baker.gpu;
        let surfaces = Surfaces::new(gpu, &self.pipelines, hierarchy, lod);
        let (shadows, smoke_map) = (Shadows::new(gpu)?, SmokeMap::new(gpu)?);
        self.baked.retain(|baked| baked.lod != lod);
        self.baked.push(BakedScene { surfaces, shadows, smoke_map, lod, is_draft });
        Ok(())
    }

    /// The hierarchy for `lod`, or another while that one is being baked. An empty scene has none.
    pub fn shown(&self, lod: Lod) -> Option<&BakedScene> {
        self.baked.iter().max_by_key(|baked| baked.lod == lod)
    }

    pub fn shown_mut(&mut self, lod: Lod) -> Option<&mut BakedScene> {
        self.all_mut().max_by_key(|baked| baked.lod == lod)
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut BakedScene> {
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
        self.read_error
            .take()
            .map_or(Ok(()), |error| Err(self.baker.blame(Error::Octree(error.into()))))
    }

    pub fn is_busy(&self) -> bool {
        self.job.is_some()
    }

    /// Whether [`Hierarchies::prepare`] has a bake to take in.
    pub fn has_finished(&self) -> bool {
        self.job.as_ref().is_some_and(|(_, job)| job.is_finished())
    }
}

impl Drop for Hierarchies {
    fn drop(&mut self) {
        self.baker.is_abandoned.store(true, Ordering::Relaxed);
        if let Some((_, job)) = self.job.take() {
            // It uses the device, so it must end before the program does. Its result is not wanted.
            let _ = job.join();
        }
    }
}
