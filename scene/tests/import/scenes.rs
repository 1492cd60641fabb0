//! TOML scenes.

use crate::*;

/// `post.obj` reaches 1, 2 and 3 along x, y and z. `hill.obj` is a square plain at height 0 and
/// beside it, from x = 10, a ramp of 45 degrees over the same area, with a floor beneath both.
fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("post.obj", "v 0 0 0\nv 1 0 0\nv 0 2 3\nf 1 2 3\n");
    let tops =
        "v 0 0 0\nv 0 0 10\nv 10 0 10\nv 10 0 0\nv 20 10 10\nv 20 10 0\nf 1 2 3 4\nf 4 3 5 6\n";
    folder
        .write("hill.obj", format!("{tops}v 0 -1 0\nv 20 -1 0\nv 20 -1 10\nv 0 -1 10\nf 7 8 9 10"));
    folder
}

fn scattered(keys: &str) -> Vec<Matrix3x4<f64>> {
    let text = format!(
        "[[model]]\nname = 'hill'\nfile = 'hill.obj'\nposition = [0, 100, 0]\n\
         [[model]]\nfile = 'post.obj'\nscatter = {{ over = 'hill', {keys} }}"
    );
    let scene = folder().read("a.toml", text).scene;
    assert_eq!(scene.models.len(), 2);
    scene.instances[1..].iter().map(|instance| instance.world_from_model).collect()
}

#[test]
fn placements_scale_then_turn_then_move_and_groups_nest() {
    let folder = folder();
    let inner = "[[model]]\nfile = '../post.obj'\nscale = [2, 1, 1]\nrotation = [0, 90, 0]\n\
        position = [0, 5, 0]";
    assert_bounds(&folder.read("parts/inner.toml", inner).scene, [0.0, 5.0, -2.0], [3.0, 7.0, 0.0]);
    let outer = "[[group]]\nscale = 10\n[[group.group]]\nposition = [1, 0, 0]\n\
                 model = [{ file = 'parts\\inner.toml' }, { file = 'post.obj' }]";
    let loaded = folder.read("outer.toml", outer);
    assert_eq!((loaded.scene.models.len(), loaded.counts.triangles), (1, 2));
    assert_bounds(&loaded.scene, [10.0, 0.0, -20.0], [40.0, 70.0, 30.0]);
}

#[test]
fn a_z_up_scene_turns_its_models_camera_sun_and_smoke() {
    let text = "up = 'z'\nsun = { direction = [0, 3, 4], intensity = 2 }\n\
                camera = { eye = [0, -9, 1], target = [0, 0, 1] }\n\
                model = [{ file = 'post.obj', position = [0, 0, 10] }, { file = 'post.obj',
                    up = 'y' }]\n\
                volume = [{ plume = 7, scale = [1, 1, 5], velocity = [0, 0, 2], density = 3 }]";
    let scene = folder().read("a.toml", text).scene;
    let tips: Vec<[f64; 3]> = world_triangles(&scene).iter().map(|t| t[2].into()).collect();
    assert_eq!(tips, [[0.0, 13.0, -2.0], [0.0, 2.0, 3.0]]);
    let (sun, camera, plume) = (scene.sun.unwrap(), scene.camera.unwrap(), &scene.volumes[0]);
    assert_near(sun.direction, [0.0, 0.8, -0.6], 1e-12);
    assert_near(camera.eye.coords, [0.0, 1.0, 9.0], 0.0);
    assert_near(in_world(&plume.world_from_local, [0.0, 1.0, 0.0]), [0.0, 5.0, 0.0], 1e-12);
    assert_near(plume.velocity, [0.0, 2.0, 0.0], 0.0);
    assert_eq!((sun.intensity, camera.up, plume.medium.density), (2.0, Vector3::y(), 3.0));
    let east = read("a.toml", "sun = { elevation = 30, azimuth = 90 }").scene.sun.unwrap();
    assert_near(east.direction, [0.75f64.sqrt(), 0.5, 0.0], 1e-12);
}

#[test]
fn scattering_is_even_on_the_map_and_stands_on_the_top_of_the_terrain() {
    let places = scattered("count = 4000, scale = [0.5, 2]");
    assert_eq!(places.len(), 4000);
    for place in &places {
        assert!((place.m24 - 100.0 - (place.m14 - 10.0).max(0.0)).abs() < 1e-9);
        assert!((0.5..=2.0).contains(&place.m22) && place.m12 == 0.0);
    }
    let on_ramp = places.iter().filter(|place| place.m14 > 10.0).count();
    assert!((1880..2120).contains(&on_ramp), "{on_ramp}");
}

#[test]
fn slope_height_area_and_alignment_are_obeyed() {
    assert!(scattered("count = 200, slope = [0, 30]").iter().all(|place| place.m14 <= 10.0));
    assert!(
        scattered("count = 200, area = [0.04, 0.02]")
            .iter()
            .all(|p| p.m14 <= 0.02 && p.m34 <= 0.01)
    );
    for place in scattered("count = 200, height = [104, 105], align = 1") {
        assert!((14.0..=15.0).contains(&place.m14));
        assert_near(place.column(1).into_owned(), [-(0.5f64.sqrt()), 0.5f64.sqrt(), 0.0], 1e-9);
    }
}

#[test]
fn a_seed_gives_the_same_places_in_every_release() {
    let few = scattered("count = 3, seed = 5");
    assert_eq!(few, scattered("count = 50, seed = 5")[..3]);
    assert_ne!(few, scattered("count = 3, seed = 6"));
    // Worked out apart from the program, from the published SplitMix64.
    let text = "[[model]]\nfile = 'post.obj'\nscatter = { count = 2, area = [2, 2], seed = 5 }";
    let place = folder().read("a.toml", text).scene.instances[1].world_from_model;
    assert_near(place.column(3).into_owned(), [0.0132794076, 0.0, -0.0858178933], 1e-9);
}

#[test]
fn mistakes_get_a_line_a_column_and_the_nearest_name() {
    let folder = folder();
    let refuses = |text: &str, words: &[&str]| folder.refuses("a.toml", text, words);
    let post = "[[model]]\nfile = 'post.obj'\nname = 'post'\n";
    refuses(
        &format!("{post}  postion = [0, 0, 0]"),
        &["line 4, column 3", "did you mean \"position\""],
    );
    refuses(
        &format!("{post}scatter = {{ count = 1, slop = [0, 1] }}"),
        &["column 24", "\"slope\""],
    );
    refuses("[[modle]]", &["line 1, column 3", "\"model\""]);
    refuses("[model]\nfile = 'post.obj'", &["[[double brackets]]"]);
    refuses(
        &format!("{post}{post}scatter = {{ count = 1, over = 'pots' }}"),
        &["line 4", "\"post\"?"],
    );
    refuses(&format!("{post}position = [1, 2, 3, 4]"), &["line 4", "3 numbers"]);
    refuses(&format!("{post}position = [1, 2, nan]"), &["line 4", "finite"]);
    refuses(&format!("{post}scale = 0"), &["line 1", "singular"]);
    refuses("\n[[model]]\nfile = 'gone.obj'", &["line 2", "gone.obj"]);
    refuses("[[model]]\nfile = \"C:\\models\\a.obj\"", &["line 2", "single quotes"]);
    refuses("[[model]]\nfile = 'https://example.invalid/a.glb'", &["network address"]);
    refuses("version = 2\nweather = 'rain'", &["newer Farhaze"]);
}

#[test]
fn accents_match_however_they_were_typed() {
    let folder = folder();
    std::fs::rename(folder.0.path().join("hill.obj"), folder.0.path().join("hu\u{308}gel.obj"))
        .unwrap();
    let text = "[[model]]\nfile = 'Hügel.obj'\nname = 'hu\u{308}gel'\n\
                [[model]]\nfile = 'post.obj'\nscatter = { count = 2, over = 'hügel' }";
    assert_eq!(folder.read("a.toml", text).scene.instances.len(), 3);
}

#[test]
fn the_scenes_in_the_manual_open() {
    let folder = folder();
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/scenes.md"));
    let manual = manual.unwrap().replace("terrain.ply", "hill.obj").replace(".glb", ".obj");
    for name in ["beech.obj", "rock.obj", "tent.obj"] {
        std::fs::copy(folder.0.path().join("post.obj"), folder.0.path().join(name)).unwrap();
    }
    folder.write("smoke.vdb", volumes::FIRE);
    folder.write("fire/fire_0001.vdb", volumes::FIRE);
    let examples = manual.split("```toml").skip(1).map(|rest| rest.split("```").next().unwrap());
    let triangles: Vec<_> =
        examples.map(|text| folder.read("a.toml", text).counts.triangles).collect();
    assert_eq!(triangles, [10_002, 202_046]);
}

#[test]
fn cycles_and_explosions_are_refused() {
    let folder = folder();
    folder.write("b.toml", "[[model]]\nfile = './a.toml'");
    folder.refuses("a.toml", "[[model]]\nfile = 'b.toml'", &["b.toml", "cycle"]);
    let many = "scatter = { count = 10000, area = [1, 1] }";
    let text = format!("[[group]]\n{many}\n[[group.model]]\nfile = 'post.obj'\n{many}");
    let loaded = folder.read("0.toml", text);
    assert_eq!((loaded.scene.instances.len(), loaded.scene.placed(|_| 1)), (10_000, 100_000_000));
    // Groups lie three deep, and the level above them is flattened.
    for level in 1..=3 {
        let text = format!("[[model]]\nfile = '{}.toml'\n{many}", level - 1);
        folder.write(&format!("{level}.toml"), text);
    }
    assert_eq!(folder.read("a.toml", "[[model]]\nfile = '2.toml'").scene.groups.len(), 3);
    folder.refuses("a.toml", "[[model]]\nfile = '3.toml'", &["limit", "instances"]);
}
