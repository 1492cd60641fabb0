//! Notices when files change.

use std::path::PathBuf;
use std::time::SystemTime;

type Stamps = Vec<Option<(SystemTime, u64)>>;

/// Polls, which works alike on network drives and with editors that save by renaming.
pub struct Watch {
    files: Vec<PathBuf>,
    opened: Stamps,
    last_seen: Stamps,
}

impl Watch {
    pub fn new(files: Vec<PathBuf>) -> Self {
        let opened = stamps(&files);
        Self { files, last_seen: opened.clone(), opened }
    }

    /// Watches `files` instead, unless they are the same: a change during a load must not be missed.
    pub fn follow(&mut self, files: Vec<PathBuf>) {
        if files != self.files {
            *self = Self::new(files);
        }
    }

    /// True once for each change, when it has stood for two calls and so is probably complete.
    pub fn has_changed(&mut self) -> bool {
        let now = stamps(&self.files);
        let has_changed = now == self.last_seen && now != self.opened;
        if has_changed {
            self.opened.clone_from(&now);
        }
        self.last_seen = now;
        has_changed
    }
}

fn stamps(files: &[PathBuf]) -> Stamps {
    files
        .iter()
        .map(|file| file.metadata().and_then(|found| Ok((found.modified()?, found.len()))).ok())
        .collect()
}
