//! `farhaze bench streaming`: a flight over a scene that is eight times its budget, and the time
//! that large files take to show.
//!
//! Frames are drawn as the window draws them, never waiting for a page. The camera sees nothing but
//! ground, so a pixel that is not covered is a hole.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context as _, Result};
use farhaze_render::build::{DEFAULT_PIECE, build, is_built};
use farhaze_render::{Picture, Renderer, Settings, Shot, ViewMode};
use farhaze_scene::Viewpoint;
use farhaze_scene::samples;
use farhaze_vk_core::Frames;
use nalgebra::{Point3, Vector3};

use super::scan::Scan;
use super::{Context, Table, percentile, row, scratch, scratch_file};
use crate::console;

const TIMES_THE_BUDGET: u64 = 8;

/// One renderer, and what its frames have cost.
struct Flight {
    renderer: Renderer,
    frames: Frames,
    /// Seconds from opening the file until the first frame had been drawn.
    first_frame: f64,
    times: Vec<f64>,
    most_bytes: u64,
    holes: usize,
}

impl Flight {
    fn new(context: &Context, file: &Path, memory: Option<u64>, first: &Shot) -> Result<Self> {
        let (frames, start) = (Frames::new(&context.gpu()?, 1)?, Instant::now());
        let settings =
            Settings { view: ViewMode::Albedo, interactive: true, memory, ..Settings::default() };
        let renderer = context.renderer(context.load(file)?, settings)?;
        let mut flight =
            Self { renderer, frames, first_frame: 0.0, times: Vec::new(), most_bytes: 0, holes: 0 };
        flight.draw(first)?;
        (flight.first_frame, flight.times) = (start.elapsed().as_secs_f64(), Vec::new());
        Ok(flight)
    }

    fn draw(&mut self, shot: &Shot) -> Result<Picture> {
        let start = Instant::now();
        self.frames.submit(|rec| self.renderer.record(rec, shot).map(drop))??;
        self.frames.wait()?;
        self.times.push(start.elapsed().as_secs_f64() * 1e3);
        self.most_bytes = self.most_bytes.max(self.renderer.counts().resident_bytes);
        let picture = self.renderer.read_picture()?;
        self.holes += picture.pixels.iter().filter(|pixel| pixel[3] < 0.5).count();
        Ok(picture)
    }
}

pub fn run(context: &Context) -> Result<Vec<Table>> {
    let folder = scratch()?;
    if !context.options.inputs.is_empty() {
        return Ok(vec![openings(context, folder.path(), &context.options.inputs)?]);
    }
    let shrink = if context.quick { 500 } else { 1 };
    let [crowd, cloud] = ["crowd.toml", "cloud.vdb"].map(|name| folder.path().join(name));
    let count = 2_000_000 / shrink;
    let (model, side) = ("demo:statue:10000", (count as f64).sqrt() * 4.0);
    let scatter = format!("scatter = {{ count = {count}, area = [{side}, {side}] }}");
    scratch_file(&crowd, |file| Ok(writeln!(file, "[[model]]\nfile = \"{model}\"\n{scatter}")?))?;
    let vdb = samples::ALL.iter().find(|sample| sample.extension == "vdb").context("no sample")?;
    scratch_file(&cloud, |file| (vdb.write)(100_000_000 / shrink, file).map(drop))?;
    Ok(vec![fly(context, folder.path())?, openings(context, folder.path(), &[crowd, cloud])?])
}

/// An input as an `.fhz` file, which is built in `folder` unless it is one.
fn built(input: &Path, folder: &Path) -> Result<PathBuf> {
    if is_built(input) {
        return Ok(input.into());
    }
    let (output, bar) = (folder.join("scene.fhz"), console::progress_bar("Building"));
    build(&[input], &Default::default(), &output, DEFAULT_PIECE, console::follow(&bar))?;
    Ok(output)
}

/// The seconds until each file's first frame, and until a frame that lacks nothing.
fn openings(context: &Context, folder: &Path, inputs: &[PathBuf]) -> Result<Table> {
    let mut table = Table::new("Opening a built file");
    for input in inputs {
        let file = built(input, folder)?;
        let first = Shot::new(&context.load(&file)?.viewpoint(context.size), context.size);
        let (mut flight, start) = (Flight::new(context, &file, None, &first)?, Instant::now());
        flight.renderer.settings.interactive = false;
        flight.renderer.render(&first)?;
        table.rows.push(row! {
            "scene": input.file_name().unwrap_or_default().to_string_lossy(),
            "file MiB": file.metadata()?.len() >> 20, "first frame s": flight.first_frame,
            "whole s": flight.first_frame + start.elapsed().as_secs_f64(),
            "device MiB": flight.renderer.counts().resident_bytes >> 20,
        });
    }
    Ok(table)
}

/// Flies once with all of the scene allowed on the device, and once with an eighth, frame by frame.
fn fly(context: &Context, folder: &Path) -> Result<Table> {
    let (triangles, frame_count) = if context.quick { (120_000, 12) } else { (6_000_000, 300) };
    let (scan, input) = (Scan::new(triangles), folder.join("scan.ply"));
    scan.save(&input)?;
    let file = built(&input, folder)?;

    let shot = |frame: u32| {
        let (side, turn) = (
            f64::from(scan.cells),
            std::f64::consts::TAU * f64::from(frame) / f64::from(frame_count),
        );
        let (x, z) = (side * (0.5 + 0.3 * turn.cos()), side * (0.5 + 0.3 * turn.sin()));
        let eye = Point3::new(x, f64::from(scan.height(x as f32, z as f32)) + side / 25.0, z);
        let target = eye + Vector3::new(-turn.sin(), -1.4, turn.cos());
        Shot::new(&Viewpoint { eye, target, up: Vector3::y(), fov_y: 40.0 }, context.size)
    };
    let mut whole = Flight::new(context, &file, None, &shot(0))?;
    let budget = whole.most_bytes / TIMES_THE_BUDGET;
    let mut streamed = Flight::new(context, &file, Some(budget), &shot(0))?;
    let mut squares = 0.0;
    for frame in 1..=frame_count {
        let (a, b) = (whole.draw(&shot(frame))?.pixels, streamed.draw(&shot(frame))?.pixels);
        let pairs = a.as_flattened().iter().zip(b.as_flattened());
        squares += pairs.map(|(a, b)| f64::from(a - b).powi(2)).sum::<f64>() / (4 * a.len()) as f64;
    }

    let [width, height] = context.size;
    let title = format!(
        "{frame_count} frames of {width}x{height} over {} triangles",
        scan.triangle_count()
    );
    let mut table = Table::new(title);
    let difference = (squares / f64::from(frame_count)).sqrt();
    for (mut flight, budget, difference) in
        [(whole, None, None), (streamed, Some(budget), Some(difference))]
    {
        let [median, slow] = [50, 99].map(|percent| percentile(&mut flight.times, percent));
        let mebibytes = |bytes: u64| bytes as f64 / f64::from(1 << 20);
        table.rows.push(row! {
            "budget MiB": budget.map(mebibytes), "most MiB": mebibytes(flight.most_bytes),
            "first frame s": flight.first_frame, "median ms": median, "99% ms": slow,
            "ratio": slow / median, "holes": flight.holes, "RMS difference": difference,
        });
    }
    Ok(table)
}
