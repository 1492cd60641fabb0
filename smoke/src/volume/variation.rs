//! Measures how fast a volume varies, which decides how finely it must be sampled.

use half::f16;
use half::slice::HalfFloatSliceExt;
use rayon::prelude::*;

use super::channel::SIDE;
use super::{BRICK_TEXELS, Bricks, VolumePart};

const STRIDE: usize = SIDE - 1;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Variation {
    /// The greatest difference between neighbouring voxels.
    pub steepness: f32,
    /// Seen along each axis: the greatest second difference between neighbouring columns' sums.
    pub curvatures: [f32; 3],
}

fn widen(brick: &[f16; BRICK_TEXELS]) -> [f32; BRICK_TEXELS] {
    let mut values = [0.0; BRICK_TEXELS];
    brick.convert_to_f32_slice(&mut values);
    values
}

/// Floats that are not negative order as their bits do, and integers vectorise.
fn largest(values: impl Iterator<Item = f32>) -> f32 {
    f32::from_bits(values.fold(0, |most, value| most.max(value.abs().to_bits())))
}

fn steepness(brick: &[f16; BRICK_TEXELS]) -> f32 {
    let values = widen(brick);
    let along = |stride: usize| {
        let within = |run: &[f32]| largest(run.iter().zip(&run[stride..]).map(|(a, b)| a - b));
        largest(values.chunks(stride * SIDE).map(within))
    };
    largest([1, SIDE, SIDE * SIDE].into_iter().map(along))
}

/// Of the volume as seen along `axis`.
fn curvature(part: &VolumePart, bricks: &Bricks, axis: usize) -> f32 {
    let [u, v] = [(axis + 1) % 3, (axis + 2) % 3];
    let [width, height] = [u, v].map(|i| part.page_table_size(0)[i] as usize * STRIDE);
    let [step, step_u, step_v] = [axis, u, v].map(|i| SIDE.pow(i as u32));
    let mut sums = vec![0.0; width * height];
    for (key, brick) in bricks.keys.iter().zip(&bricks.densities) {
        let (values, corner) = (widen(brick), (key[u] as usize + key[v] as usize * width) * STRIDE);
        for (x, y) in (0..STRIDE * STRIDE).map(|i| (i % STRIDE, i / STRIDE)) {
            let column = (0..STRIDE).map(|i| values[x * step_u + y * step_v + i * step]);
            sums[corner + x + y * width] += column.sum::<f32>();
        }
    }
    let along = |stride: usize| {
        let bend = |i: usize| sums[i] - 2.0 * sums[i - stride] + sums[i - 2 * stride];
        largest((2 * stride..sums.len()).map(bend))
    };
    along(1).max(along(width))
}

impl Variation {
    /// `bricks` are the part's finest.
    pub fn of(part: &VolumePart, bricks: &Bricks) -> Self {
        let mut curvatures = [0.0; 3];
        let axes = curvatures.par_iter_mut().enumerate();
        axes.for_each(|(axis, found)| *found = curvature(part, bricks, axis));
        let steepness = bricks.densities.par_iter().map(steepness).reduce(|| 0.0, f32::max);
        Self { steepness, curvatures }
    }

    pub fn max(self, other: Self) -> Self {
        let curvatures = [0, 1, 2].map(|i| self.curvatures[i].max(other.curvatures[i]));
        Self { steepness: self.steepness.max(other.steepness), curvatures }
    }

    pub fn times(self, factor: f32) -> Self {
        let curvatures = self.curvatures.map(|curvature| curvature * factor);
        Self { steepness: self.steepness * factor, curvatures }
    }
}
