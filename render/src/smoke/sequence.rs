//! Plays a sequence of volumes in a loop, loading the next frames in the background.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use farhaze_scene::VolumeSequence;
use farhaze_smoke::{Smoke, Volume, VolumeId};

use crate::error::{Error, Result};

/// Frames that are loading, or loaded and not yet due.
const AHEAD: usize = 3;

/// A frame on its way. Ticks count frames from time zero, and do not wrap.
struct Load {
    tick: i64,
    thread: JoinHandle<Result<Volume>>,
}

pub(super) struct Player {
    frames: Arc<dyn VolumeSequence>,
    /// In order of their ticks.
    loads: VecDeque<Load>,
    /// The frame, unless it is the preview.
    shown: Option<(Option<usize>, VolumeId)>,
}

impl Player {
    pub fn new(frames: Arc<dyn VolumeSequence>) -> Self {
        Self { frames, loads: VecDeque::new(), shown: None }
    }

    pub fn shown(&self) -> Option<VolumeId> {
        self.shown.map(|(_, volume)| volume)
    }

    /// Whether a later time, or a finished load, would show another frame.
    pub fn is_changing(&self) -> bool {
        self.frames.frame_count() > 1 || !self.shows(0)
    }

    /// Shows the frame at `time` or, if it may not `wait`, the latest before it that has loaded.
    pub fn seek(&mut self, store: &mut Smoke, time: f64, wait: bool) -> Result<()> {
        // The margin keeps the time of frame n, n / rate, from rounding down to the frame before.
        let tick =
            (time * self.frames.frames_per_second() + 1e-6).floor().clamp(-1e15, 1e15) as i64;
        if !self.shows(tick) {
            if wait {
                self.loads.retain(|load| load.tick >= tick);
            }
            if self.loads.front().is_none_or(|load| load.tick > tick) {
                if !wait
                    && self.shown.is_none()
                    && let Some(data) = self.frames.preview()?
                {
                    self.shown = Some((None, store.add(super::build(&data)?)));
                }
                self.loads = VecDeque::from([self.start(tick)?]);
            }
        }
        let is_due = |load: &mut Load| load.tick <= tick && (wait || load.thread.is_finished());
        while let Some(load) = self.loads.pop_front_if(is_due) {
            let volume =
                load.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            let before = self.shown.take();
            before.into_iter().for_each(|(_, volume)| store.remove(volume));
            self.shown = Some((Some(self.frame(load.tick)), store.add(volume)));
        }
        while self.loads.len() < AHEAD.min(self.frames.frame_count() - 1) {
            let due = tick + i64::from(self.shows(tick));
            let next = self.loads.back().map_or(due, |load| due.max(load.tick + 1));
            self.loads.push_back(self.start(next)?);
        }
        Ok(())
    }

    fn frame(&self, tick: i64) -> usize {
        tick.rem_euclid(self.frames.frame_count() as i64) as usize
    }

    fn shows(&self, tick: i64) -> bool {
        self.shown.is_some_and(|(frame, _)| frame == Some(self.frame(tick)))
    }

    fn start(&self, tick: i64) -> Result<Load> {
        let (frames, frame) = (self.frames.clone(), self.frame(tick));
        let builder = thread::Builder::new().name("volume loader".into());
        let thread = builder.spawn(move || super::build(&frames.load(frame)?));
        Ok(Load { tick, thread: thread.map_err(Error::Thread)? })
    }
}
