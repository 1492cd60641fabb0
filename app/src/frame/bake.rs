//! A scene's hierarchies, which a window has baked in the background.

use std::sync::Arc;
use std::thread::JoinHandle;

use anyhow::Result;
use farhaze_octree::{Bake, Hierarchy, Pipelines};
use farhaze_vk_core::Gpu;

use super::shadows::{Shadows, SmokeMap};
use super::surfaces::{Purpose, Surfaces};
use super::{Lod, Settings};
use crate::cache::Cache;
use crate::prototypes::Blueprints;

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
        !overflowed.is_empty()
    }
}

/// A scene's hierarchies, one for each level-of-detail mode that has been asked for.
pub struct Bakery {
    source: Arc<Source>,
    pipelines: Pipelines,
    baked: Vec<Baked>,
    job: Option<(Lod, JoinHandle<Result<Hierarchy>>)>,
}

impl Bakery {
    pub fn new(gpu: &Gpu, blueprints: Blueprints) -> Self {
        Self {
            source: Arc::new(Source { gpu: gpu.clone(), blueprints }),
            pipelines: Pipelines::new(gpu),
            baked: Vec::new(),
            job: None,
        }
    }

    /// Takes in a finished bake, and starts or runs the one that `settings` need.
    pub fn prepare(&mut self, settings: &Settings) -> Result<()> {
        let (lod, cache) = (settings.lod, settings.cache.clone());
        let must_wait = !settings.interactive;
        if let Some((lod, job)) = self.job.take_if(|(_, job)| must_wait || job.is_finished()) {
            let hierarchy = job.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            self.install(lod, hierarchy, false)?;
        }
        let is_ready = self.baked.iter().any(|baked| baked.lod == lod && !baked.is_draft);
        if is_ready || self.job.is_some() || self.source.blueprints.instances.is_empty() {
            return Ok(());
        }

        let bake = match lod {
            Lod::Auto => Bake::Fitted,
            Lod::Off => Bake::GeometryOnly,
            Lod::Classic => Bake::Classic,
            Lod::Clusters => Bake::Clusters,
            Lod::Voxels => Bake::Voxels,
        };
        if must_wait || self.baked.is_empty() {
            let allows_drafts = !must_wait && bake == Bake::Fitted;
            let (hierarchy, is_draft) = self.source.build(bake, cache.as_ref(), allows_drafts)?;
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
        let build = move || pool.install(|| Ok(source.build(bake, cache.as_ref(), false)?.0));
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

    pub fn is_busy(&self) -> bool {
        self.job.is_some()
    }

    /// Whether [`Bakery::prepare`] has a bake to take in.
    pub fn has_finished(&self) -> bool {
        self.job.as_ref().is_some_and(|(_, job)| job.is_finished())
    }
}

impl Drop for Bakery {
    fn drop(&mut self) {
        self.source.blueprints.abandon();
        if let Some((_, job)) = self.job.take() {
            // It uses the device, so it must end before the program does. Its result is not wanted.
            let _ = job.join();
        }
    }
}

/// What a background bake needs.
struct Source {
    gpu: Gpu,
    blueprints: Blueprints,
}

impl Source {
    /// The hierarchy, and whether it is a draft.
    fn build(
        &self,
        bake: Bake,
        cache: Option<&Cache>,
        allows_drafts: bool,
    ) -> Result<(Hierarchy, bool)> {
        let built = self.blueprints.build(bake, cache, allows_drafts)?;
        let hierarchy = Hierarchy::new(&self.gpu, &built.prototypes, &self.blueprints.instances)?;
        Ok((hierarchy, built.is_draft))
    }
}
