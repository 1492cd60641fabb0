//! The curves as images, for hosts that do not include our GLSL.

use farhaze_glsl::smoke::{self as glsl, ResolveParams};
use farhaze_vk_core::{Image, Recorder, vk};

use super::View;
use crate::error::{Error, Result};
use crate::pipelines::Variant;
use crate::shot::{Shot, covers};
use crate::store::Smoke;

impl View {
    /// Writes the scattered light (RGB) and the transmittance (A) from the eye to each pixel's
    /// occluder, or to the shot's `far` if that is nearer. The picture is then `rgb + a * surface`.
    ///
    /// `shot` is the one recorded, though its occluders and `far` may have come nearer. `target` is
    /// an `R32G32B32A32_SFLOAT` storage image of at least its size.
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
        shot.check(rec.gpu())?;
        if !self.is_recorded {
            return Err(Error::NotRecorded);
        }
        if !covers(target, shot.size) || target.desc().format != vk::Format::R32G32B32A32_SFLOAT {
            return Err(Error::WrongImage("target"));
        }
        let variant = Variant { lit, occluded: shot.occluders.is_some(), ..Variant::default() };
        let pipeline = smoke.pipeline(&glsl::RESOLVE_COMP, variant)?;
        let depth = shot.depth_image().unwrap_or(&self.placeholder);
        let mut bindings = self.bindings();
        bindings.extend([("opaque_depth", depth.into()), ("target", target.into())]);
        let (camera, depth) = (shot.camera.rays(shot.size), shot.depth_decoding());
        let resolve = ResolveParams { camera, depth, far: shot.far };
        // SAFETY: the curves are whole, and the host's images have been checked.
        rec.pass("smoke/resolve", |rec| unsafe {
            rec.dispatch_pixels(&pipeline, &bindings, &resolve, shot.size)
        });
        Ok(())
    }
}
