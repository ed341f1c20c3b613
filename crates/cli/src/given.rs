//! Keeps a command from writing to the files that it was given to read.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use itir::Diagnostic;

use crate::files::cannot;
use crate::source::is_stdin;

/// A device and an inode, which all names of a file have in common.
type Identity = (u64, u64);

/// The regular files among a command's inputs, each with the words that name it in an error.
pub(crate) struct Given(HashMap<Identity, String>);

impl Given {
    /// Notes the files at `paths`, and refuses a standard output that leads into one of them.
    pub(crate) fn new(
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<Given, Diagnostic> {
        let file = |path: &Path| match is_stdin(path) {
            true => Some((identity(opened(io::stdin()))?, "on standard input".into())),
            false => Some((identity(fs::metadata(path))?, path.display().to_string())),
        };
        let given = Given(paths.into_iter().filter_map(|path| file(path.as_ref())).collect());
        given.refuse(Path::new("standard output"), opened(io::stdout()))?;
        Ok(given)
    }

    /// Refuses a destination that is one of these files, or will be once its folders are made.
    pub(crate) fn protect(&self, destination: &Path) -> Result<(), Diagnostic> {
        self.refuse(destination, fs::metadata(destination))?;
        self.refuse(destination, fs::metadata(without_missing_folders(destination)))
    }

    fn refuse(&self, name: &Path, file: io::Result<Metadata>) -> Result<(), Diagnostic> {
        let Some(input) = identity(file).and_then(|identity| self.0.get(&identity)) else {
            return Ok(());
        };
        Err(cannot("write", name, &format!("that would change the input {input}"))
            .with_help("write the results elsewhere"))
    }
}

/// `None` for a terminal or a pipe, which may well be both read and written.
fn identity(file: io::Result<Metadata>) -> Option<Identity> {
    file.ok().filter(Metadata::is_file).map(|file| (file.dev(), file.ino()))
}

fn opened(stream: impl AsFd) -> io::Result<Metadata> {
    File::from(stream.as_fd().try_clone_to_owned()?).metadata()
}

/// `new/../a.npy` leads nowhere until `new` exists, and to `a.npy` from then on.
fn without_missing_folders(path: &Path) -> PathBuf {
    let mut shortened = PathBuf::from(".");
    for component in path.components() {
        if component == Component::ParentDir && !shortened.exists() {
            shortened.pop();
        } else {
            shortened.push(component);
        }
    }
    shortened
}
