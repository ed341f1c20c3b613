//! Sets `ITIR_GENERATOR` to a digest of the code that turns an inlined program into a library, so
//! that the build cache can find a kernel without generating its source.

use std::path::Path;
use std::{fs, io};

use sha2::{Digest, Sha256};

fn main() -> io::Result<()> {
    let mut digest = Sha256::new();
    for folder in ["../itir/src", "../lowering/src", "../codegen-cpp/src", "src"] {
        println!("cargo::rerun-if-changed={folder}");
        add(folder.as_ref(), &mut digest)?;
    }
    let hex: String = digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
    println!("cargo::rustc-env=ITIR_GENERATOR={hex}");
    Ok(())
}

fn add(path: &Path, digest: &mut Sha256) -> io::Result<()> {
    if !path.is_dir() {
        digest.update(fs::read(path)?);
        return Ok(());
    }
    let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    paths.iter().try_for_each(|path| add(path, digest))
}
