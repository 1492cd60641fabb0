//! What is drawn as triangles, and how well.

use farhaze_octree::*;

use crate::models::*;
use crate::picture::*;

#[test]
fn a_square_covers_its_area_anywhere_in_the_picture() {
    in_studio(|studio| {
        let square = quads(painted(GREEN), [[Vec3::zeros(), Vec3::x() * 2.0, Vec3::y() * 2.0]]);
        let (square, mut rng) =
            ([bake(&model([square]), Bake::GeometryOnly)], fastrand::Rng::with_seed(4));
        for camera in [flat_camera(1.0), camera([0.0, 0.0, 1.0], 1.0)].repeat(12) {
            let [x, y] = SIZE.map(|side| (rng.f64() - 0.5) * f64::from(side - 4));
            let picture = studio.draw(&studio.place(&square, &[at(0, [x, y, 0.0])]), &camera);
            assert_near(picture.total().w, 16.0, 0.01);
        }
    });
}

#[test]
fn straight_edges_are_more_exact_than_four_samples_alone() {
    in_studio(|studio| {
        let half = quads(painted(GREEN), [[Vec3::y() * -99.0, Vec3::x() * 99.0, Vec3::y() * 99.0]]);
        let half = [bake(&model([half]), Bake::GeometryOnly)];
        let (mut rng, mut ours, mut one_sample) = (fastrand::Rng::with_seed(6), 0.0, 0.0);
        for step in 0..24 {
            let angle = (f64::from(step) + rng.f64()) * std::f64::consts::PI / 24.0;
            let turn = nalgebra::Rotation3::new(nalgebra::Vector3::z() * angle);
            let scene = studio.place(&half, &[turned(0, [0.0; 3], turn.into())]);
            for (i, pixel) in (0..).zip(studio.draw(&scene, &flat_camera(1.0)).pixels) {
                let x = f64::from(i % SIZE[0]) - f64::from(SIZE[0] / 2);
                let y = f64::from(SIZE[1] / 2) - f64::from(i / SIZE[0]);
                let covers = |x: f64, y: f64| f64::from(y * angle.cos() < x * angle.sin());
                let within = |i: i32| (f64::from(i) - 7.5) / 16.0;
                let fine = (0..256).map(|i| covers(x + within(i % 16), y + within(i / 16)));
                let truth = fine.sum::<f64>() / 256.0;
                ours += (f64::from(pixel.coverage) - truth).powi(2);
                one_sample += (covers(x, y) - truth).powi(2);
            }
        }
        // The standard four samples give 0.37.
        assert!((ours / one_sample).sqrt() < 0.35, "{}", (ours / one_sample).sqrt());
    });
}

#[test]
fn triangles_thinner_than_a_pixel_show_no_colour_that_they_lack() {
    in_studio(|studio| {
        let slat = |i: i32| [Vec3::y() * 0.13 * i as f32, Vec3::x() * 20.0, Vec3::y() * 0.065];
        let mut mesh = quads(Material::default(), (-100..100).map(slat));
        let [dark, light] = [100, 150].map(|grey| [grey, grey, grey, 255]);
        mesh.colors = [dark, dark, light, light].repeat(200);
        let scene = studio.alone(&model([mesh]), Bake::GeometryOnly);
        let picture = studio.draw(&scene, &flat_camera(1.0));
        assert_near(picture.total().w, 40.0 * 26.0, 0.02);
        for pixel in picture.pixels.iter().filter(|pixel| pixel.coverage > 0.0) {
            // The two greys, in linear light.
            assert!((0.12..0.31).contains(&(pixel.color[1] / pixel.coverage)), "{pixel:?}");
        }
    });
}

#[test]
fn dust_stays_geometry_while_rays_would_cross_more_cells_than_it_is_worth() {
    in_studio(|studio| {
        let scene = studio.alone(&model([leaves(3, 1500, 0.003, painted(GREEN))]), Bake::Direct);
        let [near, far] = [0.012, 0.1].map(|pixel| studio.draw(&scene, &flat_camera(pixel)));
        assert!(near.statistics.cubes == 0 && near.statistics.triangles > 0);
        assert!(far.statistics.cubes > 0 && far.statistics.triangles == 0);
    });
}
