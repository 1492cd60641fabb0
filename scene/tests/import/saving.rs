//! What holds for every format, however a file was saved.

use std::io::Write;

use farhaze_scene::import::{self, Options, Up};
use farhaze_scene::{ErrorKind, Loaded, samples};

use crate::{Folder, assert_bounds, assert_warns, read, refuses, sample_bytes, written};

fn summary(loaded: &Loaded) -> impl PartialEq + std::fmt::Debug + use<> {
    (loaded.counts, loaded.scene.bounds(), loaded.undrawn, loaded.warnings.len())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

#[test]
fn every_sample_reads_back_under_any_name_and_gzipped() {
    for sample in &samples::ALL {
        // Large enough to cross the edge of the readers' window.
        let (name, bytes, counts) = written(sample, 20_000);
        let plain = read(&name, &bytes);
        assert_eq!((plain.counts, plain.warnings.len()), (counts, 0), "{}", sample.format);
        let odd_name = format!("Größe ❤/{}.GZ", name.to_uppercase());
        assert_eq!(summary(&read(&odd_name, gzip(&bytes))), summary(&plain), "{}", sample.format);
    }
}

#[test]
fn line_endings_marks_and_blank_lines_change_nothing() {
    for sample in &samples::ALL {
        let (name, bytes, _) = written(sample, 8_000);
        let Some(text) = String::from_utf8(bytes).ok() else { continue };
        let wide = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let mut variants = vec![
            text.replace('\n', "\r\n").into_bytes(),
            format!("\u{feff}{text}").into_bytes(),
            format!("{text}\n\n \n").into_bytes(),
            text.trim_end().into(),
            wide,
        ];
        // TOML forbids a lone carriage return.
        variants.extend((sample.extension != "toml").then(|| text.replace('\n', "\r").into()));
        let expected = summary(&read(&name, &text));
        for (index, variant) in variants.iter().enumerate() {
            assert_eq!(summary(&read(&name, variant)), expected, "{} {index}", sample.format);
        }
    }
}

#[test]
fn a_file_cut_short_is_refused() {
    for sample in samples::ALL.iter().filter(|sample| !["obj", "toml"].contains(&sample.extension))
    {
        let (name, bytes, _) = written(sample, 2_000);
        let mut cut = bytes.len() * 3 / 4;
        // Between two lines, a list of atoms is whole.
        cut = bytes[..cut].iter().rposition(|&byte| byte == b'\n').map_or(cut, |end| end + 33);
        refuses(&name, &bytes[..cut], &["truncated"]);
    }
    refuses("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1", &["line 3", "truncated"]);
    refuses("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2", &["truncated"]);
    refuses("a.pdb.gz", &gzip(&sample_bytes("PDB", 100))[..200], &["truncated"]);
}

#[test]
fn a_file_of_another_kind_is_refused() {
    let page = "<!DOCTYPE html>\n<html><body>Sign in to download this file</body></html>\n";
    for sample in &samples::ALL {
        refuses(&format!("page.{}", sample.extension), page, &[]);
    }
    refuses("a.fbx", page, &["unknown kind", ".glb"]);
    refuses("a.glb", "version https://git-lfs.github.com/spec/v1\n", &["git lfs pull"]);
    let missing = import::load(&["no such folder/tree.glb"], &Options::default()).unwrap_err();
    assert!(missing.to_string().starts_with("no such folder/tree.glb: "));
    assert_eq!(missing.kind(), ErrorKind::Io(std::io::ErrorKind::NotFound));
}

#[test]
fn a_valid_file_with_nothing_in_it_warns() {
    let empty = [
        ("a.gltf", r#"{"asset": {"version": "2.0"}}"#),
        ("a.obj", "# nothing\n"),
        ("a.ply", "ply\nformat ascii 1.0\nelement vertex 0\nend_header\n"),
        ("a.stl", "solid a\nendsolid a\n"),
        ("a.pdb", "END\n"),
        ("a.toml", ""),
    ];
    for (name, text) in empty {
        let loaded = read(name, text);
        assert!(loaded.scene.bounds().is_none());
        assert_warns(&loaded, &[name, "nothing to draw"]);
    }
}

#[test]
fn inputs_share_one_world_and_turn_only_when_asked() {
    let folder = Folder::new();
    let first = folder.write("a.obj", "v 0 0 0\nv 1 0 0\nv 0 2 3\nf 1 2 3\n");
    let second = folder.write("b.obj", "v 0 0 0\nv -4 0 0\nv 0 1 1\nf 1 2 3\n");
    let inputs = [&first, &second, &first];
    let loaded = import::load(&inputs, &Options::default()).unwrap();
    assert_eq!((loaded.scene.models.len(), loaded.counts.triangles), (2, 3));
    assert_bounds(&loaded.scene, [-4.0, 0.0, 0.0], [1.0, 2.0, 3.0]);
    let turned = import::load(&inputs, &Options { up: Up::Z, ..Options::default() }).unwrap();
    assert_bounds(&turned.scene, [-4.0, 0.0, -2.0], [1.0, 3.0, 0.0]);
}

#[test]
fn the_files_that_a_load_needed_are_listed_even_if_it_fails() {
    let folder = Folder::new();
    let library = folder.write("a.mtl", "newmtl a\n");
    let model = folder.write("a.obj", "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
    let scene = folder.write("a.toml", "model = [{ file = 'a.obj' }, { file = 'b.obj' }]");
    let files = import::load(&[&scene], &Options::default()).unwrap_err().files;
    assert_eq!(files, [library, model, scene.clone(), scene.with_file_name("b.obj")]);

    let frame = folder.write("smoke_0001.vdb", crate::volumes::FIRE);
    let sequence = frame.with_file_name("smoke_####.vdb");
    assert!(import::load(&[sequence], &Options::default()).unwrap().files.contains(&frame));
}
