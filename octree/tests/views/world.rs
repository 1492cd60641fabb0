//! Instances: crowds, groups, far places and motion.

use std::f32::consts::PI;

use farhaze_octree::*;
use farhaze_vk_core::Camera;
use nalgebra::Vector3;

use crate::models::*;
use crate::picture::*;

#[test]
fn a_crowd_keeps_its_coverage_and_costs_no_more_as_it_recedes() {
    in_studio(|studio| {
        let bush = [bake(&bush(), Bake::Fitted)];
        let one = studio.place(&bush, &[at(0, [0.0; 3])]);
        let area = studio.sampled(&one, &flat_camera(0.05), 4).total().w * 0.05 * 0.05;
        let crowd = studio.place(&bush, &grid(0, 400, 2.3));
        for pixel in [0.5, 1.7, 4.0, 12.0] {
            let picture = studio.draw(&crowd, &flat_camera(pixel));
            assert_near(picture.total().w / picture.pixels.len() as f32, area / (2.3 * 2.3), 0.08);
            assert!(picture.statistics.cubes < 20 * picture.pixels.len() as u64);
        }
    });
}

#[test]
fn nested_groups_look_like_their_members() {
    in_studio(|studio| {
        let mut prototypes = vec![bake(&bush(), Bake::Direct)];
        for (level, spacing) in (0..).zip([2.5, 5.0, 10.0]) {
            prototypes.push(Prototype::group(&prototypes, &grid(level, 2, spacing)).unwrap());
        }
        let too_deep = Prototype::group(&prototypes, &grid(3, 2, 20.0)).unwrap_err();
        assert!(too_deep.to_string().contains("groups within groups"));
        let nested = studio.place(&prototypes, &[at(3, [0.0; 3])]);
        let flat = studio.place(&prototypes[..1], &grid(0, 8, 2.5));
        for pixel in [0.02, 0.3, 3.0, 20.0] {
            let camera = camera([0.4, 0.3, 1.0], pixel);
            let [nested, flat] = [&nested, &flat].map(|scene| studio.draw(scene, &camera));
            assert_near(nested.total().w, flat.total().w, if pixel < 1.0 { 0.005 } else { 0.12 });
            assert!(pixel > 1.0 || nested.distance(&flat) < 0.1, "at {pixel}");
        }
    });
}

#[test]
fn a_scene_5000_km_away_looks_as_it_does_at_the_origin() {
    in_studio(|studio| {
        let bush = [bake(&bush(), Bake::Direct)];
        for pixel in [0.01, 0.1] {
            let [home, away] = [0.0, 5e6 + 0.123].map(|distance| {
                let (offset, camera) =
                    (Vector3::new(0.8, 0.0, -0.6) * distance, camera([0.1, 0.2, 1.0], pixel));
                // The second instance keeps the hierarchy's own origin from moving along.
                let scene = studio.place(&bush, &[at(0, offset.into()), at(0, [0.0, 1e3, 0.0])]);
                studio.draw(&scene, &Camera { eye: camera.eye + offset, ..camera })
            });
            assert!(home.total().w > 50.0);
            let distance = home.distance(&away);
            assert!(distance < 0.01 * home.total().w.sqrt() + 0.6, "{distance}");
        }
    });
}

#[test]
fn instances_appear_move_and_go() {
    in_studio(|studio| {
        let ball = bake(&model([ball(1.0, 32, GREEN)]), Bake::Fitted);
        let mut scene = studio.place(&[ball], &[at(0, [0.0, 0.0, -3.0])]);
        let mut view = studio.view(&scene, ViewOptions { ids: true, ..ViewOptions::default() });
        let beside = |count: u32| (0..count).map(|i| at(0, [100.0 + 3.0 * f64::from(i), 0.0, 0.0]));
        let steps = [
            (vec![at(0, [0.0; 3])], 1, 1.0),
            (beside(500).chain([at(0, [0.0; 3]), at(0, [0.0, 2.5, 0.0])]).collect(), 501, 2.0),
            (vec![at(0, [2.5, 0.0, 0.0])], 0, 2.0),
            (Vec::new(), 0, 1.0),
        ];
        for (moving, in_the_middle, discs) in steps {
            studio.gpu.run(|rec| scene.set_moving(rec, &moving)).unwrap().unwrap();
            let picture = studio.draw_in(&mut view, &scene, &flat_camera(0.16));
            assert_eq!(picture.middle().instance, in_the_middle);
            assert_near(picture.total().w * 0.16 * 0.16, discs * PI, 0.06);
        }
    });
}

#[test]
fn rays_meet_each_instance_once_whatever_their_count() {
    in_studio(|studio| {
        let haze = [bake(&model([leaves(5, 1200, 0.006, painted(GREEN))]), Bake::Direct)];
        let mut rng = fastrand::Rng::with_seed(6);
        let mut view = None;
        let mut draw = |instances: &[Instance]| {
            let scene = studio.place(&haze, instances);
            let view = view.get_or_insert_with(|| studio.view(&scene, ViewOptions::default()));
            studio.draw_in(view, &scene, &flat_camera(0.25))
        };
        let (mut instances, mut cubes) = (Vec::new(), 0);
        for _ in 0..35 {
            instances.push(at(0, [2.0, 2.0, 20.0].map(|spread| spread * (rng.f64() - 0.5))));
            cubes += draw(&instances[instances.len() - 1..]).statistics.cubes;
            assert_near(draw(&instances).statistics.cubes as f32, cubes as f32, 0.005);
        }
    });
}

#[test]
fn rays_that_graze_a_crowd_change_to_its_cubes_and_cover_as_much() {
    in_studio(|studio| {
        let haze = [bake(&model([leaves(5, 1200, 0.006, painted(GREEN))]), Bake::Direct)];
        let mut rng = fastrand::Rng::with_seed(7);
        let mut place = |_| at(0, [16.0, 16.0, 300.0].map(|side| side * (rng.f64() - 0.5)));
        let instances: Vec<_> = (0..1024).map(&mut place).collect();
        // One instance fewer is no crowd, so its rays meet every member.
        let [crowd, members] = [&instances[..], &instances[1..]]
            .map(|instances| studio.draw(&studio.place(&haze, instances), &flat_camera(0.8)));
        assert_near(crowd.total().w, members.total().w, 0.08);
        assert!(10 * crowd.statistics.cubes < 9 * members.statistics.cubes);
    });
}
