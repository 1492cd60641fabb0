//! Decides which nested placements stay nested. Rays pass flat instances faster, so a scene is
//! flattened unless that takes much memory.

use anyhow::Result;
use farhaze_glsl::octree::MOST_NESTING;
use farhaze_octree::Model;

use super::geometry::translation;
use crate::instance::{Group, Instance, PrototypeId, compose, placed_total, ungroup};
use crate::limits;

/// A group must save this many instances.
const WORTH_GROUPING: usize = 1 << 18;

/// Makes `members`, which are about to be placed `copies` times, one instance of a new group, if
/// that is worth it and groups do not lie too deep in them already.
pub fn share(members: &mut Vec<Instance>, copies: usize, groups: &mut Vec<Group>) {
    let saved = members.len().saturating_sub(1).saturating_mul(copies.saturating_sub(1));
    if saved < WORTH_GROUPING || depth(members, groups) == MOST_NESTING {
        return;
    }
    // A group's own coordinates are single precision.
    let origin = members[0].world_from_model.column(3).into_owned();
    for member in members.iter_mut() {
        member.world_from_model = compose(&translation(-origin), &member.world_from_model);
    }
    let prototype = PrototypeId::Group(groups.len() as u32);
    let whole = Instance { prototype, world_from_model: translation(origin) };
    groups.push(std::mem::replace(members, vec![whole]));
}

fn depth(members: &[Instance], groups: &[Group]) -> u32 {
    let used = members.iter().filter_map(|member| match member.prototype {
        PrototypeId::Group(group) => Some(group),
        PrototypeId::Model(_) => None,
    });
    let used: std::collections::BTreeSet<u32> = used.collect();
    used.into_iter().map(|group| 1 + depth(&groups[group as usize], groups)).max().unwrap_or(0)
}

/// The placements of models that `instances` stand for, unless they are too many.
pub fn spell_out(
    models: &[Model],
    groups: &[Group],
    instances: &[Instance],
) -> Result<Vec<farhaze_octree::Instance>> {
    let count = placed_total(models.iter().map(|_| 1), groups, instances);
    limits::INSTANCES.check_with_memory(count.try_into()?, size_of::<Instance>())?;
    Ok(ungroup(groups, instances))
}

#[cfg(test)]
mod tests {
    use nalgebra::Point3;

    use super::*;
    use crate::demo::place;

    fn row(count: u32) -> Vec<Instance> {
        (0..count)
            .map(|i| place(i % 2, Point3::new(5e6 + f64::from(i), 0.0, 3.0), 0.5, 2.0))
            .collect()
    }

    #[test]
    fn a_group_stands_for_the_same_placements_and_is_made_only_when_it_saves_much() {
        let (mut members, mut groups) = (row(600), Vec::new());
        share(&mut members, 400, &mut groups);
        assert!(groups.is_empty());
        share(&mut members, 600, &mut groups);
        assert_eq!((members.len(), ungroup(&groups, &members)), (1, ungroup(&[], &row(600))));
        assert!(groups[0].iter().all(|member| member.world_from_model.amax() < 600.0));
    }

    #[test]
    fn groups_never_lie_deeper_than_the_octree_allows() {
        let (mut members, mut groups) = (row(1), Vec::new());
        for _ in 0..5 {
            members = members.repeat(2);
            share(&mut members, 1 << 20, &mut groups);
        }
        assert_eq!((groups.len(), members.len()), (3, 4));
        assert_eq!(placed_total([1], &groups, &members), 32);
    }
}
