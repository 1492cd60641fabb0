//! A built model, ready for the device.

mod bytes;
mod check;
mod info;
mod tag;

use std::sync::Arc;

use bytemuck::Zeroable;
use farhaze_glsl::octree::{BLOCK_SIDE, ClusterNode, CubeLevel, PrototypeHeader};
use nalgebra::Vector3;

pub(crate) use self::bytes::{read_bake, write_bake};
pub(crate) use self::info::{PrototypeInfo, Provenance, Totals};
pub(crate) use self::tag::Tag;
use crate::bounds::Aabb;
use crate::fingerprint::Fingerprint;
use crate::model::Material;
use crate::pool::{Pool, Texel, texels_of};

/// A coarse copy keeps the levels of up to this many cells along a side.
pub(crate) const COARSE_CELLS: u32 = 24;

pub(crate) fn level_cells(level: &CubeLevel) -> Vector3<u32> {
    Vector3::new(level.cells[0] & 0xffff, level.cells[0] >> 16, level.cells[1] & 0xffff)
}

/// The size of a level's grid of blocks.
pub(crate) fn block_counts(level: &CubeLevel) -> Vector3<u32> {
    level_cells(level).map(|count| count / BLOCK_SIDE + 1)
}

/// Where the `index`th block is in such a grid.
pub(crate) fn block_place(index: u32, counts: Vector3<u32>) -> Vector3<u32> {
    Vector3::new(index % counts.x, index / counts.x % counts.y, index / counts.x / counts.y)
}

pub(crate) fn has_bricks(block: &Texel) -> bool {
    block[0] | block[1] != 0
}

/// A model's color-cubes and clusters, or a group of other prototypes; all its instances share it.
#[derive(Clone, Debug)]
pub struct Prototype {
    pub(crate) info: PrototypeInfo,
    pub(crate) provenance: Provenance,
    /// The header, the cluster tree and the grids of blocks.
    pub(crate) head: Pool,
    /// Bricks, vertices and indices.
    pub(crate) bulk: Pool,
    /// A group's tree: its record, boxes and instances.
    pub(crate) members: Pool,
    pub(crate) materials: Vec<Arc<Material>>,
}

impl Prototype {
    /// Changes whenever the same model would give other bytes, or shaders read them otherwise.
    /// Caches and `.fhz` files of another version are baked again.
    pub const VERSION: u32 = 21;

    /// One with nothing to draw.
    pub(crate) fn empty(materials: Vec<Arc<Material>>) -> Self {
        let info = PrototypeInfo { totals: Totals::NOTHING, ..PrototypeInfo::zeroed() };
        let mut head = Pool::default();
        let header = PrototypeHeader {
            finest_pixel: f32::MAX,
            levels_per_octave: 1.0,
            ..PrototypeHeader::default()
        };
        head.push(&[header]);
        let (provenance, bulk, members) = Default::default();
        Self { info, provenance, head, bulk, members, materials }
    }

    /// One that will fill `bounds`.
    pub(crate) fn new(bounds: &Aabb, materials: Vec<Arc<Material>>) -> Self {
        let mut prototype = Self::empty(materials);
        let (low, high, size) = (bounds.low.into(), bounds.high.into(), bounds.size());
        prototype.set_header(PrototypeHeader { low, high, ..prototype.header() });
        let totals = Totals { smallest: size.max(), ..Totals::NOTHING };
        let (radius, girth) = (size.norm() / 2.0, size.xz().norm() / 2.0);
        prototype.info = PrototypeInfo { totals, low, high, radius, girth, ..prototype.info };
        prototype
    }

    /// Completes a prototype of `model`, or a group of some `earlier` prototypes.
    pub(crate) fn made_from(mut self, model: Fingerprint, earlier: &[Self]) -> Self {
        let (earlier, mut own) = (Self::fingerprint_of(earlier), blake3::Hasher::new());
        own.update(&model).update(&earlier).update(bytemuck::bytes_of(&self.info));
        let own = own.update(bytemuck::cast_slice(&self.members.0)).finalize().into();
        self.provenance = Provenance { model, earlier, own };
        self
    }

    /// What a group or a world remembers of the list that its instances name.
    pub(crate) fn fingerprint_of<'a>(list: impl IntoIterator<Item = &'a Self>) -> Fingerprint {
        let mut hasher = blake3::Hasher::new();
        list.into_iter().for_each(|prototype| _ = hasher.update(&prototype.provenance.own));
        hasher.finalize().into()
    }

    pub(crate) fn header(&self) -> PrototypeHeader {
        self.head.read(0)
    }

    pub(crate) fn set_header(&mut self, header: PrototypeHeader) {
        self.head.write(0, &[header]);
    }

    /// Finest first.
    pub(crate) fn levels(&self) -> impl DoubleEndedIterator<Item = CubeLevel> {
        let header = self.header();
        (0..header.level_count)
            .map(move |i| self.head.read(header.levels + i * texels_of::<CubeLevel>()))
    }

    /// The children of a node of its cluster tree, with their addresses.
    pub(crate) fn children(&self, node: &ClusterNode) -> impl Iterator<Item = (u32, ClusterNode)> {
        let addresses = (node.first..).step_by(texels_of::<ClusterNode>() as usize);
        addresses.take(Tag(node.tag).count() as usize).map(|at| (at, self.head.read(at)))
    }

    /// A small copy that places as this one does, and has the cubes that world cubes are baked from.
    pub(crate) fn coarse_copy(&self) -> Self {
        let mut copy =
            Self { info: self.info, provenance: self.provenance, ..Self::empty(Vec::new()) };
        let is_coarse = |level: &CubeLevel| level_cells(level).max() <= COARSE_CELLS;
        let mut levels: Vec<CubeLevel> = self.levels().rev().take_while(is_coarse).collect();
        levels.reverse();
        let blocks = |level: &CubeLevel| {
            &self.head.0[level.blocks as usize..][..block_counts(level).product() as usize]
        };
        // Levels end the bulk, and the coarsest comes last.
        let starts = levels.iter().flat_map(blocks).filter(|block| has_bricks(block));
        let start = starts.map(|block| block[2]).min().unwrap_or(self.bulk.end());
        copy.bulk.push(&self.bulk.0[start as usize..]);
        for level in &mut levels {
            let mut blocks = blocks(level).to_vec();
            blocks.iter_mut().filter(|block| has_bricks(block)).for_each(|block| block[2] -= start);
            level.blocks = copy.head.push(&blocks);
        }
        let (level_count, levels) = (levels.len() as u32, copy.head.push(&levels));
        copy.set_header(PrototypeHeader { levels, level_count, clusters: 0, ..self.header() });
        copy
    }

    /// The device memory that it takes, textures apart.
    pub fn size_in_bytes(&self) -> u64 {
        self.head.bytes() + self.bulk.bytes() + self.members.bytes()
    }
}
