//! The experiment of Chamberlain and others: quadruple a forest again and again, all of it in view.

use std::time::Instant;

use anyhow::Result;
use farhaze_octree::{Bake, BuildOptions, Hierarchy, Instance, Prototype};
use farhaze_render::{Lod, Settings, ViewMode};
use farhaze_scene::demo::{self, tree::Species};
use farhaze_scene::{Viewpoint, triangle_count};
use nalgebra::{Isometry3, Vector3};

use super::{Context, Table, percentile, row, walk};
use crate::plot::{Series, log_log};

/// Full geometry is given up once a frame has taken this long, as the next would take four times it.
const BEARABLE_MS: f64 = 2000.0;

pub fn run(context: &Context) -> Result<Vec<Table>> {
    let [width, height] = context.size;
    let title = format!("Unlit frames of {width}x{height}, with a whole forest in view");
    let mut table = Table::new(&title);
    let mut curves = ["default", "full geometry"].map(|name| Series { name, points: Vec::new() });
    for trees in (0..=if context.quick { 2 } else { 12 }).map(|step| 4_u64.pow(step)) {
        let scene = demo::wood(&[Species::Oak], 1, trees);
        let placed = scene.placed(triangle_count);
        let viewpoint = Viewpoint::overview(scene.bounds(), context.size);
        let settings = Settings { view: ViewMode::Albedo, ..Settings::default() };
        let mut renderer = match context.renderer(scene, settings) {
            Err(error) if trees > 1 => {
                log::warn!("stopping at {trees} trees: {error:#}");
                break;
            }
            other => other?,
        };
        let ms = walk(&mut renderer, &viewpoint, context.size, context.frames())?.median_ms;
        let counts = renderer.counts();
        renderer.settings.lod = Lod::Off;
        let is_bearable = curves[1].points.last().is_none_or(|[_, ms]| *ms < BEARABLE_MS);
        let full = is_bearable.then(|| walk(&mut renderer, &viewpoint, context.size, 1));
        let full_ms = full.transpose()?.map(|walk| walk.median_ms);

        curves[0].points.push([trees as f64, ms]);
        curves[1].points.extend(full_ms.map(|ms| [trees as f64, ms]));
        table.rows.push(row! {
            "trees": trees, "placed triangles": placed, "default ms": ms, "full geometry ms": full_ms,
            "triangles": counts.triangles, "cubes": counts.cubes, "MiB": counts.resident_bytes >> 20,
        });
    }
    if let Some(file) = context.output("scaling.svg")? {
        let title = format!("{title}: {}", context.gpu()?.info().name);
        file.write(log_log(&title, ["trees", "ms a frame"], &curves).as_bytes())?;
    }
    Ok(vec![table, moving(context)?])
}

/// The host's time to replace every moving instance, each frame.
fn moving(context: &Context) -> Result<Table> {
    let (gpu, mut table) = (context.gpu()?, Table::new("Moving instances"));
    let options = BuildOptions { bake: Bake::GeometryOnly, ..BuildOptions::default() };
    let tree = Prototype::build(&demo::wood(&[Species::Oak], 1, 1).models[0], &options)?;
    let mut hierarchy = Hierarchy::new(&gpu, &[tree], &[])?;
    for side in [32, 100, 316] {
        let mut time = |frame: u32| -> Result<f64> {
            let place = |i: u32| {
                let (sin, cos) = (f64::from(i) + 0.05 * f64::from(frame)).sin_cos();
                let spot = Vector3::new(f64::from(i % side) + cos, 0.0, f64::from(i / side) + sin);
                let motion = Isometry3::new(10.0 * spot, Vector3::y() * sin).to_homogeneous();
                Instance { prototype: 0, world_from_model: motion.fixed_rows::<3>(0).into() }
            };
            let instances: Vec<_> = (0..side * side).map(place).collect();
            gpu.run(|rec| {
                let start = Instant::now();
                hierarchy.set_moving(rec, &instances)?;
                Ok(start.elapsed().as_secs_f64() * 1e3)
            })?
        };
        let mut times = (0..=context.frames()).map(&mut time).collect::<Result<Vec<_>>>()?;
        table
            .rows
            .push(row! { "instances": side * side, "host ms a frame": percentile(&mut times, 50) });
    }
    Ok(table)
}
