//! What one set of rays sees of each placed volume: where, how deep, and how finely to sample it.

use farhaze_glsl::common::CameraRays;
use farhaze_glsl::smoke::{TILE_SIDE, VolumeRecord, VolumeSampling};
use farhaze_vk_core::Camera;
use nalgebra::{Matrix3, Matrix4, Point3, Vector2, Vector3};

use super::placed::PlacedPart;
use crate::volume::{Variation, bounding_box};

/// The error in optical depth that one step may hide, which sets the step.
const STEP_ERROR: f64 = 0.006;
/// In voxels.
const STEP_RANGE: (f64, f64) = (0.5, 2.0);
/// Rays that are this many voxels apart need no step shorter than a voxel.
const SPARSE_RAYS: f64 = 1.1;
/// A coarser level takes over a little before rays are two voxels apart.
const LEVEL_BIAS: f64 = 1.3;

/// A cylinder that is wider than any part.
const NO_CONE: [f32; 4] = [0.0, 0.0, 1e4, 0.0];

/// The first three rows of a map, as shaders take it: from positions relative to `eye`.
pub(super) fn rows_from_eye(map: &Matrix4<f64>, eye: Point3<f64>) -> [[f32; 4]; 3] {
    let map = map.prepend_translation(&eye.coords);
    [0, 1, 2].map(|row| [0, 1, 2, 3].map(|column| map[(row, column)] as f32))
}

/// Maps the world to a camera's right, down and depth.
pub(super) fn picture_from_world(camera: &Camera) -> Matrix4<f64> {
    let flip = Matrix3::from_diagonal(&Vector3::new(1.0, -1.0, -1.0));
    let axes = (flip * camera.world_from_view.inverse()).to_homogeneous();
    axes.prepend_translation(&-camera.eye.coords)
}

/// A camera's rays, one for every `spacing` pixels.
#[derive(Clone, Copy)]
pub(super) struct RayGrid {
    pub camera: Camera,
    pub pixels: CameraRays,
    pub spacing: u32,
    /// Rays before the first pixel, along each axis.
    pub margin: u32,
    /// Columns and rows of rays.
    pub count: [u32; 2],
    /// Nothing deeper matters.
    pub far: f64,
    picture_from_world: Matrix4<f64>,
}

/// A placed part that some rays cross.
pub(super) struct VisiblePart<'a> {
    pub placed: &'a PlacedPart,
    pub record: VolumeRecord,
    /// Where its record is in the tables, once it has been binned.
    pub texel: u32,
    pub near: f32,
    pub far: f32,
    /// The first column and row of the rays, and those after the last.
    pub rect: [[u32; 2]; 2],
    /// The finest level that they read.
    pub first_level: u32,
    /// Their shortest step.
    pub step: f32,
}

impl RayGrid {
    pub fn new(camera: Camera, size: [u32; 2], spacing: u32, far: f64) -> Self {
        // The first and the last pixel lie between two rays, like any other.
        let margin = u32::from(spacing > 1);
        let count = size.map(|side| margin + (side + spacing / 2).div_ceil(spacing));
        let picture_from_world = picture_from_world(&camera);
        Self { camera, pixels: camera.rays(size), spacing, margin, count, far, picture_from_world }
    }

    pub fn tiles(&self) -> [u32; 2] {
        self.count.map(|count| count.div_ceil(TILE_SIDE))
    }

    pub fn pixel_width(&self, depth: f64) -> f64 {
        f64::from(self.pixels.pixel_at_eye) + f64::from(self.pixels.pixel_growth) * depth
    }

    /// Nearest first.
    pub fn visible_parts<'a>(&self, parts: &'a [PlacedPart]) -> Vec<VisiblePart<'a>> {
        let mut visible: Vec<_> = parts.iter().filter_map(|it| self.visible_part(it)).collect();
        visible.sort_by(|a, b| a.near.total_cmp(&b.near));
        visible
    }

    fn visible_part<'a>(&self, placed: &'a PlacedPart) -> Option<VisiblePart<'a>> {
        let picture_from_voxel = self.picture_from_world * placed.world_from_voxel;
        let corners_at = |level| placed.part.corners(&picture_from_voxel, level);
        let voxels_apart =
            |depth| self.pixel_width(depth) * f64::from(self.spacing) / placed.voxel_sides[1];
        let level_at = |depth| (voxels_apart(depth) * LEVEL_BIAS).max(1.0).log2() as u32;

        // Coarser levels blur past the finest one's bounds.
        let last_level =
            level_at(bounding_box(corners_at(0))[1].z).min(placed.part.level_count - 1);
        let corners = corners_at(last_level);
        let [nearest, farthest] = bounding_box(corners);
        let (near, far) = (nearest.z.max(0.0), farthest.z.min(self.far));
        if far <= near {
            return None;
        }
        let [least, most] = self.pixel_bounds(&corners, far);
        let ray_after = |pixel: Vector2<f64>| {
            let ray = |i: usize| pixel[i] / f64::from(self.spacing) + 0.5 + f64::from(self.margin);
            [0, 1].map(|i| (ray(i) as u32).min(self.count[i]))
        };
        let rect = [ray_after(least), ray_after(most)];
        if (0..2).any(|i| rect[0][i] >= rect[1][i]) {
            return None;
        }

        let fastest = self.voxel_speeds(placed, rect).map(|speed| speed.max());
        let voxel_depth = 1.0 / fastest.into_iter().fold(0.0, f64::max);
        let step = voxel_depth * step_in_voxels(placed, voxels_apart(near));
        // Rounding on the device may choose one level finer at a boundary.
        let first_level = level_at(near * 0.9).min(last_level);
        // As `step_at` in slab.glsl.
        let step_at = |level: u32| {
            if level == 0 { step } else { step.max(voxel_depth * f64::from(1 << level)) }
        };
        // Rays start on a multiple of their step, or the first slab would stretch to end on one.
        let entry_step = step_at(level_at(near).min(last_level));
        let [low, high] = placed.part.bounds(last_level).map(|corner| corner.cast::<f32>().into());
        let sampling = VolumeSampling {
            step: step as f32,
            voxel_depth: voxel_depth as f32,
            voxels_per_unit: (LEVEL_BIAS / placed.voxel_sides[1]) as f32,
            last_level,
        };
        let cone = placed.part.cone.map_or(NO_CONE, |cone| {
            [cone.axis[0], cone.axis[1], cone.reach(0.0, last_level), cone.spread].map(|x| x as f32)
        });
        let voxel_from_world = rows_from_eye(&placed.voxel_from_world, self.camera.eye);
        // Beyond this a position overflows on the device, and could index any page.
        let is_in_range = |x: &f32| f64::from(x.abs()) * far.max(1.0) < 1e30;
        voxel_from_world.as_flattened().iter().all(is_in_range).then_some(VisiblePart {
            placed,
            texel: 0,
            record: VolumeRecord { sampling, voxel_from_world, low, high, cone, ..placed.material },
            near: ((near / entry_step).floor() * entry_step) as f32,
            far: far as f32,
            rect,
            first_level,
            step: step_at(first_level) as f32,
        })
    }

    /// The rectangle of the part of a box that lies in front of the eye.
    fn pixel_bounds(&self, corners: &[Point3<f64>; 8], far: f64) -> [Vector2<f64>; 2] {
        let front = 1e-9 * far;
        let edges = (0..8).flat_map(|i| [1, 2, 4].map(|bit| (corners[i], corners[i ^ bit])));
        let clipped = edges.filter(|(from, _)| from.z >= front).map(|(from, to)| {
            let share = if to.z >= front { 0.0 } else { (from.z - front) / (from.z - to.z) };
            from + (to - from) * share
        });
        let center = Vector2::from(self.pixels.center).cast::<f64>();
        let in_front = corners.iter().copied().filter(|corner| corner.z >= front);
        let project = |p: Point3<f64>| center + p.coords.xy() / self.pixel_width(p.z.max(front));
        let pixels = clipped.chain(in_front).map(project);
        let nothing = [Vector2::repeat(f64::MAX), Vector2::repeat(f64::MIN)];
        pixels.fold(nothing, |[least, most], pixel| [least.inf(&pixel), most.sup(&pixel)])
    }

    /// The voxels that rays cross along each axis in a unit of depth: at the corners of a
    /// rectangle, where they are most, and in its middle.
    pub fn voxel_speeds(&self, placed: &PlacedPart, rect: [[u32; 2]; 2]) -> [Vector3<f64>; 5] {
        let [first, end] = rect;
        [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0], [0.5, 0.5]].map(|shares: [f32; 2]| {
            let [right, down] = [0, 1].map(|i| {
                let ray = first[i] as f32 + shares[i] * (end[i] - first[i]) as f32;
                let pixel = (ray - self.margin as f32) * self.spacing as f32;
                f64::from((pixel - self.pixels.center[i]) * self.pixels.pixel_growth)
            });
            let direction = self.camera.world_from_view * Vector3::new(right, -down, -1.0);
            placed.voxel_from_world.transform_vector(&direction).abs()
        })
    }
}

/// Within a step the curve is straight, which is off by an eighth of the step squared times the
/// slope of the extinction. So thin or smooth smoke takes long steps, and dense smoke short ones.
fn step_in_voxels(placed: &PlacedPart, voxels_apart: f64) -> f64 {
    let allowed = |variation: Variation| {
        (8.0 * STEP_ERROR / (f64::from(variation.steepness) * placed.voxel_sides[1])).sqrt()
    };
    let step = placed.variation.map_or(1.0, allowed).clamp(STEP_RANGE.0, STEP_RANGE.1);
    // Half and whole voxels sum a sheet that faces the rays exactly. Three quarters can add an eighth.
    if voxels_apart >= SPARSE_RAYS { step.max(1.0) } else { step }
}
