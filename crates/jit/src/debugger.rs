//! Tells gdb and lldb the names of functions, through the interface that they have for JITs.
//!
//! A debugger stops in `__jit_debug_register_code`, and reads an object file from a list in
//! `__jit_debug_descriptor`. Ours hold symbols and nothing else.

use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    object: *const u8,
    size: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    subject: *mut Entry,
    first: *mut Entry,
}

#[unsafe(no_mangle)]
static mut __jit_debug_descriptor: Descriptor =
    Descriptor { version: 1, action: 0, subject: null_mut(), first: null_mut() };
/// Guards the descriptor and all entries.
static LIST: Mutex<()> = Mutex::new(());

#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn __jit_debug_register_code() {
    std::hint::black_box(&raw const __jit_debug_descriptor);
}

/// A function's name, address and length.
pub(crate) type Symbol = (String, u64, u64);

/// Debuggers know some symbols while this lives.
pub(crate) struct Registration {
    entry: *mut Entry,
    _object: Vec<u8>,
}

// SAFETY: its entry is touched only under the lock.
unsafe impl Send for Registration {}
// SAFETY: as above.
unsafe impl Sync for Registration {}

impl Registration {
    pub(crate) fn new(symbols: &[Symbol]) -> Self {
        let (object, _list) =
            (object(symbols), LIST.lock().unwrap_or_else(PoisonError::into_inner));
        // SAFETY: the lock is held, and each entry of the list is alive.
        unsafe {
            let (next, size) = (__jit_debug_descriptor.first, object.len() as u64);
            let entry = Box::into_raw(Box::new(Entry {
                next,
                previous: null_mut(),
                object: object.as_ptr(),
                size,
            }));
            if let Some(next) = next.as_mut() {
                next.previous = entry;
            }
            __jit_debug_descriptor =
                Descriptor { version: 1, action: 1, subject: entry, first: entry };
            __jit_debug_register_code();
            Registration { entry, _object: object }
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let _list = LIST.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock is held, each entry of the list is alive, and this one is ours.
        unsafe {
            let Entry { next, previous, .. } = *self.entry;
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
            match previous.as_mut() {
                Some(previous) => previous.next = next,
                None => __jit_debug_descriptor.first = next,
            }
            (__jit_debug_descriptor.action, __jit_debug_descriptor.subject) = (2, self.entry);
            __jit_debug_register_code();
            drop(Box::from_raw(self.entry));
        }
    }
}

/// A little-endian ELF file with a table of strings, one of symbols, and an empty section for each
/// function at its address.
fn object(symbols: &[Symbol]) -> Vec<u8> {
    const HEADER: u64 = 64;
    let symbols = &symbols[..symbols.len().min(0xfe00)];
    let pack = |fields: &[(u64, usize)]| {
        Vec::from_iter(
            fields.iter().flat_map(|&(value, bytes)| value.to_le_bytes().into_iter().take(bytes)),
        )
    };
    let section = |kind, flags, address, offset, size, link, entry_size| {
        let place = [(1, 4), (kind, 4), (flags, 8), (address, 8), (offset, 8), (size, 8)];
        [pack(&place), pack(&[(link, 4), (link, 4), (1, 8), (entry_size, 8)])].concat()
    };
    let (mut strings, mut table, mut code) = (b"\0.text\0".to_vec(), vec![0; 24], Vec::new());
    for (index, (name, address, size)) in (3..).zip(symbols) {
        // A global function at the start of its own section, which is allocated and executable.
        table.extend(pack(&[(strings.len() as u64, 4), (0x12, 2), (index, 2), (0, 8), (*size, 8)]));
        code.extend(section(8, 6, *address, 0, *size, 0, 0));
        strings.extend(name.bytes().chain([0]));
    }
    let (table_size, strings_size, count) =
        (table.len() as u64, strings.len() as u64, 3 + symbols.len() as u64);
    let machine = if cfg!(target_arch = "aarch64") { 183 } else { 62 };
    let first_table = HEADER + 64 * count;
    [
        b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec(),
        pack(&[(1, 2), (machine, 2), (1, 4), (0, 8), (0, 8), (HEADER, 8), (0, 4)]),
        pack(&[(HEADER, 2), (0, 2), (0, 2), (64, 2), (count, 2), (1, 2)]),
        vec![0; 64],
        section(3, 0, 0, first_table + table_size, strings_size, 0, 0),
        section(2, 0, 0, first_table, table_size, 1, 24),
        code,
        table,
        strings,
    ]
    .concat()
}
