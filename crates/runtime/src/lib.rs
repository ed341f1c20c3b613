//! What a compiled program needs around its loops: binding, checks, scratch memory and launches.
//!
//! It is written in C++, since emitted files must run without Rust. Each of those starts with its
//! [`text`]. Machine code that is made in this process calls a copy that is [`linked`] in.
//!
//! This crate is how our other crates talk to each other. It is no part of the released interface.

pub mod abi;
pub mod linked;
pub mod text;

use itir_lir::{FaultSite, Memory, Program};

/// The runtime's `Memory`, by name and by number, then an array's `place` and `neighbours`.
pub fn describe(memory: Memory) -> (&'static str, i32, usize, u32) {
    match memory {
        Memory::Input(index) => ("input", 0, index, 0),
        Memory::Output(index) => ("output", 1, index, 0),
        Memory::Table(index, length) => ("table", 2, index, length),
        Memory::Field(slot) => ("field", 3, slot, 0),
        Memory::Buffer(slot) => ("buffer", 4, slot, 0),
    }
}

/// How many slots a program has for fields, and how many for buffers.
pub fn slots(program: &Program) -> [usize; 2] {
    program.arrays.iter().fold([0, 0], |[fields, buffers], array| match array.memory {
        Memory::Field(slot) => [fields.max(slot + 1), buffers],
        Memory::Buffer(slot) => [fields, buffers.max(slot + 1)],
        _ => [fields, buffers],
    })
}

/// The runtime's `FaultSite`: the number of an error code, and a format for `printf`.
pub fn fault(site: &FaultSite) -> (i32, String) {
    let pieces = Vec::from_iter(site.pieces.iter().map(|piece| piece.replace('%', "%%")));
    (site.code[1..].parse().expect("a code is a letter and a number"), pieces.join("%d"))
}
