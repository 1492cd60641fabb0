//! One sample of a frame, and the stages that it passes through.

use std::f32::consts::PI;

use anyhow::Result;
use farhaze_glsl::app::{Composition, ShadowFrame};
use farhaze_octree::Need;
use farhaze_vk_core::{Camera, Gpu, Image, Recorder, Sampler};
use indicatif::ProgressBar;
use nalgebra::Point3;

use super::bake::{Baked, Bakery};
use super::compose::{Compose, Variant};
use super::shadows::{LightSpace, Request};
use super::sky::{self, Sky};
use super::smoke::{Light, Smoke, SmokeFrame};
use super::source::Source;
use super::surfaces::Purpose;
use super::{Counts, Lod, Settings, Shot, View};
use crate::scene::{Bounds, Scene, Sun, daylight};

/// Shadow texels are between this many pixels wide and twice as many.
const SHADOW_TEXEL_PIXELS: f64 = 1.0;

/// The window draws at least one missing shadow tile for so many of a frame's pixels.
const PIXELS_FOR_A_TILE: usize = 1 << 16;

/// One of the pictures that a frame averages. Most frames have only one.
pub struct Sample<'a> {
    settings: &'a Settings,
    shot: Shot,
    index: u32,
}

impl<'a> Sample<'a> {
    pub fn new(settings: &'a Settings, shot: &Shot, index: u32) -> Self {
        // A Fibonacci lattice over the pixel. A lone sample lies in the middle.
        let (at, count) = (f64::from(index), f64::from(settings.sample_count()));
        let golden = (5f64.sqrt() - 1.0) / 2.0;
        let row = (((at - (count - 1.0) / 2.0) * golden) + 0.5).rem_euclid(1.0);
        let [right, down] = shot.camera.jitter;
        let jitter = [right + (at + 0.5) / count - 0.5, down + row - 0.5];
        Self { settings, shot: Shot { camera: Camera { jitter, ..shot.camera }, ..*shot }, index }
    }

    fn is_shaded(&self) -> bool {
        self.settings.view == View::Shaded
    }
}

/// All that a scene has on the device.
pub struct Stages {
    bounds: Option<Bounds>,
    sun: Sun,
    pub bakery: Bakery,
    /// Whether the user knows that pictures lack detail for want of memory.
    has_warned: bool,
    pub smoke: Smoke,
    has_smoke: bool,
    sky: Option<Sky>,
    shadow_frame: ShadowFrame,
    compose: Compose,
}

impl Stages {
    pub fn new(
        gpu: &Gpu,
        scene: Scene,
        settings: &Settings,
        progress: &ProgressBar,
    ) -> Result<Self> {
        let mut stages = Self {
            bounds: scene.bounds(),
            // From the left of the default camera, which stands to the front and right.
            sun: scene.sun.unwrap_or_else(|| daylight(210.0, 42.0)),
            smoke: Smoke::new(gpu, &scene.volumes)?,
            has_smoke: !scene.volumes.is_empty(),
            bakery: Bakery::new(Source::new(gpu, scene, progress)),
            has_warned: false,
            sky: None,
            shadow_frame: ShadowFrame::default(),
            compose: Compose::new(gpu)?,
        };
        stages.prepare(settings)?;
        Ok(stages)
    }

    /// The host's work that is no part of a frame: baking, and hearing from finished frames.
    pub fn prepare(&mut self, settings: &Settings) -> Result<()> {
        self.bakery.prepare(settings, self.smoke_bytes())?;
        self.take_overflow();
        if settings.interactive
            && let Err(error) = self.bakery.check_reads()
        {
            log::warn!("{error:#}");
        }
        let (needed, allowed) = (self.counts(settings).resident_bytes, settings.memory);
        anyhow::ensure!(
            allowed.is_none_or(|allowed| needed <= allowed),
            "the scene needs {} MiB of device memory, which is more than --memory allows",
            needed.div_ceil(1 << 20)
        );
        Ok(())
    }

    /// Records a whole sample.
    pub fn record(&mut self, rec: &mut Recorder, sample: &Sample) -> Result<()> {
        let (settings, Shot { camera, size, .. }) = (sample.settings, sample.shot);
        if let Some(baked) = self.bakery.shown_mut(settings.lod) {
            baked.surfaces.begin(rec)?;
        }
        self.draw(rec, sample)?;
        self.compose(rec, sample)?;
        let baked = self.bakery.shown_mut(settings.lod);
        baked.map_or(Ok(()), |baked| {
            baked.surfaces.look_ahead(rec, &camera, size, settings.coarseness)
        })
    }

    /// Gives the finished frame what it lacked, and says whether drawing it again would differ.
    pub fn wait_for_pages(&mut self, settings: &Settings) -> Result<bool> {
        // The smoke takes its memory as it is first drawn.
        if settings.memory.is_some_and(|allowed| self.counts(settings).resident_bytes > allowed) {
            return self.prepare(settings).map(|()| true);
        }
        self.bakery
            .shown_mut(settings.lod)
            .map_or(Ok(false), |baked| baked.surfaces.wait_for_pages())
    }

    /// Says so if a frame that has waited for its pages still lacks some.
    pub fn check_detail(&mut self, settings: &Settings) -> Result<()> {
        let is_lacking =
            self.bakery.shown(settings.lod).is_some_and(|baked| baked.surfaces.is_lacking);
        if is_lacking && !self.bakery.has_read_error() {
            anyhow::ensure!(
                matches!(settings.lod, Lod::Auto | Lod::Classic | Lod::Voxels),
                "the triangles in view do not fit the device's memory, or --memory; try --lod auto"
            );
            if !std::mem::replace(&mut self.has_warned, true) {
                log::warn!("the detail in view needs more --memory, so pictures are coarser");
            }
        }
        Ok(())
    }

    /// The first half: the layers, and the smoke in front of them.
    fn draw(&mut self, rec: &mut Recorder, sample: &Sample) -> Result<()> {
        let (settings, Shot { camera, size, time }) = (sample.settings, sample.shot);
        let (sun, light_space) = (self.sun(settings), self.light_space(settings));
        let mut light = None;
        if sample.is_shaded() {
            let air = &Sky::update(&mut self.sky, rec, sun, size[1])?.atmosphere;
            light = Some(Light {
                to_sun: sun.direction,
                sun: air.daylight.sun.map(|sun| PI * sun),
                sky: air.daylight.ambient,
                glow: 4.0,
                haze_extinction: sky::haze(self.bounds.as_ref(), camera.eye, settings.haze)
                    .extinction[1],
                haze: air.horizon,
                shadow: None,
            });
        }
        let mut opaque_depth = None;
        if let Some(baked) = self.bakery.shown_mut(settings.lod) {
            baked.surfaces.follow(settings);
            if let (Some(light), Some(space), Some(volumes)) =
                (&mut light, light_space, self.smoke.bounds(time))
            {
                light.shadow =
                    Some(baked.smoke_map.covering(rec, &mut baked.surfaces, &space, volumes)?);
            }
            let view =
                baked.surfaces.draw(rec, Purpose::Camera, &camera, size, settings.coarseness)?;
            opaque_depth = Some(view.opaque_depth().clone());
            baked.surfaces.hierarchy.request_pages(rec, Need::Now)?;
        }
        let frame = SmokeFrame {
            camera,
            size,
            time,
            merge: settings.merge,
            opaque_depth: opaque_depth.as_ref(),
            stop_depth: stop_depth(settings),
            wait: !settings.interactive,
            light,
        };
        self.smoke.record(rec, &frame)
    }

    /// The second half: shadows and the picture. It may be recorded again, to take in more shadows.
    pub fn compose(&mut self, rec: &mut Recorder, sample: &Sample) -> Result<()> {
        let (settings, Shot { camera, size, .. }) = (sample.settings, sample.shot);
        let (light, samples) = (self.light_space(settings), settings.sample_count());
        let mut baked = self.bakery.shown_mut(settings.lod);
        if let (Some(baked), Some(light), 0) = (&mut baked, light, sample.index) {
            // The reference picture's shadows are as fine as its samples.
            let fineness = f64::from(samples).sqrt() / f64::from(settings.coarseness);
            // A larger frame is slower anyway, and needs more tiles.
            let ration = (size[0] as usize * size[1] as usize / PIXELS_FOR_A_TILE)
                .max(if rec.gpu().info().is_software() { 2 } else { 32 });
            let request = Request {
                light,
                eye: camera.eye,
                texel_pixels: SHADOW_TEXEL_PIXELS / fineness,
                budget: if settings.interactive { ration } else { usize::MAX },
            };
            self.shadow_frame = baked.shadows.update(rec, &mut baked.surfaces, &request)?;
        }

        let variant = Variant {
            view: settings.view,
            has_surfaces: baked.is_some(),
            has_shadows: baked.is_some() && light.is_some(),
            has_smoke: self.has_smoke && settings.view != View::Lod,
            averages: sample.index > 0,
        };
        let composition = Composition {
            camera: camera.rays(size),
            jitter: camera.jitter.map(|pixels| pixels as f32),
            daylight: self.sky.as_ref().map(|sky| sky.atmosphere.daylight).unwrap_or_default(),
            haze: sky::haze(self.bounds.as_ref(), camera.eye, settings.haze),
            shadows: self.shadow_frame,
            stop_depth: stop_depth(settings).unwrap_or(f32::INFINITY),
            exposure: settings.exposure.exp2(),
            tone_mapping: f32::from(settings.tone_map && sample.index + 1 == samples),
            weight: 1.0 / (sample.index + 1) as f32,
        };
        let mut inputs = self.smoke.bindings();
        inputs.extend(self.sky.iter().map(|sky| ("sky", sky.picture.sampled(Sampler::LINEAR))));
        if let Some(baked) = &baked {
            inputs
                .extend(baked.surfaces.camera_view().into_iter().flat_map(|view| view.bindings()));
            inputs.extend(baked.shadows.bindings());
        }
        self.compose.record(rec, variant, &composition, &inputs)?;
        let Some(baked) = baked else { return Ok(()) };
        if variant.has_shadows && sample.index == 0 {
            baked.shadows.report(rec)?;
        }
        Ok(baked.surfaces.hierarchy.request_pages(rec, Need::Shadows)?)
    }

    /// Where shadows are drawn, if these settings have any.
    fn light_space(&self, settings: &Settings) -> Option<LightSpace> {
        let to_sun = self.sun(settings).direction;
        let bounds = self.bounds.filter(|_| settings.shadows && settings.view == View::Shaded)?;
        Some(LightSpace::new(to_sun, bounds))
    }

    pub fn picture(&self) -> &Image {
        &self.compose.picture
    }

    pub fn sun(&self, settings: &Settings) -> Sun {
        settings.sun.unwrap_or(self.sun)
    }

    pub fn lacks_shadows(&mut self, settings: &Settings) -> bool {
        self.light_space(settings).is_some()
            && self
                .bakery
                .shown_mut(settings.lod)
                .is_some_and(|baked| baked.shadows.are_behind(&baked.surfaces))
    }

    /// Whether a list on the device has overflowed since the last call.
    pub fn take_overflow(&mut self) -> bool {
        self.bakery.all_mut().fold(false, |any, baked| baked.take_overflow() | any)
    }

    pub fn has_news(&mut self, settings: &Settings) -> bool {
        self.bakery.has_finished()
            || self.take_overflow()
            || self.lacks_shadows(settings)
            || self.bakery.shown_mut(settings.lod).is_some_and(Baked::awaits_pages)
    }

    pub fn is_baking(&self) -> bool {
        self.bakery.is_busy()
    }

    pub fn is_animated(&self) -> bool {
        self.smoke.is_animated()
    }

    pub fn counts(&self, settings: &Settings) -> Counts {
        let counts = self.bakery.shown(settings.lod).map(|baked| baked.surfaces.counts());
        let counts = counts.unwrap_or_default();
        Counts { resident_bytes: counts.resident_bytes + self.smoke_bytes(), ..counts }
    }

    fn smoke_bytes(&self) -> u64 {
        if self.has_smoke { self.smoke.resident_bytes() } else { 0 }
    }

    pub fn depth_at(&self, settings: &Settings, pixel: [u32; 2]) -> Result<Option<f32>> {
        self.bakery.shown(settings.lod).map_or(Ok(None), |baked| baked.surfaces.depth_at(pixel))
    }

    pub fn ground_below(
        &mut self,
        settings: &Settings,
        point: Point3<f64>,
        reach: f64,
        width: f64,
    ) -> Result<Option<f64>> {
        let baked = self.bakery.shown_mut(settings.lod);
        baked.map_or(Ok(None), |baked| baked.surfaces.ground_below(point, reach, width))
    }
}

fn stop_depth(settings: &Settings) -> Option<f32> {
    settings.depth.filter(|_| settings.view == View::Transmittance)
}
