//! Replaces a large file only once its successor is whole and on the disk.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use tempfile::NamedTempFile;

const SUFFIX: &str = ".partial";
const RANDOM_LETTERS: usize = 6;

/// A file beside its target. Dropping it leaves the target as it was.
pub struct Target {
    path: PathBuf,
    partial: NamedTempFile,
}

impl Target {
    /// Makes missing folders, and removes what a killed build of the same target left behind.
    pub fn new(path: &Path) -> Result<Self> {
        // A link keeps pointing at the file.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        ensure!(path.is_file() || !path.exists(), "it is not an ordinary file");
        let (folder, mut prefix) =
            (folder_of(&path), OsString::from(path.file_name().unwrap_or_default()));
        prefix.push(".");
        fs::create_dir_all(folder)?;
        for entry in fs::read_dir(folder)?.flatten() {
            let name = entry.file_name();
            let rest = name.as_encoded_bytes().strip_prefix(prefix.as_encoded_bytes());
            let is_ours =
                rest.and_then(|rest| rest.get(RANDOM_LETTERS..)) == Some(SUFFIX.as_bytes());
            if is_ours && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok()) {
                fs::remove_file(entry.path())?;
            }
        }
        // Unlike tempfile's own files, this one gets the user's usual permissions.
        let mut builder = tempfile::Builder::new();
        let builder = builder.prefix(&prefix).rand_bytes(RANDOM_LETTERS).suffix(SUFFIX);
        let partial = builder.make_in(folder, |path| File::create_new(path))?;
        // Where locks do not work, nobody can take this one either, so the file is just as safe.
        let _ = partial.as_file().try_lock();
        Ok(Self { path, partial })
    }

    pub fn folder(&self) -> &Path {
        folder_of(&self.path)
    }

    pub fn file(&self) -> &File {
        self.partial.as_file()
    }

    /// Puts it in the target's place, and returns its size.
    pub fn commit(self) -> Result<u64> {
        self.file().sync_all()?;
        Ok(self.partial.persist(&self.path).map_err(|failure| failure.error)?.metadata()?.len())
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}
