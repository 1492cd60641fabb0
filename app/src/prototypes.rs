//! Turns a scene's models and groups into prototypes, and its instances into a world: in parallel,
//! and through the cache. Nothing here needs a device.

mod fingerprint;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use blake3::{Hash, Hasher};
use bytemuck::cast_slice;
use farhaze_octree::{Bake, BuildOptions, Instance, Model, Prototype, World};
use indicatif::ProgressBar;
use rayon::prelude::*;

use self::fingerprint::fingerprints;
use crate::cache::Cache;
use crate::scene::{Group, position_of, sphere_count, triangle_count};

/// A quicker bake than this is not worth a file.
const WORTH_CACHING: Duration = Duration::from_millis(20);
/// Nor is a world of fewer instances than this.
const MANY_INSTANCES: usize = 1024;

/// Even the smallest model takes as long to fit as this many triangles do.
pub const LEAST_EFFORT: u64 = 10_000;

/// What every bake of a scene starts from. Prototypes are numbered as the octree wants them: the
/// models, then the groups.
pub struct Blueprints {
    /// The placements in the world.
    pub instances: Vec<Instance>,
    models: Vec<Model>,
    groups: Vec<Group>,
    /// How often each prototype is placed, in groups or not.
    placements: Vec<u64>,
    /// A hash of each model.
    fingerprints: OnceLock<Vec<Hash>>,
    progress: ProgressBar,
    is_abandoned: AtomicBool,
}

/// A bake's result.
pub struct Built {
    /// One for each model, then one for each group.
    pub prototypes: Vec<Prototype>,
    /// Their placements.
    pub world: World,
    /// Whether any is a draft.
    pub is_draft: bool,
}

/// Makes instances name groups as the octree does, and returns how often each prototype is placed.
pub fn number_prototypes(
    model_count: usize,
    groups: &mut [Group],
    instances: &mut Vec<Instance>,
) -> Vec<u64> {
    let mut placements = vec![0u64; model_count + groups.len()];
    // A group is only ever placed by the world or by later groups.
    for index in (0..=groups.len()).rev() {
        let times = placements.get(model_count + index).copied().unwrap_or(1);
        for member in groups.get_mut(index).unwrap_or(instances) {
            let position = position_of(member.prototype, model_count);
            member.prototype = position as u32;
            placements[position] = placements[position].saturating_add(times);
        }
    }
    placements
}

/// Turns the share of a bake that is done into steps of a bar, of which it has `effort`.
pub fn reporter(progress: &ProgressBar, effort: u64) -> impl Fn(f32) + Sync {
    let reported = AtomicU64::new(0);
    move |share| {
        let done = (f64::from(share) * effort as f64) as u64;
        progress.inc(done.saturating_sub(reported.fetch_max(done, Ordering::Relaxed)));
    }
}

impl Blueprints {
    /// Takes those fields of a scene. `progress` follows every bake.
    pub fn new(
        models: Vec<Model>,
        mut groups: Vec<Group>,
        mut instances: Vec<Instance>,
        progress: &ProgressBar,
    ) -> Self {
        let placements = number_prototypes(models.len(), &mut groups, &mut instances);
        let (fingerprints, is_abandoned) = Default::default();
        let progress = progress.clone();
        Self { instances, models, groups, placements, fingerprints, progress, is_abandoned }
    }

    /// With `allows_drafts`, models that the cache lacks get the direct bake in place of `bake`.
    pub fn build(&self, bake: Bake, cache: Option<&Cache>, allows_drafts: bool) -> Result<Built> {
        // Sorting geometry is about as quick as reading it back.
        let cache = cache.filter(|_| bake != Bake::GeometryOnly);
        let keys = cache.map(|_| self.keys(bake)).unwrap_or_default();
        let is_draft = AtomicBool::new(false);
        let entry = |index: usize| cache.map(|cache| (cache, &keys[index]));
        let obtain = |index: usize, model: &Model, make: &dyn Fn() -> Result<Prototype>| {
            let read = |bytes: &[u8]| Prototype::from_bytes(bytes, model).ok();
            cached(entry(index), &is_draft, read, make, Prototype::to_bytes)
        };

        self.progress.reset();
        self.progress.set_message(if allows_drafts { "Sketching models" } else { "Baking models" });
        self.progress.set_length(self.models.iter().map(effort).sum());
        let of_model = |(index, model): (usize, &Model)| {
            let advance = reporter(&self.progress, effort(model));
            let report = |share: f32| {
                advance(share);
                !self.is_abandoned.load(Ordering::Relaxed)
            };
            let prototype = obtain(index, model, &|| {
                is_draft.fetch_or(allows_drafts, Ordering::Relaxed);
                let bake = if allows_drafts { Bake::Direct } else { bake };
                let (placements, progress) = (self.placements[index], Some(&report as _));
                Ok(Prototype::build(model, &BuildOptions { bake, placements, progress })?)
            });
            report(1.0);
            prototype
        };
        let models = self.models.par_iter().enumerate().with_max_len(1);
        let mut prototypes = models.map(of_model).collect::<Result<Vec<_>>>()?;
        for members in &self.groups {
            let make = || Ok(Prototype::group(&prototypes, members)?);
            prototypes.push(obtain(prototypes.len(), &Model::default(), &make)?);
        }
        let make = || Ok(World::new(&prototypes, &self.instances)?);
        let read = |bytes: &[u8]| World::from_bytes(bytes).ok();
        let entry = entry(prototypes.len()).filter(|_| self.instances.len() >= MANY_INSTANCES);
        let world = cached(entry, &is_draft, read, make, World::to_bytes)?;
        cache.inspect(|cache| cache.trim());
        Ok(Built { prototypes, world, is_draft: is_draft.into_inner() })
    }

    /// Makes running and later bakes fail soon.
    pub fn abandon(&self) {
        self.is_abandoned.store(true, Ordering::Relaxed);
    }

    /// Each prototype's name in the cache, and last the world's.
    fn keys(&self, bake: Bake) -> Vec<Hash> {
        let version = format!("{} {} {bake:?}", env!("CARGO_PKG_VERSION"), Prototype::VERSION);
        let mut keys = Vec::<Hash>::new();
        let models = self.fingerprints.get_or_init(|| fingerprints(&self.models));
        for (model, placements) in models.iter().zip(&self.placements) {
            // A bake depends on its placements only through their order of magnitude.
            let recipe = format!("{version} {}", placements.max(&1).ilog2() / 4);
            keys.push(Hasher::new().update(model.as_bytes()).update(recipe.as_bytes()).finalize());
        }
        // A key covers all that came before it, which says what its members' indices mean.
        let mut earlier = Hasher::new();
        keys.iter().for_each(|key| _ = earlier.update(key.as_bytes()));
        for members in self.groups.iter().chain([&self.instances]) {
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
    if let Some(known) = entry.and_then(|(cache, key)| read(&cache.get(key)?)) {
        return Ok(known);
    }
    let (start, made) = (Instant::now(), make()?);
    let is_worth_keeping = !is_draft.load(Ordering::Relaxed) && start.elapsed() > WORTH_CACHING;
    if let Some((cache, key)) = entry.filter(|_| is_worth_keeping) {
        cache.put(key, &write(&made));
    }
    Ok(made)
}

/// A model's share of the progress bar.
fn effort(model: &Model) -> u64 {
    LEAST_EFFORT + (triangle_count(model) + sphere_count(model)) as u64
}

#[cfg(test)]
mod tests {
    use nalgebra::Point3;

    use super::*;
    use crate::demo::place;
    use crate::demo::tree::{Species, grow_with};

    #[test]
    fn a_cached_world_is_the_same_and_is_not_used_once_an_instance_has_moved() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().into(), most_bytes: 1 << 30 };
        let world = |last_height: f64| {
            let height = |i: u32| if i == 1999 { last_height } else { 0.0 };
            let at = |i: u32| Point3::new((i % 50).into(), height(i), (i / 50).into());
            let instances = (0..2000).map(|i| place(0, at(i), 0.0, 1.0)).collect();
            let models = vec![grow_with(Species::Bush, 1, 50)];
            let blueprints = Blueprints::new(models, Vec::new(), instances, &ProgressBar::hidden());
            blueprints.build(Bake::Direct, Some(&cache), false).unwrap().world.to_bytes()
        };
        let first = world(0.0);
        assert!(world(0.0) == first && world(1.0) != first);
    }
}
