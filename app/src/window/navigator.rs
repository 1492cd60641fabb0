//! Moves the camera: orbiting, flying and walking.

use std::f64::consts::PI;

use farhaze_scene::Viewpoint;
use nalgebra::{Point3, Rotation3, Unit, Vector3};

/// Radians for a drag as long as the window is high.
const ORBIT_RATE: f64 = PI;
/// How near the view may come to straight up or down, in radians.
const POLE_GAP: f64 = 0.01;
/// What one notch of the wheel multiplies a distance or a speed by.
const WHEEL_STEP: f64 = 1.2;

/// What the wheel and the left button do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Navigation {
    Orbit,
    Fly,
    Walk,
}

/// Drags are in window heights, right and down.
pub struct Navigator {
    /// Its target is the pivot of orbits, and its up is the axis of turns.
    pub viewpoint: Viewpoint,
    pub mode: Navigation,
    /// World units a second, when flying.
    pub speed: f64,
    /// Eye heights a second, when walking.
    pub pace: f64,
    /// Of the eye above the ground, when walking.
    pub eye_height: f64,
    scene_size: f64,
}

impl Navigator {
    pub fn new(viewpoint: Viewpoint, scene_size: f64) -> Self {
        let scene_size = if scene_size > 0.0 { scene_size } else { 1.0 };
        let distance = (viewpoint.target - viewpoint.eye).norm();
        let mut navigator = Self {
            viewpoint,
            mode: Navigation::Orbit,
            // A huge scene's own camera stands among its details, and says what their scale is.
            speed: distance.clamp(scene_size / 200.0, scene_size) / 5.0,
            pace: 1.5,
            // A person's, in metres, unless the scene is too small for one.
            eye_height: (scene_size / 5.0).min(1.7),
            scene_size,
        };
        navigator.jump(viewpoint);
        navigator
    }

    pub fn jump(&mut self, viewpoint: Viewpoint) {
        // A level camera that looks up or down may give its own up, which is no axis to turn about.
        let right = (viewpoint.target - viewpoint.eye).cross(&viewpoint.up).normalize();
        let is_level = right.y.abs() < 1e-4 && viewpoint.up.normalize().y > POLE_GAP;
        self.viewpoint = Viewpoint {
            up: if is_level { Vector3::y() } else { viewpoint.up.normalize() },
            ..viewpoint
        };
    }

    /// Turns the head the way that the pointer moves.
    pub fn look(&mut self, drag: [f64; 2]) {
        let rate = 2.0 * self.viewpoint.fov_y.to_radians();
        self.viewpoint.target = self.viewpoint.eye + self.turned(drag.map(|length| length * rate));
        self.leave_orbit();
    }

    /// Circles the pivot; a walker looks around instead.
    pub fn orbit(&mut self, drag: [f64; 2]) {
        if self.mode == Navigation::Walk {
            return self.look(drag);
        }
        self.viewpoint.eye =
            self.viewpoint.target - self.turned(drag.map(|length| length * ORBIT_RATE));
        self.mode = Navigation::Orbit;
    }

    /// Slides, so that the pivot follows the pointer.
    pub fn pan(&mut self, [x, y]: [f64; 2]) {
        let (offset, right) = (self.offset(), self.right());
        let height = 2.0 * offset.norm() * (self.viewpoint.fov_y.to_radians() / 2.0).tan();
        self.shift((right.cross(&offset).normalize() * y - *right * x) * height);
    }

    /// Nears the pivot when orbiting, and otherwise raises the speed.
    pub fn wheel(&mut self, notches: f64) {
        let (factor, size) = (WHEEL_STEP.powf(notches), self.scene_size);
        match self.mode {
            Navigation::Orbit => {
                let distance = (self.offset().norm() / factor).clamp(size * 1e-7, size * 1e4);
                self.viewpoint.eye = self.viewpoint.target - self.offset().normalize() * distance;
            }
            Navigation::Fly => self.speed = (self.speed * factor).clamp(size * 1e-7, size * 10.0),
            Navigation::Walk => self.pace = (self.pace * factor).clamp(0.1, 100.0),
        }
    }

    /// Moves right, up and forward for so many seconds each.
    pub fn travel(&mut self, [right, up, forward]: [f64; 3]) {
        self.leave_orbit();
        let (across, axis) = (self.right(), self.viewpoint.up);
        self.shift(if self.mode == Navigation::Walk {
            (*across * right + axis.cross(&across) * forward) * self.pace * self.eye_height
        } else {
            (*across * right + axis * up + self.offset().normalize() * forward) * self.speed
        });
    }

    /// Makes `pivot` the middle of the view, from the same place.
    pub fn recentre(&mut self, pivot: Point3<f64>) {
        if (pivot - self.viewpoint.eye).cross(&self.viewpoint.up).norm().is_normal() {
            self.viewpoint.target = pivot;
            self.mode = Navigation::Orbit;
        }
    }

    /// Puts the eye at its height above ground whose y is `ground`.
    pub fn stand_on(&mut self, ground: f64) {
        self.shift(Vector3::y() * (ground + self.eye_height - self.viewpoint.eye.y));
    }

    fn leave_orbit(&mut self) {
        if self.mode == Navigation::Orbit {
            self.mode = Navigation::Fly;
        }
    }

    fn shift(&mut self, by: Vector3<f64>) {
        self.viewpoint.eye += by;
        self.viewpoint.target += by;
    }

    fn offset(&self) -> Vector3<f64> {
        self.viewpoint.target - self.viewpoint.eye
    }

    fn right(&self) -> Unit<Vector3<f64>> {
        Unit::new_normalize(self.offset().cross(&self.viewpoint.up))
    }

    /// The line of sight, turned right and down by angles.
    fn turned(&self, [right, down]: [f64; 2]) -> Vector3<f64> {
        let from_up = self.offset().angle(&self.viewpoint.up);
        let down = (from_up + down).clamp(POLE_GAP, PI - POLE_GAP) - from_up;
        Rotation3::new(self.viewpoint.up * -right)
            * Rotation3::from_axis_angle(&self.right(), -down)
            * self.offset()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ten units in front of the origin.
    fn navigator() -> Navigator {
        let viewpoint = Viewpoint {
            eye: Point3::new(0.0, 0.0, 10.0),
            target: Point3::origin(),
            up: Vector3::y(),
            fov_y: 90.0,
        };
        Navigator::new(viewpoint, 100.0)
    }

    fn assert_near(point: Point3<f64>, expected: [f64; 3]) {
        assert!((point - Point3::from(expected)).norm() < 1e-9, "{point} is not {expected:?}");
    }

    #[test]
    fn the_scene_follows_the_pointer() {
        let mut navigator = navigator();
        navigator.pan([0.5, 0.25]);
        assert_near(navigator.viewpoint.target, [-10.0, 5.0, 0.0]);
        navigator.orbit([0.5, 0.0]);
        assert_near(navigator.viewpoint.eye, [-20.0, 5.0, 0.0]);
        navigator.orbit([0.0, 9.0]);
        assert_near(
            navigator.viewpoint.eye,
            [-10.0 - 10.0 * POLE_GAP.sin(), 5.0 + 10.0 * POLE_GAP.cos(), 0.0],
        );
    }

    #[test]
    fn the_wheel_zooms_an_orbit_and_speeds_a_flight() {
        let mut navigator = navigator();
        navigator.wheel(-1.0);
        assert_near(navigator.viewpoint.eye, [0.0, 0.0, 12.0]);
        navigator.look([0.5, 0.0]);
        navigator.wheel(1.0);
        navigator.travel([0.0, 0.0, 1.0]);
        assert_near(navigator.viewpoint.eye, [2.4, 0.0, 12.0]);
    }

    #[test]
    fn a_walker_who_looks_down_stays_level() {
        let mut navigator = navigator();
        navigator.mode = Navigation::Walk;
        navigator.orbit([0.0, 0.25]);
        navigator.stand_on(3.0);
        navigator.travel([0.0, 1.0, 2.0]);
        assert_near(navigator.viewpoint.eye, [0.0, 4.7, 10.0 - 3.0 * 1.7]);
    }
}
