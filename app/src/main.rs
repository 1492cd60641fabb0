//! The `farhaze` program: the command line, the window and the benchmarks.

mod bench;
mod build;
mod choice;
mod console;
mod cost;
mod devices;
mod info;
mod options;
mod plot;
mod profile;
mod render;
mod window;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use farhaze_render::Error::{OutputIsInput, OutputTwice, WrongEnding};
use farhaze_scene::demo;

use self::options::UsageError;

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
    let line = |demo::Demo { name, unit, default_size, .. }: &demo::Demo| {
        format!("  demo:{:<12} N counts {unit}; {default_size} by default\n", format!("{name}[:N]"))
    };
    format!("Demos:\n{}\n{EXAMPLES}", demo::DEMOS.iter().map(line).collect::<String>())
}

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

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    console::install_logger();
    match run(arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            log::error!("{}", options::explain(&error));
            let names_wrong_output = matches!(
                error.downcast_ref(),
                Some(OutputIsInput(_) | OutputTwice(_) | WrongEnding(..))
            );
            ExitCode::from(if names_wrong_output || error.is::<UsageError>() { 2 } else { 1 })
        }
    }
}

fn run(arguments: Arguments) -> Result<()> {
    match arguments.command {
        None => window::run(arguments.window),
        Some(Command::Render(options)) => render::run(&options),
        Some(Command::Build(options)) => build::run(&options),
        Some(Command::Info(options)) => info::run(&options),
        Some(Command::Bench { options, device }) => bench::run(&device, &options),
        Some(Command::Devices) => devices::list(),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "farhaze", &mut script);
            console::print(&script)
        }
    }
}
