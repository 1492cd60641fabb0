//! The view that every renderer on this layer draws from.

use farhaze_glsl::common::CameraRays;
use nalgebra::{Point3, Rotation3, Vector3};

/// How view space maps to the picture. Pixels are square and there is no far plane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Projection {
    /// Rays meet at the eye.
    Perspective {
        /// The full vertical angle in radians.
        fov_y: f64,
    },
    /// Parallel rays start on the plane through the eye.
    Orthographic {
        /// The picture's height in world units.
        height: f64,
    },
}

/// A camera. View space has +X right and +Y up, and looks along -Z.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// Positions on the device are relative to this point.
    pub eye: Point3<f64>,
    /// Its orientation.
    pub world_from_view: Rotation3<f64>,
    /// Its lens.
    pub projection: Projection,
    /// Moves every pixel's ray right and down, in pixels.
    pub jitter: [f64; 2],
}

impl Camera {
    /// A camera at `eye` that faces `target`. `up` must not lie along that line.
    pub fn look_at(
        eye: Point3<f64>,
        target: Point3<f64>,
        up: Vector3<f64>,
        projection: Projection,
    ) -> Self {
        let world_from_view = Rotation3::face_towards(&(eye - target), &up);
        Self { eye, world_from_view, projection, jitter: [0.0; 2] }
    }

    /// The camera as `common/camera.glsl` takes it, for a picture of `size` pixels.
    pub fn rays(&self, size: [u32; 2]) -> CameraRays {
        let axis = |v: Vector3<f64>| (self.world_from_view * v).cast::<f32>().into();
        let rows = f64::from(size[1]);
        let (pixel_at_eye, pixel_growth) = match self.projection {
            Projection::Perspective { fov_y } => (0.0, 2.0 * (fov_y / 2.0).tan() / rows),
            Projection::Orthographic { height } => (height / rows, 0.0),
        };
        CameraRays {
            right: axis(Vector3::x()),
            pixel_at_eye: pixel_at_eye as f32,
            down: axis(-Vector3::y()),
            pixel_growth: pixel_growth as f32,
            forward: axis(-Vector3::z()),
            center: [0, 1].map(|i| (f64::from(size[i]) / 2.0 - self.jitter[i]) as f32),
            size,
        }
    }
}
