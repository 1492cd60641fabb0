//! OpenVDB. The library itself wrote the files in `data`, by `data/write.py`.

use std::io::Read;

use farhaze_scene::VolumeSource;
use farhaze_smoke::{Grid, VolumeData};

use crate::*;

pub const FIRE: &[u8] = include_bytes!("data/fire.vdb.gz");
const TWINS: &[u8] = include_bytes!("data/twins.vdb.gz");
const BALL: &[u8] = include_bytes!("data/ball.vdb.gz");
const EMPTY: &[u8] = include_bytes!("data/empty.vdb.gz");
const VELOCITY: &[u8] = include_bytes!("data/velocity.vdb.gz");

pub fn unzipped(packed: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(packed).read_to_end(&mut bytes).unwrap();
    bytes
}

fn still(loaded: &Loaded, index: usize) -> &VolumeData {
    match &loaded.scene.volumes[index].source {
        VolumeSource::Still(data) => data,
        other => panic!("{other:?}"),
    }
}

fn voxel<T: Copy + Default>(grid: &Grid<T>, at: [i32; 3]) -> T {
    let [x, y, z] = at.map(|c| c.rem_euclid(8) as usize);
    grid.blocks.get(&at.map(|c| c.div_euclid(8))).map_or(T::default(), |b| b[x + 8 * y + 64 * z])
}

#[test]
fn density_color_and_flame_arrive_with_their_transform() {
    let loaded = read("fire.vdb", unzipped(FIRE));
    assert_eq!((loaded.counts.active_voxels, loaded.warnings.len()), (8 * 8 * 9 + 512, 0));
    let VolumeData { density, color: Some(color), heat: Some(heat) } = still(&loaded, 0) else {
        panic!("a grid is missing");
    };
    for [x, y, z] in (0..8 * 8 * 9).map(|i| [i % 8, i / 8 % 8, i / 64]) {
        assert_eq!(voxel(density, [x, y, z]), (1 + x + 10 * y + 100 * z) as f32);
    }
    assert_eq!([[0, 0, 9], [15, 0, 0], [23, 7, 7]].map(|at| voxel(density, at)), [0.0, 0.0, 0.5]);
    assert_near(in_world(&density.local_from_index, [1.0, 2.0, 3.0]), [14.0, 26.0, 42.0], 0.0);
    assert_bounds(&loaded.scene, [7.0, 17.0, 26.0], [66.0, 44.0, 66.0]);
    assert_eq!(voxel(color, [1, 2, 3]), [0.0, 0.25, 1.0]);
    assert_eq!([voxel(color, [0; 3]), voxel(color, [23, 7, 7])], [[1.0, 0.5, 0.25]; 2]);
    assert_eq!([voxel(heat, [1; 3]), voxel(heat, [2; 3])], [0.75, 0.0]);
}

#[test]
fn every_compression_gives_the_same_voxels() {
    let plain = read("a.vdb", sample_bytes("OpenVDB, plain", 5000));
    for format in ["OpenVDB, zip", "OpenVDB, Blosc"] {
        let packed = read("a.vdb", sample_bytes(format, 5000));
        assert!(still(&packed, 0).density.blocks == still(&plain, 0).density.blocks);
    }
    assert_eq!(
        (still(&plain, 0).density.blocks.len(), voxel(&still(&plain, 0).density, [0; 3])),
        (10, 4.0)
    );
}

#[test]
fn grids_of_one_name_all_show_and_bad_voxels_are_counted() {
    let loaded = read("twins.vdb", TWINS);
    assert_eq!(loaded.counts.active_voxels, 11 + 8 + 8);
    assert_eq!([0, 1, 2].map(|i| voxel(&still(&loaded, i).density, [1; 3])), [1.0, 2.0, 2.0]);
    assert_eq!(still(&loaded, 2).density.local_from_index.m11, 0.5);
    assert_warns(&loaded, &["NaN, infinite or negative", ": 3"]);
    assert_eq!([-3, -2, -1].map(|x| voxel(&still(&loaded, 0).density, [x, 0, 0])), [0.0; 3]);
}

#[test]
fn a_level_set_is_solid_fog_of_its_own_volume() {
    let loaded = read("ball.vdb", BALL);
    let grid = &still(&loaded, 0).density;
    let inside = voxel(grid, [0; 3]);
    let voxels = grid.blocks.values().flat_map(|block| block.iter()).sum::<f32>() / inside;
    let ball = 4.0 / 3.0 * std::f32::consts::PI * 12.0f32.powi(3);
    assert!(inside == 4.0 && (voxels / ball - 1.0).abs() < 0.01, "{inside} {voxels}");
}

#[test]
fn a_grid_can_be_chosen_and_errors_list_the_choices() {
    let folder = Folder::new();
    let with = |grid: &str| Options { grid: Some(grid.into()), ..Options::default() };
    assert_eq!(folder.read_with("fire.vdb", FIRE, &with("flame")).counts.active_voxels, 8);
    let error = import::load(&[folder.write("fire.vdb", FIRE)], &with("soot")).unwrap_err();
    assert!(format!("{error:#}").contains("\"density\" (float), \"Cd\" (vec3s)"), "{error:#}");
    refuses("a.vdb", VELOCITY, &["no scalar grid", "\"vel\" (vec3s)"]);

    let mut flat = sample_bytes("OpenVDB, plain", 1);
    let scale = flat.windows(8).position(|bytes| bytes == b"ScaleMap").unwrap() + 8;
    flat[scale..scale + 8].fill(0);
    refuses("a.vdb", flat, &["singular", "\"density\" (float)"]);
}

#[test]
fn a_sequence_plays_in_numeric_order_and_may_have_empty_frames() {
    let folder = Folder::new();
    assert_warns(&folder.read("smoke_0999.vdb", EMPTY), &["nothing to draw"]);
    folder.write("smoke_1000.vdb", FIRE);
    folder.write("smoke_2000.vdb", &FIRE[..100]);
    folder.write("smoke_10000.vdb", BALL);
    folder.write("smoke_old.vdb", TWINS);
    folder.write("smoke_0998.vdb", EMPTY);
    let loaded = folder.read("a.toml", "[[volume]]\nfile = 'smoke_####.vdb'\nfps = 30");
    assert_warns(&loaded, &["frame 2000 follows frame 1000"]);
    let [volume] = &loaded.scene.volumes[..] else { panic!("not one volume") };
    let VolumeSource::Sequence(sequence) = &volume.source else { panic!("not a sequence") };
    assert_eq!((sequence.frame_count(), sequence.frames_per_second()), (5, 30.0));
    let center = |frame| voxel(&sequence.load(frame).unwrap().density, [0; 3]);
    assert_eq!([0, 1, 2, 4].map(center), [0.0, 0.0, 1.0, 4.0]);
    assert!(format!("{:#}", sequence.load(3).unwrap_err()).contains("smoke_2000.vdb"));
    assert_bounds(&loaded.scene, [-3.25; 3], [66.0, 44.0, 66.0]);
    folder.refuses("b.toml", "[[volume]]\nfile = 'fog_####.vdb'", &["fog_####.vdb", "no file"]);
}
