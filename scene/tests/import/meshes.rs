//! OBJ, MTL, PLY and STL.

use farhaze_octree::{AlphaMode, Wrap};

use crate::*;

pub const LEAF_OBJ: &str = "mtllib my leaf.mtl\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0.25\n\
    vn 0 0 2\nusemtl oak leaf\nf -4/1/1 -3/-1/1 \\\n -2/1/1 -1/1/1 # a quad\n";
pub const LEAF_MTL: &str = "newmtl\toak leaf\t\nKd 0.5\nTr 1\nNs 30\nd 1\n\
    map_Kd -s 2 2 -clamp on .\\Maps\\oak leaf.PNG\nmap_d maps/mask.png\n";
pub const TEXTURED_PLY: &str = "ply\nformat ascii 1.0\ncomment TextureFile scan.png\n\
    element vertex 4\nproperty double x\nproperty double y\nproperty double z\n\
    element face 2\nproperty list uchar int vertex_index\nproperty list uchar float texcoord\n\
    property uchar red\nproperty uchar green\nproperty uchar blue\nend_header\n\
    0 0 0\n1 0 0\n1 1 0\n0 1 0\n3 0 1 2 6 0 0 1 0 1 1 255 0 0\n3 0 2 3 6 0 0 0.5 1 0 1 0 0 255\n";

#[test]
fn all_mesh_formats_give_the_same_triangles() {
    let triangles = |name, format| world_triangles(&read(name, sample_bytes(format, 200)).scene);
    let expected = triangles("a.ply", "PLY, binary");
    assert_eq!(expected.len(), 200);
    let others = [
        ("a.ply", "PLY, text"),
        ("a.stl", "STL, binary"),
        ("a.stl", "STL, text"),
        ("a.obj", "OBJ"),
    ];
    for (name, format) in others {
        let got = triangles(name, format);
        assert_eq!(got.len(), 200);
        for (got, expected) in got.as_flattened().iter().zip(expected.as_flattened()) {
            assert_near(*got, (*expected).into(), 1e-6);
        }
    }
}

#[test]
fn stl_corners_are_welded_and_counts_are_checked() {
    let mut bytes = sample_bytes("STL, binary", 200);
    assert!(bytes.starts_with(b"solid"));
    assert_eq!(only_mesh(&read("a.stl", &bytes)).positions.len(), 11 * 11);
    bytes[80..84].fill(0);
    assert_eq!(read("a.stl", &bytes).counts.triangles, 200);
    bytes[80..84].fill(255);
    refuses("a.stl", &bytes, &["cannot hold its 4294967295 triangles"]);
}

#[test]
fn obj_cut_outs_take_their_alpha_from_map_d() {
    let folder = Folder::new();
    folder.write("my leaf.mtl", LEAF_MTL);
    folder.write("maps/Oak leaf.png", png(1, &[[0, 200, 0, 255]]));
    folder.write("maps/mask.png", png(2, &[[0, 0, 0, 255], [255; 4]]));
    let loaded = folder.read("leaf.obj", LEAF_OBJ);
    assert_eq!((loaded.counts.triangles, loaded.warnings.len()), (2, 0));
    let mesh = only_mesh(&loaded);
    assert_eq!((mesh.uvs[0], mesh.normals[0]), ([0.0, 0.75], [0.0, 0.0, 1.0]));
    let material = &mesh.material;
    assert_eq!(
        (material.base_color, material.alpha_mode),
        ([0.5, 0.5, 0.5, 1.0], AlphaMode::Mask(0.5))
    );
    assert!(material.double_sided && material.translucency > 0.0);
    let texture = material.base_color_texture.as_ref().unwrap();
    assert_eq!(texture.image.texels, [[0, 200, 0, 0], [0, 200, 0, 255]]);
    assert_eq!(texture.wrap, [Wrap::Clamp; 2]);
    // Doubled from the bottom, v = 0.25 is the middle of the image.
    assert_eq!(texture.image_from_mesh[1][1] * 0.75 + texture.image_from_mesh[1][2], 0.5);
}

#[test]
fn a_model_shows_without_its_materials_or_textures() {
    let folder = Folder::new();
    let loaded = folder.read("leaf.obj", LEAF_OBJ);
    assert_warns(&loaded, &["leaf.obj", "my leaf.mtl"]);
    assert_eq!(only_mesh(&loaded).triangles.len(), 2);
    folder.write("my leaf.mtl", LEAF_MTL);
    let loaded = folder.read("leaf.obj", LEAF_OBJ);
    assert_warns(&loaded, &["oak leaf.PNG", "no such file"]);
    assert_eq!(only_mesh(&loaded).material.alpha_mode, AlphaMode::Opaque);
}

#[test]
fn material_names_in_a_code_page_stay_apart() {
    // "Стена" and "Крыша" in Windows-1251, neither of which is UTF-8.
    let (wall, roof) = (&b"\xd1\xf2\xe5\xed\xe0"[..], &b"\xca\xf0\xfb\xf8\xe0"[..]);
    let folder = Folder::new();
    folder
        .write("a.mtl", [b"newmtl ", wall, b"\nKd 1 0 0\nnewmtl ", roof, b"\nKd 0 0 1\n"].concat());
    let start = b"mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl ";
    let model = [start, wall, b"\nf 1 2 3\nusemtl ", roof, b"\nf 3 2 1\n"].concat();
    let meshes = &folder.read("a.obj", model).scene.models[0].meshes;
    let colors: Vec<_> = meshes.iter().map(|mesh| mesh.material.base_color).collect();
    assert_eq!(colors, [[1.0, 0.0, 0.0, 1.0], [0.0, 0.0, 1.0, 1.0]]);
}

#[test]
fn images_are_found_beside_their_library_and_beside_the_model() {
    let folder = Folder::new();
    folder.write("look/my leaf.mtl", LEAF_MTL);
    folder.write("look/maps/oak leaf.png", png(1, &[[0, 200, 0, 255]]));
    folder.write("maps/mask.png", png(1, &[[9, 9, 9, 255]]));
    let loaded = folder.read("leaf.obj", LEAF_OBJ.replace("my leaf", "look\\my leaf"));
    let texture = only_mesh(&loaded).material.base_color_texture.as_ref().unwrap();
    assert_eq!(texture.image.texels, [[0, 200, 0, 9]]);
}

#[test]
fn concave_polygons_keep_their_area_and_their_front() {
    // An L of area 3, in a plane that faces -X, from each of its corners in turn.
    let ring = [[0, 0], [0, 2], [1, 2], [1, 1], [2, 1], [2, 0]];
    let vertices: String = ring.iter().map(|[y, z]| format!("v 7 {y} {z}\n")).collect();
    for first in 0..6 {
        let face: String = (0..6).map(|i| format!(" {}", (first + i) % 6 + 1)).collect();
        let loaded = read("l.obj", format!("{vertices}f{face}\n"));
        let areas = areas(&loaded.scene);
        assert_eq!(loaded.counts.triangles, 4);
        assert!(areas.iter().all(|area| area.x <= 0.0));
        assert_near(areas.iter().sum::<Vector3<f64>>(), [-3.0, 0.0, 0.0], 1e-6);
    }
}

#[test]
fn obj_vertex_colors_and_far_coordinates_survive() {
    let in_bytes = read("a.obj", "v 0 0 0 1 1 1\nv 1 0 0 9 0 0\nv 0 1 0 0 1 0\nf 1 2 3");
    assert_eq!(only_mesh(&in_bytes).colors, [[1, 1, 1, 255], [9, 0, 0, 255], [0, 1, 0, 255]]);
    let text = "v 500000.001 5000000.002 10 1 0 0\nv 500001 5000000 10 0 0.5 0\n\
        v 500000 5000001 10\nf 1 2 3\n";
    let loaded = read("a.obj", text);
    assert_eq!(only_mesh(&loaded).colors, [[255, 0, 0, 255], [0, 128, 0, 255], [255; 4]]);
    assert_near(world_triangles(&loaded.scene)[0][0], [500_000.001, 5_000_000.002, 10.0], 1e-6);
}

#[test]
fn vertices_that_are_not_finite_drop_their_triangles() {
    let loaded = read(
        "a.obj",
        "v nan 0 0\nv 0 0 0\nv 1 0 0\nv 0 1 0\nv 1.#INF 0 0\nf 1 2 3\nf 2 3 4\nf 3 4 5\nl 1 2\n",
    );
    assert_eq!((loaded.counts.triangles, only_mesh(&loaded).triangles.len()), (3, 1));
    assert_warns(&loaded, &["not finite: 2"]);
    assert_warns(&loaded, &["lines: 1"]);
    assert_bounds(&loaded.scene, [0.0; 3], [1.0, 1.0, 0.0]);
}

#[test]
fn bad_indices_counts_and_numbers_are_named() {
    let vertices = "v 0 0 0\nv 1 0 0\nv 0 1 0\n";
    for index in ["4", "-4", "0", "4294967297"] {
        refuses("a.obj", format!("{vertices}f 1 2 {index}\n"), &["line 4", index, "out of range"]);
    }
    refuses("a.obj", "v 0,5 1 1\n", &["line 1", "0,5", "decimal point"]);
    let damaged = TEXTURED_PLY.replace("3 0 2 3", "3 0 2 4");
    refuses("a.ply", damaged, &["line 20", "index 4 is out of range"]);
    let damaged = TEXTURED_PLY.replace("vertex 4", "vertex 2000000000");
    refuses("a.ply", damaged, &["cannot hold 2000000000"]);
}

#[test]
fn big_endian_ply_with_polygons_strips_and_other_elements() {
    let mut bytes =
        b"ply\nformat binary_big_endian 1.0\nelement camera 1\nproperty list uchar short a\n\
        element vertex 4\nproperty ushort red\nproperty ushort green\nproperty ushort blue\n\
        property double x\nproperty float y\nproperty short z\n\
        element face 1\nproperty list ushort uint vertex_indices\n\
        element tristrips 1\nproperty list int int vertex_indices\nend_header\n\x02abcd"
            .to_vec();
    for (x, y) in [(0.0, 0.0), (2.0, 0.0), (2.0, 3.0), (0.0, 3.0)] {
        bytes.extend([255, 255, 128, 128, 0, 0]);
        bytes.extend(
            [&f64::to_be_bytes(x)[..], &f32::to_be_bytes(y), &i16::to_be_bytes(-2)].concat(),
        );
    }
    bytes.extend([0, 4]);
    bytes.extend([0, 1, 2, 3, 8, 0, 1, 3, 2, -1, 0, 1, 2].into_iter().flat_map(i32::to_be_bytes));
    let loaded = read("a.ply", bytes);
    assert_eq!(only_mesh(&loaded).colors, [[255, 128, 0, 255]; 4]);
    assert_eq!(areas(&loaded.scene), [Vector3::new(0.0, 0.0, 3.0); 5]);
    assert_bounds(&loaded.scene, [0.0, 0.0, -2.0], [2.0, 3.0, -2.0]);
}

#[test]
fn binary_ply_may_turn_to_polygons_or_go_wrong_after_many_triangles() {
    let mut bytes = sample_bytes("PLY, binary", 80_000);
    let text = read("a.ply", sample_bytes("PLY, text", 80_000));
    assert_eq!(only_mesh(&read("a.ply", &bytes)).colors, only_mesh(&text).colors);
    let last_face = bytes.len() - 13;
    bytes[last_face] = 4;
    assert_eq!(read("a.ply", [&bytes[..], &[0; 4]].concat()).counts.triangles, 80_001);
    refuses("a.ply", [&bytes[..], &[255; 4]].concat(), &["row 79999", "index -1 is out of range"]);
}

#[test]
fn ply_faces_bring_their_own_colors_and_texture_coordinates() {
    let folder = Folder::new();
    let loaded = folder.read("a.ply", TEXTURED_PLY);
    assert_warns(&loaded, &["scan.png"]);
    let mesh = only_mesh(&loaded);
    assert_eq!(mesh.triangles[1].map(|i| mesh.colors[i as usize]), [[0, 0, 255, 255]; 3]);
    folder.write("scan.png", png(1, &[[9; 4]]));
    let loaded = folder.read("a.ply", TEXTURED_PLY);
    let mesh = only_mesh(&loaded);
    assert!(mesh.material.base_color_texture.is_some());
    assert_eq!(
        mesh.triangles[1].map(|i| mesh.uvs[i as usize]),
        [[0.0, 1.0], [0.5, 0.0], [0.0, 0.0]]
    );
}
