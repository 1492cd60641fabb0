//! The window's state, and its frame.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use farhaze_vk_core::Swapchain;
use winit::dpi::LogicalSize;
use winit::event::WindowEvent;
use winit::event_loop::ActiveEventLoop;
use winit::window::{Fullscreen, Window};

use super::input::{Action, Input};
use super::loader::{Finished, Loader, Watch, check_exist};
use super::navigator::Mode;
use super::pace::Pace;
use super::painter::Painter;
use super::panel::{Panel, cycle};
use super::recording::Recording;
use super::stage::{Look, Stage};
use super::{Options, Start};
use crate::camera_path::{self, Key};
use crate::profile::Profiler;
use crate::render::{save_picture, write_whole};
use crate::{console, devices};

/// How often an idle window looks at its loader, its files and its renderer.
const POLL: Duration = Duration::from_millis(200);
const SOFTWARE_TARGET_FPS: f64 = 12.0;
/// The most that one frame moves the camera, so that a stall does not throw it across the scene.
const LONGEST_STEP: f64 = 0.25;

pub struct Viewer {
    pub is_closed: bool,
    options: Options,
    panel: Panel,
    input: Input,
    stage: Option<Stage>,
    loader: Option<Loader>,
    /// Files dropped together arrive one by one.
    dropped: Vec<PathBuf>,
    watch: Option<Watch>,
    #[cfg(feature = "shaderc")]
    shaders: farhaze_glsl::Reloader,
    path: Option<Vec<Key>>,
    /// Seconds into the path, while it plays.
    replay: Option<f64>,
    recording: Option<Recording>,
    profiler: Profiler,
    frames_drawn: usize,
    /// When the last frame began, if this one follows straight on.
    last_frame: Option<Instant>,
    next_frame: Option<Instant>,
    next_poll: Instant,
    is_occluded: bool,
    egui: egui_winit::State,
    painter: Painter,
    swapchain: Swapchain,
    window: Arc<Window>,
}

impl Viewer {
    pub fn new(
        event_loop: &ActiveEventLoop,
        Start { options, settings, path, mut profiler }: Start,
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
        let pace = Pace::new(options.target_fps.unwrap_or(if is_software {
            SOFTWARE_TARGET_FPS
        } else {
            0.0
        }));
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
            loader: Some(Loader::start(
                gpu,
                options.inputs.clone(),
                &options.frame.import,
                &settings,
            )),
            // While an animation plays the view never rests, so a slow device would never sharpen it.
            panel: Panel::new(gpu, settings, pace, options.frame.time, !is_software),
            input: Input::default(),
            stage: None,
            dropped: Vec::new(),
            watch: options.watch.then(|| Watch::new(options.inputs.clone())),
            #[cfg(feature = "shaderc")]
            shaders: farhaze_glsl::Reloader::default(),
            replay: path.is_some().then_some(0.0),
            path,
            recording: None,
            profiler,
            frames_drawn: 0,
            last_frame: None,
            next_frame: Some(Instant::now()),
            next_poll: Instant::now(),
            is_occluded: false,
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
        if now >= self.next_poll {
            self.next_poll = now + POLL;
            if self.poll()? {
                self.next_frame = Some(now);
            }
        }
        if self.next_frame.take_if(|due| *due <= now).is_some() {
            self.window.request_redraw();
        }
        Ok(self.next_frame.map_or(self.next_poll, |due| due.min(self.next_poll)))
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
            if self.stage.is_none() { outcome? } else { self.survive(outcome)? }
        }
        if let (None, Some(stage)) = (&self.loader, &self.stage) {
            let has_changed = self.watch.as_mut().is_some_and(Watch::has_changed);
            if has_changed || !self.dropped.is_empty() {
                let inputs = if self.dropped.is_empty() {
                    stage.inputs.clone()
                } else {
                    std::mem::take(&mut self.dropped)
                };
                self.loader = Some(Loader::start(
                    self.swapchain.gpu(),
                    inputs,
                    &self.options.frame.import,
                    &self.panel.settings,
                ));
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
        let replace = |shaders: Vec<_>| {
            self.swapchain.gpu().replace_shaders(&shaders).map_err(|error| error.to_string())
        };
        match compiled.and_then(replace) {
            Ok(()) => self.panel.tell("reloaded the shaders".into()),
            Err(error) => log::warn!("keeping the old shaders: {error}"),
        }
        self.stage.iter_mut().for_each(|stage| stage.drawn = None);
        true
    }

    fn open(&mut self, loader: Loader) -> Result<()> {
        let Finished { inputs, files, opened } = loader.finish();
        // A broken edit may have named a file that is about to appear.
        let is_reload = self.stage.as_ref().is_some_and(|stage| stage.inputs == inputs);
        if let Some(watch) = self.watch.as_mut().filter(|_| is_reload || opened.is_ok()) {
            watch.follow(files);
        }
        let opened = opened?;
        let names: Vec<_> = inputs
            .iter()
            .map(|input| input.file_name().unwrap_or_default().to_string_lossy())
            .collect();
        self.window
            .set_title(&format!("{} - Farhaze", names.join(", ").replace(char::is_control, " ")));
        let mut stage = Stage::new(inputs, opened, self.size().map(|side| side.max(1)));
        match self.stage.take() {
            Some(old) if is_reload => stage.navigator = old.navigator,
            Some(_) => (self.replay, self.panel.settings.sun) = (None, None),
            None => {}
        }
        self.stage = Some(stage);
        Ok(())
    }

    /// Shows an error and goes on, unless the device is gone.
    fn survive(&mut self, outcome: Result<()>) -> Result<()> {
        match outcome {
            Err(error)
                if !error.chain().any(|cause| {
                    matches!(cause.downcast_ref(), Some(farhaze_vk_core::Error::DeviceLost))
                }) =>
            {
                log::warn!("{error:#}");
                Ok(())
            }
            other => other,
        }
    }

    fn act(&mut self, action: Action) -> Result<()> {
        let is_full_screen = self.window.fullscreen().is_some();
        match action {
            Action::Quit => self.is_closed = true,
            Action::Help => self.panel.shows_help ^= true,
            Action::Panel => self.panel.is_open ^= true,
            Action::NextView => cycle(&mut self.panel.settings.view),
            Action::NextLod => cycle(&mut self.panel.settings.lod),
            Action::NextMerge => cycle(&mut self.panel.settings.merge),
            Action::Compare => self.panel.toggle_wipe(),
            Action::Play => self.panel.is_playing ^= true,
            Action::FullScreen => self
                .window
                .set_fullscreen((!is_full_screen).then_some(Fullscreen::Borderless(None))),
            Action::Escape if self.panel.shows_help => self.panel.shows_help = false,
            Action::Escape => self.window.set_fullscreen(None),
            Action::Record if self.recording.is_some() => self.stop_recording()?,
            Action::Replay if self.path.is_none() => {
                self.panel.tell("no camera path yet: R records one".into())
            }
            Action::Replay => self.replay = self.replay.xor(Some(0.0)),
            _ => self.act_on_scene(action)?,
        }
        Ok(())
    }

    fn act_on_scene(&mut self, action: Action) -> Result<()> {
        let Some(look) = self.stage.as_ref().map(|stage| self.look(stage)) else { return Ok(()) };
        let Some(stage) = self.stage.as_mut().filter(|_| !look.window.contains(&0)) else {
            return Ok(());
        };
        let in_heights = |drag: [f64; 2]| drag.map(|pixels| pixels / f64::from(look.window[1]));
        match action {
            Action::Orbit(drag) => stage.navigator.orbit(in_heights(drag)),
            Action::Pan(drag) => stage.navigator.pan(in_heights(drag)),
            Action::Look(drag) => stage.navigator.look(in_heights(drag)),
            Action::Wheel(notches) => stage.navigator.wheel(notches),
            Action::Recentre(pixel) => stage.recentre(pixel)?,
            Action::FrameAll => stage.frame_all(look.window),
            Action::Walk if stage.navigator.mode == Mode::Walk => stage.navigator.mode = Mode::Fly,
            Action::Walk if stage.find_ground()? => stage.navigator.mode = Mode::Walk,
            Action::Walk => {
                self.panel.tell("nothing below to walk on: fly over the ground first".into())
            }
            Action::Record => {
                self.recording = Some(Recording::new(
                    Instant::now(),
                    self.options.frame.fps,
                    look.viewpoint,
                    look.time,
                ))
            }
            Action::Screenshot => {
                let file = unused_name("png");
                save_picture(&stage.photograph(&look)?, &file)?;
                self.panel.tell(format!("saved {}", file.display()));
            }
            _ => {}
        }
        if action == Action::Move || stage.navigator.viewpoint != look.viewpoint {
            self.replay = None;
        }
        Ok(())
    }

    fn stop_recording(&mut self) -> Result<()> {
        let Some(mut recording) = self.recording.take() else { return Ok(()) };
        if let Some(stage) = &self.stage {
            recording.stop(Instant::now(), stage.navigator.viewpoint, self.panel.time);
        }
        let (keys, file) = (self.path.insert(recording.keys), unused_name("json"));
        write_whole(&file, camera_path::to_json(keys)?.as_bytes())?;
        self.panel.tell(format!("saved {}: {} frames", file.display(), keys.len()));
        Ok(())
    }

    fn size(&self) -> [u32; 2] {
        self.window.inner_size().into()
    }

    fn look(&self, stage: &Stage) -> Look {
        let (settings, compared) = self.panel.sides();
        Look {
            viewpoint: stage.navigator.viewpoint,
            time: self.panel.time,
            window: self.size(),
            settings,
            compared,
        }
    }

    /// The size and look of the scene's next picture, unless the last will do.
    fn job(&mut self) -> Option<([u32; 2], Look)> {
        let look = self.look(self.stage.as_ref()?);
        Some((self.stage.as_mut()?.size_to_draw(&look, &self.panel.pace)?, look))
    }

    /// Moves the camera and the clock, and says whether they will go on moving.
    fn advance(&mut self, now: Instant) -> Result<bool> {
        let Some(stage) = &mut self.stage else { return Ok(false) };
        let (fps, first_time) = (self.options.frame.fps, self.options.frame.time);
        let seconds = self.last_frame.map_or(1.0 / 60.0, |last| (now - last).as_secs_f64());
        let is_animating = self.panel.is_playing && stage.renderer.is_animated();
        if is_animating {
            self.panel.time += seconds;
        }
        let push = self.input.travel();
        if let Some(push) = push {
            stage.navigator.travel(push.map(|push| push * seconds.min(LONGEST_STEP)));
            if stage.navigator.mode == Mode::Walk {
                stage.find_ground()?;
            }
        }
        if let (Some(elapsed), Some(path)) = (self.replay, &self.path) {
            let frame = ((elapsed * fps) as usize).min(path.len() - 1);
            stage.navigator.jump(path[frame].viewpoint);
            self.panel.time = path[frame].time.unwrap_or(first_time + frame as f64 / fps);
            self.replay = (frame + 1 < path.len()).then_some(elapsed + seconds);
        }
        if let Some(recording) = &mut self.recording {
            recording.sample(now, stage.navigator.viewpoint, self.panel.time);
        }
        Ok(is_animating || push.is_some() || self.replay.is_some() || self.recording.is_some())
    }

    fn draw(&mut self) -> Result<()> {
        let (now, window) = (Instant::now(), self.size());
        if window.contains(&0) || self.is_occluded {
            self.last_frame = None;
            return Ok(());
        }
        let is_moving = self.advance(now)?;
        self.last_frame = is_moving.then_some(now);

        let context = self.egui.egui_ctx().clone();
        let output = context.run_ui(self.egui.take_egui_input(&self.window), |ui| {
            self.panel.show(
                ui,
                self.stage.as_mut(),
                self.loader.as_ref(),
                self.recording.is_some(),
            );
        });
        self.egui.handle_platform_output(&self.window, output.platform_output);
        self.painter.change_textures(output.textures_delta);
        let primitives = context.tessellate(output.shapes, output.pixels_per_point);
        let delay = output
            .viewport_output
            .get(&egui::ViewportId::ROOT)
            .map_or(Duration::MAX, |root| root.repaint_delay);
        self.next_frame = if is_moving { Some(now) } else { now.checked_add(delay) };

        let job = self.job();
        if job.is_some() {
            self.profiler.begin_frame(self.frames_drawn);
        }
        let presented = self.swapchain.present(window, |rec, target| {
            let scene = self.stage.as_mut().zip(job.as_ref());
            let recorded = scene.map_or(Ok(()), |(stage, (size, look))| {
                stage.record(rec, &mut self.painter, look, *size)
            });
            self.window.pre_present_notify();
            recorded.and(self.painter.paint(rec, target, &primitives, output.pixels_per_point))
        })?;
        match (presented, job) {
            (None, _) => self.next_frame = Some(now + POLL / 4),
            (Some(Ok(())), Some((size, look))) => self.finish_scene_frame(now, size, look)?,
            (Some(Err(error)), Some((_, look))) => self.fall_back(&look, error)?,
            (Some(outcome), None) => outcome?,
        }
        Ok(())
    }

    fn finish_scene_frame(&mut self, start: Instant, size: [u32; 2], look: Look) -> Result<()> {
        let pace = &mut self.panel.pace;
        // Otherwise the host runs ahead, and the times are those of a frame or two ago.
        if pace.target_fps > 0.0 || self.profiler.is_active() || self.last_frame.is_none() {
            self.swapchain.wait()?;
        }
        self.profiler.end_frame(self.frames_drawn, start, self.swapchain.pass_times())?;
        self.frames_drawn += 1;
        if let Some(stage) = &mut self.stage {
            let ms = stage.observe(self.swapchain.pass_times());
            if size == pace.size(look.window) {
                pace.observe(ms);
            }
            stage.drawn = Some((look, size, Instant::now()));
        }
        // The panel was laid out before this frame's figures were known.
        if self.panel.is_open {
            self.next_frame =
                Some(self.next_frame.map_or(start + POLL, |due| due.min(start + POLL)));
        }
        Ok(())
    }

    /// A mode that the device cannot draw must not end the walk: go back to the last that it could.
    fn fall_back(&mut self, failed: &Look, error: anyhow::Error) -> Result<()> {
        match self.stage.as_mut().and_then(|stage| stage.drawn.take()) {
            Some((good, ..))
                if good.settings != failed.settings || good.compared != failed.compared =>
            {
                (self.panel.settings, self.panel.compared) = (good.settings, None);
                self.survive(Err(error))
            }
            _ => Err(error),
        }
    }
}

/// `farhaze-0001.png` in the current folder, or the first such name that is free.
fn unused_name(extension: &str) -> PathBuf {
    let mut names =
        (1_u64..).map(|number| PathBuf::from(format!("farhaze-{number:04}.{extension}")));
    names.find(|name| name.symlink_metadata().is_err()).expect("no folder holds that many files")
}
