//! The Trace Event format, which Perfetto and chrome://tracing open.

use std::fs::File;
use std::io::{self, Write};
use std::time::Instant;

use anyhow::{Context, Result};
use farhaze_render::Output;
use farhaze_vk_core::PassTime;
use serde_json::{Value, json};

const HOST: u32 = 1;
const DEVICE: u32 = 2;

/// Events are written as they come: the format lets the closing bracket be missing, so the trace of
/// a run that was killed still opens.
pub struct Trace {
    output: Output,
    /// The events from before the file could be opened.
    early: String,
    /// Its first error waits here for `finish`.
    file: Option<io::Result<File>>,
    origin: Instant,
}

impl Trace {
    pub fn new(output: Output) -> Self {
        let track = |id, name| json!({"ph": "M", "pid": 1, "tid": id, "name": "thread_name", "args": {"name": name}});
        let early = format!("[{},\n{}", track(HOST, "host"), track(DEVICE, "device"));
        Self { output, early, file: None, origin: Instant::now() }
    }

    pub fn open(&mut self) -> Result<()> {
        self.file = Some(Ok(self.output.write(self.early.as_bytes())?));
        Ok(())
    }

    /// Work that has just ended.
    pub fn host(&mut self, name: &str, start: Instant) {
        let start = self.ms(start);
        self.write(&format!(",\n{}", event(HOST, name, start, self.ms(Instant::now()) - start)));
    }

    /// The two clocks have no common zero, so the frame's last pass is taken to have just ended.
    pub fn device(&mut self, passes: &[PassTime]) {
        let start = self.ms(Instant::now()) - super::device_ms(passes);
        let events = passes.iter().map(|pass| {
            format!(",\n{}", event(DEVICE, &pass.name, start + pass.start_ms, pass.ms))
        });
        self.write(&events.collect::<String>());
    }

    pub fn finish(mut self) -> Result<()> {
        self.write("]\n");
        let path = self.output.path().display();
        self.file.transpose().map(drop).with_context(|| format!("cannot write {path}"))
    }

    fn ms(&self, instant: Instant) -> f64 {
        (instant - self.origin).as_secs_f64() * 1e3
    }

    fn write(&mut self, text: &str) {
        let Some(file) = &mut self.file else { return self.early += text };
        if let Ok(Err(error)) = file.as_mut().map(|file| file.write_all(text.as_bytes())) {
            *file = Err(error);
        }
    }
}

fn event(track: u32, name: &str, start_ms: f64, ms: f64) -> Value {
    json!({"ph": "X", "pid": 1, "tid": track, "name": name, "ts": start_ms * 1e3, "dur": ms * 1e3})
}
