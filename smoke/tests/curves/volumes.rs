//! Storage, mip levels, bad input, and the volumes that the device fills.

use farhaze_smoke::*;
use farhaze_vk_core::{Camera, Frames, Image, ImageDesc, Projection, vk};
use nalgebra::{Matrix3x4, Point3, Vector3};

use crate::support::*;

/// The optical depth, summed over the picture's area.
fn mass(picture: &Resolved, height: f64) -> f64 {
    let pixel = height / f64::from(SIZE[1]);
    picture.0.iter().map(|texel| -f64::from(texel[3]).ln()).sum::<f64>() * pixel * pixel
}

#[test]
fn volumes_are_sparse_long_and_filtered() {
    with_fixture(|fixture| {
        // Longer than any device's 3D images, seen along its length and across its seams.
        let rod =
            Grid::from_fn([12, 12, 20_000], placed([1.0; 3], [-5.5, -5.5, -20_010.0]), |_| 1e-4);
        let rod = [fixture.place(&plain(rod))?];
        fixture.render(&parallel(20.0, &rod))?.assert_optical_depth(MIDDLE, 2.0, 0.002);
        let halfway = fixture.read(&Shot { far: 10_010.0, ..parallel(20.0, &rod) })?;
        halfway.assert_optical_depth(MIDDLE, 1.0, 0.004);
        let thick = [Placement { density: 1000.0, ..rod[0] }];
        let (eye, target) = (Point3::new(30.0, 0.0, -9000.0), Point3::new(0.0, 0.0, -9000.0));
        let side =
            Camera::look_at(eye, target, Vector3::y(), Projection::Orthographic { height: 60.0 });
        for step in 0..6 {
            let moved = Camera { eye: eye + Vector3::z() * 95.0 * f64::from(step), ..side };
            let picture = fixture.render(&Shot::new(moved, SIZE, &thick))?;
            (0..SIZE[0]).for_each(|x| picture.assert_optical_depth([x, 48], 1.2, 0.004));
        }
        fixture.smoke.remove(rod[0].volume);

        // Two specks a million voxels apart take no memory for what lies between.
        let before = fixture.smoke.resident_bytes();
        let mut specks = Grid::from_fn([8; 3], placed([1.0; 3], [-3.5, -3.5, -20.0]), |_| 0.125);
        specks.blocks.insert([125_000; 3], Box::new([1.0; 512]));
        let specks = [fixture.place(&plain(specks))?];
        fixture.render(&parallel(20.0, &specks))?.assert_optical_depth(MIDDLE, 1.0, 0.003);
        assert_eq!(fixture.smoke.resident_bytes(), before, "the rod's bricks are used again");

        // Hollow and noisy: rays skip its inside, and every mip level holds the same smoke.
        let mut rng = fastrand::Rng::with_seed(3);
        let mut total = 0.0;
        let shell = Grid::from_fn([160; 3], placed([1.0; 3], [-79.5, -79.5, -900.0]), |voxel| {
            let radius = Vector3::from(voxel).cast::<f32>().add_scalar(-79.5).norm();
            let value = if (74.0..78.0).contains(&radius) { 0.05 * rng.f32() } else { 0.0 };
            total += f64::from(value);
            value
        });
        let shell = [fixture.place(&plain(shell))?];
        for height in [170.0, 400.0, 1000.0, 2500.0] {
            let found = mass(&fixture.render(&parallel(height, &shell))?, height);
            assert!((found / total - 1.0).abs() < 0.04, "{found} of {total} at {height}");
        }
        Ok(())
    });
}

#[test]
fn colour_grids_bad_values_and_bad_placements() {
    let block =
        |value: f32| Grid::from_fn([16; 3], placed([1.0; 3], [-7.5, -7.5, -30.0]), |_| value);
    let flat = Grid { local_from_index: placed([1.0, 0.0, 1.0], [0.0; 3]), ..block(1.0) };
    assert!(matches!(Volume::build(&plain(flat.clone())), Err(Error::SingularGrid("density"))));
    let flat_heat = VolumeData { heat: Some(flat), ..plain(block(1.0)) };
    assert!(matches!(Volume::build(&flat_heat), Err(Error::SingularGrid("heat"))));

    with_fixture(|fixture| {
        // Red on the left and blue on the right, on a coarser lattice than the density's.
        let halves = |[x, ..]: [i32; 3]| if x < 6 { [1.0, 0.0, 0.0] } else { [0.0, 0.0, 0.5] };
        let color = Some(Grid::from_fn([12; 3], placed([2.0; 3], [-11.0, -11.0, -33.0]), halves));
        let painted = [fixture.place(&VolumeData { color, ..plain(block(0.0625)) })?];
        // Its tiles and those of a plain volume beside it are merged by different kernels.
        let beside = fixture.place(&plain(block(0.0625)))?;
        let both = [painted[0], moved(beside, [0.25, 1.0, 1.0], [14.0, 0.0, 0.0])];
        let picture = fixture.render(&parallel(20.0, &both))?;
        let halfway = fixture.read(&Shot { far: 22.5, ..parallel(20.0, &both) })?;
        halfway.assert_optical_depth(MIDDLE, 0.5, 0.004);
        halfway.assert_optical_depth([150, 48], 0.5, 0.004);
        let opacity = 1.0 - (-1.0_f64).exp();
        assert!((picture.light([60, 48]) - Vector3::x() * opacity).amax() < 0.004);
        assert!((picture.light([100, 48]) - Vector3::z() * opacity / 2.0).amax() < 0.004);

        let values = [0.25, f32::NAN, f32::INFINITY, -3.0];
        let spoiled =
            Grid::from_fn([16; 3], block(0.0).local_from_index, |[.., z]| values[z as usize % 4]);
        let spoiled = Volume::build(&plain(spoiled))?;
        assert_eq!(spoiled.invalid_voxels(), 3 * 1024);
        let spoiled = Placement::new(fixture.smoke.add(spoiled));
        let empty = fixture.place(&plain(block(0.0)))?;
        let shown = [empty, spoiled, Placement { density: f32::NAN, ..painted[0] }];
        let picture = fixture.render(&parallel(20.0, &shown))?;
        picture.assert_optical_depth(MIDDLE, 1.0, 0.003);
        assert!(picture.0.as_flattened().iter().all(|value| value.is_finite()));

        let mut record = |placements: &[Placement]| fixture.record(&shot(placements));
        let squashed = Placement { world_from_local: Matrix3x4::zeros(), ..spoiled };
        assert!(matches!(record(&[spoiled, squashed]), Err(Error::SingularPlacement(1))));
        assert!(matches!(record(&vec![empty; MOST_PLACEMENTS + 1]), Err(Error::TooManyVolumes(_))));
        assert!(fixture.render(&shot(&[]))?.is_clear());
        Ok(())
    });
}

#[test]
fn what_would_take_a_shader_out_of_bounds_is_refused() {
    with_fixture(|fixture| {
        let puffs = Puff::crowd(1, 1, [12.0, 12.0], 3.0);
        let (gpu, own) = (fixture.gpu.clone(), fixture.place_all(&puffs)?);
        let unrecorded = fixture.read(&shot(&own)).err().unwrap();
        assert!(matches!(unrecorded.downcast_ref(), Some(Error::NotRecorded)));

        let floats = ImageDesc::flat(vk::Format::R32_SFLOAT, SIZE);
        let words = ImageDesc { format: vk::Format::R32_UINT, ..floats };
        let layers = ImageDesc::array(floats.format, SIZE, 2);
        for desc in [ImageDesc { size: [1; 3], ..floats }, words, layers] {
            let image = &Image::new(&gpu, "wrong", desc.storage())?;
            let occluders = Some(Occluders { image, depth: Depth::View });
            let recorded = fixture.record(&Shot { occluders, ..shot(&own) });
            assert!(matches!(recorded, Err(Error::WrongImage("occluders"))));
            fixture.record(&shot(&own))?;
            let resolved =
                gpu.run(|rec| fixture.view.resolve(rec, &mut fixture.smoke, &shot(&own), image))?;
            assert!(matches!(resolved, Err(Error::WrongImage("target"))));
            let volume = fixture.smoke.add_image(desc.size, false)?;
            let copied = gpu.run(|rec| fixture.smoke.copy_image(rec, volume, image))?;
            assert!(matches!(copied, Err(Error::WrongImage("volume"))));
        }
        assert!(fixture.record(&Shot::new(camera(), [u32::MAX; 2], &own)).is_err());
        let lost = Camera { eye: [f64::NAN; 3].into(), ..camera() };
        assert!(fixture.render(&Shot::new(lost, SIZE, &own))?.is_clear());

        // Another store, whose first volume is alike, knows neither the placement nor the view's.
        fixture.record(&shot(&own))?;
        fixture.smoke = Smoke::new(&gpu)?;
        let removed = fixture.place_all(&puffs)?;
        let probed = gpu.run(|rec| fixture.view.probe(rec, &mut fixture.smoke, MIDDLE))?;
        assert!(matches!(probed, Err(Error::UnknownVolume)));
        assert!(matches!(fixture.record(&shot(&own)), Err(Error::UnknownVolume)));
        fixture.smoke.remove(removed[0].volume);
        assert!(matches!(fixture.record(&shot(&removed)), Err(Error::UnknownVolume)));
        Ok(())
    });
}

#[test]
fn a_hosts_image_is_seen_by_several_views_with_frames_in_flight() {
    with_fixture(|fixture| {
        let size = [20, 24, 30];
        let volume = fixture.smoke.add_image(size, false)?;
        let placements = [moved(Placement::new(volume), [10.0; 3], [-5.0, -5.0, -30.0])];
        let heights = [20.0, 150.0];
        let shots = heights.map(|height| parallel(height, &placements));
        assert_eq!(fixture.render(&shots[0])?.transmittance(MIDDLE), 1.0);

        let mut views = [View::new(&fixture.gpu)?, View::new(&fixture.gpu)?];
        let mut frames = Frames::new(&fixture.gpu, 3)?;
        let mut results = Vec::new();
        for extinction in [0.01, 0.02, 0.03] {
            let desc = ImageDesc::volume(vk::Format::R32_SFLOAT, size);
            // Every third layer is not a number, and counts as empty.
            let texel = |i| if i / 480 % 3 == 0 { f32::NAN } else { 1.5 * extinction };
            let texels: Vec<_> = (0..20 * 24 * 30).map(texel).collect();
            let image = Image::with_data(&fixture.gpu, "simulation", desc, &texels)?;
            frames.submit(|rec| -> TestResult {
                fixture.smoke.copy_image(rec, volume, &image)?;
                for (view, shot) in views.iter_mut().zip(&shots) {
                    view.record(rec, &mut fixture.smoke, shot)?;
                }
                for ((view, shot), height) in views.iter().zip(&shots).zip(heights) {
                    view.resolve(rec, &mut fixture.smoke, shot, &fixture.target)?;
                    let readback = rec.read_image(&fixture.target, fixture.target.region(0))?;
                    results.push((f64::from(extinction), height, readback));
                }
                Ok(())
            })??;
        }
        frames.wait()?;
        for (extinction, height, readback) in results {
            let found = mass(&Resolved(readback.get().unwrap()), height) / 1000.0;
            assert!((found / extinction - 1.0).abs() < 0.05, "{found} at {height}");
        }
        Ok(())
    });
}

#[test]
fn a_plume_depends_on_time_alone_and_rises() {
    with_fixture(|fixture| {
        assert!(matches!(fixture.smoke.add_plume(1, 0, false), Err(Error::WrongSize(_))));
        let plume = Placement::new(fixture.smoke.add_plume(1, 46, true)?);
        let plume = [moved(plume, [5.0, 10.0, 5.0], [0.0, -5.0, -20.0])];
        let mut at = |time, height| fixture.render(&Shot { time, ..parallel(height, &plume) });
        let (first, next) = (at(3.0, 10.0)?, at(3.4, 10.0)?);
        assert!(first.transmittance(MIDDLE) < 0.7 && first.transmittance([20, 48]) == 1.0);
        assert!(first.distance(&next) > 0.05);
        // After only its coarse levels were evolved, and a whole period later.
        let far = at(3.0, 60.0)?;
        assert!((mass(&far, 60.0) / mass(&first, 10.0) - 1.0).abs() < 0.2);
        assert_eq!(at(3.0, 10.0)?.distance(&first), 0.0);
        assert!(at(-0.001, 10.0)?.distance(&at(0.001, 10.0)?) < 0.02);

        let mismatch = |rise: u32| -> f64 {
            let pixels = (40..120).flat_map(|x| (30..60).map(move |y| [x, y]));
            let change =
                |[x, y]: [u32; 2]| next.transmittance([x, y - rise]) - first.transmittance([x, y]);
            pixels.map(|pixel| change(pixel).powi(2)).sum()
        };
        assert!(mismatch(3) < 0.7 * mismatch(0), "{} against {}", mismatch(3), mismatch(0));
        Ok(())
    });
}
