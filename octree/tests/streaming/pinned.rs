//! Bakes of this `Prototype::VERSION` that were written earlier must look like fresh ones.

use std::sync::Arc;

use farhaze_octree::*;
use farhaze_vk_core::testing::with_gpu;

use crate::models::{GREEN, at, bake, ball, model, painted};
use crate::scene::{Observer, archive, beads, bush, from_above, hills, reader};

#[test]
fn a_change_of_encoding_needs_a_new_version() {
    let shiny = Material { metallic: 0.7, roughness: 0.3, translucency: 0.4, ..painted(GREEN) };
    let leaves = Mesh { material: Arc::new(shiny), ..bush(20).meshes.remove(0) };
    let models = [hills(4, 8), model([leaves, ball(0.3, 3, [0.9, 0.2, 0.1, 1.0])]), beads(2)];
    for kind in [Bake::Direct, Bake::Classic] {
        let mut prototypes: Vec<_> = models.iter().map(|model| bake(model, kind)).collect();
        let members = [at(0, [-2.0, 0.0, 0.0]), at(1, [0.0; 3]), at(2, [2.0, 0.0, 0.0])];
        prototypes.push(Prototype::group(&prototypes, &members).unwrap());
        let fresh = archive(&prototypes, &[at(3, [0.0; 3])]);
        let (folder, version) = (env!("CARGO_MANIFEST_DIR"), Prototype::VERSION);
        let path = format!("{folder}/tests/data/{kind:?}-{version}.fhz");
        let pinned = std::fs::read(&path).unwrap_or_else(|_| {
            std::fs::write(&path, &fresh).unwrap();
            panic!("wrote {path} for the new version: commit it in place of the old one");
        });
        with_gpu(|gpu| {
            let pipelines = Pipelines::new(gpu);
            let open = |file| Hierarchy::open(gpu, reader(file)?, 1 << 26);
            let mut scenes = [open(pinned)?, open(fresh)?];
            // From triangles, through every level, to a splat.
            for height in (2..13).map(|octave| 2_f64.powi(octave)) {
                let camera = from_above(0.0, 0.0, height);
                let [old, new] = scenes
                    .each_mut()
                    .map(|scene| Observer::plain(&pipelines, scene).look(gpu, scene, &camera));
                let change = old.change(&new);
                assert!(change < 0.02, "raise the version: {kind:?} at {height} is {change} off");
            }
            Ok(())
        });
    }
}
