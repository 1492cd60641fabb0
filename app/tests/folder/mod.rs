//! Runs the program as a user does, in a folder of its own.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// A folder to work in, holding `red.obj`: a red square of side 2 that faces +Z.
pub struct Folder(tempfile::TempDir);

impl Default for Folder {
    fn default() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write_square("red.obj", "1 0 0");
        folder
    }
}

impl Folder {
    pub fn file(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        std::fs::write(self.file(name), text).unwrap();
    }

    pub fn write_square(&self, name: &str, color: &str) {
        let corners =
            ["-1 -1", "1 -1", "1 1", "-1 1"].map(|corner| format!("v {corner} 0 {color}\n"));
        self.write(name, corners.concat() + "f 1 2 3 4\n");
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_slice(&std::fs::read(self.file(name)).unwrap()).unwrap()
    }

    pub fn picture(&self, name: &str) -> image::RgbaImage {
        image::open(self.file(name)).unwrap().into_rgba8()
    }

    /// `farhaze` with these words, with no display, and with a cache of its own.
    pub fn command(&self, words: &str) -> Command {
        // Read when the test runs, so that `scripts/gpu-report` can take it to another machine.
        let mut command = Command::new(std::env::var_os("CARGO_BIN_EXE_farhaze").unwrap());
        command.args(words.split_whitespace()).current_dir(self.0.path());
        command.env("FARHAZE_CACHE", self.file("cache")).env("XDG_RUNTIME_DIR", self.0.path());
        command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
        command
    }

    /// Its standard output, once it has succeeded.
    pub fn succeed(&self, words: &str) -> String {
        let Output { status, stdout, stderr } = self.command(words).output().unwrap();
        assert!(status.success(), "{words}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    /// Checks that it fails as [`assert_fails`] says.
    pub fn fail(&self, words: &str, status: i32, causes: &[&str]) {
        assert_fails(self.command(words), status, causes);
    }

    /// Writes `path.json`, as Notepad saves it, with a frame for each eye and target.
    pub fn write_path(&self, fields: &str, frames: impl IntoIterator<Item = [[i32; 3]; 2]>) {
        let frame = |[eye, target]: [_; 2]| {
            format!(r#"{{"eye": {eye:?}, "target": {target:?}, {fields}}}"#)
        };
        let frames: Vec<_> = frames.into_iter().map(frame).collect();
        self.write("path.json", format!("\u{feff}{{\"frames\": [{}]}}\r\n", frames.join(",\r\n")));
    }
}

/// Checks that it exits with this status, and one error that has all these words.
pub fn assert_fails(mut command: Command, status: i32, words: &[&str]) {
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(status), "{command:?}: {message}");
    assert_eq!(message.lines().filter(|line| line.starts_with("error")).count(), 1, "{message}");
    assert!(words.iter().all(|word| message.contains(word)), "{command:?}: {message}");
}
