//! Writes files whole or not at all.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use itir::Diagnostic;
use tempfile::NamedTempFile;

use crate::console::UNREADABLE;

pub(crate) fn write(path: &Path, text: &str) -> Result<(), Diagnostic> {
    Staged::new(path, |file| file.write_all(text.as_bytes()))?.commit()
}

/// A complete file beside its destination. Dropping it leaves the destination as it was.
pub(crate) struct Staged {
    /// `None` for a device or a pipe, which cannot be replaced and has been written directly.
    file: Option<NamedTempFile>,
    destination: PathBuf,
}

impl Staged {
    pub(crate) fn new(
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Staged, Diagnostic> {
        let stage = || -> io::Result<Staged> {
            let existing = fs::metadata(path).ok();
            if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
                write(&mut fs::File::create(path)?)?;
                return Ok(Staged { file: None, destination: path.into() });
            }
            // A link stays a link, and a file keeps its permissions.
            let destination = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
            let permissions =
                existing.map_or(Permissions::from_mode(0o666), |file| file.permissions());
            let folder = destination.parent().unwrap_or(&destination);
            let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
            write(&mut file)?;
            Ok(Staged { file: Some(file), destination })
        };
        stage().map_err(|error| cannot("write", path, &error))
    }

    pub(crate) fn commit(self) -> Result<(), Diagnostic> {
        let persisted = self.file.map(|file| file.persist(&self.destination)).transpose();
        persisted.map(drop).map_err(|error| cannot("write", &self.destination, &error.error))
    }
}

pub(crate) fn cannot(verb: &str, path: &Path, cause: &dyn std::fmt::Display) -> Diagnostic {
    Diagnostic::new(UNREADABLE, format!("cannot {verb} {}: {cause}", path.display()))
}
