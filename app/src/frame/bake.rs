//! Turns models into hierarchies: in parallel, through the cache, and in the background for a window.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::Result;
use blake3::{Hash, Hasher};
use farhaze_octree::{Bake, BuildOptions, Hierarchy, Instance, Model, Pipelines, Prototype};
use farhaze_vk_core::Gpu;
use indicatif::ProgressBar;
use rayon::prelude::*;

use super::fingerprint::fingerprints;
use super::shadows::{Shadows, SmokeMap};
use super::surfaces::{Purpose, Surfaces};
use super::{Lod, Settings};
use crate::cache::Cache;

/// A quicker bake than this is not worth a file.
const WORTH_CACHING: Duration = Duration::from_millis(20);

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
    pub fn new(
        gpu: &Gpu,
        models: Vec<Model>,
        instances: Vec<Instance>,
        progress: &ProgressBar,
    ) -> Self {
        let mut placements = vec![0; models.len()];
        instances.iter().for_each(|instance| placements[instance.prototype as usize] += 1);
        let source = Source {
            gpu: gpu.clone(),
            models,
            instances,
            placements,
            fingerprints: OnceLock::new(),
            progress: progress.clone(),
            is_abandoned: AtomicBool::new(false),
        };
        Self {
            source: Arc::new(source),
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
        if is_ready || self.job.is_some() || self.source.instances.is_empty() {
            return Ok(());
        }

        let bake = match lod {
            Lod::Auto => Bake::Fitted,
            Lod::Off => Bake::GeometryOnly,
            Lod::Classic => Bake::Classic,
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
        let build = move || Ok(source.build(bake, cache.as_ref(), false)?.0);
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
        self.source.is_abandoned.store(true, Ordering::Relaxed);
        if let Some((_, job)) = self.job.take() {
            // It uses the device, so it must end before the program does. Its result is not wanted.
            let _ = job.join();
        }
    }
}

/// What every bake of a scene starts from.
struct Source {
    gpu: Gpu,
    models: Vec<Model>,
    instances: Vec<Instance>,
    /// How many instances each model has.
    placements: Vec<u64>,
    fingerprints: OnceLock<Vec<Hash>>,
    progress: ProgressBar,
    is_abandoned: AtomicBool,
}

impl Source {
    /// With `allows_drafts`, models that the cache lacks get the direct bake; the flag that comes
    /// back says whether any did.
    fn build(
        &self,
        bake: Bake,
        cache: Option<&Cache>,
        allows_drafts: bool,
    ) -> Result<(Hierarchy, bool)> {
        // Sorting geometry is about as quick as reading it back.
        let cache = cache.filter(|_| bake != Bake::GeometryOnly);
        let hashes = cache.map(|_| self.fingerprints.get_or_init(|| fingerprints(&self.models)));
        self.progress.reset();
        self.progress.set_message(if allows_drafts { "Sketching models" } else { "Baking models" });
        self.progress.set_length(self.models.iter().map(effort).sum());

        let prototype = |index: usize| -> Result<(Prototype, bool)> {
            let entry =
                cache.zip(hashes.map(|hashes| key(&hashes[index], bake, self.placements[index])));
            let bytes = entry.and_then(|(cache, key)| cache.get(&key));
            if let Some(prototype) =
                bytes.and_then(|bytes| Prototype::from_bytes(&bytes, &self.models[index]).ok())
            {
                self.progress.inc(effort(&self.models[index]));
                return Ok((prototype, false));
            }
            let start = Instant::now();
            let prototype = self.bake(index, if allows_drafts { Bake::Direct } else { bake })?;
            if let Some((cache, key)) =
                entry.filter(|_| !allows_drafts && start.elapsed() > WORTH_CACHING)
            {
                cache.put(&key, &prototype.to_bytes());
            }
            Ok((prototype, allows_drafts))
        };
        let built: Result<Vec<_>> =
            (0..self.models.len()).into_par_iter().with_max_len(1).map(prototype).collect();
        cache.inspect(|cache| cache.trim());
        let (prototypes, drafts): (Vec<_>, Vec<_>) = built?.into_iter().unzip();
        Ok((Hierarchy::new(&self.gpu, &prototypes, &self.instances)?, drafts.contains(&true)))
    }

    fn bake(&self, index: usize, bake: Bake) -> Result<Prototype> {
        let (model, reported) = (&self.models[index], AtomicU64::new(0));
        let report = |share: f32| {
            let done = (f64::from(share) * effort(model) as f64) as u64;
            self.progress.inc(done.saturating_sub(reported.fetch_max(done, Ordering::Relaxed)));
            !self.is_abandoned.load(Ordering::Relaxed)
        };
        let options =
            BuildOptions { bake, placements: self.placements[index], progress: Some(&report) };
        let prototype = Prototype::build(model, &options)?;
        report(1.0);
        Ok(prototype)
    }
}

/// A model's share of the progress bar. Even a small one takes a while to fit.
fn effort(model: &Model) -> u64 {
    let triangles = model.meshes.iter().map(|mesh| mesh.triangles.len());
    let spheres = model.spheres.iter().map(|group| group.spheres.len());
    10_000 + triangles.chain(spheres).sum::<usize>() as u64
}

fn key(model: &Hash, bake: Bake, placements: u64) -> Hash {
    // A bake depends on its placements only through their order of magnitude.
    let recipe =
        (env!("CARGO_PKG_VERSION"), Prototype::VERSION, bake, placements.max(1).ilog2() / 4);
    Hasher::new().update(model.as_bytes()).update(format!("{recipe:?}").as_bytes()).finalize()
}
