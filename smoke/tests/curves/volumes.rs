//! Storage, mip levels, bad input, and the volumes that the device fills.

use farhaze_smoke::{Error, Grid, MOST_PLACEMENTS, Placement, Shot, View, Volume, VolumeData};
use farhaze_vk_core::{Camera, Frames, Image, ImageDesc, Projection, vk};
use nalgebra::{Matrix3x4, Point3, Vector3};

use crate::support::*;

const MIDDLE: [u32; 2] = [80, 48];

fn parallel(height: f64) -> Camera {
    Camera { projection: Projection::Orthographic { height }, ..camera() }
}

/// The optical depth, summed over the picture's area.
fn mass(picture: &Picture, height: f64) -> f64 {
    let pixel = height / f64::from(SIZE[1]);
    picture.0.iter().map(|texel| -f64::from(texel[3]).ln()).sum::<f64>() * pixel * pixel
}

#[test]
fn volumes_are_sparse_long_and_filtered() {
    with_stage(|stage| {
        // Longer than any device's 3D images, seen along its length and across its seams.
        let rod =
            Grid::from_fn([12, 12, 20_000], placed([1.0; 3], [-5.5, -5.5, -20_010.0]), |_| 1e-4);
        let rod = [stage.place(&plain(rod))?];
        let shot = Shot::new(parallel(20.0), SIZE, &rod);
        assert!((stage.render(&shot)?.transmittance(MIDDLE) - (-2.0_f64).exp()).abs() < 0.002);
        let halfway = stage.read(&Shot { far: 10_010.0, ..shot })?.transmittance(MIDDLE);
        assert!((halfway - (-1.0_f64).exp()).abs() < 0.004, "{halfway}");
        let thick = [Placement { density: 1000.0, ..rod[0] }];
        let (eye, target) = (Point3::new(30.0, 0.0, -9000.0), Point3::new(0.0, 0.0, -9000.0));
        let side =
            Camera::look_at(eye, target, Vector3::y(), Projection::Orthographic { height: 60.0 });
        for step in 0..6 {
            let moved = Camera { eye: eye + Vector3::z() * 95.0 * f64::from(step), ..side };
            let picture = stage.render(&Shot::new(moved, SIZE, &thick))?;
            assert!(
                (0..SIZE[0])
                    .all(|x| (picture.transmittance([x, 48]) - (-1.2_f64).exp()).abs() < 0.004)
            );
        }
        stage.smoke.remove(rod[0].volume);

        // Two specks a million voxels apart take no memory for what lies between.
        let before = stage.smoke.resident_bytes();
        let mut specks = Grid::from_fn([8; 3], placed([1.0; 3], [-3.5, -3.5, -20.0]), |_| 0.125);
        specks.blocks.insert([125_000; 3], Box::new([1.0; 512]));
        let specks = [stage.place(&plain(specks))?];
        let found = stage.render(&Shot::new(parallel(20.0), SIZE, &specks))?.transmittance(MIDDLE);
        assert!((found - (-1.0_f64).exp()).abs() < 0.003, "{found}");
        assert_eq!(stage.smoke.resident_bytes(), before, "the rod's bricks are used again");

        // Hollow and noisy: rays skip its inside, and every mip level holds the same smoke.
        let mut rng = fastrand::Rng::with_seed(3);
        let mut total = 0.0;
        let shell = Grid::from_fn([160; 3], placed([1.0; 3], [-79.5, -79.5, -900.0]), |voxel| {
            let radius = Vector3::from(voxel).cast::<f32>().add_scalar(-79.5).norm();
            let value = if (74.0..78.0).contains(&radius) { 0.05 * rng.f32() } else { 0.0 };
            total += f64::from(value);
            value
        });
        let shell = [stage.place(&plain(shell))?];
        for height in [170.0, 400.0, 1000.0, 2500.0] {
            let found = mass(&stage.render(&Shot::new(parallel(height), SIZE, &shell))?, height);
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

    with_stage(|stage| {
        // Red on the left and blue on the right, on a coarser lattice than the density's.
        let halves = |[x, ..]: [i32; 3]| if x < 6 { [1.0, 0.0, 0.0] } else { [0.0, 0.0, 0.5] };
        let color = Some(Grid::from_fn([12; 3], placed([2.0; 3], [-11.0, -11.0, -33.0]), halves));
        let painted = [stage.place(&VolumeData { color, ..plain(block(0.0625)) })?];
        // Its tiles and those of a plain volume beside it are merged by different kernels.
        let beside = Placement {
            world_from_local: placed([0.25, 1.0, 1.0], [14.0, 0.0, 0.0]),
            ..stage.place(&plain(block(0.0625)))?
        };
        let both = [painted[0], beside];
        let shot = Shot::new(parallel(20.0), SIZE, &both);
        let picture = stage.render(&shot)?;
        let halfway = stage.read(&Shot { far: 22.5, ..shot })?;
        for pixel in [MIDDLE, [150, 48]] {
            assert!((halfway.transmittance(pixel) - (-0.5_f64).exp()).abs() < 0.004);
        }
        let opacity = 1.0 - (-1.0_f64).exp();
        assert!((picture.light([60, 48]) - Vector3::x() * opacity).amax() < 0.004);
        assert!((picture.light([100, 48]) - Vector3::z() * opacity / 2.0).amax() < 0.004);

        let values = [0.25, f32::NAN, f32::INFINITY, -3.0];
        let spoiled =
            Grid::from_fn([16; 3], block(0.0).local_from_index, |[.., z]| values[z as usize % 4]);
        let spoiled = Volume::build(&plain(spoiled))?;
        assert_eq!(spoiled.invalid_voxels(), 3 * 1024);
        let spoiled = Placement::new(stage.smoke.add(spoiled));
        let empty = stage.place(&plain(block(0.0)))?;
        let shown = [empty, spoiled, Placement { density: f32::NAN, ..painted[0] }];
        let picture = stage.render(&Shot::new(parallel(20.0), SIZE, &shown))?;
        assert!((picture.transmittance(MIDDLE) - (-1.0_f64).exp()).abs() < 0.003);
        assert!(picture.0.as_flattened().iter().all(|value| value.is_finite()));

        let mut record = |placements: &[Placement]| {
            stage.gpu.run(|rec| {
                stage.view.record(rec, &mut stage.smoke, &Shot::new(camera(), SIZE, placements))
            })
        };
        let squashed = Placement { world_from_local: Matrix3x4::zeros(), ..spoiled };
        assert!(matches!(record(&[spoiled, squashed])?, Err(Error::SingularPlacement(1))));
        assert!(matches!(
            record(&vec![empty; MOST_PLACEMENTS + 1])?,
            Err(Error::TooManyVolumes(_))
        ));
        stage.smoke.remove(spoiled.volume);
        assert!(stage.render(&Shot::new(camera(), SIZE, &[spoiled])).is_err());
        assert!(
            stage
                .render(&Shot::new(camera(), SIZE, &[]))?
                .0
                .iter()
                .all(|texel| *texel == [0.0, 0.0, 0.0, 1.0])
        );
        Ok(())
    });
}

#[test]
fn a_hosts_image_is_seen_by_several_views_with_frames_in_flight() {
    with_stage(|stage| {
        let size = [20, 24, 30];
        let volume = stage.smoke.add_image(size, false)?;
        let placements = [Placement {
            world_from_local: placed([10.0; 3], [-5.0, -5.0, -30.0]),
            ..Placement::new(volume)
        }];
        let heights = [20.0, 150.0];
        let shots = heights.map(|height| Shot::new(parallel(height), SIZE, &placements));
        assert_eq!(stage.render(&shots[0])?.transmittance(MIDDLE), 1.0);

        let mut views = [View::new(&stage.gpu)?, View::new(&stage.gpu)?];
        let mut frames = Frames::new(&stage.gpu, 3)?;
        let mut results = Vec::new();
        for extinction in [0.01, 0.02, 0.03] {
            let desc = ImageDesc::volume(vk::Format::R32_SFLOAT, size);
            // Every third layer is not a number, and counts as empty.
            let texels: Vec<_> = (0..20 * 24 * 30)
                .map(|i| if i / 480 % 3 == 0 { f32::NAN } else { 1.5 * extinction })
                .collect();
            let image = Image::with_data(&stage.gpu, "simulation", desc, &texels)?;
            frames.submit(|rec| -> Outcome {
                stage.smoke.copy_image(rec, volume, &image)?;
                for (view, shot) in views.iter_mut().zip(&shots) {
                    view.record(rec, &mut stage.smoke, shot)?;
                }
                for ((view, shot), height) in views.iter().zip(&shots).zip(heights) {
                    view.resolve(rec, &mut stage.smoke, shot, &stage.target)?;
                    results.push((
                        extinction,
                        height,
                        rec.read_image(&stage.target, stage.target.region(0))?,
                    ));
                }
                Ok(())
            })??;
        }
        frames.wait()?;
        for (extinction, height, readback) in results {
            let found = mass(&Picture(readback.get().unwrap()), height) / 1000.0;
            assert!(
                (found / f64::from(extinction) - 1.0).abs() < 0.05,
                "{found}, not {extinction}, at {height}"
            );
        }
        Ok(())
    });
}

#[test]
fn a_plume_depends_on_time_alone_and_rises() {
    with_stage(|stage| {
        assert!(matches!(stage.smoke.add_plume(1, 0, false), Err(Error::WrongSize(_))));
        let world_from_local = placed([5.0, 10.0, 5.0], [0.0, -5.0, -20.0]);
        let plume =
            [Placement { world_from_local, ..Placement::new(stage.smoke.add_plume(1, 46, true)?) }];
        let mut at = |time, height| {
            stage.render(&Shot { time, ..Shot::new(parallel(height), SIZE, &plume) })
        };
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
            pixels
                .map(|[x, y]| {
                    (next.transmittance([x, y - rise]) - first.transmittance([x, y])).powi(2)
                })
                .sum()
        };
        assert!(mismatch(3) < 0.7 * mismatch(0), "{} against {}", mismatch(3), mismatch(0));
        Ok(())
    });
}
