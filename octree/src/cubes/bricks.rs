//! Packs one level's cells for rays: a dense grid of blocks, each a mask of 4³ sparse bricks.
//!
//! A brick owns 4³ cells and repeats the next cell along each axis, so that the 2 by 2 cells around
//! a ray in any of its slices are all in it. It has a 5 by 5 mask for each slice along each
//! axis; a ray finds its cells in those with a shift, and their addresses with a bit count.
//!
//! A block keeps all its bricks' masks for one axis together, since a ray reads only those, and many
//! more of them than it enters bricks. Their spare bits hold where each brick's ranks and cubes are.

use farhaze_glsl::octree::{BLOCK_SIDE, BRICK_SIDE, BRICK_TEXELS, CubeLevel, Splat};
use half::f16;
use nalgebra::Vector3;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::cube::{Cube, CubeShape, PackedCube};
use super::grid::{CellGrid, Coordinates};
use crate::bounds::{Aabb, Vec3};
use crate::encoding::noise;
use crate::pool::{Pool, Texel};
use crate::prototype::{block_place, has_bricks, level_cells};

/// The cells of a slice of a brick.
const MASK_BITS: u32 = 25;

/// One level, with addresses relative to its own `bulk`.
pub(crate) struct PackedLevel {
    pub grid: CellGrid,
    /// For each block: the mask of its bricks in two words, their address, and a byte each for
    /// the bricks of the first word and of both. An empty block has instead its distance in blocks from any other kind.
    pub blocks: Vec<Texel>,
    pub bulk: Pool,
    /// Multiplies every opacity.
    pub gain: f32,
    /// An opacity `a` counts as `a / (1 + softness * a)`.
    pub softness: f32,
}

impl PackedLevel {
    pub(super) fn view(&self) -> LevelView<'_> {
        let Self { grid, gain, softness, .. } = *self;
        LevelView { grid, gain, softness, blocks: &self.blocks, bulk: &self.bulk.0 }
    }

    /// A level of one cube, for a surface with the standard deviations `spread`.
    pub fn splat(&self, spread: Vec3, first_pixel: f32, hull: [u32; 4]) -> Splat {
        let cube = self.view().brick([1; 3]).and_then(|brick| brick.packed([1; 3]));
        let (cube, [shading, emission]) =
            cube.map_or_else(Default::default, |c| (c.texels[0], c.shading));
        let dimming = 1.0 + self.softness * self.gain * CubeShape::unpack(cube).mean_opacity();
        Splat {
            center: self.grid.center([1; 3]).into(),
            side: self.grid.cell * (self.gain / dimming).sqrt(),
            // The slope of a smooth step has a fifth of its reach squared as its variance.
            reach: (spread * 5_f32.sqrt()).into(),
            first_pixel,
            hull,
            cube,
            shading: [shading, emission, 0, 0],
        }
    }

    /// Appends it to a prototype's pools, and returns its record.
    pub fn store(mut self, head: &mut Pool, bulk: &mut Pool) -> CubeLevel {
        let start = bulk.push(&self.bulk.0);
        let full = self.blocks.iter_mut().filter(|block| has_bricks(block));
        full.for_each(|block| block[2] += start);
        let CellGrid { origin, cell, cells, .. } = self.grid;
        let response = bytemuck::cast([self.gain, self.softness].map(f16::from_f32));
        let cells = [cells.x | cells.y << 16, cells.z | self.grid.face_codes() << 16];
        CubeLevel { origin: origin.into(), cell, cells, response, blocks: head.push(&self.blocks) }
    }
}

/// Reads a level of fitted cubes on the host.
#[derive(Clone, Copy)]
pub(super) struct LevelView<'a> {
    pub grid: CellGrid,
    pub gain: f32,
    pub softness: f32,
    blocks: &'a [Texel],
    bulk: &'a [Texel],
}

/// The texels that lead a brick, then everything from its cubes on, and from its block on.
pub(super) struct BrickView<'a> {
    lead: &'a [Texel; BRICK_TEXELS as usize],
    cubes: &'a [Texel],
    block: &'a [Texel],
}

impl<'a> LevelView<'a> {
    /// The level that [`PackedLevel::store`] stored.
    pub fn stored(level: &CubeLevel, bounds: &Aabb, head: &'a Pool, bulk: &'a Pool) -> Self {
        let grid = CellGrid::new(bounds, level.cell).with_face_codes(level.cells[1] >> 16);
        let grid = CellGrid { origin: level.origin.into(), cells: level_cells(level), ..grid };
        let [gain, softness] = bytemuck::cast::<_, [f16; 2]>(level.response).map(f16::to_f32);
        Self { grid, gain, softness, blocks: &head.0[level.blocks as usize..], bulk: &bulk.0 }
    }

    /// The brick that owns a cell, if it has any cube. No address in the bulk is trusted.
    #[inline]
    pub fn brick(&self, place: [u32; 3]) -> Option<BrickView<'a>> {
        let [x, y, z] = place.map(|coordinate| coordinate / BRICK_SIDE);
        let counts = self.grid.cells.map(|count| count / BLOCK_SIDE + 1);
        let [low, high, start, _] =
            self.blocks[(x / 4 + counts.x * (y / 4 + counts.y * (z / 4))) as usize];
        let (mask, bit) = (u64::from(high) << 32 | u64::from(low), x % 4 + y % 4 * 4 + z % 4 * 16);
        let block = (mask >> bit & 1 != 0).then(|| &self.bulk[start as usize..])?;
        let rank = (mask & ((1 << bit) - 1)).count_ones();
        let [a, b, c, _] = block.get(rank as usize)?.map(|word| word >> MASK_BITS);
        let (lead, cubes) = block.get((a | b << 7 | c << 14) as usize..)?.split_first_chunk()?;
        Some(BrickView { lead, cubes, block })
    }

    /// Every cube, for a level of few cells.
    pub fn cells(self) -> impl Iterator<Item = (Coordinates, Cube)> {
        let [x, y, z]: [u32; 3] = self.grid.cells.into();
        (0..x * y * z).filter_map(move |i| {
            let place = [i % x + 1, i / x % y + 1, i / x / y + 1];
            let cell = self.brick(place)?.packed(place.map(|c| c % BRICK_SIDE))?;
            Some((place.map(|c| c as u16), Cube::unpack(cell)))
        })
    }
}

impl<'a> BrickView<'a> {
    fn rank(&self, [x, y, z]: [u32; 3]) -> Option<usize> {
        let (word, bit) = (self.lead.as_flattened()[z as usize], 1 << (x + 5 * y));
        (word & bit != 0).then(|| ((word >> MASK_BITS) + (word & (bit - 1)).count_ones()) as usize)
    }

    /// The cube at these coordinates, each from 0 to 4.
    #[inline(always)]
    pub fn cube(&self, local: [u32; 3]) -> Option<&'a Texel> {
        self.cubes.get(self.rank(local)?)
    }

    fn packed(&self, local: [u32; 3]) -> Option<PackedCube<1>> {
        let ([_, first, varied, _], rank) = (self.lead[1], self.rank(local)?);
        let (shadings, _) = self.block.get(first as usize..)?.as_flattened().as_chunks();
        let shading = *shadings.get(rank & varied as usize)?;
        Some(PackedCube { texels: [*self.cubes.get(rank)?], shading })
    }
}

/// A cell's place in one brick: the block, the brick in it, then the cell's z, y and x there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct BrickSlot {
    place: u64,
    cell: u32,
}

pub(super) fn pack_cubes(grid: CellGrid, cells: &[(Coordinates, Cube)]) -> PackedLevel {
    let packed =
        cells.par_iter().enumerate().map(|(i, (place, cell))| (*place, cell.pack(noise(i as u64))));
    pack(grid, &packed.collect::<Vec<_>>())
}

pub(super) fn pack<const N: usize>(
    grid: CellGrid,
    cells: &[(Coordinates, PackedCube<N>)],
) -> PackedLevel {
    let counts = grid.cells.map(|count| count / BLOCK_SIDE + 1);
    let mut members = Vec::with_capacity(2 * cells.len());
    for (cell, (place, _)) in (0..).zip(cells) {
        let place = Vector3::from(*place).cast::<u32>();
        let on_border = (0..3).map(|a| u32::from(place[a] % BRICK_SIDE == 0) << a).sum::<u32>();
        // The corner that is outside the brick along every axis is in none of its slices.
        for repeated in (0..7).filter(|axes| axes & !on_border == 0) {
            let brick = Vector3::from_fn(|a, _| place[a] / BRICK_SIDE - (repeated >> a & 1));
            let (block, inner, local) =
                (brick / 4, brick.map(|b| b % 4), place - brick * BRICK_SIDE);
            let block = block.x + counts.x * (block.y + counts.y * block.z);
            let within =
                (inner.x + 4 * inner.y + 16 * inner.z) << 9 | local.z << 6 | local.y << 3 | local.x;
            members.push(BrickSlot { place: u64::from(block) << 15 | u64::from(within), cell });
        }
    }
    members.par_sort_unstable();
    let mut blocks = vec![[0; 4]; counts.product() as usize];
    let mut bulk = Pool::default();
    for block in members.chunk_by(|a, b| a.place >> 15 == b.place >> 15) {
        blocks[(block[0].place >> 15) as usize] = pack_block(block, cells, &mut bulk);
    }
    measure_gaps(&mut blocks, counts.cast());
    PackedLevel { grid, blocks, bulk, gain: 1.0, softness: 0.0 }
}

/// Writes the masks of a block's bricks, then the bricks, whose addresses are relative to it.
fn pack_block<const N: usize>(
    members: &[BrickSlot],
    cells: &[(Coordinates, PackedCube<N>)],
    bulk: &mut Pool,
) -> Texel {
    let bricks: Vec<&[BrickSlot]> = members.chunk_by(|a, b| a.place >> 9 == b.place >> 9).collect();
    let count = bricks.len() as u32;
    let start = bulk.reserve(3 * count);
    let (mut mask, mut shared) = (0_u64, FxHashMap::default());
    for (first_masks, brick) in (start..).zip(bricks) {
        mask |= 1 << (brick[0].place >> 9 & 63);
        let mut slices = [[0_u32; 5]; 3];
        for member in brick {
            let local = [0, 3, 6].map(|shift| (member.place >> shift & 7) as usize);
            for axis in 0..3 {
                slices[axis][local[axis]] |=
                    1 << (local[(axis + 1) % 3] + 5 * local[(axis + 2) % 3]);
            }
        }
        let address = bulk.reserve(BRICK_TEXELS);
        for (axis, masks) in (0..).zip(slices) {
            let spare = |word: usize| ((address - start) >> (7 * word)) << MASK_BITS;
            let texel: Texel = std::array::from_fn(|word| masks[word] | spare(word));
            bulk.write(first_masks + axis * count, &[texel]);
        }
        // Cells are stored by z, and each z mask carries the count of those before it.
        let mut before = 0;
        for slice in &mut slices[2] {
            (*slice, before) = (*slice | before << MASK_BITS, before + slice.count_ones());
        }
        let own = || brick.iter().map(|member| &cells[member.cell as usize].1);
        bulk.0.extend(own().flat_map(|cell| cell.texels));
        let shadings: Vec<[u32; 2]> = own().map(|cell| cell.shading).collect();
        let varied = shadings.iter().any(|shading| *shading != shadings[0]);
        let first_shading = match varied {
            true => bulk.push(&shadings),
            false => *shared.entry(shadings[0]).or_insert_with(|| bulk.push(&shadings[..1])),
        };
        let ([a, b, c, d, e], rank_mask) = (slices[2], if varied { u32::MAX } else { 0 });
        bulk.write(address, &[[a, b, c, d], [e, first_shading - start, rank_mask, 0]]);
    }
    [mask as u32, (mask >> 32) as u32, start, (mask as u32).count_ones() | count << 8]
}

/// Gives each empty block its chessboard distance, by one sweep forwards and one backwards.
fn measure_gaps(blocks: &mut [Texel], counts: Vector3<i64>) {
    let mut gaps: Vec<u8> =
        blocks.iter().map(|block| if has_bricks(block) { 0 } else { 255 }).collect();
    let earlier: Vec<_> =
        (0..13).map(|i| Vector3::new(i % 3 - 1, i / 3 % 3 - 1, i / 9 - 1)).collect();
    for _ in 0..2 {
        for index in 0..gaps.len() as i64 {
            let place = block_place(index as u32, counts.map(|count| count as u32)).cast::<i64>();
            for other in earlier.iter().map(|step| place + step) {
                if other.min() >= 0 && other.x < counts.x && other.y < counts.y {
                    let gap = gaps[(other.x + counts.x * (other.y + counts.y * other.z)) as usize];
                    gaps[index as usize] = gaps[index as usize].min(gap.saturating_add(1));
                }
            }
        }
        // Reversing the array mirrors the grid along every axis.
        gaps.reverse();
    }
    for (block, gap) in blocks.iter_mut().zip(gaps).filter(|(block, _)| !has_bricks(block)) {
        block[3] = u32::from(gap);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_match_brute_force() {
        let mut rng = fastrand::Rng::with_seed(5);
        let counts = Vector3::new(7_i64, 5, 9);
        let place = |i: usize| Vector3::new(i as i64 % 7, i as i64 / 7 % 5, i as i64 / 35);
        let mut blocks: Vec<Texel> =
            (0..315).map(|_| [u32::from(rng.f32() < 0.02), 0, 0, 0]).collect();
        measure_gaps(&mut blocks, counts);
        let full: Vec<usize> = (0..315).filter(|&i| blocks[i][0] != 0).collect();
        for (i, block) in blocks.iter().enumerate() {
            let nearest = full.iter().map(|&j| (place(i) - place(j)).abs().max()).min().unwrap();
            assert_eq!(i64::from(block[3]), nearest);
        }
    }
}
