//! Makes a scene's hierarchies: by a bake of its models, or from a built file.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use farhaze_octree::{Bake, Hierarchy};
use farhaze_scene::fhz::StoredModels;
use farhaze_scene::{BuiltFile, Scene};
use farhaze_vk_core::Gpu;

use super::Progress;
use super::cached::BakeInput;
use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::settings::Lod;

/// A scene's geometry, which a bake on another thread may share.
pub struct Baker {
    pub gpu: Gpu,
    pub is_empty: bool,
    /// Makes running and later bakes fail soon.
    pub is_abandoned: AtomicBool,
    file: Option<Arc<BuiltFile>>,
    /// A file's is read only for what it has not baked.
    input: OnceLock<BakeInput>,
    progress: Box<dyn Fn(Progress) + Send + Sync>,
}

/// Which hierarchy to make.
pub struct Recipe {
    pub lod: Lod,
    pub cache: Option<Cache>,
    /// Bytes of device memory.
    pub budget: u64,
}

impl Baker {
    pub fn new(gpu: &Gpu, scene: Scene, progress: Box<dyn Fn(Progress) + Send + Sync>) -> Self {
        let file = scene.built.clone();
        if let Some(file) = file.as_ref().filter(|file| !Hierarchy::is_in(&file.reader)) {
            let name = file.path.display();
            log::warn!(
                "{name}: another release baked it, so it is baked again now; \
                 `farhaze build {name} -o {name}` makes it open at once"
            );
        }
        let is_empty = file.as_ref().map_or(scene.instances.is_empty(), |file| file.instances == 0);
        let input = if file.is_some() { OnceLock::new() } else { BakeInput::new(scene).into() };
        Self { gpu: gpu.clone(), is_empty, is_abandoned: false.into(), file, input, progress }
    }

    /// The hierarchy, and whether it is a draft.
    pub fn hierarchy(&self, recipe: &Recipe, allows_drafts: bool) -> Result<(Hierarchy, bool)> {
        if let Some(file) = &self.file {
            // Its finest clusters are the original triangles.
            if matches!(recipe.lod, Lod::Auto | Lod::Off) && Hierarchy::is_in(&file.reader) {
                return Ok((
                    Hierarchy::open(&self.gpu, file.reader.clone(), recipe.budget)?,
                    false,
                ));
            }
            if self.input.get().is_none() {
                let scene = StoredModels::new(file)?.into_scene()?;
                self.input.get_or_init(|| BakeInput::new(scene));
            }
        }
        let bake = match recipe.lod {
            Lod::Auto => Bake::Fitted,
            Lod::Off => Bake::GeometryOnly,
            Lod::Classic => Bake::Classic,
            Lod::Clusters => Bake::Clusters,
            Lod::Voxels => Bake::Voxels,
        };
        let allows_drafts = allows_drafts && bake == Bake::Fitted;
        let task = if allows_drafts { "Sketching models" } else { "Baking models" };
        let report = |done| {
            (self.progress)(Progress { task, done });
            !self.is_abandoned.load(Ordering::Relaxed)
        };
        let (prototypes, world, is_draft) =
            self.input.wait().bake(bake, recipe.cache.as_ref(), allows_drafts, report)?;
        Ok((Hierarchy::within(&self.gpu, &prototypes, world, recipe.budget)?, is_draft))
    }

    /// Puts the octree's error down to the built file, if there is one.
    pub fn blame(&self, error: Error) -> Error {
        match (error, &self.file) {
            (Error::Octree(cause), Some(file)) => {
                farhaze_scene::Error::new(&file.path, cause).into()
            }
            (error, _) => error,
        }
    }
}
