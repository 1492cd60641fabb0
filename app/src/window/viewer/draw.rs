//! The window's frame: move, lay out the panel, draw the scene if it has changed, and present.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{POLL, Viewer};
use crate::window::open_scene::{OpenScene, ViewState};

/// How soon to try again when the window had no image to give, or refused one.
const RETRY: Duration = Duration::from_millis(50);
/// The most that one frame moves the camera, so that a stall does not throw it across the scene.
const LONGEST_STEP: f64 = 0.25;

impl Viewer {
    pub(super) fn view(&self, scene: &OpenScene) -> ViewState {
        let (settings, compared) = self.panel.sides();
        ViewState {
            viewpoint: scene.navigator.viewpoint,
            time: self.panel.time,
            window: self.size(),
            settings,
            compared,
        }
    }

    /// The size and view of the scene's next picture, unless the last will do.
    pub(super) fn job(&mut self) -> Option<([u32; 2], ViewState)> {
        let view = self.view(self.scene.as_ref()?);
        // A scene that is about to be replaced is not worth slowing the load for.
        let refines = self.loader.is_none();
        Some((self.scene.as_mut()?.size_to_draw(&view, &self.panel.resolution, refines)?, view))
    }

    /// Moves the camera and the clock, and says whether they will go on moving.
    fn advance(&mut self, now: Instant) -> bool {
        let Some(scene) = &mut self.scene else { return false };
        let (fps, first_time) = (self.options.frame.fps, self.options.frame.time);
        let seconds = self.last_frame.map_or(1.0 / 60.0, |last| (now - last).as_secs_f64());
        let is_animating = self.panel.is_playing && scene.renderer.is_animated();
        if is_animating {
            self.panel.time += seconds;
        }
        let push = self.input.travel();
        if let Some(push) = push {
            scene.navigator.travel(push.map(|push| push * seconds.min(LONGEST_STEP)));
        }
        let is_travelling = scene.follow_ground(push.is_some()) || push.is_some();
        if let (Some(elapsed), Some(path)) = (self.replay, &self.path) {
            let frame = ((elapsed * fps) as usize).min(path.len() - 1);
            scene.navigator.jump(path[frame].viewpoint);
            self.panel.time = path[frame].time.unwrap_or(first_time + frame as f64 / fps);
            self.replay = (frame + 1 < path.len()).then_some(elapsed + seconds);
        }
        if let Some(recording) = &mut self.recording {
            recording.sample(now, scene.navigator.viewpoint, self.panel.time);
        }
        is_animating || is_travelling || self.replay.is_some() || self.recording.is_some()
    }

    pub(super) fn draw(&mut self) -> Result<()> {
        let (now, window) = (Instant::now(), self.size());
        if window.contains(&0) || self.is_occluded {
            self.last_frame = None;
            return Ok(());
        }
        let is_moving = self.advance(now);
        self.last_frame = is_moving.then_some(now);

        let context = self.egui.egui_ctx().clone();
        context.set_zoom_factor((self.scale_factor / self.window.scale_factor()) as f32);
        let output = context.run_ui(self.egui.take_egui_input(&self.window), |ui| {
            let is_recording = self.recording.is_some();
            self.panel.show(ui, self.scene.as_mut(), self.loader.as_ref(), is_recording);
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
            let scene = self.scene.as_mut().zip(job.as_ref());
            let recorded = scene.map_or(Ok(()), |(scene, (size, view))| {
                scene.record(rec, &mut self.painter, view, *size)
            });
            let renderer = self.scene.as_mut().map(|scene| &mut scene.renderer);
            let recorded = recorded.and_then(|()| {
                Ok(renderer.map_or(Ok(()), |renderer| renderer.record_ground_probes(rec))?)
            });
            self.window.pre_present_notify();
            recorded.and(self.painter.paint(rec, target, &primitives, output.pixels_per_point))
        })?;
        match (presented, job) {
            (None, _) => self.next_frame = Some(now + RETRY),
            (Some(Ok(())), Some((size, view))) => self.finish_scene_frame(now, size, view)?,
            (Some(Err(error)), Some((_, view))) => self.fall_back(&view, error)?,
            (Some(outcome), None) => outcome?,
        }
        if !self.swapchain.is_shown() {
            self.next_frame = Some(self.next_frame.map_or(now + RETRY, |due| due.min(now + RETRY)));
        }
        Ok(())
    }

    fn finish_scene_frame(
        &mut self,
        start: Instant,
        size: [u32; 2],
        view: ViewState,
    ) -> Result<()> {
        let resolution = &mut self.panel.resolution;
        // Otherwise the host runs ahead, and the times are those of a frame or two ago.
        if resolution.target_fps > 0.0 || self.profiler.is_active() || self.last_frame.is_none() {
            self.swapchain.wait()?;
        }
        self.profiler.end_frame(self.frames_drawn, start, self.swapchain.pass_times())?;
        self.frames_drawn += 1;
        if let Some(scene) = &mut self.scene {
            let ms = scene.observe(self.swapchain.pass_times());
            if size == resolution.size(view.window) {
                resolution.observe(ms);
            }
            scene.drawn = Some((view, size, Instant::now()));
        }
        // The panel was laid out before this frame's figures were known.
        if self.panel.is_open {
            self.next_frame =
                Some(self.next_frame.map_or(start + POLL, |due| due.min(start + POLL)));
        }
        Ok(())
    }

    /// A mode that the device cannot draw must not end the walk: go back to the last that it could.
    fn fall_back(&mut self, failed: &ViewState, error: anyhow::Error) -> Result<()> {
        match self.scene.as_mut().and_then(|scene| scene.drawn.take()) {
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
