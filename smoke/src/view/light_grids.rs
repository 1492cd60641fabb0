//! Gives each volume in view a grid of light, as fine as its size on the screen calls for.

use farhaze_glsl::smoke::{LIGHT_BLOCK, TableRange};
use nalgebra::Vector3;

use super::binning::Tables;
use super::visible::{RayGrid, VisiblePart};
use crate::grid::cells;
use crate::placement::VolumeId;

/// Nodes need be no closer than this many voxels, or this many pixels.
const VOXELS_APART: f32 = 2.0;
const PIXELS_APART: f64 = 3.0;
const LONGEST_SIDE: u32 = 128;
/// All grids together get a node for every other pixel, and at least this many.
const LEAST_BUDGET: u64 = 1 << 17;

/// The grids of a shot, in the order of its placed parts, and the size of the image that holds them.
#[derive(Default, PartialEq)]
pub(super) struct LightGrids {
    pub grids: Vec<LightGrid>,
    pub size: [u32; 3],
}

/// One part's box in that image.
#[derive(PartialEq)]
pub(super) struct LightGrid {
    placed: usize,
    /// The bounds that it spans depend on this.
    last_level: u32,
    corner: [u32; 3],
    size: [u32; 3],
    /// Its volume, and the finest level that lighting it reads.
    pub reads: (VolumeId, u32),
}

fn extent(seen: &VisiblePart) -> Vector3<f32> {
    Vector3::from(seen.record.high) - Vector3::from(seen.record.low)
}

impl LightGrids {
    /// Lays out a grid for each visible part, and points its record there.
    pub fn lay_out(visible: &mut [VisiblePart], rays: &RayGrid) -> Self {
        let size_of = |seen: &VisiblePart, coarsening: f32| -> [u32; 3] {
            let voxels =
                PIXELS_APART * rays.pixel_width(seen.near.into()) / seen.placed.voxel_sides[1];
            let apart = (voxels as f32).log2().ceil().exp2().max(VOXELS_APART) * coarsening;
            let apart = apart.max(extent(seen).max() / (LONGEST_SIDE - LIGHT_BLOCK) as f32);
            extent(seen)
                .map(|side| ((side / apart) as u32 + 1).next_multiple_of(LIGHT_BLOCK))
                .into()
        };
        let nodes = |coarsening: f32| -> u64 {
            let sizes = visible.iter().map(|seen| size_of(seen, coarsening));
            sizes.map(|[x, y, z]| u64::from(x * y * z)).sum()
        };
        let pixels: u64 = rays.pixels.size.into_iter().map(u64::from).product();
        let budget =
            (pixels / 2).max(LEAST_BUDGET) + u64::from(LIGHT_BLOCK.pow(3)) * visible.len() as u64;
        let coarsening =
            (0..16).map(|i| 1.5_f32.powi(i)).find(|&c| nodes(c) <= budget).unwrap_or(f32::MAX);
        let side = ((nodes(coarsening) as f64).cbrt() as u32).max(LONGEST_SIDE);

        // As `openness` in light.comp chooses it, less a margin for rounding.
        let level = |seen: &VisiblePart| (extent(seen).sum() / 49.0).max(1.0).log2() as u32;
        let grid = |seen: &VisiblePart| LightGrid {
            placed: seen.placed.index,
            last_level: seen.record.sampling.last_level,
            corner: [0; 3],
            size: size_of(seen, coarsening),
            reads: (seen.placed.volume, level(seen).min(seen.record.level_count - 1)),
        };
        let mut grids: Vec<_> = visible.iter().map(grid).collect();
        let size = pack(&mut grids, side);
        for (seen, grid) in visible.iter_mut().zip(&grids) {
            let (extent, record) = (extent(seen), &mut seen.record);
            record.light_scale = [0, 1, 2].map(|i| (grid.size[i] - 1) as f32 / extent[i]);
            record.light_offset = [0, 1, 2]
                .map(|i| grid.corner[i] as f32 + 0.5 - record.low[i] * record.light_scale[i]);
        }
        grids.sort_by_key(|grid| grid.placed);
        Self { grids, size }
    }

    /// Appends each block that a workgroup lights: its corner, and its part's record.
    pub fn list_blocks(&self, tables: &mut Tables, visible: &[VisiblePart]) -> TableRange {
        let first = tables.0.len() as u32;
        for seen in visible {
            let index = self.grids.partition_point(|grid| grid.placed < seen.placed.index);
            let LightGrid { corner, size, .. } = self.grids[index];
            for block in cells([0; 3], size.map(|side| (side / LIGHT_BLOCK) as i32 - 1)) {
                let [x, y, z] = [0, 1, 2].map(|i| corner[i] + block[i] as u32 * LIGHT_BLOCK);
                tables.0.push([x, y, z, seen.texel]);
            }
        }
        TableRange { first, count: tables.0.len() as u32 - first }
    }
}

/// Fills rows, then layers, deepest grids first. The result does not depend on their order.
fn pack(grids: &mut [LightGrid], side: u32) -> [u32; 3] {
    let mut order: Vec<_> = grids.iter_mut().collect();
    order.sort_by_key(|grid| std::cmp::Reverse((grid.size[2], grid.size[1], grid.placed)));
    let (mut at, mut row_end, mut end) = ([0; 3], 0, [1; 3]);
    for grid in order {
        if at[0] + grid.size[0] > side {
            at = [0, row_end, at[2]];
        }
        if at[1] + grid.size[1] > side {
            (at, row_end) = ([0, 0, end[2]], 0);
        }
        grid.corner = at;
        row_end = row_end.max(at[1] + grid.size[1]);
        end = [0, 1, 2].map(|i| end[i].max(at[i] + grid.size[i]));
        at[0] += grid.size[0];
    }
    end
}
