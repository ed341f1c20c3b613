//! From the arguments of `itir-check` to the files that it checks.

use std::path::{Path, PathBuf};

use itir::Diagnostic;
use itir_driver::{Session, Verdict};
use walkdir::{DirEntry, WalkDir};

use crate::{files, source};

/// A file to check.
pub(super) struct Entry {
    pub(super) path: PathBuf,
    /// The index of the argument that names it or its folder.
    pub(super) argument: usize,
    origin: Origin,
}

enum Origin {
    Named,
    InFolder,
    /// It is a folder that could not be listed.
    Unlisted(Diagnostic),
}

/// The files among `arguments`, and in the order of their names those in the folders.
pub(super) fn entries(arguments: &[PathBuf]) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (argument, path) in arguments.iter().enumerate() {
        let mut add =
            |path: &Path, origin| entries.push(Entry { path: path.into(), argument, origin });
        if source::is_stdin(path) || !path.is_dir() {
            add(path, Origin::Named);
            continue;
        }
        let walk = WalkDir::new(path).min_depth(1).sort_by_file_name().into_iter();
        for found in walk.filter_entry(|found| !is_skipped(found)) {
            match found {
                Ok(found) if may_be_program(found.path()) => add(found.path(), Origin::InFolder),
                Ok(_) => {}
                Err(error) => {
                    let path = error.path().unwrap_or(path);
                    let cause = error.io_error().map_or_else(|| error.to_string(), <_>::to_string);
                    add(path, Origin::Unlisted(files::cannot("read", path, &cause)));
                }
            }
        }
    }
    entries
}

/// Whether it is hidden, or a virtual environment of Python.
fn is_skipped(found: &DirEntry) -> bool {
    found.file_name().as_encoded_bytes().starts_with(b".")
        || found.file_type().is_dir() && found.path().join("pyvenv.cfg").exists()
}

fn may_be_program(path: &Path) -> bool {
    let is_ours = |own| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(own));
    ["itir", "json", "py"].into_iter().any(is_ours) && path.is_file()
}

impl Entry {
    /// `None` for a file in a folder that turns out to be other Python or other JSON.
    pub(super) fn judge(&self, session: &mut Session) -> Option<Verdict> {
        let file = match &self.origin {
            Origin::Unlisted(error) => Err(error.clone()),
            Origin::Named | Origin::InFolder => source::open(&self.path),
        };
        match file {
            Ok(file) if matches!(self.origin, Origin::InFolder) && !file.seems_program() => None,
            Ok(file) => Some(session.check_file(&file)),
            Err(error) => Some(Verdict::refusal(vec![error], Vec::new())),
        }
    }
}
