//! Keeps a forked child clear of the builds of its parent.
//!
//! A child has none of its parent's threads, but all its open files. If it kept a compiler's pipe or
//! a cache's lock open, the compiler would outlive the parent, or the lock would never be released.

use std::cell::Cell;
use std::ffi::c_int;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

/// The files that a child closes. A fork takes this lock, so it never sees them half changed.
static PRIVATE: Mutex<Vec<RawFd>> = Mutex::new(Vec::new());
static GENERATION: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static HELD: Cell<Option<MutexGuard<'static, Vec<RawFd>>>> = const { Cell::new(None) };
}

/// How many forks lie between the first use of this module and this process.
pub(crate) fn generation() -> usize {
    hook();
    GENERATION.load(Relaxed)
}

/// Runs a short step while no thread forks, so that no child inherits a lock that the step takes.
/// The step must not start a process, nor call this again.
pub(crate) fn undisturbed<R>(step: impl FnOnce() -> R) -> R {
    let _forks_wait = lock();
    step()
}

/// An open file that no forked child keeps.
pub(crate) struct Private<F: AsRawFd>(Option<F>);

impl<F: AsRawFd> Private<F> {
    /// Also passes on whatever else `open` makes, such as the other end of a pipe.
    pub(crate) fn open<T>(open: impl FnOnce() -> io::Result<(T, F)>) -> io::Result<(T, Self)> {
        let mut private = lock();
        let (other, file) = open()?;
        private.push(file.as_raw_fd());
        Ok((other, Private(Some(file))))
    }

    pub(crate) fn file(&self) -> &F {
        self.0.as_ref().expect("it is open until it is dropped")
    }
}

impl<F: AsRawFd> Drop for Private<F> {
    fn drop(&mut self) {
        let (mut private, own) = (lock(), self.file().as_raw_fd());
        match private.iter().position(|&file| file == own) {
            Some(place) => drop((private.swap_remove(place), self.0.take())),
            // This is a child that was forked from a signal handler, and has closed it already.
            None => std::mem::forget(self.0.take()),
        }
    }
}

fn lock() -> MutexGuard<'static, Vec<RawFd>> {
    hook();
    PRIVATE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn hook() {
    unsafe extern "C" {
        fn pthread_atfork(
            before: extern "C" fn(),
            in_parent: extern "C" fn(),
            in_child: extern "C" fn(),
        ) -> c_int;
    }
    extern "C" fn before() {
        HELD.try_with(|held| {
            held.set(Some(PRIVATE.lock().unwrap_or_else(PoisonError::into_inner)))
        })
        .ok();
    }
    extern "C" fn in_parent() {
        HELD.try_with(Cell::take).ok();
    }
    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Relaxed);
        if let Ok(Some(mut private)) = HELD.try_with(Cell::take) {
            // SAFETY: each is open, and its owner will find it missing here and not close it again.
            private.drain(..).for_each(|file| drop(unsafe { OwnedFd::from_raw_fd(file) }));
        }
    }
    static HOOKED: Once = Once::new();
    // SAFETY: the child's hook only closes files and releases a lock that its own thread holds.
    HOOKED.call_once(|| _ = unsafe { pthread_atfork(before, in_parent, in_child) });
}
