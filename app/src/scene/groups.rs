//! Placements within placements: twigs in a tree, trees in a grove.

use std::ops::Index;

use farhaze_octree::Instance;
use nalgebra::Matrix3x4;

/// The number by which an instance names a scene's first group. Its models count from 0.
pub const FIRST_GROUP: u32 = 1 << 31;

/// Instances of models and of earlier groups, which are placed together.
pub type Group = Vec<Instance>;

/// `outer` after `inner`.
pub fn compose(outer: &Matrix3x4<f64>, inner: &Matrix3x4<f64>) -> Matrix3x4<f64> {
    let mut both = outer.fixed_columns::<3>(0) * inner;
    both.set_column(3, &(both.column(3) + outer.column(3)));
    both
}

/// Where a prototype is in a list of all models followed by all groups.
pub fn position_of(prototype: u32, model_count: usize) -> usize {
    prototype.checked_sub(FIRST_GROUP).map_or(prototype as usize, |i| model_count + i as usize)
}

/// Every placement of a model that `instances` stand for. There may be trillions: count them first.
pub fn ungroup(groups: &[Group], instances: &[Instance]) -> Vec<Instance> {
    let mut placed = Vec::new();
    for outer in instances {
        let Some(group) = outer.prototype.checked_sub(FIRST_GROUP) else {
            placed.push(*outer);
            continue;
        };
        placed.extend(ungroup(groups, &groups[group as usize]).into_iter().map(|inner| Instance {
            world_from_model: compose(&outer.world_from_model, &inner.world_from_model),
            ..inner
        }));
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

impl<T> Index<u32> for PerPrototype<T> {
    type Output = T;

    fn index(&self, prototype: u32) -> &T {
        &self.values[position_of(prototype, self.model_count)]
    }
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
