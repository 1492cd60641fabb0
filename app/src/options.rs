//! The options that several commands share, and their parsers.

use std::path::PathBuf;

use clap::Args;
use farhaze_render::{Error, Lod, Marcher, Merge, Outputs, Settings, ViewMode};
use farhaze_scene::import::{self, ColorBy, Up};
use farhaze_scene::{Sun, daylight};

use crate::choice::Choice;
use crate::{devices, profile};

/// The longest side that the usual devices allow an image.
const LONGEST_SIDE: u32 = 16_384;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Input")]
pub struct ImportOptions {
    /// The axis that points up in the files; z suits most CAD, Blender and survey data
    #[arg(long, value_parser = Up::parser(), ignore_case = true, default_value = "y", value_name = "AXIS")]
    up: Up,
    /// The OpenVDB grid to show [default: "density", else the first scalar grid]
    #[arg(long, value_name = "NAME")]
    grid: Option<String>,
    /// What gives atoms their colours
    #[arg(long, value_parser = ColorBy::parser(), ignore_case = true, default_value = "element", value_name = "WHAT")]
    color_by: ColorBy,
    /// Gives a demo another landscape [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl ImportOptions {
    pub fn get(&self) -> import::Options {
        let Self { up, grid, color_by, seed } = self.clone();
        import::Options { up, grid, color_by, seed }
    }
}

/// The options that `render` and the window share.
#[derive(Args, Clone, Debug)]
pub struct FrameOptions {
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
    #[arg(long, value_name = "SECONDS", default_value_t = 0.0, value_parser = finite, allow_negative_numbers = true)]
    pub time: f64,
    /// What is written to each pixel
    #[arg(long, value_parser = ViewMode::parser(), default_value = "shaded")]
    view: ViewMode,
    /// With --view transmittance: stop at this view depth
    #[arg(long, value_name = "D", value_parser = not_negative)]
    depth: Option<f64>,
    /// Level of detail
    #[arg(long, value_parser = Lod::parser(), default_value = "auto")]
    lod: Lod,
    /// With --lod off: the mean of this many samples a pixel
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=65_536))]
    samples: u32,
    /// What runs the rays through the color-cubes; the picture is the same
    #[arg(long, value_parser = Marcher::parser(), default_value = "compute")]
    marcher: Marcher,
    /// The most device memory that scene data may take; a larger scene is streamed [default: half
    /// of what is free]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    memory: Option<u32>,
    /// How volumes are combined
    #[arg(long, value_parser = Merge::parser(), default_value = "linear")]
    merge: Merge,
    /// Brighten the shaded view, or darken it if negative
    #[arg(long, value_name = "STOPS", default_value_t = 0.0, value_parser = stops, allow_negative_numbers = true)]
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
    pub import: ImportOptions,
    #[command(flatten, next_help_heading = "Device")]
    pub device: devices::Options,
    #[command(flatten, next_help_heading = "Profiling")]
    pub profile: profile::Options,
}

impl FrameOptions {
    /// The gate for a command that reads `inputs` and the camera path.
    pub fn outputs(&self, inputs: &[PathBuf]) -> Result<Outputs, Error> {
        let mut outputs = Outputs::default();
        outputs.protect(inputs.iter().chain(&self.camera)).map(|()| outputs)
    }

    pub fn settings(&self) -> Result<Settings, UsageError> {
        if self.depth.is_some() && self.view != ViewMode::Transmittance {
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

/// A wrong command line that its parser cannot see. The program exits with 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub String);

/// An error's message, with the option that would mend it.
pub fn explain(error: &anyhow::Error) -> String {
    match error.downcast_ref() {
        Some(Error::OverBudget(bytes)) => {
            format!("{error:#}, so it needs --memory {} or more", bytes.div_ceil(1 << 20))
        }
        Some(Error::TooMuchInView) => format!("{error:#}; try --lod auto, or more --memory"),
        _ => format!("{error:#}"),
    }
}

pub fn size(text: &str) -> Result<[u32; 2], String> {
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

pub fn not_negative(text: &str) -> Result<f64, String> {
    number(text, |value| value >= 0.0, "a number that is not negative")
}
