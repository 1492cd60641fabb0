//! Makes a scene's hierarchies: by a bake of its models, or from a built file.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use farhaze_octree::{Bake, Hierarchy, World};
use farhaze_scene::fhz::StoredModels;
use farhaze_scene::{BuiltFile, Scene};
use farhaze_vk_core::Error::OutOfMemory;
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
                let open = |budget| Ok(Hierarchy::open(&self.gpu, file.reader.clone(), budget)?);
                return Ok((in_what_is_left(recipe.budget, open)?, false));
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
        let (mut world, instances) = (Some(world), &self.input.wait().placements.instances);
        let upload = |budget| {
            let world = world.take().map_or_else(|| World::new(&prototypes, instances), Ok)?;
            Ok(Hierarchy::within(&self.gpu, &prototypes, world, budget)?)
        };
        Ok((in_what_is_left(recipe.budget, upload)?, is_draft))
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

/// Halves the budget for as long as the device runs out, as it may when other programs hold memory.
fn in_what_is_left<T>(mut budget: u64, mut make: impl FnMut(u64) -> Result<T>) -> Result<T> {
    let mut shortage = None;
    loop {
        match make(budget) {
            Err(error @ Error::Device(OutOfMemory { .. })) if budget > 0 => shortage = Some(error),
            // A larger budget would not help, so that is not what the user is told.
            Err(error @ Error::OverBudget(_)) => return Err(shortage.unwrap_or(error)),
            Ok(made) if shortage.is_some() => {
                log::warn!("device memory is short, so scene data gets {} MiB", budget >> 20);
                return Ok(made);
            }
            outcome => return outcome,
        }
        budget /= 2;
    }
}

#[cfg(test)]
#[test]
fn a_device_that_runs_out_gets_a_smaller_budget_and_then_says_so() {
    let with_free = |free: u64, budget| {
        in_what_is_left(budget, |budget| match budget {
            ..10 => Err(Error::OverBudget(10)),
            bytes if bytes > free => Err(OutOfMemory { name: "pool".into(), bytes }.into()),
            bytes => Ok(bytes),
        })
    };
    assert!(matches!((with_free(900, 800), with_free(300, 800)), (Ok(800), Ok(200))));
    assert!(matches!(with_free(5, 800), Err(Error::Device(OutOfMemory { .. }))));
    assert!(matches!(with_free(900, 8), Err(Error::OverBudget(10))));
}
