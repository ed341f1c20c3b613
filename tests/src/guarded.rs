//! Memory between two pages that no access survives.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_void;

use rustix::mm::{MapFlags, MprotectFlags, ProtFlags, mmap_anonymous, mprotect, munmap};

/// Some bytes that touch one of the two guard pages.
pub(crate) struct Guarded {
    mapping: *mut c_void,
    mapped: usize,
    first: usize,
    length: usize,
}

impl Guarded {
    /// They start at the first guard, or else end as near to the second as their alignment allows.
    pub(crate) fn new(length: usize, alignment: usize, is_at_end: bool) -> Guarded {
        let page = rustix::param::page_size();
        let inner = length.max(1).next_multiple_of(page);
        let (mapped, access) = (inner + 2 * page, MprotectFlags::READ | MprotectFlags::WRITE);
        // SAFETY: the mapping is new, and the protected range lies in it.
        let mapping = unsafe {
            let mapping =
                mmap_anonymous(std::ptr::null_mut(), mapped, ProtFlags::empty(), MapFlags::PRIVATE);
            mapping.and_then(|it| mprotect(it.byte_add(page), inner, access).map(|()| it))
        };
        let first = page + if is_at_end { (inner - length) / alignment * alignment } else { 0 };
        Guarded { mapping: mapping.expect("there is memory"), mapped, first, length }
    }

    pub(crate) fn bytes(&self) -> &[Cell<u8>] {
        // SAFETY: these bytes are readable and writable until it is dropped.
        unsafe { std::slice::from_raw_parts(self.mapping.byte_add(self.first).cast(), self.length) }
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // SAFETY: it owns the mapping, and nothing borrows that any more.
        unsafe { munmap(self.mapping, self.mapped) }.ok();
    }
}
