//! `farhaze bench frame`: what a scene costs at each step from its file to a picture's.

mod cases;
mod commands;

use std::path::Path;

use anyhow::Result;
use farhaze_render::{Outputs, Settings, ViewMode};
use farhaze_scene::Viewpoint;
use serde_json::{Value, json};

use self::cases::Case;
use super::{Context, Table, label, scratch, timed, walk};

const STEPS: [&str; 14] = [
    "scene",
    "read s",
    "bake s",
    "first ms",
    "shaded ms",
    "slowest ms",
    "albedo ms",
    "read back ms",
    "PNG ms",
    "EXR ms",
    "triangles",
    "cubes",
    "MiB",
    "size",
];

pub fn run(context: &Context) -> Result<Vec<Table>> {
    let folder = scratch()?;
    let mut steps = Table::new("Opening a scene and walking forwards, in one process", &STEPS);
    let mut commands = Table::new("Whole commands, from their start", &commands::COLUMNS);
    for case in cases::list(context, folder.path())? {
        let (row, viewpoint) = measure(context, &case, folder.path())?;
        steps.push(row);
        if context.options.commands {
            commands.push(commands::measure(context, &case, &viewpoint)?);
        }
    }
    Ok([steps].into_iter().chain(context.options.commands.then_some(commands)).collect())
}

/// A row of [`STEPS`], and where the walk began.
fn measure(context: &Context, case: &Case, folder: &Path) -> Result<([Value; 14], Viewpoint)> {
    let (scene, read) = timed(|| context.load(&case.input))?;
    let (viewpoint, [width, height]) = (case.viewpoint(&scene), case.size);
    context.gpu()?;
    let (mut renderer, bake) = timed(|| context.renderer(scene, Settings::default()))?;
    let shaded = walk(&mut renderer, &viewpoint, case.size, case.frames)?;

    let (picture, read_back) = timed(|| Ok(renderer.read_picture()?))?;
    let kept = context.output(&format!("frame-{}.png", label(case.name.as_ref())))?;
    let temporary = |name| Outputs::default().claim(folder.join(name));
    let files = [kept.map_or_else(|| temporary("picture.png"), Ok), temporary("picture.exr")];
    let [png, exr] = files.map(|file| timed(|| Ok(picture.save(&file?)?)));

    renderer.settings.view = ViewMode::Albedo;
    let albedo = walk(&mut renderer, &viewpoint, case.size, case.frames)?;
    let counts = renderer.counts();
    let row = [
        json!(case.name),
        json!(read),
        json!(bake),
        json!(shaded.first_ms),
        json!(shaded.median_ms),
        json!(shaded.slowest_ms),
        json!(albedo.median_ms),
        json!(1e3 * read_back),
        json!(1e3 * png?.1),
        json!(1e3 * exr?.1),
        json!(counts.triangles),
        json!(counts.cubes),
        json!(counts.resident_bytes >> 20),
        json!(format!("{width}x{height}")),
    ];
    Ok((row, viewpoint))
}
