//! Bakes every level of a model.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::bricks::{self, PackedLevel};
use super::calibrate::calibrate;
use super::cube::{Cube, CubeShape};
use super::fit::Fit;
use super::gather::Gatherer;
use super::grid::{CellGrid, Coordinates, neighbours};
use super::hull::Hull;
use super::levels::BakedCubes;
use super::proxy::Proxy;
use super::raster::OrthoView;
use super::ray::MarchRules;
use super::reference::{DepthMap, Reference, SampleShader, Tally};
use super::visibility::Visibility;
use super::{classic, interior};
use crate::error::Error;
use crate::options::{Bake, BuildOptions};
use crate::prepare::lod_plan::{LevelSizes, OUTSIDE_CELLS};

/// Pictures that decide what can be seen, and that the direct bake is fitted to.
const FEW_PICTURES: usize = 16;
/// The most pictures that a level is fitted to.
const MANY_PICTURES: usize = 224;
/// The most primitives drawn over the pictures of a fit.
const PRIMITIVE_BUDGET: usize = 50_000_000;
/// Reference samples along a cell of the finest fitted level.
const SAMPLES_PER_CELL: f32 = 3.5;
/// Rays that a level's total coverage is scaled to.
const PROBES: usize = 16_000;
/// Rods and slats line up in a few directions, which no cube can follow. Those sway a level's gain by
/// no more than this share, so that they do not thin it in all others.
const MOST_SWAY: f32 = 0.06;
/// A fitted cube with less than this share of a neighbour's opacity is left out.
const FAINT_SHARE: f32 = 0.08;
/// Pictures held at once.
const BATCH: usize = 4;
/// The share of a cell's error that the first pictures remove; later ones remove less and less.
const FIRST_RATE: f32 = 0.5;
/// A model that is this many cells wide is mostly outline, which ripples as it moves over the grid.
/// Its cells are made smaller, and each lends a share to its neighbours, so that the fit can blur it.
const SMALL_CELLS: Range<f32> = 2.5..20.0;
const SMALL_SHRINK: f32 = 0.7;
const SMALL_LOAN: f32 = 0.05;
/// The room for that around the model, in cells.
const SMALL_MARGIN: f32 = 0.4;

type Cells = Vec<(Coordinates, Cube)>;

pub(crate) fn bake(proxy: &Proxy, options: &BuildOptions) -> Result<BakedCubes, Error> {
    let (baker, plan) = (Baker::new(proxy), proxy.plan);
    let levels = if options.bake.is_classic() {
        // Whatever a cube holds, this much of it stops a ray.
        let gain = if options.bake == Bake::Voxels { 1e4 } else { 1.0 };
        baker.classic_levels().into_iter().map(|level| PackedLevel { gain, ..level }).collect()
    } else {
        let fine = (0..baker.first_outside).into_par_iter().map(|level| baker.fine_level(level));
        let (fine, fitted) =
            rayon::join(|| fine.collect::<Vec<_>>(), || baker.fitted_levels(options));
        fine.into_iter().chain(fitted?).collect()
    };
    let (sizes, complete_level, solid) = (plan.sizes, plan.complete_level(), plan.solid);
    let (spread, hull) = (proxy.spread(), proxy.hull);
    Ok(BakedCubes { levels, sizes, complete_level, solid, spread, hull })
}

struct Baker<'a> {
    proxy: &'a Proxy<'a>,
    sizes: LevelSizes,
    /// Levels from this one up are seen only from outside the model.
    first_outside: u32,
    last_level: u32,
    /// The first pictures, and the most that there is time for.
    views: Vec<OrthoView>,
    affordable: usize,
    visibility: Visibility,
}

impl<'a> Baker<'a> {
    fn new(proxy: &'a Proxy) -> Self {
        let (sizes, extent) = (proxy.plan.sizes, proxy.model.bounds.size().max());
        let first_outside = sizes.level_for(extent / OUTSIDE_CELLS);
        let spacing = (sizes.cell(first_outside) / SAMPLES_PER_CELL).min(extent / 32.0);
        let affordable = (PRIMITIVE_BUDGET / proxy.primitive_count().max(1)).max(6);
        let view = |index| OrthoView::new(index, &proxy.model.bounds, spacing);
        let views: Vec<OrthoView> = (0..FEW_PICTURES.min(affordable)).map(view).collect();
        let visibility = Visibility::new(proxy, &views);
        let last_level = sizes.level_for(extent);
        Self { proxy, sizes, first_outside, last_level, views, affordable, visibility }
    }

    fn rules(&self, level: u32) -> MarchRules {
        let hull =
            Hull::new(&self.proxy.model.bounds, self.proxy.hull, self.sizes.middle_pixel(level));
        MarchRules { hull, solid: self.proxy.plan.solid, softness: 0.0 }
    }

    fn gatherer(&self, level: u32, grid: CellGrid) -> Gatherer<'_> {
        let (proxy, outside) = (self.proxy, level >= self.first_outside);
        Gatherer { proxy, visibility: &self.visibility, grid, levels: 0..=level, outside }
    }

    fn direct(&self, level: u32) -> (CellGrid, Cells) {
        let (mut bounds, mut cell) = (self.proxy.model.bounds, self.sizes.cell(level));
        let is_small = SMALL_CELLS.contains(&(bounds.size().max() / cell));
        if is_small {
            cell *= SMALL_SHRINK;
            // A thin model stays one cell thick.
            let margin = bounds.size().map(|side| f32::from(side > cell) * SMALL_MARGIN * cell);
            (bounds.low, bounds.high) = (bounds.low - margin, bounds.high + margin);
        }
        let grid = CellGrid::around(&bounds, cell, &self.proxy.samples);
        let mut deposits = self.gatherer(level, grid).gather();
        if level >= self.first_outside {
            interior::fill(&mut deposits, &grid, &self.visibility.depth_maps);
        }
        match is_small {
            true => deposits.lend(&grid, SMALL_LOAN),
            false => deposits.absorb_slivers(),
        }
        let cells =
            deposits.cells.par_iter().filter_map(|(place, sums)| Some((*place, sums.cell()?)));
        let mut cells: Cells = cells.collect();
        // Scraps in one thin layer lie side by side, so they do not hide each other.
        cells.iter_mut().for_each(|(_, cell)| cell.shape.0[CubeShape::OVERLAP] *= grid.fill.min());
        (grid.holding(cells.len()), cells)
    }

    /// A level with too many cells to fit one by one.
    fn fine_level(&self, level: u32) -> PackedLevel {
        let (grid, cells) = self.direct(level);
        let mut packed = bricks::pack_cubes(grid, &cells);
        let count = PROBES / self.views.len();
        let is_complete = level >= self.proxy.plan.complete_level();
        let of_view = |(view, whole): (&OrthoView, &DepthMap)| match is_complete {
            true => whole.probes(count),
            false => DepthMap::new(self.proxy, *view, level, &mut Tally::default()).probes(count),
        };
        let views = self.views.par_iter().zip(&self.visibility.depth_maps);
        let probes: Vec<_> = views.flat_map_iter(of_view).collect();
        // Thinning a solid would let light through it.
        let least = if self.proxy.plan.solid { 0.85 } else { 0.5 };
        calibrate(&mut packed, &self.rules(level), &probes, least, f32::INFINITY);
        packed
    }

    fn fitted_levels(&self, options: &BuildOptions) -> Result<Vec<PackedLevel>, Error> {
        let few = self.views.len();
        // A model earns more pictures the more of the scene it makes up.
        let earned = (self.proxy.primitive_count() as f64 * options.prominence()).sqrt() as usize;
        let many = earned.min(MANY_PICTURES).min(self.affordable).max(few);
        let count = if options.bake == Bake::Fitted { many } else { few };
        let start = |level| {
            let (grid, cells) = self.direct(level);
            let pixels = [level, level + 1].map(|level| self.sizes.first_pixel(level) / grid.cell);
            (Fit::new(grid, self.rules(level), pixels, &cells, (PROBES / count).min(200)), cells)
        };
        let mut levels: Vec<_> =
            (self.first_outside..=self.last_level).into_par_iter().map(start).collect();

        let shader = SampleShader::new(self.proxy, 1.5 * self.sizes.cell(self.first_outside));
        let draw = |first: usize| -> Vec<Reference> {
            let view = |index| {
                OrthoView::new(few + index, &self.proxy.model.bounds, self.views[0].spacing)
            };
            let indices = (first..count.min(first + BATCH)).into_par_iter();
            indices.map(|index| Reference::new(&shader, view(index))).collect()
        };
        let mut references = draw(0);
        for first in (0..count).step_by(BATCH) {
            options.report(0.2 + 0.8 * first as f32 / count as f32)?;
            let learn = |(fit, ..): &mut (Fit, Cells)| {
                for (index, reference) in (first..).zip(&references) {
                    let rate = FIRST_RATE * (1.0 - index as f32 / count as f32).powf(1.3);
                    // The first pictures set only the overall gain.
                    fit.learn(reference, if index < 3 { 0.0 } else { rate });
                }
            };
            let learn_all = || levels.par_iter_mut().with_max_len(1).for_each(learn);
            references = rayon::join(learn_all, || draw(first + BATCH)).1;
        }
        let finish = |(fit, mut cells): (Fit, Cells)| {
            let (grid, rules, probes) = (fit.grid, fit.rules, fit.finish(&mut cells));
            drop_faint(&mut cells);
            let mut packed = bricks::pack_cubes(grid, &cells);
            // A few cubes are wrong by more than that from most directions.
            let most_sway = if grid.cells.max() >= 6 { MOST_SWAY } else { f32::INFINITY };
            calibrate(&mut packed, &rules, &probes, 0.85, most_sway);
            packed
        };
        Ok(levels.into_par_iter().map(finish).collect())
    }

    fn classic_levels(&self) -> Vec<PackedLevel> {
        let mut grid = CellGrid::new(&self.proxy.model.bounds, self.sizes.cell(0));
        let mut cubes = classic::ClassicCubes::new();
        let level = |level: u32| {
            let joining =
                Gatherer { levels: level..=level, outside: false, ..self.gatherer(level, grid) };
            classic::add_geometry(&mut cubes, &joining.gather());
            let packed: Vec<_> = cubes.iter().map(|(place, cube)| (*place, cube.pack())).collect();
            let level = bricks::pack(grid, &packed);
            (grid, cubes) = (classic::parent_grid(&grid), classic::parents(&cubes));
            level
        };
        (0..=self.last_level).map(level).collect()
    }
}

/// Removes cubes that are next to nothing beside a neighbour. A faint wire by itself stays.
fn drop_faint(cells: &mut Cells) {
    let opacity = |cell: &Cube| cell.shape.mean_opacity().min(1.0);
    let all: FxHashMap<_, _> = cells.iter().map(|(place, cell)| (*place, opacity(cell))).collect();
    cells.retain(|(place, cell)| {
        let mut around = neighbours(*place).filter_map(|other| all.get(&other));
        around.all(|other| opacity(cell) >= FAINT_SHARE * other)
    });
}
