//! The window: its event loop here, and the frame that it draws in `viewer`.

mod input;
mod loader;
mod navigator;
mod open_scene;
mod painter;
mod panel;
mod recording;
mod resolution;
mod viewer;
mod watch;

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use farhaze_render::{Outputs, Settings};
use farhaze_scene::camera_path::{self, Keyframe};
use viewer::Viewer;
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::WindowId;

use crate::options::{FrameOptions, not_negative};
use crate::profile::Profiler;

#[derive(clap::Args, Debug)]
#[group(skip)]
pub struct Options {
    /// Models, molecules, volumes, .toml scenes, .fhz files or demo:NAME; all share one world
    #[arg(value_name = "INPUT", default_value = "demo:island")]
    inputs: Vec<PathBuf>,
    /// Open the inputs again whenever they change
    #[arg(long)]
    watch: bool,
    /// Lower the resolution of a moving view to hold this rate; 0 never does
    /// [default: 12 on a software driver, else 0]
    #[arg(long, value_name = "FPS", value_parser = not_negative)]
    target_fps: Option<f64>,
    #[command(flatten)]
    frame: FrameOptions,
}

/// What is made before there is a window.
struct Start {
    options: Options,
    settings: Settings,
    path: Option<Vec<Keyframe>>,
    profiler: Profiler,
    outputs: Outputs,
}

struct Application {
    start: Option<Start>,
    viewer: Option<Viewer>,
    outcome: Result<()>,
}

pub fn run(options: Options) -> Result<()> {
    let settings = Settings { interactive: true, ..options.frame.settings()? };
    let path = options.frame.camera.as_deref().map(camera_path::read).transpose()?;
    let mut outputs = options.frame.outputs(&options.inputs)?;
    let profiler = Profiler::new(&options.frame.profile, &mut outputs)?;
    let event_loop = match EventLoop::new() {
        Ok(event_loop) => event_loop,
        Err(error) => {
            // A mistyped name or command is the likelier mistake, so it is reported first.
            loader::check_exist(&options.inputs)?;
            // winit puts the place in its own source first.
            let cause = error.to_string().rsplit(": ").next().unwrap_or_default().to_owned();
            return Err(anyhow!(
                "cannot open a window ({cause}): with no display, use `farhaze render`"
            ));
        }
    };
    let mut application = Application {
        start: Some(Start { options, settings, path, profiler, outputs }),
        viewer: None,
        outcome: Ok(()),
    };
    let ended = event_loop.run_app(&mut application);
    application
        .outcome
        .and(ended.map_err(|error| anyhow!("the connection to the display was lost: {error}")))
}

impl Application {
    fn step(&mut self, event_loop: &ActiveEventLoop, step: impl FnOnce(&mut Viewer) -> Result<()>) {
        if let (Some(viewer), false) = (&mut self.viewer, event_loop.exiting()) {
            self.outcome = step(viewer);
            if self.outcome.is_err() || viewer.is_closed {
                event_loop.exit();
            }
        }
    }
}

impl ApplicationHandler for Application {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        match self.start.take().map(|start| Viewer::new(event_loop, start)) {
            Some(Ok(viewer)) => self.viewer = Some(viewer),
            Some(Err(error)) => {
                self.outcome = Err(error);
                event_loop.exit();
            }
            None => {}
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        self.step(event_loop, |viewer| viewer.handle(&event));
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        self.step(event_loop, |viewer| {
            event_loop.set_control_flow(ControlFlow::WaitUntil(viewer.idle()?));
            Ok(())
        });
    }

    /// The surface must go while the connection to the display still stands.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        let closed = self.viewer.take().map_or(Ok(()), Viewer::close);
        if self.outcome.is_ok() {
            self.outcome = closed;
        }
    }
}
