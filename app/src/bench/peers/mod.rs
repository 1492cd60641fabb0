//! Time against error, for the default and for the other ways to draw distant detail.
//!
//! All share the culling, the rasteriser and the unlit view. A peer takes more samples by drawing a
//! larger picture, which sends each triangle only once; shrinking that picture is not timed.

mod thinning;

use std::path::Path;

use anyhow::Result;
use farhaze_render::{Lod, Picture, Renderer, Settings, Shot, ViewMode};
use farhaze_scene::{Scene, fhz};

use super::{Context, Table, row};
use crate::plot::{Series, log_log};

/// Sizes at which full geometry takes seconds.
const DEMOS: [&str; 4] = ["forest:400", "molecule:600", "statue:1000000", "island:12000"];
const QUICK_DEMO: &str = "blinds:8";
/// The reference has this many times the pixels along each side, and then this many samples.
const REFERENCE: (u32, u32) = (8, 4);
/// A frame is drawn again until this time is spent, and its least time counts.
const TIMING_MS: f64 = 300.0;

struct Peer {
    name: &'static str,
    lod: Lod,
    /// The sizes of its smallest detail, in the final picture's pixels.
    thresholds: &'static [f32],
    /// How many times larger it draws the picture.
    scales: &'static [u32],
}

/// The default comes first, and so does its own threshold.
const PEERS: [Peer; 5] = [
    Peer { name: "default", lod: Lod::Auto, thresholds: &[1.0, 0.7, 1.4, 2.0], scales: &[1] },
    Peer { name: "full geometry", lod: Lod::Off, thresholds: &[1.0], scales: &[1, 3, 7] },
    Peer {
        name: "clusters",
        lod: Lod::Clusters,
        thresholds: &[0.25, 0.5, 1.0, 2.0],
        scales: &[1, 2, 3],
    },
    Peer { name: "voxels", lod: Lod::Voxels, thresholds: &[0.25, 0.5, 1.0], scales: &[1, 2, 4] },
    Peer { name: "1996", lod: Lod::Classic, thresholds: &[0.25, 0.5, 1.0], scales: &[1, 2, 4] },
];

/// Error, then milliseconds.
type Point = [f64; 2];

pub fn run(context: &Context) -> Result<Vec<Table>> {
    let size = context.size.map(|side| side.div_ceil(2));
    let title = format!("Unlit frames of {}x{}, and their RMS error", size[0], size[1]);
    let (mut sweep, mut summary) = (Table::new(title), Table::new("Each method at equal error"));
    let demos = if context.quick { &[QUICK_DEMO][..] } else { &DEMOS };
    for input in context.inputs_or(demos.iter().map(|demo| format!("demo:{demo}"))) {
        let curves = measure(context, &input, size, &mut sweep)?;
        let [error, default_ms] = curves[0].points[0];
        let curves = curves.map(|curve| Series { points: frontier(curve.points), ..curve });
        for Series { name, points } in &curves {
            let ms = if *name == PEERS[0].name { Some(default_ms) } else { time_at(points, error) };
            let least = if *name == PEERS[0].name { error } else { points[points.len() - 1][0] };
            summary.rows.push(row! {
                "scene": input.to_string_lossy(), "method": name, "least error": least,
                "ms at the default's": ms, "times the default": ms.map(|ms| ms / default_ms),
            });
        }
        if let Some(file) = context.output(&format!("peers-{}.svg", super::label(&input)))? {
            let title = format!("{}: {}", input.display(), context.gpu()?.info().name);
            file.write(log_log(&title, ["RMS error", "ms a frame"], &curves).as_bytes())?;
        }
    }
    Ok(vec![sweep, summary])
}

/// Every setting of every peer.
fn measure(
    context: &Context,
    input: &Path,
    size: [u32; 2],
    table: &mut Table,
) -> Result<[Series; 5]> {
    let scene = Scene { volumes: Vec::new(), ..fhz::unpacked(context.load(input)?)? };
    let camera = scene.viewpoint(size).camera();
    let shot = |scale: u32| Shot { camera, size: size.map(|side| side * scale), time: 0.0 };
    let unlit = Settings { view: ViewMode::Albedo, lod: Lod::Off, ..Settings::default() };
    let mut whole =
        context.renderer(scene.clone(), Settings { samples: REFERENCE.1, ..unlit.clone() })?;
    whole.render(&shot(REFERENCE.0))?;
    let reference = whole.read_picture()?.shrunk(REFERENCE.0);

    let mut curves = PEERS.map(|peer| Series { name: peer.name, points: Vec::new() });
    for (peer, curve) in PEERS.iter().zip(&mut curves) {
        let most = if context.quick { 1 } else { usize::MAX };
        for &threshold in peer.thresholds.iter().take(most) {
            let settings = Settings { lod: peer.lod, ..unlit.clone() };
            let thin = || thinning::thinned(&scene, &camera, size, threshold);
            let own =
                (peer.lod == Lod::Clusters).then(|| context.renderer(thin(), settings.clone()));
            let mut own = own.transpose()?;
            let renderer = own.as_mut().unwrap_or(&mut whole);
            for &scale in peer.scales.iter().take(most) {
                // Simplification must stay below the size of the thinned pieces, or it removes them.
                let margin = if peer.lod == Lod::Clusters { 0.5 } else { 1.0 };
                let coarseness = threshold * margin * scale as f32;
                renderer.settings = Settings { coarseness, ..settings.clone() };
                let ms = least_ms(renderer, &shot(scale))?;
                let error = rms(&renderer.read_picture()?.shrunk(scale), &reference);
                curve.points.push([error, ms]);
                table.rows.push(row! {
                    "scene": input.to_string_lossy(), "method": peer.name, "threshold": threshold,
                    "scale": scale, "ms": ms, "error": error,
                });
            }
        }
    }
    Ok(curves)
}

/// The first frame makes pipelines and lists, so it is not counted.
fn least_ms(renderer: &mut Renderer, shot: &Shot) -> Result<f64> {
    renderer.render(shot)?;
    let (mut spent, mut least) = (0.0, f64::INFINITY);
    while spent < TIMING_MS {
        let ms = renderer.render(shot)?.ms;
        (spent, least) = (spent + ms, least.min(ms));
    }
    Ok(least)
}

/// Never quite zero, so that it has a logarithm.
fn rms(picture: &Picture, reference: &Picture) -> f64 {
    let [ours, truth] = [picture, reference].map(|picture| picture.pixels.as_flattened());
    let squares: f64 = ours.iter().zip(truth).map(|(a, b)| f64::from(a - b).powi(2)).sum();
    (squares / ours.len() as f64).sqrt().max(1e-6)
}

/// The points that no other beats in both time and error, quickest first.
fn frontier(mut points: Vec<Point>) -> Vec<Point> {
    points.sort_by(|a, b| a[1].total_cmp(&b[1]));
    points.dedup_by(|slower, quicker| slower[0] >= quicker[0]);
    points
}

/// The least time at which a frontier gets down to `error`, if it does. Between any two of its points
/// it is taken to be straight on the plot.
fn time_at(frontier: &[Point], error: f64) -> Option<f64> {
    let (coarse, fine) = frontier.split_at(frontier.iter().position(|point| point[0] <= error)?);
    let between = |&[before, quick]: &Point| {
        let to = move |&[after, slow]: &Point| {
            quick * (slow / quick).powf((before / error).log(before / after))
        };
        fine.iter().map(to)
    };
    Some(coarse.iter().flat_map(between).fold(fine[0][1], f64::min))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_error_is_read_from_the_best_settings_only() {
        let best = frontier(vec![[0.01, 400.0], [0.5, 200.0], [0.04, 100.0], [0.04, 150.0]]);
        assert_eq!(best, [[0.04, 100.0], [0.01, 400.0]]);
        assert!((time_at(&best, 0.02).unwrap() - 200.0).abs() < 1e-9);
        let stepped = frontier(vec![[0.04, 100.0], [0.03, 390.0], [0.01, 400.0]]);
        assert!((time_at(&stepped, 0.02).unwrap() - 200.0).abs() < 1e-9);
        assert_eq!([0.1, 0.001].map(|error| time_at(&best, error)), [Some(100.0), None]);
    }
}
