//! What each control does.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use winit::window::Fullscreen;

use super::Viewer;
use crate::camera_path;
use crate::render::{save_picture, write_whole};
use crate::window::input::Action;
use crate::window::navigator::Mode;
use crate::window::panel::cycle;
use crate::window::recording::Recording;

impl Viewer {
    pub(super) fn act(&mut self, action: Action) -> Result<()> {
        let is_full_screen = self.window.fullscreen().is_some();
        match action {
            Action::Quit => self.is_closed = true,
            Action::Help => self.panel.shows_help ^= true,
            Action::Panel => self.panel.is_open ^= true,
            Action::NextView => cycle(&mut self.panel.settings.view),
            Action::NextLod => self.panel.next_lod(),
            Action::NextMerge => cycle(&mut self.panel.settings.merge),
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
        let Some(look) = self.stage.as_ref().map(|stage| self.look(stage)) else { return Ok(()) };
        let Some(stage) = self.stage.as_mut().filter(|_| !look.window.contains(&0)) else {
            return Ok(());
        };
        let in_heights = |drag: [f64; 2]| drag.map(|pixels| pixels / f64::from(look.window[1]));
        match action {
            Action::Orbit(drag) => stage.navigator.orbit(in_heights(drag)),
            Action::Pan(drag) => stage.navigator.pan(in_heights(drag)),
            Action::Look(drag) => stage.navigator.look(in_heights(drag)),
            Action::Wheel(notches) => stage.navigator.wheel(notches),
            Action::Recentre(pixel) => stage.recentre(pixel)?,
            Action::Freeze => self.panel.toggle_freeze(&look.viewpoint),
            Action::FrameAll => stage.frame_all(look.window),
            Action::Walk if stage.navigator.mode == Mode::Walk => stage.navigator.mode = Mode::Fly,
            Action::Walk if stage.find_ground()? => stage.navigator.mode = Mode::Walk,
            Action::Walk => {
                self.panel.tell("nothing below to walk on: fly over the ground first".into())
            }
            Action::Record => {
                self.recording = Some(Recording::new(
                    Instant::now(),
                    self.options.frame.fps,
                    look.viewpoint,
                    look.time,
                ))
            }
            Action::Screenshot => {
                let file = unused_name("png");
                save_picture(&stage.photograph(&look)?, &file)?;
                self.panel.tell(format!("saved {}", file.display()));
            }
            _ => {}
        }
        if action == Action::Move || stage.navigator.viewpoint != look.viewpoint {
            self.replay = None;
        }
        Ok(())
    }

    pub(super) fn stop_recording(&mut self) -> Result<()> {
        let Some(mut recording) = self.recording.take() else { return Ok(()) };
        if let Some(stage) = &self.stage {
            recording.stop(Instant::now(), stage.navigator.viewpoint, self.panel.time);
        }
        let (keys, file) = (self.path.insert(recording.keys), unused_name("json"));
        write_whole(&file, camera_path::to_json(keys)?.as_bytes())?;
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
