//! Bakes a scene that is held in memory, through the cache. Nothing here needs a device.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use blake3::{Hash, Hasher};
use bytemuck::cast_slice;
use farhaze_octree::{Bake, BuildOptions, HashedModel, Model, Prototype, World};
use farhaze_scene::Scene;

use super::{Placements, bake_models, size_of_model};
use crate::cache::Cache;
use crate::error::Result;

/// A quicker bake than this is not worth a file.
const WORTH_CACHING: Duration = Duration::from_millis(20);
/// Nor is a world of fewer instances than this.
const MANY_INSTANCES: usize = 1024;

/// What every bake of a scene starts from.
pub struct BakeInput {
    pub placements: Placements,
    models: Vec<HashedModel<'static>>,
}

impl BakeInput {
    pub fn new(Scene { models, groups, instances, .. }: Scene) -> Self {
        let placements = Placements::new(models.len(), groups, instances);
        Self { placements, models: HashedModel::all(models.into_iter().map(Cow::Owned)) }
    }

    /// The prototypes, their world, and whether any is a draft. With `allows_drafts`, models that
    /// the cache lacks get the direct bake in place of `bake`.
    pub fn bake(
        &self,
        bake: Bake,
        cache: Option<&Cache>,
        allows_drafts: bool,
        report: impl Fn(f32) -> bool + Sync,
    ) -> Result<(Vec<Prototype>, World, bool)> {
        // Sorting geometry is about as quick as reading it back.
        let cache = cache.filter(|_| bake != Bake::GeometryOnly);
        let keys = cache.map(|_| self.keys(bake)).unwrap_or_default();
        let is_draft = AtomicBool::new(false);
        let entry = |index: usize| cache.map(|cache| (cache, &keys[index]));
        let obtain = |index: usize, model: &HashedModel, make: &dyn Fn() -> Result<Prototype>| {
            let read = |bytes: &[u8]| Prototype::from_bytes(bytes, model).ok();
            cached(entry(index), &is_draft, read, make, Prototype::to_bytes)
        };
        let make = |index, model: &HashedModel, options: BuildOptions| {
            obtain(index, model, &|| {
                is_draft.fetch_or(allows_drafts, Ordering::Relaxed);
                let bake = if allows_drafts { Bake::Direct } else { bake };
                Ok(Prototype::build(model, &BuildOptions { bake, ..options })?)
            })
        };
        let (mut prototypes, Placements { groups, instances, .. }) = (Vec::new(), &self.placements);
        let sizes: Vec<_> = self.models.iter().map(|model| size_of_model(model.model())).collect();
        let load = |batch: Range<usize>| Ok(self.models[batch].iter().map(Into::into).collect());
        bake_models(&sizes, &self.placements, u64::MAX, report, load, make, |_, prototype| {
            prototypes.push(prototype);
            Ok(())
        })?;
        for members in groups {
            let make = || Ok(Prototype::group(&prototypes, members)?);
            prototypes.push(obtain(prototypes.len(), &(&Model::default()).into(), &make)?);
        }
        let make = || Ok(World::new(&prototypes, instances)?);
        let read = |bytes: &[u8]| World::from_bytes(bytes).ok();
        let entry = entry(prototypes.len()).filter(|_| instances.len() >= MANY_INSTANCES);
        let world = cached(entry, &is_draft, read, make, World::to_bytes)?;
        cache.inspect(|cache| cache.trim());
        Ok((prototypes, world, is_draft.into_inner()))
    }

    /// Each prototype's name in the cache, and last the world's.
    fn keys(&self, bake: Bake) -> Vec<Hash> {
        let version = format!("{} {} {bake:?}", env!("CARGO_PKG_VERSION"), Prototype::VERSION);
        let mut keys = Vec::<Hash>::new();
        for (model, placements) in self.models.iter().zip(&self.placements.counts) {
            // A bake depends on its placements only through their order of magnitude.
            let recipe = format!("{version} {}", placements.max(&1).ilog2() / 4);
            keys.push(blake3::keyed_hash(&model.fingerprint(), recipe.as_bytes()));
        }
        // A key covers all that came before it, which says what its members' indices mean.
        let mut earlier = Hasher::new();
        keys.iter().for_each(|key| _ = earlier.update(key.as_bytes()));
        for members in self.placements.groups.iter().chain([&self.placements.instances]) {
            earlier.update(&members.len().to_le_bytes());
            for members in members.chunks(1024) {
                let prototypes: Vec<u32> = members.iter().map(|member| member.prototype).collect();
                let maps: Vec<_> =
                    members.iter().map(|member| member.world_from_model.data.0).collect();
                earlier.update(cast_slice(&prototypes)).update(cast_slice(&maps));
            }
            keys.push(earlier.update(version.as_bytes()).finalize());
        }
        keys
    }
}

/// What the cache's `entry` holds, or else what `make` gives. That is stored unless it is a draft.
fn cached<T>(
    entry: Option<(&Cache, &Hash)>,
    is_draft: &AtomicBool,
    read: impl FnOnce(&[u8]) -> Option<T>,
    make: impl FnOnce() -> Result<T>,
    write: impl FnOnce(&T) -> Vec<u8>,
) -> Result<T> {
    if let Some(known) = entry.and_then(|(cache, key)| read(&cache.get(key.as_bytes())?)) {
        return Ok(known);
    }
    let (start, made) = (Instant::now(), make()?);
    let is_worth_keeping = !is_draft.load(Ordering::Relaxed) && start.elapsed() > WORTH_CACHING;
    if let Some((cache, key)) = entry.filter(|_| is_worth_keeping) {
        cache.put(key.as_bytes(), &write(&made));
    }
    Ok(made)
}

#[cfg(test)]
mod tests {
    use farhaze_scene::demo::place;
    use farhaze_scene::demo::tree::{Species, grow_with};
    use nalgebra::Point3;

    use super::*;

    #[test]
    fn a_cached_world_is_the_same_and_is_not_used_once_an_instance_has_moved() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().into(), most_bytes: 1 << 30 };
        let world = |last_height: f64| {
            let height = |i: u32| if i == 1999 { last_height } else { 0.0 };
            let at = |i: u32| Point3::new((i % 50).into(), height(i), (i / 50).into());
            let instances = (0..2000).map(|i| place(0, at(i), 0.0, 1.0)).collect();
            let models = vec![grow_with(Species::Bush, 1, 50)];
            let input = BakeInput::new(Scene { models, instances, ..Scene::default() });
            input.bake(Bake::Direct, Some(&cache), false, |_| true).unwrap().1.to_bytes()
        };
        let first = world(0.0);
        assert!(world(0.0) == first && world(1.0) != first);
    }
}
