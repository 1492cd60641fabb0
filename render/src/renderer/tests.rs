use std::sync::Arc;

use farhaze_octree::{Material, Mesh, Model};
use farhaze_scene::demo::place;
use farhaze_scene::demo::tree::{Species, grow_with};
use farhaze_scene::{Instance, Medium, PlacedVolume, PrototypeId, VolumeSource, ungroup};
use farhaze_smoke::{Grid, VolumeData};
use farhaze_vk_core::testing::with_gpu;
use farhaze_vk_core::{Camera, Projection};
use nalgebra::{Matrix3x4, Point3, Vector3, Vector4};

use super::*;
use crate::cache::Cache;
use crate::settings::{Lod, ViewMode};
use crate::sky::Atmosphere;

const SIDE: usize = 48;

/// Linear light, through no air, from a sun at 45 degrees on the side of +X.
fn plain() -> Settings {
    let sun = Some(daylight(90.0, 45.0));
    Settings { sun, haze: 0.0, tone_map: false, cache: None, ..Settings::default() }
}

fn renderer(gpu: &Gpu, models: Vec<Model>, settings: Settings) -> Result<Renderer> {
    let instances =
        (0..models.len() as u32).map(|i| place(i, Point3::origin(), 0.0, 1.0)).collect();
    let scene = Scene { models, instances, ..Scene::default() };
    Renderer::new(gpu, scene, settings, drop)
}

fn shot(eye: [f64; 3], target: [f64; 3], up: Vector3<f64>, fov_y: f64) -> Shot {
    let camera = Camera::look_at(eye.into(), target.into(), up, Projection::Perspective { fov_y });
    Shot { camera, size: [SIDE as u32; 2], time: 0.0 }
}

/// Looks straight down from a height of 4 on a square of side 4, with +X to the right.
fn from_above(x: f64) -> Shot {
    shot([x, 4.0, 0.0], [x, 0.0, 0.0], -Vector3::z(), 2.0 * 0.5f64.atan())
}

/// Level, grey, matte squares, each given by its centre and half its side.
fn squares(squares: impl IntoIterator<Item = ([f32; 3], f32)>) -> Model {
    let material =
        Material { base_color: [0.5, 0.5, 0.5, 1.0], roughness: 1.0, ..Material::default() };
    let mut mesh = Mesh { material: Arc::new(material), ..Mesh::default() };
    for ([x, y, z], half) in squares {
        let first = mesh.positions.len() as u32;
        let corners = [[-half, -half], [-half, half], [half, half], [half, -half]];
        mesh.positions.extend(corners.map(|[right, back]| [x + right, y, z + back]));
        mesh.triangles.extend([[first, first + 1, first + 2], [first, first + 2, first + 3]]);
    }
    Model { meshes: vec![mesh], ..Model::default() }
}

/// A roof that the sun of [`plain`] projects onto the ground where x is from -2 to 0.
fn roofed_ground() -> Vec<Model> {
    vec![squares([([0.0; 3], 50.0), ([9.0, 10.0, 0.0], 1.0)])]
}

fn draw(renderer: &mut Renderer, shot: &Shot) -> Result<Vec<[f32; 4]>> {
    renderer.render(shot)?;
    Ok(renderer.read_picture()?.pixels)
}

fn mean(pixels: &[[f32; 4]], channel: usize) -> f32 {
    pixels.iter().map(|pixel| pixel[channel]).sum::<f32>() / pixels.len() as f32
}

#[test]
fn an_empty_scene_shows_the_sky_and_the_sun_where_it_is() {
    with_gpu(|gpu| {
        let mut renderer = renderer(gpu, Vec::new(), Settings { tone_map: true, ..plain() })?;
        let at_sun = shot([0.0; 3], [1.0, 1.0, 0.0], Vector3::y(), 0.7);
        let pixels = draw(&mut renderer, &at_sun)?;
        assert!(pixels[SIDE / 2 * (SIDE + 1)][0] > 0.95 && pixels[0][0] < 0.9);
        assert!(pixels.iter().flatten().all(|value| (0.01..=1.0).contains(value)));
        renderer.settings.view = ViewMode::Albedo;
        assert!(draw(&mut renderer, &at_sun)?.iter().all(|pixel| *pixel == [0.0; 4]));
        Ok(())
    });
}

#[test]
fn a_shadow_falls_where_the_sun_projects_it_and_takes_lamberts_light() {
    with_gpu(|gpu| {
        let mut renderer = renderer(gpu, roofed_ground(), plain())?;
        let pixels = draw(&mut renderer, &from_above(0.0))?;
        let sun = Atmosphere::new(&renderer.sun()).daylight.sun[1];
        let lambert = 0.5 * sun * 0.5f32.sqrt();
        let shade = pixels[SIDE / 2 * SIDE + SIDE / 4][1];
        for (index, pixel) in pixels.iter().enumerate() {
            let [x, z] =
                [index % SIDE, index / SIDE].map(|i| (i as f32 + 0.5) / SIDE as f32 * 4.0 - 2.0);
            let outside = (x + 1.0).abs().max(z.abs()) - 1.0;
            let sunlit = (pixel[1] - shade) / lambert;
            // Texels are up to two pixels wide, and filtered.
            if outside.abs() > 0.35 {
                assert!((sunlit - f32::from(outside > 0.0)).abs() < 0.05, "{sunlit} at {x}, {z}");
            }
        }
        assert!((renderer.depth_at([3, 3])?.unwrap() - 4.0).abs() < 1e-2);
        let roof = renderer.ground_below(Point3::new(9.0, 12.0, 0.0), 5.0, 0.5)?;
        assert!((roof.unwrap() - 10.0).abs() < 1e-2);
        assert_eq!(renderer.ground_below(Point3::new(0.0, 12.0, 0.0), 5.0, 0.5)?, None);
        Ok(())
    });
}

#[test]
fn no_sun_leaks_into_a_room_of_thin_walls() {
    with_gpu(|gpu| {
        let mut room = squares([([0.0, -1.0, 0.0], 1.0), ([0.0, 1.0, 0.0], 1.0)]);
        for turns in 1..3 {
            let mut walls = room.meshes[0].clone();
            walls.positions.iter_mut().for_each(|position| position.rotate_left(turns));
            room.meshes.push(walls);
        }
        let settings = Settings { sun: Some(daylight(120.0, 40.0)), ..plain() };
        let mut renderer = renderer(gpu, vec![room], settings)?;
        let at_corner = shot([-0.5, -0.3, -0.4], [1.0, 0.9, 0.8], Vector3::y(), 1.0);
        let brightest = |pixels: Vec<[f32; 4]>| pixels.iter().map(|p| p[0]).fold(0.0, f32::max);
        let ours = brightest(draw(&mut renderer, &at_corner)?);
        // These faces are all turned from the sun, and one sample never mixes two of them.
        renderer.settings = Settings { lod: Lod::Off, shadows: false, ..renderer.settings.clone() };
        let skylit = brightest(draw(&mut renderer, &at_corner)?);
        assert!(ours < 1.05 * skylit, "{ours} against {skylit}");
        Ok(())
    });
}

#[test]
fn smoke_that_is_out_of_view_shades_the_ground_by_beers_law() {
    with_gpu(|gpu| {
        // A slab a quarter thick, where the roof of `roofed_ground` is.
        let mut voxels = Matrix3x4::from_partial_diagonal(&[1.0 / 8.0, 1.0 / 64.0, 1.0 / 8.0]);
        voxels.set_column(3, &(Vector3::new(9.0, 10.0, 0.0) - voxels * Vector4::repeat(7.5)));
        let density = Grid::from_fn([16; 3], voxels, |_| 2.0);
        let slab = VolumeSource::Still(Arc::new(VolumeData { density, color: None, heat: None }));
        let scene = Scene {
            models: vec![squares([([0.0; 3], 50.0)])],
            instances: vec![place(0, Point3::origin(), 0.0, 1.0)],
            volumes: vec![PlacedVolume::new(slab, Medium::default())],
            ..Scene::default()
        };
        let mut smoky = Renderer::new(gpu, scene, plain(), drop)?;
        let smoky = draw(&mut smoky, &from_above(0.0))?;
        let roofed = draw(&mut renderer(gpu, roofed_ground(), plain())?, &from_above(0.0))?;
        let [shaded, open] = [SIDE / 4, SIDE - 1].map(|x| SIDE / 2 * SIDE + x);
        assert!((smoky[open][1] / roofed[open][1] - 1.0).abs() < 0.002);
        let passed = (smoky[shaded][1] - roofed[shaded][1]) / (roofed[open][1] - roofed[shaded][1]);
        assert!((passed - (-0.5 * 2_f32.sqrt()).exp()).abs() < 0.03, "{passed}");
        Ok(())
    });
}

#[test]
fn sparse_leaves_pass_the_share_of_light_that_beers_law_gives() {
    with_gpu(|gpu| {
        let mut rng = fastrand::Rng::with_seed(3);
        let mut leaf = |_| {
            (
                [10.0 + 8.0 * (rng.f32() - 0.5), 10.0 + 0.3 * rng.f32(), 8.0 * (rng.f32() - 0.5)],
                0.03,
            )
        };
        let crown = squares((0..10_000).map(&mut leaf));
        let expected = (-10_000.0 * 0.06f32.powi(2) / 64.0).exp();
        let mut renderer = renderer(gpu, vec![squares([([0.0; 3], 50.0)]), crown], plain())?;
        let [under, open] = [0.0, -20.0].map(|x| draw(&mut renderer, &from_above(x)));
        let lambert = 0.5 * Atmosphere::new(&renderer.sun()).daylight.sun[1] * 0.5f32.sqrt();
        let passed = 1.0 - (mean(&open?, 1) - mean(&under?, 1)) / lambert;
        assert!((passed - expected).abs() < 0.06, "{passed} against {expected}");
        Ok(())
    });
}

#[test]
fn a_walker_drops_through_a_dense_crown_to_the_ground() {
    with_gpu(|gpu| {
        let mut rng = fastrand::Rng::with_seed(4);
        let leaf = |_| ([rng.f32() - 0.5, 4.0 + 3.0 * rng.f32(), rng.f32() - 0.5], 0.04);
        let models = vec![squares([([0.0; 3], 50.0)]), squares((0..1000).map(leaf))];
        let mut renderer = renderer(gpu, models, Settings { lod: Lod::Off, ..plain() })?;
        let ground = renderer.ground_below(Point3::new(0.0, 9.0, 0.0), 10.0, 0.8)?;
        assert!(ground.unwrap().abs() < 1e-2, "{ground:?}");
        Ok(())
    });
}

#[test]
fn a_walker_follows_the_ground_with_no_submission_but_the_frames() {
    with_gpu(|gpu| {
        let steps = (0..12).map(|step| ([step as f32, 0.1 * step as f32, 0.0], 0.5));
        let mut renderer = renderer(gpu, vec![squares(steps)], plain())?;
        let (mut frames, mut heights) = (Frames::new(gpu, 2)?, Vec::new());
        let (before, mut count) = (gpu.commands().submissions, 0);
        while count < 12 || renderer.seeks_ground() {
            if count < 12 {
                renderer.seek_ground(Point3::new(count as f64, 3.0, 0.0), 5.0, 0.5);
            }
            frames.submit(|rec| renderer.record_ground_probes(rec))??;
            heights.extend(renderer.take_ground());
            count += 1;
        }
        assert_eq!(gpu.commands().submissions - before, count);
        assert!(heights.len() >= 4 && heights.is_sorted(), "{heights:?}");
        assert!((heights[heights.len() - 1] - 1.1).abs() < 1e-2, "{heights:?}");
        Ok(())
    });
}

#[test]
fn a_picture_depends_on_no_earlier_frame_and_the_window_comes_to_the_same() {
    with_gpu(|gpu| {
        let mut fresh = renderer(gpu, roofed_ground(), plain())?;
        let last = shot([-6.0, 3.0, 5.0], [0.0, 0.0, 0.0], Vector3::y(), 1.0);
        let expected = draw(&mut fresh, &last)?;
        assert!(!fresh.render(&last)?.passes.contains_key("app/shadow tile"), "tiles are cached");

        let mut travelled = renderer(gpu, roofed_ground(), Settings { sun: None, ..plain() })?;
        travelled.render(&last)?;
        travelled.settings = plain();
        for x in [30.0, 0.5] {
            travelled.render(&from_above(x))?;
        }
        assert!(draw(&mut travelled, &last)? == expected);

        let mut window = renderer(gpu, roofed_ground(), Settings { interactive: true, ..plain() })?;
        loop {
            gpu.run(|rec| window.record(rec, &last).map(drop))??;
            if !window.has_news() && !window.is_baking() {
                break;
            }
        }
        assert!(window.read_picture()?.pixels == expected);
        Ok(())
    });
}

#[test]
fn samples_converge_on_the_area_that_a_square_covers() {
    with_gpu(|gpu| {
        let settings = Settings { view: ViewMode::Albedo, lod: Lod::Off, samples: 64, ..plain() };
        let mut renderer = renderer(gpu, vec![squares([([0.013, 0.0, 0.021], 0.27)])], settings)?;
        let pixels = draw(&mut renderer, &from_above(0.0))?;
        assert!((mean(&pixels, 3) * 16.0 / 0.54f32.powi(2) - 1.0).abs() < 0.01);
        assert!((mean(&pixels, 0) / mean(&pixels, 3) - 0.5).abs() < 0.005);
        Ok(())
    });
}

#[test]
fn a_cached_bake_gives_the_same_picture() {
    with_gpu(|gpu| {
        let folder = tempfile::tempdir()?;
        let cache = Some(Cache { folder: folder.path().into(), most_bytes: 1 << 30 });
        let tree = grow_with(Species::Bush, 1, 600);
        let settings = Settings { view: ViewMode::Albedo, cache, ..plain() };
        let far = shot([0.0, 2.0, 14.0], [0.0, 1.0, 0.0], Vector3::y(), 0.7);
        let baked = draw(&mut renderer(gpu, vec![tree.clone()], settings.clone())?, &far)?;
        assert_eq!(folder.path().read_dir()?.count(), 1);
        let mut window = renderer(gpu, vec![tree], Settings { interactive: true, ..settings })?;
        assert!(!window.is_baking());
        assert!(mean(&baked, 3) > 0.005 && draw(&mut window, &far)? == baked);
        Ok(())
    });
}

#[test]
fn a_thicket_of_groups_keeps_its_brightness_and_its_shade_as_it_recedes() {
    with_gpu(|gpu| {
        let grid = |prototype, spacing: f64| -> Vec<_> {
            let at = |i: u32| Point3::new(f64::from(i % 3) - 1.0, 0.0, f64::from(i / 3) - 1.0);
            (0..9)
                .map(|i| Instance { prototype, ..place(0, at(i) * spacing, f64::from(i), 1.0) })
                .collect()
        };
        let models = vec![grow_with(Species::Bush, 1, 600), squares([([0.0; 3], 20.0)])];
        let (groups, mut instances) =
            (vec![grid(PrototypeId::Model(0), 3.0)], grid(PrototypeId::Group(0), 9.0));
        instances.push(place(1, Point3::origin(), 0.0, 1.0));
        let flat = ungroup(&groups, &instances).into_iter().map(|member| Instance {
            prototype: PrototypeId::Model(member.prototype),
            world_from_model: member.world_from_model,
        });
        let flat = Scene { models: models.clone(), instances: flat.collect(), ..Scene::default() };
        let nested = Scene { models, groups, instances, ..Scene::default() };
        let open = |scene, lod| Renderer::new(gpu, scene, Settings { lod, ..plain() }, drop);
        let broken = Scene { groups: Vec::new(), ..nested.clone() };
        assert!(matches!(open(broken, Lod::Auto), Err(Error::Invalid(_))));
        let (mut ours, mut full) = (open(nested, Lod::Auto)?, open(flat, Lod::Off)?);
        let above = shot([0.0, 60.0, 0.0], [0.0; 3], -Vector3::z(), 0.3);
        let truth = mean(&draw(&mut full, &Shot { size: [384; 2], ..above })?, 1);
        for side in [96, 48, 24] {
            let ratio = mean(&draw(&mut ours, &Shot { size: [side; 2], ..above })?, 1) / truth;
            assert!((ratio - 1.0).abs() < 0.1, "{ratio} with {side} pixels");
        }
        Ok(())
    });
}

#[test]
fn a_wood_in_a_low_sun_keeps_its_shade_when_its_trees_are_two_pixels_wide() {
    with_gpu(|gpu| {
        let mut rng = fastrand::Rng::with_seed(5);
        let tree = |i: u32| {
            let [x, z] = [i % 30, i / 30].map(|at| 9.0 * (f64::from(at) - 15.0 + rng.f64()));
            place(0, Point3::new(x, 0.0, z), 6.0 * rng.f64(), 0.7 + 0.5 * rng.f64())
        };
        let models = vec![grow_with(Species::Oak, 1, 2000)];
        let scene = Scene { models, instances: (0..900).map(tree).collect(), ..Scene::default() };
        let settings = Settings { sun: Some(daylight(90.0, 20.0)), ..plain() };
        let mut renderer = Renderer::new(gpu, scene, settings, drop)?;
        let slanting = shot([0.0, 600.0, 800.0], [0.0; 3], Vector3::y(), 0.12);
        let [near, far] =
            [256, 24].map(|side| draw(&mut renderer, &Shot { size: [side; 2], ..slanting }));
        let ratio = mean(&far?, 1) / mean(&near?, 1);
        assert!((ratio - 1.0).abs() < 0.1, "{ratio}");
        Ok(())
    });
}
