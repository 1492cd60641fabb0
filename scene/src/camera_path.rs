//! Camera paths, as `docs/controls.md` describes them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use nalgebra::Vector3;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::viewpoint::{DEFAULT_FOV_Y, Viewpoint};

/// One frame of a camera path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Keyframe {
    /// The camera.
    pub viewpoint: Viewpoint,
    /// The scene's time in seconds, unless it follows from the frame rate.
    pub time: Option<f64>,
}

#[derive(Deserialize)]
struct StoredPath {
    frames: Vec<StoredKeyframe>,
}

#[derive(Deserialize, Serialize)]
struct StoredKeyframe {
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
pub fn read(file: &Path) -> Result<Vec<Keyframe>, Error> {
    let keys = crate::import::read_text(file).and_then(|text| parse(&text));
    keys.context("cannot read it as a camera path").map_err(|cause| Error::new(file, cause))
}

fn parse(json: &str) -> Result<Vec<Keyframe>> {
    let StoredPath { frames } = serde_json::from_str(json)?;
    ensure!(!frames.is_empty(), "it has no frames");
    for name in frames.iter().flat_map(|key| key.unknown.keys()).collect::<BTreeSet<_>>() {
        log::warn!(
            "the camera path's {name:?} is ignored: a frame has eye, target, up, fov_y and time"
        );
    }
    let key = |(index, key): (usize, &StoredKeyframe)| {
        let viewpoint = Viewpoint {
            eye: key.eye.into(),
            target: key.target.into(),
            up: key.up.map_or(Vector3::y(), Vector3::from),
            fov_y: key.fov_y.unwrap_or(DEFAULT_FOV_Y),
        };
        viewpoint.check().with_context(|| format!("frame {index}"))?;
        Ok(Keyframe { viewpoint, time: key.time })
    };
    frames.iter().enumerate().map(key).collect()
}

/// A path as JSON, one frame a line.
pub fn to_json(keys: &[Keyframe]) -> String {
    let line = |Keyframe { viewpoint, time }: &Keyframe| {
        serde_json::to_string(&StoredKeyframe {
            eye: viewpoint.eye.into(),
            target: viewpoint.target.into(),
            up: Some(viewpoint.up.into()),
            fov_y: Some(viewpoint.fov_y),
            time: *time,
            unknown: BTreeMap::new(),
        })
    };
    let lines =
        keys.iter().map(line).collect::<Result<Vec<_>, _>>().expect("they are only numbers");
    format!("{{\"frames\": [\n{}\n]}}\n", lines.join(",\n"))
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
        assert_eq!(parse(&to_json(&keys)).unwrap(), keys);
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
}
