//! Transmittance and colour at every depth.

use std::f64::consts::FRAC_PI_2;

use farhaze_smoke::{Depth, Grid, MOST_PLACEMENTS, Merge, Occluders, Placement, Quality, Shot};
use farhaze_vk_core::{Camera, Image, ImageDesc, Projection, vk};
use fastrand::Rng;
use nalgebra::{Isometry3, Point3, Vector3};

use crate::support::*;

fn check_depths(fixture: &mut Fixture, puffs: &[Puff], shot: &Shot, depths: &[f32]) -> TestResult {
    fixture.render(shot)?;
    for &far in depths.iter().chain(&[f32::INFINITY]) {
        let picture = fixture.read(&Shot { far, ..*shot })?;
        let error =
            picture.error(|pixel| optical_depth(puffs, ray(&shot.camera, pixel), far.into()));
        assert_accurate(&format!("{} puffs at {far}", puffs.len()), error);
    }
    Ok(())
}

#[test]
fn transmittance_is_right_at_every_depth() {
    with_fixture(|fixture| {
        let inside =
            |i| Puff::new(&mut Rng::with_seed(i), Point3::new(0.3, 0.0, 0.5 - i as f64), 2.5, 0.7);
        let cases = [
            (Puff::crowd(1, 1, [12.0, 12.0], 3.0), [11.5, 12.5]),
            (Puff::crowd(2, 8, [8.0, 20.0], 2.0), [11.0, 15.0]),
            (Puff::crowd(3, 128, [10.0, 40.0], 0.03), [14.0, 25.0]),
            (Puff::crowd(4, 128, [2.0, 600.0], 0.5), [9.0, 150.0]),
            ((0..4).map(inside).collect(), [0.2, 2.0]),
        ];
        for (puffs, depths) in &cases {
            let placements = fixture.place_all(puffs)?;
            for round_weights in [false, true] {
                let quality = Quality { round_weights, ..Quality::default() };
                check_depths(fixture, puffs, &Shot { quality, ..shot(&placements) }, depths)?;
            }
        }

        let (puffs, depths) = &cases[1];
        let placements = fixture.place_all(puffs)?;
        check_depths(fixture, puffs, &parallel(6.0, &placements), depths)?;

        let near_origin = fixture.render(&shot(&placements))?;
        let away = [5e6, -4e6, 3e6];
        let moved: Vec<_> = placements.iter().map(|&it| moved(it, [1.0; 3], away)).collect();
        let far_out =
            fixture.render(&Shot::new(Camera { eye: away.into(), ..camera() }, SIZE, &moved))?;
        assert!(far_out.distance(&near_origin) < 1e-3);
        Ok(())
    });
}

#[test]
fn curves_lie_farther_apart_only_where_the_smoke_is_smooth() {
    with_fixture(|fixture| {
        let close = Camera { projection: Projection::Perspective { fov_y: 0.2 }, ..camera() };
        let puffs = Puff::crowd(6, 48, [5.0, 200.0], 0.3);
        let mut placements = fixture.place_all(&puffs)?;
        check_depths(fixture, &puffs, &Shot::new(close, SIZE, &placements), &[30.0])?;
        assert!(fixture.view.spacing() > Some(2), "{:?}", fixture.view.spacing());

        // A plate of voxels 5 pixels wide has a soft rim face-on, and a sharp one edge-on.
        let plate = Grid::from_fn([12, 12, 1], placed([0.1; 3], [-0.55, -0.55, 0.0]), |_| 0.25);
        placements.push(fixture.place(&plain(plate))?);
        for (turn, is_sharp) in [(0.0, false), (FRAC_PI_2, true)] {
            let turned = Isometry3::new(Vector3::z() * -10.0, Vector3::y() * turn);
            placements[puffs.len()].world_from_local = rows(turned.to_homogeneous());
            fixture.render(&Shot::new(close, SIZE, &placements))?;
            assert_eq!(fixture.view.spacing() == Some(2), is_sharp);
        }
        Ok(())
    });
}

#[test]
fn order_does_not_matter_and_density_is_conserved() {
    with_fixture(|fixture| {
        for seed in 0..6 {
            let mut rng = Rng::with_seed(seed);
            let puffs = Puff::crowd(seed, rng.usize(2..24), [5.0, 5.0 + 60.0 * rng.f64()], 0.4);
            let mut placements = fixture.place_all(&puffs)?;
            let together = fixture.render(&shot(&placements))?;
            let inside = fixture.read(&Shot { far: 9.0, ..shot(&placements) })?;
            rng.shuffle(&mut placements);
            assert!(fixture.render(&shot(&placements))?.distance(&together) < 1e-3, "seed {seed}");
            let shuffled_inside = fixture.read(&Shot { far: 9.0, ..shot(&placements) })?;
            assert!(shuffled_inside.distance(&inside) < 1e-3, "seed {seed}");

            let merged: f64 = some_pixels().map(|pixel| -together.transmittance(pixel).ln()).sum();
            let exact: f64 =
                some_pixels().map(|pixel| optical_depth(&puffs, ray(&camera(), pixel), 1e9)).sum();
            assert!((merged / exact - 1.0).abs() < 0.01, "seed {seed}: {merged} of {exact}");
        }

        // Two sheets far apart: the gap is clear, however thin the second.
        let sheet = Grid::from_fn([40, 40, 4], placed([1.0; 3], [-19.5, -19.5, 0.0]), |_| 0.25);
        let sheet = fixture.place(&plain(sheet))?;
        let at = |depth: f64, density| {
            let scale = [depth / 20.0, depth / 20.0, 1.0];
            moved(Placement { density, ..sheet }, scale, [0.0, 0.0, -depth])
        };
        let sheets = [at(10.0, 1.0), at(900.0, 0.02)];
        fixture.record(&shot(&sheets))?;
        for (far, expected) in [(5.0, 0.0), (12.0, 1.0), (890.0, 1.0), (910.0, 1.02)] {
            let picture = fixture.read(&Shot { far, ..shot(&sheets) })?;
            picture.assert_optical_depth(MIDDLE, expected, 0.003);
        }

        // The most volumes, all on one ray, each far too thin for any fixed threshold.
        let thin = |i| at(20.0 + 0.01 * i as f64, 1.0 / MOST_PLACEMENTS as f32);
        let many: Vec<_> = (0..MOST_PLACEMENTS).map(thin).collect();
        let narrow = Camera { projection: Projection::Perspective { fov_y: 0.01 }, ..camera() };
        fixture.render(&Shot::new(narrow, [8, 8], &many))?.assert_optical_depth([4, 4], 1.0, 0.005);
        Ok(())
    });
}

#[test]
fn colours_mix_and_surfaces_cut_the_smoke_with_no_halo() {
    with_fixture(|fixture| {
        let puffs = Puff::crowd(7, 8, [10.0, 13.0], 3.0);
        let placements = fixture.place_all(&puffs)?;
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
            let texels: Vec<_> =
                (0..SIZE[0] * SIZE[1]).map(|i| encode(surface([i % SIZE[0], 0]))).collect();
            let desc = ImageDesc::flat(vk::Format::R32_SFLOAT, SIZE);
            let image = Image::with_data(&fixture.gpu, "depth", desc, &texels)?;
            let occluders = Some(Occluders { image: &image, depth });
            let picture = fixture.render(&Shot { occluders, ..shot(&placements) })?;
            let along = |pixel| (ray(&camera(), pixel), f64::from(surface(pixel)));
            let error = picture.error(|at| optical_depth(&puffs, along(at).0, along(at).1));
            assert_accurate("bars", error);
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
    with_fixture(|fixture| {
        let puffs = Puff::crowd(9, 3, [10.0, 13.0], 3.0);
        let placements = fixture.place_all(&puffs)?;
        let exact = |far: f32| {
            let puffs = &puffs;
            move |pixel| optical_depth(puffs, ray(&camera(), pixel), far.into())
        };
        let with = |merge, far| Shot { merge, far, ..shot(&placements) };
        assert_accurate("march", fixture.render(&with(Merge::March, 11.5))?.error(exact(11.5)));
        fixture.render(&with(Merge::Froxels, f32::INFINITY))?;
        assert!(fixture.read(&with(Merge::Froxels, 11.5))?.error(exact(11.5)).0 < 1.5);

        // Each of the original merges may drop all that lies past the last threshold that it reaches.
        let threshold = 5.6 / 31.0;
        let classic = fixture.render(&with(Merge::Classic, f32::INFINITY))?;
        for pixel in some_pixels().filter(|&pixel| exact(f32::INFINITY)(pixel) < 4.0) {
            let dropped = exact(f32::INFINITY)(pixel) + classic.transmittance(pixel).ln();
            assert!((-0.05..3.0 * threshold + 0.05).contains(&dropped), "{dropped} at {pixel:?}");
        }
        let classic_inside = fixture.read(&with(Merge::Classic, 11.5))?;
        assert!(classic_inside.error(exact(11.5)).0 < 12.0);
        // Both find the same depths.
        let search = fixture.render(&with(Merge::Search, f32::INFINITY))?;
        for (a, b) in
            [(&search, &classic), (&fixture.read(&with(Merge::Search, 11.5))?, &classic_inside)]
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
    with_fixture(|fixture| {
        let puffs = Puff::crowd(5, 64, [3.0, 200.0], 0.4);
        let placements = fixture.place_all(&puffs)?;
        fixture.render(&shot(&placements))?;
        let pixel = [77, 50];
        let plot = fixture
            .gpu
            .run(|rec| fixture.view.probe(rec, &mut fixture.smoke, pixel))??
            .get()
            .unwrap();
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
