//! The build cache: one file for each shared library, named by its key.
//!
//! An entry appears by a rename and ends with a checksum, so that a reader needs no lock and never
//! loads what a killed build or a failing disk left. A lock only keeps processes from doing the
//! same build at once. A cache that cannot be written costs time and nothing else.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use itir::Diagnostic;
use sha2::{Digest, Sha256};

use crate::interrupt;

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
        let variable = |name| std::env::var_os(name).filter(|v| !v.is_empty()).map(PathBuf::from);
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

    /// Its files by name, with any that a build under way or a killed one has put there.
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

    /// Loads the library with this key. If there is none, `build` makes it in a scratch folder.
    pub(crate) fn fetch<T>(
        &self,
        name: &str,
        key: &Key,
        build: impl FnOnce(&Path) -> Result<PathBuf, Diagnostic>,
        load: impl Fn(&Path) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        if !self.open()? {
            return in_scratch(|scratch| load(&build(scratch)?));
        }
        let hex: String = key[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        let entry = self.folder.join(format!("{name:.100}-{hex}.so"));
        let cached = || is_intact(&entry, key).then(|| load(&entry).ok()).flatten();
        if let Some(library) = cached() {
            return Ok(library);
        }
        let _lock = Lock::wait(entry.with_extension("lock"))?;
        cached().map_or_else(
            || {
                in_scratch(|scratch| {
                    let built = build(scratch)?;
                    self.store(&built, &entry, key).ok();
                    cached().map_or_else(|| load(&built), Ok)
                })
            },
            Ok,
        )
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

    /// The dynamic loader ignores what follows a library, which leaves room for the checksum.
    fn store(&self, built: &Path, entry: &Path, key: &Key) -> io::Result<()> {
        let library = fs::read(built)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&library)?;
        file.write_all(&checksum(key, &library))?;
        file.persist(entry)?;
        Ok(())
    }
}

/// Checks an entry, and records that it is in use.
fn is_intact(entry: &Path, key: &Key) -> bool {
    let Ok(mut file) = File::open(entry) else { return false };
    let mut bytes = Vec::new();
    file.set_modified(SystemTime::now()).ok();
    file.read_to_end(&mut bytes).is_ok()
        && bytes.split_last_chunk().is_some_and(|(library, sum)| *sum == checksum(key, library))
}

fn checksum(key: &Key, library: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(key).chain_update(library).finalize().into()
}

fn in_scratch<T>(work: impl FnOnce(&Path) -> Result<T, Diagnostic>) -> Result<T, Diagnostic> {
    let scratch = tempfile::Builder::new().prefix("itir-").tempdir().map_err(|error| {
        cannot("build in", &std::env::temp_dir(), &error)
            .with_help("set `TMPDIR` to a folder that has room")
    })?;
    work(scratch.path())
}

/// A lock that the system releases when its process dies.
struct Lock {
    path: PathBuf,
    file: File,
}

impl Lock {
    /// `None` on a file system that is read-only or has no locks.
    fn wait(path: PathBuf) -> Result<Option<Lock>, Diagnostic> {
        let Ok(file) = File::create(&path) else { return Ok(None) };
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Lock { path, file })),
                Err(TryLockError::Error(_)) => return Ok(None),
                Err(TryLockError::WouldBlock) => interrupt::check()?,
            }
            std::thread::sleep(interrupt::PATIENCE / 5);
        }
    }
}

impl Drop for Lock {
    /// Those who wait have the file open, and newcomers find the entry before they look for it.
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
        // Closing the file is not enough: a child that was forked meanwhile has it open too.
        self.file.unlock().ok();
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
