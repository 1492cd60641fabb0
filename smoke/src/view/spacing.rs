//! Chooses how many pixels lie between a camera's curves.
//!
//! Blending two rays is off by an eighth of their distance squared, times the curvature of the
//! optical depth across them. So smooth smoke needs fewer rays than billows do.

use super::placed::PlacedPart;
use super::visible::{RayGrid, VisiblePart};
use crate::shot::{Merge, Shot};

const CLOSEST: u32 = 2;
const WIDEST: u32 = 4;
/// The error in optical depth that blending may add at a volume's sharpest bend: the root mean
/// square over the volumes, by their size in the picture, and the most for any one.
const TYPICAL_ERROR: f64 = 0.006;
const WORST_ERROR: f64 = 0.018;
/// Rays a quarter of a voxel apart are always close enough.
const SHARPEST_BEND: f64 = 8.0 * TYPICAL_ERROR * 16.0;
/// For colour, heat and what the device fills, which are not measured: half a voxel.
const UNKNOWN_BEND: f64 = 8.0 * TYPICAL_ERROR * 4.0;
/// Rays look along every axis of a volume that they cross at least this share as fast as any.
const ALIGNMENT: f64 = 0.8;

/// The rays of a shot, and what they see.
pub(super) fn choose_rays<'a>(
    shot: &Shot,
    all: &'a [PlacedPart],
) -> (RayGrid, Vec<VisiblePart<'a>>) {
    let at = |spacing: u32| {
        let rays = RayGrid::new(shot.camera, shot.size, spacing, shot.far.into());
        (rays, rays.visible_parts(all))
    };
    match (shot.merge, shot.quality.spacing) {
        (Merge::March, _) => at(1),
        (_, Some(spacing)) => at(spacing.clamp(1, 32)),
        (Merge::Froxels, None) => at(WIDEST),
        (_, None) => {
            let (rays, visible) = at(CLOSEST);
            let spacing = widest_spacing(&rays, &visible).min(WIDEST.into()) as u32;
            if spacing > CLOSEST { at(spacing) } else { (rays, visible) }
        }
    }
}

/// In pixels. It is never more than a voxel.
fn widest_spacing(rays: &RayGrid, visible: &[VisiblePart]) -> f64 {
    let (mut widest, mut squares, mut area) = (f64::INFINITY, 0.0, 0.0);
    for seen in visible {
        let voxels_per_pixel = rays.pixel_width(seen.far.into()) / seen.placed.voxel_sides[0];
        // With rays one pixel apart.
        let error = bend(rays, seen) * voxels_per_pixel.powi(2) / 8.0;
        widest = widest.min(1.0 / voxels_per_pixel).min((WORST_ERROR / error).sqrt());
        let size: f64 = (0..2).map(|i| f64::from(seen.rect[1][i] - seen.rect[0][i])).product();
        squares += size * error * error;
        area += size;
    }
    widest.min((TYPICAL_ERROR / (squares / area).sqrt()).sqrt())
}

/// The greatest second difference in optical depth between rays that are a voxel apart.
fn bend(rays: &RayGrid, &VisiblePart { placed, rect, .. }: &VisiblePart) -> f64 {
    let Some(variation) = placed.variation.filter(|_| placed.material.tint_pages == 0) else {
        return UNKNOWN_BEND;
    };
    let speeds = rays.voxel_speeds(placed, rect);
    let axes = (0..3).filter(|&i| speeds.iter().any(|speed| speed[i] >= ALIGNMENT * speed.max()));
    let curvature = axes.map(|axis| variation.curvatures[axis]).fold(0.0, f32::max);
    (f64::from(curvature) * placed.voxel_sides[1]).min(SHARPEST_BEND)
}
