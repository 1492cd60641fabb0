//! Chooses the orthographic cameras from which the sun sees the smoke.

use farhaze_glsl::smoke::{SUN_CASCADES, TILE_SIDE};
use farhaze_vk_core::{Camera, Projection};
use nalgebra::{Point3, Vector2, Vector3};

use super::placed::PlacedPart;
use super::visible::{RayGrid, picture_from_world};
use crate::volume::bounding_box;

/// Curves from the sun need be no closer than this many voxels, or this many of the view's pixels.
const VOXELS_APART: f64 = 1.0;
const PIXELS_APART: f64 = 3.0;
/// Curves along a cascade's side, for each row of the view.
const SIDE_PER_ROW: f64 = 0.5;

/// Nested squares of rays. The last holds all the smoke; the others close in on the viewer.
///
/// Sizes and places are rounded, so they stay the same while the viewer moves a little.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Cascades {
    /// Looks along the sunlight from in front of all the smoke.
    pub origin: Camera,
    /// Finest first: the corner, right and down from the origin, and the width.
    pub squares: Vec<(Vector2<f64>, f64)>,
    /// Curves along a side.
    pub side: u32,
    pub far: f64,
}

impl Cascades {
    /// `parts` must not be empty.
    pub fn fit(parts: &[PlacedPart], view: &RayGrid, to_sun: Vector3<f64>) -> Self {
        let up = if to_sun.y.abs() < 0.9 { Vector3::y() } else { Vector3::z() };
        let projection = Projection::Orthographic { height: 1.0 };
        let mut origin = Camera::look_at(Point3::origin(), (-to_sun).into(), up, projection);
        let sun_from_world = picture_from_world(&origin);
        let eye = sun_from_world.transform_point(&view.camera.eye);

        let (mut low, mut high) = (Point3::from([f64::MAX; 3]), Point3::from([f64::MIN; 3]));
        let mut finest = f64::MAX;
        for placed in parts {
            let sun_from_voxel = sun_from_world * placed.world_from_voxel;
            let [least, most] = bounding_box(placed.part.corners(&sun_from_voxel, 0));
            let distance = (eye.sup(&least).inf(&most) - eye).norm();
            let wanted = PIXELS_APART * view.pixel_width(distance);
            finest = finest.min(wanted.max(VOXELS_APART * placed.voxel_sides[1]));
            (low, high) = (low.inf(&least), high.sup(&most));
        }

        let side = (SIDE_PER_ROW * f64::from(view.pixels.size[1])).clamp(128.0, 768.0) as u32;
        let side = side.next_multiple_of(4 * TILE_SIDE);
        let narrowest = finest.log2().floor().exp2() * f64::from(side);
        // The margin holds what coarse levels blur, and the snapping of the corner.
        let widest = ((1.12 * (high - low).xy().max()).max(narrowest).log2() * 4.0).ceil() / 4.0;
        let widest = widest.exp2();
        let steps = ((widest / narrowest).log(3.0).round() as u32).min(SUN_CASCADES - 1);
        let ratio =
            (widest / narrowest).powf(1.0 / f64::from(steps.max(1))).round().clamp(2.0, 8.0);

        let middle = nalgebra::center(&low, &high).coords.xy();
        let square = |step: u32| {
            let width = widest / ratio.powi(step as i32);
            let leeway = ((high - low).xy() * 1.12).map(|size| (size - width).max(0.0) / 2.0);
            let center = eye.coords.xy().sup(&(middle - leeway)).inf(&(middle + leeway));
            let snap = width / if step == 0 { 32.0 } else { 8.0 };
            (center.map(|x| (x / snap).round() * snap - width / 2.0), width)
        };
        let margin = widest / 16.0;
        let near = ((low.z / margin).floor() - 1.0) * margin;
        origin.eye = (-to_sun * near).into();
        let far = ((high.z / margin).ceil() + 1.0) * margin - near;
        Self { origin, squares: (0..=steps).rev().map(square).collect(), side, far }
    }

    pub fn rays(&self) -> impl Iterator<Item = RayGrid> {
        self.squares.iter().map(|&(corner, width)| {
            let center = Vector3::new(corner.x + width / 2.0, -corner.y - width / 2.0, 0.0);
            let camera = Camera {
                eye: self.origin.eye + self.origin.world_from_view * center,
                projection: Projection::Orthographic { height: width },
                ..self.origin
            };
            RayGrid::new(camera, [self.side; 2], 1, self.far)
        })
    }
}
