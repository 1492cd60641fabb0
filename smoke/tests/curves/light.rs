//! Sunlight, shadows, sky light and fire.

use std::f64::consts::PI;

use farhaze_smoke::{Grid, Light, Placement, Quality, ShadowMap, Shot, VolumeData};
use farhaze_vk_core::{Image, ImageDesc, vk};
use fastrand::Rng;
use nalgebra::{Matrix3x4, Point3, Vector3};

use crate::support::*;

const SINGLE_SCATTERING: Quality =
    Quality { multiple_scattering: 0.0, spacing: None, froxel_slices: 64, round_weights: false };

fn sun_alone(to_sun: Vector3<f64>) -> Light<'static> {
    Light { to_sun, sun: [10.0; 3], sky: [0.0; 3], ..Light::default() }
}

#[test]
fn single_scattering_and_shadows_match_an_integration() {
    with_fixture(|fixture| {
        let mut puffs = Puff::crowd(11, 4, [10.0, 13.0], 2.5);
        // Out of view, between the others and the first sun.
        puffs.push(Puff::new(&mut Rng::with_seed(1), Point3::new(3.0, 8.0, -9.0), 2.5, 1.5));
        let mut placements = fixture.place_all(&puffs)?;
        for (to_sun, anisotropy) in
            [([0.35, 0.9, 0.25], 0.0), ([-0.6, 0.3, -0.7], 0.6), ([0.5, 0.1, 0.8], -0.3)]
        {
            let to_sun = Vector3::from(to_sun).normalize();
            placements.iter_mut().for_each(|placement| placement.anisotropy = anisotropy as f32);
            let light = Some(sun_alone(to_sun));
            let lit = Shot { light, quality: SINGLE_SCATTERING, ..shot(&placements) };
            let picture = fixture.render(&lit)?;

            let sunlit = |at| (-optical_depth(&puffs, (at, to_sun), 1e9)).exp();
            let compare = |pixel| {
                let ray = ray(&camera(), pixel);
                let spread = 1.0 + anisotropy * (anisotropy - 2.0 * ray.1.normalize().dot(&to_sun));
                let phase: f64 = (1.0 - anisotropy * anisotropy) / (4.0 * PI * spread.powf(1.5));
                let source =
                    |puff: &Puff, at| Vector3::from(puff.color).cast() * 10.0 * phase * sunlit(at);
                (picture.light(pixel), radiance(&puffs, ray, 1e9, source))
            };
            let pairs: Vec<_> = some_pixels().map(compare).collect();
            let error: f64 =
                pairs.iter().map(|(found, exact)| (found - exact).norm_squared()).sum();
            let size: f64 = pairs.iter().map(|(_, exact)| exact.norm_squared()).sum();
            let relative = (error / size).sqrt();
            println!("single scattering from {to_sun:?}: {:.2}% RMS", 100.0 * relative);
            assert!(relative < 0.03, "{relative} with the sun at {to_sun:?}");

            // The shadow on a wall that runs through the smoke.
            let shadow = fixture.shadow(&Shot { far: 11.5, ..lit })?;
            let on_wall = |pixel| ray(&camera(), pixel).0 + ray(&camera(), pixel).1 * 11.5;
            let (rms, peak) = shadow.error(|pixel| -sunlit(on_wall(pixel)).ln());
            println!("its shadow: RMS {rms:.2}, peak {peak:.2} points");
            assert!(rms < 1.0 && peak < 4.0, "RMS {rms}, peak {peak}");
        }

        // Light that was kept from an earlier shot is that which a new view computes.
        let light = Some(Light { to_sun: Vector3::new(1.0, 2.0, 0.5), ..Light::default() });
        let mut lit = Shot { light, ..shot(&placements) };
        let before = fixture.render(&lit)?;
        let single = fixture.render(&Shot { quality: SINGLE_SCATTERING, ..lit })?;
        assert!(single.light(MIDDLE) < before.light(MIDDLE));
        for change in 0..2 {
            match change {
                0 => lit.camera.eye.x += 0.02,
                _ => lit.placements = &placements[..4],
            }
            let kept = fixture.render(&lit)?;
            fixture.view = farhaze_smoke::View::new(&fixture.gpu)?;
            assert!(fixture.render(&lit)?.distance(&kept) < 1e-3);
        }
        Ok(())
    });
}

#[test]
fn thin_fog_takes_shafts_sky_light_haze_and_fire() {
    with_fixture(|fixture| {
        // An optical depth of 0.02 along the view, so that it hardly shades itself.
        let lattice = placed([0.2; 3], [-3.9, -3.9, -12.0]);
        let grid = |value: f32| Grid::from_fn([40, 40, 20], lattice, |_| value);
        let fog = fixture.place(&VolumeData { heat: Some(grid(900.0)), ..plain(grid(0.005)) })?;
        let (cold, hot) =
            ([Placement { emission: 0.0, ..fog }], [Placement { density: 0.0, ..fog }]);
        // Seen from above: a roof over x < 0 that passes a quarter of the light, at a height of 1.
        let desc = ImageDesc::flat(vk::Format::R32G32_SFLOAT, [2, 1]);
        let roof = Image::with_data(&fixture.gpu, "roof", desc, &[-1.0, 0.25, f32::INFINITY, 0.0])?;
        let map_from_world =
            Matrix3x4::new(0.01, 0.0, 0.0, 0.5, 0.0, 0.0, 0.01, 0.5, 0.0, -1.0, 0.0, 0.0);
        let shadow = Some(ShadowMap { image: &roof, map_from_world });
        let sun = Light { shadow, ..sun_alone(Vector3::y()) };

        let scattered = 0.02 * 10.0 / (4.0 * PI);
        let dark = Light { sun: [0.0; 3], ..sun };
        let hazy = Light { haze: [3.0; 3], haze_extinction: 0.07, ..dark };
        let cases = [
            ("in the open", &cold, sun, [90, 48], scattered),
            ("under the roof", &cold, sun, [70, 48], scattered / 4.0),
            ("above the roof", &cold, sun, [70, 10], scattered),
            ("sky", &cold, Light { sky: [2.0; 3], ..dark }, [70, 48], 0.02 * 2.0),
            ("haze", &cold, hazy, [70, 48], 0.02 * 3.0 * 0.5),
            // Full heat across a sixteenth of the volume's longest side gives `glow`.
            ("fire", &hot, Light { glow: 2.0, ..dark }, [70, 48], 2.0 * 8.0),
        ];
        for (name, placements, light, pixel, expected) in cases {
            let lit = Shot { light: Some(light), quality: SINGLE_SCATTERING, ..shot(placements) };
            let found = fixture.render(&lit)?.light(pixel).x / ray(&camera(), pixel).1.norm();
            assert!((found / expected - 1.0).abs() < 0.05, "{name}: {found}, not {expected}");
        }
        Ok(())
    });
}

#[test]
fn a_thin_hard_slab_is_as_dark_as_it_should_be_at_every_scale() {
    with_fixture(|fixture| {
        // From less than one voxel between rays to more than two, from the sun and from the eye.
        for across in (60..=240).step_by(20) {
            let voxel = 6.0 / f64::from(across);
            let local_from_index = placed([voxel; 3], [-3.0, -3.0, -9.0]);
            let slab = Grid::from_fn([across, across, 2], local_from_index, |_| 0.5 / voxel as f32);
            let slab = [fixture.place(&plain(slab))?];
            let light = Some(sun_alone(Vector3::z()));
            let lit = Shot { light, far: 10.0, ..shot(&slab) };
            fixture.render(&lit)?.assert_optical_depth(MIDDLE, 1.0, 0.003);
            fixture.shadow(&lit)?.assert_optical_depth(MIDDLE, 1.0, 0.003);
        }
        Ok(())
    });
}
