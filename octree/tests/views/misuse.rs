//! What does not fit together is refused, with its cause.

use std::io::Cursor;
use std::sync::Arc;

use farhaze_octree::*;
use farhaze_vk_core::Camera;
use nalgebra::Matrix3;

use crate::models::*;
use crate::picture::*;

fn refusal<T>(result: Result<T, Error>) -> String {
    result.err().expect("it was accepted").to_string()
}

#[test]
fn bad_models_and_instances_are_refused_with_their_cause() {
    in_studio(|studio| {
        let of_mesh = |change: fn(&mut Mesh)| {
            let mut mesh = ball(1.0, 4, GREEN);
            change(&mut mesh);
            refusal(Prototype::build(&model([mesh]), &BuildOptions::default()))
        };
        assert!(of_mesh(|mesh| mesh.triangles[0][0] = 999).contains("vertex"));
        assert!(of_mesh(|mesh| mesh.positions[3][1] = f32::NAN).contains("not finite"));
        assert!(of_mesh(|mesh| mesh.normals.push([0.0; 3])).contains("length"));

        let ball = [bake(&model([ball(1.0, 4, GREEN)]), Bake::GeometryOnly)];
        let of_instance = |instance| refusal(Hierarchy::new(&studio.gpu, &ball, &[instance]));
        assert!(of_instance(at(1, [0.0; 3])).contains("no prototype"));
        assert!(of_instance(at(0, [f64::INFINITY, 0.0, 0.0])).contains("not finite"));
        assert!(of_instance(turned(0, [0.0; 3], Matrix3::zeros())).contains("inverted"));

        let empty = studio.alone(&Model::default(), Bake::Fitted);
        assert_eq!(studio.draw(&empty, &flat_camera(1.0)).total().w, 0.0);
    });
}

#[test]
fn a_stored_bake_suits_only_its_own_model() {
    let painted = |change: fn(&mut Mesh)| {
        let mut mesh = Mesh { material: Arc::new(textured(1, |_| [9; 4])), ..ball(1.0, 4, GREEN) };
        change(&mut mesh);
        model([mesh])
    };
    let bytes = bake(&painted(|_| {}), Bake::GeometryOnly).to_bytes();
    assert!(Prototype::from_bytes(&bytes, &painted(|_| {})).is_ok());
    let others = [
        painted(|mesh| Arc::make_mut(&mut mesh.material).base_color = RED),
        painted(|mesh| mesh.material = Arc::new(textured(1, |_| [8; 4]))),
        painted(|mesh| mesh.colors = vec![[255, 0, 0, 255]; mesh.positions.len()]),
        painted(|mesh| mesh.normals = std::mem::take(&mut mesh.positions)),
    ];
    for other in HashedModel::all(others.map(std::borrow::Cow::Owned)) {
        assert_eq!(other.fingerprint(), HashedModel::from(other.model()).fingerprint());
        assert!(refusal(Prototype::from_bytes(&bytes, &other)).contains("another model"));
    }
    assert!(refusal(World::from_bytes(&bytes)).contains("another kind"));
}

#[test]
fn worlds_groups_and_archives_suit_only_what_they_were_made_from() {
    in_studio(|studio| {
        let of = |color, kind| bake(&model([ball(1.0, 4, color)]), kind);
        let (green, one) = ([of(GREEN, Bake::Direct)], [at(0, [0.0; 3])]);
        let (world, group) =
            (World::new(&green, &one).unwrap().to_bytes(), Prototype::group(&green, &one).unwrap());
        let group = Prototype::from_bytes(&group.to_bytes(), &Model::default()).unwrap();
        let within = |list: &[Prototype]| {
            Hierarchy::within(&studio.gpu, list, World::from_bytes(&world)?, 1 << 26)
        };
        let grouped = |first| Hierarchy::new(&studio.gpu, &[first, group.clone()], &one);
        assert!(within(&[of(GREEN, Bake::Fitted)]).is_ok() && grouped(green[0].clone()).is_ok());
        assert!(refusal(within(&[])).contains("other prototypes"));
        for other in [of(RED, Bake::Direct), of(GREEN, Bake::GeometryOnly), group.clone()] {
            assert!(refusal(within(std::slice::from_ref(&other))).contains("other prototypes"));
            assert!(refusal(grouped(other)).contains("made from"));
        }
        let (file, mut archiver) =
            (|| fhz::Writer::new(Cursor::new(Vec::new())).unwrap(), Archiver::default());
        archiver.add(&mut file(), &green[0]).unwrap();
        assert!(refusal(archiver.finish(&mut file(), &one)).contains("one file"));
    });
}

#[test]
fn a_view_takes_its_stages_in_order_and_only_finite_numbers() {
    in_studio(|studio| {
        let [mut scene, other] =
            [4, 5].map(|rings| studio.alone(&model([ball(1.0, rings, GREEN)]), Bake::GeometryOnly));
        let (mut view, camera) = (studio.view(&scene, ViewOptions::default()), flat_camera(0.1));
        let empty = View::new(&Pipelines::new(&studio.gpu), &scene, [8, 0], ViewOptions::default());
        assert!(refusal(empty).contains("no pixels"));
        let misuse = |rec: &mut farhaze_vk_core::Recorder| {
            assert!(refusal(view.draw(rec, &scene)).contains("order"));
            view.cull(rec, &scene, &camera, 1.0).unwrap();
            assert!(view.draw(rec, &other).is_err() && view.march(rec, &scene).is_err());
            assert!(view.draw(rec, &scene).is_ok() && view.march(rec, &scene).is_ok());
            assert!(view.march(rec, &scene).is_err());
            let lost = Camera { jitter: [f64::NAN; 2], ..camera };
            assert!(refusal(view.record(rec, &scene, &lost, 1.0)).contains("not finite"));
            assert!(refusal(view.record(rec, &scene, &camera, 0.0)).contains("coarseness"));
            assert!(refusal(scene.set_moving(rec, &[at(1, [0.0; 3])])).contains("no prototype"));
            assert!(refusal(scene.set_moving(rec, &[at(0, [f64::NAN; 3])])).contains("not finite"));
        };
        studio.gpu.run(misuse).unwrap();
        assert_eq!(studio.draw_in(&mut view, &scene, &camera).middle().coverage, 1.0);
    });
}
