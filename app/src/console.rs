//! Results on standard output; messages and progress on standard error.

use std::io::{ErrorKind, Write};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use farhaze_render::Progress;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use log::{Level, LevelFilter, Metadata, Record};

/// Bars show only on a terminal, and step aside for messages.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Warnings that the window has yet to show: no more than fit there.
static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());
const MOST_WARNINGS: usize = 4;

struct Logger;

impl log::Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("farhaze")
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            let prefix = match record.level() {
                Level::Error => "error: ",
                Level::Warn => "warning: ",
                _ => "",
            };
            // Messages quote names from files, which must not steer the terminal.
            let text = record
                .args()
                .to_string()
                .replace(|c: char| c.is_control() && c != '\n', "\u{fffd}");
            // With standard error closed there is nowhere left to complain.
            let _ = BARS.suspend(|| writeln!(std::io::stderr(), "{prefix}{text}"));
            if let (Level::Warn, Ok(mut warnings)) = (record.level(), WARNINGS.lock()) {
                warnings.push(text);
                warnings.truncate(MOST_WARNINGS);
            }
        }
    }

    fn flush(&self) {}
}

pub fn install_logger() {
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(LevelFilter::Info);
    }
}

/// The first few warnings since the last call.
pub fn take_warnings() -> Vec<String> {
    WARNINGS.lock().map(|mut warnings| std::mem::take(&mut *warnings)).unwrap_or_default()
}

/// A bar that vanishes when it is dropped.
pub fn progress_bar(message: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {msg} {wide_bar} {percent:>3}%")
        .expect("the template is valid");
    let bar = ProgressBar::no_length().with_style(style).with_message(message);
    let bar = BARS.add(bar.with_finish(ProgressFinish::AndClear));
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar
}

/// Shows the libraries' progress on `bar`, for as long as that lives.
pub fn follow(bar: &ProgressBar) -> impl Fn(Progress) + use<> {
    let bar = bar.downgrade();
    move |Progress { task, done }| {
        if let Some(bar) = bar.upgrade() {
            bar.set_message(task);
            bar.set_length(1000);
            bar.set_position((1000.0 * done) as u64);
        }
    }
}

/// A reader that has stopped reading, as `head` does, is no error.
pub fn print(text: &[u8]) -> Result<()> {
    match std::io::stdout().write_all(text) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}
