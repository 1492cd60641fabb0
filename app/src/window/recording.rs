//! Records a flight as a camera path with evenly spaced frames.

use std::time::Instant;

use farhaze_scene::Viewpoint;
use farhaze_scene::camera_path::Keyframe;

/// Resamples the window's uneven frames at a fixed rate, so that `render` plays at the true speed.
pub struct Recording {
    pub keys: Vec<Keyframe>,
    fps: f64,
    start: Instant,
    /// The last sample: its frame number, camera and scene time.
    last: (f64, Viewpoint, f64),
}

impl Recording {
    pub fn new(now: Instant, fps: f64, viewpoint: Viewpoint, time: f64) -> Self {
        Self {
            keys: vec![Keyframe { viewpoint, time: Some(time) }],
            fps,
            start: now,
            last: (0.0, viewpoint, time),
        }
    }

    pub fn sample(&mut self, now: Instant, viewpoint: Viewpoint, time: f64) {
        let frame = (now - self.start).as_secs_f64() * self.fps;
        let (last_frame, from, last_time) =
            std::mem::replace(&mut self.last, (frame, viewpoint, time));
        for next in self.keys.len()..=frame as usize {
            let share = (next as f64 - last_frame) / (frame - last_frame);
            let viewpoint = Viewpoint {
                eye: from.eye.lerp(&viewpoint.eye, share),
                target: from.target.lerp(&viewpoint.target, share),
                ..viewpoint
            };
            self.keys
                .push(Keyframe { viewpoint, time: Some(last_time + (time - last_time) * share) });
        }
    }

    /// Ends on exactly this camera.
    pub fn stop(&mut self, now: Instant, viewpoint: Viewpoint, time: f64) {
        self.sample(now, viewpoint, time);
        self.keys.push(Keyframe { viewpoint, time: Some(time) });
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use nalgebra::{Point3, Vector3};

    use super::*;

    #[test]
    fn uneven_frames_become_even_ones() {
        let at = |x| Viewpoint {
            eye: Point3::new(x, 0.0, 1.0),
            target: Point3::origin(),
            up: Vector3::y(),
            fov_y: 40.0,
        };
        let start = Instant::now();
        let mut recording = Recording::new(start, 10.0, at(0.0), 0.0);
        for seconds in [0.01, 0.02, 0.47, 0.5, 1.05] {
            recording.sample(start + Duration::from_secs_f64(seconds), at(seconds * 10.0), seconds);
        }
        assert_eq!(recording.keys.len(), 11);
        for (frame, key) in (0..).map(f64::from).zip(&recording.keys) {
            assert!(
                (key.viewpoint.eye.x - frame).abs() < 1e-6
                    && (key.time.unwrap() * 10.0 - frame).abs() < 1e-6
            );
        }
    }
}
