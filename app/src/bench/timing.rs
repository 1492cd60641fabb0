//! Times a short walk.

use anyhow::Result;

use crate::camera_path::camera;
use crate::frame::{Renderer, Shot};
use crate::scene::Viewpoint;

/// Each frame moves the camera by this share of the distance to its target.
const STRIDE: f64 = 0.002;

/// The frame times of a walk.
pub struct Walk {
    /// It compiles pipelines and draws every shadow tile, so the other figures leave it out.
    pub first_ms: f64,
    pub median_ms: f64,
    pub slowest_ms: f64,
}

/// Renders `start` and then `frames` more, at least one, moving towards its target.
pub fn walk(
    renderer: &mut Renderer,
    start: &Viewpoint,
    size: [u32; 2],
    frames: u32,
) -> Result<Walk> {
    let mut time = |frame: u32| {
        let eye = start.eye.lerp(&start.target, STRIDE * f64::from(frame));
        let shot = Shot {
            camera: camera(&Viewpoint { eye, ..*start }),
            size,
            time: f64::from(frame) / 30.0,
        };
        Ok(renderer.render(&shot)?.ms)
    };
    let first_ms = time(0)?;
    let mut times = (1..=frames).map(time).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(Walk { first_ms, median_ms: times[times.len() / 2], slowest_ms: times[times.len() - 1] })
}
