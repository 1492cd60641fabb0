//! Times work and short walks.

use std::time::Instant;

use anyhow::Result;
use farhaze_render::{Renderer, Shot};
use farhaze_scene::Viewpoint;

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
        let viewpoint = start.dollied(1.0 - STRIDE * f64::from(frame));
        let shot = Shot { time: f64::from(frame) / 30.0, ..Shot::new(&viewpoint, size) };
        Ok(renderer.render(&shot)?.ms)
    };
    let first_ms = time(0)?;
    let mut times = (1..=frames).map(time).collect::<Result<Vec<_>>>()?;
    let [median_ms, slowest_ms] = [50, 100].map(|percent| percentile(&mut times, percent));
    Ok(Walk { first_ms, median_ms, slowest_ms })
}

/// What `work` gives, and the seconds that it took.
pub fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64()))
}

/// The time that `percent` in a hundred of `times` stay below. There must be at least one.
pub fn percentile(times: &mut [f64], percent: usize) -> f64 {
    let rank = (times.len() * percent / 100).min(times.len() - 1);
    *times.select_nth_unstable_by(rank, f64::total_cmp).1
}
