//! The frame that the window, `render`, `bench` and hosts share.
//!
//! A sample has two halves. The first draws the hierarchy's layers and builds the smoke's curves.
//! The second draws missing shadow tiles and composes the picture, which marks the tiles that it
//! wanted. [`Renderer::record`] takes those marks into its next frame; [`Renderer::render`] repeats
//! the second half at once.

mod sample;
mod waiting;

use farhaze_glsl::render::ShadowFrame;
use farhaze_scene::{Bounds, Scene, Sun, daylight};
use farhaze_smoke::{Merge, ShotFeatures};
use farhaze_vk_core::{Frames, Gpu, Image, PassTime, Recorder};
use nalgebra::Point3;

use crate::bake::{Baker, Progress};
use crate::compose::Compose;
use crate::error::{Error, Result};
use crate::ground::GroundFollower;
use crate::hierarchies::{BakedScene, Hierarchies};
use crate::settings::{Settings, Shot, ViewMode};
use crate::sky::{Sky, SkyPass};
use crate::smoke::Volumes;
use crate::statistics::DrawCounts;

/// Draws one scene. Only the calls that say so submit or wait, and only they need a queue.
pub struct Renderer {
    /// How the next frame is drawn.
    pub settings: Settings,
    gpu: Gpu,
    bounds: Option<Bounds>,
    scene_sun: Sun,
    hierarchies: Hierarchies,
    volumes: Volumes,
    sky: Option<Sky>,
    sky_pass: Option<SkyPass>,
    ground: GroundFollower,
    shadow_frame: ShadowFrame,
    compose: Compose,
    /// For the calls that wait, from the first on.
    frames: Option<Frames>,
    pass_times: Vec<PassTime>,
    /// Whether the user knows that pictures lack detail for want of memory.
    has_warned: bool,
}

impl Renderer {
    /// Bakes the scene's models, or reads them from the cache, uploads everything, and compiles
    /// the pipelines that `settings` need. `progress` follows this bake and later ones.
    pub fn new(
        gpu: &Gpu,
        scene: Scene,
        settings: Settings,
        progress: impl Fn(Progress) + Send + Sync + 'static,
    ) -> Result<Self> {
        scene.fault().map_or(Ok(()), |fault| Err(Error::Invalid(fault)))?;
        let mut renderer = Self {
            settings,
            gpu: gpu.clone(),
            bounds: scene.bounds(),
            // From the left of the default camera, which stands to the front and right.
            scene_sun: scene.sun.unwrap_or_else(|| daylight(210.0, 42.0)),
            volumes: Volumes::new(gpu, &scene.volumes)?,
            hierarchies: Hierarchies::new(Baker::new(gpu, scene, Box::new(progress))),
            sky: None,
            sky_pass: None,
            ground: GroundFollower::default(),
            shadow_frame: ShadowFrame::default(),
            compose: Compose::new(gpu)?,
            frames: None,
            pass_times: Vec::new(),
            has_warned: false,
        };
        renderer.prepare()?;
        renderer.prepare_pipelines()?;
        Ok(renderer)
    }

    /// Those of a hierarchy come with it.
    fn prepare_pipelines(&mut self) -> Result<()> {
        let (gpu, settings) = (&self.gpu, &self.settings);
        let has_surfaces = self.hierarchies.shown(settings.lod).is_some();
        let variant = sample::variant(settings, has_surfaces, !self.volumes.is_empty());
        let lit = settings.view == ViewMode::Shaded;
        let features = ShotFeatures { lit, shadowed: variant.has_shadows, occluded: has_surfaces };
        let store = Some(&self.volumes.store).filter(|_| settings.merge == Merge::Linear);
        let (smoke, (sky, compose)) = rayon::join(
            || store.map_or(Ok(()), |store| store.prepare(features)),
            || {
                let sky = || lit.then(|| SkyPass::prepare(&mut self.sky_pass, gpu).map(drop));
                rayon::join(sky, || self.compose.prepare(gpu, variant))
            },
        );
        smoke?;
        sky.transpose().and(compose)
    }

    /// Looks for the ground as [`Renderer::ground_below`] does, but within frames and never
    /// waiting. [`Renderer::record_ground_probes`] does the work, over one frame or a few.
    pub fn seek_ground(&mut self, point: Point3<f64>, reach: f64, width: f64) {
        self.ground.seek(point, reach, width);
    }

    /// Records the next step of each search for the ground, outside a rendering scope.
    pub fn record_ground_probes(&mut self, rec: &mut Recorder) -> Result<()> {
        let shown = self.hierarchies.shown_mut(self.settings.lod);
        self.ground.record(rec, shown.map(|baked| &mut baked.surfaces))
    }

    /// The height that the latest search to end has found, once.
    pub fn take_ground(&mut self) -> Option<f64> {
        self.ground.take()
    }

    /// Whether a search for the ground needs more frames.
    pub fn seeks_ground(&self) -> bool {
        self.ground.is_busy()
    }

    /// Records a frame outside a rendering scope, and returns its picture: linear, premultiplied
    /// RGBA32F. Shadows and pages follow a frame or two behind what comes into view: record the
    /// same shot until [`Renderer::has_news`] is false to get the picture of [`Renderer::render`].
    pub fn record(&mut self, rec: &mut Recorder, shot: &Shot) -> Result<&Image> {
        self.prepare()?;
        self.volumes.seek(shot.time, !self.settings.interactive)?;
        for index in 0..self.settings.sample_count() {
            self.record_sample(rec, shot, index)?;
        }
        Ok(&self.compose.picture)
    }

    /// The host's work that is no part of a frame: baking, and hearing from finished frames.
    fn prepare(&mut self) -> Result<()> {
        self.hierarchies.prepare(&self.settings, self.volumes.resident_bytes())?;
        self.take_overflow();
        if self.settings.interactive
            && let Err(error) = self.check_reads()
        {
            log::warn!("{error}; what cannot be read is drawn coarser");
        }
        self.check_budget()
    }

    fn check_budget(&self) -> Result<()> {
        let needed = self.counts().resident_bytes;
        let fits = self.settings.memory.is_none_or(|allowed| needed <= allowed);
        if fits { Ok(()) } else { Err(Error::OverBudget(needed)) }
    }

    /// Fails once if a page of a built file could not be read, so that pictures were coarser.
    pub fn check_reads(&mut self) -> Result<()> {
        self.hierarchies.check_reads()
    }

    /// What the last finished frame drew.
    pub fn counts(&self) -> DrawCounts {
        let shown = self.hierarchies.shown(self.settings.lod);
        let mut counts = shown.map(|baked| baked.surfaces.counts()).unwrap_or_default();
        counts.resident_bytes += self.volumes.resident_bytes();
        counts.target_bytes += self.compose.target_bytes() + self.volumes.view.curve_bytes();
        counts
    }

    /// The box of the scene at time zero.
    pub fn bounds(&self) -> Option<Bounds> {
        self.bounds
    }

    /// The sun in use: that of the settings, else the scene's, else the default.
    pub fn sun(&self) -> Sun {
        self.settings.sun.unwrap_or(self.scene_sun)
    }

    /// Whether the picture changes with time.
    pub fn is_animated(&self) -> bool {
        self.volumes.is_animated()
    }

    /// Whether drawing the last shot again would improve it: a bake has finished, a list
    /// overflowed, or shadows or pages are missing. It knows only of frames that have finished.
    pub fn has_news(&mut self) -> bool {
        self.hierarchies.has_finished()
            || self.take_overflow()
            || self.lacks_shadows()
            || self.shown().is_some_and(BakedScene::awaits_pages)
    }

    /// Whether a bake is running in the background.
    pub fn is_baking(&self) -> bool {
        self.hierarchies.is_busy()
    }

    fn shown(&mut self) -> Option<&mut BakedScene> {
        self.hierarchies.shown_mut(self.settings.lod)
    }

    fn lacks_shadows(&mut self) -> bool {
        self.light_space().is_some()
            && self.shown().is_some_and(|baked| baked.shadows.are_behind(&baked.surfaces))
    }

    /// Whether a list on the device has overflowed since the last call.
    fn take_overflow(&mut self) -> bool {
        self.hierarchies.all_mut().fold(false, |any, baked| baked.take_overflow() | any)
    }
}

#[cfg(test)]
mod frame_tests;
#[cfg(test)]
mod smoke_tests;
#[cfg(test)]
mod tests;
