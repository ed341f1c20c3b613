//! Copies an argument before a store overwrites it, if later statements still read its old values.
//!
//! A local is a pure function of the arguments as they were when it was assigned. In
//! `t = a[I + 1]; b = 0; out = t + a`, with `a` and `b` overlapping, `b` is stored before `out` is
//! computed, so `t` reads a copy of `a`. A copy holds only the points that are read from it.

use indexmap::IndexMap;
use itir::BinaryOp;

use super::Argument;
use super::demand::fields::Demand;
use super::extent::Extent;
use super::fields::{Field, Memory, Version};
use super::program::{Buffer, Program, Statement, Store};

pub(super) fn insert(program: &mut Program, arguments: &[Argument]) {
    let mut read_later = IndexMap::<Version, Extent>::new();
    let mut reversed = Vec::new();
    while let Some(statement) = program.body.pop() {
        let mut copies = Vec::new();
        if let Statement::Overwrite(_, versions) = &statement {
            for &version in versions {
                let extent = read_later.get(&version);
                copies.extend(extent.map(|&extent| copy(program, arguments, version, extent)));
            }
        }
        // Nothing was overwritten before the first statement.
        for stores in statement.assignments().into_iter().filter(|_| !program.body.is_empty()) {
            for &(version, extent) in Demand::of(&program.fields, stores).accesses() {
                read_later
                    .entry(version)
                    .and_modify(|old| *old = old.hull(extent))
                    .or_insert(extent);
            }
        }
        reversed.push(statement);
        reversed.extend((!copies.is_empty()).then_some(Statement::Assign(copies)));
    }
    program.body.extend(reversed.into_iter().rev());
}

/// Fills a new buffer with the part of an argument's array that lies in a box.
fn copy(program: &mut Program, arguments: &[Argument], version: Version, extent: Extent) -> Store {
    let (Argument { name, dtype, axes, shape, .. }, fields) =
        (&arguments[version.argument], &mut program.fields);
    let axes = axes.expect("only an array is overwritten");
    let range = |axis| {
        let (start, stop) = fields.array_range(version.argument, axis);
        let (first, end) = fields.range(extent, axis).unwrap_or((start, stop));
        let start = fields.binary(BinaryOp::Maximum, start, first);
        (axis, start, fields.binary(BinaryOp::Minimum, stop, end))
    };
    let ranges = Vec::from_iter(axes.iter().map(range));
    let elements = fields.data_sides(shape);
    let value = fields.leaf(Field::Memory(Memory::Argument(version)), *dtype, axes);
    let buffer = program.buffers.len();
    program.snapshots.insert(version, buffer);
    program.buffers.push(Buffer {
        name: name.clone(),
        dtype: *dtype,
        ranges: ranges.clone(),
        elements: elements.clone(),
    });
    Store { target: Memory::Buffer(buffer), elements, ranges, extent, value }
}
