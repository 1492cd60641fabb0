//! The command line.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::frame::{Lod, Marcher, Merge, Settings, View};
use crate::scene::{Sun, daylight};
use crate::{bench, build, console, demo, devices, import, info, profile, render, window};

const EXAMPLES: &str = "\
Examples:
  farhaze                                       walk through the island
  farhaze tree.glb smoke.vdb                    walk through both, in one world
  farhaze render scene.toml -o scene.png        write one picture
  farhaze render demo:forest --camera path.json -o frames/####.exr
  farhaze build scan.ply -o scan.fhz            bake once, open at once ever after
  farhaze info scan.ply --json                  say what a file holds
  farhaze completions bash > ~/.local/share/bash-completion/completions/farhaze";

fn epilogue() -> String {
    let line = |demo: &demo::Demo| {
        format!(
            "  demo:{:<12} N counts {}; {} by default\n",
            format!("{}[:N]", demo.name),
            demo.unit,
            demo.default_size
        )
    };
    format!("Demos:\n{}\n{EXAMPLES}", demo::DEMOS.iter().map(line).collect::<String>())
}

/// The longest side that the usual devices allow an image.
const LONGEST_SIDE: u32 = 16_384;

/// Walk through huge scenes and overlapping smoke, on Vulkan.
///
/// With no command it opens a window. Press H there for the controls.
#[derive(Parser)]
#[command(name = "farhaze", version, after_help = epilogue(), args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    window: window::Options,
}

#[derive(Subcommand)]
enum Command {
    /// Write pictures, with no display
    Render(Box<render::Options>),
    /// Bake inputs into an .fhz file, which opens at once and is streamed
    Build(build::Options),
    /// Say what files hold; needs no Vulkan device
    Info(info::Options),
    /// Run the benchmarks
    Bench {
        #[command(flatten)]
        options: bench::Options,
        #[command(flatten)]
        device: devices::Options,
    },
    /// List each Vulkan device, and say why it is or is not usable
    Devices,
    /// Print a shell's completions
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// The options that `render` and the window share.
#[derive(Args, Clone, Debug)]
pub(crate) struct FrameOptions {
    /// Width and height in pixels
    #[arg(long, value_name = "WxH", default_value = "1280x720", value_parser = size)]
    pub size: [u32; 2],
    /// A camera path, as the window's R key records it
    #[arg(long, value_name = "FILE")]
    pub camera: Option<PathBuf>,
    /// Frames a second, for frames that give no time of their own
    #[arg(long, default_value_t = 30.0, value_parser = positive)]
    pub fps: f64,
    /// The time of the first frame
    #[arg(long, value_name = "SECONDS", default_value_t = 0.0, value_parser = stops, allow_negative_numbers = true)]
    pub time: f64,
    /// What is written to each pixel
    #[arg(long, value_enum, default_value = "shaded")]
    view: View,
    /// With --view transmittance: stop at this view depth
    #[arg(long, value_name = "D", value_parser = not_negative)]
    depth: Option<f64>,
    /// Level of detail
    #[arg(long, value_enum, default_value = "auto")]
    lod: Lod,
    /// With --lod off: the mean of this many samples a pixel
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=65_536))]
    samples: u32,
    /// What runs the rays through the color-cubes; the picture is the same
    #[arg(long, value_enum, default_value = "compute")]
    marcher: Marcher,
    /// The most device memory that scene data may take; a larger scene is streamed [default: half
    /// of the device's]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    memory: Option<u32>,
    /// How volumes are combined
    #[arg(long, value_enum, default_value = "linear")]
    merge: Merge,
    /// Brighten the shaded view, or darken it if negative
    #[arg(long, value_name = "STOPS", default_value_t = 0.0, value_parser = finite, allow_negative_numbers = true)]
    exposure: f64,
    /// Multiply the density of the air; 0 leaves out aerial perspective
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, value_parser = not_negative)]
    haze: f64,
    /// Make the smallest detail this many pixels wide; larger is faster
    #[arg(long, value_name = "PIXELS", default_value_t = 1.0, value_parser = positive)]
    coarseness: f64,
    /// Put the sun here instead, in degrees: a compass bearing from -Z towards +X, and up from the horizon
    #[arg(long, value_name = "AZIMUTH,ELEVATION", value_parser = sun, allow_hyphen_values = true)]
    sun: Option<Sun>,
    /// Leave out the sun's shadows
    #[arg(long)]
    no_shadows: bool,
    #[command(flatten)]
    pub import: import::Options,
    #[command(flatten, next_help_heading = "Device")]
    pub device: devices::Options,
    #[command(flatten, next_help_heading = "Profiling")]
    pub profile: profile::Options,
}

impl FrameOptions {
    /// Protects `inputs` and the camera path, and refuses a trace that would overwrite one.
    pub fn protect(&self, inputs: &[PathBuf]) -> Result<Protected, UsageError> {
        let files = inputs.iter().chain(&self.camera).flat_map(|file| file.canonicalize());
        let protected = Protected(files.collect());
        self.profile.trace.iter().try_for_each(|file| protected.check(file))?;
        Ok(protected)
    }

    pub fn settings(&self) -> Result<Settings, UsageError> {
        if self.depth.is_some() && self.view != View::Transmittance {
            return Err(UsageError("--depth needs --view transmittance".into()));
        }
        if self.samples > 1 && self.lod != Lod::Off {
            return Err(UsageError("--samples needs --lod off".into()));
        }
        Ok(Settings {
            view: self.view,
            lod: self.lod,
            samples: self.samples,
            marcher: self.marcher,
            memory: self.memory.map(|mebibytes| u64::from(mebibytes) << 20),
            merge: self.merge,
            depth: self.depth.map(|depth| depth as f32),
            exposure: self.exposure as f32,
            haze: self.haze as f32,
            coarseness: self.coarseness as f32,
            sun: self.sun,
            shadows: !self.no_shadows,
            ..Settings::default()
        })
    }
}

/// The files that a command reads.
pub(crate) struct Protected(HashSet<PathBuf>);

impl Protected {
    /// Refuses an output that is one of them.
    pub fn check(&self, output: &Path) -> Result<(), UsageError> {
        if output.canonicalize().is_ok_and(|file| self.0.contains(&file)) {
            let output = output.display();
            return Err(UsageError(format!("{output} is an input, and would be overwritten")));
        }
        Ok(())
    }
}

/// A wrong command line that its parser cannot see. The program exits with 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct UsageError(pub String);

/// Runs the program. Call it before any thread is started.
pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    console::install_logger();
    match run(arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            log::error!("{error:#}");
            ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
        }
    }
}

fn run(arguments: Arguments) -> Result<()> {
    match arguments.command {
        None => window::run(arguments.window),
        Some(Command::Render(options)) => render::run(&options),
        Some(Command::Build(options)) => build::run(&options),
        Some(Command::Info(options)) => info::run(&options),
        Some(Command::Bench { options, device }) => bench::run(&|| device.open(), &options),
        Some(Command::Devices) => devices::list(),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "farhaze", &mut script);
            console::print(&script)
        }
    }
}

pub(crate) fn size(text: &str) -> Result<[u32; 2], String> {
    let side = |text: &str| text.parse().ok().filter(|side| (1..=LONGEST_SIDE).contains(side));
    let sides =
        text.split_once(['x', 'X']).and_then(|(width, height)| Some([side(width)?, side(height)?]));
    sides.ok_or(format!("give a width and height from 1 to {LONGEST_SIDE}, such as 1280x720"))
}

fn sun(text: &str) -> Result<Sun, String> {
    let (azimuth, elevation) = text.split_once(',').ok_or("give two angles, such as 60,35")?;
    Ok(daylight(finite(azimuth)?, finite(elevation)?))
}

fn number(text: &str, is_allowed: fn(f64) -> bool, kind: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|value: &f64| (*value as f32).is_finite() && is_allowed(*value))
        .ok_or(format!("give {kind}"))
}

fn finite(text: &str) -> Result<f64, String> {
    number(text, |_| true, "a number")
}

fn stops(text: &str) -> Result<f64, String> {
    number(text, |value| value.abs() <= 40.0, "a number from -40 to 40")
}

fn positive(text: &str) -> Result<f64, String> {
    number(text, |value| value > 0.0, "a number above zero")
}

pub(crate) fn not_negative(text: &str) -> Result<f64, String> {
    number(text, |value| value >= 0.0, "a number that is not negative")
}
