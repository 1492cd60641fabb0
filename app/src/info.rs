//! `farhaze info`: what the inputs hold.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use farhaze_scene::{Bounds, Loaded, import};
use indicatif::{HumanBytes, HumanCount};
use serde_json::{Value, json};

use crate::console;
use crate::cost::peak_memory;
use crate::options::ImportOptions;

/// The command line of `info`.
#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// Models, molecules, volumes, .toml scenes, .fhz files or demo:NAME
    #[arg(value_name = "INPUT", required = true)]
    pub inputs: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Also say how long reading took and, on Linux, the most memory that it used
    #[arg(long)]
    pub cost: bool,
    #[command(flatten)]
    pub import: ImportOptions,
}

/// Prints the inputs' counts and bounds to standard output.
pub fn run(options: &Options) -> Result<()> {
    let start = Instant::now();
    let loaded = import::load(&options.inputs, &options.import.get())?;
    if let Some(file) = &loaded.scene.built {
        file.reader.verify().with_context(|| file.path.display().to_string())?;
    }
    let cost = options.cost.then(|| (start.elapsed().as_secs_f64(), peak_memory()));
    let report = if options.json {
        let mut report = as_json(&loaded);
        if let Some((seconds, bytes)) = cost {
            (report["load_seconds"], report["peak_memory_bytes"]) = (seconds.into(), bytes.into());
        }
        format!("{report}\n")
    } else {
        let mut report = as_text(&loaded);
        if let Some((seconds, bytes)) = cost {
            report += &format!("{:16}{seconds:.3} s\n", "load time");
            report
                .extend(bytes.map(|bytes| format!("{:16}{}\n", "peak memory", HumanBytes(bytes))));
        }
        report
    };
    console::print(report.as_bytes())
}

fn counts(loaded: &Loaded) -> [(&'static str, u64); 8] {
    let Loaded { counts, scene, .. } = loaded;
    let (prototypes, instances) = match &scene.built {
        Some(file) => (file.prototypes, file.instances),
        None => (scene.models.len() as u64, scene.placed(|_| 1)),
    };
    [
        ("triangles", counts.triangles),
        ("points", counts.points),
        ("atoms", counts.atoms),
        ("assembly_atoms", counts.assembly_atoms),
        ("active_voxels", counts.active_voxels),
        ("prototypes", prototypes),
        ("instances", instances),
        ("volumes", scene.volumes.len() as u64),
    ]
}

/// With what the files hold that is not drawn.
fn bounds(loaded: &Loaded) -> Option<Bounds> {
    Bounds::around(loaded.scene.bounds().into_iter().chain(loaded.undrawn))
}

fn as_json(loaded: &Loaded) -> Value {
    let corners = |bounds: Bounds| [bounds.min.into(), bounds.max.into()];
    let [min, max] = bounds(loaded).map_or([[0.0; 3]; 2], corners);
    let mut report = json!({"bounds": {"min": min, "max": max}, "warnings": loaded.warnings});
    for (name, count) in counts(loaded) {
        report[name] = count.into();
    }
    report
}

fn as_text(loaded: &Loaded) -> String {
    let mut text = String::new();
    for (name, count) in counts(loaded).into_iter().filter(|&(_, count)| count > 0) {
        text += &format!("{:16}{}\n", name.replace('_', " "), HumanCount(count));
    }
    let Some(Bounds { min, max }) = bounds(loaded) else { return text + "nothing to draw\n" };
    let size = max - min;
    // Six digits of the size, however far away the box lies.
    let longest = size.max().max(1e-6);
    let decimals = (5.0 - longest.log10().floor()).max(0.0) as usize;
    for (name, vector) in [("min", min.coords), ("max", max.coords), ("size", size)] {
        let [x, y, z]: [f64; 3] = vector.into();
        text += &format!("{name:16}{x:.decimals$}  {y:.decimals$}  {z:.decimals$}\n");
    }
    text
}
