//! All that egui shows: the scene and its wipe, the panel, the help and notices.

mod editors;
mod figures;

use std::time::{Duration, Instant};

use egui::{Align2, Color32, CornerRadius, Rect, RichText, Sense, Stroke, Ui, pos2, vec2};
use farhaze_render::{Lod, Merge, Settings, ViewMode};
use farhaze_scene::Viewpoint;
use farhaze_vk_core::Gpu;

use self::editors::choice;
use self::figures::{counts, graph, passes, progress, table};
use super::input::CONTROLS;
use super::loader::LoadJob;
use super::open_scene::{OpenScene, SIDES};
use super::resolution::DynamicResolution;
use crate::choice::Choice;

const NOTICE_TIME: Duration = Duration::from_secs(4);
const WARNING_TIME: Duration = Duration::from_secs(12);
/// The most triangles that the level of detail can be switched off for. More could stop the window
/// for minutes, or make the driver reset a GPU.
const MOST_TRIANGLES_IN_SOFTWARE: u64 = 100_000_000;
const MOST_TRIANGLES_ON_A_GPU: u64 = 2_000_000_000;
const TOO_MANY_TRIANGLES: &str =
    "too many triangles to switch the level of detail off: start with --lod off to insist";
const WIDTH: f32 = 250.0;

/// What the wipe's sides may differ in.
#[derive(Clone, Copy)]
pub struct Modes {
    view: ViewMode,
    lod: Lod,
    merge: Merge,
}

struct Notice {
    text: RichText,
    until: Instant,
}

/// The user's choices.
pub struct Panel {
    pub is_open: bool,
    pub shows_help: bool,
    pub settings: Settings,
    pub compared: Option<Modes>,
    pub resolution: DynamicResolution,
    /// The scene's, in seconds.
    pub time: f64,
    pub is_playing: bool,
    /// All that the scene places.
    pub triangles: u64,
    /// Where the wipe stands, from 0 at the left to 1.
    split: f32,
    notice: Option<Notice>,
    gpu: Gpu,
}

impl Panel {
    pub fn new(
        gpu: &Gpu,
        settings: Settings,
        resolution: DynamicResolution,
        time: f64,
        is_playing: bool,
    ) -> Self {
        Self {
            is_open: true,
            shows_help: false,
            settings,
            compared: None,
            resolution,
            time,
            is_playing,
            triangles: 0,
            split: 0.5,
            notice: None,
            gpu: gpu.clone(),
        }
    }

    /// The settings left and right of the wipe.
    pub fn sides(&self) -> (Settings, Option<Settings>) {
        let side = |Modes { view, lod, merge }| Settings {
            view,
            lod,
            merge,
            samples: if lod == Lod::Off { self.settings.samples } else { 1 },
            depth: self.settings.depth.filter(|_| view == ViewMode::Transmittance),
            ..self.settings.clone()
        };
        (side(self.modes()), self.compared.map(side))
    }

    fn modes(&self) -> Modes {
        Modes { view: self.settings.view, lod: self.settings.lod, merge: self.settings.merge }
    }

    fn offers_lod_off(&self) -> bool {
        let is_software = self.gpu.info().is_software();
        self.triangles
            <= if is_software { MOST_TRIANGLES_IN_SOFTWARE } else { MOST_TRIANGLES_ON_A_GPU }
    }

    pub fn next_lod(&mut self) {
        self.settings.lod.cycle();
        if self.settings.lod == Lod::Off && !self.offers_lod_off() {
            self.settings.lod.cycle();
            self.tell(TOO_MANY_TRIANGLES.into());
        }
    }

    pub fn toggle_wipe(&mut self) {
        self.compared = self.compared.xor(Some(Modes { view: ViewMode::Lod, ..self.modes() }));
    }

    pub fn toggle_freeze(&mut self, viewpoint: &Viewpoint) {
        let Settings { frozen, view, .. } = &mut self.settings;
        *frozen = frozen.xor(Some(viewpoint.camera()));
        // These views show no base colour, which is what freezing paints.
        if frozen.is_some() && matches!(view, ViewMode::Lod | ViewMode::Transmittance) {
            *view = ViewMode::Albedo;
        }
    }

    pub fn tell(&mut self, text: String) {
        log::info!("{text}");
        self.notice = Some(Notice { text: text.into(), until: Instant::now() + NOTICE_TIME });
    }

    pub fn show_warnings(&mut self, warnings: &[String]) {
        if !warnings.is_empty() {
            let text = RichText::new(warnings.join("\n")).color(Color32::GOLD);
            self.notice = Some(Notice { text, until: Instant::now() + WARNING_TIME });
        }
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        scene: Option<&mut OpenScene>,
        loader: Option<&LoadJob>,
        is_recording: bool,
    ) {
        let context = ui.ctx().clone();
        // Each step of a fade is a whole frame, which a software driver feels.
        context.all_styles_mut(|style| {
            style.animation_time = 0.0;
            style.visuals.window_shadow = egui::Shadow::NONE;
        });
        if let Some(scene) = scene {
            self.scene(ui);
            // A new egui window is hidden for one pass, and a slow device would show that for long.
            if scene.frame_ms.is_empty() && context.current_pass_index() == 0 {
                context.request_discard("the panel is new");
            }
            let mut is_open = self.is_open;
            let panel = egui::Window::new("Farhaze").open(&mut is_open).default_pos([8.0, 8.0]);
            panel.resizable(false).default_width(WIDTH).show(&context, |ui| {
                let height = context.content_rect().height() - 64.0;
                egui::ScrollArea::vertical()
                    .max_height(height)
                    .min_scrolled_height(height)
                    .show(ui, |ui| self.contents(ui, scene));
            });
            self.is_open = is_open;
        }
        let help = egui::Window::new("Controls")
            .open(&mut self.shows_help)
            .collapsible(false)
            .resizable(false);
        help.anchor(Align2::CENTER_CENTER, [0.0, 0.0]).show(&context, |ui| {
            table(ui, "controls", CONTROLS.iter().copied());
            ui.label("Drop files on the window to open them.");
        });
        if let Some(loader) = loader {
            banner(ui, "loading", Align2::CENTER_CENTER, |ui| progress(ui, loader));
        }
        if is_recording {
            banner(ui, "recording", Align2::RIGHT_TOP, |ui| {
                _ = ui.colored_label(Color32::LIGHT_RED, "Recording: R stops")
            });
        }
        if self.settings.frozen.is_some() {
            banner(ui, "frozen", Align2::CENTER_TOP, |ui| {
                ui.label("Culling is frozen: cubes are green, geometry red, what is culled blue. F resumes.");
            });
        }
        self.notice.take_if(|notice| notice.until <= Instant::now());
        if let Some(Notice { text, until }) = &self.notice {
            banner(ui, "notice", Align2::CENTER_BOTTOM, |ui| _ = ui.label(text.clone()));
            context.request_repaint_after(until.saturating_duration_since(Instant::now()));
        }
    }

    fn scene(&mut self, ui: &mut Ui) {
        let whole = ui.ctx().viewport_rect();
        let strip = |side, from: f32, to: f32| {
            let uv = Rect::from_min_max(pos2(from, 0.0), pos2(to, 1.0));
            let place = Rect::from_min_max(
                whole.lerp_inside(uv.min.to_vec2()),
                whole.lerp_inside(uv.max.to_vec2()),
            );
            ui.painter().image(side, place, uv, Color32::WHITE);
        };
        if self.compared.is_none() {
            return strip(SIDES[0], 0.0, 1.0);
        }
        strip(SIDES[0], 0.0, self.split);
        strip(SIDES[1], self.split, 1.0);
        let x = whole.width() * self.split;
        ui.painter().vline(x, whole.y_range(), Stroke::new(2.0, Color32::WHITE));
        let handle = egui::Area::new(egui::Id::unique("wipe"))
            .fixed_pos([x, whole.center().y])
            .pivot(Align2::CENTER_CENTER);
        handle.show(ui.ctx(), |ui| {
            let (place, response) = ui.allocate_exact_size(vec2(22.0, 44.0), Sense::drag());
            ui.painter().rect_filled(place, CornerRadius::same(6), Color32::WHITE);
            if let Some(pointer) =
                response.on_hover_cursor(egui::CursorIcon::ResizeHorizontal).interact_pointer_pos()
            {
                self.split = (pointer.x / whole.width()).clamp(0.0, 1.0);
            }
        });
    }

    fn contents(&mut self, ui: &mut Ui, scene: &mut OpenScene) {
        ui.set_width(WIDTH);
        ui.label(format!("{}\nH for help, Tab to hide", self.gpu.info().name));
        graph(ui, scene);
        counts(ui, scene, &self.gpu);
        ui.collapsing("Passes", |ui| passes(ui, scene));
        egui::CollapsingHeader::new("Modes")
            .default_open(true)
            .show(ui, |ui| self.mode_switches(ui, &scene.navigator.viewpoint));
        ui.collapsing("Light", |ui| editors::light(ui, &mut self.settings, scene.renderer.sun()));
        ui.collapsing("Quality", |ui| {
            editors::quality(ui, &mut self.settings, &mut self.resolution)
        });
        ui.collapsing("Camera", |ui| editors::camera(ui, &mut scene.navigator));
        if scene.renderer.is_animated() {
            ui.horizontal(|ui| {
                ui.checkbox(&mut self.is_playing, "play (Space)");
                ui.add(
                    egui::DragValue::new(&mut self.time).speed(0.02).suffix(" s").max_decimals(2),
                );
            });
        }
    }

    fn mode_switches(&mut self, ui: &mut Ui, viewpoint: &Viewpoint) {
        let (mut modes, offers_off) = (self.modes(), self.offers_lod_off());
        let mut is_refused = switches(ui, "left", &mut modes, offers_off);
        (self.settings.view, self.settings.lod, self.settings.merge) =
            (modes.view, modes.lod, modes.merge);
        if ui.checkbox(&mut self.settings.frozen.is_some(), "freeze culling (F)").changed() {
            self.toggle_freeze(viewpoint);
        }
        if ui.checkbox(&mut self.compared.is_some(), "compare with, on the right (C)").changed() {
            self.toggle_wipe();
        }
        if let Some(compared) = &mut self.compared {
            is_refused |= switches(ui, "right", compared, offers_off);
        }
        if is_refused {
            self.tell(TOO_MANY_TRIANGLES.into());
        }
    }
}

/// Says whether the level of detail was switched off, and had to be put back.
fn switches(ui: &mut Ui, id: &str, modes: &mut Modes, offers_off: bool) -> bool {
    let before = modes.lod;
    ui.push_id(id, |ui| {
        choice(ui, "view", &mut modes.view);
        choice(ui, "level of detail", &mut modes.lod);
        choice(ui, "merge", &mut modes.merge);
    });
    let is_refused = !offers_off && modes.lod == Lod::Off && before != Lod::Off;
    if is_refused {
        modes.lod = before;
    }
    is_refused
}

fn banner(ui: &Ui, id: &'static str, corner: Align2, contents: impl FnOnce(&mut Ui)) {
    let area = egui::Area::new(egui::Id::unique(id))
        .anchor(corner, corner.to_sign() * -12.0)
        .interactable(false);
    area.show(ui.ctx(), |ui| {
        ui.set_max_width(ui.ctx().content_rect().width() * 0.8);
        egui::Frame::popup(ui.style()).show(ui, contents);
    });
}
