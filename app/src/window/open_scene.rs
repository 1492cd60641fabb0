//! An open scene, the camera in it, and when it needs drawing again.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use egui::TextureId;
use farhaze_render::{Picture, Renderer, Settings, Shot};
use farhaze_scene::Viewpoint;
use farhaze_vk_core::{CommandCounts, PassTime, Recorder};
use nalgebra::{Point3, Vector3};

use super::loader::ReadyScene;
use super::navigator::{Navigation, Navigator};
use super::painter::Painter;
use super::resolution::DynamicResolution;
use crate::profile::device_ms;

/// The scene, and the scene in the mode that the wipe compares it with.
pub const SIDES: [TextureId; 2] = [TextureId::User(0), TextureId::User(1)];
/// How long a view must rest before it is drawn at full resolution.
pub const REST: Duration = Duration::from_millis(300);
/// Frames in the panel's graph.
pub const GRAPH_FRAMES: usize = 120;

/// All that a picture depends on.
#[derive(Clone, PartialEq)]
pub struct ViewState {
    pub viewpoint: Viewpoint,
    pub time: f64,
    pub window: [u32; 2],
    pub settings: Settings,
    pub compared: Option<Settings>,
}

pub struct OpenScene {
    pub inputs: Vec<PathBuf>,
    pub renderer: Renderer,
    pub navigator: Navigator,
    pub frame_ms: VecDeque<f32>,
    pub passes: Vec<PassTime>,
    /// The host's milliseconds and calls for the last picture.
    pub recorded: (f64, CommandCounts),
    /// The last picture, its size, and when it was finished.
    pub drawn: Option<(ViewState, [u32; 2], Instant)>,
}

impl OpenScene {
    pub fn new(
        inputs: Vec<PathBuf>,
        ReadyScene { renderer, camera, .. }: ReadyScene,
        window: [u32; 2],
    ) -> Self {
        let bounds = renderer.bounds();
        let viewpoint = camera.unwrap_or_else(|| Viewpoint::overview(bounds, window));
        let navigator = Navigator::new(viewpoint, bounds.map_or(0.0, |bounds| bounds.diagonal()));
        Self {
            inputs,
            renderer,
            navigator,
            frame_ms: VecDeque::new(),
            passes: Vec::new(),
            recorded: Default::default(),
            drawn: None,
        }
    }

    pub fn frame_all(&mut self, window: [u32; 2]) {
        self.navigator.jump(Viewpoint::overview(self.renderer.bounds(), window));
        self.navigator.mode = Navigation::Orbit;
    }

    /// Orbits the surface under a pixel of the window, if there is one.
    pub fn recentre(&mut self, pixel: [f64; 2]) -> Result<()> {
        let Some((view, size, _)) = &self.drawn else { return Ok(()) };
        let pixel = [0, 1].map(|axis| {
            ((pixel[axis] / f64::from(view.window[axis]) * f64::from(size[axis])) as u32)
                .min(size[axis] - 1)
        });
        if let Some(depth) = self.renderer.depth_at(pixel)? {
            let rays = view.viewpoint.camera().rays(*size);
            let [right, down] = [0, 1]
                .map(|axis| (pixel[axis] as f32 + 0.5 - rays.center[axis]) * rays.pixel_growth);
            let ray = Vector3::from(rays.forward)
                + Vector3::from(rays.right) * right
                + Vector3::from(rays.down) * down;
            self.navigator.recentre(view.viewpoint.eye + (ray * depth).cast());
        }
        Ok(())
    }

    /// Puts a walker on what is below the eye, and says whether there is anything.
    pub fn find_ground(&mut self) -> Result<bool> {
        let ground = match self.ground_search() {
            Some((eye, reach, width)) => self.renderer.ground_below(eye, reach, width)?,
            None => None,
        };
        Ok(ground.map(|ground| self.navigator.stand_on(ground)).is_some())
    }

    /// Keeps a walker on the ground without waiting for the device, and says whether that needs
    /// another frame.
    pub fn follow_ground(&mut self, has_moved: bool) -> bool {
        let is_walking = self.navigator.mode == Navigation::Walk;
        if let Some(ground) = self.renderer.take_ground().filter(|_| is_walking) {
            self.navigator.stand_on(ground);
        }
        if let Some((eye, reach, width)) = self.ground_search().filter(|_| is_walking && has_moved)
        {
            self.renderer.seek_ground(eye, reach, width);
        }
        self.renderer.seeks_ground()
    }

    /// Where to look down from, how far, and how widely, unless the eye is below everything.
    fn ground_search(&self) -> Option<(Point3<f64>, f64, f64)> {
        let (eye, height) = (self.navigator.viewpoint.eye, self.navigator.eye_height);
        let reach = self.renderer.bounds().map_or(0.0, |bounds| eye.y - bounds.min.y) + height;
        (reach > 0.0).then_some((eye, reach, height / 2.0))
    }

    /// The size to draw `view` at, unless the last picture will do. Only with `refines` is the same
    /// view drawn again.
    pub fn size_to_draw(
        &mut self,
        view: &ViewState,
        resolution: &DynamicResolution,
        refines: bool,
    ) -> Option<[u32; 2]> {
        match &self.drawn {
            Some((drawn, size, at)) if drawn == view => {
                let is_due = *size != view.window && at.elapsed() >= REST;
                (refines && (is_due || self.renderer.has_news())).then_some(view.window)
            }
            _ => Some(resolution.size(view.window)),
        }
    }

    /// Draws into the painter's textures.
    pub fn record(
        &mut self,
        rec: &mut Recorder,
        painter: &mut Painter,
        view: &ViewState,
        size: [u32; 2],
    ) -> Result<()> {
        let (start, before) = (Instant::now(), rec.gpu().commands());
        // The main side goes last, so that counts and depths are its own.
        for (side, settings) in
            [(SIDES[1], view.compared.as_ref()), (SIDES[0], Some(&view.settings))]
        {
            if let Some(settings) = settings {
                self.renderer.settings = settings.clone();
                let frame = self.renderer.record(rec, &shot(view, size))?;
                painter.keep(rec, side, frame)?;
            }
        }
        self.recorded = (start.elapsed().as_secs_f64() * 1e3, rec.gpu().commands() - before);
        Ok(())
    }

    /// Notes a finished frame of the scene, and returns its device time.
    pub fn observe(&mut self, passes: &[PassTime]) -> f64 {
        let ms = device_ms(passes);
        if self.frame_ms.len() == GRAPH_FRAMES {
            self.frame_ms.pop_front();
        }
        self.frame_ms.push_back(ms as f32);
        self.passes = passes.to_vec();
        ms
    }

    /// `view` at full resolution, without the panel.
    pub fn photograph(&mut self, view: &ViewState) -> Result<Picture> {
        self.renderer.settings = view.settings.clone();
        self.renderer.render(&shot(view, view.window))?;
        // The renderer's last frame is no longer the one on the screen.
        self.drawn = None;
        Ok(self.renderer.read_picture()?)
    }
}

fn shot(view: &ViewState, size: [u32; 2]) -> Shot {
    Shot { camera: view.viewpoint.camera(), size, time: view.time }
}
