//! Turns a scene's models into prototypes, for the device or for a file.

mod baker;
mod cached;

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use farhaze_octree::{BuildOptions, HashedModel, Instance, Model, Prototype};
use farhaze_scene::{Group, sphere_count, triangle_count};
use rayon::prelude::*;

pub use self::baker::{Baker, Recipe};
use crate::error::Result;

/// Even the smallest model takes as long to fit as this many triangles do.
const LEAST_EFFORT: u64 = 10_000;

/// How far some long work has come. It is reported from any thread.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    /// What is being done, in words for a user.
    pub task: &'static str,
    /// From 0 to 1.
    pub done: f32,
}

/// A scene's instances as the octree wants them: its prototypes are the models, then the groups.
pub struct Placements {
    pub groups: Vec<Vec<Instance>>,
    pub instances: Vec<Instance>,
    /// How often each prototype is placed, in groups or not.
    pub counts: Vec<u64>,
}

impl Placements {
    pub fn new(model_count: usize, groups: Vec<Group>, instances: Group) -> Self {
        let number = |members: Group| -> Vec<_> {
            let numbered = members.into_iter().map(|member| Instance {
                prototype: member.prototype.position(model_count) as u32,
                world_from_model: member.world_from_model,
            });
            numbered.collect()
        };
        let (groups, instances): (Vec<_>, _) =
            (groups.into_iter().map(number).collect(), number(instances));
        let mut counts = vec![0u64; model_count + groups.len()];
        // A group is only ever placed by the world or by later groups.
        for index in (0..=groups.len()).rev() {
            let times = counts.get(model_count + index).copied().unwrap_or(1);
            for member in groups.get(index).unwrap_or(&instances) {
                let count = &mut counts[member.prototype as usize];
                *count = count.saturating_add(times);
            }
        }
        Self { groups, instances, counts }
    }
}

/// A model's triangles and spheres.
pub fn size_of_model(model: &Model) -> u64 {
    (triangle_count(model) + sphere_count(model)) as u64
}

/// Has `load` give models of these `sizes`, about `batch_size` triangles at a time, and `make` bake
/// them side by side, and hands them to `take` in order. `report` is told the share that is done,
/// and returns whether to go on.
pub fn bake_models<'a>(
    sizes: &[u64],
    placements: &Placements,
    batch_size: u64,
    report: impl Fn(f32) -> bool + Sync,
    mut load: impl FnMut(Range<usize>) -> Result<Vec<HashedModel<'a>>>,
    make: impl Fn(usize, &HashedModel, BuildOptions) -> Result<Prototype> + Sync,
    mut take: impl FnMut(&Model, Prototype) -> Result<()>,
) -> Result<()> {
    let effort = |index: usize| sizes[index].saturating_add(LEAST_EFFORT);
    let (total, all_done) =
        ((0..sizes.len()).map(effort).fold(0, u64::saturating_add), AtomicU64::new(0));
    let bake = |(index, model): (usize, &HashedModel)| {
        let own_done = AtomicU64::new(0);
        let advance = |share: f32| {
            let done = (f64::from(share) * effort(index) as f64) as u64;
            let step = done.saturating_sub(own_done.fetch_max(done, Ordering::Relaxed));
            report(
                (all_done.fetch_add(step, Ordering::Relaxed) as f32 + step as f32) / total as f32,
            )
        };
        let placements = placements.counts[index];
        let options = BuildOptions { placements, progress: Some(&advance), ..Default::default() };
        make(index, model, options).inspect(|_| _ = advance(1.0))
    };
    let mut end = 0;
    while end < sizes.len() {
        let (start, mut size) = (end, 0);
        // The last model may overshoot by a little, so that pieces go in pairs.
        while end < sizes.len() && (size == 0 || size < batch_size.saturating_sub(sizes[end] / 2)) {
            (size, end) = (size.saturating_add(effort(end)).min(batch_size), end + 1);
        }
        let models = load(start..end)?;
        let baked = (start..end).into_par_iter().zip(&models).with_max_len(1).map(bake);
        for (prototype, model) in baked.collect::<Result<Vec<_>>>()?.into_iter().zip(models) {
            take(model.model(), prototype)?;
        }
    }
    Ok(())
}
