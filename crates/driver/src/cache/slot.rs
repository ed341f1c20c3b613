//! One library's place in the cache.
//!
//! An entry appears whole and ends with a checksum, so that a reader needs no lock and never loads
//! what a killed build or a failing disk left. A lock only keeps processes from doing the same build
//! at once. A cache that cannot be used costs time and nothing else.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use itir::Diagnostic;
use sha2::{Digest, Sha256};

use super::{Key, cannot};
use crate::environment::Environment;
use crate::fork::Private;
use crate::interrupt;
use crate::process::Scratch;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Slot {
    /// The library's file, unless there is no cache to be had.
    pub(super) entry: Option<PathBuf>,
    pub(super) key: Key,
}

impl Slot {
    /// Whether another process would find what this one builds.
    pub(crate) fn can_keep(&self) -> bool {
        let folder = self.entry.as_deref().and_then(Path::parent);
        folder.is_some_and(|folder| tempfile::tempfile_in(folder).is_ok())
    }

    /// Loads the library, if it is there.
    pub(crate) fn cached<T>(&self, load: impl Fn(&Path) -> Result<T, Diagnostic>) -> Option<T> {
        load(self.entry.as_deref().filter(|entry| self.is_intact(entry))?).ok()
    }

    /// Loads the library. If there is none, `build` makes it in a scratch folder.
    pub(crate) fn fetch<T>(
        &self,
        environment: &Environment,
        build: impl FnOnce(&Path) -> Result<PathBuf, Diagnostic>,
        load: impl Fn(&Path) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        if let Some(library) = self.cached(&load) {
            return Ok(library);
        }
        let _lock = self.beside("lock").map(Lock::wait).transpose()?;
        if let Some(library) = self.cached(&load) {
            return Ok(library);
        }
        let scratch = Scratch::new(environment).map_err(|error| {
            cannot("build in", &environment.temporary, &error)
                .with_help("set `TMPDIR` to a folder that has room")
        })?;
        let built = build(scratch.path());
        self.beside("runs").map(fs::remove_file);
        let built = built?;
        self.entry.as_deref().map(|entry| self.store(&built, entry));
        self.cached(&load).map_or_else(|| load(&built), Ok)
    }

    /// How many earlier processes have run the kernel without its library. This one now counts too,
    /// unless another has been counted since it began, as the other ranks of an MPI job are.
    pub(crate) fn count_run(&self) -> u64 {
        static BEGIN: LazyLock<SystemTime> = LazyLock::new(SystemTime::now);
        let count = |path: PathBuf, begin: SystemTime| -> io::Result<u64> {
            let mut tally = File::options().append(true).create(true).open(path)?;
            let known = tally.metadata()?;
            if known.len() > 0 && known.modified()? >= begin {
                return Ok(known.len() - 1);
            }
            tally.write_all(b"\n").map(|()| known.len())
        };
        self.beside("runs").and_then(|path| count(path, *BEGIN).ok()).unwrap_or(0)
    }

    fn beside(&self, extension: &str) -> Option<PathBuf> {
        self.entry.as_ref().map(|entry| entry.with_extension(extension))
    }

    /// The dynamic loader ignores what follows a library, which leaves room for the checksum.
    ///
    /// An intact entry stays: on NFS, a file that is replaced goes stale under those who have mapped it.
    fn store(&self, built: &Path, entry: &Path) -> io::Result<()> {
        let library = fs::read(built)?;
        let mut file = tempfile::NamedTempFile::new_in(entry.parent().unwrap_or(entry))?;
        file.write_all(&library)?;
        file.write_all(&self.checksum(&library))?;
        match file.persist_noclobber(entry) {
            Err(taken) if !self.is_intact(entry) => Ok(taken.file.persist(entry).map(drop)?),
            _ => Ok(()),
        }
    }

    /// Checks an entry, and records that it is in use.
    fn is_intact(&self, entry: &Path) -> bool {
        let Ok(mut file) = File::open(entry) else { return false };
        let mut bytes = Vec::new();
        file.set_modified(SystemTime::now()).ok();
        file.read_to_end(&mut bytes).is_ok()
            && bytes.split_last_chunk().is_some_and(|(library, sum)| *sum == self.checksum(library))
    }

    fn checksum(&self, library: &[u8]) -> [u8; 32] {
        Sha256::new().chain_update(self.key).chain_update(library).finalize().into()
    }
}

/// A lock that the system releases when its process dies.
struct Lock {
    path: PathBuf,
    _file: Private<File>,
}

impl Lock {
    /// `None` on a file system that is read-only or has no locks.
    fn wait(path: PathBuf) -> Result<Option<Lock>, Diagnostic> {
        let Ok(((), file)) = Private::open(|| Ok(((), File::create(&path)?))) else {
            return Ok(None);
        };
        loop {
            match file.file().try_lock() {
                Ok(()) => return Ok(Some(Lock { path, _file: file })),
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
    }
}
