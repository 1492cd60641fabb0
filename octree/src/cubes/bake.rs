//! Bakes every level of a model.

use rayon::prelude::*;

use super::bricks::{self, PackedLevel};
use super::cell::Cell;
use super::classic;
use super::fit::Fit;
use super::grid::{Coordinates, Grid};
use super::moments::Gatherer;
use super::proxy::Proxy;
use super::reference::{Frame, Reference};
use super::visibility::Visibility;
use crate::build::handover::OUTSIDE_CELLS;
use crate::build::{Bake, BuildOptions};
use crate::encoding::noise;
use crate::error::Error;

/// Pictures that decide what can be seen, and that the direct bake is scaled to.
const FEW_PICTURES: usize = 16;
/// The most pictures that a level is fitted to.
const MANY_PICTURES: usize = 256;
/// The most primitives drawn over all of a model's pictures.
const PRIMITIVE_BUDGET: usize = 60_000_000;
/// Reference samples along a cell of the finest fitted level.
const SAMPLES_PER_CELL: f32 = 3.5;
/// Pictures held at once.
const BATCH: usize = 8;

pub(crate) struct BakedLevels {
    pub levels: Vec<PackedLevel>,
}

type Cells = Vec<(Coordinates, Cell)>;

pub(crate) fn bake(proxy: &Proxy, options: &BuildOptions) -> Result<BakedLevels, Error> {
    let (ladder, extent) = (proxy.handover.ladder, proxy.bounds.size().max());
    let first_outside = ladder.level_for(extent / OUTSIDE_CELLS);
    let spacing = (ladder.cell(first_outside) / SAMPLES_PER_CELL).min(extent / 48.0);
    let frame = |index| Frame::new(index, &proxy.bounds, spacing);
    let affordable = (PRIMITIVE_BUDGET / proxy.primitive_count().max(1)).max(6);
    let few = FEW_PICTURES.min(affordable);
    let visibility = Visibility::new(proxy, &(0..few).map(frame).collect::<Vec<_>>());
    let gatherer = |level, grid| Gatherer {
        proxy,
        visibility: &visibility,
        grid,
        levels: 0..=level,
        outside: level >= first_outside,
    };
    let last_level = ladder.level_for(extent);

    if options.bake == Bake::Classic {
        let (mut grid, mut cubes) =
            (Grid::new(&proxy.bounds, ladder.cell(0)), classic::Cubes::new());
        let mut levels = Vec::new();
        for level in 0..=last_level {
            let joining =
                Gatherer { levels: level..=level, outside: false, ..gatherer(level, grid) };
            classic::add_geometry(&mut cubes, &joining.gather());
            let packed: Vec<_> = cubes.iter().map(|(place, cube)| (*place, cube.pack())).collect();
            levels.push(bricks::pack(grid, &packed));
            (grid, cubes) = (classic::parent_grid(&grid), classic::parents(&cubes));
        }
        return Ok(BakedLevels { levels });
    }

    let direct = |level: u32| -> (Grid, Cells) {
        let grid = Grid::new(&proxy.bounds, ladder.cell(level));
        let deposits = gatherer(level, grid).gather();
        let cells =
            deposits.cells.par_iter().filter_map(|(place, sums)| Some((*place, sums.cell()?)));
        (grid, cells.collect())
    };
    let (mut levels, outside) = rayon::join(
        || (0..first_outside).into_par_iter().map(|level| pack(direct(level))).collect::<Vec<_>>(),
        || {
            let mut outside: Vec<_> =
                (first_outside..=last_level).into_par_iter().map(direct).collect();
            // A model earns more pictures the more of the scene it makes up.
            let earned = (proxy.primitive_count() as f64 * options.prominence()).sqrt() as usize;
            let many = earned.min(MANY_PICTURES).min(affordable).max(few);
            let pictures = if options.bake == Bake::Fitted { many } else { few };
            fit(proxy, &mut outside, (few..few + pictures).map(frame).collect(), options)?;
            Ok::<_, Error>(outside.into_par_iter().map(pack).collect::<Vec<_>>())
        },
    );
    levels.extend(outside?);
    Ok(BakedLevels { levels })
}

fn fit(
    proxy: &Proxy,
    levels: &mut [(Grid, Cells)],
    frames: Vec<Frame>,
    options: &BuildOptions,
) -> Result<(), Error> {
    let ladder = proxy.handover.ladder;
    let pixels = [0, 1].map(|level| ladder.first_pixel(level) / ladder.finest_cell);
    let mut fits: Vec<Fit> =
        levels.iter().map(|(grid, cells)| Fit::new(*grid, pixels, cells)).collect();
    for (done, batch) in (0..).step_by(BATCH).zip(frames.chunks(BATCH)) {
        options.report(0.2 + 0.8 * done as f32 / frames.len() as f32)?;
        let references: Vec<Reference> =
            batch.par_iter().map(|f| Reference::new(proxy, *f)).collect();
        fits.par_iter_mut().with_max_len(1).for_each(|fit| {
            for (index, reference) in (done..).zip(&references) {
                let left = 1.0 - index as f32 / frames.len() as f32;
                // The first pictures set only the overall gain.
                fit.learn(reference, if index < 3 { 0.0 } else { crate::tune("RATE", 0.5) * left });
            }
        });
    }
    fits.into_iter().zip(levels).for_each(|(fit, (_, cells))| fit.finish(cells));
    Ok(())
}

fn pack((grid, cells): (Grid, Cells)) -> PackedLevel {
    let packed: Vec<_> =
        (0..).zip(cells).map(|(i, (place, cell))| (place, cell.pack(noise(i)))).collect();
    bricks::pack(grid, &packed)
}
