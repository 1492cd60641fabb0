//! What a user sees of built files.

use std::fs;

use crate::folder::Folder;
use crate::{describe, load, write_inputs, write_sample};

/// `SCENE`, as the first release built it. Never replace this file: add one for each new version.
pub const VERSION_1: &[u8] = include_bytes!("data/version-1.fhz");

const VIEW: &str = "--view albedo --size 96x72";

pub fn assert_alike(folder: &Folder, first: &str, second: &str) {
    let (a, b) = (folder.picture(first), folder.picture(second));
    assert!(a.pixels().any(|pixel| pixel != a.get_pixel(0, 0)), "{first} is blank");
    let worst = a.iter().zip(b.iter()).map(|(a, b)| a.abs_diff(*b)).max();
    assert!(worst <= Some(3), "{first} and {second} differ by {worst:?}");
}

#[test]
fn the_first_releases_file_still_opens_and_shows_its_scene() {
    let folder = write_inputs();
    folder.write("old.fhz", VERSION_1);
    let old = load(&folder.file("old.fhz")).unwrap();
    assert_eq!((old.models.len(), old.instances.len(), old.volumes.len()), (4, 7, 3));
    assert_eq!(old.models[0].meshes[0].positions[2], [1.0, 1.0, 0.0]);
    folder.succeed("build old.fhz -o new.fhz");
    assert!(describe(&load(&folder.file("new.fhz")).unwrap()) == describe(&old));
    let frames = [[0, 0, 9], [5, 4, 30], [0, 0, 900]].map(|[x, y, z]| [[x, y, z], [x, y, 0]]);
    folder.write_path(r#""fov_y": 40"#, frames);
    for input in ["old", "new"] {
        folder.succeed(&format!("render {input}.fhz {VIEW} --camera path.json -o {input}####.png"));
    }
    for frame in 0..frames.len() {
        assert_alike(&folder, &format!("old000{frame}.png"), &format!("new000{frame}.png"));
    }
    let picture = folder.picture("old0000.png");
    assert_eq!(picture.get_pixel(26, 19).0, [255, 0, 0, 255]);
    assert_eq!(picture.get_pixel(61, 27).0, [0, 255, 255, 255]);

    // Beside another model, its own are read and baked.
    folder.succeed(&format!("render old.fhz red.obj {VIEW} -o both.png"));
    let both = folder.picture("both.png");
    assert_eq!([both.get_pixel(26, 19), both.get_pixel(48, 36)], [picture.get_pixel(26, 19); 2]);
}

#[test]
fn a_small_budget_gives_the_same_lit_pictures() {
    let folder = Folder::default();
    write_sample(&folder, "hills.ply", "PLY, binary", 150_000);
    folder.write_path(r#""fov_y": 30"#, [20, 21, 70].map(|x| [[x, 9, 20], [x, 0, 26]]));
    folder.succeed("build hills.ply -o hills.fhz");
    let render = "render --validate --size 64x36 --camera path.json --sun 100,15";
    folder.succeed(&format!("{render} hills.ply -o whole####.png --stats whole.json"));
    let bytes = |stats: &str| folder.json(stats)["frames"][2]["resident_bytes"].as_u64().unwrap();
    assert!(bytes("whole.json") > 8 << 20);
    for input in ["fhz", "ply"] {
        folder.succeed(&format!(
            "{render} hills.{input} --memory 6 -o {input}####.png --stats s.json"
        ));
        assert!(bytes("s.json") <= 6 << 20);
        for frame in 0..3 {
            let [whole, streamed] = ["whole", input].map(|name| format!("{name}000{frame}.png"));
            assert_alike(&folder, &whole, &streamed);
        }
    }
    folder.write(
        "ground.toml",
        "[[ground]]\nsize = [1, 1]\nscatter = { count = 20000, area = [9, 9] }",
    );
    folder.fail("render ground.toml --memory 1 --size 8x8 -o off.png", 1, &["needs --memory"]);
    folder.fail("render hills.fhz --memory 1 --lod off --size 8x8 -o off.png", 1, &["--memory"]);
}

#[test]
fn a_bad_file_is_called_what_it_is() {
    let folder = Folder::default();
    let changed =
        |at: usize| [&VERSION_1[..at], &[VERSION_1[at] + 1], &VERSION_1[at + 1..]].concat();
    for (bytes, fault) in [
        (VERSION_1[..VERSION_1.len() - 1].to_vec(), "truncated"),
        (changed(70), "damaged"),
        (changed(8), "newer"),
        (b"solid cube".to_vec(), "not an .fhz"),
    ] {
        folder.write("bad.fhz", bytes);
        folder.fail("info bad.fhz", 1, &["bad.fhz", fault]);
        folder.fail("render bad.fhz -o bad.png", 1, &["bad.fhz", fault]);
    }
}

#[test]
fn a_failed_build_leaves_the_old_file_and_nothing_else() {
    let folder = Folder::default();
    folder.fail("build red.obj -o red.obj", 2, &["red.obj", ".fhz"]);
    folder.succeed("build red.obj -o out/red.fhz");
    folder.write("wood.toml", "model = [{ file = 'out/red.fhz', scale = 2 }]");
    folder.fail("build wood.toml -o out/red.fhz", 2, &["red.fhz", "overwritten"]);
    let old = fs::read(folder.file("out/red.fhz")).unwrap();
    let names = || fs::read_dir(folder.file("out")).unwrap().map(|file| file.unwrap().file_name());

    // A limit on the size of files first kills it, and then acts as a full disk does.
    write_sample(&folder, "hills.ply", "PLY, binary", 2000);
    for (signal, files) in [("", 2), ("trap '' XFSZ;", 1)] {
        let script = format!(
            "{signal} ulimit -c 0; ulimit -f 8; exec \"$0\" build hills.ply -o out/red.fhz"
        );
        let mut shell = std::process::Command::new("sh");
        shell.arg("-c").arg(script).arg(folder.command("").get_program());
        let output = shell.current_dir(folder.file("")).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        let says_why = files == 2 || message.contains("cannot write out/red.fhz");
        assert!(!output.status.success() && says_why, "{message}");
        assert_eq!(names().count(), files);
        assert!(fs::read(folder.file("out/red.fhz")).unwrap() == old);
    }
}

#[test]
fn the_benchmarks_run_and_the_flight_keeps_its_budget_with_no_hole() {
    let results = Folder::default().succeed("bench streaming build import --quick --json");
    let suites = &serde_json::from_str::<serde_json::Value>(&results).unwrap()["suites"];
    let flight = &suites["streaming"][0]["rows"][1];
    assert!(flight["most MiB"].as_f64().unwrap() <= flight["budget MiB"].as_f64().unwrap());
    assert_eq!(flight["holes"], 0);
    assert_eq!(suites["build"][0]["rows"].as_array().unwrap().len(), 3);
    let formats = suites["import"][0]["rows"].as_array().unwrap();
    assert_eq!(formats.len(), 2 * farhaze_scene::samples::ALL.len());
    assert!(formats.iter().all(|row| row["MB/s"].as_f64().unwrap() > 0.0));
}
