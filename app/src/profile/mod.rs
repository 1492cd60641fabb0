//! Traces for Perfetto, and captures for RenderDoc.

mod capture;
mod trace;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use capture::Capture;
use farhaze_render::Outputs;
use farhaze_vk_core::PassTime;
use trace::Trace;

#[derive(clap::Args, Clone, Debug)]
#[group(id = "profile_options")]
pub struct Options {
    /// Write host and device timings, for Perfetto
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Take a RenderDoc capture of frame N, counted from 0, into the current folder
    #[arg(long, value_name = "N")]
    pub capture_frame: Option<usize>,
}

/// Does nothing unless its options ask for something.
pub struct Profiler {
    trace: Option<Trace>,
    capture: Option<Capture>,
}

impl Profiler {
    /// Must come before the device, and before any thread is started.
    pub fn new(options: &Options, outputs: &mut Outputs) -> Result<Self> {
        Ok(Self {
            trace: options
                .trace
                .as_ref()
                .map(|file| outputs.claim(file))
                .transpose()?
                .map(Trace::new),
            capture: options.capture_frame.map(Capture::new),
        })
    }

    /// Must come once every input is known not to be the trace.
    pub fn open_trace(&mut self) -> Result<()> {
        self.trace.as_mut().map_or(Ok(()), Trace::open)
    }

    /// Must come once the device is open.
    pub fn attach(&mut self) -> Result<()> {
        self.capture.as_mut().map_or(Ok(()), Capture::attach)
    }

    pub fn is_active(&self) -> bool {
        self.trace.is_some() || self.capture.is_some()
    }

    /// Times some work of the host's.
    pub fn span<R>(&mut self, name: &str, work: impl FnOnce() -> R) -> R {
        let start = Instant::now();
        let result = work();
        if let Some(trace) = &mut self.trace {
            trace.host(name, start);
        }
        result
    }

    pub fn begin_frame(&mut self, frame: usize) {
        if let Some(capture) = &mut self.capture {
            capture.begin(frame);
        }
    }

    /// Must come as soon as the device has finished the frame that began at `start`.
    pub fn end_frame(&mut self, frame: usize, start: Instant, passes: &[PassTime]) -> Result<()> {
        if let Some(trace) = &mut self.trace {
            trace.device(passes);
            trace.host(&format!("frame {frame}"), start);
        }
        self.capture.as_mut().map_or(Ok(()), |capture| capture.end(frame))
    }

    pub fn finish(&mut self) -> Result<()> {
        self.trace.take().map_or(Ok(()), Trace::finish)
    }
}

/// From the start of a frame's first pass to the end of its last.
pub fn device_ms(passes: &[PassTime]) -> f64 {
    passes.iter().map(|pass| pass.start_ms + pass.ms).fold(0.0, f64::max)
}
