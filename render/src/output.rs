//! The one way in which files are written: never over an input or another output, and by a rename,
//! so that a kill or a full disk leaves the old file whole.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use tempfile::TempPath;

use crate::error::{Error, Result};

pub const PARTIAL_SUFFIX: &str = ".partial";
const RANDOM_LETTERS: usize = 6;
/// Linux follows no more than this.
const MOST_LINKS: u32 = 40;

/// The files that one job reads and writes. Name them all, in any order, before writing any.
#[derive(Debug, Default)]
pub struct Outputs {
    read: HashSet<PathBuf>,
    written: HashSet<PathBuf>,
}

impl Outputs {
    /// Keeps `inputs` from being written, and fails if one has been claimed.
    pub fn protect(&mut self, inputs: impl IntoIterator<Item: AsRef<Path>>) -> Result<()> {
        for input in inputs {
            let identity = identity(&resolve(input.as_ref(), MOST_LINKS));
            if self.written.contains(&identity) {
                return Err(Error::OutputIsInput(input.as_ref().into()));
            }
            self.read.insert(identity);
        }
        Ok(())
    }

    /// The right to write `path`, unless it is, by any name, an input or another output. This
    /// opens and makes nothing.
    pub fn claim(&mut self, path: impl Into<PathBuf>) -> Result<Output> {
        let path = path.into();
        // A rename would replace a pipe or a device, or the file behind /dev/stdout.
        let is_stream = path.metadata().is_ok_and(|found| !found.is_file())
            || ["/dev/fd", "/dev/stdout", "/dev/stderr"].iter().any(|name| path.starts_with(name));
        let real = resolve(&path, MOST_LINKS);
        if self.read.contains(&identity(&real)) {
            return Err(Error::OutputIsInput(path));
        }
        if !self.written.insert(identity(&real)) && (!is_stream || real.is_file()) {
            return Err(Error::OutputTwice(path));
        }
        Ok(Output { path, real, is_stream, is_private: false })
    }
}

/// Where a file is or would be, with no links and no dots.
fn resolve(path: &Path, links: u32) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let (Err(_), Some(folder)) = (path.metadata(), path.parent()) else {
        return path.canonicalize().unwrap_or(path);
    };
    let mut real = resolve(folder, links);
    match path.components().next_back() {
        Some(Component::ParentDir) => _ = real.pop(),
        last => real.extend(last),
    }
    match (real.read_link(), links.checked_sub(1)) {
        (Ok(target), Some(links)) => resolve(&real.with_file_name("").join(target), links),
        _ => real,
    }
}

fn identity(real: &Path) -> PathBuf {
    // Their usual file systems ignore case.
    let folds = cfg!(any(windows, target_os = "macos"));
    if folds { real.to_string_lossy().to_lowercase().into() } else { real.into() }
}

/// A file that may be written.
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    /// Behind any link, which then keeps pointing at the file.
    real: PathBuf,
    is_stream: bool,
    /// Whether only its owner may read it.
    pub(crate) is_private: bool,
}

impl Output {
    /// As it was named.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Replaces the file by `bytes`, making missing folders, and returns it open at its end.
    pub fn write(&self, bytes: &[u8]) -> Result<File> {
        self.write_with(|mut file| file.write_all(bytes).map_err(|error| self.error(error)))
    }

    /// As [`Output::write`], with what `fill` writes. Windows cannot replace a file that is open, so
    /// `fill` should own whatever reads the old one.
    pub(crate) fn write_with(&self, fill: impl FnOnce(&File) -> Result<()>) -> Result<File> {
        let (file, partial) = self.open().map_err(|error| self.error(error))?;
        fill(&file)?;
        let renamed = partial.map_or(Ok(()), |partial| partial.persist(&self.real));
        // On Windows the lock would keep out those who read it as it grows.
        let _ = file.unlock();
        renamed.map(|()| file).map_err(|failure| self.error(failure.error))
    }

    fn open(&self) -> io::Result<(File, Option<TempPath>)> {
        if self.is_stream {
            return Ok((File::options().append(true).open(&self.path)?, None));
        }
        let (mut builder, prefix) = (tempfile::Builder::new(), self.partial_prefix());
        builder.prefix(&prefix).rand_bytes(RANDOM_LETTERS).suffix(PARTIAL_SUFFIX);
        let (file, partial) = match self.is_private {
            true => builder.tempfile_in(self.folder()?)?.into_parts(),
            false => builder.make_in(self.folder()?, |path| File::create_new(path))?.into_parts(),
        };
        // Some file systems have neither permissions nor locks, and then need none.
        let _ = self.real.metadata().and_then(|old| file.set_permissions(old.permissions()));
        let _ = file.try_lock();
        Ok((file, Some(partial)))
    }

    /// Removes what a job that was killed left of this file.
    pub(crate) fn remove_abandoned(&self) -> io::Result<()> {
        let prefix = self.partial_prefix();
        for entry in fs::read_dir(self.folder()?)?.flatten() {
            let name = entry.file_name();
            let rest = name.as_encoded_bytes().strip_prefix(prefix.as_encoded_bytes());
            let is_ours =
                rest.and_then(|rest| rest.get(RANDOM_LETTERS..)) == Some(PARTIAL_SUFFIX.as_bytes());
            if is_ours && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok()) {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }

    /// Its folder, which is made if it is missing.
    pub(crate) fn folder(&self) -> io::Result<&Path> {
        let folder = self.real.parent().unwrap_or(&self.real);
        fs::create_dir_all(folder).map(|()| folder)
    }

    pub(crate) fn error(
        &self,
        cause: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Error {
        Error::Write(self.path.clone(), cause.into())
    }

    fn partial_prefix(&self) -> OsString {
        let name = self.real.file_name().unwrap_or_default();
        // A name may have 255 bytes, with our ending.
        [if name.len() < 240 { name } else { "farhaze".as_ref() }, ".".as_ref()]
            .into_iter()
            .collect()
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_file_is_known_by_every_name_and_keeps_its_links_and_permissions() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name| folder.path().join(name);
        fs::write(at("old"), "old").unwrap();
        for (link, target) in [("link", "old"), ("dangling", "new/file"), ("here", "."), ("o", "o")]
        {
            symlink(target, at(link)).unwrap();
        }
        for (first, second) in
            [("old", "link"), ("old", "no/../here/link"), ("new/./file", "dangling"), ("o", "o")]
        {
            let [mut reads, mut writes] = [(); 2].map(|()| Outputs::default());
            reads.protect([at(first)]).and(writes.claim(at(first))).unwrap();
            assert!(matches!(reads.claim(at(second)), Err(Error::OutputIsInput(_))), "{second}");
            assert!(matches!(writes.protect([at(second)]), Err(Error::OutputIsInput(_))));
            assert!(matches!(writes.claim(at(second)), Err(Error::OutputTwice(_))));
        }
        fs::set_permissions(at("old"), PermissionsExt::from_mode(0o600)).unwrap();
        Outputs::default().claim(at("link")).unwrap().write(b"new").unwrap();
        assert!(at("link").is_symlink() && fs::read(at("old")).unwrap() == b"new");
        assert_eq!(at("old").metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(folder.path().read_dir().unwrap().count(), 5);
    }
}
