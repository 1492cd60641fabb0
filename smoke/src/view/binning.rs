//! Lists, for each tile of rays, the volumes that it crosses.
//!
//! This runs on the host, so every size is known before it is allocated and nothing can overflow.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use bytemuck::NoUninit;
use farhaze_glsl::smoke::{CurveTile, MergeParams, TILE_SIDE, VolumeEntry};
use farhaze_vk_core::Gpu;

use super::visible::{RayGrid, VisiblePart};
use crate::error::{Error, Result};
use crate::placement::MOST_PLACEMENTS;

/// Lavapipe ends an invocation's loops after 65,535 iterations in all. This leaves a margin for
/// fitting knots, and for rays that fall out of step.
const SOFTWARE_ITERATIONS: f32 = 45_000.0;
/// The first width of the error cone, in transmittance. A ray that runs out of knots widens it.
const TOLERANCE: f32 = 0.002;

/// Where some rays' volumes lie in the tables.
pub(super) struct BinnedRays {
    /// As far as the rays decide it.
    pub params: MergeParams,
    /// Those that hold smoke.
    pub tiles: Vec<CurveTile>,
    /// This many of the first tiles hold no grid of colour or heat.
    pub plain_tiles: u32,
}

/// The texels that a view's shaders read.
#[derive(Default)]
pub(super) struct Tables(pub Vec<[u32; 4]>);

impl Tables {
    /// Returns the first texel.
    pub fn push<T: NoUninit>(&mut self, values: &[T]) -> u32 {
        let first = self.0.len() as u32;
        self.0.extend_from_slice(bytemuck::cast_slice(values));
        first
    }

    /// Appends the records, lists and tiles of some rays. `visible` is nearest first.
    pub fn bin(
        &mut self,
        gpu: &Gpu,
        rays: &RayGrid,
        visible: &mut [VisiblePart],
    ) -> Result<BinnedRays> {
        for seen in &mut *visible {
            seen.texel = self.push(&[seen.record]);
            self.push(&seen.placed.levels);
        }
        let iterations = if gpu.info().is_software() { SOFTWARE_ITERATIONS } else { f32::INFINITY };
        let (tiles, plain_tiles) = push_lists(self, visible, rays.tiles(), iterations)?;
        let params = MergeParams {
            camera: rays.pixels,
            first_tile: self.push(&tiles),
            tile_count: tiles.len() as u32,
            spacing: rays.spacing,
            margin: rays.margin,
            tolerance: TOLERANCE,
            near: visible.first().map_or(0.0, |seen| seen.near),
            // A slab that is cut short takes steps that no longer fit the voxels, so leave room.
            far: farthest(visible, 4.0).min(rays.far as f32),
            ..MergeParams::default()
        };
        Ok(BinnedRays { params, tiles, plain_tiles })
    }
}

/// The depth that lies some `steps` behind all the smoke.
pub(super) fn farthest(visible: &[VisiblePart], steps: f32) -> f32 {
    visible.iter().map(|seen| seen.far + steps * seen.step).fold(0.0, f32::max)
}

const NO_TILE: u32 = u32::MAX;

/// What one tile's rays cross.
#[derive(Clone, Copy, Default)]
struct TileLoad {
    /// As in a [`CurveTile`].
    position: u32,
    volumes: u32,
    slabs: f32,
    is_tinted: bool,
}

/// Returns a [`BinnedRays`]'s tiles and plain tiles. A ray may run `iterations` of its loops.
fn push_lists(
    tables: &mut Tables,
    visible: &[VisiblePart],
    [columns, rows]: [u32; 2],
    iterations: f32,
) -> Result<(Vec<CurveTile>, u32)> {
    let tiles_of = |seen: &VisiblePart| {
        let [xs, ys] =
            [0, 1].map(|i| seen.rect[0][i] / TILE_SIDE..seen.rect[1][i].div_ceil(TILE_SIDE));
        ys.flat_map(move |y| xs.clone().map(move |x| ([x, y], (y * columns + x) as usize)))
    };
    // Most of a picture may be clear, so a tile has no more than this index until it holds smoke.
    let (mut indices, mut loads) = (vec![NO_TILE; (columns * rows) as usize], Vec::new());
    for (seen, slabs) in visible.iter().zip(slab_counts(visible)) {
        tiles_of(seen).for_each(|([x, y], i)| {
            if indices[i] == NO_TILE {
                indices[i] = loads.len() as u32;
                loads.push(TileLoad { position: x | y << 16, ..TileLoad::default() });
            }
            let load = &mut loads[indices[i] as usize];
            load.volumes += 1;
            load.slabs += slabs;
            load.is_tinted |= seen.record.tint_pages != 0;
        });
    }
    // Software drivers give each thread one run of workgroups. Scattered rows make the runs alike.
    loads.sort_by_key(|load| (load.is_tinted, (load.position >> 16).reverse_bits()));

    let mut tiles = Vec::with_capacity(loads.len());
    let mut first = tables.0.len() as u32;
    for (&TileLoad { position, volumes: count, slabs, .. }, index) in loads.iter().zip(0..) {
        if count as usize > MOST_PLACEMENTS {
            return Err(Error::TooManyVolumes(count as usize));
        }
        let coarsening = (2.5 * slabs / (iterations - 3.0 * count as f32)).max(1.0);
        indices[((position >> 16) * columns + (position & 0xffff)) as usize] = index;
        tiles.push(CurveTile { position, first, end: first, coarsening });
        first += count;
    }

    tables.0.resize(first as usize, [0; 4]);
    let entries: &mut [VolumeEntry] = bytemuck::cast_slice_mut(&mut tables.0);
    for seen @ &VisiblePart { texel: record, near, far, rect, .. } in visible {
        tiles_of(seen).for_each(|(position, i)| {
            let cover = |axis: usize| {
                let below = |ray: u32| {
                    (1 << ray.saturating_sub(position[axis] * TILE_SIDE).min(TILE_SIDE)) - 1
                };
                below(rect[1][axis]) - below(rect[0][axis])
            };
            let tile = &mut tiles[indices[i] as usize];
            let mut cursor = tile.end;
            while cursor > tile.first && entries[cursor as usize - 1].far <= far {
                cursor -= entries[cursor as usize - 1].cover_and_link >> 16;
            }
            let cover_and_link = cover(0) | cover(1) << 8 | (tile.end + 1 - cursor) << 16;
            entries[tile.end as usize] = VolumeEntry { record, cover_and_link, near, far };
            tile.end += 1;
        });
    }
    Ok((tiles, loads.partition_point(|load| !load.is_tinted) as u32))
}

/// For each visible part, the most slabs that a ray can spend in it: the finest volume at a
/// depth sets the step for all.
fn slab_counts(visible: &[VisiblePart]) -> Vec<f32> {
    let mut depths: Vec<_> = visible.iter().flat_map(|seen| [seen.near, seen.far]).collect();
    depths.sort_by(f32::total_cmp);
    let mut waiting = visible.iter().peekable();
    let mut present = BinaryHeap::new();
    let mut slabs_before = vec![0.0; depths.len()];
    for (i, pair) in depths.windows(2).enumerate() {
        while let Some(seen) = waiting.next_if(|seen| seen.near <= pair[0]) {
            present.push(Reverse([seen.step, seen.far].map(f32::to_bits)));
        }
        while present.peek().is_some_and(|finest| f32::from_bits(finest.0[1]) <= pair[0]) {
            present.pop();
        }
        let step = present.peek().map_or(f32::INFINITY, |finest| f32::from_bits(finest.0[0]));
        slabs_before[i + 1] = slabs_before[i] + (pair[1] - pair[0]) / (4.0 * step);
    }
    let at = |depth: f32| slabs_before[depths.partition_point(|&other| other < depth)];
    visible.iter().map(|seen| at(seen.far) - at(seen.near)).collect()
}
