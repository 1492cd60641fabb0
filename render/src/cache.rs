//! A folder of results that are slow to compute, keyed by what they were computed from.
//!
//! The cache only ever saves time: an entry that is missing, damaged or cannot be written is
//! computed again.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::Once;
use std::time::{Duration, SystemTime};

use blake3::OUT_LEN;

use crate::output::{Outputs, PARTIAL_SUFFIX};

/// Only files whose names have this are ever removed.
const ENTRY_SUFFIX: &str = ".farhaze-cache";
/// A partly written file that is this old was left by a process that died.
const ABANDONED: Duration = Duration::from_secs(3600);

/// Where results are kept, and how much of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Cache {
    /// Made when the first entry is written.
    pub folder: PathBuf,
    /// [`Cache::trim`] keeps the entries within this size.
    pub most_bytes: u64,
}

impl Cache {
    /// Up to 4 GiB in `$FARHAZE_CACHE`, or else in the user's cache folder. There is none if that
    /// variable is empty.
    pub fn of_user() -> Option<Self> {
        let folder = match std::env::var_os("FARHAZE_CACHE") {
            Some(folder) if folder.is_empty() => return None,
            Some(folder) => folder.into(),
            None => dirs::cache_dir()?.join("farhaze"),
        };
        Some(Self { folder, most_bytes: 4 << 30 })
    }

    /// The entry for `key`, if it is there and whole.
    pub fn get(&self, key: &[u8]) -> Option<Vec<u8>> {
        let path = self.path(key);
        let mut bytes = fs::read(&path).ok()?;
        let checksum = bytes.split_off(bytes.len().checked_sub(OUT_LEN)?);
        // Eviction goes by this time. A cache that is only readable still serves.
        let _ =
            File::options().write(true).open(path).and_then(|f| f.set_modified(SystemTime::now()));
        (blake3::hash(&bytes) == *checksum).then_some(bytes)
    }

    /// Stores an entry. Readers see all of it or none.
    pub fn put(&self, key: &[u8], bytes: &[u8]) {
        static WARNING: Once = Once::new();
        let written = Outputs::default().claim(self.path(key)).and_then(|mut entry| {
            entry.is_private = true;
            entry.write_with(|mut file| {
                let body = file.write_all(bytes);
                body.and(file.write_all(blake3::hash(bytes).as_bytes())).map_err(|e| entry.error(e))
            })
        });
        if let Err(error) = written {
            let cause = std::error::Error::source(&error).unwrap_or(&error);
            let folder = self.folder.display();
            WARNING.call_once(|| log::warn!("cannot write to the cache {folder}: {cause}"));
        }
    }

    /// Removes the entries that were used least recently, until the rest fit.
    pub fn trim(&self) {
        let describe = |file: fs::DirEntry| {
            let metadata = file.metadata().ok()?;
            let age = metadata.modified().ok()?.elapsed().unwrap_or_default();
            Some((age, metadata.len(), file.file_name().into_string().ok()?))
        };
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut files: Vec<_> = files.filter_map(describe).collect();
        files.sort_unstable();
        let mut kept = 0;
        for (age, size, name) in files {
            let is_entry = name.ends_with(ENTRY_SUFFIX);
            if is_entry && kept + size <= self.most_bytes {
                kept += size;
            } else if is_entry
                || (name.contains(ENTRY_SUFFIX)
                    && name.ends_with(PARTIAL_SUFFIX)
                    && age > ABANDONED)
            {
                // Another process may have removed it first.
                let _ = fs::remove_file(self.folder.join(name));
            }
        }
    }

    fn path(&self, key: &[u8]) -> PathBuf {
        self.folder.join(format!("{}{ENTRY_SUFFIX}", blake3::hash(key)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_entries_are_misses() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().join("new"), most_bytes: 1000 };
        let key = *b"key";
        assert_eq!(cache.get(&key), None);
        cache.put(&key, b"a baked tree");
        assert_eq!(cache.get(&key).unwrap(), b"a baked tree");
        let whole = fs::read(cache.path(&key)).unwrap();
        for damaged in [&whole[..0], &whole[..40], &whole[1..]] {
            fs::write(cache.path(&key), damaged).unwrap();
            assert_eq!(cache.get(&key), None);
        }
    }

    #[test]
    fn trimming_drops_the_least_recently_used_and_no_file_of_the_users() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().into(), most_bytes: 300 };
        let keys = [[1], [2], [3]];
        fs::write(folder.path().join("notes.txt"), [0; 500]).unwrap();
        for (key, seconds) in keys.iter().zip(1..) {
            cache.put(key, &[0; 100]);
            let file = File::options().write(true).open(cache.path(key)).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
        }
        cache.get(&keys[0]);
        cache.trim();
        assert_eq!(keys.map(|key| cache.get(&key).is_some()), [true, false, true]);
        assert!(folder.path().join("notes.txt").exists());
    }
}
