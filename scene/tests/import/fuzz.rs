//! Damages valid files at random: each must be refused, or give a scene that is safe to draw.
//!
//! `FARHAZE_FUZZ_CASES` sets the cases for each file, for a longer run.

use std::panic::catch_unwind;

use farhaze_scene::import::{self, Options};
use farhaze_scene::{Scene, VolumeSource, samples};
use fastrand::Rng;

use crate::{Folder, gltf, meshes, molecules, png, volumes, written};

const WORDS: [&str; 12] = [
    "0",
    "-1",
    "2",
    "3",
    "255",
    "4294967295",
    "99999999999999999999",
    "1e39",
    "nan",
    "1e-45",
    "",
    "0.5",
];

fn damage(original: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..random.usize(1..4) {
        // Long runs of zeros, such as a VDB's masks, would take most of the hits.
        let mut tries = (0..20).map(|_| random.usize(..bytes.len()));
        let at = tries.find(|&at| bytes[at] != 0).unwrap_or(0);
        let at = (at + random.usize(..4)).min(bytes.len() - 1);
        let end = (at + random.usize(1..40)).min(bytes.len());
        match random.u8(..12) {
            0 => bytes.truncate(at + 1),
            1 => drop(bytes.drain(at + 1..end)),
            2 => drop(bytes.splice(at..at, bytes[at..end].to_vec())),
            3 | 4 => bytes[at] ^= 1 << random.u8(..8),
            5 => bytes[at] = random.u8(..),
            6 => bytes[at..end.min(at + 4)].fill([0, 0x7f, 0xff][random.usize(..3)]),
            _ => {
                let start = (at..bytes.len()).find(|&i| bytes[i].is_ascii_digit()).unwrap_or(at);
                let digits = bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
                bytes.splice(start..start + digits, WORDS[random.usize(..WORDS.len())].bytes());
                bytes.extend(bytes.is_empty().then_some(b' '));
            }
        }
    }
    bytes
}

fn assert_drawable(scene: &Scene) {
    let finite = |values: &[f32]| values.iter().all(|value| value.is_finite());
    for mesh in scene.models.iter().flat_map(|model| &model.meshes) {
        let count = mesh.positions.len();
        assert!(mesh.triangles.as_flattened().iter().all(|&index| (index as usize) < count));
        for length in [mesh.normals.len(), mesh.uvs.len(), mesh.colors.len()] {
            assert!(length == 0 || length == count);
        }
        assert!(finite(mesh.positions.as_flattened()) && finite(mesh.normals.as_flattened()));
        assert!(finite(mesh.uvs.as_flattened()) && finite(&mesh.material.base_color));
        assert!(finite(&mesh.material.emissive) && mesh.material.roughness.is_finite());
    }
    for sphere in scene.models.iter().flat_map(|m| &m.spheres).flat_map(|set| &set.spheres) {
        assert!(finite(&sphere.center) && sphere.radius > 0.0 && sphere.radius.is_finite());
    }
    assert_eq!(scene.fault(), None);
    for instance in &scene.instances {
        assert!(instance.world_from_model.fixed_columns::<3>(0).determinant() != 0.0);
    }
    for volume in &scene.volumes {
        if let VolumeSource::Still(data) = &volume.source {
            let mut voxels = data.density.blocks.values().flat_map(|block| block.iter());
            assert!(voxels.all(|value| (0.0..f32::INFINITY).contains(value)));
        }
    }
    assert!(scene.bounds().is_none_or(|bounds| bounds.diagonal().is_finite()));
}

/// Damages the file `name`, and reads `input`.
fn fuzz(folder: &Folder, name: &str, original: &[u8], input: &str) {
    let cases = std::env::var("FARHAZE_FUZZ_CASES").map_or(400, |text| text.parse().unwrap());
    let input = folder.0.path().join(input);
    let mut refused_or_warned = 0;
    for seed in 0..cases {
        folder.write(name, damage(original, &mut Rng::with_seed(seed)));
        let outcome = catch_unwind(|| {
            let loaded = import::load(&[&input], &Options::default());
            loaded.inspect(|loaded| assert_drawable(&loaded.scene)).map_or(1, |l| l.warnings.len())
        });
        refused_or_warned += outcome.unwrap_or_else(|_| panic!("{name} with seed {seed}"));
    }
    assert!(refused_or_warned > 0, "the damage to {name} never reached its reader");
}

#[test]
fn generated_files() {
    for sample in &samples::ALL {
        let (name, bytes, _) = written(sample, 8);
        fuzz(&Folder::new(), &name, &bytes, &name);
    }
}

#[test]
fn files_with_rarer_features() {
    let files: [(&str, &[u8]); 7] = [
        ("a.gltf", &gltf::with_every_feature()),
        ("draco.glb", &gltf::draco()),
        ("meshopt.glb", &gltf::meshopt()),
        ("a.ply", meshes::TEXTURED_PLY.as_bytes()),
        ("a.cif", molecules::PRODUCT_CIF.as_bytes()),
        ("a.pdb", molecules::TWO_MODELS_PDB.as_bytes()),
        ("a.vdb", &volumes::unzipped(volumes::FIRE)),
    ];
    for (name, bytes) in files {
        fuzz(&Folder::new(), name, bytes, name);
    }
}

#[test]
fn materials_and_the_models_that_use_them() {
    let folder = Folder::new();
    folder.write("maps/Oak leaf.png", png(1, &[[0, 200, 0, 255]]));
    folder.write("maps/mask.png", png(2, &[[0, 0, 0, 255], [255; 4]]));
    folder.write("leaf.obj", meshes::LEAF_OBJ);
    fuzz(&folder, "my leaf.mtl", meshes::LEAF_MTL.as_bytes(), "leaf.obj");
    folder.write("my leaf.mtl", meshes::LEAF_MTL);
    fuzz(&folder, "leaf.obj", meshes::LEAF_OBJ.as_bytes(), "leaf.obj");
}
