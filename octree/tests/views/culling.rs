//! Culling leaves out only what cannot be seen.

use farhaze_octree::*;
use farhaze_vk_core::Camera;
use nalgebra::Matrix3;

use crate::models::*;
use crate::picture::*;

#[test]
fn occlusion_culling_saves_triangles_and_changes_no_pixel_even_after_a_cut() {
    in_studio(|studio| {
        let wall = quads(painted(RED), [[Vec3::zeros(), Vec3::x() * 1.3, Vec3::y() * 1.1]]);
        let prototypes =
            [wall, ball(0.1, 12, GREEN)].map(|mesh| bake(&model([mesh]), Bake::GeometryOnly));
        let mut instances = grid(1, 9, 0.3);
        instances.push(at(0, [0.0, 0.0, 0.5]));
        let scene = studio.place(&prototypes, &instances);
        let [mut culled, mut whole] = [false, true].map(|draw_hidden| {
            studio.view(&scene, ViewOptions { draw_hidden, ..ViewOptions::default() })
        });
        let mut rng = fastrand::Rng::with_seed(8);
        let cuts =
            (0..12).map(|_| camera([0; 3].map(|_| rng.f64() - 0.5), 0.02 + 0.06 * rng.f64()));
        let mut triangles = [0; 2];
        for camera in cuts.chain([camera([0.0, 0.0, 1.0], 0.06); 2]) {
            let pictures =
                [&mut culled, &mut whole].map(|view| studio.draw_in(view, &scene, &camera));
            assert_eq!(pictures[0].distance(&pictures[1]), 0.0, "{:?}", pictures[0].statistics);
            triangles = pictures.map(|picture| picture.statistics.triangles);
        }
        assert!(2 * triangles[0] < triangles[1], "{triangles:?}");
    });
}

#[test]
fn lists_that_overflow_say_so_and_grow() {
    in_studio(|studio| {
        let tile = quads(painted(GREEN), [[Vec3::zeros(), Vec3::x() * 0.5, Vec3::y() * 0.5]]);
        let scene = studio.place(&[bake(&model([tile]), Bake::GeometryOnly)], &grid(0, 200, 1.0));
        let mut view = studio.view(&scene, ViewOptions::default());
        let mut draw = || studio.draw_in(&mut view, &scene, &flat_camera(5.0));
        assert!(draw().statistics.overflowed);
        let whole = (0..4).map(|_| draw()).find(|picture| !picture.statistics.overflowed).unwrap();
        assert_eq!(whole.statistics.triangles, 2 * 200 * 200);
        assert_near(whole.total().w, 40.0 * 40.0, 1e-3);
    });
}

#[test]
fn a_view_that_turns_from_nothing_to_a_crowd_draws_it_whole_with_few_slots() {
    in_studio(|studio| {
        let mut rng = fastrand::Rng::with_seed(3);
        let mut atoms = |count| {
            let atom = |_| Sphere {
                center: [0; 3].map(|_| 0.6 * rng.f32()),
                radius: 0.1,
                color: [0; 3].map(|_| rng.u8(..)),
            };
            cloud((0..count).map(atom).collect())
        };
        let glass = Material { alpha_mode: AlphaMode::Blend, ..painted([0.0, 0.0, 1.0, 0.5]) };
        let solids = [3, 5].map(|rings| model([ball(0.4, rings, GREEN)]));
        let panes = [1, 2].map(|count| model([leaves(1, count, 0.3, glass.clone())]));
        for models in [solids, [atoms(1), atoms(3)], panes] {
            // Clusters of two sizes, far more of them than the least number of slots.
            let mut instances = grid(0, 40, 1.7);
            instances.iter_mut().step_by(3).for_each(|instance| instance.prototype = 1);
            let scene = studio.place(&models.map(|it| bake(&it, Bake::GeometryOnly)), &instances);
            let (crowd, mut view) = (flat_camera(1.2), studio.view(&scene, ViewOptions::default()));
            let nothing = Camera { eye: crowd.eye + Vec3::x().cast() * 500.0, ..crowd };
            assert_eq!(studio.draw_in(&mut view, &scene, &nothing).statistics.triangles, 0);
            let before = studio.gpu.commands().draws;
            let turned = studio.draw_in(&mut view, &scene, &crowd);
            assert!(studio.gpu.commands().draws - before < 1100);
            let settled = studio.draw_in(&mut view, &scene, &crowd);
            assert!(settled.total().w > 5.0 && settled.statistics.triangles > 2000);
            assert_eq!(turned.distance(&settled), 0.0);
        }
    });
}

#[test]
fn a_frozen_view_shows_geometry_cubes_and_what_is_culled() {
    in_studio(|studio| {
        let large = Matrix3::identity() * 2.0;
        // Seen from the frozen eye: near, far, and off to one side.
        let places = [[0.0, 0.0, 8.0], [0.0, 0.0, -8.0], [0.0, 7.0, 8.0]];
        let bush = [bake(&bush(), Bake::Direct)];
        let frozen = Camera { eye: [0.0, 0.0, 10.5].into(), ..camera([0.0, 0.0, 1.0], 1.0) };
        for (place, channel) in places.into_iter().zip([0, 1, 2]) {
            let scene = studio.place(&bush, &[turned(0, place, large)]);
            let mut view = studio.view(&scene, ViewOptions::default());
            view.freeze(Some(frozen));
            let total = studio.draw_in(&mut view, &scene, &camera([1.0, 0.0, 0.0], 0.5)).total();
            if channel == 0 {
                // Most of the near bush is outside the frustum too.
                assert!(total.x > 0.1 * total.w, "{total}");
            } else {
                assert!(total[channel] > 0.6 * total.w && total.w > 5.0, "{total}");
            }
        }
    });
}
