//! `farhaze bench import`: how fast each format loads, and in how much memory.

use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};

use super::{Context, Table};
use crate::import::samples;

const RUNS: usize = 3;

/// Loads a generated file of each format at a usual size and at ten times that.
pub fn run(context: &Context) -> Result<Vec<Table>> {
    let columns = ["format", "items", "file MB", "seconds", "MB/s", "M items/s", "peak MB"];
    let mut table = Table::new("Import", &columns);
    let folder = tempfile::tempdir().context("no folder for the benchmark's files")?;
    for sample in &samples::ALL {
        let path = folder.path().join("sample").with_extension(sample.extension);
        let usual = sample.usual_items / if context.quick { 200 } else { 1 };
        for items in [usual, 10 * usual] {
            let mut file = BufWriter::new(std::fs::File::create(&path)?);
            (sample.write)(items, &mut file)
                .and_then(|_| Ok(file.flush()?))
                .with_context(|| path.display().to_string())?;
            let megabytes = path.metadata()?.len() as f64 / 1e6;
            let (mut seconds, mut peak) = (f64::INFINITY, None);
            for _ in 0..if context.quick { 1 } else { RUNS } {
                let cost = measure(&path)?;
                seconds = seconds.min(cost["load_seconds"].as_f64().context("no time was given")?);
                peak = cost["peak_memory_bytes"].as_f64().map(|bytes| bytes / 1e6);
            }
            table.push([
                json!(sample.format),
                json!(items),
                json!(megabytes),
                json!(seconds),
                json!(megabytes / seconds),
                json!(items as f64 / 1e6 / seconds),
                json!(peak),
            ]);
        }
        std::fs::remove_file(&path)?;
    }
    Ok(vec![table])
}

/// A process of its own, as a user's would be: one that is warm reuses memory it has freed.
fn measure(path: &Path) -> Result<Value> {
    let mut info = Command::new(std::env::current_exe()?);
    let output = info.args(["info", "--json", "--cost"]).arg(path).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(serde_json::from_slice(&output.stdout)?)
}
