//! A bounding-box tree in heap order, so that a node's number is all that a walk must remember.

use farhaze_glsl::octree::{InstanceTree, SIZE_CODE_BITS};

use super::leaf::BvhLeaf;
use crate::bounds::{Aabb, Vec3, split_at_count};
use crate::pool::{Pool, Texel};
use crate::prototype::{PrototypeInfo, Totals};

/// Fewer instances than this are not worth a task of their own.
const PARALLEL_COUNT: usize = 4096;

pub(super) struct Bvh {
    /// Node `n` has the children `2n` and `2n + 1`; the leaves' boxes are the second half.
    pub boxes: Vec<Aabb>,
    pub leaves: Vec<BvhLeaf>,
    pub totals: Totals,
}

impl Bvh {
    /// A tree over one or more `members`, whose leaves are in `order`.
    pub fn new(members: &[BvhLeaf], order: &[u32], infos: &[PrototypeInfo]) -> Self {
        let leaves: Vec<BvhLeaf> = order.iter().map(|&index| members[index as usize]).collect();
        let mut boxes = vec![Aabb::EMPTY; leaves.len()];
        boxes.extend(leaves.iter().map(|leaf| leaf.bounds));
        for node in (1..leaves.len()).rev() {
            boxes[node] = boxes[2 * node].union(boxes[2 * node + 1]);
        }
        let mut uses = vec![([0; 2], [f32::MAX, 0.0]); infos.len()];
        for leaf in &leaves {
            let (counts, [least, most]) = &mut uses[leaf.record.prototype as usize];
            counts[usize::from(leaf.mirrored)] += 1;
            (*least, *most) = (leaf.scale.min(*least), leaf.scale.max(*most));
        }
        let mut totals = Totals::NOTHING;
        let used = infos.iter().zip(uses).filter(|(_, (counts, _))| *counts != [0; 2]);
        used.for_each(|(info, (counts, scales))| totals.add(&info.totals, counts, scales));
        // Culling takes three levels in a pass, and the last one or two may need their own.
        totals.cull_passes += leaves.len().ilog2() / 3 + 3;
        Self { boxes, leaves, totals }
    }

    pub fn bounds(&self) -> Aabb {
        self.boxes[1]
    }

    /// The usual distance between neighbours, seen from where they are most spread out, given
    /// their usual size.
    pub fn spacing(&self, size: Vec3) -> f32 {
        let first = (self.leaves.len() / 64).next_power_of_two();
        let area = |node: &Aabb| {
            let sides = (node.size() - size).sup(&Vec3::zeros());
            sides.component_mul(&sides.yzx()).max()
        };
        let mut areas: Vec<f32> = self.boxes[first..2 * first].iter().map(area).collect();
        let median = *areas.select_nth_unstable_by(first / 2, f32::total_cmp).1;
        // The outermost members lie on the edges of that area.
        median.sqrt() / ((self.leaves.len() as f32 / first as f32).sqrt() - 0.5)
    }

    /// Appends the boxes and the instances, and returns the record of a tree that shows until pixels
    /// are `until` wide.
    pub fn store(&self, pool: &mut Pool, until: f32) -> InstanceTree {
        let boxes = pool.end();
        // Rounding moves a box's centre by a little of its distance from the origin.
        let half_size = |node: &Aabb| node.size() / 2.0 + node.center().abs() * 2e-7;
        let largest = (2.0 * half_size(&self.bounds()).max()).to_bits();
        let least_size = largest.saturating_sub(1023 * SIZE_CODE_BITS);
        let texel = |node: &Aabb| {
            let code =
                |half: f32| half.to_bits().saturating_sub(least_size).div_ceil(SIZE_CODE_BITS);
            let (center, codes) = (node.center().map(f32::to_bits), half_size(node).map(code));
            [center.x, center.y, center.z, codes.x | codes.y << 10 | codes.z << 20]
        };
        pool.0.reserve(6 * self.leaves.len());
        pool.0.push([0; 4]);
        pool.0.extend(self.boxes[1..].iter().map(texel));
        let instances = pool.end();
        let texels = |leaf: &BvhLeaf| bytemuck::cast::<_, [Texel; 4]>(leaf.record);
        pool.0.extend(self.leaves.iter().flat_map(texels));
        let Totals { cubes_from, geometry_until, .. } = self.totals;
        let count = self.leaves.len() as u32;
        let record = InstanceTree { cubes_from, geometry_until, until, ..InstanceTree::default() };
        InstanceTree { boxes, instances, count, least_size, ..record }
    }
}

/// A tree's record once its boxes and instances lie `texels` later.
pub(crate) fn moved_by(tree: InstanceTree, texels: u32) -> InstanceTree {
    let [boxes, instances] = [tree.boxes, tree.instances].map(|at| at.wrapping_add(texels));
    InstanceTree { boxes, instances, ..tree }
}

/// The order of leaves in which each node splits its instances along their longest axis.
pub(super) fn order(members: &[BvhLeaf]) -> Vec<u32> {
    let mut items: Vec<(Vec3, u32)> = members.iter().map(|m| m.bounds.center()).zip(0..).collect();
    sort(&mut items);
    // From left to right come the leaves of the last row, then those of the row above.
    items.rotate_right(members.len().next_power_of_two() - members.len());
    items.into_iter().map(|(_, index)| index).collect()
}

/// Puts `items` in the left-to-right order of a complete binary tree.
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
