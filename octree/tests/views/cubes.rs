//! Color-cubes look like what they stand for.

use std::f32::consts::PI;

use farhaze_octree::*;
use nalgebra::{Matrix3, Rotation3, Vector3};

use crate::models::*;
use crate::picture::*;

#[test]
fn foliage_keeps_its_coverage_and_colour_at_every_distance_however_it_is_placed() {
    in_studio(|studio| {
        let fitted = [bake(&bush(), Bake::Fitted)];
        let mut rng = fastrand::Rng::with_seed(3);
        for pixel in [0.006_f64, 0.03, 0.1, 0.4, 1.5] {
            let place = |instance: Instance| {
                let turn = Rotation3::new(Vector3::from_fn(|_, _| 3.0 * rng.f64()));
                let scales = Vector3::new(if rng.bool() { -1.0 } else { 1.0 }, 0.7, 1.2);
                let position = instance.world_from_model.column(3).map(|x| x + 0.3 * rng.f64());
                turned(0, position.into(), turn.matrix() * Matrix3::from_diagonal(&scales))
            };
            let side = (pixel * 8.0).ceil() as u32;
            let instances: Vec<_> = grid(0, side.min(5), 4.0).into_iter().map(place).collect();
            let (scene, camera) =
                (studio.place(&fitted, &instances), camera([0.3, 0.2, 1.0], pixel));
            let ours = studio.draw(&scene, &camera);
            let truth = studio.sampled(&scene, &camera, if pixel < 1.0 { 6 } else { 14 });
            let plain = studio.sampled(&scene, &camera, 1);
            let error = ours.distance(&truth) / plain.distance(&truth);
            assert!(error < 0.5, "at {pixel}, the error is {error} of one sample's");
            let change = (ours.total() - truth.total()).amax() / truth.total().w;
            assert!(change < 0.05, "at {pixel}, {} became {}", truth.total(), ours.total());
            assert_eq!(ours.statistics.triangles == 0, pixel > 0.05, "at {pixel}");
        }
    });
}

#[test]
fn crowns_of_a_pixel_hide_each_other_only_where_they_overlap() {
    in_studio(|studio| {
        let crown = [bake(&model([leaves(5, 2000, 0.035, painted(GREEN))]), Bake::Fitted)];
        let scene = |offsets: &[[f64; 3]]| {
            let copies = |instance: Instance| {
                let position = instance.world_from_model.column(3).into_owned();
                offsets.iter().map(move |&offset| at(0, (position + Vector3::from(offset)).into()))
            };
            studio.place(&crown, &grid(0, 6, 7.3).into_iter().flat_map(copies).collect::<Vec<_>>())
        };
        let camera = flat_camera(1.2);
        for offset in [[2.0, 0.0, 0.0], [2.0, 0.0, -3.0], [0.0, 0.3, -3.0]] {
            let [one, two] = [scene(&[[0.0; 3]]), scene(&[[0.0; 3], offset])];
            let ours = studio.draw(&two, &camera).total().w / studio.draw(&one, &camera).total().w;
            let [two, one] = [two, one].map(|scene| studio.sampled(&scene, &camera, 6).total().w);
            assert_near(ours, two / one, 0.05);
        }
    });
}

#[test]
fn classic_cubes_show_the_model_but_less_exactly() {
    in_studio(|studio| {
        let scene = |kind| studio.alone(&bush(), kind);
        let (classic, direct, camera) =
            (scene(Bake::Classic), scene(Bake::Direct), camera([1.0, 0.6, 0.8], 0.1));
        let truth = studio.sampled(&direct, &camera, 6);
        let [classic, direct] = [classic, direct].map(|scene| studio.draw(&scene, &camera));
        assert_near(classic.total().w, truth.total().w, 0.4);
        assert!(classic.statistics.cubes > 0);
        assert!(direct.distance(&truth) < 0.7 * classic.distance(&truth));
    });
}

#[test]
fn all_marchers_draw_the_same_picture() {
    in_studio(|studio| {
        let mut prototypes = vec![bake(&bush(), Bake::Direct)];
        for (level, spacing) in (0..).zip([1.5, 3.0, 6.0]) {
            prototypes.push(Prototype::group(&prototypes, &grid(level, 2, spacing)).unwrap());
        }
        // A few instances, nested groups, and a crowd that rays graze.
        for (instances, toward, pixel) in [
            (grid(0, 4, 1.5), [1.0, 0.3, 0.5], 0.1),
            (grid(3, 2, 12.0), [1.0, 0.3, 0.5], 0.2),
            (grid(0, 150, 1.5), [1.0, 0.3, 0.15], 0.5),
        ] {
            let scene = studio.place(&prototypes, &instances);
            let marchers = [Marcher::ByRay, Marcher::Fragment, Marcher::ByTile];
            let [by_ray, fragment, by_tile] = marchers.map(|marcher| {
                let mut view =
                    studio.view(&scene, ViewOptions { marcher, ..ViewOptions::default() });
                studio.draw_in(&mut view, &scene, &camera(toward, pixel))
            });
            assert!(by_ray.total().w > 300.0);
            assert!(by_ray.distance(&fragment) < 0.02);
            // Rays that graze a crowd change to its world cubes by the order in which they meet it.
            let allowed = if instances.len() < 1024 { 0.02 } else { 0.4 };
            assert!(by_ray.distance(&by_tile) < allowed, "{}", by_ray.distance(&by_tile));
        }
    });
}

/// Through instances so faint that no ray stops, the order of the walk changes nothing.
#[test]
fn a_tile_lists_every_instance_that_its_rays_find_alone() {
    in_studio(|studio| {
        let mut rng = fastrand::Rng::with_seed(8);
        let mut scatter = |prototype, count, spread: f64| -> Vec<_> {
            let mut one = |_| {
                let place = [(); 3].map(|()| spread * (rng.f64() - 0.5));
                let turn = Rotation3::from_euler_angles(rng.f64(), 6.0 * rng.f64(), rng.f64());
                turned(prototype, place, turn.matrix() * (0.6 + 0.8 * rng.f64()))
            };
            (0..count).map(&mut one).collect()
        };
        let faint = Material { alpha_mode: AlphaMode::Blend, ..painted([0.2, 0.8, 0.2, 0.006]) };
        let mut prototypes = vec![bake(&model([leaves(1, 2000, 0.04, faint)]), Bake::Direct)];
        for (members, count, spread) in [(0, 70, 12.0), (1, 3, 14.0), (2, 2, 16.0)] {
            let group = Prototype::group(&prototypes, &scatter(members, count, spread));
            prototypes.push(group.unwrap());
        }
        // Counts around each size of step, a pile on one spot, and groups among plain instances.
        let plain = [1, 2, 3, 63, 64, 65, 129, 1000].map(|count| scatter(0, count, 20.0));
        let nested = [scatter(0, 40, 20.0), scatter(1, 5, 20.0), scatter(3, 2, 20.0)].concat();
        for instances in plain.into_iter().chain([scatter(0, 90, 0.0), nested]) {
            let scene = studio.place(&prototypes, &instances);
            for camera in [camera([1.0, 0.3, 0.5], 0.45), flat_camera(0.5)] {
                let [by_ray, by_tile] = [Marcher::ByRay, Marcher::ByTile].map(|marcher| {
                    let mut view =
                        studio.view(&scene, ViewOptions { marcher, ..ViewOptions::default() });
                    studio.draw_in(&mut view, &scene, &camera).statistics.cubes
                });
                // A ray alone also tests boxes, which may cut the faintest fringe from a hull.
                let is_same = by_ray > 0 && by_ray.abs_diff(by_tile) <= by_ray / 500;
                assert!(is_same, "{} instances: {by_ray} and {by_tile}", instances.len());
            }
        }
    });
}

#[test]
fn a_solid_lets_no_light_through_and_hides_what_it_holds() {
    in_studio(|studio| {
        let shells = model([ball(1.0, 48, GREEN), ball(0.96, 48, RED)]);
        let scene = studio.alone(&shells, Bake::Fitted);
        for pixel in [0.05, 0.1, 0.2] {
            let camera = camera([0.5, 0.7, -0.4], pixel);
            let picture = studio.draw(&scene, &camera);
            assert!(picture.statistics.cubes > 0);
            // From a distance d, a unit ball looks as large as a disc of radius d / sqrt(d² - 1).
            let squared = camera.eye.coords.norm_squared();
            let disc = PI * (squared / (squared - 1.0) / (pixel * pixel)) as f32;
            assert_near(picture.total().w, disc, 0.03);
            assert_eq!(picture.middle().coverage, 1.0);
            assert!(picture.total().x < 0.005 * picture.total().y);
        }
    });
}

#[test]
fn tiles_that_abut_leave_no_cracks() {
    in_studio(|studio| {
        let wave = |x: f32| (4.0 * PI * x).sin();
        let tile = sheet(33, |[u, v]| [v - 0.5, u - 0.5, 0.04 * wave(u) * wave(v)]);
        let floor = studio.place(&[bake(&model([tile]), Bake::Fitted)], &grid(0, 200, 1.0));
        for pixel in [0.015, 0.03, 0.06, 0.25, 0.6, 1.5] {
            let picture = studio.draw(&floor, &camera([0.6, 0.3, 1.0], pixel));
            let missing = 1.0 - picture.total().w / picture.pixels.len() as f32;
            assert!(missing < 0.01, "at {pixel}, {missing} of the floor is missing");
        }
    });
}

#[test]
fn a_sheet_keeps_the_colour_of_each_side() {
    in_studio(|studio| {
        let side = |color, facing: f32| {
            let scrap = |i: u32| {
                let center = Vec3::new((i % 50) as f32 - 24.5, (i / 50) as f32 - 24.5, 0.0) * 0.04;
                [center, Vec3::x() * 0.016 * facing, Vec3::y() * 0.016]
            };
            quads(Material { double_sided: false, ..painted(color) }, (0..2500).map(scrap))
        };
        let sheet = bake(&model([side(GREEN, 1.0), side(RED, -1.0)]), Bake::Fitted);
        let mirror = Matrix3::from_diagonal(&Vector3::new(-1.0, 1.0, 1.0));
        for instance in [at(0, [0.0; 3]), turned(0, [0.0; 3], mirror)] {
            let scene = studio.place(std::slice::from_ref(&sheet), &[instance]);
            for pixel in [0.005, 0.2] {
                let [front, back] =
                    [1.0, -1.0].map(|z| studio.draw(&scene, &camera([0.2, 0.3, z], pixel)).total());
                assert!(front.x < 0.05 * front.y && back.y < 0.05 * back.x, "{front} and {back}");
            }
        }
    });
}

#[test]
fn cut_out_cards_keep_their_coverage_and_colour() {
    in_studio(|studio| {
        let texel = |i: u32| {
            if (i % 32 / 4 + i / 128).is_multiple_of(4) { [0, 255, 0, 255] } else { [255, 0, 0, 0] }
        };
        let material = Material { alpha_mode: AlphaMode::Mask(0.5), ..textured(32, texel) };
        let mut cards = leaves(4, 150, 0.15, material);
        // Each gets a twin for its back, as exporters write them.
        cards.triangles.extend(cards.triangles.clone().into_iter().map(|[a, b, c]| [a, c, b]));
        let scene = studio.alone(&model([cards]), Bake::Fitted);
        for pixel in [0.03, 0.07, 0.3] {
            let camera = camera([0.4, 0.2, 1.0], pixel);
            let (ours, truth) =
                (studio.draw(&scene, &camera).total(), studio.sampled(&scene, &camera, 7).total());
            assert_near(ours.w, truth.w, 0.07);
            assert!(ours.x < truth.x + 0.03 * ours.y, "at {pixel}, the gaps' colour shows: {ours}");
        }
    });
}

#[test]
fn thin_slats_outlast_simplification() {
    in_studio(|studio| {
        let slat = |i: u32| {
            let center = Vec3::y() * (i as f32 - 19.5) * 0.05;
            [1.0, -1.0].map(|facing| [center, Vec3::x() * facing, Vec3::y() * 0.005])
        };
        let slats =
            quads(Material { double_sided: false, ..painted(GREEN) }, (0..40).flat_map(slat));
        let scene = studio.alone(&model([slats]), Bake::Direct);
        let picture = studio.draw(&scene, &flat_camera(0.047));
        assert_near(picture.total().w * 0.047 * 0.047, 40.0 * 2.0 * 0.01, 0.1);
    });
}

#[test]
fn blended_sheets_mix_in_depth_order() {
    in_studio(|studio| {
        let pane = |z: f32, [r, g, b, _]: [f32; 4], alpha| {
            let material = Material { alpha_mode: AlphaMode::Blend, ..painted([r, g, b, alpha]) };
            quads(material, [[Vec3::new(0.1, 0.0, z), Vec3::x(), Vec3::y()]])
        };
        let panes = model([pane(1.0, GREEN, 0.25), pane(-1.0, RED, 0.5)]);
        let scene = studio.alone(&panes, Bake::Direct);
        let pixel = studio.draw(&scene, &flat_camera(0.02)).middle();
        assert_near(pixel.color[1], 0.8 * 0.25, 0.01);
        assert_near(pixel.color[0], 0.8 * 0.5 * 0.75, 0.01);
        assert_near(pixel.coverage, 1.0 - 0.75 * 0.5, 0.01);
    });
}

#[test]
fn a_build_gives_the_same_bytes_on_any_number_of_threads() {
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| bake(&bush(), Bake::Direct).to_bytes())
    });
    assert!(one == three);
    assert!(Prototype::from_bytes(&one, &bush()).unwrap().to_bytes() == one);
    assert!(Prototype::from_bytes(&one[..one.len() - 1], &bush()).is_err());
}
