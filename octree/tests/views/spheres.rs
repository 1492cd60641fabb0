//! Atoms and points.

use std::f32::consts::PI;

use farhaze_octree::*;
use farhaze_vk_core::Camera;

use crate::models::*;
use crate::picture::*;

#[test]
fn a_sphere_is_round_nearby_and_keeps_its_area_afar() {
    in_studio(|studio| {
        let spheres = vec![Sphere { center: [0.0; 3], radius: 1.0, color: [255; 3] }];
        let scene = studio.alone(&cloud(spheres), Bake::Fitted);
        for (pixel, share) in [(0.05, 0.005), (0.9, 0.1), (5.0, 0.1)] {
            let shifted =
                |jitter| studio.draw(&scene, &Camera { jitter, ..flat_camera(pixel) }).total().w;
            let areas = [[0.0, 0.0], [0.0, 0.5], [0.5, 0.0], [0.5, 0.5]].map(shifted);
            assert_near(areas.iter().sum::<f32>() / 4.0, PI / (pixel * pixel) as f32, share);
        }
        let (camera, middle) =
            (flat_camera(0.05), studio.draw(&scene, &flat_camera(0.05)).middle());
        assert_near(middle.depth, camera.eye.z as f32 - 1.0, 1e-5);
        assert_near(middle.normal[2], 1.0, 0.01);
    });
}

#[test]
fn a_sphere_of_any_size_shows_up_to_the_edge_of_the_picture() {
    in_studio(|studio| {
        let ball = cloud(vec![Sphere { center: [0.0; 3], radius: 1.0, color: [255; 3] }]);
        let (ball, mut rng) = ([bake(&ball, Bake::GeometryOnly)], fastrand::Rng::with_seed(7));
        let [columns, rows] = SIZE.map(f64::from);
        // The largest are too wide for any device's points.
        for radius in [3.0, 20.0, 3000.0].repeat(4) {
            let (turn, reach) = (7.0 * rng.f64(), radius + 22.0 * rng.f64());
            let [x, y] = [reach * turn.cos(), reach * turn.sin()];
            let scene = studio.place(&ball, &[at(0, [x / radius, y / radius, 0.0])]);
            let picture = studio.draw(&scene, &flat_camera(1.0 / radius));
            for (i, pixel) in (0..).zip(picture.pixels) {
                let across = f64::from(i % SIZE[0]) + 0.5 - columns / 2.0 - x;
                let up = rows / 2.0 - f64::from(i / SIZE[0]) - 0.5 - y;
                let inside = (radius - across.hypot(up) + 0.5).clamp(0.0, 1.0) as f32;
                assert!((pixel.coverage - inside).abs() < 0.35, "{radius} at {x}, {y}: pixel {i}");
            }
        }
    });
}

#[test]
fn crowded_points_merge_and_keep_their_coverage_and_colour() {
    in_studio(|studio| {
        let mut rng = fastrand::Rng::with_seed(8);
        // A closed sheet beside a sparse one.
        let point = |i: u32| {
            let [x, y] = [i % 200, i / 200].map(|at| (at as f32 + 0.3 * rng.f32()) / 100.0 - 1.0);
            let radius = if x < 0.0 { 0.008 } else { 0.002 };
            Sphere { center: [x, y, 0.2 * x * y], radius, color: [rng.u8(..), 200, 0] }
        };
        let scene = studio.alone(&cloud((0..40_000).map(point).collect()), Bake::Clusters);
        for pixel in [0.02, 0.05, 0.1] {
            let camera = camera([0.3, 0.4, 1.0], pixel);
            let (ours, truth) = (studio.draw(&scene, &camera), studio.sampled(&scene, &camera, 3));
            let change = (ours.total() - truth.total()).amax() / truth.total().w;
            assert!(change < 0.05, "at {pixel}, {} became {}", truth.total(), ours.total());
            let drawn = ours.statistics.triangles as f32 / 2.0;
            assert!(drawn < 8.0 * truth.total().w, "at {pixel}, {drawn} points");
        }
    });
}
