//! A built model, ready for the device.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use farhaze_glsl::octree::{BLOCK_SIDE, Level, PrototypeHeader};
use nalgebra::Vector3;

use crate::bounds::{Aabb, Vec3};
use crate::build::handover::Ladder;
use crate::build::soup::distinct_materials;
use crate::build::{BuildOptions, build};
use crate::cubes::PackedLevel;
use crate::error::Error;
use crate::model::{Instance, Material, Model};
use crate::pool::{Pool, Texel, texels_of};
use crate::stored::{Opener, Sealer};
use crate::world::{Census, build_group};

/// A prototype that is this many pixels across, or fewer, is drawn as a speck.
const SPECK_PIXELS: f32 = 2.0;
/// An outline keeps the levels of up to this many cells along a side.
pub(crate) const OUTLINE_CELLS: u32 = 24;

pub(crate) fn level_cells(level: &Level) -> Vector3<u32> {
    Vector3::new(level.cells[0] & 0xffff, level.cells[0] >> 16, level.cells[1] & 0xffff)
}

/// The size of a level's grid of blocks.
pub(crate) fn block_counts(level: &Level) -> Vector3<u32> {
    level_cells(level).map(|count| count / BLOCK_SIDE + 1)
}

/// What the host needs to know of a prototype to place it.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Summary {
    pub census: Census,
    pub low: [f32; 3],
    pub high: [f32; 3],
    /// How far it reaches from the centre of its box, and from the upright line through that. Both
    /// are 0 if it has nothing to draw.
    pub radius: f32,
    pub girth: f32,
    pub classic: u32,
    /// A group's members are all among the prototypes before this index.
    pub first_free: u32,
}

impl Summary {
    pub fn bounds(&self) -> Aabb {
        Aabb { low: self.low.into(), high: self.high.into() }
    }
}

/// A prototype's levels, and when they are used.
pub(crate) struct Cubes {
    pub levels: Vec<PackedLevel>,
    pub ladder: Ladder,
    pub complete_level: u32,
    pub solid: bool,
    /// The standard deviation of its surface along each axis.
    pub spread: Vec3,
    pub hull: [u32; 4],
}

/// A model's color-cubes and clusters, or a group of other prototypes; all its instances share it.
#[derive(Clone, Debug)]
pub struct Prototype {
    pub(crate) summary: Summary,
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
    pub const VERSION: u32 = 19;

    /// Builds on every core of the current rayon pool.
    ///
    /// # Errors
    /// If the model breaks a rule that its types state, or `options.progress` cancels the build.
    pub fn build(model: &Model, options: &BuildOptions) -> Result<Self, Error> {
        build(model, options)
    }

    /// A prototype made of instances of `prototypes`, which may be groups themselves: twigs make a
    /// tree, and trees a grove. Nothing is copied, and it gets cubes of its own for when it is far.
    ///
    /// In the list given to [`Hierarchy::new`](crate::Hierarchy::new), `prototypes` must keep their
    /// indices and come before it.
    ///
    /// # Errors
    /// If a member names no prototype or cannot be inverted, or groups lie more than three deep.
    pub fn group(prototypes: &[Self], members: &[Instance]) -> Result<Self, Error> {
        build_group(prototypes, members)
    }

    /// One with nothing to draw.
    pub(crate) fn empty(materials: Vec<Arc<Material>>) -> Self {
        let summary = Summary { census: Census::NOTHING, ..Summary::zeroed() };
        let mut head = Pool::default();
        let header = PrototypeHeader {
            finest_pixel: f32::MAX,
            levels_per_octave: 1.0,
            ..PrototypeHeader::default()
        };
        head.push(&[header]);
        Self { summary, head, bulk: Pool::default(), members: Pool::default(), materials }
    }

    /// One that will fill `bounds`.
    pub(crate) fn new(bounds: &Aabb, materials: Vec<Arc<Material>>) -> Self {
        let mut prototype = Self::empty(materials);
        let (low, high, size) = (bounds.low.into(), bounds.high.into(), bounds.size());
        prototype.set_header(PrototypeHeader { low, high, ..prototype.header() });
        let census = Census { smallest: size.max(), ..Census::NOTHING };
        let (radius, girth) = (size.norm() / 2.0, size.xz().norm() / 2.0);
        prototype.summary = Summary { census, low, high, radius, girth, ..prototype.summary };
        prototype
    }

    pub(crate) fn set_cubes(&mut self, cubes: Cubes) {
        let size = self.summary.bounds().size();
        let first_pixel =
            (size.max() / SPECK_PIXELS).max(cubes.ladder.first_pixel(cubes.complete_level));
        let speck =
            cubes.levels.last().map(|last| last.speck(cubes.spread, first_pixel, cubes.hull));
        let store = |level: PackedLevel| level.store(&mut self.head, &mut self.bulk);
        let levels: Vec<Level> = cubes.levels.into_iter().map(store).collect();
        self.summary.census.cubes_from = cubes.ladder.first_pixel(0);
        let header = PrototypeHeader {
            finest_pixel: cubes.ladder.first_pixel(0),
            levels_per_octave: cubes.ladder.levels_per_octave,
            levels: self.head.push(&levels),
            level_count: levels.len() as u32,
            complete_level: cubes.complete_level,
            kind: cubes.solid.into(),
            ..self.header()
        };
        self.head.push(speck.as_slice());
        self.set_header(header);
    }

    pub(crate) fn header(&self) -> PrototypeHeader {
        self.head.read(0)
    }

    pub(crate) fn set_header(&mut self, header: PrototypeHeader) {
        self.head.write(0, &[header]);
    }

    /// Finest first.
    pub(crate) fn levels(&self) -> impl DoubleEndedIterator<Item = Level> {
        let header = self.header();
        (0..header.level_count)
            .map(move |i| self.head.read(header.levels + i * texels_of::<Level>()))
    }

    /// A small copy that places as this one does, and has the cubes that world cubes are baked from.
    pub(crate) fn outline(&self) -> Self {
        let mut outline = Self { summary: self.summary, ..Self::empty(Vec::new()) };
        let is_coarse = |level: &Level| level_cells(level).max() <= OUTLINE_CELLS;
        let mut levels: Vec<Level> = self.levels().rev().take_while(is_coarse).collect();
        levels.reverse();
        let has_bricks = |block: &Texel| block[0] | block[1] != 0;
        let blocks = |level: &Level| {
            &self.head.0[level.blocks as usize..][..block_counts(level).product() as usize]
        };
        // Levels end the bulk, and the coarsest comes last.
        let starts = levels.iter().flat_map(blocks).filter(|block| has_bricks(block));
        let start = starts.map(|block| block[2]).min().unwrap_or(self.bulk.end());
        outline.bulk.push(&self.bulk.0[start as usize..]);
        for level in &mut levels {
            let mut blocks = blocks(level).to_vec();
            blocks.iter_mut().filter(|block| has_bricks(block)).for_each(|block| block[2] -= start);
            level.blocks = outline.head.push(&blocks);
        }
        let (level_count, levels) = (levels.len() as u32, outline.head.push(&levels));
        outline.set_header(PrototypeHeader { levels, level_count, clusters: 0, ..self.header() });
        outline
    }

    /// The device memory that it takes, textures apart.
    pub fn size_in_bytes(&self) -> u64 {
        [&self.head, &self.bulk, &self.members]
            .map(|pool| size_of_val(&pool.0[..]) as u64)
            .iter()
            .sum()
    }

    /// Bytes for a cache on this machine. They leave out the materials, which the model has.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut sealer = Sealer::new();
        self.seal(&mut sealer);
        sealer.finish()
    }

    /// The prototype that [`Self::to_bytes`] stored, given the model that it was built from; for a
    /// group, give an empty one.
    ///
    /// # Errors
    /// If the bytes are cut short or damaged, or are of another version or model.
    pub fn from_bytes(bytes: &[u8], model: &Model) -> Result<Self, Error> {
        Self::open(&mut Opener::new(bytes)?, distinct_materials(model).0)
    }

    pub(crate) fn seal(&self, sealer: &mut Sealer) {
        sealer.value(self.materials.len() as u32);
        sealer.value(self.summary);
        [&self.head, &self.bulk, &self.members].into_iter().for_each(|pool| sealer.pool(pool));
    }

    pub(crate) fn open(opener: &mut Opener, materials: Vec<Arc<Material>>) -> Result<Self, Error> {
        opener.expect(materials.len() as u32)?;
        let (summary, head) = (opener.value()?, opener.pool()?);
        if head.end() < texels_of::<PrototypeHeader>() {
            return Err(Opener::MISMATCH);
        }
        Ok(Self { summary, head, bulk: opener.pool()?, members: opener.pool()?, materials })
    }
}
