//! The parts of the panel that only report.

use egui::{Align2, Color32, CornerRadius, Pos2, Sense, Stroke, Ui, vec2};
use farhaze_vk_core::Gpu;
use indicatif::{HumanBytes, HumanCount};

use super::WIDTH;
use crate::window::loader::LoadJob;
use crate::window::open_scene::{GRAPH_FRAMES, OpenScene};

const ACCENT: Color32 = Color32::from_rgb(110, 190, 255);

pub fn counts(ui: &mut Ui, scene: &OpenScene, gpu: &Gpu) {
    let counts = scene.renderer.counts();
    let [width, height] = scene.drawn.as_ref().map_or([0, 0], |drawn| drawn.1);
    let rows = [
        ("resolution", format!("{width}x{height}")),
        ("triangles", HumanCount(counts.triangles).to_string()),
        ("cubes", HumanCount(counts.cubes).to_string()),
        ("scene data", HumanBytes(counts.resident_bytes).to_string()),
        ("targets", HumanBytes(counts.target_bytes).to_string()),
        ("device memory", HumanBytes(gpu.usage().bytes).to_string()),
    ];
    let pages = counts.pages.map(|pages| pages.map(HumanCount));
    let rows =
        rows.into_iter().chain(pages.map(|[held, all]| ("pages", format!("{held} of {all}"))));
    table(ui, "counts", rows);
    if scene.renderer.is_baking() {
        ui.colored_label(ACCENT, "sharpening distant detail");
    }
}

pub fn graph(ui: &mut Ui, scene: &OpenScene) {
    let (place, _) = ui.allocate_exact_size(vec2(WIDTH, 48.0), Sense::hover());
    let painter = ui.painter_at(place);
    painter.rect_filled(place, CornerRadius::ZERO, ui.visuals().extreme_bg_color);
    let slowest = scene.frame_ms.iter().copied().fold(1.0, f32::max);
    let point = |(age, ms): (usize, &f32)| {
        place.lerp_inside(vec2(
            1.0 - age as f32 / (GRAPH_FRAMES - 1) as f32,
            1.0 - 0.7 * ms / slowest,
        ))
    };
    let points: Vec<Pos2> = scene.frame_ms.iter().rev().enumerate().map(point).collect();
    painter.line(points, Stroke::new(1.0, ACCENT));
    let text = format!("{:.1} ms (slowest {slowest:.0})", scene.frame_ms.back().unwrap_or(&0.0));
    let (font, color) = (egui::FontId::proportional(12.0), ui.visuals().text_color());
    painter.text(place.min + vec2(4.0, 1.0), Align2::LEFT_TOP, text, font, color);
}

pub fn passes(ui: &mut Ui, scene: &OpenScene) {
    let mut totals: Vec<(String, f64)> = Vec::new();
    for pass in &scene.passes {
        let name = "  ".repeat(pass.depth as usize) + &pass.name;
        match totals.iter_mut().find(|total| total.0 == name) {
            Some(total) => total.1 += pass.ms,
            None => totals.push((name, pass.ms)),
        }
    }
    table(ui, "passes", totals.into_iter().map(|(name, ms)| (name, format!("{ms:.2} ms"))));
    let (host_ms, commands) = scene.recorded;
    let calls = [
        ("dispatches", commands.dispatches),
        ("draws", commands.draws),
        ("barriers", commands.barriers),
    ];
    let calls = calls.map(|(name, count)| (name, HumanCount(count).to_string()));
    table(ui, "commands", [("host", format!("{host_ms:.2} ms"))].into_iter().chain(calls));
}

pub fn table(
    ui: &mut Ui,
    id: &str,
    rows: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
) {
    egui::Grid::new(id).spacing([16.0, 0.0]).min_row_height(15.0).show(ui, |ui| {
        for (name, value) in rows {
            ui.label(name.as_ref());
            ui.strong(value.as_ref());
            ui.end_row();
        }
    });
}

pub fn progress(ui: &mut Ui, loader: &LoadJob) {
    for input in loader.inputs.iter().take(4) {
        ui.strong(input.display().to_string());
    }
    let bar = &loader.progress;
    let done = bar.length().map_or(0.0, |length| bar.position() as f32 / length.max(1) as f32);
    let text = format!("{}, {} s", bar.message(), bar.elapsed().as_secs());
    ui.add(egui::ProgressBar::new(done).desired_width(WIDTH).text(text));
}
