//! Cameras as scenes and paths give them, and the one that shows everything.

use anyhow::{Result, ensure};
use farhaze_vk_core::{Camera, Projection};
use nalgebra::{Point3, Vector3};

use crate::bounds::Bounds;

/// The full vertical angle, in degrees, of a camera that gives none.
pub const DEFAULT_FOV_Y: f64 = 40.0;

/// A pinhole camera, as in a camera path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewpoint {
    /// Where it is.
    pub eye: Point3<f64>,
    /// The point in the middle of the picture.
    pub target: Point3<f64>,
    /// Roughly the picture's up.
    pub up: Vector3<f64>,
    /// The full vertical angle in degrees.
    pub fov_y: f64,
}

impl Viewpoint {
    /// The camera that it describes.
    pub fn camera(&self) -> Camera {
        let lens = Projection::Perspective { fov_y: self.fov_y.to_radians() };
        Camera::look_at(self.eye, self.target, self.up, lens)
    }

    /// The same with the eye `factor` times as far from the target.
    pub fn dollied(&self, factor: f64) -> Self {
        Self { eye: self.target.lerp(&self.eye, factor), ..*self }
    }

    /// From the front, right and above, as near as still shows every corner of `bounds`.
    pub fn overview(bounds: Option<Bounds>, size: [u32; 2]) -> Self {
        const MARGIN: f64 = 1.05;
        let back = Vector3::new(0.55, 0.4, 1.0).normalize();
        let right = Vector3::y().cross(&back).normalize();
        let up = back.cross(&right);
        let slope_y = (DEFAULT_FOV_Y / 2.0).to_radians().tan() / MARGIN;
        let slope_x = slope_y * f64::from(size[0]) / f64::from(size[1]);

        let (target, half) = bounds.map_or((Point3::origin(), Vector3::zeros()), |bounds| {
            (bounds.center(), (bounds.max - bounds.min) / 2.0)
        });
        // How far the box reaches beyond each side of a frustum whose apex is at its centre.
        let sides = [right / slope_x, -right / slope_x, up / slope_y, -up / slope_y];
        let distance = sides.iter().map(|side| (back + side).abs().dot(&half)).fold(0.0, f64::max);
        let distance = if distance > 0.0 { distance } else { 1.0 };
        Self { eye: target + back * distance, target, up: Vector3::y(), fov_y: DEFAULT_FOV_Y }
    }

    /// Fails unless it describes a camera.
    pub(crate) fn check(&self) -> Result<()> {
        let Self { eye, target, up, fov_y } = self;
        let forward = target - eye;
        ensure!(
            forward.norm().is_normal(),
            "its eye and target must be apart, by a finite distance"
        );
        ensure!(
            forward.normalize().cross(&up.normalize()).norm() > 1e-12,
            "its up must point across the line from eye to target"
        );
        ensure!(*fov_y > 0.0 && *fov_y < 180.0, "its fov_y must be between 0 and 180 degrees");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_overview_just_holds_every_corner() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let min = Point3::from([(); 3].map(|()| 1e3 * random.f64()));
            let span = Vector3::from([(); 3].map(|()| 1e4_f64.powf(random.f64())));
            let size = [random.u32(1..2000), random.u32(1..2000)];
            let camera = Viewpoint::overview(Some(Bounds { min, max: min + span }), size).camera();
            let reach = (0..8).map(|corner| {
                let offset = span.component_mul(&Vector3::from(
                    [0, 1, 2].map(|axis| f64::from(corner >> axis & 1)),
                ));
                let seen = camera.world_from_view.inverse() * (min + offset - camera.eye);
                assert!(seen.z < 0.0);
                let wide = seen.x.abs() * f64::from(size[1]) / f64::from(size[0]);
                wide.max(seen.y.abs()) / -seen.z / 20_f64.to_radians().tan()
            });
            assert!((0.9..1.0).contains(&reach.fold(0.0, f64::max)));
        }
    }
}
