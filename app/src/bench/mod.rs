//! `farhaze bench`: suites that each measure one thing, and need no file.

mod smoke;
mod table;

use std::cell::OnceCell;
use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use farhaze_vk_core::Gpu;
use serde_json::json;

pub use self::table::Table;

/// A benchmark.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Suite {
    /// Time, memory and error of each way to merge smoke
    Smoke,
}

impl Suite {
    fn run(self, context: &Context) -> Result<Vec<Table>> {
        match self {
            Self::Smoke => smoke::run(context),
        }
    }
}

/// The command line of `bench`.
#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// The suites to run; all of them by default
    pub suites: Vec<Suite>,
    /// Print the results as JSON
    #[arg(long)]
    pub json: bool,
    /// Use small inputs, to see that everything runs
    #[arg(long)]
    pub quick: bool,
    /// Measure this file or demo in place of the usual ones (frame and quality); may be repeated
    #[arg(long = "input", value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
}

/// What a suite is given.
pub struct Context<'a> {
    /// The size of pictures.
    pub size: [u32; 2],
    /// What the user wants measured.
    pub inputs: &'a [PathBuf],
    /// Whether to use small inputs.
    pub quick: bool,
    open: &'a dyn Fn() -> Result<Gpu>,
    gpu: OnceCell<Gpu>,
}

impl Context<'_> {
    /// The device, which is opened only if a suite needs one.
    pub fn gpu(&self) -> Result<Gpu> {
        let gpu = self.gpu.get().cloned().map_or_else(self.open, Ok)?;
        Ok(self.gpu.get_or_init(|| gpu).clone())
    }
}

/// Runs suites and prints their tables.
pub fn run(open: &dyn Fn() -> Result<Gpu>, options: &Options) -> Result<()> {
    let size = if options.quick { [160, 90] } else { [640, 360] };
    let context =
        Context { size, inputs: &options.inputs, quick: options.quick, open, gpu: OnceCell::new() };
    let suites = if options.suites.is_empty() { Suite::value_variants() } else { &options.suites };
    let mut results = serde_json::Map::new();
    for suite in suites {
        let tables = suite.run(&context)?;
        if !options.json {
            tables.iter().for_each(|table| println!("{table}"));
        }
        results.insert(
            format!("{suite:?}").to_lowercase(),
            tables.iter().map(Table::to_json).collect(),
        );
    }
    let device = context.gpu.get().map(|gpu| gpu.info().name.clone());
    match (options.json, device) {
        (true, device) => println!("{}", json!({ "device": device, "suites": results })),
        (false, Some(device)) => println!("Device: {device}"),
        (false, None) => {}
    }
    Ok(())
}
