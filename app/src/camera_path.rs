//! Camera paths, and the camera that shows a whole scene.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use farhaze_vk_core::{Camera, Projection};
use nalgebra::{Point3, Vector3};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::scene::{Bounds, DEFAULT_FOV_Y, Scene, Viewpoint};

/// One frame of a camera path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Key {
    /// The camera.
    pub viewpoint: Viewpoint,
    /// The scene's time in seconds, unless it follows from the frame rate.
    pub time: Option<f64>,
}

#[derive(Deserialize)]
struct StoredPath {
    frames: Vec<StoredKey>,
}

#[derive(Deserialize, Serialize)]
struct StoredKey {
    eye: [f64; 3],
    target: [f64; 3],
    up: Option<[f64; 3]>,
    fov_y: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<f64>,
    #[serde(flatten, skip_serializing)]
    unknown: BTreeMap<String, IgnoredAny>,
}

/// Reads a path of at least one frame.
pub fn read(file: &Path) -> Result<Vec<Key>> {
    let keys = crate::import::read_text(file).and_then(|text| parse(&text));
    keys.with_context(|| format!("cannot read the camera path {}", file.display()))
}

fn parse(json: &str) -> Result<Vec<Key>> {
    let StoredPath { frames } = serde_json::from_str(json)?;
    ensure!(!frames.is_empty(), "it has no frames");
    for name in frames.iter().flat_map(|key| key.unknown.keys()).collect::<BTreeSet<_>>() {
        log::warn!(
            "the camera path's {name:?} is ignored: a frame has eye, target, up, fov_y and time"
        );
    }
    let key = |(index, key): (usize, &StoredKey)| {
        let viewpoint = Viewpoint {
            eye: key.eye.into(),
            target: key.target.into(),
            up: key.up.map_or(Vector3::y(), Vector3::from),
            fov_y: key.fov_y.unwrap_or(DEFAULT_FOV_Y),
        };
        viewpoint.check().with_context(|| format!("frame {index}"))?;
        Ok(Key { viewpoint, time: key.time })
    };
    frames.iter().enumerate().map(key).collect()
}

/// A path as JSON, one frame a line.
pub fn to_json(keys: &[Key]) -> Result<String> {
    let line = |Key { viewpoint, time }: &Key| {
        serde_json::to_string(&StoredKey {
            eye: viewpoint.eye.into(),
            target: viewpoint.target.into(),
            up: Some(viewpoint.up.into()),
            fov_y: Some(viewpoint.fov_y),
            time: *time,
            unknown: BTreeMap::new(),
        })
    };
    let lines = keys.iter().map(line).collect::<Result<Vec<_>, _>>()?;
    Ok(format!("{{\"frames\": [\n{}\n]}}\n", lines.join(",\n")))
}

/// The camera that a viewpoint describes.
pub fn camera(Viewpoint { eye, target, up, fov_y }: &Viewpoint) -> Camera {
    Camera::look_at(*eye, *target, *up, Projection::Perspective { fov_y: fov_y.to_radians() })
}

/// The scene's own camera, or else one that shows everything in a picture of `size`.
pub fn first_viewpoint(scene: &Scene, size: [u32; 2]) -> Viewpoint {
    scene.camera.unwrap_or_else(|| overview(scene.bounds(), size))
}

/// From the front, right and above, as near as still shows every corner of `bounds`.
pub fn overview(bounds: Option<Bounds>, size: [u32; 2]) -> Viewpoint {
    const MARGIN: f64 = 1.05;
    let back = Vector3::new(0.55, 0.4, 1.0).normalize();
    let right = Vector3::y().cross(&back).normalize();
    let up = back.cross(&right);
    let slope_y = (DEFAULT_FOV_Y / 2.0).to_radians().tan() / MARGIN;
    let slope_x = slope_y * f64::from(size[0]) / f64::from(size[1]);

    let (target, half) = bounds.map_or((Point3::origin(), Vector3::zeros()), |bounds| {
        (bounds.center(), (bounds.max - bounds.min) / 2.0)
    });
    // How far the box reaches beyond each side of a frustum whose apex is at its centre.
    let sides = [right / slope_x, -right / slope_x, up / slope_y, -up / slope_y];
    let distance = sides.iter().map(|side| (back + side).abs().dot(&half)).fold(0.0, f64::max);
    let distance = if distance > 0.0 { distance } else { 1.0 };
    Viewpoint { eye: target + back * distance, target, up: Vector3::y(), fov_y: DEFAULT_FOV_Y }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_read_back_as_it_was_written() {
        let keys = parse(r#"{"frames": [{"eye": [0, 30, 5e6], "target": [1, 2, 3]}, {"eye": [0, 0, 1], "target": [0, 0, 0], "up": [1, 0, 0], "fov_y": 9.5, "time": 2}]}"#).unwrap();
        assert_eq!(
            (keys[0].viewpoint.up, keys[0].viewpoint.fov_y, keys[0].time),
            (Vector3::y(), 40.0, None)
        );
        assert_eq!(
            (keys[1].viewpoint.up, keys[1].viewpoint.fov_y, keys[1].time),
            (Vector3::x(), 9.5, Some(2.0))
        );
        assert_eq!(parse(&to_json(&keys).unwrap()).unwrap(), keys);
    }

    #[test]
    fn a_bad_frame_is_named_with_its_fault() {
        for (fields, fault) in [
            (r#""target": [0, 0, 0]"#, "frame 0: its eye and target"),
            (r#""target": [1e300, 0, 0]"#, "frame 0: its eye and target"),
            (r#""target": [0, -1, 0]"#, "frame 0: its up"),
            (r#""target": [1, 0, 0], "up": [0, 0, 0]"#, "frame 0: its up"),
            (r#""target": [1, 0, 0], "fov_y": 180"#, "frame 0: its fov_y"),
            (r#""target": [1, 0]"#, "line 1"),
        ] {
            let error =
                parse(&format!(r#"{{"frames": [{{"eye": [0, 0, 0], {fields}}}]}}"#)).unwrap_err();
            assert!(format!("{error:#}").contains(fault), "{error:#}");
        }
    }

    #[test]
    fn the_overview_just_holds_every_corner() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let min = Point3::from([(); 3].map(|()| 1e3 * random.f64()));
            let span = Vector3::from([(); 3].map(|()| 1e4_f64.powf(random.f64())));
            let size = [random.u32(1..2000), random.u32(1..2000)];
            let camera = camera(&overview(Some(Bounds { min, max: min + span }), size));
            let reach = (0..8).map(|corner| {
                let offset = span.component_mul(&Vector3::from(
                    [0, 1, 2].map(|axis| f64::from(corner >> axis & 1)),
                ));
                let seen = camera.world_from_view.inverse() * (min + offset - camera.eye);
                assert!(seen.z < 0.0);
                let wide = seen.x.abs() * f64::from(size[1]) / f64::from(size[0]);
                wide.max(seen.y.abs()) / -seen.z / 20_f64.to_radians().tan()
            });
            assert!((0.9..1.0).contains(&reach.fold(0.0, f64::max)));
        }
    }
}
