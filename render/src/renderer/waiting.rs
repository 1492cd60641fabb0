//! The calls that submit work of their own and wait for it.

use std::time::Instant;

use farhaze_smoke::CurvePlot;
use farhaze_vk_core::{CommandCounts, Frames, PassTime, Recorder};
use nalgebra::Point3;

use super::Renderer;
use crate::error::{Error, Result};
use crate::ground::GroundFollower;
use crate::picture::Picture;
use crate::settings::{Lod, Shot};
use crate::statistics::FrameStatistics;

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

/// Where the measuring of a frame began, and how long it has waited since.
struct FrameClock {
    start: Instant,
    commands: CommandCounts,
    waited_ms: f64,
}

fn ms_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}

impl Renderer {
    /// Draws a complete frame and waits for it, and for its pages. The picture depends on no
    /// earlier frame, unless it needs more pages than fit.
    pub fn render(&mut self, shot: &Shot) -> Result<FrameStatistics> {
        self.prepare()?;
        self.volumes.seek(shot.time, true)?;
        let (mut clock, mut tries, mut rounds) = (self.start_clock(), 1, 0);
        loop {
            match self.try_render(shot, &mut clock, rounds < MOST_ROUNDS)? {
                Outcome::Complete => break,
                Outcome::Overflowed if tries == MOST_TRIES => return Err(Error::TooMuchInView),
                Outcome::Overflowed => tries += 1,
                Outcome::Refined => (clock, rounds) = (self.start_clock(), rounds + 1),
            }
        }
        let (ms, commands) = (ms_since(clock.start), self.gpu.commands() - clock.commands);
        self.check_detail()?;
        let (host_ms, counts) = (ms - clock.waited_ms, self.counts());
        let mut statistics =
            FrameStatistics { ms, host_ms, commands, counts, ..Default::default() };
        for pass in &self.pass_times {
            *statistics.passes.entry(pass.name.clone()).or_default() += pass.ms;
        }
        Ok(statistics)
    }

    fn start_clock(&mut self) -> FrameClock {
        self.pass_times.clear();
        FrameClock { start: Instant::now(), commands: self.gpu.commands(), waited_ms: 0.0 }
    }

    fn try_render(
        &mut self,
        shot: &Shot,
        clock: &mut FrameClock,
        may_wait: bool,
    ) -> Result<Outcome> {
        for index in 0..self.settings.sample_count() {
            for is_whole in [true, false] {
                if is_whole {
                    self.run(clock, |renderer, rec| renderer.record_sample(rec, shot, index))?;
                } else if index == 0 && self.lacks_shadows() {
                    self.run(clock, |renderer, rec| renderer.compose(rec, shot, index))?;
                }
                if self.take_overflow() {
                    return Ok(Outcome::Overflowed);
                }
                if may_wait && self.wait_for_pages()? {
                    return Ok(Outcome::Refined);
                }
            }
        }
        Ok(Outcome::Complete)
    }

    fn run(
        &mut self,
        clock: &mut FrameClock,
        record: impl FnOnce(&mut Self, &mut Recorder) -> Result<()>,
    ) -> Result<()> {
        let offset = ms_since(clock.start);
        let mut frames = self.frames.take().map_or_else(|| Frames::new(&self.gpu, 1), Ok)?;
        frames.submit(|rec| record(self, rec))??;
        let submitted = Instant::now();
        frames.wait()?;
        clock.waited_ms += ms_since(submitted);
        let shift = |pass: &PassTime| PassTime { start_ms: pass.start_ms + offset, ..pass.clone() };
        self.pass_times.extend(self.frames.insert(frames).pass_times().iter().map(shift));
        Ok(())
    }

    /// Gives the finished frame what it lacked, and says whether drawing it again would differ.
    fn wait_for_pages(&mut self) -> Result<bool> {
        // The smoke takes its memory as it is first drawn.
        if self.check_budget().is_err() {
            return self.prepare().map(|()| true);
        }
        self.shown().map_or(Ok(false), |baked| baked.surfaces.wait_for_pages())
    }

    /// Says so if a frame that has waited for its pages still lacks some.
    fn check_detail(&mut self) -> Result<()> {
        let is_lacking = self.shown().is_some_and(|baked| baked.surfaces.is_lacking);
        if is_lacking && !self.hierarchies.has_read_error() {
            if matches!(self.settings.lod, Lod::Off | Lod::Clusters) {
                return Err(Error::TooMuchInView);
            }
            if !std::mem::replace(&mut self.has_warned, true) {
                log::warn!(
                    "the detail in view needs a larger memory budget, so pictures are coarser"
                );
            }
        }
        Ok(())
    }

    /// The passes of the last [`Renderer::render`].
    pub fn pass_times(&self) -> &[PassTime] {
        &self.pass_times
    }

    /// The last frame's picture. This waits for the device.
    pub fn read_picture(&self) -> Result<Picture> {
        let image = &self.compose.picture;
        Ok(Picture { size: image.size(), pixels: image.read()? })
    }

    /// The view depth of what is opaque at a pixel of the last frame. This waits for the device.
    pub fn depth_at(&mut self, pixel: [u32; 2]) -> Result<Option<f32>> {
        self.shown().map_or(Ok(None), |baked| baked.surfaces.depth_at(pixel))
    }

    /// A pixel's density curve in the last frame, beside the exact one. This waits for the device.
    pub fn plot_curve(&mut self, pixel: [u32; 2]) -> Result<CurvePlot> {
        let volumes = &mut self.volumes;
        let plot = self.gpu.run(|rec| volumes.view.probe(rec, &mut volumes.store, pixel))??;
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
        let (gpu, mut follower) = (self.gpu.clone(), GroundFollower::default());
        let mut ground = None;
        follower.seek(point, reach, width);
        while follower.is_busy() {
            gpu.run(|rec| follower.record(rec, self.shown().map(|baked| &mut baked.surfaces)))??;
            ground = follower.take();
        }
        Ok(ground)
    }
}
