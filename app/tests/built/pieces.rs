//! Meshes that are cut up to be built.

use farhaze_scene::{Scene, ungroup};
use nalgebra::Vector3;

use crate::folder::Folder;
use crate::{build, load, write_sample};

/// The bits of a position in the world, and a colour.
type Corner = ([u64; 3], Option<[u8; 4]>);

/// Every triangle, in order.
fn triangles(scene: &Scene) -> Vec<[Corner; 3]> {
    let mut all = Vec::new();
    for instance in ungroup(&scene.groups, &scene.instances) {
        for mesh in &scene.models[instance.prototype as usize].meshes {
            let corner = |index: u32| {
                let position = Vector3::from(mesh.positions[index as usize]).cast().push(1.0);
                let placed: [f64; 3] = (instance.world_from_model * position).into();
                (placed.map(f64::to_bits), mesh.colors.get(index as usize).copied())
            };
            all.extend(mesh.triangles.iter().map(|triangle| triangle.map(corner)));
        }
    }
    all.sort_unstable();
    all
}

#[test]
fn pieces_hold_every_triangle_once_and_are_compact() {
    let folder = Folder::default();
    for (name, format) in
        [("a.ply", "PLY, binary"), ("b.ply", "PLY, text"), ("c.stl", "STL, binary")]
    {
        write_sample(&folder, name, format, 12_000);
        build(&folder.file(name), &folder.file("cut.fhz"), 4000);
        let [whole, cut] = [name, "cut.fhz"].map(|name| load(&folder.file(name)).unwrap());
        assert!(triangles(&cut) == triangles(&whole), "{format}");
        let vertices =
            |scene: &Scene| scene.models.iter().map(|m| m.meshes[0].positions.len()).sum::<usize>();
        assert!(cut.models.len() == 3 && vertices(&cut) < vertices(&whole) * 21 / 20, "{format}");
    }
}

#[test]
fn a_truncated_mesh_is_refused_by_name() {
    let folder = Folder::default();
    write_sample(&folder, "hills.ply", "PLY, binary", 12_000);
    let bytes = std::fs::read(folder.file("hills.ply")).unwrap();
    folder.write("hills.ply", &bytes[..bytes.len() - 9]);
    folder.fail("build hills.ply --piece 1000 -o hills.fhz", 1, &["hills.ply", "truncated"]);
}

#[test]
fn no_crack_opens_between_simplified_pieces() {
    let folder = Folder::default();
    write_sample(&folder, "hills.stl", "STL, binary", 80_000);
    folder.succeed("build hills.stl --piece 20000 -o hills.fhz");
    folder.write_path(
        r#""up": [0, 0, 1], "fov_y": 20"#,
        [70, 150].map(|y| [[33, y, 33], [33, 0, 33]]),
    );
    folder.succeed(
        "render hills.fhz --view lod --size 192x192 --camera path.json -o ####.png --stats s.json",
    );
    assert!(folder.json("s.json")["frames"][1]["triangles"].as_u64().unwrap() < 20_000);
    for name in ["0000.png", "0001.png"] {
        assert!(folder.picture(name).pixels().all(|pixel| pixel.0 == [255, 0, 0, 255]), "{name}");
    }
}
