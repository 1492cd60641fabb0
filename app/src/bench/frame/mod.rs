//! `farhaze bench frame`: what a scene costs at each step from its file to a picture's.

mod cases;
mod commands;

use std::path::Path;

use anyhow::Result;
use farhaze_render::{Outputs, Settings, ViewMode};
use farhaze_scene::Viewpoint;

use self::cases::Case;
use super::{Context, Row, Table, label, row, scratch, timed, walk};

pub fn run(context: &Context) -> Result<Vec<Table>> {
    let folder = scratch()?;
    let mut steps = Table::new("Opening a scene and walking forwards, in one process");
    let mut commands = Table::new("Whole commands, from their start");
    for case in cases::list(context, folder.path())? {
        let (row, viewpoint) = measure(context, &case, folder.path())?;
        steps.rows.push(row);
        if context.options.commands {
            commands.rows.push(commands::measure(context, &case, &viewpoint)?);
        }
    }
    Ok([steps].into_iter().chain(context.options.commands.then_some(commands)).collect())
}

/// The time of each step, and where the walk began.
fn measure(context: &Context, case: &Case, folder: &Path) -> Result<(Row, Viewpoint)> {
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
    let row = row! {
        "scene": case.name, "read s": read, "bake s": bake, "first ms": shaded.first_ms,
        "shaded ms": shaded.median_ms, "slowest ms": shaded.slowest_ms, "albedo ms": albedo.median_ms,
        "read back ms": 1e3 * read_back, "PNG ms": 1e3 * png?.1, "EXR ms": 1e3 * exr?.1,
        "triangles": counts.triangles, "cubes": counts.cubes, "MiB": counts.resident_bytes >> 20,
        "size": format!("{width}x{height}"),
    };
    Ok((row, viewpoint))
}
