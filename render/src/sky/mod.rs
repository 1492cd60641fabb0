//! The sky's picture and its light, kept until the sun moves, and the haze in front of it.

mod atmosphere;

use std::f32::consts::TAU;

use farhaze_glsl::render::{self, Haze};
use farhaze_scene::{Bounds, Sun};
use farhaze_vk_core::{ComputePipeline, Gpu, Image, ImageDesc, Recorder, Sampler, vk};
use fastnoise_lite::{FastNoiseLite, FractalType};
use half::f16;
use nalgebra::{Point3, Vector3};

pub use self::atmosphere::Atmosphere;
use self::atmosphere::TABLE_SIDE;
use crate::error::Result;

const FORMAT: vk::Format = vk::Format::R16G16B16A16_SFLOAT;

/// The sky for one sun.
pub struct Sky {
    pub atmosphere: Atmosphere,
    /// As `render/sky.glsl` reads it.
    pub picture: Image,
    sun: Sun,
}

impl Sky {
    /// Brings `sky` up to date with the sun, and with the height of the frame.
    pub fn update<'a>(
        sky: &'a mut Option<Self>,
        pass: &mut Option<SkyPass>,
        rec: &mut Recorder,
        sun: Sun,
        rows: u32,
    ) -> Result<&'a Self> {
        let side = (2 * rows).next_multiple_of(256).min(3072);
        if let Some(old) = sky.take().filter(|old| old.sun == sun && old.picture.size()[0] >= side)
        {
            return Ok(sky.insert(old));
        }
        let pass = SkyPass::prepare(pass, rec.gpu())?;
        let atmosphere = Atmosphere::new(&sun);
        let picture =
            Image::new(rec.gpu(), "render/sky", ImageDesc::flat(FORMAT, [side; 2]).storage())?;
        rec.pass("app/sky", |rec| pass.record(rec, &atmosphere, &picture));
        Ok(sky.insert(Self { atmosphere, picture, sun }))
    }
}

/// `render/sky.comp` and its inputs.
pub struct SkyPass {
    pipeline: ComputePipeline,
    clear_sky: Image,
    billows: Image,
}

impl SkyPass {
    /// Makes it, unless that has been done.
    pub fn prepare<'a>(pass: &'a mut Option<Self>, gpu: &Gpu) -> Result<&'a Self> {
        let made = pass.take().map_or_else(|| Self::new(gpu), Ok)?;
        Ok(pass.insert(made))
    }

    fn new(gpu: &Gpu) -> Result<Self> {
        let table = ImageDesc::flat(FORMAT, [TABLE_SIDE as u32; 2]);
        Ok(Self {
            pipeline: ComputePipeline::new(gpu, &render::SKY_COMP, &[])?,
            clear_sky: Image::new(gpu, "render/clear sky", table)?,
            billows: billows(gpu)?,
        })
    }

    fn record(&self, rec: &mut Recorder, atmosphere: &Atmosphere, picture: &Image) {
        let halves = |rgb: &Vector3<f32>| [rgb.x, rgb.y, rgb.z, 1.0].map(f16::from_f32);
        let texels: Vec<_> = atmosphere.table.iter().map(halves).collect();
        rec.write_image(&self.clear_sky, &[self.clear_sky.region(0)], &texels);
        let tiling = Sampler { wrap: vk::SamplerAddressMode::REPEAT, ..Sampler::LINEAR };
        let bindings = [
            ("clear_sky", self.clear_sky.sampled(Sampler::LINEAR)),
            ("billows", self.billows.sampled(tiling)),
            ("sky", picture.into()),
        ];
        let (daylight, size) = (&atmosphere.daylight, picture.size());
        // SAFETY: the shader samples its inputs, and keeps within the picture.
        unsafe { rec.dispatch_pixels(&self.pipeline, &bindings, daylight, size) };
    }
}

/// Noise that tiles, because it is read from the surface of a torus.
fn billows(gpu: &Gpu) -> Result<Image> {
    const SIDE: u32 = 192;
    let mut noise = FastNoiseLite::with_seed(5);
    noise.set_frequency(Some(0.7));
    noise.set_fractal_type(Some(FractalType::FBm));
    noise.set_fractal_octaves(Some(4));
    noise.set_fractal_gain(Some(0.55));
    let texel = |i: u32| {
        let [u, v] = [i % SIDE, i / SIDE].map(|step| (TAU * step as f32 / SIDE as f32).sin_cos());
        let radius = 1.5 + v.1;
        f16::from_f32(noise.get_noise_3d(radius * u.0, radius * u.1, 1.5 * v.0))
    };
    let texels: Vec<_> = (0..SIDE * SIDE).map(texel).collect();
    let desc = ImageDesc::flat(vk::Format::R16_SFLOAT, [SIDE; 2]);
    Ok(Image::with_data(gpu, "render/billows", desc, &texels)?)
}

/// The air between `eye` and a scene, `density` times as thick as on a clear day.
///
/// Files do not say what their units are. A flat scene is taken for a landscape in metres; a round
/// one is an object, perhaps in millimetres or ångströms, and gets no haze.
pub fn haze(bounds: Option<&Bounds>, eye: Point3<f64>, density: f32) -> Haze {
    const EXTINCTION: Vector3<f64> = Vector3::new(0.55e-4, 0.75e-4, 1.15e-4);
    const SCALE_HEIGHT: f64 = 900.0;
    let Some(bounds) = bounds else { return Haze::default() };
    let extent = bounds.max - bounds.min;
    let flatness = ((0.3 - extent.y / extent.x.min(extent.z).max(1e-30)) / 0.15).clamp(0.0, 1.0);
    let altitude = ((eye.y - bounds.min.y) / SCALE_HEIGHT).max(0.0);
    let extinction = EXTINCTION * flatness * f64::from(density) * (-altitude).exp();
    Haze { extinction: extinction.cast().into(), thinning: SCALE_HEIGHT.recip() as f32 }
}
