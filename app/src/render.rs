//! The `render` command.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail};
use farhaze_render::{FrameStatistics, Outputs, PictureFormat, Renderer, Settings, Shot};
use farhaze_scene::camera_path::{self, Keyframe};
use farhaze_scene::import;

use crate::options::{FrameOptions, UsageError};
use crate::profile::Profiler;
use crate::{console, devices, plot};

const FRAME_NUMBER: &str = "####";
/// The names of so many frames are checked before the first is drawn, and any more in their turn.
const FRAMES_CHECKED_AHEAD: usize = 100_000;

#[derive(clap::Args, Debug)]
#[group(skip)]
pub struct Options {
    /// Models, molecules, volumes, .toml scenes, .fhz files or demo:NAME; all share one world
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// A .png (sRGB) or .exr (linear) file; #### becomes the frame number
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Only frames A up to but not including B, with the pixels of the whole run. Without
    /// --camera, these frames of the animation
    #[arg(long, value_name = "A..B", value_parser = frame_range)]
    frames: Option<FrameRange>,
    /// Write each frame's statistics as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// Also plot this pixel's smoke density curve beside the exact one, in OUT with the ending .svg
    #[arg(long, value_name = "X,Y", value_parser = pixel)]
    plot: Option<[u32; 2]>,
    #[command(flatten)]
    frame: FrameOptions,
}

#[derive(Clone, Copy, Debug, Default)]
struct FrameRange {
    start: usize,
    end: Option<usize>,
}

#[derive(serde::Serialize)]
struct Report<'a> {
    device: &'a str,
    frames: Vec<FrameStatistics>,
}

pub fn run(options: &Options) -> Result<()> {
    let shared = &options.frame;
    let tone_map = PictureFormat::of(&options.output)? == PictureFormat::Png;
    let settings = Settings { tone_map, ..shared.settings()? };
    let path = shared.camera.as_deref().map(camera_path::read).transpose()?;
    let frames = options.frames(path.as_deref())?;
    if let Some([x, y]) = options.plot.filter(|pixel| (0..2).any(|i| pixel[i] >= shared.size[i])) {
        bail!(UsageError(format!("--plot {x},{y} is outside the picture")));
    }

    let mut outputs = shared.outputs(&options.inputs)?;
    let stats = options.stats.as_ref().map(|file| outputs.claim(file)).transpose()?;
    let mut profiler = Profiler::new(&shared.profile, &mut outputs)?;
    let claim = |outputs: &mut Outputs, frame| -> Result<_> {
        let file = numbered(&options.output, frame);
        let plot = options.plot.map(|_| outputs.claim(file.with_extension("svg"))).transpose()?;
        Ok((outputs.claim(file)?, plot))
    };
    let ahead = frames.clone().take(FRAMES_CHECKED_AHEAD).map(|frame| claim(&mut outputs, frame));
    let mut claimed = ahead.collect::<Result<Vec<_>>>()?.into_iter();

    let bar = console::progress_bar("reading");
    let loaded = profiler.span("read", || import::load(&options.inputs, &shared.import.get()))?;
    // Only now are its textures known, and `chair.png` is a likely name for one and for a picture.
    outputs.protect(&loaded.files)?;
    profiler.open_trace()?;
    let still = Keyframe { viewpoint: loaded.scene.viewpoint(shared.size), time: None };
    let gpu = profiler.span("open device", || shared.device.open())?;
    profiler.attach()?;
    let mut renderer = profiler
        .span("build", || Renderer::new(&gpu, loaded.scene, settings, console::follow(&bar)))?;
    drop(bar);

    let bar = console::progress_bar("rendering");
    bar.set_length(frames.len() as u64);
    let mut report = Report { device: &gpu.info().name, frames: Vec::new() };
    for frame in frames {
        let (file, plot_file) = claimed.next().map_or_else(|| claim(&mut outputs, frame), Ok)?;
        let key = path.as_ref().map_or(still, |path| path[frame]);
        let time = key.time.unwrap_or(shared.time + frame as f64 / shared.fps);
        let shot = Shot { time, ..Shot::new(&key.viewpoint, shared.size) };
        let start = Instant::now();
        profiler.begin_frame(frame);
        let statistics = renderer.render(&shot)?;
        profiler.end_frame(frame, start, renderer.pass_times())?;
        let picture = profiler.span("read back", || renderer.read_picture())?;
        profiler.span("write", || picture.save(&file))?;
        if let Some((pixel, file)) = options.plot.zip(plot_file) {
            file.write(plot::density_curve(&renderer.plot_curve(pixel)?).as_bytes())?;
        }
        report.frames.push(statistics);
        bar.inc(1);
    }
    if let Some(file) = stats {
        file.write((serde_json::to_string_pretty(&report)? + "\n").as_bytes())?;
    }
    profiler.finish()?;
    renderer.check_reads().context("some detail could not be read, and is drawn coarser")?;
    devices::close(&gpu)
}

impl Options {
    fn frames(&self, path: Option<&[Keyframe]>) -> Result<Range<usize>> {
        let FrameRange { start, end } = self.frames.unwrap_or_default();
        let frames = match path {
            // A render farm's last share may overshoot the path.
            Some(path) => start..end.unwrap_or(usize::MAX).min(path.len()),
            None => start..end.unwrap_or(start + 1),
        };
        if let (true, Some(path)) = (frames.is_empty(), path) {
            bail!(UsageError(format!(
                "--frames starts at {start}, but the camera path ends at frame {}",
                path.len() - 1
            )));
        }
        if frames.len() > 1 && numbered(&self.output, 0) == self.output {
            let output = self.output.display();
            bail!(UsageError(format!(
                "{output}: put {FRAME_NUMBER} in the name, or {} frames would overwrite each other",
                frames.len()
            )));
        }
        if let Some(frame) =
            self.frame.profile.capture_frame.filter(|frame| !frames.contains(frame))
        {
            bail!(UsageError(format!(
                "--capture-frame {frame} is not among the frames {frames:?}"
            )));
        }
        Ok(frames)
    }
}

fn numbered(pattern: &Path, frame: usize) -> PathBuf {
    let number = format!("{frame:04}");
    let part = |part: &std::ffi::OsStr| {
        part.to_str().map_or(part.into(), |text| PathBuf::from(text.replace(FRAME_NUMBER, &number)))
    };
    pattern.iter().map(part).collect()
}

fn pixel(text: &str) -> Result<[u32; 2], &'static str> {
    let parsed = text
        .split_once(',')
        .and_then(|(x, y)| Some([x.trim().parse().ok()?, y.trim().parse().ok()?]));
    parsed.ok_or("give a column and a row from the top left, such as 320,180")
}

fn frame_range(text: &str) -> Result<FrameRange, &'static str> {
    const HELP: &str = "give A..B with A below B, such as 0..100; either may be left out";
    let bound = |text: &str| {
        (!text.is_empty())
            .then(|| text.parse::<u32>().map(|frame| frame as usize))
            .transpose()
            .or(Err(HELP))
    };
    let (start, end) = text.split_once("..").ok_or(HELP)?;
    let range = FrameRange { start: bound(start)?.unwrap_or(0), end: bound(end)? };
    if range.end.is_some_and(|end| end <= range.start) { Err(HELP) } else { Ok(range) }
}
