//! Turns grids into bricks with mip levels. Knows nothing of Vulkan.

mod channel;
mod detail;
mod resample;

use std::f64::consts::SQRT_2;

use farhaze_glsl::smoke::BRICK_STRIDE;
use half::f16;
use nalgebra::{Matrix4, Point3, Vector3};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub(crate) use channel::BRICK_TEXELS;
use channel::Channel;
pub(crate) use detail::Detail;

use crate::{BLOCK_SIDE, Result, VolumeData};

/// The longest side of a part, in blocks.
const LONGEST_PART: i32 = 64;
/// Parts start on multiples of this many blocks, so that their mip levels line up.
const PART_ALIGNMENT: i32 = 8;

/// A volume that is ready for [`Smoke::add`](crate::Smoke::add). Building one needs no device, so
/// it can be done on any thread.
pub struct Volume {
    pub(crate) shape: Shape,
    /// For each part, for each level.
    pub(crate) bricks: Vec<Vec<Bricks>>,
    invalid_voxels: u64,
}

/// All that is known of a volume but its voxels.
#[derive(Clone, Debug)]
pub(crate) struct Shape {
    /// Each voxel belongs to one part and is zero in the others, so the parts add up to the volume
    /// with no seam. Long or scattered volumes have several, to keep page tables small.
    pub parts: Vec<Part>,
    /// Turns a stored density into extinction.
    pub extinction: f32,
    /// Unknown for the volumes that the device fills.
    pub detail: Option<Detail>,
    pub color: [f32; 3],
    /// It has bricks of colour and heat.
    pub tinted: bool,
    /// The sides of its bounds, in voxels.
    pub extent: Vector3<f64>,
}

impl Shape {
    /// Whether its density somewhere changes by nearly its greatest from one voxel to the next.
    pub fn has_hard_edge(&self) -> bool {
        let peak = resample::STORED_PEAK * self.extinction;
        self.detail.is_some_and(|detail| detail.steepness >= 0.8 * peak)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Part {
    /// Voxels have their corners at integers here.
    pub local_from_voxel: Matrix4<f64>,
    /// Its first voxel that holds anything.
    pub low: [u32; 3],
    /// The voxel after its last.
    pub high: [u32; 3],
    pub level_count: u32,
    /// Holds the centre of every voxel that is not empty, at any level.
    pub cone: Option<Cone>,
}

/// An upright cone, in voxels.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cone {
    /// Its x and z.
    pub axis: [f64; 2],
    /// At a y of 0.
    pub radius: f64,
    /// What the radius gains with each voxel of y.
    pub spread: f64,
}

impl Cone {
    /// Its radius at a height, with what filtering at `level` adds.
    pub fn reach(&self, y: f64, level: u32) -> f64 {
        self.radius + self.spread * y + f64::from(1 << level) * (SQRT_2 + self.spread)
    }
}

/// The bricks of one level of a part.
#[derive(Default)]
pub(crate) struct Bricks {
    pub keys: Vec<[i32; 3]>,
    pub densities: Vec<[f16; BRICK_TEXELS]>,
    pub tints: Vec<[[f16; 4]; BRICK_TEXELS]>,
}

impl Part {
    /// With levels down to a single voxel.
    pub fn new(local_from_voxel: Matrix4<f64>, low: [u32; 3], high: [u32; 3]) -> Self {
        let longest = high.into_iter().fold(1, u32::max);
        let level_count = longest.next_power_of_two().ilog2() + 1;
        Self { local_from_voxel, low, high, level_count, cone: None }
    }

    /// A level's voxels, and one for the border before them.
    pub fn limit(&self, level: u32) -> [u32; 3] {
        self.high.map(|side| side.div_ceil(1 << level) + 1)
    }

    pub fn page_table_size(&self, level: u32) -> [i32; 3] {
        self.limit(level).map(|limit| (limit / BRICK_STRIDE + 1) as i32)
    }

    /// The box, in voxels, outside which filtering gives zero at `level` and all finer ones.
    pub fn bounds(&self, level: u32) -> [Point3<f64>; 2] {
        let width = f64::from(1 << level);
        let mut low = self.low.map(|i| (f64::from(i >> level) - 0.5) * width);
        let mut high = self.high.map(|i| (f64::from(i.div_ceil(1 << level)) + 0.5) * width);
        if let Some(cone) = self.cone {
            let reach = cone.reach(self.high[1].into(), level);
            for (axis, middle) in [0, 2].into_iter().zip(cone.axis) {
                (low[axis], high[axis]) =
                    (low[axis].max(middle - reach), high[axis].min(middle + reach));
            }
        }
        [low.into(), high.into()]
    }
}

/// Bits 0, 1 and 2 of an index choose `high` along x, y and z.
pub(crate) fn corners(map: &Matrix4<f64>, low: Point3<f64>, high: Point3<f64>) -> [Point3<f64>; 8] {
    std::array::from_fn(|i| {
        let corner = [0, 1, 2].map(|axis| if i >> axis & 1 == 0 { low[axis] } else { high[axis] });
        map.transform_point(&corner.into())
    })
}

impl Volume {
    /// Colour and heat are resampled at the density's voxels. Heat is divided by its greatest
    /// value, if that is above 1. Densities that are negative or not finite count as zero.
    pub fn build(data: &VolumeData) -> Result<Self> {
        let mut source = resample::resample(data)?;
        let keys: FxHashSet<_> = source.channels.iter().flat_map(|c| c.0.keys().copied()).collect();
        let mut keys: Vec<_> = keys.into_iter().collect();
        let extent = Vector3::from(key_range(&keys).1).cast::<f64>() * f64::from(BLOCK_SIDE);
        let groups = split(&mut keys);
        let alignment = if groups.len() > 1 { PART_ALIGNMENT } else { 1 };

        let (mut parts, mut bricks) = (Vec::new(), Vec::new());
        for keys in groups {
            let origin = key_range(keys).0.map(|i| i - i.rem_euclid(alignment));
            let channels: Vec<_> =
                source.channels.iter_mut().map(|c| c.take(keys, origin)).collect();
            let [low, high] = channels.iter().flat_map(Channel::extents).fold(
                [[u32::MAX; 3], [0; 3]],
                |[low, high], [first, end]| {
                    [
                        [0, 1, 2].map(|i| low[i].min(first[i])),
                        [0, 1, 2].map(|i| high[i].max(end[i])),
                    ]
                },
            );
            let corner = Vector3::from(origin.map(|i| f64::from(i * BLOCK_SIDE) - 0.5));
            let part = Part::new(source.local_from_index.prepend_translation(&corner), low, high);
            bricks.push(build_levels(channels, part.level_count));
            parts.push(part);
        }

        let details = parts.iter().zip(&bricks).map(|(part, levels)| Detail::of(part, &levels[0]));
        let detail = details.fold(Detail::default(), Detail::max).times(source.extinction);
        let shape = Shape {
            parts,
            extinction: source.extinction,
            detail: Some(detail),
            color: source.color,
            tinted: source.channels.len() > 1,
            extent,
        };
        Ok(Self { shape, bricks, invalid_voxels: source.invalid_voxels })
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
