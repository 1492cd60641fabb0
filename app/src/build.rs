//! The `build` command.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use farhaze_render::build::{DEFAULT_PIECE, build};
use indicatif::{HumanBytes, HumanCount};

use crate::options::ImportOptions;
use crate::{console, cost};

/// The command line of `build`.
#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct Options {
    /// Models, molecules, volumes, .toml scenes, .fhz files or demo:NAME; all share one world
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// The file to write. An earlier one stays whole until the new one is
    #[arg(short, long, value_name = "SCENE.fhz")]
    output: PathBuf,
    /// Bake twice this many triangles at a time, and cut larger PLY and STL meshes into pieces of
    /// this size. Fewer need less memory; more draw faster
    #[arg(long, value_name = "TRIANGLES", default_value_t = DEFAULT_PIECE, value_parser = clap::value_parser!(u32).range(1000..=1 << 26))]
    piece: u32,
    /// Print the time and, on Linux, the most memory that it took, as JSON
    #[arg(long)]
    cost: bool,
    #[command(flatten)]
    import: ImportOptions,
}

/// Builds the file, and says what it holds.
pub fn run(Options { inputs, output, piece, cost, import }: &Options) -> Result<()> {
    let (start, bar) = (Instant::now(), console::progress_bar("reading"));
    let (counts, bytes) = build(inputs, &import.get(), output, *piece, console::follow(&bar))?;
    drop(bar);
    let (triangles, bytes) = (HumanCount(counts.triangles), HumanBytes(bytes));
    log::info!("{}: {triangles} triangles in {bytes}", output.display());
    if *cost {
        let cost = serde_json::json!({
            "seconds": start.elapsed().as_secs_f64(),
            "cpu_seconds": cost::cpu_seconds(),
            "peak_memory_bytes": cost::peak_memory(),
        });
        console::print(format!("{cost}\n").as_bytes())?;
    }
    Ok(())
}
