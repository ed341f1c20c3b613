//! Writes files whole or not at all.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use itir::Diagnostic;
use tempfile::NamedTempFile;

use crate::console::UNREADABLE;
use crate::given::Given;

pub(crate) fn write(path: &Path, text: &str, given: &Given) -> Result<(), Diagnostic> {
    Staged::new(path, given, |file| file.write_all(text.as_bytes()))?.commit()
}

/// Gives an existing file new contents, and keeps its mode, its owner and its hard links.
pub(crate) fn rewrite(path: &Path, text: &str) -> Result<(), Diagnostic> {
    let failed = |error| cannot("write", path, &error);
    let old = fs::metadata(path).map_err(failed)?;
    let staged = Staged::beside(path, |file| file.write_all(text.as_bytes())).map_err(failed)?;
    let Some(new) = &staged.file else { return Ok(()) };
    let new = new.as_file().metadata().map_err(failed)?;
    if old.nlink() == 1 && (new.uid(), new.gid()) == (old.uid(), old.gid()) {
        return staged.commit();
    }
    drop(staged);
    overwrite(path, text.as_bytes(), &old).map_err(failed)
}

/// Writes in place. The file grows first, so that a full disk is met before old contents are lost.
fn overwrite(path: &Path, bytes: &[u8], old: &Metadata) -> io::Result<()> {
    let file = File::options().write(true).open(path)?;
    let (head, tail) = bytes.split_at(bytes.len().min(old.len() as usize));
    if let Err(error) = file.write_all_at(tail, old.len()) {
        return file.set_len(old.len()).and(Err(error));
    }
    file.write_all_at(head, 0)?;
    file.set_len(bytes.len() as u64)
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
        given: &Given,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Staged, Diagnostic> {
        given.protect(path)?;
        Staged::beside(path, write).map_err(|error| cannot("write", path, &error))
    }

    fn beside(
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Staged> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            write(&mut File::create(path)?)?;
            return Ok(Staged { file: None, destination: path.into() });
        }
        // A symbolic link stays a link.
        let destination = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = destination.parent().unwrap_or(&destination);
        let mode = Permissions::from_mode(if existing.is_some() { 0o600 } else { 0o666 });
        let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
        write(&mut file)?;
        if let Some(existing) = existing {
            // Only root may give a file away, and others may only choose among their own groups.
            let _ = fchown(&file, Some(existing.uid()), Some(existing.gid()))
                .or_else(|_| fchown(&file, None, Some(existing.gid())));
            // The mode that a file is created with passes through the umask, and this one does not.
            file.as_file().set_permissions(existing.permissions())?;
        }
        Ok(Staged { file: Some(file), destination })
    }

    pub(crate) fn commit(self) -> Result<(), Diagnostic> {
        let persisted = self.file.map(|file| file.persist(&self.destination)).transpose();
        persisted.map(drop).map_err(|error| cannot("write", &self.destination, &error.error))
    }
}

pub(crate) fn cannot(verb: &str, path: &Path, cause: &dyn std::fmt::Display) -> Diagnostic {
    Diagnostic::new(UNREADABLE, format!("cannot {verb} {}: {cause}", path.display()))
}
