//! Sunlight and the clear sky, integrated on the host whenever the sun moves.
//!
//! Light scatters once from air and aerosols in a spherical atmosphere with an ozone layer, as in
//! Hillaire's model (EGSR 2020). An even glow stands for the higher orders.

use std::f32::consts::PI;

use farhaze_glsl::render::Daylight;
use farhaze_scene::Sun;
use nalgebra::Vector3;

/// Entries along each side of the table of the clear sky.
pub const TABLE_SIDE: usize = 48;

type Rgb = Vector3<f32>;

// Lengths are in kilometres.
const PLANET_RADIUS: f32 = 6360.0;
const AIR_DEPTH: f32 = 80.0;
const EYE: Vector3<f32> = Vector3::new(0.0, PLANET_RADIUS + 0.3, 0.0);
const AIR_SCATTERING: Rgb = Rgb::new(5.8e-3, 13.6e-3, 33.1e-3);
const OZONE_ABSORPTION: Rgb = Rgb::new(0.65e-3, 1.88e-3, 0.085e-3);
const AEROSOL_SCATTERING: f32 = 9e-3;
const AEROSOL_ASYMMETRY: f32 = 0.76;
/// Radiance that has scattered before, over the sun's irradiance.
const GLOW: Rgb = Rgb::new(0.03, 0.045, 0.07);
const GROUND_ALBEDO: Rgb = Rgb::new(0.13, 0.135, 0.125);
/// The sun's irradiance above the air, which sets the exposure. It is tinted so that noon is white.
const SOLAR_IRRADIANCE: Rgb = Rgb::new(6.7, 6.8, 7.3);
/// Photographs lift the sky and the shade by about this much.
const SKY_GAIN: f32 = 1.3;

/// The sky for one sun.
pub struct Atmosphere {
    /// The light that falls on the scene.
    pub daylight: Daylight,
    /// The mean radiance of the horizon.
    pub horizon: [f32; 3],
    /// Radiance, laid out as `render/sky.comp` reads it.
    pub table: Vec<Rgb>,
}

impl Atmosphere {
    pub fn new(sun: &Sun) -> Self {
        let height = (sun.direction.y as f32).clamp(-1.0, 1.0);
        let to_sun = Vector3::new((1.0 - height * height).sqrt(), height, 0.0);
        // The eye adapts to dusk, though not fully.
        let adaptation = 1.0 + 1.5 * (1.0 - height.max(0.0)).powi(10);
        let irradiance = SOLAR_IRRADIANCE * sun.intensity * adaptation;
        let radiance = |up: f32, cosine: f32| {
            let level = (1.0 - up * up).sqrt();
            let direction =
                Vector3::new(level * cosine, up, level * (1.0 - cosine * cosine).sqrt());
            scattered(direction, to_sun).component_mul(&irradiance) * SKY_GAIN
        };
        let square = |i: usize| (i as f32 / (TABLE_SIDE - 1) as f32).powi(2);
        let entry = |i: usize| radiance(square(i / TABLE_SIDE), 1.0 - 2.0 * square(i % TABLE_SIDE));

        // The first two bands of spherical harmonics, from directions that each stand for as much sky.
        const STEPS: usize = 12;
        let middles = || (0..STEPS).map(|i| (i as f32 + 0.5) / STEPS as f32);
        let (mut mean, mut upwards, mut sunwards) = (Rgb::zeros(), Rgb::zeros(), Rgb::zeros());
        for (up, cosine) in middles().flat_map(|up| middles().map(move |t| (up, (PI * t).cos()))) {
            let share = radiance(up, cosine) / (STEPS * STEPS) as f32;
            mean += share;
            upwards += share * up;
            sunwards += share * cosine * (1.0 - up * up).sqrt();
        }
        let horizon: Rgb = middles().map(|t| radiance(0.0, (PI * t).cos()) / STEPS as f32).sum();
        let direct = transmittance(EYE, to_sun).component_mul(&irradiance) / PI;
        let ground = GROUND_ALBEDO.component_mul(&(direct * height.max(0.0) + 2.0 * upwards));
        let daylight = Daylight {
            to_sun: sun.direction.cast().into(),
            sun: direct.into(),
            ambient: ((mean + ground) / 2.0).into(),
            ambient_upwards: (upwards - ground / 2.0).into(),
            ambient_sunwards: (sunwards / to_sun.x.max(1e-3)).into(),
            ground: ground.into(),
        };
        Self {
            daylight,
            horizon: horizon.into(),
            table: (0..TABLE_SIDE.pow(2)).map(entry).collect(),
        }
    }
}

/// The scattering of air and of aerosols at a point, and the extinction of everything.
fn medium(point: Vector3<f32>) -> (Rgb, f32, Rgb) {
    let height = (point.norm() - PLANET_RADIUS).max(0.0);
    let air = AIR_SCATTERING * (-height / 8.0).exp();
    let aerosols = AEROSOL_SCATTERING * (-height / 1.2).exp();
    let ozone = OZONE_ABSORPTION * (1.0 - (height - 25.0).abs() / 15.0).max(0.0);
    (air, aerosols, (air + ozone).add_scalar(1.1 * aerosols))
}

/// The middles and lengths of steps to the top of the air. They lengthen as it thins.
fn steps(
    from: Vector3<f32>,
    direction: Vector3<f32>,
    count: usize,
) -> impl Iterator<Item = (Vector3<f32>, f32)> {
    let along = from.dot(&direction);
    let room = (PLANET_RADIUS + AIR_DEPTH).powi(2) - from.norm_squared();
    let unit = ((along * along + room).sqrt() - along) / (count * count) as f32;
    (0..count).map(move |i| {
        (from + direction * unit * (i as f32 + 0.5).powi(2), unit * (2 * i + 1) as f32)
    })
}

/// Paths that pass through the planet meet the densest air all the way, which fades the sun out.
fn transmittance(from: Vector3<f32>, direction: Vector3<f32>) -> Rgb {
    let depth: Rgb =
        steps(from, direction, 6).map(|(point, length)| medium(point).2 * length).sum();
    depth.map(|depth| (-depth).exp())
}

/// The radiance that reaches the eye from `direction`, for a unit irradiance.
fn scattered(direction: Vector3<f32>, to_sun: Vector3<f32>) -> Rgb {
    let (cosine, g) = (direction.dot(&to_sun), AEROSOL_ASYMMETRY);
    let air_phase = 3.0 / (16.0 * PI) * (1.0 + cosine * cosine);
    let aerosol_phase = (1.0 - g * g) / (4.0 * PI * (1.0 + g * g - 2.0 * g * cosine).powf(1.5));
    let glow = GLOW * (0.9 * to_sun.y + 0.1).max(0.002).sqrt();
    let (mut radiance, mut passing) = (Rgb::zeros(), Rgb::repeat(1.0));
    for (point, length) in steps(EYE, direction, 12) {
        let (air, aerosols, extinction) = medium(point);
        let once = (air * air_phase).add_scalar(aerosols * aerosol_phase);
        let source = once.component_mul(&transmittance(point, to_sun))
            + air.add_scalar(aerosols).component_mul(&glow);
        let lost = passing.component_mul(&extinction.map(|e| -(-e * length).exp_m1()));
        radiance += source.component_div(&extinction).component_mul(&lost);
        passing -= lost;
    }
    radiance
}

#[cfg(test)]
mod tests {
    use farhaze_scene::daylight;

    use super::*;

    #[test]
    fn light_straight_up_follows_the_closed_form() {
        let column = |scale_height: f32| scale_height * (-0.3 / scale_height).exp();
        let depth = (AIR_SCATTERING * column(8.0) + OZONE_ABSORPTION * 15.0)
            .add_scalar(1.1 * AEROSOL_SCATTERING * column(1.2));
        let error = transmittance(EYE, Vector3::y()) - depth.map(|depth| (-depth).exp());
        assert!(error.amax() < 0.015, "{error}");
    }

    #[test]
    fn the_sky_is_blue_and_the_sun_reddens_and_sets() {
        let [noon, dusk, night] =
            [80.0, 3.0, -20.0].map(|up| Atmosphere::new(&daylight(180.0, up)));
        let redness = |[r, _, b]: [f32; 3]| r / b;
        assert!((redness(noon.daylight.sun) - 1.0).abs() < 0.15);
        assert!(redness(noon.daylight.ambient_upwards) < 0.5 && redness(dusk.daylight.sun) > 3.0);
        assert!(night.daylight.sun.iter().all(|&sun| sun < 1e-3));
        assert!(night.table.iter().flatten().all(|radiance| (0.0..0.1).contains(radiance)));
    }
}
