//! `farhaze build`, and `.fhz` files as inputs.

mod commands;
#[path = "../folder/mod.rs"]
mod folder;
mod fuzz;
mod pieces;

use std::path::Path;

use farhaze_render::build::DEFAULT_PIECE;
use farhaze_scene::fhz::unpacked;
use farhaze_scene::{Scene, VolumeSource, import, samples};
use farhaze_smoke::VolumeData;

use self::folder::Folder;

/// Every kind of thing that a scene holds, from the files of [`write_inputs`].
const SCENE: &str = r#"
sun = { elevation = 31, azimuth = 200 }
camera = { eye = [0.1, 0.3, 9], target = [0, 0, 0], fov_y = 40 }

[[model]]
file = "red.obj"
position = [-2, 1.5, 0]

[[model]]
file = "tiled.obj"
position = [0.5, 1.5, 0]

[[model]]
file = "atoms.pdb"
position = [2, 1, 0]
scale = 0.3

[[group]]
position = [0, -1, -3]
scatter = { count = 3, area = [5, 1] }

[[group.model]]
file = "hills.ply"

[[volume]]
file = "smoke_0.vdb"
position = [-3, -2.5, 0]
scale = 0.5
color = [1, 0.5, 0.2]

[[volume]]
file = "smoke_####.vdb"
position = [0, -2.5, 0]
scale = 0.5
fps = 12

[[volume]]
plume = 3
position = [2.5, -2.5, 0]
"#;

fn write_sample(folder: &Folder, name: &str, format: &str, items: usize) {
    let (sample, mut bytes) = (samples::ALL.iter().find(|s| s.format == format), Vec::new());
    (sample.unwrap().write)(items, &mut bytes).unwrap();
    folder.write(name, bytes);
}

fn write_inputs() -> Folder {
    let folder = Folder::default();
    let tiles = image::RgbImage::from_fn(2, 2, |x, y| [0, 255 * x as u8, 255 * y as u8].into());
    tiles.save(folder.file("tiles.png")).unwrap();
    folder.write("tiled.mtl", "newmtl tiles\nKd 1 1 1\nmap_Kd -clamp on tiles.png\n");
    let corners = "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n";
    folder.write(
        "tiled.obj",
        format!("mtllib tiled.mtl\n{corners}usemtl tiles\nf 1/1 2/2 3/3 4/4\n"),
    );
    write_sample(&folder, "atoms.pdb", "PDB", 4);
    write_sample(&folder, "hills.ply", "PLY, binary", 8);
    write_sample(&folder, "smoke_0.vdb", "OpenVDB, plain", 500);
    write_sample(&folder, "smoke_1.vdb", "OpenVDB, plain", 4000);
    folder.write("scene.toml", SCENE);
    folder
}

fn build(input: &Path, output: &Path, piece: u32) -> Vec<u8> {
    farhaze_render::build::build(&[input], &Default::default(), output, piece, drop).unwrap();
    std::fs::read(output).unwrap()
}

fn load(input: &Path) -> Result<Scene, farhaze_scene::Error> {
    unpacked(import::load(&[input], &import::Options::default())?.scene)
}

/// Everything in a scene, as text that does not depend on the order of a hash map.
fn describe(scene: &Scene) -> Vec<String> {
    let grids = |data: &VolumeData| {
        let mut blocks: Vec<_> = data.density.blocks.iter().collect();
        blocks.sort_by_key(|block| block.0);
        format!("{blocks:?} {:?} {:?} {:?}", data.density.local_from_index, data.color, data.heat)
    };
    let Scene { models, groups, instances, volumes, sun, camera, built: _ } = scene;
    let mut lines = vec![format!("{models:?} {groups:?} {instances:?} {sun:?} {camera:?}")];
    for mut volume in volumes.iter().cloned() {
        match std::mem::replace(&mut volume.source, VolumeSource::Plume { seed: 0 }) {
            VolumeSource::Still(data) => lines.push(grids(&data)),
            VolumeSource::Plume { seed } => lines.push(seed.to_string()),
            VolumeSource::Sequence(frames) => {
                lines.extend((0..frames.frame_count()).map(|i| grids(&frames.load(i).unwrap())));
                lines.push(format!("{} {:?}", frames.frames_per_second(), frames.bounds()));
            }
        }
        lines.push(format!("{volume:?}"));
    }
    lines
}

#[test]
fn a_file_holds_the_whole_scene_and_is_the_same_however_it_is_built() {
    let folder = write_inputs();
    let [scene, first, second] = ["scene.toml", "first.fhz", "second.fhz"].map(|n| folder.file(n));
    let bytes = build(&scene, &first, DEFAULT_PIECE);
    assert!(describe(&load(&first).unwrap()) == describe(&load(&scene).unwrap()));
    let threads = rayon::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
    assert!(threads.install(|| build(&scene, &second, 1000)) == bytes);
    assert!(build(&first, &first, DEFAULT_PIECE) == bytes);
    assert_eq!(folder.succeed("info --json first.fhz"), folder.succeed("info --json scene.toml"));
}

#[test]
fn a_large_volume_gets_a_preview_and_is_kept_whole() {
    let folder = Folder::default();
    write_sample(&folder, "cloud.vdb", "OpenVDB, plain", 2_500_000);
    let [input, file] = ["cloud.vdb", "cloud.fhz"].map(|name| folder.file(name));
    let bytes = build(&input, &file, DEFAULT_PIECE);
    let (stored, original) = (load(&file).unwrap(), load(&input).unwrap());
    let (VolumeSource::Sequence(frames), VolumeSource::Still(data)) =
        (&stored.volumes[0].source, &original.volumes[0].source)
    else {
        panic!("it is not read in the background");
    };
    assert!(frames.load(0).unwrap().density.blocks == data.density.blocks);
    assert!(
        4 * frames.preview().unwrap().unwrap().density.blocks.len() < data.density.blocks.len()
    );
    assert_eq!(stored.bounds(), original.bounds());
    assert!(build(&file, &file, DEFAULT_PIECE) == bytes);
}

#[test]
fn groups_stay_groups() {
    let folder = Folder::default();
    let inner = "[[group.model]]\nfile = \"red.obj\"\nscatter = { count = 600, area = [90, 90] }";
    folder.write(
        "many.toml",
        format!("[[group]]\nscatter = {{ count = 600, area = [9e3, 9e3] }}\n{inner}"),
    );
    let [scene, file] = ["many.toml", "many.fhz"].map(|name| folder.file(name));
    build(&scene, &file, DEFAULT_PIECE);
    let (stored, original) = (load(&file).unwrap(), load(&scene).unwrap());
    assert!(stored.groups.len() == 1 && describe(&stored) == describe(&original));
    for input in ["fhz", "toml"] {
        folder.succeed(&format!("render many.{input} --view albedo --size 48x27 -o {input}.png"));
    }
    commands::assert_alike(&folder, "fhz.png", "toml.png");
}
