//! Works out which barriers and changes of layout commands need, from what each reads and writes.
//! Nothing here calls Vulkan.

use std::collections::HashMap;

use ash::vk::{self, Handle};

use crate::barrier::{Barrier, LayoutTransition, Stage, SyncScope};
use crate::image::Image;

/// For each stage, the number of a step, or 0.
type Steps = [u32; Stage::ALL.len()];

/// What a command does with a buffer or an image. Hazards are found for the whole of either.
#[derive(Clone, Copy, Debug)]
pub(super) struct Use {
    resource: u64,
    stage: Stage,
    writes: bool,
    /// From an image's own layout to the one that the command needs.
    layout: Option<LayoutTransition>,
}

impl Use {
    pub fn buffer(buffer: vk::Buffer, stage: Stage, writes: bool) -> Self {
        Self { resource: buffer.as_raw(), stage, writes, layout: None }
    }

    pub fn image(image: &Image, layout: vk::ImageLayout, stage: Stage, writes: bool) -> Self {
        let (layouts, (image, range)) = ([image.layout(), layout], image.subresources());
        Self {
            resource: image.as_raw(),
            stage,
            writes,
            layout: Some(LayoutTransition { image, range, layouts }),
        }
    }
}

/// The earliest step in which each command may run, given their uses in the order of recording.
pub(super) fn earliest_steps<'a>(commands: impl Iterator<Item = &'a [Use]>) -> Vec<u32> {
    // For each resource, the last step that used it and the last that changed it.
    let mut last = HashMap::<u64, [u32; 2]>::new();
    let changes =
        |it: &Use| it.writes || it.layout.is_some_and(|to| to.layouts[0] != to.layouts[1]);
    let place = |uses: &[Use]| {
        let after = |it: &Use| Some(last.get(&it.resource)?[usize::from(!changes(it))]);
        let step = 1 + uses.iter().filter_map(after).max().unwrap_or(0);
        for it in uses {
            let [used, changed] = last.entry(it.resource).or_default();
            (*used, *changed) = (step.max(*used), if changes(it) { step } else { *changed });
        }
        step
    };
    commands.map(place).collect()
}

/// What a recording has done so far. A step is commands with no barrier among them.
#[derive(Default)]
pub(super) struct Hazards {
    /// Makes the next step wait for all before it, whatever it uses.
    pub must_wait: bool,
    step: u32,
    /// The last steps that read each resource, and that wrote it.
    last: HashMap<u64, [Steps; 2]>,
    /// The last steps that used anything.
    latest: Steps,
    /// For each stage, the last steps that barriers have made it wait for.
    awaited: [Steps; Stage::ALL.len()],
    /// The images that are out of their own layouts.
    displaced: Vec<LayoutTransition>,
}

impl Hazards {
    /// The barriers that a step with these uses must follow.
    pub fn step(&mut self, uses: &[Use]) -> Vec<Barrier> {
        // Two changes of one texel cannot share a barrier.
        let is_in_the_way = |held: &mut LayoutTransition| {
            uses.iter()
                .filter_map(|it| it.layout)
                .any(|to| overlaps(held, &to) && !is_same(held, &to))
        };
        let restored: Vec<_> = self.displaced.extract_if(.., is_in_the_way).map(reversed).collect();
        let ours = SyncScope::of(Stage::ALL);
        let mut barriers = Vec::from_iter(
            (!restored.is_empty())
                .then(|| Barrier { transitions: restored, ..Barrier::new(ours, ours) }),
        );

        let (mut transitions, mut uses) = (Vec::new(), uses.to_vec());
        for it in &mut uses {
            let Some(to @ LayoutTransition { layouts: [own, wanted], .. }) = it.layout else {
                continue;
            };
            let held = self.displaced.extract_if(.., |held| is_same(held, &to)).last();
            let now = held.map_or(own, |held| held.layouts[1]);
            self.displaced.extend((wanted != own).then_some(to));
            transitions.extend(
                (wanted != now).then_some(LayoutTransition { layouts: [now, wanted], ..to }),
            );
            it.writes |= wanted != now;
        }
        let must_wait = std::mem::take(&mut self.must_wait) || !transitions.is_empty();
        if must_wait || uses.iter().any(|it| self.conflicts(it)) {
            let is_used = |stage: &Stage| uses.iter().any(|it| it.stage == *stage);
            let (after, mut before) = (Stage::ALL.into_iter().filter(is_used), Vec::new());
            // It waits for all that is unfinished, so that independent work shares the barrier.
            for stage in after.clone() {
                let awaited = std::mem::replace(&mut self.awaited[stage as usize], self.latest);
                before.extend(
                    Stage::ALL
                        .into_iter()
                        .filter(|&it| awaited[it as usize] < self.latest[it as usize]),
                );
            }
            // This chains a change of layout to the earlier barriers that ended in these stages.
            before.extend(after.clone().filter(|_| must_wait));
            barriers.push(Barrier {
                transitions,
                before: SyncScope::of(before),
                after: SyncScope::of(after),
            });
        }
        self.step += 1;
        for Use { resource, stage, writes, .. } in uses {
            self.last.entry(resource).or_default()[usize::from(writes)][stage as usize] = self.step;
            self.latest[stage as usize] = self.step;
        }
        barriers
    }

    fn conflicts(&self, it: &Use) -> bool {
        let awaited = self.awaited[it.stage as usize];
        let is_unfinished =
            |steps: &Steps| steps.iter().zip(awaited).any(|(step, awaited)| *step > awaited);
        let last = self.last.get(&it.resource);
        last.is_some_and(|[reads, writes]| {
            is_unfinished(writes) || it.writes && is_unfinished(reads)
        })
    }

    /// The changes that put every image back in its own layout.
    pub fn restore(&mut self) -> Vec<LayoutTransition> {
        self.displaced.drain(..).map(reversed).collect()
    }
}

fn reversed(transition: LayoutTransition) -> LayoutTransition {
    LayoutTransition { layouts: [transition.layouts[1], transition.layouts[0]], ..transition }
}

/// The first of its levels and how many there are, and the same of its layers.
fn spans(LayoutTransition { range, .. }: &LayoutTransition) -> [[u32; 2]; 2] {
    [[range.base_mip_level, range.level_count], [range.base_array_layer, range.layer_count]]
}

fn is_same(a: &LayoutTransition, b: &LayoutTransition) -> bool {
    a.image == b.image && spans(a) == spans(b)
}

fn overlaps(a: &LayoutTransition, b: &LayoutTransition) -> bool {
    let meet =
        |([a, a_count], [b, b_count]): ([u32; 2], [u32; 2])| a < b + b_count && b < a + a_count;
    a.image == b.image && spans(a).into_iter().zip(spans(b)).all(meet)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clash(a: &Use, b: &Use) -> bool {
        a.resource == b.resource && (a.writes || b.writes)
    }

    #[test]
    fn every_hazard_has_a_barrier_and_every_barrier_a_hazard() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut random = |_| {
            let (buffer, stage) =
                (vk::Buffer::from_raw(rng.u64(1..12)), Stage::ALL[rng.usize(..5)]);
            Use::buffer(buffer, stage, stage != Stage::Indirect && rng.u8(..4) == 0)
        };
        let commands: Vec<[Use; 2]> = (0..400).map(|_| [0, 1].map(&mut random)).collect();
        let mut hazards = Hazards::default();
        let barriers: Vec<_> = commands.iter().map(|uses| hazards.step(uses).pop()).collect();
        let steps = earliest_steps(commands.iter().map(|uses| &uses[..]));
        let covers = |scope: SyncScope, it: &Use| scope.and(SyncScope::of([it.stage])) == scope;
        for (later, uses) in commands.iter().enumerate() {
            let (mut is_needed, mut earliest) = (false, 1);
            for (earlier, others) in commands[..later].iter().enumerate() {
                let pairs = others.iter().flat_map(|a| uses.iter().map(move |b| (a, b)));
                for (a, b) in pairs.filter(|(a, b)| clash(a, b)) {
                    let parts = |it: &Barrier| covers(it.before, a) && covers(it.after, b);
                    assert!(barriers[earlier + 1..=later].iter().flatten().any(parts));
                    is_needed |= !barriers[earlier + 1..later].iter().flatten().any(parts);
                    earliest = earliest.max(steps[earlier] + 1);
                }
            }
            assert_eq!((barriers[later].is_some(), steps[later]), (is_needed, earliest));
        }
    }
}
