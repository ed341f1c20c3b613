//! The build cache: one file for each shared library, named by its key.

mod slot;

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use itir::Diagnostic;

pub(crate) use self::slot::Slot;

/// A hash of all that a library depends on.
pub(crate) type Key = [u8; 32];

/// The folder in which one user's compiled kernels are kept.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: PathBuf,
}

/// A file in the [`Cache`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CacheEntry {
    /// Where it is. Its name starts with that of the kernel.
    pub path: PathBuf,
    /// Its size.
    pub bytes: u64,
    /// The time since it was last built or loaded.
    pub unused: Duration,
}

impl Cache {
    /// The cache under `ITIR_CACHE_DIR`, or else `$XDG_CACHE_HOME/itir`, or else `~/.cache/itir`.
    pub fn from_environment() -> Self {
        let variable = |name| crate::environment::variable(name).map(PathBuf::from);
        let home = || std::env::home_dir().unwrap_or_else(std::env::temp_dir).join(".cache");
        let default = || variable("XDG_CACHE_HOME").unwrap_or_else(home).join("itir");
        Cache::under(&variable("ITIR_CACHE_DIR").unwrap_or_else(default))
    }

    /// Each user gets a folder, so that `root` may be shared and pruning touches nothing foreign.
    pub(crate) fn under(root: &Path) -> Self {
        Cache { folder: root.join(format!("kernels-{}", user())) }
    }

    /// The folder that holds the entries. It may not exist yet.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Its files by name, with the locks of builds and the tallies of kernels that have no library.
    ///
    /// # Errors
    ///
    /// If the folder is not the user's alone, or cannot be read.
    pub fn entries(&self) -> Result<Vec<CacheEntry>, Diagnostic> {
        if !self.exists()? {
            return Ok(Vec::new());
        }
        let files =
            fs::read_dir(&self.folder).map_err(|error| cannot("read", &self.folder, &error))?;
        // Another process may remove a file between the listing and its metadata.
        let entry = |file: fs::DirEntry| {
            let metadata = file.metadata().ok()?;
            let unused = metadata.modified().ok()?.elapsed().unwrap_or_default();
            Some(CacheEntry { path: file.path(), bytes: metadata.len(), unused })
        };
        let mut entries: Vec<CacheEntry> = files.flatten().filter_map(entry).collect();
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(entries)
    }

    /// Removes the entries that have been unused for at least this long, and returns them.
    /// Programs that are running keep their kernels.
    ///
    /// # Errors
    ///
    /// As [`Cache::entries`], or if an entry cannot be removed.
    pub fn prune(&self, unused: Duration) -> Result<Vec<CacheEntry>, Diagnostic> {
        let mut entries = self.entries()?;
        entries.retain(|entry| entry.unused >= unused);
        for CacheEntry { path, .. } in &entries {
            match fs::remove_file(path) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    return Err(cannot("remove", path, &error));
                }
                _ => {}
            }
        }
        Ok(entries)
    }

    /// The place of the library with this key. A folder that is not private is not used.
    pub(crate) fn slot(&self, name: &str, key: Key) -> Slot {
        static HAS_WARNED: AtomicBool = AtomicBool::new(false);
        let is_usable = self.open().unwrap_or_else(|error| {
            if !HAS_WARNED.swap(true, Relaxed) {
                log::warn!("{}, so nothing is cached", error.message);
            }
            false
        });
        let hex: String = key[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        Slot { entry: is_usable.then(|| self.folder.join(format!("{name:.100}-{hex}.so"))), key }
    }

    /// Whether the folder exists or could be made.
    fn open(&self) -> Result<bool, Diagnostic> {
        if let Some(root) = self.folder.parent() {
            fs::create_dir_all(root).ok();
        }
        DirBuilder::new().mode(0o700).create(&self.folder).ok();
        self.exists()
    }

    /// Code is loaded from the folder and files are removed from it, so it must be private.
    fn exists(&self) -> Result<bool, Diagnostic> {
        // Whoever made a link in its place could point that elsewhere at any time.
        let Ok(metadata) = fs::symlink_metadata(&self.folder) else { return Ok(false) };
        if !metadata.is_dir() || metadata.uid() != user() || metadata.mode() & 0o022 != 0 {
            let folder = self.folder.display();
            let message = format!("the build cache `{folder}` is not a folder of yours alone");
            return Err(Diagnostic::new("E0503", message)
                .with_help("remove it, or set `ITIR_CACHE_DIR` to a folder of your own"));
        }
        Ok(true)
    }
}

fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

fn cannot(verb: &str, path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::new("E0502", format!("cannot {verb} `{}`: {error}", path.display()))
}

#[cfg(test)]
mod tests;
