//! A bounding-box tree in heap order, so that a node's number is all that a walk must remember.

use farhaze_glsl::octree::InstanceTree;

use super::placed::Placed;
use crate::bounds::{Aabb, Vec3, split_at_count};
use crate::pool::Pool;

/// Fewer instances than this are not worth a task of their own.
const PARALLEL_COUNT: usize = 4096;

/// Stores a tree over `members`, and fills in where it is.
pub(super) fn pack(members: &mut [Placed], tree: &mut InstanceTree, pool: &mut Pool) {
    let count = members.len();
    let mut order: Vec<(Vec3, u32)> = members.iter().map(|m| m.bounds.center()).zip(0..).collect();
    sort(&mut order);
    // From left to right come the leaves of the last row, then those of the row above.
    order.rotate_right(count.next_power_of_two() - count);
    let leaves = || order.iter().map(|&(_, index)| &members[index as usize]);
    let mut boxes = vec![Aabb::EMPTY; count];
    boxes.extend(leaves().map(|leaf| leaf.bounds));
    for node in (1..count).rev() {
        boxes[node] = boxes[2 * node].union(boxes[2 * node + 1]);
    }
    let corners: Vec<[[f32; 3]; 2]> = boxes.iter().map(|b| [b.low.into(), b.high.into()]).collect();
    tree.boxes = pool.push(&corners);
    tree.instances = pool.push(&leaves().map(|leaf| leaf.record).collect::<Vec<_>>());
    tree.count = count as u32;
}

/// Puts `items` in the left-to-right order of a complete binary tree that halves space.
fn sort(items: &mut [(Vec3, u32)]) {
    let count = items.len();
    if count < 2 {
        return;
    }
    let half = count.next_power_of_two() / 2;
    let (left, right) = split_at_count(items, half.min(count - half / 2), |item| item.0);
    if count < PARALLEL_COUNT {
        sort(left);
        sort(right);
    } else {
        rayon::join(|| sort(left), || sort(right));
    }
}
