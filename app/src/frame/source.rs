//! Where a scene's hierarchies come from: a bake of its models, or a built file.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use farhaze_octree::{Bake, Hierarchy};
use farhaze_vk_core::Gpu;
use indicatif::ProgressBar;

use super::Lod;
use crate::built::{BuiltFile, StoredModels};
use crate::cache::Cache;
use crate::prototypes::Blueprints;
use crate::scene::Scene;

/// What a background bake needs.
pub struct Source {
    pub gpu: Gpu,
    pub file: Option<Arc<BuiltFile>>,
    /// A file's are read only for what it has not baked.
    blueprints: OnceLock<Blueprints>,
    progress: ProgressBar,
}

/// One hierarchy to make.
pub struct Order {
    pub lod: Lod,
    pub cache: Option<Cache>,
    /// Bytes of device memory.
    pub budget: u64,
}

fn blueprints(scene: Scene, progress: &ProgressBar) -> Blueprints {
    Blueprints::new(scene.models, scene.groups, scene.instances, progress)
}

impl Source {
    /// Takes a scene's geometry.
    pub fn new(gpu: &Gpu, scene: Scene, progress: &ProgressBar) -> Self {
        let file = scene.built.clone();
        let blueprints = match &file {
            Some(file) => {
                if !Hierarchy::is_in(&file.reader) {
                    let name = file.name();
                    log::warn!(
                        "{name}: another release baked it, so it is baked again now; \
                         `farhaze build {name} -o {name}` makes it open at once"
                    );
                }
                OnceLock::new()
            }
            None => blueprints(scene, progress).into(),
        };
        Self { gpu: gpu.clone(), file, blueprints, progress: progress.clone() }
    }

    /// For messages.
    pub fn name(&self) -> String {
        self.file.as_ref().map_or("the scene".into(), |file| file.name())
    }

    pub fn is_empty(&self) -> bool {
        match &self.file {
            Some(file) => file.instances == 0,
            None => self.blueprints.get().is_none_or(|known| known.instances.is_empty()),
        }
    }

    /// Makes running bakes fail soon.
    pub fn abandon(&self) {
        self.blueprints.get().inspect(|blueprints| blueprints.abandon());
    }

    /// The hierarchy, and whether it is a draft.
    pub fn build(&self, order: &Order, allows_drafts: bool) -> Result<(Hierarchy, bool)> {
        match &self.file {
            Some(file) => self.open(file, order, allows_drafts).with_context(|| file.name()),
            None => self.bake(order, allows_drafts),
        }
    }

    fn open(
        &self,
        file: &Arc<BuiltFile>,
        order: &Order,
        allows_drafts: bool,
    ) -> Result<(Hierarchy, bool)> {
        // Its finest clusters are the original triangles.
        if matches!(order.lod, Lod::Auto | Lod::Off) && Hierarchy::is_in(&file.reader) {
            return Ok((Hierarchy::open(&self.gpu, file.reader.clone(), order.budget)?, false));
        }
        if self.blueprints.get().is_none() {
            let scene = StoredModels::new(file)?.into_scene()?;
            self.blueprints.get_or_init(|| blueprints(scene, &self.progress));
        }
        self.bake(order, allows_drafts)
    }

    fn bake(&self, order: &Order, allows_drafts: bool) -> Result<(Hierarchy, bool)> {
        let bake = match order.lod {
            Lod::Auto => Bake::Fitted,
            Lod::Off => Bake::GeometryOnly,
            Lod::Classic => Bake::Classic,
            Lod::Clusters => Bake::Clusters,
            Lod::Voxels => Bake::Voxels,
        };
        let blueprints = self.blueprints.wait();
        let built =
            blueprints.build(bake, order.cache.as_ref(), allows_drafts && bake == Bake::Fitted)?;
        let hierarchy = Hierarchy::within(&self.gpu, &built.prototypes, built.world, order.budget)?;
        Ok((hierarchy, built.is_draft))
    }
}
