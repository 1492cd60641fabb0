//! Finds the ground below a walker, a probe in each frame.
//!
//! A search looks down at a small patch, and on through whatever is rough, such as a tree's crown.
//! The ground is the first smooth surface, or else the lowest.

use std::collections::VecDeque;

use farhaze_vk_core::{Camera, Projection, Readback, Recorder};
use nalgebra::{Point3, Vector3};

use crate::error::Result;
use crate::surfaces::{Purpose, Surfaces};

/// Pixels across the patch.
const PROBE_SIDE: usize = 8;
const MOST_PROBES: usize = 64;
/// Ground bends by less than this share of the patch's width from one pixel to the next.
const SMOOTH_BEND: f64 = 0.02;
/// Searches overlap, so that a walker learns of the ground in every frame, if a few frames late.
const MOST_SEARCHES: usize = 4;

struct Search {
    /// Where the next probe looks from, and the height at which to give up.
    eye: Point3<f64>,
    lowest: f64,
    width: f64,
    probes_left: usize,
    depths: Option<Readback>,
    ground: Option<f64>,
}

impl Search {
    fn probe(&mut self, rec: &mut Recorder, surfaces: &mut Surfaces) -> Result<()> {
        let (lens, size) = (Projection::Orthographic { height: self.width }, PROBE_SIDE as u32);
        let below = self.eye - Vector3::y() * self.width;
        let camera = Camera::look_at(self.eye, below, Vector3::z(), lens);
        let image = surfaces.draw(rec, Purpose::Probe, &camera, [size; 2], 1.0)?.opaque_depth();
        self.depths = Some(rec.read_image(image, image.region(0))?);
        Ok(())
    }

    /// Takes in its probe, if the device has finished that.
    fn learn(&mut self) {
        let Some(depths) = self.depths.as_ref().and_then(Readback::get::<f32>) else { return };
        let bends = depths.chunks(PROBE_SIDE).flat_map(|row| row.windows(3));
        let bend = median(bends.map(|d| (d[0] - 2.0 * d[1] + d[2]).abs()).collect());
        // Medians step over a twig or a crack.
        let height = self.eye.y - median(depths);
        let (is_in_reach, is_smooth) = (height >= self.lowest, bend < SMOOTH_BEND * self.width);
        if is_in_reach {
            (self.ground, self.eye.y) = (Some(height), height - self.width / 4.0);
        }
        self.depths = None;
        self.probes_left = if is_in_reach && !is_smooth { self.probes_left - 1 } else { 0 };
    }
}

fn median(mut values: Vec<f32>) -> f64 {
    values.sort_by(f32::total_cmp);
    values[values.len() / 2].into()
}

/// The searches that have not ended, oldest first.
#[derive(Default)]
pub struct GroundFollower(VecDeque<Search>);

impl GroundFollower {
    /// Begins a search. If there are too many, it replaces the newest.
    pub fn seek(&mut self, eye: Point3<f64>, reach: f64, width: f64) {
        let (lowest, probes_left) = (eye.y - reach, MOST_PROBES);
        self.0.truncate(MOST_SEARCHES - 1);
        self.0.push_back(Search { eye, lowest, width, probes_left, depths: None, ground: None });
    }

    pub fn is_busy(&self) -> bool {
        !self.0.is_empty()
    }

    /// Records a probe for each search that needs one. With no surfaces, none finds anything.
    pub fn record(&mut self, rec: &mut Recorder, surfaces: Option<&mut Surfaces>) -> Result<()> {
        let Some(surfaces) = surfaces.filter(|_| self.is_busy()) else {
            self.0.clear();
            return Ok(());
        };
        self.0.iter_mut().for_each(Search::learn);
        let mut due = self.0.iter_mut().filter(|it| it.depths.is_none() && it.probes_left > 0);
        // A batch keeps their passes from counting as the camera's.
        let probe = |rec: &mut Recorder| due.try_for_each(|search| search.probe(rec, surfaces));
        rec.pass("app/ground", |rec| rec.batch(probe)).inspect_err(|_| self.0.clear())
    }

    /// What the newest search that has ended found. Older ones are given up.
    pub fn take(&mut self) -> Option<f64> {
        self.0.iter_mut().for_each(Search::learn);
        let newest = self.0.iter().rposition(|search| search.probes_left == 0)?;
        self.0.drain(..=newest).next_back()?.ground
    }
}
