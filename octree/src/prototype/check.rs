//! Tests each address that the host follows in a prototype that came from outside. Bricks are
//! tested as they are read, and shaders clamp their own addresses.

use farhaze_glsl::octree::{ClusterNode, CubeLevel, InstanceTree, PrototypeHeader};

use super::{Prototype, Tag, block_counts, has_bricks, level_cells};

impl Prototype {
    pub(super) fn is_sound(&self) -> bool {
        let has_members = self.members.0.is_empty() || self.members.holds::<InstanceTree>(0, 1);
        (self.info.is_sound() && has_members && self.head.holds::<PrototypeHeader>(0, 1))
            && self.has_sound_levels()
            && self.has_sound_clusters()
    }

    fn has_sound_levels(&self) -> bool {
        let is_sound = |level: CubeLevel| {
            let count = block_counts(&level).cast::<u64>().product();
            let is_sized = level_cells(&level).min() > 0 && level.cell.is_normal();
            is_sized && self.head.holds::<u32>(level.blocks, count) && {
                let blocks = self.head.0[level.blocks as usize..][..count as usize].iter();
                blocks.filter(|block| has_bricks(block)).all(|block| block[2] < self.bulk.end())
            }
        };
        let PrototypeHeader { levels, level_count, .. } = self.header();
        self.head.holds::<CubeLevel>(levels, level_count.into()) && self.levels().all(is_sound)
    }

    fn has_sound_clusters(&self) -> bool {
        let root = self.header().clusters;
        if root == 0 || !self.head.holds::<ClusterNode>(root, 1) {
            return root == 0;
        }
        let is_cluster = |node: &ClusterNode| Tag(node.tag).is_cluster();
        let is_sound = |c: &ClusterNode| c.vertices < c.first && c.first <= self.bulk.end();
        // A tree has fewer nodes than texels, so a longer walk has found a loop.
        let (mut pending, mut room) = (vec![self.head.read::<ClusterNode>(root)], self.head.end());
        while let Some(node) = pending.pop() {
            let count = Tag(node.tag).count();
            if !(1..=room).contains(&count)
                || !self.head.holds::<ClusterNode>(node.first, count.into())
            {
                return false;
            }
            room -= count;
            let children = || self.children(&node).map(|(_, child)| child);
            if !children().any(|child| is_cluster(&child)) {
                pending.extend(children());
            } else if !children().all(|child| is_cluster(&child) && is_sound(&child)) {
                return false;
            }
        }
        true
    }
}
