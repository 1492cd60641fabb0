//! Commands that need no display.

mod folder;

use folder::{Folder, assert_fails};

/// Frames that move right, from where the square fills the middle half of the picture's height.
fn write_path(folder: &Folder, frames: i32) {
    folder.write_path(r#""fov_y": 90"#, (0..frames).map(|x| [[x, 0, 2], [x, 0, 0]]));
}

#[test]
fn a_path_renders_to_numbered_pictures_with_statistics_and_a_trace() {
    let folder = Folder::default();
    write_path(&folder, 2);
    folder.succeed("render red.obj --validate --view albedo --lod off --samples 4 --size 33x16 --camera path.json -o new/####.exr --stats stats.json --trace trace.json");
    for (frame, left) in [(0, 12), (1, 8)] {
        let image = exr::prelude::read_first_rgba_layer_from_file(
            folder.file(format!("new/000{frame}.exr")),
            |size, _| vec![vec![[0.0; 4]; size.x()]; size.y()],
            |rows, at, pixel: (f32, f32, f32, f32)| rows[at.y()][at.x()] = pixel.into(),
        );
        let rows = image.unwrap().layer_data.channel_data.pixels;
        assert_eq!((rows[0].len(), rows.len()), (33, 16));
        assert_eq!((rows[3][left + 1], rows[4][left - 1]), ([0.0; 4], [0.0; 4]));
        for (pixel, coverage) in
            [(rows[4][left], 0.5), (rows[4][left + 1], 1.0), (rows[4][left + 8], 0.5)]
        {
            let is_near = |channel: usize| (pixel[channel] - coverage).abs() < 0.01;
            assert!(is_near(0) && is_near(3) && pixel[1] == 0.0, "{pixel:?}");
        }
    }
    let frames = &folder.json("stats.json")["frames"];
    assert_eq!((frames.as_array().unwrap().len(), &frames[1]["triangles"]), (2, &2.into()));
    assert!(frames[1]["ms"].as_f64() >= frames[1]["passes"]["octree/draw"].as_f64());
    let trace = folder.json("trace.json");
    for name in ["read", "frame 1", "octree/draw", "write"] {
        assert!(
            trace.as_array().unwrap().iter().any(|event| event["name"] == name),
            "no {name} in {trace}"
        );
    }
}

#[test]
fn part_of_a_path_has_the_pixels_of_the_whole() {
    let folder = Folder::default();
    write_path(&folder, 3);
    let render = "render red.obj --validate --time 100 --size 48x27 --camera path.json";
    folder.succeed(&format!("{render} -o whole####.png"));
    folder.succeed(&format!("{render} -o part####.png --frames 2..100"));
    assert!(!folder.file("part0001.png").exists());
    assert_eq!(folder.picture("part0002.png"), folder.picture("whole0002.png"));
    assert_ne!(folder.picture("whole0001.png"), folder.picture("whole0002.png"));
}

#[test]
fn the_default_camera_shows_everything_and_a_png_has_straight_alpha() {
    let folder = Folder::default();
    folder.succeed("render red.obj --validate --view albedo --size 20x40 -o out.PNG");
    let picture = folder.picture("out.PNG");
    let shown: Vec<_> = picture.enumerate_pixels().filter(|(.., pixel)| pixel[3] > 0).collect();
    assert!(shown.len() > 100 && shown.iter().any(|(.., pixel)| pixel[3] < 255));
    assert!(shown.iter().all(|(_, y, pixel)| (1..39).contains(y) && pixel.0[..3] == [255, 0, 0]));
}

#[test]
fn both_marchers_give_one_picture() {
    let folder = Folder::default();
    let [compute, fragment] = ["compute", "fragment"].map(|marcher| {
        let options = "--validate --lod classic --view albedo --size 24x24 --stats stats.json";
        folder.succeed(&format!("render demo:tree:1000 {options} --marcher {marcher} -o out.png"));
        assert!(folder.json("stats.json")["frames"][0]["cubes"].as_u64() > Some(0));
        folder.picture("out.png")
    });
    assert!(compute.iter().zip(fragment.iter()).all(|(a, b)| a.abs_diff(*b) <= 1));
}

#[test]
fn a_wrong_command_line_exits_with_2() {
    let folder = Folder::default();
    write_path(&folder, 2);
    for (words, cause) in [
        ("-o a.jpg", ".png or .exr"),
        ("-o a.png --size 0x5", "1280x720"),
        ("-o a.png --fps 0", "above zero"),
        ("-o a.png --depth 3", "--view transmittance"),
        ("-o a.png --samples 4", "--lod off"),
        ("-o a.png --camera path.json", "####"),
        ("-o a.png --camera path.json --frames 2..", "ends at frame 1"),
        ("-o z.png --stats new/../z.png", "two outputs"),
        ("-o ####.png --camera path.json --plot 1,1 --trace 0001.svg", "two outputs"),
        ("-o ####.png --camera path.json --stats ./path.json", "overwritten"),
    ] {
        folder.fail(&format!("render red.obj {words}"), 2, &[cause]);
    }
    folder.fail("red.obj --trace red.obj", 2, &["overwritten"]);
    assert_eq!(folder.file("").read_dir().unwrap().count(), 2, "nothing was written");
}

#[test]
fn an_output_never_replaces_its_models_texture() {
    let folder = Folder::default();
    image::RgbImage::new(1, 1).save(folder.file("chair.png")).unwrap();
    folder.write("chair.mtl", "newmtl wood\nmap_Kd chair.png\n");
    folder
        .write("chair.obj", "mtllib chair.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl wood\nf 1 2 3\n");
    for outputs in ["-o chair.png", "-o a.png --trace chair.png", "-o a.png --stats chair.png"] {
        folder.fail(&format!("render chair.obj {outputs}"), 2, &["chair.png", "overwritten"]);
    }
    assert_eq!(folder.picture("chair.png").dimensions(), (1, 1));
}

#[test]
fn any_other_failure_exits_with_1_and_names_its_cause() {
    let folder = Folder::default();
    folder.write("cut.json", r#"{"frames": [{"eye": [0, 0"#);
    folder.fail("render absent.glb -o a.png", 1, &["absent.glb"]);
    folder.fail("absent.glb", 1, &["absent.glb"]);
    folder.fail("render red.obj -o a.png --camera cut.json", 1, &["cut.json", "line 1"]);
    folder.fail("render red.obj -o a.png --device nonesuch", 1, &["nonesuch", "0 is"]);
    folder.fail("render red.obj --view albedo --size 8x8 -o red.obj/a.png", 1, &["red.obj/a.png"]);
    if cfg!(target_os = "linux") {
        folder.fail("red.obj", 1, &["farhaze render"]);
    }
}

#[test]
fn with_no_driver_info_works_and_the_rest_says_what_to_install() {
    let folder = Folder::default();
    let driverless = |words| {
        let mut command = folder.command(words);
        command.env("VK_ICD_FILENAMES", "absent.json").env("VK_DRIVER_FILES", "absent.json");
        command
    };
    assert!(driverless("info red.obj --json").output().unwrap().status.success());
    assert_fails(driverless("render red.obj -o a.png"), 1, &["mesa-vulkan-drivers"]);
    assert_fails(driverless("devices"), 1, &["mesa-vulkan-drivers"]);
    assert!(folder.succeed("devices").contains("usable, and the default"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_loader_that_cannot_be_opened_is_named() {
    let folder = Folder::default();
    folder.write("libvulkan.so.1", "");
    let mut command = folder.command("render red.obj -o a.png");
    command.env("LD_LIBRARY_PATH", ".");
    assert_fails(command, 1, &["no Vulkan loader", "libvulkan1"]);
}

#[test]
fn help_has_examples_and_completions_have_options() {
    let folder = Folder::default();
    assert!(folder.succeed("--help").contains("farhaze render scene.toml"));
    assert!(folder.succeed("completions zsh").contains("--capture-frame"));
}
