//! Finds the buffers, materials and textures that a model names.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use unicode_normalization::UnicodeNormalization;

use super::scanner::{self, InputFile};

/// Refuses a URL or a Windows network share.
pub fn check_local(name: &str) -> Result<()> {
    let name = name.replace('\\', "/");
    let remote = name.starts_with("//") || name.contains("://");
    ensure!(!remote, "it is a network address, and those are never opened");
    Ok(())
}

/// The files around one model.
pub struct Neighbours {
    folder: PathBuf,
    asked_for: Mutex<Vec<PathBuf>>,
}

impl Neighbours {
    pub fn of(model: &Path) -> Self {
        Self { folder: model.parent().unwrap_or(model).to_owned(), asked_for: Mutex::default() }
    }

    /// Opens a file, though another system or another computer may have spelt its name.
    pub fn open(&self, name: &str) -> Result<InputFile> {
        check_local(name)?;
        let name = name.replace('\\', "/");
        let last = name.rsplit('/').next().unwrap_or_default();
        let tries = [&name, last, &format!("textures/{last}")];
        let found = tries.iter().find_map(|name| self.find(Path::new(name)));
        let path = found.clone().unwrap_or_else(|| self.folder.join(&name));
        self.note([path]);
        scanner::open(&found.context("no such file")?)
    }

    /// Counts `files` among those that were asked for.
    pub fn note(&self, files: impl IntoIterator<Item = PathBuf>) {
        self.asked_for.lock().unwrap_or_else(PoisonError::into_inner).extend(files);
    }

    /// The name of `name` in the folder of the neighbour `other`, if it is there.
    pub fn beside(&self, other: &str, name: &str) -> Option<String> {
        let (folder, _) = other.rsplit_once(['/', '\\'])?;
        let joined = format!("{folder}/{name}").replace('\\', "/");
        check_local(&joined).ok()?;
        self.find(Path::new(&joined)).and(Some(joined))
    }

    /// Every file that was opened or missed.
    pub fn asked_for(&self) -> Vec<PathBuf> {
        self.asked_for.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The file with this name, whatever its case.
    pub fn find(&self, name: &Path) -> Option<PathBuf> {
        // macOS writes an accent apart from its letter.
        let lower = |name: &OsStr| name.to_string_lossy().to_lowercase().nfc().collect::<String>();
        let mut path = self.folder.clone();
        for part in name.components() {
            if path.join(part).exists() || !matches!(part, Component::Normal(_)) {
                path.push(part);
                continue;
            }
            let wanted = lower(part.as_os_str());
            let entries = Path::new(".").join(&path).read_dir().ok()?.flatten();
            path.push(entries.map(|e| e.file_name()).filter(|name| lower(name) == wanted).min()?);
        }
        path.is_file().then_some(path)
    }
}
