//! `farhaze info`: what the inputs hold.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use indicatif::HumanCount;
use serde_json::{Value, json};

use crate::import::{self, Loaded};

/// Prints the inputs' counts and bounds to standard output.
pub fn run(inputs: &[impl AsRef<Path>], options: &import::Options, json: bool) -> Result<()> {
    let loaded = import::read(inputs, options)?;
    loaded.log_warnings();
    let report = if json { format!("{}\n", as_json(&loaded)) } else { as_text(&loaded) };
    Ok(std::io::stdout().write_all(report.as_bytes())?)
}

fn counts(loaded: &Loaded) -> [(&'static str, u64); 8] {
    let Loaded { counts, scene, .. } = loaded;
    [
        ("triangles", counts.triangles),
        ("points", counts.points),
        ("atoms", counts.atoms),
        ("assembly_atoms", counts.assembly_atoms),
        ("active_voxels", counts.active_voxels),
        ("prototypes", scene.models.len() as u64),
        ("instances", scene.instances.len() as u64),
        ("volumes", scene.volumes.len() as u64),
    ]
}

fn corners(loaded: &Loaded) -> [[f64; 3]; 2] {
    loaded.bounds().map_or([[0.0; 3]; 2], |bounds| [bounds.min.into(), bounds.max.into()])
}

fn as_json(loaded: &Loaded) -> Value {
    let [min, max] = corners(loaded);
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
    let [min, max] = corners(loaded);
    let size = [0, 1, 2].map(|axis| max[axis] - min[axis]);
    // Six digits of the size, however far away the box lies.
    let longest = size.into_iter().fold(1e-6, f64::max);
    let decimals = (5.0 - longest.log10().floor()).max(0.0) as usize;
    for (name, [x, y, z]) in [("min", min), ("max", max), ("size", size)] {
        text += &format!("{name:16}{x:.decimals$}  {y:.decimals$}  {z:.decimals$}\n");
    }
    text
}
