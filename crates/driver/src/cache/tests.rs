//! The cache's promises, with a text file standing in for a library. `python/tests/test_cache.py`
//! tests them on real processes.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use super::*;
use crate::compiler::Compiler;
use crate::environment::Environment;
use crate::isa::Isa;

struct Fixture {
    root: tempfile::TempDir,
    cache: Cache,
    builds: AtomicUsize,
}

impl Fixture {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::under(&root.path().join("a cache"));
        Fixture { root, cache, builds: AtomicUsize::new(0) }
    }

    /// Fetches a library, checks that it is the right one, and returns the builds so far.
    fn fetch(&self, key: u8) -> Result<usize, Diagnostic> {
        let build = |scratch: &Path| {
            self.builds.fetch_add(1, Ordering::SeqCst);
            fs::write(scratch.join("built"), [key; 100]).unwrap();
            Ok(scratch.join("built"))
        };
        let load = |path: &Path| Ok(fs::read(path).unwrap());
        assert_eq!(
            self.cache.slot("kernel", [key; 32]).fetch(&Environment::now(), build, load)?[..100],
            [key; 100]
        );
        Ok(self.builds.load(Ordering::SeqCst))
    }

    fn paths(&self) -> Vec<PathBuf> {
        self.cache.entries().unwrap().into_iter().map(|entry| entry.path).collect()
    }
}

#[test]
fn each_key_is_built_once_into_one_file() {
    let fixture = Fixture::new();
    assert_eq!([1, 2, 1, 2].map(|key| fixture.fetch(key).unwrap()), [1, 2, 2, 2]);
    assert_eq!(fixture.paths().len(), 2);
}

#[test]
fn threads_that_start_cold_together_build_once() {
    let (fixture, start) = (Fixture::new(), Barrier::new(16));
    std::thread::scope(|scope| {
        for _ in 0..16 {
            scope.spawn(|| {
                start.wait();
                assert_eq!(fixture.fetch(1), Ok(1));
            });
        }
    });
}

#[test]
fn a_damaged_entry_is_built_again() {
    let fixture = Fixture::new();
    fixture.fetch(1).unwrap();
    fixture.fetch(2).unwrap();
    let [entry, other] = &fixture.paths()[..] else { panic!() };
    let whole = fs::read(entry).unwrap();
    let mut flipped = whole.clone();
    flipped[50] ^= 1;
    let damages = [Vec::new(), whole[..60].to_vec(), flipped, fs::read(other).unwrap()];
    for (builds, damage) in (3..).zip(damages) {
        fs::write(entry, damage).unwrap();
        assert_eq!([fixture.fetch(1), fixture.fetch(1)], [Ok(builds), Ok(builds)]);
    }
}

#[test]
fn a_failed_build_leaves_nothing() {
    let fixture = Fixture::new();
    let error = Diagnostic::new("E0501", "failed");
    let outcome = fixture.cache.slot("kernel", [1; 32]).fetch(
        &Environment::now(),
        |_| Err(error.clone()),
        |_| Ok(()),
    );
    assert_eq!(outcome, Err(error));
    assert!(fixture.paths().is_empty());
}

#[test]
fn an_entry_that_cannot_be_stored_is_used_all_the_same() {
    let fixture = Fixture::new();
    fixture.fetch(1).unwrap();
    let paths = fixture.paths();
    fs::remove_file(&paths[0]).unwrap();
    fs::create_dir(&paths[0]).unwrap();
    assert_eq!([fixture.fetch(1), fixture.fetch(1)], [Ok(2), Ok(3)]);
    assert_eq!(fixture.paths(), paths);
}

#[test]
fn a_folder_that_cannot_be_made_only_costs_builds() {
    let fixture = Fixture::new();
    fs::write(fixture.root.path().join("a cache"), "a file").unwrap();
    assert_eq!([fixture.fetch(1), fixture.fetch(1)], [Ok(1), Ok(2)]);
}

#[test]
fn the_folder_is_private_and_unused_once_it_is_not() {
    let fixture = Fixture::new();
    fixture.fetch(1).unwrap();
    let folder = fixture.cache.folder();
    assert_eq!(fs::metadata(folder).unwrap().mode() & 0o777, 0o700);
    fs::set_permissions(folder, fs::Permissions::from_mode(0o770)).unwrap();
    assert_eq!([fixture.fetch(1), fixture.fetch(2), fixture.fetch(2)], [Ok(2), Ok(3), Ok(4)]);
    assert_eq!(fs::read_dir(folder).unwrap().count(), 1);
}

#[test]
fn a_link_in_place_of_the_folder_is_refused() {
    let fixture = Fixture::new();
    fixture.fetch(1).unwrap();
    let moved = fixture.root.path().join("moved");
    fs::rename(fixture.cache.folder(), &moved).unwrap();
    std::os::unix::fs::symlink(&moved, fixture.cache.folder()).unwrap();
    assert_eq!(fixture.cache.prune(Duration::ZERO).unwrap_err().code, "E0503");
    assert_eq!(fs::read_dir(moved).unwrap().count(), 1);
    assert_eq!(fixture.fetch(1), Ok(2));
}

#[test]
fn an_entry_that_appears_during_a_build_is_not_replaced() {
    let fixture = Fixture::new();
    fixture.fetch(1).unwrap();
    let (entry, aside) = (fixture.paths().remove(0), fixture.root.path().join("aside"));
    fs::rename(&entry, &aside).unwrap();
    let build = |scratch: &Path| {
        fs::rename(&aside, &entry).unwrap();
        fs::write(scratch.join("built"), "the slower build").unwrap();
        Ok(scratch.join("built"))
    };
    let slot = fixture.cache.slot("kernel", [1; 32]);
    let loaded = slot.fetch(&Environment::now(), build, |path| Ok(fs::read(path).unwrap()));
    assert_eq!(loaded.unwrap()[..100], [1; 100]);
    assert_eq!(fixture.paths(), [entry]);
}

#[test]
fn processes_that_run_together_count_as_one_run() {
    let fixture = Fixture::new();
    let slot = fixture.cache.slot("kernel", [1; 32]);
    for earlier in 0..3 {
        assert_eq!(slot.count_run(), earlier);
        let tally = File::open(&fixture.paths()[0]).unwrap();
        tally.set_modified(SystemTime::now() + Duration::from_secs(1)).unwrap();
        assert_eq!(slot.count_run(), earlier);
        tally.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    fixture.fetch(1).unwrap();
    assert_eq!(fixture.paths().len(), 1);
}

#[test]
fn pruning_spares_what_was_used_lately() {
    let (fixture, day) = (Fixture::new(), Duration::from_secs(86_400));
    assert!(fixture.cache.prune(Duration::ZERO).unwrap().is_empty());
    fixture.fetch(1).unwrap();
    fixture.fetch(2).unwrap();
    for path in fixture.paths() {
        File::open(path).unwrap().set_modified(SystemTime::now() - 2 * day).unwrap();
    }
    fixture.fetch(1).unwrap();
    assert_eq!(fixture.cache.prune(day).unwrap().len(), 1);
    assert_eq!([fixture.fetch(1), fixture.fetch(2)], [Ok(2), Ok(3)]);
    assert_eq!(fixture.cache.prune(Duration::ZERO).unwrap().len(), 2);
}

#[test]
fn the_key_covers_the_inputs_the_command_and_the_instruction_set() {
    let key = |cxx: &str, source: &str, flags: &[&str], isa: Isa| {
        Compiler::cpp(Some(cxx.into()), isa).key((source, flags))
    };
    let here = Isa::here();
    let mut keys = vec![
        key("absent++", "a", &["-O2"], here),
        key("absent++", "b", &["-O2"], here),
        key("absent++", "a", &["-O", "2"], here),
        key("absent++ -g", "a", &["-O2"], here),
        key("other++", "a", &["-O2"], here),
    ];
    keys.extend(here.lesser().map(|isa| key("absent++", "a", &["-O2"], isa)));
    let count = keys.len();
    keys.sort_unstable();
    keys.dedup();
    assert_eq!(keys.len(), count);
}
