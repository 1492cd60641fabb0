//! The frame that the window, `render` and `bench` share.
//!
//! A sample has two halves. The first draws the hierarchy's layers and builds the smoke's curves.
//! The second draws missing shadow tiles and composes the picture, which marks the tiles that it
//! wanted. The window takes those marks into its next frame; [`Renderer::render`] repeats the
//! second half at once.

mod atmosphere;
mod bake;
mod compose;
mod sample;
mod settings;
mod shadows;
mod sky;
pub mod smoke;
mod source;
mod surfaces;

use std::time::Instant;

use anyhow::{Result, ensure};
use farhaze_vk_core::{Frames, Gpu, Image, PassTime, Recorder};
use indicatif::ProgressBar;
use nalgebra::Point3;

use self::sample::{Sample, Stages};
pub use self::settings::{Counts, Lod, Marcher, Picture, Settings, Shot, Statistics, View};
pub use self::smoke::Merge;
use crate::scene::{Scene, Sun};

/// Lists double when they overflow, so this many tries are more than any device has memory for.
const MOST_TRIES: usize = 24;

/// Each round of pages shows what else a frame needs. A budget that is too small may never settle.
const MOST_ROUNDS: usize = 12;

/// How a try at a frame ended.
enum Outcome {
    Complete,
    /// A list on the device will be longer on the next try.
    Overflowed,
    /// Pages that it lacked have arrived since.
    Refined,
}

/// Draws one scene.
pub struct Renderer {
    /// How the next frame is drawn.
    pub settings: Settings,
    stages: Stages,
    frames: Frames,
    pass_times: Vec<PassTime>,
}

impl Renderer {
    /// Bakes the scene's models, or reads them from the cache, and uploads everything.
    /// `progress` follows this bake and later ones.
    pub fn new(
        gpu: &Gpu,
        scene: Scene,
        settings: Settings,
        progress: &ProgressBar,
    ) -> Result<Self> {
        let stages = Stages::new(gpu, scene, &settings, progress)?;
        Ok(Self { settings, stages, frames: Frames::new(gpu, 1)?, pass_times: Vec::new() })
    }

    /// Records a frame without waiting for the device, and returns its picture: linear,
    /// premultiplied RGBA32F. Shadows follow a frame or two behind what comes into view.
    pub fn record(&mut self, rec: &mut Recorder, shot: &Shot) -> Result<&Image> {
        self.stages.prepare(&self.settings)?;
        self.stages.smoke.seek(shot.time, !self.settings.interactive)?;
        for index in 0..self.settings.sample_count() {
            self.stages.record(rec, &Sample::new(&self.settings, shot, index))?;
        }
        Ok(self.stages.picture())
    }

    /// Draws a complete frame and waits for it, and for its pages. The picture depends on no
    /// earlier frame, unless it needs more pages than fit.
    pub fn render(&mut self, shot: &Shot) -> Result<Statistics> {
        let settings = self.settings.clone();
        self.stages.prepare(&settings)?;
        self.stages.smoke.seek(shot.time, true)?;
        let (mut start, mut tries, mut rounds) = (Instant::now(), 1, 0);
        self.pass_times.clear();
        loop {
            match self.try_render(&settings, shot, start, rounds < MOST_ROUNDS)? {
                Outcome::Complete => break,
                Outcome::Overflowed => tries += 1,
                Outcome::Refined => {
                    (start, rounds) = (Instant::now(), rounds + 1);
                    self.pass_times.clear();
                }
            }
            ensure!(tries <= MOST_TRIES, "this view holds more than the device can draw");
        }
        let ms = start.elapsed().as_secs_f64() * 1e3;
        self.stages.check_detail(&settings)?;
        let mut statistics = Statistics { ms, counts: self.counts(), ..Statistics::default() };
        let mut is_in_tile = false;
        for pass in &self.pass_times {
            // The passes within a shadow tile or a look ahead have the same names as the camera's.
            is_in_tile &= pass.depth > 0;
            if !is_in_tile {
                *statistics.passes.entry(pass.name.clone()).or_default() += pass.ms;
            }
            is_in_tile |= [shadows::TILE_PASS, surfaces::SCOUT_PASS].contains(&&*pass.name);
        }
        Ok(statistics)
    }

    fn try_render(
        &mut self,
        settings: &Settings,
        shot: &Shot,
        start: Instant,
        may_wait: bool,
    ) -> Result<Outcome> {
        for index in 0..settings.sample_count() {
            let sample = Sample::new(settings, shot, index);
            for is_whole in [true, false] {
                if is_whole {
                    self.run(start, |stages, rec| stages.record(rec, &sample))?;
                } else if index == 0 && self.stages.lacks_shadows(settings) {
                    self.run(start, |stages, rec| stages.compose(rec, &sample))?;
                }
                if self.stages.take_overflow() {
                    return Ok(Outcome::Overflowed);
                }
                if may_wait && self.stages.wait_for_pages(settings)? {
                    return Ok(Outcome::Refined);
                }
            }
        }
        Ok(Outcome::Complete)
    }

    fn run(
        &mut self,
        start: Instant,
        record: impl FnOnce(&mut Stages, &mut Recorder) -> Result<()>,
    ) -> Result<()> {
        let offset = start.elapsed().as_secs_f64() * 1e3;
        self.frames.submit(|rec| record(&mut self.stages, rec))??;
        self.frames.wait()?;
        let shift = |pass: &PassTime| PassTime { start_ms: pass.start_ms + offset, ..pass.clone() };
        self.pass_times.extend(self.frames.pass_times().iter().map(shift));
        Ok(())
    }

    /// Fails if a page of a built file could not be read, so that pictures were coarser.
    pub fn check_reads(&mut self) -> Result<()> {
        self.stages.bakery.check_reads()
    }

    /// The last frame's picture. This waits for the device.
    pub fn read_picture(&self) -> Result<Picture> {
        let image = self.stages.picture();
        Ok(Picture { size: image.size(), pixels: image.read()? })
    }

    /// The passes of the last [`Renderer::render`].
    pub fn pass_times(&self) -> &[PassTime] {
        &self.pass_times
    }

    /// What the last finished frame drew.
    pub fn counts(&self) -> Counts {
        self.stages.counts(&self.settings)
    }

    /// The sun in use: that of the settings, else the scene's, else the default.
    pub fn sun(&self) -> Sun {
        self.stages.sun(&self.settings)
    }

    /// Whether the picture changes with time.
    pub fn is_animated(&self) -> bool {
        self.stages.is_animated()
    }

    /// Whether drawing the last shot again would improve it: a bake has finished, a list
    /// overflowed, or shadows or pages are missing. It knows only of frames that have been waited for.
    pub fn has_news(&mut self) -> bool {
        self.stages.has_news(&self.settings)
    }

    /// Whether a bake is running in the background.
    pub fn is_baking(&self) -> bool {
        self.stages.is_baking()
    }

    /// The view depth of what is opaque at a pixel of the last frame. This waits for the device.
    pub fn depth_at(&self, pixel: [u32; 2]) -> Result<Option<f32>> {
        self.stages.depth_at(&self.settings, pixel)
    }

    /// A pixel's density curve in the last frame, beside the exact one. This waits for the device.
    pub fn plot_curve(&mut self, pixel: [u32; 2]) -> Result<smoke::CurvePlot> {
        let plot = self.frames.submit(|rec| self.stages.smoke.probe(rec, pixel))??;
        self.frames.wait()?;
        Ok(plot.get().expect("its frame has finished"))
    }

    /// The height of the ground within `reach` straight below `point`, for a walker `width` wide.
    /// Foliage is passed through. This waits for the device.
    pub fn ground_below(
        &mut self,
        point: Point3<f64>,
        reach: f64,
        width: f64,
    ) -> Result<Option<f64>> {
        self.stages.ground_below(&self.settings, point, reach, width)
    }
}

#[cfg(test)]
mod tests;
