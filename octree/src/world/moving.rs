//! The instances that a host replaces from frame to frame.

use farhaze_glsl::octree::InstanceTree;
use farhaze_vk_core::{Buffer, Recorder, TexelBuffer, vk};

use super::WorldInfo;
use super::bvh::{self, Bvh, moved_by};
use super::leaf::{self, BvhLeaf};
use crate::bounds::Vec3;
use crate::error::Error;
use crate::model::Instance;
use crate::pool::{Pool, Texel};
use crate::prototype::PrototypeInfo;

/// The tree is sorted afresh once its boxes have this many times the area that sorting gave them.
const SPRAWL: f32 = 2.0;

/// One tree at the end of the world's pool, which keeps the order of its leaves while that serves.
pub(crate) struct Moving {
    infos: Vec<PrototypeInfo>,
    /// What the fixed instances add up to, how many they are, and where their texels end.
    fixed: WorldInfo,
    first_id: u32,
    address: u32,
    order: Vec<u32>,
    sorted_area: f32,
}

impl Moving {
    pub fn new(infos: Vec<PrototypeInfo>, fixed: WorldInfo, first_id: u32, address: u32) -> Self {
        Self { infos, fixed, first_id, address, order: Vec::new(), sorted_area: 0.0 }
    }

    /// Writes a tree over `instances` into `world`, which grows if it must.
    pub fn record(
        &mut self,
        rec: &mut Recorder,
        world: &mut TexelBuffer,
        instances: &[Instance],
    ) -> Result<WorldInfo, Error> {
        let Some(tree) = self.tree(instances)? else { return Ok(self.fixed) };
        let (mut info, mut pool) = (self.fixed, Pool::default());
        info.add(&tree);
        info.check()?;
        let record = moved_by(tree.store(&mut pool, f32::MAX), self.address);
        let start = u64::from(self.address) * size_of::<Texel>() as u64;
        let bytes = pool.bytes();
        if start + bytes > world.buffer().size() {
            let larger = Buffer::new(rec.gpu(), "octree/world", start + 2 * bytes)?;
            rec.copy_buffer(world.buffer().slice(..start), &larger);
            *world = TexelBuffer::new("octree/world", &larger, vk::Format::R32G32B32A32_UINT)?;
        }
        let slot = u64::from(self.fixed.tree_count) * size_of::<InstanceTree>() as u64;
        rec.write_buffer(world.buffer(), slot, &[record]);
        rec.write_buffer(world.buffer(), start, &pool.0);
        Ok(info)
    }

    /// Nothing, if there is nothing to draw.
    fn tree(&mut self, instances: &[Instance]) -> Result<Option<Bvh>, Error> {
        leaf::check_count(u64::from(self.first_id) + instances.len() as u64)?;
        let mut placed = Vec::with_capacity(instances.len());
        for (index, instance) in instances.iter().enumerate() {
            if let Some(info) = leaf::check(&self.infos, index, instance)? {
                let id = self.first_id + index as u32;
                placed.push(BvhLeaf::new(id, instance, info, self.fixed.origin.into()));
            }
        }
        if placed.is_empty() {
            return Ok(None);
        }
        // Those that come or go disturb the tree a little, as those that move do.
        let count = placed.len() as u32;
        self.order.retain(|&index| index < count);
        self.order.extend(self.order.len() as u32..count);
        let mut tree = Bvh::new(&placed, &self.order, &self.infos);
        if area(&tree) > SPRAWL * self.sorted_area {
            self.order = bvh::order(&placed);
            tree = Bvh::new(&placed, &self.order, &self.infos);
            self.sorted_area = area(&tree);
        }
        Ok(Some(tree))
    }
}

/// The nodes that a random ray through the root meets, on average.
fn area(tree: &Bvh) -> f32 {
    let area = |size: Vec3| size.dot(&size.yzx());
    let nodes = &tree.boxes[1..=tree.leaves.len()];
    nodes.iter().map(|node| area(node.size())).sum::<f32>() / area(tree.bounds().size()).max(1e-30)
}
