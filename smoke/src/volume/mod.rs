//! Turns grids into bricks with mip levels. Knows nothing of Vulkan.

mod channel;
mod layout;
mod resample;
mod variation;

use half::f16;
use nalgebra::Vector3;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub(crate) use channel::BRICK_TEXELS;
use channel::Channel;
pub(crate) use layout::{BoundingCone, VolumeLayout, VolumePart, bounding_box};
use resample::{Resampled, resample};
pub(crate) use variation::Variation;

use crate::error::Result;
use crate::grid::{BLOCK_SIDE, VolumeData};

/// The longest side of a part, in blocks.
const LONGEST_PART: i32 = 64;
/// Parts start on multiples of this many blocks, so that their mip levels line up.
const PART_ALIGNMENT: i32 = 8;

/// A volume that is ready for [`Smoke::add`](crate::Smoke::add). Building one needs no device, so
/// it can be done on any thread.
pub struct Volume {
    pub(crate) layout: VolumeLayout,
    /// For each part, for each level.
    pub(crate) bricks: Vec<Vec<Bricks>>,
    invalid_voxels: u64,
}

/// The bricks of one level of a part.
#[derive(Default)]
pub(crate) struct Bricks {
    pub keys: Vec<[i32; 3]>,
    pub densities: Vec<[f16; BRICK_TEXELS]>,
    pub tints: Vec<[[f16; 4]; BRICK_TEXELS]>,
}

impl Volume {
    /// Colour and heat are resampled at the density's voxels. Heat is divided by its greatest
    /// value, if that is above 1. Densities that are negative or not finite count as zero.
    pub fn build(data: &VolumeData) -> Result<Self> {
        let Resampled { local_from_index, mut channels, extinction, color, invalid_voxels } =
            resample(data)?;
        let keys: FxHashSet<_> = channels.iter().flat_map(|c| c.0.keys().copied()).collect();
        let mut keys: Vec<_> = keys.into_iter().collect();
        let extent = Vector3::from(key_range(&keys).1).cast::<f64>() * f64::from(BLOCK_SIDE);
        let groups = split(&mut keys);
        let alignment = if groups.len() > 1 { PART_ALIGNMENT } else { 1 };

        let (mut parts, mut bricks) = (Vec::new(), Vec::new());
        for keys in groups {
            let origin = key_range(keys).0.map(|i| i - i.rem_euclid(alignment));
            let own: Vec<_> = channels.iter_mut().map(|c| c.take(keys, origin)).collect();
            let (mut low, mut high) = ([u32::MAX; 3], [0; 3]);
            for [first, end] in own.iter().flat_map(Channel::extents) {
                low = [0, 1, 2].map(|i| low[i].min(first[i]));
                high = [0, 1, 2].map(|i| high[i].max(end[i]));
            }
            let corner = Vector3::from(origin.map(|i| f64::from(i * BLOCK_SIDE) - 0.5));
            let part = VolumePart::new(local_from_index.prepend_translation(&corner), low, high);
            bricks.push(build_levels(own, part.level_count));
            parts.push(part);
        }

        let variations =
            parts.iter().zip(&bricks).map(|(part, levels)| Variation::of(part, &levels[0]));
        let variation = variations.fold(Variation::default(), Variation::max).times(extinction);
        let (variation, tinted) = (Some(variation), channels.len() > 1);
        let layout = VolumeLayout { parts, extinction, variation, color, tinted, extent };
        Ok(Self { layout, bricks, invalid_voxels })
    }

    /// How many densities were negative or not finite.
    pub fn invalid_voxels(&self) -> u64 {
        self.invalid_voxels
    }
}

/// The least coordinates, and the size of the box that holds all.
fn key_range(keys: &[[i32; 3]]) -> ([i32; 3], [i32; 3]) {
    let along = |axis: usize| keys.iter().map(move |key| key[axis]);
    let first = [0, 1, 2].map(|axis| along(axis).min().unwrap_or(0));
    (first, [0, 1, 2].map(|axis| along(axis).max().unwrap_or(0) - first[axis] + 1))
}

/// Halves a set of blocks until each part is short, and its page table small beside its bricks.
fn split(keys: &mut [[i32; 3]]) -> Vec<&[[i32; 3]]> {
    let (first, size) = key_range(keys);
    let axis = Vector3::from(size).imax();
    let is_compact = || size.iter().product::<i32>() as usize <= 4096 + 64 * keys.len();
    if size[axis] <= LONGEST_PART && is_compact() {
        return if keys.is_empty() { Vec::new() } else { vec![keys] };
    }
    // The side is over twice the alignment, so neither half is empty.
    let middle = first[axis] + size[axis] / 2;
    let cut = middle - middle.rem_euclid(PART_ALIGNMENT);
    keys.sort_unstable_by_key(|key| key[axis] >= cut);
    let (before, after) = keys.split_at_mut(keys.partition_point(|key| key[axis] < cut));
    [split(before), split(after)].concat()
}

fn build_levels(mut channels: Vec<Channel>, count: u32) -> Vec<Bricks> {
    let level = |_| {
        let mut keys: Vec<_> = channels.iter().flat_map(Channel::brick_keys).collect();
        keys.sort_unstable_by_key(|&[x, y, z]| [z, y, x]);
        keys.dedup();
        let densities = keys.par_iter().map(|&key| channels[0].brick(key)).collect();
        let tint = |&key: &[i32; 3]| {
            let planes = [1, 2, 3, 4].map(|channel| channels[channel].brick(key));
            std::array::from_fn(|texel| [0, 1, 2, 3].map(|plane| planes[plane][texel]))
        };
        let tints =
            if channels.len() > 1 { keys.par_iter().map(tint).collect() } else { Vec::new() };
        channels = channels.iter().map(Channel::halved).collect();
        Bricks { keys, densities, tints }
    };
    (0..count).map(level).collect()
}
