//! Turns files into a [`Scene`](crate::Scene). `docs/formats.md` says what each reader takes and leaves.

mod color;
mod content;
mod geometry;
mod gltf;
mod grouping;
mod importer;
mod las;
mod molecule;
mod neighbours;
mod obj;
mod pieces;
mod ply;
mod points;
mod polygons;
mod repair;
mod scanner;
mod scene_file;
mod stl;
mod texture;
mod vdb;
mod weld;

use std::path::Path;

use anyhow::Result;
use nalgebra::Matrix3x4;

use self::importer::Importer;
pub use self::pieces::Pieces;
use crate::error::Error;
use crate::scene::Loaded;

/// How inputs are read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// The axis that points up in the files; z suits most CAD, Blender and survey data.
    pub up: Up,
    /// The OpenVDB grid to show; by default "density", else the first scalar grid.
    pub grid: Option<String>,
    /// What gives atoms their colours.
    pub color_by: ColorBy,
    /// Gives a demo another landscape; by default 1.
    pub seed: Option<u64>,
}

/// The axis that points up in a file.
#[derive(serde::Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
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
#[derive(serde::Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[serde(rename_all = "lowercase")]
pub enum ColorBy {
    /// Grey carbon, red oxygen, blue nitrogen and so on
    #[default]
    Element,
    /// A hue for each chain
    Chain,
}

/// Reads files, sequences, scenes and `demo:NAME`s into one world. Warnings go to the log too.
pub fn load(inputs: &[impl AsRef<Path>], options: &Options) -> Result<Loaded, Error> {
    let mut importer = Importer::default();
    let loaded = importer.read_all(inputs, options);
    let mut files = importer.files;
    files.sort();
    files.dedup();
    match loaded {
        Ok(loaded) => {
            loaded.warnings.iter().for_each(|warning| log::warn!("{warning}"));
            Ok(Loaded { files, ..loaded })
        }
        Err(mut error) => {
            error.files = files;
            Err(error)
        }
    }
}

/// A file that someone typed, in UTF-8 or, with a byte-order mark, UTF-16. Errors do not name it.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&scanner::open(path)?.decoded().into_bytes()?).into_owned())
}
