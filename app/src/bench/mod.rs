//! `farhaze bench`: suites that each measure one thing, and need no file.

mod build;
mod frame;
mod import;
mod peers;
mod quality;
mod scaling;
mod scan;
mod shaders;
mod small;
mod smoke;
mod streaming;
mod table;
mod timing;

use std::cell::{OnceCell, RefCell};
use std::ffi::OsStr;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use clap::ValueEnum;
use farhaze_render::{Output, Outputs, Renderer, Settings};
use farhaze_scene::Scene;
use farhaze_vk_core::{Gpu, GpuOptions};
use serde_json::{Value, json};

use self::table::{Row, Table, row};
use self::timing::{percentile, timed, walk};
use crate::{console, devices};

/// A benchmark.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Suite {
    /// The time of each step from a file to a picture, on the demos and on awkward views
    Frame,
    /// Time against error, beside other ways to draw distant detail
    Peers,
    /// The default's error against many samples a pixel of the full geometry
    Quality,
    /// Frame time as a forest grows from one tree to 16 million
    Scaling,
    /// Scenes from one triangle up, beside four samples a pixel of the full geometry
    Small,
    /// Time, memory and error of each way to merge smoke
    Smoke,
    /// Registers, spills and shared memory of every pipeline, as the driver's compiler gives them
    Shaders,
    /// How fast each file format loads, and in how much memory
    Import,
    /// A flight over a scene that is eight times its memory budget
    Streaming,
    /// Time and memory to build scans of 1, 10 and 100 million triangles; needs 6 GB of disk
    Build,
}

impl Suite {
    fn run(self, context: &Context) -> Result<Vec<Table>> {
        match self {
            Self::Frame => frame::run(context),
            Self::Peers => peers::run(context),
            Self::Quality => quality::run(context),
            Self::Scaling => scaling::run(context),
            Self::Shaders => shaders::run(context),
            Self::Small => small::run(context),
            Self::Smoke => smoke::run(context),
            Self::Import => import::run(context),
            Self::Streaming => streaming::run(context),
            Self::Build => build::run(context),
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
    /// Measure this file or demo in place of the usual ones (frame, peers, quality, shaders, small and streaming); may be repeated
    #[arg(long = "input", value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// With frame: see each input from the first camera of this path
    #[arg(long, value_name = "FILE", requires = "inputs")]
    pub camera: Option<PathBuf>,
    /// With frame: also time render, build and, if there is a display, the window, from an empty cache
    #[arg(long)]
    pub commands: bool,
    /// The size of pictures; peers and quality halve it [default: 640x360]
    #[arg(long, value_name = "WxH", value_parser = crate::options::size)]
    pub size: Option<[u32; 2]>,
    /// Write comparison pictures and plots into this folder
    #[arg(long, value_name = "FOLDER")]
    pub pictures: Option<PathBuf>,
}

impl Options {
    fn suites(&self) -> &[Suite] {
        if self.suites.is_empty() { Suite::value_variants() } else { &self.suites }
    }
}

/// What a suite is given.
pub struct Context<'a> {
    /// The size of pictures.
    pub size: [u32; 2],
    /// Whether to use small inputs.
    pub quick: bool,
    options: &'a Options,
    device: &'a devices::Options,
    compiles_only: bool,
    gpu: OnceCell<Gpu>,
    outputs: RefCell<Outputs>,
}

impl Context<'_> {
    /// The device, which is opened only if a suite needs one.
    pub fn gpu(&self) -> Result<Gpu> {
        let gpu = self.gpu.get().cloned().map_or_else(|| self.open(), Ok)?;
        Ok(self.gpu.get_or_init(|| gpu).clone())
    }

    fn open(&self) -> Result<Gpu> {
        if !self.compiles_only {
            return self.device.open();
        }
        // Pipelines from a cache may have lost their statistics.
        let pipeline_cache = Default::default();
        Ok(Gpu::new(&GpuOptions {
            compiles_only: true,
            pipeline_cache,
            ..self.device.gpu_options()
        })?)
    }

    /// The inputs that the user gave, or else these.
    fn inputs_or(&self, usual: impl IntoIterator<Item = String>) -> Vec<PathBuf> {
        match &self.options.inputs[..] {
            [] => usual.into_iter().map(PathBuf::from).collect(),
            given => given.to_vec(),
        }
    }

    /// How many frames to time.
    fn frames(&self) -> u32 {
        if self.quick { 2 } else { 11 }
    }

    fn renderer(&self, scene: Scene, settings: Settings) -> Result<Renderer> {
        let bar = console::progress_bar("Loading");
        Ok(Renderer::new(&self.gpu()?, scene, settings, console::follow(&bar))?)
    }

    fn load(&self, input: &Path) -> Result<Scene> {
        log::info!("Measuring {}", input.display());
        let loaded = farhaze_scene::import::load(&[input], &Default::default())?;
        self.outputs.borrow_mut().protect(&loaded.files)?;
        Ok(loaded.scene)
    }

    /// Where to write a picture, if the user wants any.
    fn output(&self, name: &str) -> Result<Option<Output>> {
        let claim = |folder: &PathBuf| self.outputs.borrow_mut().claim(folder.join(name));
        Ok(self.options.pictures.as_ref().map(claim).transpose()?)
    }
}

/// A folder that goes, with its files, when it is dropped.
fn scratch() -> Result<tempfile::TempDir> {
    tempfile::tempdir().context("no folder for the benchmark's files")
}

/// Makes a file in a [`scratch`] folder.
fn scratch_file(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<PathBuf> {
    let mut file = BufWriter::new(Outputs::default().claim(path)?.write(&[])?);
    let filled = fill(&mut file).and_then(|()| Ok(file.flush()?));
    filled.map(|()| path.into()).with_context(|| format!("cannot write {}", path.display()))
}

/// The JSON that this program prints in a process of its own, as a user's would be: one that is
/// warm reuses memory it has freed.
fn ask_program<'a>(arguments: impl IntoIterator<Item = &'a OsStr>) -> Result<Value> {
    Ok(serde_json::from_slice(&run_program(
        Command::new(std::env::current_exe()?).args(arguments),
    )?)?)
}

/// Its standard output, once it has succeeded.
fn run_program(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}

/// The end of an input's path, as part of a file name.
fn label(input: &Path) -> String {
    let name = input.to_string_lossy().replace(|c: char| !c.is_alphanumeric(), "-");
    name.chars().skip(name.chars().count().saturating_sub(40)).collect()
}

/// Runs suites and prints their tables.
pub fn run(device: &devices::Options, options: &Options) -> Result<()> {
    let size = options.size.unwrap_or(if options.quick { [160, 90] } else { [640, 360] });
    let [context, compiler] = [false, true].map(|compiles_only| {
        let (gpu, outputs) = Default::default();
        Context { size, options, quick: options.quick, device, compiles_only, gpu, outputs }
    });
    context.outputs.borrow_mut().protect(options.inputs.iter().chain(&options.camera))?;
    let mut results = serde_json::Map::new();
    for suite in options.suites() {
        let tables = suite.run(if *suite == Suite::Shaders { &compiler } else { &context })?;
        if !options.json {
            tables.iter().try_for_each(|table| console::print(format!("{table}\n").as_bytes()))?;
        }
        results.insert(
            format!("{suite:?}").to_lowercase(),
            tables.iter().map(Table::to_json).collect(),
        );
    }
    let device = context.gpu.get().or(compiler.gpu.get()).map(|gpu| gpu.info().name.clone());
    let mut report = json!({ "device": device });
    if let Some(mut tables) = results.remove("shaders") {
        report["pipelines"] = tables[0]["rows"].take();
    }
    report["suites"] = results.into();
    let ending = match device {
        _ if options.json => format!("{report}\n"),
        Some(device) => format!("Device: {device}\n"),
        None => String::new(),
    };
    console::print(ending.as_bytes())?;
    context.gpu.get().map_or(Ok(()), devices::close)
}
