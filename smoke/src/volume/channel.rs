//! One sparse channel of half floats, its mip levels, and its bricks.

use farhaze_glsl::smoke::BRICK_SIDE;
use half::f16;
use half::slice::HalfFloatSliceExt;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::grid::{Block, cells};

pub(super) const SIDE: usize = BRICK_SIDE as usize;
pub(crate) const BRICK_TEXELS: usize = SIDE * SIDE * SIDE;

/// Blocks that are not all zero, by their coordinates.
#[derive(Default)]
pub(super) struct Channel(pub FxHashMap<[i32; 3], Box<Block<f16>>>);

/// `None` if nothing is left at half precision.
pub(super) fn narrow(values: &Block<f32>) -> Option<Box<Block<f16>>> {
    let mut block = Box::new([f16::ZERO; 512]);
    block.convert_from_f32_slice(values);
    block.iter().any(|value| value.to_bits() != 0).then_some(block)
}

/// For each axis, bit `i` is set if the block holds anything in its layer `i`.
fn occupied_layers(block: &Block<f16>) -> [u8; 3] {
    let mut layers = [0; 3];
    for (i, row) in block.as_chunks::<8>().0.iter().enumerate() {
        let bits = (0..8).fold(0, |bits, x| bits | u8::from(row[x].to_bits() != 0) << x);
        let any = u8::from(bits != 0);
        layers = [layers[0] | bits, layers[1] | any << (i % 8), layers[2] | any << (i / 8)];
    }
    layers
}

impl Channel {
    /// Moves some blocks to a new channel, whose block zero is at `origin`.
    pub fn take(&mut self, keys: &[[i32; 3]], origin: [i32; 3]) -> Self {
        let moved =
            |key: &[i32; 3]| Some(([0, 1, 2].map(|i| key[i] - origin[i]), self.0.remove(key)?));
        Self(keys.iter().filter_map(moved).collect())
    }

    /// For each block, its first voxel that holds anything and the one after its last.
    pub fn extents(&self) -> impl Iterator<Item = [[u32; 3]; 2]> {
        self.0.iter().map(|(key, block)| {
            let layers = occupied_layers(block);
            [
                [0, 1, 2].map(|i| 8 * key[i] as u32 + layers[i].trailing_zeros()),
                [0, 1, 2].map(|i| 8 * key[i] as u32 + 8 - layers[i].leading_zeros()),
            ]
        })
    }

    /// The next mip level. Each voxel is the mean of eight, so the total is conserved.
    pub fn halved(&self) -> Self {
        let parents: FxHashSet<_> = self.0.keys().map(|key| key.map(|i| i >> 1)).collect();
        let average = |parent: [i32; 3]| {
            let (mut sums, mut values) = ([0.0; 512], [0.0; 512]);
            for octant in cells([0; 3], [1; 3]) {
                let key = [0, 1, 2].map(|i| 2 * parent[i] + octant[i]);
                let Some(child) = self.0.get(&key) else { continue };
                child.convert_to_f32_slice(&mut values);
                let first = (4 * octant[0] + 32 * octant[1] + 256 * octant[2]) as usize;
                for (i, value) in values.iter().enumerate() {
                    sums[first + (i >> 1 & 0o333)] += value / 8.0;
                }
            }
            Some((parent, narrow(&sums)?))
        };
        Self(parents.into_par_iter().filter_map(average).collect())
    }

    /// The bricks that hold anything. A brick is its block, and one more layer before it.
    pub fn brick_keys(&self) -> impl Iterator<Item = [i32; 3]> {
        self.0.iter().flat_map(|(&key, block)| {
            let layers = occupied_layers(block);
            cells(key, [0, 1, 2].map(|i| key[i] + i32::from(layers[i] >> 7)))
        })
    }

    pub fn brick(&self, key: [i32; 3]) -> [f16; BRICK_TEXELS] {
        let mut brick = [f16::ZERO; BRICK_TEXELS];
        for offset in cells([-1; 3], [0; 3]) {
            let Some(block) = self.0.get(&[0, 1, 2].map(|i| key[i] + offset[i])) else { continue };
            // The brick's texel `t` is voxel `(t + 7) % 8` of one block or the other.
            let [xs, ys, zs] = offset.map(|offset| if offset < 0 { 0..1 } else { 1..SIDE });
            for (y, z) in zs.flat_map(|z| ys.clone().map(move |y| (y, z))) {
                let from = (xs.start + 7) % 8 + (y + 7) % 8 * 8 + (z + 7) % 8 * 64;
                let row = &mut brick[(z * SIDE + y) * SIDE..][xs.clone()];
                row.copy_from_slice(&block[from..from + xs.len()]);
            }
        }
        brick
    }
}
