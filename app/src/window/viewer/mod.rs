//! The window's state, its events, and its work between frames.

mod actions;
mod draw;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use farhaze_render::Outputs;
use farhaze_scene::camera_path::Keyframe;
use farhaze_vk_core::Swapchain;
use winit::dpi::LogicalSize;
use winit::event::WindowEvent;
use winit::event_loop::ActiveEventLoop;
use winit::window::Window;

use super::input::Input;
use super::loader::{LoadJob, LoadResult, check_exist};
use super::open_scene::OpenScene;
use super::painter::Painter;
use super::panel::Panel;
use super::recording::Recording;
use super::resolution::DynamicResolution;
use super::watch::Watch;
use super::{Options, Start};
use crate::profile::Profiler;
use crate::{console, devices, options};

/// How often an idle window looks at its loader, its files and its renderer.
const POLL: Duration = Duration::from_millis(200);
/// How often it asks whether a load has finished.
const LOAD_POLL: Duration = Duration::from_millis(10);
const SOFTWARE_TARGET_FPS: f64 = 12.0;

pub struct Viewer {
    pub is_closed: bool,
    options: Options,
    panel: Panel,
    input: Input,
    scene: Option<OpenScene>,
    loader: Option<LoadJob>,
    /// Files dropped together arrive one by one.
    dropped: Vec<PathBuf>,
    watch: Option<Watch>,
    #[cfg(feature = "shaderc")]
    shaders: farhaze_glsl::Reloader,
    path: Option<Vec<Keyframe>>,
    /// Seconds into the path, while it plays.
    replay: Option<f64>,
    recording: Option<Recording>,
    profiler: Profiler,
    /// Until the first scene has said which files it reads.
    outputs: Option<Outputs>,
    frames_drawn: usize,
    /// When the last frame began, if this one follows straight on.
    last_frame: Option<Instant>,
    next_frame: Option<Instant>,
    next_poll: Instant,
    is_occluded: bool,
    /// The last that an event gave. Under X11, winit's window goes on reporting its first.
    scale_factor: f64,
    egui: egui_winit::State,
    painter: Painter,
    swapchain: Swapchain,
    window: Arc<Window>,
}

impl Viewer {
    pub fn new(
        event_loop: &ActiveEventLoop,
        Start { options, settings, path, mut profiler, outputs }: Start,
    ) -> Result<Self> {
        check_exist(&options.inputs)?;
        let [width, height] = options.frame.size;
        let attributes = Window::default_attributes()
            .with_title("Farhaze")
            .with_inner_size(LogicalSize::new(width, height));
        let window =
            Arc::new(event_loop.create_window(attributes).context("cannot open a window")?);
        let swapchain = Swapchain::new(window.clone(), &options.frame.device.gpu_options())?;
        profiler.attach()?;
        let gpu = swapchain.gpu();
        let is_software = gpu.info().is_software();
        let usual_fps = if is_software { SOFTWARE_TARGET_FPS } else { 0.0 };
        let resolution = DynamicResolution::new(options.target_fps.unwrap_or(usual_fps));
        let import = options.frame.import.get();
        let largest_texture = gpu.info().limits.max_image_dimension2_d as usize;
        let egui = egui_winit::State::new(
            egui::Context::default(),
            egui::ViewportId::ROOT,
            &window,
            Some(window.scale_factor() as f32),
            None,
            Some(largest_texture),
        );
        Ok(Self {
            is_closed: false,
            loader: Some(LoadJob::start(gpu, options.inputs.clone(), import, &settings)),
            // While an animation plays the view never rests, so a slow device would never sharpen it.
            panel: Panel::new(gpu, settings, resolution, options.frame.time, !is_software),
            input: Input::default(),
            scene: None,
            dropped: Vec::new(),
            watch: options.watch.then(|| Watch::new(options.inputs.clone())),
            #[cfg(feature = "shaderc")]
            shaders: farhaze_glsl::Reloader::default(),
            replay: path.is_some().then_some(0.0),
            path,
            recording: None,
            profiler,
            outputs: Some(outputs),
            frames_drawn: 0,
            last_frame: None,
            next_frame: Some(Instant::now()),
            next_poll: Instant::now(),
            is_occluded: false,
            scale_factor: window.scale_factor(),
            painter: Painter::new(gpu, swapchain.format())?,
            egui,
            options,
            swapchain,
            window,
        })
    }

    pub fn close(mut self) -> Result<()> {
        self.stop_recording()?;
        self.swapchain.wait()?;
        self.profiler.finish()?;
        let gpu = self.swapchain.gpu().clone();
        drop(self);
        devices::close(&gpu)
    }

    pub fn handle(&mut self, event: &WindowEvent) -> Result<()> {
        let context = self.egui.egui_ctx().clone();
        let pointer = self.input.pointer.map(|pixels| pixels as f32 / context.pixels_per_point());
        let is_on_panel = context
            .layer_id_at(pointer.into())
            .is_some_and(|layer| layer.order != egui::Order::Background);
        let is_typing = context.egui_wants_keyboard_input();
        let action = self.input.handle(event, is_on_panel, is_typing);
        match event {
            WindowEvent::RedrawRequested => return self.draw(),
            WindowEvent::CloseRequested | WindowEvent::Destroyed => self.is_closed = true,
            WindowEvent::Occluded(is_occluded) => self.is_occluded = *is_occluded,
            WindowEvent::ScaleFactorChanged { scale_factor, .. } => {
                self.scale_factor = *scale_factor
            }
            WindowEvent::DroppedFile(file) => self.dropped.push(file.clone()),
            _ => {}
        }
        // egui would take Tab, Space and Enter for moving among its widgets.
        let is_for_panel = is_typing || !matches!(event, WindowEvent::KeyboardInput { .. });
        let is_stirred = is_for_panel && self.egui.on_window_event(&self.window, event).repaint;
        let is_mere_motion = matches!(event, WindowEvent::CursorMoved { .. })
            && !is_on_panel
            && !context.egui_is_using_pointer();
        if action.is_some() || (is_stirred && !is_mere_motion) {
            self.next_frame = Some(Instant::now());
        }
        let outcome = action.map_or(Ok(()), |action| self.act(action));
        self.survive(outcome)
    }

    /// Does what needs no frame, and returns when to come back.
    pub fn idle(&mut self) -> Result<Instant> {
        let now = Instant::now();
        if now >= self.next_poll || self.loader.as_ref().is_some_and(LoadJob::is_finished) {
            self.next_poll = now + POLL;
            if self.poll()? {
                self.next_frame = Some(now);
            }
        }
        if self.next_frame.take_if(|due| *due <= now).is_some() {
            self.window.request_redraw();
        }
        let dues = self.next_frame.into_iter().chain(self.loader.as_ref().map(|_| now + LOAD_POLL));
        Ok(dues.fold(self.next_poll, Instant::min))
    }

    /// Says whether anything on the screen should change.
    fn poll(&mut self) -> Result<bool> {
        // The renderer has news only of frames that are known to have finished.
        if self.last_frame.is_none() {
            self.swapchain.wait()?;
        }
        let was_loading = self.loader.is_some();
        let warnings = console::take_warnings();
        self.panel.show_warnings(&warnings);
        if let Some(loader) = self.loader.take_if(|loader| loader.is_finished()) {
            let outcome = self.open(loader);
            // With no scene to fall back on, a failure ends the program.
            if self.scene.is_none() { outcome? } else { self.survive(outcome)? }
        }
        if let (None, Some(scene)) = (&self.loader, &self.scene) {
            let has_changed = self.watch.as_mut().is_some_and(Watch::has_changed);
            if has_changed || !self.dropped.is_empty() {
                let inputs = if self.dropped.is_empty() {
                    scene.inputs.clone()
                } else {
                    std::mem::take(&mut self.dropped)
                };
                let (gpu, import) = (self.swapchain.gpu(), self.options.frame.import.get());
                self.loader = Some(LoadJob::start(gpu, inputs, import, &self.panel.settings));
            }
        }
        #[cfg(feature = "shaderc")]
        if self.reload_shaders() {
            return Ok(true);
        }
        Ok(was_loading || !warnings.is_empty() || self.job().is_some())
    }

    #[cfg(feature = "shaderc")]
    fn reload_shaders(&mut self) -> bool {
        let Some(compiled) = self.shaders.poll() else { return false };
        // SAFETY: a developer's edit is trusted as the build would trust it.
        let replace = |shaders: Vec<_>| unsafe {
            self.swapchain.gpu().replace_shaders(&shaders).map_err(|error| error.to_string())
        };
        match compiled.and_then(replace) {
            Ok(()) => self.panel.tell("reloaded the shaders".into()),
            Err(error) => log::warn!("keeping the old shaders: {error}"),
        }
        self.scene.iter_mut().for_each(|scene| scene.drawn = None);
        true
    }

    fn open(&mut self, loader: LoadJob) -> Result<()> {
        let LoadResult { inputs, files, opened } = loader.finish();
        if let Some(mut outputs) = self.outputs.take_if(|_| opened.is_ok()) {
            outputs.protect(&files)?;
            self.profiler.open_trace()?;
        }
        // A broken edit may have named a file that is about to appear.
        let is_reload = self.scene.as_ref().is_some_and(|scene| scene.inputs == inputs);
        if let Some(watch) = self.watch.as_mut().filter(|_| is_reload || opened.is_ok()) {
            watch.follow(files);
        }
        let opened = opened?;
        self.panel.triangles = opened.triangles;
        let names: Vec<_> = inputs
            .iter()
            .map(|input| input.file_name().unwrap_or_default().to_string_lossy())
            .collect();
        self.window
            .set_title(&format!("{} - Farhaze", names.join(", ").replace(char::is_control, " ")));
        let mut scene = OpenScene::new(inputs, opened, self.size().map(|side| side.max(1)));
        match self.scene.take() {
            Some(old) if is_reload => scene.navigator = old.navigator,
            Some(_) => {
                let settings = &mut self.panel.settings;
                (self.replay, settings.sun, settings.frozen) = (None, None, None);
            }
            None => {}
        }
        self.scene = Some(scene);
        Ok(())
    }

    /// Shows an error and goes on, unless the device is gone.
    fn survive(&mut self, outcome: Result<()>) -> Result<()> {
        use farhaze_vk_core::Error::DeviceLost;
        let Err(error) = outcome else { return Ok(()) };
        let is_lost = matches!(error.downcast_ref(), Some(DeviceLost))
            || matches!(error.downcast_ref(), Some(farhaze_render::Error::Device(DeviceLost)));
        if is_lost {
            return Err(error);
        }
        log::warn!("{}", options::explain(&error));
        Ok(())
    }

    fn size(&self) -> [u32; 2] {
        self.window.inner_size().into()
    }
}
