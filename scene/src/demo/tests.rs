use rustc_hash::FxHashMap;

use super::*;
use crate::scene::triangle_count;

#[test]
fn every_demo_is_well_formed_at_its_least_size() {
    for (demo, seed) in DEMOS.iter().zip(2..) {
        let scene = generate(&format!("{}:{}", demo.name, demo.sizes.start()), seed).unwrap();
        assert_eq!(scene.fault(), None);
        for mesh in scene.models.iter().flat_map(|model| &model.meshes) {
            let numbers = mesh.positions.iter().chain(&mesh.normals).flatten();
            assert!(numbers.into_iter().all(|x| x.is_finite()), "{}", demo.name);
            assert!(mesh.triangles.iter().flatten().all(|&i| (i as usize) < mesh.positions.len()));
        }
    }
}

#[test]
fn the_island_has_a_trillion_triangles_and_depends_on_its_seed_alone() {
    let [first, again, other] = [1, 1, 2].map(|seed| generate("island", seed).unwrap());
    assert!(first.placed(triangle_count) > 1_000_000_000_000);
    assert!(first.instances == again.instances && first.instances != other.instances);
    assert!(first.volumes.len() > 1);
}

#[test]
fn a_forest_has_as_many_trees_as_asked_for() {
    for trees in [1000, 100_001, 1 << 24] {
        let scene = generate(&format!("forest:{trees}"), 1).unwrap();
        assert_eq!(scene.placed(|model| usize::from(triangle_count(model) > 2)), trees);
        let (size, ground) = (scene.bounds().unwrap(), scene.instances.last().unwrap());
        assert!(size.max.x - size.min.x < 1.1 * ground.world_from_model[(0, 0)]);
    }
}

#[test]
fn the_statue_is_closed_and_faces_outwards() {
    for mesh in &generate("statue:20000", 1).unwrap().models[0].meshes {
        let mut edges = FxHashMap::<_, i32>::default();
        let mut volume = 0.0;
        for &[a, b, c] in &mesh.triangles {
            for (from, to) in [(a, b), (b, c), (c, a)] {
                *edges.entry((from.min(to), from.max(to))).or_default() += from.cmp(&to) as i32;
            }
            let [a, b, c] = [a, b, c].map(|i| Vector3::from(mesh.positions[i as usize]));
            volume += a.dot(&b.cross(&c)) / 6.0;
        }
        assert!(edges.values().all(|&balance| balance == 0));
        assert!(volume > 0.1, "{volume}");
    }
}

#[test]
fn wrong_requests_say_what_is_right() {
    let message = |request| generate(request, 1).unwrap_err().to_string();
    assert!(message("iland").contains("island, tree, forest"));
    for request in ["forest:0", "forest:many", "forest:", "forest:99999999999"] {
        assert!(message(request).contains("takes 1 to 16777216 trees"));
    }
}
