//! Gives the points of a cloud sizes at which they close up into a surface.

use farhaze_octree::{Sphere, Spheres};
use nalgebra::Vector3;
use rayon::prelude::*;

use super::color::plain_material;
use super::geometry::is_usable;
use crate::bounds::Bounds;

/// Points that lie together and share a radius.
const CLUSTER: usize = 96;
/// On a square grid, the fourth nearest neighbour is one step away, and the sixteenth √5 steps. Among
/// scattered points the nearer one alone is often too near, which would leave holes.
const NEIGHBOURS: [(usize, f32); 2] = [(16, 2.236), (4, 1.0)];
/// The radius over a step.
const RADIUS_SHARE: f32 = 0.65;
/// For a cloud with no extent to go by.
const LONE_RADIUS: f32 = 0.01;

/// A point whose size is still to be found.
fn point(center: [f32; 3], color: Option<&[u8; 4]>) -> Sphere {
    Sphere { center, radius: 0.0, color: color.map_or([255; 3], |&[r, g, b, _]| [r, g, b]) }
}

/// A cloud of these positions, and how many were dropped because they are not finite.
pub fn cloud(positions: &[[f32; 3]], colors: &[[u8; 4]]) -> (Spheres, usize) {
    let usable = positions.iter().enumerate().filter(|(_, position)| is_usable(position));
    let mut spheres = Vec::with_capacity(positions.len());
    spheres.extend(usable.map(|(i, &position)| point(position, colors.get(i))));
    set_radii(&mut spheres);
    let dropped = positions.len() - spheres.len();
    (Spheres { spheres, material: plain_material(!colors.is_empty()) }, dropped)
}

/// Sizes each point by the spacing around it. This reorders them.
pub fn set_radii(points: &mut [Sphere]) {
    let Some(bounds) = centers_box(points.iter()) else { return };
    measure_clusters(points);
    let measured = points.iter().step_by(CLUSTER / 2).map(|point| point.radius);
    let mut radii: Vec<f32> = measured.filter(|&radius| radius > 0.0).collect();
    let diagonal = bounds.diagonal() as f32;
    let most = if diagonal > 1e-20 { diagonal / 100.0 } else { LONE_RADIUS };
    let usual = median(&mut radii).unwrap_or(most);
    // A stray return in the sky must not become a boulder.
    let most = most.min(8.0 * usual);
    points.par_iter_mut().for_each(|point| {
        point.radius = if point.radius > 0.0 { point.radius } else { usual }.min(most);
    });
}

fn centers_box<'a>(points: impl Iterator<Item = &'a Sphere>) -> Option<Bounds> {
    Bounds::of_positions(points.map(|point| point.center))
}

fn median(values: &mut [f32]) -> Option<f32> {
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(values.len() / 2, f32::total_cmp).1)
}

/// Splits the points until they are clusters, and sizes those.
fn measure_clusters(points: &mut [Sphere]) {
    if points.len() <= CLUSTER {
        let radius = RADIUS_SHARE * spacing(points);
        return points.iter_mut().for_each(|point| point.radius = radius);
    }
    let half = split(points);
    let (low, high) = points.split_at_mut(half);
    if half > 1 << 14 {
        rayon::join(|| measure_clusters(low), || measure_clusters(high));
    } else {
        measure_clusters(low);
        measure_clusters(high);
    }
}

/// Moves about half of the points, those lowest on the longest axis, to the front; says how many.
fn split(points: &mut [Sphere]) -> usize {
    const SAMPLES: usize = 16;
    let count = points.len();
    // Steps of the golden ratio cannot fall in with the rows of a scan.
    let spread =
        |i: usize| (((i as u32).wrapping_mul(0x9e37_79b9) as u64 * count as u64) >> 32) as usize;
    let sample: [[f32; 3]; SAMPLES] = std::array::from_fn(|i| points[spread(i)].center);
    let axis = Bounds::of_positions(sample).map_or(0, |bounds| (bounds.max - bounds.min).imax());
    let pivot = sample.iter().map(|center| center[axis]).sum::<f32>() / SAMPLES as f32;
    // One pass with no branch is three times as fast as finding the true median.
    let mut low = 0;
    for i in 0..count {
        let is_low = points[i].center[axis] < pivot;
        points.swap(i, low);
        low += usize::from(is_low);
    }
    if low.min(count - low) >= count / 4 {
        return low;
    }
    points.select_nth_unstable_by(count / 2, |a, b| a.center[axis].total_cmp(&b.center[axis]));
    count / 2
}

/// The step from the cluster's most central point to its neighbours; zero if it has none.
fn spacing(cluster: &[Sphere]) -> f32 {
    let centers = || cluster.iter().map(|point| Vector3::from(point.center));
    let mean = centers().sum::<Vector3<f32>>() / cluster.len() as f32;
    let off_mean = |center: &Vector3<f32>| (center - mean).norm_squared().to_bits();
    let central = centers().min_by_key(off_mean).unwrap_or(mean);
    let mut squares = [0.0; CLUSTER];
    let mut count = 0;
    for square in centers().map(|center| (center - central).norm_squared()) {
        squares[count] = square;
        count += usize::from(square > 0.0);
    }
    if count == 0 {
        return 0.0;
    }
    let step = |(rank, steps): (usize, f32)| {
        let nearest = &mut squares[..count];
        count = count.min(rank);
        nearest.select_nth_unstable_by(count - 1, f32::total_cmp).1.sqrt() / steps
    };
    NEIGHBOURS.map(step).into_iter().fold(0.0, f32::max)
}
