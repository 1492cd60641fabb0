//! Scales the resolution to hold a frame rate.

/// The scale moves in steps, since each new size allocates images.
const STEPS: f64 = 20.0;
const LEAST_SCALE: f64 = 0.2;

pub struct DynamicResolution {
    /// Frames a second; zero keeps the full resolution.
    pub target_fps: f64,
    scale: f64,
}

impl DynamicResolution {
    pub fn new(target_fps: f64) -> Self {
        // A slow device should not start with its slowest frames.
        Self { target_fps, scale: 0.5 }
    }

    /// The size to draw a moving view at.
    pub fn size(&self, window: [u32; 2]) -> [u32; 2] {
        let scale = if self.target_fps > 0.0 { self.scale } else { 1.0 };
        window.map(|side| ((f64::from(side) * scale).round() as u32).max(1))
    }

    /// Learns from a frame that was drawn at [`DynamicResolution::size`].
    pub fn observe(&mut self, frame_ms: f64) {
        // Time goes with the square of the scale. Going half of the way damps one odd frame.
        let ratio = 1e3 / self.target_fps / frame_ms;
        if ratio.is_finite() && !(0.85..1.3).contains(&ratio) {
            let steps = (self.scale * STEPS * (ratio.clamp(0.25, 2.0).powf(0.25) - 1.0))
                .abs()
                .max(1.0)
                .round();
            let next = (self.scale + steps.copysign(ratio - 1.0) / STEPS).clamp(LEAST_SCALE, 1.0);
            // Never step up into a scale that is already known to be too slow.
            if ratio < 1.0 || (next / self.scale).powi(2) < ratio {
                self.scale = next;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_settles_near_the_target() {
        for full_ms in [10.0, 120.0, 400.0, 1000.0, 1800.0] {
            let mut resolution = DynamicResolution::new(10.0);
            let mut frame = || {
                let ms = full_ms * (f64::from(resolution.size([1000, 1000])[0]) / 1e3).powi(2);
                resolution.observe(ms);
                ms
            };
            let times: Vec<f64> = (0..30).map(|_| frame()).collect();
            assert!(times[20..].iter().all(|ms| *ms == times[29]), "{times:?}");
            assert!((f64::min(60.0, full_ms)..120.0).contains(&times[29]), "{times:?}");
        }
    }
}
