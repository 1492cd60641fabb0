//! Puts a volume's grids on one lattice, as channels of half floats.

use nalgebra::{Matrix4, Point3, Vector3};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::channel::{Channel, narrow};
use super::layout::{bounding_box, corners};
use crate::error::{Error, Result};
use crate::grid::{BLOCK_SIDE, Block, Grid, VolumeData, affine, cells, inverse, voxel_in};

/// What the densest voxel is stored as. Half floats then keep a ten-millionth of it exactly.
pub(super) const STORED_PEAK: f32 = 1024.0;
/// Colours are held below this, so that colour times density is finite.
const BRIGHTEST: f32 = 32.0;
/// Blocks this far out have voxels whose coordinates overflow.
const FARTHEST_BLOCK: u32 = 1 << 27;

pub(super) struct Resampled {
    pub local_from_index: Matrix4<f64>,
    /// Density, then, unless the colour is constant and there is no heat: colour times density,
    /// and heat from 0 to 1.
    pub channels: Vec<Channel>,
    pub extinction: f32,
    pub color: [f32; 3],
    pub invalid_voxels: u64,
}

fn is_valid(value: f32) -> bool {
    (0.0..f32::INFINITY).contains(&value)
}

fn valid(value: f32) -> f32 {
    if is_valid(value) { value.abs() } else { 0.0 }
}

fn peak(grid: &Grid<f32>) -> f32 {
    let most = |block: &Block<f32>| block.iter().map(|&value| valid(value).to_bits()).max();
    f32::from_bits(grid.blocks.par_iter().filter_map(|(_, block)| most(block)).max().unwrap_or(0))
}

/// Reads a grid at the voxels of the lattice.
struct GridSampler<'a, T> {
    grid: &'a Grid<T>,
    grid_from_lattice: Matrix4<f64>,
    lattice_from_grid: Matrix4<f64>,
}

impl<'a, T: Copy + Default + PartialEq> GridSampler<'a, T> {
    fn new(name: &'static str, grid: &'a Grid<T>, lattice: &Matrix4<f64>) -> Result<Self> {
        let singular = || Error::SingularGrid(name);
        let grid_from_lattice =
            inverse(&affine(&grid.local_from_index)).ok_or_else(singular)? * lattice;
        let lattice_from_grid = inverse(&grid_from_lattice).ok_or_else(singular)?;
        Ok(Self { grid, grid_from_lattice, lattice_from_grid })
    }

    fn is_aligned(&self) -> bool {
        self.grid_from_lattice.is_identity(1e-9)
    }

    fn block(&self, key: [i32; 3], clean: impl Fn(T) -> Vector3<f32>) -> Block<Vector3<f32>> {
        if self.is_aligned() {
            let block = self.grid.blocks.get(&key);
            return block.map_or([Vector3::zeros(); 512], |block| block.map(clean));
        }
        std::array::from_fn(|i| {
            let at =
                self.grid_from_lattice.transform_point(&voxel_in(key, i).map(f64::from).into());
            let first = [0, 1, 2].map(|axis| (at[axis].floor() as i32).min(i32::MAX - 1));
            let weighted = |voxel: [i32; 3]| {
                let weight =
                    |axis: usize| (1.0 - (at[axis] - f64::from(voxel[axis])).abs()).max(0.0);
                clean(self.grid.get(voxel)) * (weight(0) * weight(1) * weight(2)) as f32
            };
            cells(first, first.map(|i| i + 1)).map(weighted).sum()
        })
    }

    /// The blocks of the lattice that the grid reaches. There are none if it is so much coarser
    /// that they would swamp the volume.
    fn reach(&self) -> Vec<[i32; 3]> {
        if self.is_aligned() {
            return self.grid.blocks.keys().copied().collect();
        }
        if self.lattice_from_grid.fixed_view::<3, 3>(0, 0).amax() > 8.0 {
            return Vec::new();
        }
        let side = f64::from(BLOCK_SIDE);
        let covered = |key: &[i32; 3]| {
            let first = Point3::from(key.map(|i| f64::from(i) * side - 1.0));
            let last = first + Vector3::repeat(side + 1.0);
            let bounds = bounding_box(corners(&self.lattice_from_grid, [first, last]));
            let [low, high] = bounds.map(|corner| corner.map(|x| (x / side).floor() as i32).into());
            cells(low, high)
        };
        self.grid.blocks.keys().flat_map(covered).collect()
    }
}

fn clean_color(color: [f32; 3]) -> Vector3<f32> {
    color.map(|value| valid(value).min(BRIGHTEST)).into()
}

/// The colour of all the smoke, if it has but one.
fn constant_color(density: &Grid<f32>, color: &GridSampler<[f32; 3]>) -> Option<[f32; 3]> {
    let mut found = None;
    for (&key, densities) in &density.blocks {
        let colors = color.block(key, clean_color);
        for (color, _) in colors.iter().zip(densities.iter()).filter(|pair| valid(*pair.1) > 0.0) {
            if (*found.get_or_insert(*color) - color).amax() > 1e-4 {
                return None;
            }
        }
    }
    Some(found.map_or([1.0; 3], Into::into))
}

pub(super) fn resample(data: &VolumeData) -> Result<Resampled> {
    let density = &data.density;
    let density_peak = peak(density);
    let heat = data.heat.as_ref().map(|grid| (grid, peak(grid))).filter(|heat| heat.1 > 0.0);
    // A flame with no smoke keeps its own resolution.
    let (name, lattice) = match heat {
        Some((heat, _)) if density_peak == 0.0 => ("heat", affine(&heat.local_from_index)),
        _ => ("density", affine(&density.local_from_index)),
    };
    inverse(&lattice).ok_or(Error::SingularGrid(name))?;
    let heat_scale = heat.map_or(0.0, |(_, peak)| 1.0 / peak.max(1.0));
    let heat = heat.map(|(grid, _)| GridSampler::new("heat", grid, &lattice)).transpose()?;
    let color =
        data.color.as_ref().map(|grid| GridSampler::new("colour", grid, &lattice)).transpose()?;
    let constant = color.as_ref().map_or(Some([1.0; 3]), |color| constant_color(density, color));
    let color = color.filter(|_| constant.is_none());
    let tinted = color.is_some() || heat.is_some();

    let mut keys: FxHashSet<_> = density.blocks.keys().copied().collect();
    keys.extend(heat.iter().flat_map(GridSampler::reach));
    keys.retain(|key| key.iter().all(|i| i.unsigned_abs() < FARTHEST_BLOCK));
    let extinction = (density_peak / STORED_PEAK).max(f32::MIN_POSITIVE);
    let convert = |key: [i32; 3]| {
        let stored =
            density.blocks.get(&key).map_or([0.0; 512], |b| b.map(|x| valid(x) / extinction));
        let mut blocks = vec![narrow(&stored)];
        if tinted {
            let white = [Vector3::repeat(1.0); 512];
            let colors = color.as_ref().map_or(white, |color| color.block(key, clean_color));
            let tint = |c: usize| narrow(&std::array::from_fn(|i| stored[i] * colors[i][c]));
            blocks.extend([0, 1, 2].map(tint));
            let heats = heat.as_ref().map(|heat| heat.block(key, |x| Vector3::repeat(valid(x))));
            blocks.push(heats.and_then(|heats| narrow(&heats.map(|heat| heat.x * heat_scale))));
        }
        (key, blocks)
    };
    let mut channels: Vec<_> =
        (0..if tinted { 5 } else { 1 }).map(|_| Channel::default()).collect();
    for (key, blocks) in keys.into_par_iter().map(convert).collect::<Vec<_>>() {
        for (channel, block) in channels.iter_mut().zip(blocks) {
            channel.0.extend(block.map(|block| (key, block)));
        }
    }

    let invalid =
        |block: &Block<f32>| block.iter().filter(|&&value| !is_valid(value)).count() as u64;
    let invalid_voxels = density.blocks.par_iter().map(|(_, block)| invalid(block)).sum();
    let color = constant.unwrap_or([1.0; 3]);
    Ok(Resampled { local_from_index: lattice, channels, extinction, color, invalid_voxels })
}
