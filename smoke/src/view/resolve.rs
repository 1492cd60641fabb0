//! The curves as images, for hosts that do not include our GLSL.

use farhaze_glsl::smoke::{self as glsl, Resolve};
use farhaze_vk_core::{Image, Recorder};

use super::View;
use crate::pipelines::Variant;
use crate::{Result, Shot, Smoke};

impl View {
    /// Writes the scattered light (RGB) and the transmittance (A) from the eye to each pixel's
    /// occluder, or to the shot's `far` if that is nearer. The picture is then `rgb + a * surface`.
    ///
    /// `shot` is the one recorded, though its occluders and `far` may have come nearer. `target` is
    /// an `R32G32B32A32_SFLOAT` storage image of its size.
    pub fn resolve(
        &self,
        rec: &mut Recorder,
        smoke: &mut Smoke,
        shot: &Shot,
        target: &Image,
    ) -> Result<()> {
        self.read_curves(rec, smoke, shot, target, false)
    }

    /// As [`View::resolve`], but writes to every channel the share of the sunlight that gets through
    /// the smoke to that surface.
    pub fn resolve_shadow(
        &self,
        rec: &mut Recorder,
        smoke: &mut Smoke,
        shot: &Shot,
        target: &Image,
    ) -> Result<()> {
        self.read_curves(rec, smoke, shot, target, true)
    }

    fn read_curves(
        &self,
        rec: &mut Recorder,
        smoke: &mut Smoke,
        shot: &Shot,
        target: &Image,
        lit: bool,
    ) -> Result<()> {
        let variant = Variant { lit, occluded: shot.occluders.is_some(), ..Variant::default() };
        let pipeline = smoke.pipeline(&glsl::RESOLVE_COMP, variant)?;
        let depth = shot.occluders.map_or(&self.nothing, |occluders| occluders.image);
        let mut bindings = self.bindings();
        bindings.extend([("opaque_depth", depth.into()), ("target", target.into())]);
        let resolve = Resolve {
            camera: shot.camera.rays(shot.size),
            depth: shot.depth_decoding(),
            far: shot.far,
        };
        rec.pass("smoke/resolve", |rec| {
            rec.dispatch_pixels(&pipeline, &bindings, &resolve, shot.size)
        });
        Ok(())
    }
}
