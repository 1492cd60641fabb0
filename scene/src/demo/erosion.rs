//! Mountains carved by rivers.
//!
//! Valleys come from the stream power law, solved implicitly as Braun and Willett do
//! (Geomorphology, 2013): land rises, and each cell sinks towards the cell that it drains into,
//! faster the more land drains through it.

use fastrand::Rng;

/// Cells along a side of a map.
pub const CELLS: usize = 256;

/// The heights at which `uplift` and rivers about balance, with the summit at 1.
pub fn erode(rng: &mut Rng, uplift: &[f32]) -> Vec<f32> {
    const STEPS: usize = 50;
    const RISE: f32 = 34.0;
    const EROSION: f32 = 0.05;
    const CREEP: f32 = 0.35;
    const STEEPEST: f32 = 26.5;
    const ROW: isize = CELLS as isize;
    const DIAGONAL: f32 = std::f32::consts::SQRT_2;
    const NEIGHBOURS: [(isize, f32); 4] =
        [(1, 1.0), (ROW, 1.0), (ROW - 1, DIAGONAL), (ROW + 1, DIAGONAL)];

    let mut heights: Vec<f32> =
        uplift.iter().map(|lift| lift.min(0.05) * 100.0 * rng.f32()).collect();
    let inner = CELLS + 1..CELLS * (CELLS - 1) - 1;
    let mut land: Vec<usize> = inner.filter(|&cell| uplift[cell] > 0.0).collect();
    // Rock of uneven hardness keeps rivers from following the grid.
    let softness: Vec<f32> = uplift.iter().map(|_| 0.6 + 0.8 * rng.f32()).collect();
    let mut outlets = vec![(0, 1.0); uplift.len()];
    for _ in 0..STEPS {
        land.sort_unstable_by_key(|&cell| (heights[cell].to_bits(), cell));
        let mut catchment = vec![1.0f32; uplift.len()];
        for &cell in land.iter().rev() {
            let mut steepest = 0.0;
            outlets[cell] = (cell, 1.0);
            for (offset, distance) in NEIGHBOURS {
                for next in [cell.wrapping_add_signed(offset), cell.wrapping_add_signed(-offset)] {
                    let slope = (heights[cell] - heights[next]) / distance * softness[next];
                    if slope > steepest {
                        (steepest, outlets[cell]) = (slope, (next, distance));
                    }
                }
            }
            catchment[outlets[cell].0] += catchment[cell];
        }
        for &cell in &land {
            let (outlet, distance) = outlets[cell];
            let power = EROSION * catchment[cell].sqrt() * 10.0 / distance;
            let around = [cell - 1, cell + 1, cell - CELLS, cell + CELLS].map(|next| heights[next]);
            let creep = CREEP * (around.iter().sum::<f32>() / 4.0 - heights[cell]);
            let raised = heights[cell] + creep + RISE * uplift[cell];
            heights[cell] = if outlet == cell {
                raised + 1.0
            } else {
                let eroded = (raised + power * heights[outlet]) / (1.0 + power);
                eroded.min(heights[outlet] + STEEPEST * distance)
            };
        }
    }
    let highest = heights.iter().copied().fold(0.0, f32::max);
    heights.iter().map(|height| height / highest).collect()
}
