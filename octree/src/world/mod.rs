//! Instances, and the trees over them that rays and culling walk.

mod group;
mod moving;
mod placed;
mod tree;

use std::collections::BTreeMap;

use farhaze_glsl::octree::{BIN_COUNT, CULL_PASSES, InstanceTree, MOST_TREES};
use nalgebra::{Matrix3x4, Point3};

pub(crate) use self::group::build_group;
pub(crate) use self::moving::Moving;
pub(crate) use self::placed::split;
use self::placed::{Kind, Placed};
use self::tree::Tree;
pub(crate) use self::tree::{Census, moved_by};
use crate::cubes::Source;
use crate::error::{Error, within};
use crate::model::Instance;
use crate::pool::{Pool, texels_of};
use crate::prototype::Prototype;
use crate::stored::{Opener, Sealer};

/// Instances whose sizes differ by less than this share a tree: a large box spoils one of small ones.
const SIZE_RATIO: f32 = 16.0;
/// The most size classes. Each may have a second tree, for its world cubes.
const MOST_SIZES: i32 = 12;
/// A class with fewer instances is cheap enough without world cubes.
const CROWD: usize = 1024;

/// What a view needs to know of the instances.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Extent {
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

impl Extent {
    pub fn check(&self) -> Result<(), Error> {
        within("passes of culling", self.cull_passes.into(), u64::from(CULL_PASSES) - 1)
    }

    /// Counts in a tree that is about to be stored.
    fn add(&mut self, tree: &Tree) {
        let (bounds, census) = (tree.bounds(), &tree.census);
        self.half_size =
            bounds.low.abs().sup(&bounds.high.abs()).sup(&self.half_size.into()).into();
        self.smallest =
            if self.tree_count == 0 { census.smallest } else { self.smallest.min(census.smallest) };
        self.tree_count += 1;
        self.cull_passes = self.cull_passes.max(census.cull_passes);
        self.nesting = self.nesting.max(census.nesting);
        self.cubes = self.cubes.max(u32::from(census.cubes_from < f32::MAX) + census.has_crowds);
        self.draws
            .iter_mut()
            .zip(census.draws)
            .for_each(|(total, more)| *total = total.saturating_add(more));
    }
}

/// Instances that stay where they are, with the trees over them and their world cubes. Those take
/// seconds to bake for a million instances, so a host may keep them [as bytes](Self::to_bytes).
pub struct World {
    /// The records of its trees, then their boxes and instances.
    pub(crate) pool: Pool,
    pub(crate) extent: Extent,
    /// The world cubes, as prototypes that are numbered after the host's.
    pub(crate) crowds: Vec<Prototype>,
    pub(crate) instance_count: u32,
}

impl World {
    /// Builds on every core of the current rayon pool. It suits only these same `prototypes`.
    ///
    /// # Errors
    /// If an instance names no prototype or cannot be inverted.
    pub fn new(prototypes: &[Prototype], instances: &[Instance]) -> Result<Self, Error> {
        let kinds: Vec<_> = prototypes.iter().map(Kind::new).collect();
        let origin = placed::middle(&kinds, instances)?;
        let placed = placed::place_all(&kinds, instances, origin);
        let largest = placed.iter().map(Placed::size).fold(0.0, f32::max);
        // Small instances come first: they tend to stand in front of large ones, and let rays stop.
        let mut classes: BTreeMap<i32, Vec<Placed>> = BTreeMap::new();
        for one in placed {
            let class = ((largest / one.size()).log(SIZE_RATIO) as i32).min(MOST_SIZES - 1);
            classes.entry(-class).or_default().push(one);
        }
        let extent = Extent { origin: origin.into(), ..Extent::default() };
        let instance_count = instances.len() as u32;
        let mut world = Self { pool: Pool::default(), extent, crowds: Vec::new(), instance_count };
        world.pool.reserve(texels_of::<InstanceTree>() * MOST_TREES);
        let mut sources = None;
        for members in classes.into_values() {
            let tree = Tree::new(&members, &tree::order(&members), &kinds);
            let crowd = (members.len() >= CROWD).then(|| {
                let sources: &Vec<_> =
                    sources.get_or_insert_with(|| prototypes.iter().map(Source::new).collect());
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
        let mut sealer = Sealer::new();
        sealer.value([self.instance_count, self.crowds.len() as u32]);
        sealer.value(self.extent);
        sealer.pool(&self.pool);
        self.crowds.iter().for_each(|crowd| crowd.seal(&mut sealer));
        sealer.finish()
    }

    /// The world that [`Self::to_bytes`] stored.
    ///
    /// # Errors
    /// If the bytes are cut short or damaged, or are of another version.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut opener = Opener::new(bytes)?;
        let [instance_count, crowd_count]: [u32; 2] = opener.value()?;
        let (extent, pool) = (opener.value()?, opener.pool()?);
        let crowds = (0..crowd_count).map(|_| Prototype::open(&mut opener, Vec::new()));
        Ok(Self { pool, extent, crowds: crowds.collect::<Result<_, _>>()?, instance_count })
    }

    /// The tree shows until pixels are `until` wide.
    fn store(&mut self, tree: &Tree, until: f32) {
        let record = InstanceTree { until, ..tree.store(&mut self.pool) };
        self.pool.write(self.extent.tree_count * texels_of::<InstanceTree>(), &[record]);
        self.extent.add(tree);
    }

    fn add_crowd(&mut self, cubes: Prototype, prototype_count: usize) {
        let kinds = [Kind::new(&cubes)];
        let instance = Instance { prototype: 0, world_from_model: Matrix3x4::identity() };
        let placed = placed::place_all(&kinds, &[instance], Point3::origin());
        let mut tree = Tree::new(&placed, &[0], &kinds);
        tree.leaves[0].record.prototype = (prototype_count + self.crowds.len()) as u32;
        tree.leaves[0].record.id = u32::MAX;
        tree.census.smallest = self.extent.smallest;
        self.store(&tree, f32::MAX);
        self.crowds.push(cubes);
    }
}
