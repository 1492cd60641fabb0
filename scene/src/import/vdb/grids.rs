//! Turns trees into the smoke crate's blocks.

use anyhow::{Context, Result};
use farhaze_smoke::{BLOCK_SIDE, Block, Grid};
use nalgebra::{Matrix3x4, Point3};
use rayon::prelude::*;

use super::archive::Entry;
use super::tree::{Tree, Value};
use crate::bounds::Bounds;
use crate::import::geometry::{compose, inverse};
use crate::limits;

/// A grid, and what reading it showed.
pub struct Converted<T> {
    pub grid: Grid<T>,
    pub active_voxels: u64,
    pub active_bounds: Option<Bounds>,
    /// Voxels that were NaN, infinite or negative.
    pub invalid: u64,
    /// The value of the voxels that the file leaves out.
    pub background: Value,
}

/// Density or heat. A level set becomes fog that is solid inside its surface.
pub fn scalar(entry: &Entry) -> Result<Converted<f32>> {
    if !entry.level_set {
        return convert(
            entry,
            |[value, ..], active, _| if active { valid(value) } else { Some(0.0) },
        );
    }
    let voxel = transform(entry)?.fixed_columns::<3>(0).determinant().abs().cbrt() as f32;
    // The surface fades in over one voxel, and each voxel behind it has an optical depth of 1.
    convert(entry, |[distance, ..], _, _| valid((0.5 - distance / voxel).clamp(0.0, 1.0) / voxel))
}

/// Colour. Where the file leaves voxels out, `density` takes the background colour.
pub fn color(entry: &Entry, density: &Grid<f32>) -> Result<Grid<[f32; 3]>> {
    let clean = |color: Value| color.map(|channel| valid(channel).unwrap_or(0.0));
    let Converted { mut grid, background, .. } = convert(entry, |color, active, background| {
        Some(clean(if active { color } else { background }))
    })?;
    let background = clean(background);
    if background == [0.0; 3] {
        return Ok(grid);
    }
    let index_from_local = inverse(&grid.local_from_index).context(SINGULAR)?;
    let color_from_density = compose(&index_from_local, &density.local_from_index);
    let finer = color_from_density.fixed_columns::<3>(0).determinant().abs();
    let needed = (512.0 * density.blocks.len() as f64 * finer) as usize;
    limits::VOXELS.check_with_memory(needed, size_of::<Value>())?;
    let side = f64::from(BLOCK_SIDE);
    let covered = |key: &[i32; 3]| {
        let corner = |offset: f64| Point3::from(key.map(|c| f64::from(c) * side + offset));
        let reach =
            Bounds { min: corner(-1.0), max: corner(side) }.transformed(&color_from_density);
        let keys = |end: [f64; 3], offset: f64| end.map(|c| ((c + offset) / side).floor() as i32);
        [keys(reach.min.into(), 0.0), keys(reach.max.into(), 1.0)]
    };
    for key in density.blocks.keys() {
        let [low, high]: [[i32; 3]; 2] = covered(key);
        let span = |axis: usize| high[axis].abs_diff(low[axis]) as usize + 1;
        let voxels = (0..3).fold(512, |count: usize, axis| count.saturating_mul(span(axis)));
        limits::VOXELS.check(voxels.saturating_add(512 * grid.blocks.len()))?;
        for key in keys_between(low, high) {
            grid.blocks.entry(key).or_insert_with(|| Box::new([background; 512]));
        }
    }
    Ok(grid)
}

const SINGULAR: &str = "its transform is singular";

fn valid(value: f32) -> Option<f32> {
    (0.0..f32::INFINITY).contains(&value).then_some(value)
}

fn transform(entry: &Entry) -> Result<Matrix3x4<f64>> {
    let map = entry.local_from_index;
    let map = map.context("it is shaped like a camera's frustum; resample it to a regular grid")?;
    inverse(&map).context(SINGULAR)?;
    Ok(map)
}

fn keys_between(low: [i32; 3], high: [i32; 3]) -> impl Iterator<Item = [i32; 3]> {
    let along = move |axis: usize| low[axis]..=high[axis];
    along(0).flat_map(move |x| along(1).flat_map(move |y| along(2).map(move |z| [x, y, z])))
}

/// `voxel` is given a value, whether it is active, and the background; `None` is invalid.
fn convert<T: Copy + Default + PartialEq + Send + Sync>(
    entry: &Entry,
    voxel: impl Fn(Value, bool, Value) -> Option<T> + Sync,
) -> Result<Converted<T>> {
    let local_from_index = transform(entry)?;
    let encoding = entry.encoding.context("its values cannot be read")?;
    let Tree { background, tiles, leaves, .. } = Tree::read(&mut { entry.tree }, encoding)?;

    let (mut active_voxels, mut invalid, mut filled) = (0u64, 0u64, 512 * leaves.len());
    let (mut active_boxes, mut solid_tiles) = (Vec::new(), Vec::new());
    for tile in &tiles {
        let voxels = (tile.side as u64).pow(3);
        let last = tile.origin.map(|c| c + tile.side - 1);
        if tile.active {
            active_voxels = active_voxels.saturating_add(voxels);
            active_boxes.push([tile.origin, last]);
        }
        match voxel(tile.value, tile.active, background) {
            None => invalid = invalid.saturating_add(voxels),
            Some(value) if value == T::default() => {}
            Some(value) => {
                filled = filled.saturating_add(voxels as usize);
                solid_tiles.push((block_key(tile.origin), block_key(last), value));
            }
        }
    }
    limits::VOXELS.check_with_memory(filled, size_of::<T>())?;

    let read_leaf = |(origin, values): &([i32; 3], super::tree::Values)| -> Result<_> {
        let mut block: Box<Block<T>> = Box::new([T::default(); 512]);
        let mut invalid = 0;
        values.for_each(&encoding, |index, value, active| {
            // OpenVDB runs along z first, and blocks along x.
            match voxel(value, active, background) {
                Some(value) => block[index >> 6 | index & 0o70 | (index & 7) << 6] = value,
                None => invalid += 1,
            }
        })?;
        let holds_something = block.iter().any(|value| *value != T::default());
        Ok((block_key(*origin), holds_something.then_some(block), invalid))
    };
    let mut grid = Grid { blocks: Default::default(), local_from_index };
    grid.blocks.reserve(filled / 512);
    for leaf in leaves.par_iter().map(read_leaf).collect::<Vec<_>>() {
        let (key, block, invalid_here) = leaf?;
        grid.blocks.extend(block.map(|block| (key, block)));
        invalid = invalid.saturating_add(invalid_here);
    }
    for (low, high, value) in solid_tiles {
        grid.blocks.extend(keys_between(low, high).map(|key| (key, Box::new([value; 512]))));
    }

    for (origin, values) in &leaves {
        active_voxels = active_voxels.saturating_add(values.active.count() as u64);
        let shift = |voxel: [i32; 3]| [0, 1, 2].map(|axis| origin[axis] + voxel[axis]);
        active_boxes.extend(values.active.leaf_extent().map(|ends| ends.map(shift)));
    }
    let corners = active_boxes.as_flattened().iter().map(|end| Bounds::point(end.map(f64::from)));
    let active_bounds = Bounds::around(corners).map(|b| b.transformed(&local_from_index));
    Ok(Converted { grid, active_voxels, active_bounds, invalid, background })
}

fn block_key(voxel: [i32; 3]) -> [i32; 3] {
    voxel.map(|c| c.div_euclid(BLOCK_SIDE))
}
