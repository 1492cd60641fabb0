//! The parts of the panel that change a setting.

use std::ops::RangeInclusive;

use egui::emath::Numeric;
use egui::{Slider, SliderClamping, Ui};
use farhaze_render::Settings;
use farhaze_scene::{Sun, daylight};

use crate::choice::Choice;
use crate::window::navigator::{Navigation, Navigator};
use crate::window::resolution::DynamicResolution;

/// `sun` is the one in use, which the settings replace once it has been moved.
pub fn light(ui: &mut Ui, settings: &mut Settings, sun: Sun) {
    let Sun { direction, mut intensity } = settings.sun.unwrap_or(sun);
    let mut azimuth = direction.x.atan2(-direction.z).to_degrees().rem_euclid(360.0);
    let mut elevation = direction.y.asin().to_degrees();
    let degrees = |angle, limits, name| slider(angle, limits, name).max_decimals(0).suffix("°");
    let edits = ui.add(degrees(&mut azimuth, 0.0..=360.0, "azimuth"))
        | ui.add(degrees(&mut elevation, -5.0..=89.0, "elevation"))
        | ui.add(slider(&mut intensity, 0.0..=4.0, "sun"));
    if edits.changed() {
        settings.sun = Some(Sun { intensity, ..daylight(azimuth, elevation) });
    }
    ui.add(slider(&mut settings.exposure, -4.0..=4.0, "exposure"));
    ui.add(slider(&mut settings.haze, 0.0..=4.0, "haze"));
    ui.checkbox(&mut settings.shadows, "shadows");
}

pub fn quality(ui: &mut Ui, settings: &mut Settings, resolution: &mut DynamicResolution) {
    ui.add(slider(&mut resolution.target_fps, 0.0..=144.0, "target fps").integer())
        .on_hover_text("Lowers the resolution of a moving view. 0 never does.");
    ui.add(slider(&mut settings.coarseness, 0.5..=8.0, "coarseness").logarithmic(true))
        .on_hover_text("The smallest detail, in pixels. Larger is faster.");
    ui.add(slider(&mut settings.samples, 1..=64, "samples").logarithmic(true))
        .on_hover_text("For each pixel, with the level of detail off");
    choice(ui, "marcher", &mut settings.marcher);
}

pub fn camera(ui: &mut Ui, navigator: &mut Navigator) {
    let Navigator { viewpoint, mode, speed, eye_height, .. } = navigator;
    ui.label(format!(
        "{mode:?}, at {:.2} {:.2} {:.2}",
        viewpoint.eye.x, viewpoint.eye.y, viewpoint.eye.z
    ));
    ui.add(slider(&mut viewpoint.fov_y, 5.0..=120.0, "view angle").suffix("°"));
    let (length, name) = if *mode == Navigation::Walk {
        (eye_height, "eye height")
    } else {
        (speed, "units a second")
    };
    ui.horizontal(|ui| {
        let step = *length / 100.0;
        ui.add(egui::DragValue::new(length).range(1e-9..=1e12).speed(step));
        ui.label(name);
    });
}

pub fn choice<T: Choice>(ui: &mut Ui, label: &str, chosen: &mut T) {
    egui::ComboBox::from_label(label).selected_text(chosen.name()).show_ui(ui, |ui| {
        for &(value, name, _) in T::ALL {
            ui.selectable_value(chosen, value, name);
        }
    });
}

/// The command line allows more than `limits`, and merely showing its value must not change it.
fn slider<'a, T: Numeric>(value: &'a mut T, limits: RangeInclusive<T>, name: &str) -> Slider<'a> {
    Slider::new(value, limits).clamping(SliderClamping::Edits).text(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn showing_settings_beyond_the_sliders_ends_leaves_them_alone() {
        let given = Settings { haze: 10.0, coarseness: 0.25, samples: 256, ..Settings::default() };
        let (mut settings, mut resolution) = (given.clone(), DynamicResolution::new(240.0));
        let mut output = egui::Context::default().run_ui(egui::RawInput::default(), |ui| {
            light(ui, &mut settings, daylight(180.0, 90.0));
            quality(ui, &mut settings, &mut resolution);
        });
        output.textures_delta.clear();
        assert_eq!((settings, resolution.target_fps), (given, 240.0));
    }
}
