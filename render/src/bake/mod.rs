//! Turns a scene's models into prototypes, for the device or for a file.

mod baker;
mod cached;
mod fingerprint;

use std::borrow::Cow;
use std::sync::atomic::{AtomicU64, Ordering};

use farhaze_octree::{BuildOptions, Instance, Model, Prototype};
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

/// A model that is read when its turn comes.
pub struct Pending<'a> {
    /// Its triangles and spheres.
    pub size: u64,
    pub load: Box<dyn FnOnce() -> Result<Cow<'a, Model>> + Send + 'a>,
}

impl<'a> Pending<'a> {
    pub fn ready(model: Cow<'a, Model>) -> Self {
        let size = (triangle_count(&model) + sphere_count(&model)) as u64;
        Self { size, load: Box::new(|| Ok(model)) }
    }

    fn effort(&self) -> u64 {
        self.size.saturating_add(LEAST_EFFORT)
    }
}

/// Has `make` bake the models side by side, about `batch_size` triangles at a time, and hands them
/// to `take` in order. `report` is told the share that is done, and returns whether to go on.
pub fn bake_models<'a>(
    models: Vec<Pending<'a>>,
    placements: &Placements,
    batch_size: u64,
    report: impl Fn(f32) -> bool + Sync,
    make: impl Fn(usize, &Model, BuildOptions) -> Result<Prototype> + Sync,
    mut take: impl FnMut(&Model, Prototype) -> Result<()>,
) -> Result<()> {
    let total = models.iter().map(Pending::effort).fold(0, u64::saturating_add);
    let all_done = AtomicU64::new(0);
    let bake = |(index, model): (usize, Pending<'a>)| {
        let (effort, own_done) = (model.effort(), AtomicU64::new(0));
        let advance = |share: f32| {
            let done = (f64::from(share) * effort as f64) as u64;
            let step = done.saturating_sub(own_done.fetch_max(done, Ordering::Relaxed));
            report(
                (all_done.fetch_add(step, Ordering::Relaxed) as f32 + step as f32) / total as f32,
            )
        };
        let (model, placements) = ((model.load)()?, placements.counts[index]);
        let options = BuildOptions { placements, progress: Some(&advance), ..Default::default() };
        let prototype = make(index, &model, options)?;
        advance(1.0);
        Ok((model, prototype))
    };
    let mut models = models.into_iter().enumerate().peekable();
    while models.peek().is_some() {
        let (mut batch, mut size) = (Vec::new(), 0);
        // The last model may overshoot by a little, so that pieces go in pairs.
        while let Some(next) =
            models.next_if(|(_, next)| size == 0 || size < batch_size.saturating_sub(next.size / 2))
        {
            size = size.saturating_add(next.1.effort()).min(batch_size);
            batch.push(next);
        }
        let baked: Vec<_> =
            batch.into_par_iter().with_max_len(1).map(bake).collect::<Result<_>>()?;
        baked.into_iter().try_for_each(|(model, prototype)| take(&model, prototype))?;
    }
    Ok(())
}
