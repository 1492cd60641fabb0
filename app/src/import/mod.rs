//! Turns files into a [`Scene`]. `docs/formats.md` says what each reader takes and leaves.

mod color;
mod content;
mod fhz;
mod geometry;
mod gltf;
mod grouping;
mod las;
pub(crate) mod limits;
mod loader;
mod molecule;
mod neighbours;
mod obj;
mod pieces;
mod ply;
mod points;
mod polygons;
mod repair;
pub mod samples;
mod scene_file;
mod source;
mod stl;
mod texture;
mod vdb;
mod weld;

use std::path::{Path, PathBuf};

use anyhow::Result;
use nalgebra::Matrix3x4;

pub use self::content::Counts;
use self::loader::Loader;
pub use self::pieces::Pieces;
use crate::scene::{Bounds, Scene};

/// How inputs are read.
#[derive(clap::Args, Clone, Debug, Default, PartialEq)]
#[command(next_help_heading = "Input")]
#[group(id = "input_options")]
pub struct Options {
    /// The axis that points up in the files; z suits most CAD, Blender and survey data
    #[arg(long, value_enum, ignore_case = true, default_value_t, value_name = "AXIS")]
    pub up: Up,
    /// The OpenVDB grid to show [default: "density", else the first scalar grid]
    #[arg(long, value_name = "NAME")]
    pub grid: Option<String>,
    /// What gives atoms their colours
    #[arg(long, value_enum, ignore_case = true, default_value_t, value_name = "WHAT")]
    pub color_by: ColorBy,
    /// Gives a demo another landscape [default: 1]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

/// The axis that points up in a file.
#[derive(clap::ValueEnum, serde::Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[serde(rename_all = "lowercase")]
pub enum Up {
    /// +X
    #[serde(alias = "X")]
    X,
    /// +Y, as in the world
    #[default]
    #[serde(alias = "Y")]
    Y,
    /// +Z
    #[serde(alias = "Z")]
    Z,
}

impl Up {
    /// The quarter turn that brings this axis to +Y.
    fn world_from_file(self) -> Matrix3x4<f64> {
        match self {
            Self::X => Matrix3x4::new(0., -1., 0., 0., 1., 0., 0., 0., 0., 0., 1., 0.),
            Self::Y => Matrix3x4::identity(),
            Self::Z => Matrix3x4::new(1., 0., 0., 0., 0., 0., 1., 0., 0., -1., 0., 0.),
        }
    }
}

/// What gives atoms their colours.
#[derive(clap::ValueEnum, serde::Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[serde(rename_all = "lowercase")]
pub enum ColorBy {
    /// Grey carbon, red oxygen, blue nitrogen and so on
    #[default]
    Element,
    /// A hue for each chain
    Chain,
}

/// A scene, and what reading it showed.
#[derive(Debug)]
pub struct Loaded {
    /// All inputs in one world.
    pub scene: Scene,
    /// The inputs as written, with every instance placed.
    pub counts: Counts,
    /// What was left out or repaired. Each names its file.
    pub warnings: Vec<String>,
    /// The box of what the files hold that is not drawn.
    pub undrawn: Option<Bounds>,
}

impl Loaded {
    /// The scene's bounds, with what the files hold that is not drawn, such as lines.
    pub fn bounds(&self) -> Option<Bounds> {
        Bounds::around(self.scene.bounds().into_iter().chain(self.undrawn))
    }

    /// Sends each warning to the log.
    pub fn log_warnings(&self) {
        for warning in &self.warnings {
            log::warn!("{warning}");
        }
    }
}

/// Reads files, sequences, scenes and `demo:NAME`s into one world, and logs the warnings.
pub fn load(inputs: &[impl AsRef<Path>], options: &Options) -> Result<Scene> {
    Ok(load_tracked(inputs, options).0?.scene)
}

/// Like [`read`], but logs the warnings, and lists the files that it read or missed even if it fails.
pub fn load_tracked(
    inputs: &[impl AsRef<Path>],
    options: &Options,
) -> (Result<Loaded>, Vec<PathBuf>) {
    let mut loader = Loader::default();
    let loaded = loader.read_all(inputs, options).inspect(Loaded::log_warnings);
    loader.files.sort();
    loader.files.dedup();
    (loaded, loader.files)
}

/// A file that someone typed, in UTF-8 or, with a byte-order mark, UTF-16. Errors do not name it.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&source::open(path)?.decoded().into_bytes()?).into_owned())
}

/// Like [`load`], but returns the counts too, and the warnings in place of logging them.
pub fn read(inputs: &[impl AsRef<Path>], options: &Options) -> Result<Loaded> {
    Loader::default().read_all(inputs, options)
}
