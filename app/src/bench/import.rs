//! `farhaze bench import`: how fast each format loads, and in how much memory.

use std::ffi::OsStr;

use anyhow::{Context as _, Result};
use farhaze_scene::samples;

use super::{Context, Table, ask_program, row, scratch, scratch_file};

const RUNS: usize = 3;

/// Loads a generated file of each format at a usual size and at ten times that.
pub fn run(context: &Context) -> Result<Vec<Table>> {
    let mut table = Table::new("Import");
    let folder = scratch()?;
    for sample in &samples::ALL {
        let path = folder.path().join("sample").with_extension(sample.extension);
        let usual = sample.usual_items / if context.quick { 200 } else { 1 };
        for items in [usual, 10 * usual] {
            scratch_file(&path, |file| (sample.write)(items, file).map(drop))?;
            let megabytes = path.metadata()?.len() as f64 / 1e6;
            let (mut seconds, mut peak) = (f64::INFINITY, None);
            for _ in 0..if context.quick { 1 } else { RUNS } {
                let cost = ask_program(
                    ["info", "--json", "--cost"].map(OsStr::new).into_iter().chain([path.as_ref()]),
                )?;
                seconds = seconds.min(cost["load_seconds"].as_f64().context("no time was given")?);
                peak = cost["peak_memory_bytes"].as_f64().map(|bytes| bytes / 1e6);
            }
            table.rows.push(row! {
                "format": sample.format, "items": items, "file MB": megabytes, "seconds": seconds,
                "MB/s": megabytes / seconds, "M items/s": items as f64 / 1e6 / seconds, "peak MB": peak,
            });
        }
        std::fs::remove_file(&path)?;
    }
    Ok(vec![table])
}
