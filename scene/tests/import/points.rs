//! Point clouds.

use crate::*;

fn cloud(points: impl Iterator<Item = [f64; 3]>) -> Loaded {
    let rows: Vec<String> = points.map(|[x, y, z]| format!("{x} {y} {z}\n")).collect();
    let properties = "property double x\nproperty double y\nproperty double z";
    let (count, rows) = (rows.len(), rows.concat());
    read(
        "a.ply",
        format!("ply\nformat ascii 1.0\nelement vertex {count}\n{properties}\nend_header\n{rows}"),
    )
}

fn grid(x: f64, spacing: f64) -> impl Iterator<Item = [f64; 3]> {
    (0..4096).map(move |i| [x + f64::from(i % 64) * spacing, 0.0, f64::from(i / 64) * spacing])
}

#[test]
fn points_are_sized_by_the_spacing_around_them() {
    let loaded = cloud(grid(0.0, 0.1).chain(grid(100.0, 0.4)));
    assert_eq!(loaded.counts.points, 8192);
    for (center, sphere) in world_spheres(&loaded.scene) {
        let spacing = if center.x < 50.0 { 0.1 } else { 0.4 };
        // Neighbours touch, and none swallows the next.
        assert!((0.5..1.0).contains(&(sphere.radius / spacing)), "{sphere:?}");
    }
}

#[test]
fn evenly_scattered_points_get_no_patches_of_small_ones() {
    let mut rng = fastrand::Rng::with_seed(2);
    let loaded = cloud((0..40_000).map(|_| [200.0 * rng.f64(), 0.0, 200.0 * rng.f64()]));
    let small = world_spheres(&loaded.scene).iter().filter(|(_, s)| s.radius < 0.47).count();
    assert!(small < 400, "{small}");
}

#[test]
fn strays_repeats_and_lone_points_get_modest_sizes() {
    let strays = (0..100).map(|i| [f64::from(i) * 50.0, 900.0, f64::from(i * i)]);
    let loaded = cloud(grid(0.0, 0.1).chain(grid(0.0, 0.1)).chain(strays));
    assert!(world_spheres(&loaded.scene).iter().all(|(_, s)| (0.05..1.0).contains(&s.radius)));
    let loaded = cloud([[1.0, 2.0, 3.0], [f64::NAN; 3]].into_iter());
    assert_warns(&loaded, &["not finite: 1"]);
    assert_bounds(&loaded.scene, [0.99, 1.99, 2.99], [1.01, 2.01, 3.01]);
}

#[test]
fn survey_coordinates_stay_within_a_quarter_of_their_step() {
    for (name, compressed, brightest) in [("a.las", false, 255), ("a.laz", true, 65535)] {
        let mut header = las::Builder::from((1, 4));
        header.point_format = las::point::Format::new(7).unwrap();
        header.point_format.is_compressed = compressed;
        header.transforms.y.offset = 5e6;
        let file = Cursor::new(Vec::new());
        let mut writer = las::Writer::new(file, header.into_header().unwrap()).unwrap();
        // A corridor of 100 km, in millimetres.
        let at = |i: u32| [400_000.001 + f64::from(i) * 50.003, 5_123_456.789, f64::from(i) / 1e3];
        for [x, y, z] in (0..2000).map(at) {
            let (color, gps_time) = (Some(las::Color::new(brightest, 0, 0)), Some(0.0));
            writer
                .write_point(las::Point { x, y, z, color, gps_time, ..Default::default() })
                .unwrap();
        }
        let loaded = read(name, writer.into_inner().unwrap().into_inner());
        let spheres = world_spheres(&loaded.scene);
        assert_eq!((loaded.counts.points, spheres.len()), (2000, 2000));
        for (i, (center, sphere)) in (0..).zip(spheres) {
            assert_near(center, at(i), 0.000_25);
            assert_eq!(sphere.color, [255, 0, 0]);
        }
    }
}

#[test]
fn a_survey_that_claims_too_many_points_is_refused() {
    for (name, format) in [("a.las", "LAS"), ("a.laz", "LAZ")] {
        let mut bytes = sample_bytes(format, 100);
        bytes[107..111].copy_from_slice(&2_000_000_000u32.to_le_bytes());
        refuses(name, bytes, &["cannot hold its 2000000000 points"]);
    }
}

#[test]
fn a_laz_chunk_that_claims_too_many_points_is_refused() {
    let mut bytes = sample_bytes("LAZ", 100);
    // The record's user ID is 52 bytes before its data, and the chunk size 12 bytes into that.
    let at = bytes.windows(14).position(|id| id == b"laszip encoded").unwrap() + 52 + 12;
    assert_eq!(bytes[at..at + 4], 50_000u32.to_le_bytes());
    bytes[at + 3] = 0xf0;
    refuses("a.laz", bytes, &["LAZ chunk", "limit"]);
}
