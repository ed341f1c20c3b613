//! Sets `ITIR_SOURCE_DIGEST` to a hash of the crate's sources. The crates that turn an inlined
//! program into a library link to this script, so that the build cache can tell their versions apart.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    let mut digest = DefaultHasher::new();
    add("src".as_ref(), &mut digest)?;
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=ITIR_SOURCE_DIGEST={:016x}", digest.finish());
    Ok(())
}

fn add(path: &Path, digest: &mut DefaultHasher) -> io::Result<()> {
    if !path.is_dir() {
        fs::read(path)?.hash(digest);
        return Ok(());
    }
    let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    paths.iter().try_for_each(|path| add(path, digest))
}
