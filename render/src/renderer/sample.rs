//! One sample of a frame, pass by pass.

use std::f32::consts::PI;

use farhaze_glsl::render::Composition;
use farhaze_octree::Need;
use farhaze_smoke::{Depth, Light, Merge, Occluders};
use farhaze_vk_core::{Camera, Recorder, Sampler};

use super::Renderer;
use crate::compose::Variant;
use crate::error::Result;
use crate::settings::{Settings, Shot, ViewMode};
use crate::shadows::{LightSpace, ShadowRequest};
use crate::sky::{self, Sky};
use crate::surfaces::Purpose;

/// Shadow texels are between this many pixels wide and twice as many.
const SHADOW_TEXEL_PIXELS: f64 = 1.0;

/// The window draws at least one missing shadow tile for so many of a frame's pixels.
const PIXELS_FOR_A_TILE: usize = 1 << 16;

/// The camera of one of the `count` samples that a frame averages. Most frames have only one.
fn jittered(camera: Camera, index: u32, count: u32) -> Camera {
    // A Fibonacci lattice over the pixel. A lone sample lies in the middle.
    let (at, count) = (f64::from(index), f64::from(count));
    let golden = (5f64.sqrt() - 1.0) / 2.0;
    let row = (((at - (count - 1.0) / 2.0) * golden) + 0.5).rem_euclid(1.0);
    let [right, down] = camera.jitter;
    Camera { jitter: [right + (at + 0.5) / count - 0.5, down + row - 0.5], ..camera }
}

impl Renderer {
    pub(super) fn record_sample(
        &mut self,
        rec: &mut Recorder,
        shot: &Shot,
        index: u32,
    ) -> Result<()> {
        let camera = jittered(shot.camera, index, self.settings.sample_count());
        self.shown().map_or(Ok(()), |baked| baked.surfaces.begin(rec))?;
        self.draw(rec, Shot { camera, ..*shot })?;
        self.compose(rec, shot, index)?;
        let coarseness = self.settings.coarseness;
        self.shown()
            .map_or(Ok(()), |baked| baked.surfaces.prefetch(rec, &camera, shot.size, coarseness))
    }

    /// The first half: the layers, and the smoke in front of them.
    fn draw(&mut self, rec: &mut Recorder, Shot { camera, size, time }: Shot) -> Result<()> {
        let (settings, sun, light_space) = (&self.settings, self.sun(), self.light_space());
        let mut light = None;
        if settings.view == ViewMode::Shaded {
            let air =
                &Sky::update(&mut self.sky, &mut self.sky_pass, rec, sun, size[1])?.atmosphere;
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
        if let Some(baked) = self.hierarchies.shown_mut(settings.lod) {
            baked.surfaces.follow(settings);
            if let (Some(light), Some(space), Some(volumes)) =
                (&mut light, light_space, self.volumes.bounds(time))
            {
                light.shadow =
                    Some(baked.smoke_map.covering(rec, &mut baked.surfaces, &space, volumes)?);
            }
            let view =
                baked.surfaces.draw(rec, Purpose::Camera, &camera, size, settings.coarseness)?;
            opaque_depth = Some(view.opaque_depth().clone());
            baked.surfaces.hierarchy.request_pages(rec, Need::Now)?;
        }
        // A march keeps no curve to read a nearer depth from, so it must stop there.
        let far = stop_depth(settings).filter(|_| settings.merge == Merge::March);
        let shot = farhaze_smoke::Shot {
            time,
            occluders: opaque_depth.as_ref().map(|image| Occluders { image, depth: Depth::View }),
            far: far.unwrap_or(f32::INFINITY),
            light,
            merge: settings.merge,
            ..farhaze_smoke::Shot::new(camera, size, &[])
        };
        self.volumes.record(rec, &shot)
    }

    /// The second half: shadows and the picture. It may be recorded again, to take in more shadows.
    pub(super) fn compose(&mut self, rec: &mut Recorder, shot: &Shot, index: u32) -> Result<()> {
        let (settings, samples, light) =
            (&self.settings, self.settings.sample_count(), self.light_space());
        let (camera, size) = (jittered(shot.camera, index, samples), shot.size);
        let mut baked = self.hierarchies.shown_mut(settings.lod);
        if let (Some(baked), Some(light), 0) = (&mut baked, light, index) {
            // The reference picture's shadows are as fine as its samples.
            let fineness = f64::from(samples).sqrt() / f64::from(settings.coarseness);
            // A larger frame is slower anyway, and needs more tiles.
            let ration = (size[0] as usize * size[1] as usize / PIXELS_FOR_A_TILE)
                .max(if rec.gpu().info().is_software() { 2 } else { 32 });
            let request = ShadowRequest {
                light,
                eye: camera.eye,
                texel_pixels: SHADOW_TEXEL_PIXELS / fineness,
                budget: if settings.interactive { ration } else { usize::MAX },
            };
            self.shadow_frame = baked.shadows.update(rec, &mut baked.surfaces, &request)?;
        }

        let has_smoke = !self.volumes.is_empty();
        let variant =
            Variant { averages: index > 0, ..variant(settings, baked.is_some(), has_smoke) };
        let composition = Composition {
            camera: camera.rays(size),
            jitter: camera.jitter.map(|pixels| pixels as f32),
            daylight: self.sky.as_ref().map(|sky| sky.atmosphere.daylight).unwrap_or_default(),
            haze: sky::haze(self.bounds.as_ref(), camera.eye, settings.haze),
            shadows: self.shadow_frame,
            stop_depth: stop_depth(settings).unwrap_or(f32::INFINITY),
            exposure: settings.exposure.exp2(),
            tone_mapping: f32::from(settings.tone_map && index + 1 == samples),
            weight: 1.0 / (index + 1) as f32,
        };
        let mut inputs = self.volumes.view.bindings();
        inputs.extend(self.sky.iter().map(|sky| ("sky", sky.picture.sampled(Sampler::LINEAR))));
        if let Some(baked) = &baked {
            inputs.extend(
                baked.surfaces.view(Purpose::Camera).into_iter().flat_map(|view| view.bindings()),
            );
            inputs.extend(baked.shadows.bindings());
        }
        self.compose.record(rec, variant, &composition, &inputs)?;
        let Some(baked) = baked else { return Ok(()) };
        if variant.has_shadows && index == 0 {
            baked.shadows.report(rec)?;
        }
        Ok(baked.surfaces.hierarchy.request_pages(rec, Need::Shadows)?)
    }

    /// Where shadows are drawn, if these settings have any.
    pub(super) fn light_space(&self) -> Option<LightSpace> {
        let (settings, to_sun) = (&self.settings, self.sun().direction);
        Some(LightSpace::new(to_sun, self.bounds.filter(|_| settings.casts_shadows())?))
    }
}

/// That of a frame's first sample.
pub(super) fn variant(settings: &Settings, has_surfaces: bool, has_smoke: bool) -> Variant {
    Variant {
        view: settings.view,
        has_surfaces,
        has_shadows: has_surfaces && settings.casts_shadows(),
        has_smoke: has_smoke && settings.view != ViewMode::Lod,
        averages: false,
    }
}

fn stop_depth(settings: &Settings) -> Option<f32> {
    settings.depth.filter(|_| settings.view == ViewMode::Transmittance)
}
