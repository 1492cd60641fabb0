//! Whether small scenes lose by the hierarchy, beside four samples a pixel of all their triangles.

use anyhow::Result;
use farhaze_render::{Lod, Settings};
use farhaze_scene::demo::specimens::{ball, scraps};
use farhaze_scene::{Scene, triangle_count};

use super::{Context, Table, row, walk};

const TRIANGLES: [u32; 5] = [1, 100, 3_000, 12_000, 50_000];
/// Multiples of the first camera's distance.
const DISTANCES: [f64; 4] = [0.4, 1.0, 4.0, 16.0];
const SLACK_MS: f64 = 2.0;

pub fn run(context: &Context) -> Result<Vec<Table>> {
    let [width, height] = context.size;
    let title = format!("Shaded frames of {width}x{height}, where the default does worst");
    let mut table = Table::new(title);
    let mut add = |name: &str, scene: Scene| -> Result<()> {
        let triangles = scene.placed(triangle_count);
        let [distance, default, full] = worst_view(context, scene)?;
        table.rows.push(row! {
            "scene": name, "triangles": triangles, "distance": distance, "default ms": default,
            "four samples ms": full, "holds": default <= full + SLACK_MS,
        });
        Ok(())
    };
    for input in &context.options.inputs {
        add(&input.to_string_lossy(), context.load(input)?)?;
    }
    if context.options.inputs.is_empty() {
        for triangles in TRIANGLES.into_iter().take(if context.quick { 1 } else { usize::MAX }) {
            add("loose triangles", scraps(triangles, 3.0))?;
            add("dust", scraps(triangles, 0.3))?;
            add("a ball", ball(triangles))?;
        }
    }
    Ok(vec![table])
}

/// The distance at which the default's time is the largest share of the other's, and both times.
fn worst_view(context: &Context, scene: Scene) -> Result<[f64; 3]> {
    let start = scene.viewpoint(context.size);
    let mut renderer = context.renderer(scene, Settings::default())?;
    let mut views = Vec::new();
    for distance in DISTANCES {
        let viewpoint = start.dollied(distance);
        let mut time = |lod, samples| -> Result<f64> {
            (renderer.settings.lod, renderer.settings.samples) = (lod, samples);
            Ok(walk(&mut renderer, &viewpoint, context.size, context.frames().min(5))?.median_ms)
        };
        views.push([distance, time(Lod::Auto, 1)?, time(Lod::Off, 4)?]);
    }
    Ok(views.into_iter().max_by(|a, b| (a[1] / a[2]).total_cmp(&(b[1] / b[2]))).unwrap_or_default())
}
