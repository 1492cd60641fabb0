//! What each control does.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use farhaze_render::Outputs;
use farhaze_scene::camera_path;
use winit::window::Fullscreen;

use super::Viewer;
use crate::choice::Choice;
use crate::window::input::Action;
use crate::window::navigator::Navigation;
use crate::window::recording::Recording;

impl Viewer {
    pub(super) fn act(&mut self, action: Action) -> Result<()> {
        let is_full_screen = self.window.fullscreen().is_some();
        match action {
            Action::Quit => self.is_closed = true,
            Action::Help => self.panel.shows_help ^= true,
            Action::Panel => self.panel.is_open ^= true,
            Action::NextView => self.panel.settings.view.cycle(),
            Action::NextLod => self.panel.next_lod(),
            Action::NextMerge => self.panel.settings.merge.cycle(),
            Action::Compare => self.panel.toggle_wipe(),
            Action::Play => self.panel.is_playing ^= true,
            Action::FullScreen => self
                .window
                .set_fullscreen((!is_full_screen).then_some(Fullscreen::Borderless(None))),
            Action::Escape if self.panel.shows_help => self.panel.shows_help = false,
            Action::Escape => self.window.set_fullscreen(None),
            Action::Record if self.recording.is_some() => self.stop_recording()?,
            Action::Replay if self.path.is_none() => {
                self.panel.tell("no camera path yet: R records one".into())
            }
            Action::Replay => self.replay = self.replay.xor(Some(0.0)),
            _ => self.act_on_scene(action)?,
        }
        Ok(())
    }

    fn act_on_scene(&mut self, action: Action) -> Result<()> {
        let Some(view) = self.scene.as_ref().map(|scene| self.view(scene)) else { return Ok(()) };
        let Some(scene) = self.scene.as_mut().filter(|_| !view.window.contains(&0)) else {
            return Ok(());
        };
        let in_heights = |drag: [f64; 2]| drag.map(|pixels| pixels / f64::from(view.window[1]));
        match action {
            Action::Orbit(drag) => scene.navigator.orbit(in_heights(drag)),
            Action::Pan(drag) => scene.navigator.pan(in_heights(drag)),
            Action::Look(drag) => scene.navigator.look(in_heights(drag)),
            Action::Wheel(notches) => scene.navigator.wheel(notches),
            Action::Recentre(pixel) => scene.recentre(pixel)?,
            Action::Freeze => self.panel.toggle_freeze(&view.viewpoint),
            Action::FrameAll => scene.frame_all(view.window),
            Action::Walk if scene.navigator.mode == Navigation::Walk => {
                scene.navigator.mode = Navigation::Fly
            }
            Action::Walk if scene.find_ground()? => scene.navigator.mode = Navigation::Walk,
            Action::Walk => {
                self.panel.tell("nothing below to walk on: fly over the ground first".into())
            }
            Action::Record => {
                let fps = self.options.frame.fps;
                self.recording =
                    Some(Recording::new(Instant::now(), fps, view.viewpoint, view.time))
            }
            Action::Screenshot => {
                let file = unused_name("png");
                scene.photograph(&view)?.save(&Outputs::default().claim(&file)?)?;
                self.panel.tell(format!("saved {}", file.display()));
            }
            _ => {}
        }
        if action == Action::Move || scene.navigator.viewpoint != view.viewpoint {
            self.replay = None;
        }
        Ok(())
    }

    pub(super) fn stop_recording(&mut self) -> Result<()> {
        let Some(mut recording) = self.recording.take() else { return Ok(()) };
        if let Some(scene) = &self.scene {
            recording.stop(Instant::now(), scene.navigator.viewpoint, self.panel.time);
        }
        let (keys, file) = (self.path.insert(recording.keys), unused_name("json"));
        Outputs::default().claim(&file)?.write(camera_path::to_json(keys).as_bytes())?;
        self.panel.tell(format!("saved {}: {} frames", file.display(), keys.len()));
        Ok(())
    }
}

/// `farhaze-0001.png` in the current folder, or the first such name that is free.
fn unused_name(extension: &str) -> PathBuf {
    let mut names =
        (1_u64..).map(|number| PathBuf::from(format!("farhaze-{number:04}.{extension}")));
    names.find(|name| name.symlink_metadata().is_err()).expect("no folder holds that many files")
}
