//! The scenes that are timed: the user's, or the demos and some views unlike theirs.

use std::path::{Path, PathBuf};

use anyhow::Result;
use farhaze_scene::camera_path;
use farhaze_scene::demo::{DEMOS, Demo};
use farhaze_scene::samples;
use farhaze_scene::{Scene, Viewpoint};
use nalgebra::Vector3;

use crate::bench::{Context, scratch_file};

const ULTRA_HD: [u32; 2] = [3840, 2160];
const TRIANGLE: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n";
const DENSE_SMOKE: &str = "[[volume]]\nplume = 1\nscale = [40, 80, 40]\ndensity = 0.8\n";

/// One input, seen from one place.
pub struct Case {
    pub name: String,
    pub input: PathBuf,
    pub size: [u32; 2],
    /// Those that are timed, after the first.
    pub frames: u32,
    eye: Eye,
}

#[derive(Clone, Copy)]
enum Eye {
    /// Where `render` would put it.
    Usual,
    /// Just off the middle of the scene's bounds.
    Inside,
    Given(Viewpoint),
}

impl Case {
    pub fn viewpoint(&self, scene: &Scene) -> Viewpoint {
        let usual = scene.viewpoint(self.size);
        match (self.eye, scene.bounds()) {
            (Eye::Given(viewpoint), _) => viewpoint,
            (Eye::Inside, Some(bounds)) => {
                let (target, height) = (bounds.center(), bounds.max.y - bounds.min.y);
                let eye = target + Vector3::new(0.04, 0.0, 0.03) * height;
                Viewpoint { eye, target, fov_y: 60.0, ..usual }
            }
            _ => usual,
        }
    }
}

/// Files that they need are written into `folder`.
pub fn list(context: &Context, folder: &Path) -> Result<Vec<Case>> {
    let path = context.options.camera.as_deref().map(camera_path::read).transpose()?;
    let eye = path.map_or(Eye::Usual, |keys| Eye::Given(keys[0].viewpoint));
    let case = |name: &str, input: PathBuf, eye| Case {
        name: name.into(),
        input,
        size: context.size,
        frames: context.frames(),
        eye,
    };
    let shrink = if context.quick { 100 } else { 1 };
    let demo = |demo: &Demo| match shrink {
        1 => format!("demo:{}", demo.name),
        _ => {
            format!("demo:{}:{}", demo.name, (demo.default_size / shrink).max(*demo.sizes.start()))
        }
    };
    let inputs = context.inputs_or(DEMOS.iter().map(demo));
    let mut cases: Vec<_> =
        inputs.iter().map(|input| case(&input.to_string_lossy(), input.clone(), eye)).collect();
    if !context.options.inputs.is_empty() {
        return Ok(cases);
    }

    let named = |name| DEMOS.iter().filter(|demo| demo.name == name).map(demo).collect::<PathBuf>();
    let file =
        |name, text: &str| scratch_file(&folder.join(name), |file| Ok(write!(file, "{text}")?));
    let cloud = |count: u64| {
        let (path, count) = (folder.join(format!("{count}.ply")), (count / shrink) as usize);
        scratch_file(&path, |file| samples::ply_points(count, file).map(drop))
    };
    let size = if context.quick { context.size.map(|side| 2 * side) } else { ULTRA_HD };
    cases.extend([
        case("one triangle", file("triangle.obj", TRIANGLE)?, Eye::Usual),
        case("a point cloud", cloud(200_000)?, Eye::Usual),
        case("a large point cloud", cloud(4_000_000)?, Eye::Usual),
        case("inside a crown", named("tree"), Eye::Inside),
        case("inside dense smoke", file("smoke.toml", DENSE_SMOKE)?, Eye::Inside),
        Case { size, frames: 3, ..case("a large picture", named("molecule"), Eye::Usual) },
    ]);
    Ok(cases)
}
