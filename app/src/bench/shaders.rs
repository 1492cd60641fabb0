//! `farhaze bench shaders`: what the driver's compiler makes of each pipeline. Nothing is drawn, so
//! a driver with no card behind it will do.

use anyhow::Result;
use farhaze_octree::{AlphaMode, Material, Mesh};
use farhaze_render::{Settings, Shot};
use farhaze_scene::{Medium, PlacedVolume, VolumeSource};
use serde_json::{Value, json};

use super::{Context, Table, row};

/// Between them they have groups, world cubes, spheres, textures, glass and fire.
const DEMOS: [&str; 5] = ["island:101000", "forest:1100", "molecule:60", "statue:10000", "smoke:8"];
const QUICK_DEMO: &str = "blinds:2";

pub fn run(context: &Context) -> Result<Vec<Table>> {
    let (gpu, mut pipelines) = (context.gpu()?, Vec::new());
    let demos = if context.quick { &[QUICK_DEMO][..] } else { &DEMOS };
    for input in context.inputs_or(demos.iter().map(|demo| format!("demo:{demo}"))) {
        let mut scene = context.load(&input)?;
        let shot = Shot::new(&scene.viewpoint(context.size), context.size);
        if context.options.inputs.is_empty() {
            scene.models[0].meshes.push(cutout());
        }
        // Other shadows are drawn only once a frame has asked for them, but those on smoke at once.
        scene.volumes.push(PlacedVolume::new(VolumeSource::Plume { seed: 0 }, Medium::default()));
        // A draft has the pipelines of the full bake.
        // A driver with no card has no memory to take the budget from.
        let settings = Settings { interactive: true, memory: Some(4 << 30), ..Settings::default() };
        let mut renderer = context.renderer(scene, settings)?;
        gpu.run(|rec| renderer.record(rec, &shot).map(drop))??;
        pipelines.extend(gpu.pipeline_statistics()?);
    }
    pipelines.sort_by_key(|pipeline| (pipeline.name, pipeline.constants.clone()));
    pipelines.dedup();
    if pipelines.iter().all(|pipeline| pipeline.figures.is_empty()) {
        log::warn!("{} has no VK_KHR_pipeline_executable_properties", gpu.info().name);
    }
    let mut table = Table::new("Pipelines of the default modes");
    for pipeline in pipelines {
        let set = pipeline.constants.iter().filter(|(_, value)| **value != 0);
        let constants: Vec<_> = set.map(|(name, value)| format!("{name}={value}")).collect();
        let figures = pipeline.figures.into_iter().map(|(name, value)| (name, whole(value)));
        table.rows.push(row! {
            "name": pipeline.name, "statistics": figures.collect::<Value>(),
            "constants": constants.join(" "),
        });
    }
    Ok(vec![table])
}

/// No demo has an alpha-tested material.
fn cutout() -> Mesh {
    Mesh {
        positions: vec![[0.0; 3], [0.1, 0.0, 0.0], [0.0, 0.1, 0.0]],
        triangles: vec![[0, 1, 2]],
        material: Material { alpha_mode: AlphaMode::Mask(0.5), ..Material::default() }.into(),
        ..Mesh::default()
    }
}

fn whole(value: f64) -> Value {
    if value.fract() == 0.0 { json!(value as i64) } else { json!(value) }
}
