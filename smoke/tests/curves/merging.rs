//! Transmittance and colour at every depth.

use std::f64::consts::FRAC_PI_2;

use farhaze_smoke::{Depth, Grid, MOST_PLACEMENTS, Merge, Occluders, Placement, Quality, Shot};
use farhaze_vk_core::{Camera, Projection};
use fastrand::Rng;
use nalgebra::{Isometry3, Point3, Vector3};

use crate::support::*;

fn check_depths(
    stage: &mut Stage,
    what: &str,
    puffs: &[Puff],
    shot: &Shot,
    depths: &[f32],
) -> Outcome {
    stage.render(shot)?;
    for &far in depths.iter().chain(&[f32::INFINITY]) {
        let picture = stage.read(&Shot { far, ..*shot })?;
        let error =
            picture.error(|pixel| optical_depth(puffs, ray(&shot.camera, pixel), far.into()));
        assert_accurate(&format!("{what} at {far}"), error);
    }
    Ok(())
}

#[test]
fn transmittance_is_right_at_every_depth() {
    with_stage(|stage| {
        let inside =
            |i| Puff::new(&mut Rng::with_seed(i), Point3::new(0.3, 0.0, 0.5 - i as f64), 2.5, 0.7);
        let cases = [
            ("one", Puff::crowd(1, 1, [12.0, 12.0], 3.0), [11.5, 12.5]),
            ("eight", Puff::crowd(2, 8, [8.0, 20.0], 2.0), [11.0, 15.0]),
            ("thin", Puff::crowd(3, 128, [10.0, 40.0], 0.03), [14.0, 25.0]),
            ("crowd", Puff::crowd(4, 128, [2.0, 600.0], 0.5), [9.0, 150.0]),
            ("inside", (0..4).map(inside).collect(), [0.2, 2.0]),
        ];
        for (name, puffs, depths) in &cases {
            let placements = stage.place_all(puffs)?;
            for round_weights in [false, true] {
                let quality = Quality { round_weights, ..Quality::default() };
                let shot = Shot { quality, ..Shot::new(camera(), SIZE, &placements) };
                check_depths(stage, name, puffs, &shot, depths)?;
            }
        }

        let (_, puffs, depths) = &cases[1];
        let placements = stage.place_all(puffs)?;
        let parallel = Camera { projection: Projection::Orthographic { height: 6.0 }, ..camera() };
        check_depths(
            stage,
            "orthographic",
            puffs,
            &Shot::new(parallel, SIZE, &placements),
            depths,
        )?;

        let near_origin = stage.render(&Shot::new(camera(), SIZE, &placements))?;
        let away = [5e6, -4e6, 3e6];
        let moved: Vec<_> = placements
            .iter()
            .map(|&p| Placement { world_from_local: placed([1.0; 3], away), ..p })
            .collect();
        let far_out =
            stage.render(&Shot::new(Camera { eye: away.into(), ..camera() }, SIZE, &moved))?;
        assert!(far_out.distance(&near_origin) < 1e-3);
        Ok(())
    });
}

#[test]
fn curves_lie_farther_apart_only_where_the_smoke_is_smooth() {
    with_stage(|stage| {
        let close = Camera { projection: Projection::Perspective { fov_y: 0.2 }, ..camera() };
        let puffs = Puff::crowd(6, 48, [5.0, 200.0], 0.3);
        let mut placements = stage.place_all(&puffs)?;
        check_depths(stage, "smooth", &puffs, &Shot::new(close, SIZE, &placements), &[30.0])?;
        assert!(stage.view.spacing() > Some(2), "{:?}", stage.view.spacing());

        // A plate of voxels 5 pixels wide has a soft rim face-on, and a sharp one edge-on.
        let plate = Grid::from_fn([12, 12, 1], placed([0.1; 3], [-0.55, -0.55, 0.0]), |_| 0.25);
        placements.push(stage.place(&plain(plate))?);
        for (turn, is_sharp) in [(0.0, false), (FRAC_PI_2, true)] {
            let turned = Isometry3::new(Vector3::z() * -10.0, Vector3::y() * turn);
            placements[puffs.len()].world_from_local = rows(turned.to_homogeneous());
            stage.render(&Shot::new(close, SIZE, &placements))?;
            assert_eq!(stage.view.spacing() == Some(2), is_sharp);
        }
        Ok(())
    });
}

#[test]
fn order_does_not_matter_and_density_is_conserved() {
    with_stage(|stage| {
        for seed in 0..6 {
            let mut rng = Rng::with_seed(seed);
            let puffs = Puff::crowd(seed, rng.usize(2..24), [5.0, 5.0 + 60.0 * rng.f64()], 0.4);
            let mut placements = stage.place_all(&puffs)?;
            let together = stage.render(&Shot::new(camera(), SIZE, &placements))?;
            let inside =
                stage.read(&Shot { far: 9.0, ..Shot::new(camera(), SIZE, &placements) })?;
            rng.shuffle(&mut placements);
            let shot = Shot::new(camera(), SIZE, &placements);
            assert!(stage.render(&shot)?.distance(&together) < 1e-3, "seed {seed}");
            assert!(
                stage.read(&Shot { far: 9.0, ..shot })?.distance(&inside) < 1e-3,
                "seed {seed}"
            );

            let merged: f64 = some_pixels().map(|pixel| -together.transmittance(pixel).ln()).sum();
            let exact: f64 =
                some_pixels().map(|pixel| optical_depth(&puffs, ray(&camera(), pixel), 1e9)).sum();
            assert!((merged / exact - 1.0).abs() < 0.01, "seed {seed}: {merged} of {exact}");
        }

        // Two sheets far apart: the gap is clear, however thin the second.
        let sheet = stage.place(&plain(Grid::from_fn(
            [40, 40, 4],
            placed([1.0; 3], [-19.5, -19.5, 0.0]),
            |_| 0.25,
        )))?;
        let at = |depth: f64, density| Placement {
            world_from_local: placed([depth / 20.0, depth / 20.0, 1.0], [0.0, 0.0, -depth]),
            density,
            ..sheet
        };
        let sheets = [at(10.0, 1.0), at(900.0, 0.02)];
        let shot = Shot::new(camera(), SIZE, &sheets);
        stage.render(&shot)?;
        for (far, expected) in [(5.0, 0.0_f64), (12.0, 1.0), (890.0, 1.0), (910.0, 1.02)] {
            let found = stage.read(&Shot { far, ..shot })?.transmittance([80, 48]);
            assert!((found - (-expected).exp()).abs() < 0.003, "{found} at {far}");
        }

        // The most volumes, all on one ray, each far too thin for any fixed threshold.
        let many: Vec<_> = (0..MOST_PLACEMENTS)
            .map(|i| at(20.0 + 0.01 * i as f64, 1.0 / MOST_PLACEMENTS as f32))
            .collect();
        let narrow = Camera { projection: Projection::Perspective { fov_y: 0.01 }, ..camera() };
        let found = stage.render(&Shot::new(narrow, [8, 8], &many))?.transmittance([4, 4]);
        assert!((found - (-1.0_f64).exp()).abs() < 0.005, "{found}");
        Ok(())
    });
}

#[test]
fn colours_mix_and_surfaces_cut_the_smoke_with_no_halo() {
    with_stage(|stage| {
        let puffs = Puff::crowd(7, 8, [10.0, 13.0], 3.0);
        let placements = stage.place_all(&puffs)?;
        // Bars one to three pixels wide, before, inside and behind the smoke, with sky between.
        let surface = |[x, _]: [u32; 2]| {
            [5.0, 11.0, 11.0, f32::INFINITY, 12.0, 12.0, 12.0, 30.0, 10.5][x as usize % 9]
        };
        let (near, far) = (0.5, 100.0);
        let conventions: [(Depth, &dyn Fn(f32) -> f32); 3] = [
            (Depth::View, &|depth| depth),
            (Depth::Buffer { near, far, reversed: false }, &|depth| {
                ((1.0 - near / depth) * far / (far - near)).min(1.0)
            }),
            (Depth::Buffer { near, far: f32::INFINITY, reversed: true }, &|depth| near / depth),
        ];
        for (depth, encode) in conventions {
            let image = stage.image(|pixel| encode(surface(pixel)))?;
            let occluders = Some(Occluders { image: &image, depth });
            let picture =
                stage.render(&Shot { occluders, ..Shot::new(camera(), SIZE, &placements) })?;
            let along = |pixel| (ray(&camera(), pixel), f64::from(surface(pixel)));
            assert_accurate(
                "bars",
                picture.error(|pixel| optical_depth(&puffs, along(pixel).0, along(pixel).1)),
            );
            let own_color = |puff: &Puff, _| Vector3::from(puff.color).cast();
            let colors = some_pixels().map(|pixel| {
                (picture.light(pixel), radiance(&puffs, along(pixel).0, along(pixel).1, own_color))
            });
            let errors = colors
                .filter(|(_, exact)| exact.max() > 1e-3)
                .flat_map(|(a, b)| ((a - b) * 100.0).data.0[0]);
            assert_accurate("colours", spread(errors));
        }
        Ok(())
    });
}

#[test]
fn the_other_modes_agree_within_their_limits() {
    with_stage(|stage| {
        let puffs = Puff::crowd(9, 3, [10.0, 13.0], 3.0);
        let placements = stage.place_all(&puffs)?;
        let exact = |far: f32| {
            let puffs = &puffs;
            move |pixel| optical_depth(puffs, ray(&camera(), pixel), far.into())
        };
        let shot = |merge, far| Shot { merge, far, ..Shot::new(camera(), SIZE, &placements) };
        assert_accurate("march", stage.render(&shot(Merge::March, 11.5))?.error(exact(11.5)));
        stage.render(&shot(Merge::Froxels, f32::INFINITY))?;
        assert!(stage.read(&shot(Merge::Froxels, 11.5))?.error(exact(11.5)).0 < 1.5);

        // Each of the post's merges may drop all that lies past the last threshold that it reaches.
        let threshold = 5.6 / 31.0;
        let classic = stage.render(&shot(Merge::Classic, f32::INFINITY))?;
        for pixel in some_pixels().filter(|&pixel| exact(f32::INFINITY)(pixel) < 4.0) {
            let dropped = exact(f32::INFINITY)(pixel) + classic.transmittance(pixel).ln();
            assert!((-0.05..3.0 * threshold + 0.05).contains(&dropped), "{dropped} at {pixel:?}");
        }
        let classic_inside = stage.read(&shot(Merge::Classic, 11.5))?;
        assert!(classic_inside.error(exact(11.5)).0 < 12.0);
        // Both find the same depths.
        let search = stage.render(&shot(Merge::Search, f32::INFINITY))?;
        for (a, b) in
            [(&search, &classic), (&stage.read(&shot(Merge::Search, 11.5))?, &classic_inside)]
        {
            let differences = a.0.as_flattened().iter().zip(b.0.as_flattened());
            let (rms, _) = spread(differences.map(|(a, b)| f64::from(a - b)));
            assert!(rms < 0.002, "{rms}");
        }
        Ok(())
    });
}

#[test]
fn a_probe_gives_the_curve_and_the_exact_one() {
    with_stage(|stage| {
        let puffs = Puff::crowd(5, 64, [3.0, 200.0], 0.4);
        let placements = stage.place_all(&puffs)?;
        stage.render(&Shot::new(camera(), SIZE, &placements))?;
        let pixel = [77, 50];
        let plot =
            stage.gpu.run(|rec| stage.view.probe(rec, &mut stage.smoke, pixel))??.get().unwrap();
        assert!((8..=32).contains(&plot.knots.len()) && plot.knots.is_sorted(), "{:?}", plot.knots);
        let truth =
            |depth: f32| (-optical_depth(&puffs, ray(&camera(), pixel), depth.into())).exp();
        let (_, exact) = spread(plot.samples.iter().map(|s| f64::from(s.exact) - truth(s.depth)));
        let (_, curve) =
            spread(plot.samples.iter().map(|s| f64::from(s.transmittance) - truth(s.depth)));
        assert!(exact < 0.001 && curve < 0.015, "{exact}, {curve}");
        Ok(())
    });
}
