//! What the demos cost to open and to walk through.

use std::time::Instant;

use anyhow::Result;
use serde_json::json;

use super::{Context, Table, walk};
use crate::camera_path::first_viewpoint;
use crate::demo::DEMOS;
use crate::frame::{Settings, View};

pub fn run(context: &Context) -> Result<Vec<Table>> {
    let [width, height] = context.size;
    let columns = [
        "scene",
        "open s",
        "first ms",
        "shaded ms",
        "slowest ms",
        "albedo ms",
        "triangles",
        "cubes",
        "MiB",
    ];
    let mut table = Table::new(format!("Frames of {width}x{height}, walking forwards"), &columns);
    for input in context.inputs_or(DEMOS.iter().map(|demo| format!("demo:{}", demo.name))) {
        let start = Instant::now();
        let scene = super::load(&input)?;
        let viewpoint = first_viewpoint(&scene, context.size);
        let mut renderer = context.renderer(scene, Settings::default())?;
        let open = start.elapsed().as_secs_f64();
        let shaded = walk(&mut renderer, &viewpoint, context.size, context.frames())?;
        renderer.settings.view = View::Albedo;
        let albedo = walk(&mut renderer, &viewpoint, context.size, context.frames())?;
        let counts = renderer.counts();
        table.push([
            json!(input.to_string_lossy()),
            json!(open),
            json!(shaded.first_ms),
            json!(shaded.median_ms),
            json!(shaded.slowest_ms),
            json!(albedo.median_ms),
            json!(counts.triangles),
            json!(counts.cubes),
            json!(counts.resident_bytes >> 20),
        ]);
    }
    Ok(vec![table])
}
