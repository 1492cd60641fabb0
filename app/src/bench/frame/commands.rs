//! Times the window, `render` and `build` as a user starts them, each in a process of its own.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use farhaze_scene::Viewpoint;
use farhaze_scene::camera_path::{self, Keyframe};
use serde_json::Value;

use super::Case;
use crate::bench::{Context, Row, percentile, row, run_program, scratch, scratch_file, timed};

/// The window replays a path by the clock, so this many keys keep it moving for minutes.
const WINDOW_KEYS: u32 = 10_000;
const WINDOW_PATIENCE: Duration = Duration::from_secs(300);

/// Each command draws one picture; the cache starts empty.
pub fn measure(context: &Context, case: &Case, viewpoint: &Viewpoint) -> Result<Row> {
    let folder = scratch()?;
    let [path, trace, built, picture] = ["path.json", "trace.json", "scene.fhz", "picture.png"]
        .map(|name| folder.path().join(name));
    let key = |index: u32| {
        let viewpoint = viewpoint.dollied(1.0 - 0.1 * f64::from(index) / f64::from(WINDOW_KEYS));
        Keyframe { viewpoint, time: None }
    };
    let keys: Vec<_> = (0..WINDOW_KEYS).map(key).collect();
    scratch_file(&path, |file| Ok(write!(file, "{}", camera_path::to_json(&keys))?))?;

    let (program, device) = (std::env::current_exe()?, context.gpu()?.info().name.clone());
    let start = |words: &[&str]| {
        let mut command = Command::new(&program);
        command.args(words).env("FARHAZE_CACHE", folder.path().join("cache"));
        command
    };
    let size = format!("{}x{}", case.size[0], case.size[1]);
    let draw = |words: &[&str], input: &Path| {
        let mut command = start(words);
        command.args(["--device", &device, "--size", &size, "--camera"]).args([&path, input]);
        command
    };
    let seconds = |command: &mut Command| timed(|| run_program(command)).map(|timed| timed.1);
    let render =
        |input| seconds(draw(&["render", "--frames", "0..1"], input).arg("-o").arg(&picture));
    let window = |frames| {
        let mut command = draw(&["--target-fps", "0"], &case.input);
        has_display().then(|| watch_window(&mut command, &trace, frames)).transpose()
    };

    // The window shows a draft, and is closed before it has cached the whole bake.
    let first_window = window(0)?;
    std::fs::remove_dir_all(folder.path().join("cache")).ok();
    let (first_render, next_render) = (render(&case.input)?, render(&case.input)?);
    let next_window = window(case.frames as usize)?;
    let build = seconds(start(&["build", "-o"]).args([&built, &case.input]))?;
    Ok(row! {
        "scene": case.name, "window s": first_window.map(|window| window.first_seconds),
        "render s": first_render, "render, cached s": next_render,
        "window, cached s": next_window.map(|window| window.first_seconds),
        "window frame ms": next_window.and_then(|window| window.median_ms),
        "build s": build, "render .fhz s": render(&built)?,
    })
}

fn has_display() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    !cfg!(target_os = "linux") || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")
}

#[derive(Clone, Copy)]
struct WindowTimes {
    /// Until the scene was first shown.
    first_seconds: f64,
    /// From the start of one later frame to the next.
    median_ms: Option<f64>,
}

/// A window that is closed when this is dropped.
struct WindowProcess(Child);

impl Drop for WindowProcess {
    fn drop(&mut self) {
        // Either fails only if it has ended already.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Opens a window, and follows its trace through the first frame and `frames` more.
fn watch_window(command: &mut Command, trace: &Path, frames: usize) -> Result<WindowTimes> {
    scratch_file(trace, |_| Ok(()))?;
    let start = Instant::now();
    let mut window = WindowProcess(command.arg("--trace").arg(trace).stdin(Stdio::null()).spawn()?);
    let mut wait_for = |count: usize| loop {
        let starts = frame_starts(&std::fs::read_to_string(trace)?);
        if starts.len() >= count {
            return Ok(starts);
        }
        ensure!(window.0.try_wait()?.is_none(), "the window closed");
        ensure!(start.elapsed() < WINDOW_PATIENCE, "the window has stopped drawing");
        std::thread::sleep(Duration::from_millis(if count == 1 { 5 } else { 200 }));
    };
    wait_for(1)?;
    let first_seconds = start.elapsed().as_secs_f64();
    let starts = wait_for(if frames == 0 { 1 } else { frames + 2 })?;
    let mut gaps: Vec<_> = starts[1..].windows(2).map(|pair| pair[1] - pair[0]).collect();
    let median_ms = (frames > 0).then(|| percentile(&mut gaps, 50));
    Ok(WindowTimes { first_seconds, median_ms })
}

/// In milliseconds. A trace has an event on each line, of which the last may be half written.
fn frame_starts(trace: &str) -> Vec<f64> {
    let start = |line: &str| {
        let event: Value = serde_json::from_str(line.trim_end_matches(',')).ok()?;
        Some(event["ts"].as_f64()? / 1e3)
    };
    trace.lines().filter(|line| line.contains("\"frame ")).filter_map(start).collect()
}
