//! glTF and GLB.

use base64::Engine;
use bytemuck::cast_slice;
use farhaze_octree::{AlphaMode, Wrap};
use farhaze_scene::samples::glb;
use serde_json::{Value, json};

use crate::*;

const SQUARE: [[f32; 3]; 4] = [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, 0.0]];

/// A document under construction. It starts with one node that shows a unit square as a strip.
struct Builder {
    json: Value,
    binary: Vec<u8>,
}

impl Builder {
    fn new() -> Self {
        let json = json!({
            "asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 5}]}],
            "accessors": [], "bufferViews": [], "buffers": [{}],
        });
        let mut builder = Self { json, binary: Vec::new() };
        builder.accessor(cast_slice(&SQUARE), 5126, "VEC3", 4);
        builder
    }

    fn push(&mut self, list: &str, item: Value) -> usize {
        let list = self.json[list].as_array_mut().unwrap();
        list.push(item);
        list.len() - 1
    }

    fn view(&mut self, bytes: &[u8]) -> usize {
        let view = json!({"buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len()});
        self.binary.extend(bytes);
        self.push("bufferViews", view)
    }

    fn accessor(&mut self, bytes: &[u8], component: u32, shape: &str, count: usize) -> usize {
        let view = self.view(bytes);
        self.push(
            "accessors",
            json!({"bufferView": view, "componentType": component, "type": shape, "count": count}),
        )
    }

    fn set(mut self, key: &str, value: Value) -> Self {
        self.json[key] = value;
        self
    }

    fn primitive(&mut self) -> &mut Value {
        &mut self.json["meshes"][0]["primitives"][0]
    }

    /// Gives the square a material, whose texture 0 is `image`.
    fn textured(mut self, material: Value, image: Value) -> Self {
        self.primitive()["material"] = 0.into();
        self.set("materials", json!([material]))
            .set("textures", json!([{"source": 0}]))
            .set("images", json!([image]))
    }

    fn glb(&self) -> Vec<u8> {
        glb(&self.json, &self.binary)
    }

    fn read(&self) -> Loaded {
        read("a.glb", self.glb())
    }
}

fn data_uri(bytes: &[u8]) -> Value {
    let text = base64::engine::general_purpose::STANDARD.encode(bytes);
    json!({"uri": format!("data:application/octet-stream;base64,{text}")})
}

fn with_base_texture() -> Value {
    json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}})
}

/// Quantized, interleaved, sparse, indexed, coloured, textured and embedded.
pub fn with_every_feature() -> Vec<u8> {
    let transform =
        json!({"offset": [0.5, 0], "rotation": std::f64::consts::FRAC_PI_2, "scale": [2, 3]});
    let material = json!({
        "pbrMetallicRoughness": {"baseColorTexture": {"index": 0,
            "extensions": {"KHR_texture_transform": transform}}},
        "alphaMode": "MASK", "alphaCutoff": 0.25, "emissiveFactor": [0, 0, 1],
        "extensions": {"KHR_materials_unlit": {}},
    });
    let mut file = Builder::new().textured(material, data_uri(&png(1, &[[1, 2, 3, 4]])));
    // Each vertex is a position, then a colour whose first two channels double as coordinates.
    let vertices: [[i16; 6]; 3] = [[0, 0, 0, -1, 0, 14146], [32767, 0, 0, 0, 0, 0], [0; 6]];
    let view = file.view(cast_slice(&vertices));
    file.json["bufferViews"][view]["byteStride"] = 12.into();
    let (where_, what) = (file.view(&[2]), file.view(cast_slice(&[0i16, -32767, 0])));
    let sparse = json!({"count": 1, "indices": {"bufferView": where_, "componentType": 5121},
        "values": {"bufferView": what}});
    for (name, offset, component, shape) in [
        ("POSITION", 0, 5122, "VEC3"),
        ("COLOR_0", 6, 5123, "VEC3"),
        ("TEXCOORD_0", 6, 5123, "VEC2"),
    ] {
        let index = file.push(
            "accessors",
            json!({
                "bufferView": view, "byteOffset": offset, "componentType": component, "type": shape,
                "count": 3, "normalized": true, "sparse": (offset == 0).then_some(&sparse),
            }),
        );
        file.primitive()["attributes"][name] = index.into();
    }
    file.primitive()["indices"] = file.accessor(&[0, 1, 2], 5121, "SCALAR", 3).into();
    file.json["textures"][0]["sampler"] = 0.into();
    let file = file.set("samplers", json!([{"wrapS": 33071, "wrapT": 33648, "magFilter": 9728}]));
    let buffers = json!([data_uri(&file.binary)]);
    file.set("buffers", buffers).json.to_string().into_bytes()
}

pub fn draco() -> Vec<u8> {
    let mut file = Builder::new();
    let view = file.view(include_bytes!("data/octahedron.drc"));
    file.json["accessors"] = json!([{"componentType": 5126, "type": "VEC3", "count": 6}]);
    let draco = json!({"bufferView": view, "attributes": {"POSITION": 0}});
    *file.primitive() =
        json!({"attributes": {"POSITION": 0}, "extensions": {"KHR_draco_mesh_compression": draco}});
    file.set("extensionsRequired", json!(["KHR_draco_mesh_compression"])).glb()
}

pub fn meshopt() -> Vec<u8> {
    let mut file = Builder::new();
    let exponential = meshopt::encode_filter_exp(&SQUARE, 15, meshopt::EncodeExpMode::Separate);
    let vertices = meshopt::encode_vertex_buffer(&exponential).unwrap();
    let indices = meshopt::encode_index_buffer(&[0, 1, 2, 2, 1, 3], 4).unwrap();
    let parts = [
        (file.accessor(&vertices, 5126, "VEC3", 4), "ATTRIBUTES", "EXPONENTIAL", 4, 12),
        (file.accessor(&indices, 5123, "SCALAR", 6), "TRIANGLES", "NONE", 6, 2),
    ];
    for (index, mode, filter, count, stride) in parts {
        let view = &mut file.json["bufferViews"][index];
        let packing = json!({
            "buffer": 0, "byteOffset": view["byteOffset"], "byteLength": view["byteLength"],
            "mode": mode, "filter": filter, "count": count, "byteStride": stride,
        });
        *view = json!({"buffer": 1, "byteLength": count * stride,
            "extensions": {"EXT_meshopt_compression": packing}});
    }
    *file.primitive() = json!({"attributes": {"POSITION": 1}, "indices": 2});
    file.set("buffers", json!([{}, {"byteLength": 60}])).glb()
}

#[test]
fn accessors_materials_and_samplers() {
    let loaded = read("a.gltf", with_every_feature());
    let mesh = only_mesh(&loaded);
    assert_eq!(mesh.positions, [[0.0; 3], [1.0, 0.0, 0.0], [0.0, -1.0, 0.0]]);
    // 14146 / 65535 is the linear value of sRGB 128.
    assert_eq!(
        (mesh.colors[0], mesh.uvs[0], mesh.normals.len()),
        ([255, 0, 128, 255], [1.0, 0.0], 0)
    );
    let material = &mesh.material;
    assert!(
        material.unlit && !material.double_sided && material.alpha_mode == AlphaMode::Mask(0.25)
    );
    let texture = material.base_color_texture.as_ref().unwrap();
    assert_eq!((texture.wrap, texture.nearest), ([Wrap::Clamp, Wrap::Mirror], true));
    assert_eq!(texture.image.texels, [[1, 2, 3, 4]]);
    // With v pointing down, a quarter turn anticlockwise takes +u to -v.
    let rounded =
        texture.image_from_mesh.map(|row| row.map(|value| (value * 100.0).round() / 100.0));
    assert_eq!(rounded, [[0.0, 3.0, 0.5], [-2.0, 0.0, 0.0]]);
}

#[test]
fn integers_may_have_decimal_points() {
    let file = Builder::new().set("nodes", json!([{"mesh": 0.0, "children": null}]));
    assert_eq!(file.read().counts.triangles, 2);
}

#[test]
fn draco_and_meshopt_unpack() {
    let scene = read("a.glb", draco()).scene;
    let volume: f64 =
        world_triangles(&scene).iter().map(|[a, b, c]| a.dot(&b.cross(c)) / 6.0).sum();
    assert!((volume - 8.0).abs() < 1e-3, "{volume}");
    assert_bounds(&scene, [-1.0, -2.0, -3.0], [1.0, 2.0, 3.0]);
    assert_eq!(areas(&read("a.glb", meshopt()).scene), [Vector3::new(0.0, 0.0, 0.5); 2]);
}

#[test]
fn strips_fans_points_and_lines() {
    let with_mode = |mode: u32| {
        let mut file = Builder::new();
        file.primitive()["mode"] = mode.into();
        if mode == 6 {
            file.primitive()["indices"] = file.accessor(&[0, 1, 3, 2], 5121, "SCALAR", 4).into();
        }
        file.read()
    };
    for mode in [5, 6] {
        assert_eq!(areas(&with_mode(mode).scene), [Vector3::new(0.0, 0.0, 0.5); 2]);
    }
    assert_eq!((with_mode(0).counts.points, world_spheres(&with_mode(0).scene).len()), (4, 4));
    assert_warns(&with_mode(3), &["line primitives: 1"]);
}

#[test]
fn a_mirrored_node_keeps_its_front_and_its_normals() {
    let mut file = Builder::new().set("nodes", json!([{"mesh": 0, "scale": [-2, 1, 1]}]));
    let slanted = file.accessor(cast_slice(&[[0.6f32, 0.0, 0.8]; 4]), 5126, "VEC3", 4);
    file.primitive()["attributes"]["NORMAL"] = slanted.into();
    let loaded = file.read();
    assert_eq!(areas(&loaded.scene), [Vector3::z(); 2]);
    let normal = Vector3::from(only_mesh(&loaded).normals[0]).cast::<f64>();
    assert_near(normal, Vector3::new(-0.3, 0.0, 0.8).normalize().into(), 1e-6);
}

#[test]
fn meshes_that_appear_together_are_one_prototype() {
    let mut file = Builder::new();
    let square = file.json["meshes"][0].clone();
    let nodes = json!([
        {"children": [1, 2], "translation": [10, 0, 0]}, {"mesh": 0}, {"mesh": 1,
            "translation": [0, 1, 0]},
        {"children": [4, 5], "rotation": [0, 0.6, 0, 0.8]}, {"mesh": 0}, {"mesh": 1,
            "translation": [0, 1, 0]},
        {"mesh": 2, "translation": [0, 0, 5]}, {"mesh": 3, "translation": [0, -1, 0]},
        {"mesh": 4, "translation": [5_000_000.001, 0, 0]},
    ]);
    file = file.set("meshes", json!(vec![square; 5])).set("nodes", nodes);
    let scene = file.set("scenes", json!([{"nodes": [0, 3, 6, 7, 8]}])).read().scene;
    let sizes =
        |model: &farhaze_octree::Model| model.meshes.iter().map(|m| m.triangles.len()).collect();
    assert_eq!(scene.models.iter().map(sizes).collect::<Vec<Vec<_>>>(), [[4], [4], [2]]);
    assert_eq!(
        scene.instances.iter().map(|i| i.prototype).collect::<Vec<_>>(),
        [0, 0, 1, 2].map(farhaze_scene::PrototypeId::Model)
    );
    assert_bounds(&scene, [0.0, -1.0, -0.96], [5_000_001.001, 2.0, 5.0]);
}

#[test]
fn gpu_instances_are_placed_inside_their_node() {
    let mut file = Builder::new();
    let offsets =
        file.accessor(cast_slice(&[[5.0f32, 0.0, 0.0], [0.0; 3], [0.0; 3]]), 5126, "VEC3", 3);
    let turns = file.accessor(
        cast_slice(&[[0i8, 0, 127, 0], [0, 0, 0, 127], [0, 0, 0, 127]]),
        5120,
        "VEC4",
        3,
    );
    let scales =
        file.accessor(cast_slice(&[[1.0f32; 3], [1.0, 3.0, 0.0], [0.0; 3]]), 5126, "VEC3", 3);
    let instancing =
        json!({"attributes": {"TRANSLATION": offsets, "ROTATION": turns, "SCALE": scales}});
    let node = json!({"mesh": 0, "scale": [2, 2, 2],
        "extensions": {"EXT_mesh_gpu_instancing": instancing}});
    let loaded = file.set("nodes", json!([node])).read();
    assert_eq!((loaded.counts.triangles, loaded.scene.instances.len()), (6, 2));
    assert_warns(&loaded, &["no size", ": 1"]);
    assert_bounds(&loaded.scene, [0.0, -2.0, 0.0], [10.0, 6.0, 0.0]);
}

#[test]
fn external_files_in_each_image_format() {
    use image::ImageFormat::{Bmp, Jpeg, Png, Tga, WebP};
    for format in [Png, Jpeg, WebP, Tga, Bmp] {
        let (folder, extension) = (Folder::new(), format.extensions_str()[0]);
        let file = Builder::new()
            .textured(with_base_texture(), json!({"uri": format!("a%20%E2%9D%A4.{extension}")}));
        folder.write("100% b.bin", &file.binary);
        folder.write(&format!("a ❤.{extension}"), image_file(1, &[[200, 100, 50, 255]], format));
        let loaded = folder
            .read("a.gltf", file.set("buffers", json!([{"uri": "100% b.bin"}])).json.to_string());
        let texel =
            only_mesh(&loaded).material.base_color_texture.as_ref().unwrap().image.texels[0];
        assert_near(
            texel.map(f64::from).first_chunk::<3>().copied().unwrap(),
            [200.0, 100.0, 50.0],
            3.0,
        );
    }
}

#[test]
fn blended_cut_outs_become_masks_and_real_veils_stay() {
    let mode = |alpha: fn(usize) -> usize| {
        let texels: Vec<_> =
            (0..64 * 64).map(|i| [0, 99, 0, alpha(i % 64).min(255) as u8]).collect();
        let mut file = Builder::new().textured(with_base_texture(), data_uri(&png(64, &texels)));
        file.json["materials"][0]["alphaMode"] = "BLEND".into();
        file.json["materials"][0]["doubleSided"] = true.into();
        let material = only_mesh(&file.read()).material.clone();
        (material.alpha_mode, material.translucency > 0.0)
    };
    assert_eq!(mode(|x| x.saturating_sub(30) * 70), (AlphaMode::Mask(0.5), true));
    assert_eq!(mode(|x| x * 4), (AlphaMode::Blend, false));
    assert_eq!(mode(|x| if x < 8 { 100 } else { 255 }), (AlphaMode::Blend, false));
    assert_eq!(mode(|_| 255), (AlphaMode::Opaque, false));
}

#[test]
fn what_is_missing_or_left_out_is_named() {
    let too_wide = data_uri(&png(16385, &[[0; 4]; 16385]));
    for (image, words) in [
        (json!({"uri": "bark.png"}), ["bark.png", "no such file"]),
        (json!({"uri": "https://example.invalid/a.png"}), ["example.invalid", "network address"]),
        (json!({"uri": "\\\\example.invalid\\share\\a.png"}), ["share", "network address"]),
        (too_wide, ["image 0", "limit of 16384"]),
    ] {
        let loaded = Builder::new().textured(with_base_texture(), image).read();
        assert_warns(&loaded, &words);
        assert_eq!(only_mesh(&loaded).triangles.len(), 2);
    }
    let file =
        Builder::new().set("animations", json!([{}])).set("extensionsUsed", json!(["X_fur"]));
    assert_warns(&file.read(), &["animations: 1"]);
    assert_warns(&file.read(), &["X_fur"]);
}

#[test]
fn broken_documents_are_refused() {
    let refuses = |key: &str, value: Value, words: &[&str]| {
        refuses("a.glb", Builder::new().set(key, value).glb(), words);
    };
    refuses("extensionsRequired", json!(["KHR_texture_basisu"]), &["KHR_texture_basisu"]);
    refuses("asset", json!({"version": "1.0"}), &["only 2.0"]);
    refuses("nodes", json!([{"children": [1]}, {"children": [0]}]), &["cycle"]);
    refuses("nodes", json!([{"mesh": 7}]), &["mesh 7 is out of range"]);
    let doubling: Vec<_> =
        (1..=60).map(|next| json!({"children": vec![next; 2 * usize::from(next < 60)]})).collect();
    refuses("nodes", doubling.into(), &["several parents"]);
    refuses("buffers", json!([{"uri": "gone.bin"}]), &["gone.bin", "no such file"]);
    refuses("buffers", json!([{"uri": "http://example.invalid/a.bin"}]), &["network address"]);
    let accessor = |view: Option<u32>| {
        json!([{"bufferView": view, "componentType": 5126,
        "type": "VEC3", "count": 2_000_000_000}])
    };
    refuses("accessors", accessor(Some(0)), &["too small to hold 2000000000"]);
    refuses("accessors", accessor(None), &["no data"]);
    let mut file = Builder::new();
    file.primitive()["indices"] = file.accessor(&[0, 1, 4], 5121, "SCALAR", 3).into();
    crate::refuses("a.glb", file.glb(), &["index 4 is out of range for 4 vertices"]);
}
