//! Instances, and the trees over them that rays and culling walk.

mod bvh;
mod group;
mod leaf;
mod moving;

use std::collections::BTreeMap;

use farhaze_glsl::octree::{
    BIN_COUNT, CULL_PASSES, InstanceRecord, InstanceTree, MOST_NESTING, MOST_TREES,
};
use nalgebra::{Matrix3x4, Point3};

use self::bvh::Bvh;
pub(crate) use self::bvh::moved_by;
use self::leaf::BvhLeaf;
pub(crate) use self::leaf::split;
pub(crate) use self::moving::Moving;
use crate::cubes::CoarseCubes;
use crate::error::{Error, within};
use crate::fingerprint::Fingerprint;
use crate::model::Instance;
use crate::pool::{Pool, texels_of};
use crate::prototype::{Prototype, read_bake, write_bake};

/// Instances whose sizes differ by less than this share a tree: a large box spoils one of small ones.
const SIZE_RATIO: f32 = 16.0;
/// The most size classes. Each may have a second tree, for its world cubes.
const MOST_SIZES: i32 = 12;
/// A class with fewer instances is cheap enough without world cubes.
const CROWD: usize = 1024;

/// What a view needs to know of the instances.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct WorldInfo {
    /// Positions on the device are relative to this point.
    pub origin: [f64; 3],
    /// The most draws that each bin could be offered.
    pub draws: [u64; BIN_COUNT as usize],
    /// Half the size of a box about the origin that holds everything.
    pub half_size: [f32; 3],
    /// The size of the smallest instance; 0 if there is none.
    pub smallest: f32,
    pub tree_count: u32,
    /// The passes that culling takes to reach the deepest cluster.
    pub cull_passes: u32,
    /// How deep groups lie within groups.
    pub nesting: u32,
    /// 0 if there are no cubes, 2 if some stand for many instances, else 1.
    pub cubes: u32,
}

impl WorldInfo {
    pub fn check(&self) -> Result<(), Error> {
        within("passes of culling", self.cull_passes.into(), u64::from(CULL_PASSES) - 1)
    }

    /// Whether values that came from outside, with this `pool`, can be drawn.
    pub fn is_sound(&self, pool: &Pool) -> bool {
        let has_trees =
            self.tree_count < MOST_TREES && pool.holds::<InstanceTree>(0, MOST_TREES.into());
        has_trees && self.check().is_ok() && self.nesting <= MOST_NESTING
    }

    /// Counts in a tree that is about to be stored.
    fn add(&mut self, tree: &Bvh) {
        let (bounds, totals) = (tree.bounds(), &tree.totals);
        self.half_size =
            bounds.low.abs().sup(&bounds.high.abs()).sup(&self.half_size.into()).into();
        self.smallest =
            if self.tree_count == 0 { totals.smallest } else { self.smallest.min(totals.smallest) };
        self.tree_count += 1;
        self.cull_passes = self.cull_passes.max(totals.cull_passes);
        self.nesting = self.nesting.max(totals.nesting);
        self.cubes = self.cubes.max(u32::from(totals.cubes_from < f32::MAX) + totals.has_crowds);
        self.draws = std::array::from_fn(|bin| self.draws[bin].saturating_add(totals.draws[bin]));
    }
}

/// Instances that stay where they are, with the trees over them and their world cubes. Those take
/// seconds to bake for a million instances, so a host may keep them [as bytes](Self::to_bytes).
pub struct World {
    /// The records of its trees, then their boxes and instances.
    pub(crate) pool: Pool,
    pub(crate) info: WorldInfo,
    /// The world cubes, as prototypes that are numbered after the host's.
    pub(crate) crowds: Vec<Prototype>,
    pub(crate) instance_count: u32,
    /// Of the prototypes that it was made from.
    pub(crate) made_from: Fingerprint,
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct WorldRecord(WorldInfo, u64, Fingerprint);

impl World {
    /// Builds on every core of the current rayon pool. It suits only these same `prototypes`,
    /// or their drafts or full fits.
    ///
    /// # Errors
    /// If an instance names no prototype or cannot be inverted.
    pub fn new(prototypes: &[Prototype], instances: &[Instance]) -> Result<Self, Error> {
        let infos: Vec<_> = prototypes.iter().map(|prototype| prototype.info).collect();
        let origin = leaf::middle(&infos, instances)?;
        let placed = leaf::place_all(&infos, instances, origin);
        let largest = placed.iter().map(BvhLeaf::size).fold(0.0, f32::max);
        // Small instances come first: they tend to stand in front of large ones, and let rays stop.
        let mut classes: BTreeMap<i32, Vec<BvhLeaf>> = BTreeMap::new();
        for one in placed {
            let class = ((largest / one.size()).log(SIZE_RATIO) as i32).min(MOST_SIZES - 1);
            classes.entry(-class).or_default().push(one);
        }
        let info = WorldInfo { origin: origin.into(), ..WorldInfo::default() };
        let instance_count = instances.len() as u32;
        let ((pool, crowds), made_from) =
            (Default::default(), Prototype::fingerprint_of(prototypes));
        let mut world = Self { pool, info, crowds, instance_count, made_from };
        world.pool.reserve(texels_of::<InstanceTree>() * MOST_TREES);
        let mut sources = None;
        for members in classes.into_values() {
            let tree = Bvh::new(&members, &bvh::order(&members), &infos);
            let crowd = (members.len() >= CROWD).then(|| {
                let sources: &Vec<_> = sources
                    .get_or_insert_with(|| prototypes.iter().map(CoarseCubes::new).collect());
                group::crowd_cubes(&tree, sources)
            });
            match crowd.flatten() {
                Some(cubes) => {
                    world.store(&tree, cubes.header().finest_pixel);
                    world.add_crowd(cubes, prototypes.len());
                }
                None => world.store(&tree, f32::MAX),
            }
        }
        Ok(world)
    }

    /// Bytes for a cache on this machine.
    pub fn to_bytes(&self) -> Vec<u8> {
        let record = WorldRecord(self.info, self.instance_count.into(), self.made_from);
        write_bake("world", record, &self.pool, &self.crowds)
    }

    /// The world that [`Self::to_bytes`] stored.
    ///
    /// # Errors
    /// If the bytes are cut short or damaged, or are of another version.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (WorldRecord(info, count, made_from), pool, crowds) = read_bake("world", bytes)?;
        let is_sound = |index: u32| {
            let InstanceTree { boxes, instances, count, .. } =
                pool.read(index * texels_of::<InstanceTree>());
            boxes <= instances && pool.holds::<InstanceRecord>(instances, count.into())
        };
        if !(info.is_sound(&pool) && (0..info.tree_count).all(is_sound)) {
            return Err(Error::Stored("it is damaged or cut short"));
        }
        Ok(Self { pool, info, crowds, instance_count: count as u32, made_from })
    }

    /// The tree shows until pixels are `until` wide.
    fn store(&mut self, tree: &Bvh, until: f32) {
        let record = tree.store(&mut self.pool, until);
        self.pool.write(self.info.tree_count * texels_of::<InstanceTree>(), &[record]);
        self.info.add(tree);
    }

    fn add_crowd(&mut self, cubes: Prototype, prototype_count: usize) {
        let infos = [cubes.info];
        let instance = Instance { prototype: 0, world_from_model: Matrix3x4::identity() };
        let placed = leaf::place_all(&infos, &[instance], Point3::origin());
        let mut tree = Bvh::new(&placed, &[0], &infos);
        tree.leaves[0].record.prototype = (prototype_count + self.crowds.len()) as u32;
        tree.leaves[0].record.id = u32::MAX;
        tree.totals.smallest = self.info.smallest;
        self.store(&tree, f32::MAX);
        self.crowds.push(cubes);
    }
}
