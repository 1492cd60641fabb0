//! Placements within placements: twigs in a tree, trees in a grove.

use std::ops::Index;

use farhaze_glsl::octree::MOST_NESTING;
use nalgebra::Matrix3x4;

/// What an instance places, by its index in a scene's list of those.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum PrototypeId {
    /// A model.
    Model(u32),
    /// A group.
    Group(u32),
}

impl PrototypeId {
    /// Its place in a list of all models followed by all groups.
    pub fn position(self, model_count: usize) -> usize {
        match self {
            Self::Model(index) => index as usize,
            Self::Group(index) => model_count + index as usize,
        }
    }
}

/// One placement of a model or a group.
pub type Instance = farhaze_octree::Instance<PrototypeId>;

/// Instances of models and of earlier groups, which are placed together.
pub type Group = Vec<Instance>;

/// `outer` after `inner`.
pub fn compose(outer: &Matrix3x4<f64>, inner: &Matrix3x4<f64>) -> Matrix3x4<f64> {
    let mut both = outer.fixed_columns::<3>(0) * inner;
    both.set_column(3, &(both.column(3) + outer.column(3)));
    both
}

/// Every placement that `instances` stand for, by its model's index. There may be trillions: count
/// them first.
pub fn ungroup(groups: &[Group], instances: &[Instance]) -> Vec<farhaze_octree::Instance> {
    let mut placed = Vec::new();
    for &Instance { prototype, world_from_model } in instances {
        match prototype {
            PrototypeId::Model(prototype) => {
                placed.push(farhaze_octree::Instance { prototype, world_from_model })
            }
            PrototypeId::Group(group) => {
                for mut member in ungroup(groups, &groups[group as usize]) {
                    member.world_from_model = compose(&world_from_model, &member.world_from_model);
                    placed.push(member);
                }
            }
        }
    }
    placed
}

/// A value for each model and each group, indexed as instances name them.
pub struct PerPrototype<T> {
    values: Vec<T>,
    model_count: usize,
}

impl<T> PerPrototype<T> {
    /// `of_group` is given the values so far, which include those of its members.
    pub fn new(
        of_models: Vec<T>,
        groups: &[Group],
        of_group: impl Fn(&Self, &[Instance]) -> T,
    ) -> Self {
        let mut table = Self { model_count: of_models.len(), values: of_models };
        for group in groups {
            table.values.push(of_group(&table, group));
        }
        table
    }
}

impl<T> Index<PrototypeId> for PerPrototype<T> {
    type Output = T;

    fn index(&self, prototype: PrototypeId) -> &T {
        &self.values[prototype.position(self.model_count)]
    }
}

/// What is wrong with a scene's placements, if anything.
pub fn fault(model_count: usize, groups: &[Group], instances: &[Instance]) -> Option<&'static str> {
    let are_known = |(earlier, members): (usize, &[Instance])| {
        members.iter().all(|member| match member.prototype {
            PrototypeId::Model(index) => (index as usize) < model_count,
            PrototypeId::Group(index) => (index as usize) < earlier,
        })
    };
    if !groups.iter().map(Vec::as_slice).chain([instances]).enumerate().all(are_known) {
        return Some("an instance names neither a model nor an earlier group");
    }
    let depths = PerPrototype::new(vec![0; model_count], groups, |depths, members| {
        1 + members.iter().map(|member| depths[member.prototype]).max().unwrap_or(0)
    });
    depths.values.iter().any(|&depth| depth > MOST_NESTING).then_some("its groups lie too deep")
}

/// The sum of `of_models` over every placement that `instances` stand for, up to `u64::MAX`.
pub fn placed_total(
    of_models: impl IntoIterator<Item = usize>,
    groups: &[Group],
    instances: &[Instance],
) -> u64 {
    let sum = |each: &PerPrototype<u64>, members: &[Instance]| {
        members.iter().fold(0u64, |sum, member| sum.saturating_add(each[member.prototype]))
    };
    let of_models = of_models.into_iter().map(|count| count as u64).collect();
    sum(&PerPrototype::new(of_models, groups, sum), instances)
}
