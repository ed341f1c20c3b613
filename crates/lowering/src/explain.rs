//! What a schedule does and why, for people and for tests.

mod picture;
mod report;

use indexmap::{IndexMap, IndexSet};
use itir::Name;

use crate::extents::{Extents, extents};
use crate::graph::{DimId, DimSet};
use crate::loops::{ArrayId, Base, Element, Kernel, Loops, Memory, Nest, Op, Storage};
use crate::schedule::Schedule;

impl Schedule {
    /// Describes its passes, loops and temporaries.
    pub fn explain(&self) -> Explanation {
        let loops = &self.loops;
        let mut functions = IndexMap::new();
        for array in &loops.arrays {
            if let Memory::Temporary { storage, reason: Some(reason), .. } = &array.memory {
                let fate = if *storage == Storage::Field { Fate::Field } else { Fate::Buffer };
                functions.insert(array.name.clone(), (fate, reason.to_string()));
            }
        }
        for (node, reason) in &self.recomputed {
            let name = loops.graph.origin(*node).names[0].clone();
            functions.entry(name).or_insert((Fate::Recomputed, reason.to_string()));
        }
        for nest in loops.kernels().flat_map(|kernel| &kernel.nests) {
            let is_stored = |value| nest.stores.iter().any(|&(_, stored)| stored == value);
            let computed = nest
                .computed()
                .filter(|&value| !is_stored(value) && !matches!(nest[value].op, Op::Load(_)));
            for name in computed.filter_map(|value| nest[value].name.clone()) {
                functions
                    .entry(name)
                    .or_insert((Fate::Inlined, "it is evaluated once a point".into()));
            }
        }
        Explanation {
            program: loops.signature.name.clone(),
            passes: loops.kernels().map(|kernel| pass(loops, kernel)).collect(),
            functions: functions
                .into_iter()
                .map(|(name, (fate, reason))| Function { name, fate, reason })
                .collect(),
            extents: extents(&self.program),
        }
    }
}

/// A schedule in outline. It displays as a report, and [`Explanation::to_svg`] draws it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The program's name.
    pub program: Name,
    /// Its passes over memory, in order.
    pub passes: Vec<PassSummary>,
    /// What became of each temporary and each named function.
    pub functions: Vec<Function>,
    /// How much of each input it reads.
    pub extents: Extents,
}

/// Loops that run one after the other on each block of points. Threads wait for each other at its end.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PassSummary {
    /// The length of a block in each horizontal dimension, and in levels if it has not all.
    pub block: Vec<(Name, i64)>,
    /// Its loops, in order.
    pub loops: Vec<LoopSummary>,
    /// The bytes for each point of the fields of full rank that it reads, and again of those that it
    /// writes. Buffers stay in cache, as does a field that the pass has just written.
    pub bytes: usize,
}

/// One loop nest.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoopSummary {
    /// From the outermost to the one that runs in vector lanes.
    pub dimensions: Vec<Name>,
    /// Whether it steps a scan.
    pub scan: bool,
    /// The arrays that it reads.
    pub reads: Vec<Name>,
    /// The arrays that it writes.
    pub writes: Vec<Name>,
    /// The loads for each point, with every branch taken.
    pub loads: usize,
    /// The arithmetic operations for each point, with every branch taken.
    pub operations: usize,
}

/// A function of the program.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Function {
    /// Its name; that of a temporary ends in a number.
    pub name: Name,
    /// What became of it.
    pub fate: Fate,
    /// Why.
    pub reason: String,
}

/// What becomes of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fate {
    /// Its one reader evaluates it.
    Inlined,
    /// It is evaluated at each position that it is read at.
    Recomputed,
    /// It is stored for one block at a time.
    Buffer,
    /// It is stored whole.
    Field,
}

fn pass(loops: &Loops, kernel: &Kernel) -> PassSummary {
    let dims = |nest: &Nest| {
        nest.outer.iter().chain(&nest.lanes).map(|range| range.dim).collect::<DimSet>()
    };
    let rank = kernel.nests.iter().map(|nest| dims(nest).iter().count()).max().unwrap_or(0);
    let stream = |element: &Element| {
        let axes = loops[element.array].axes.iter().zip(&element.index);
        let slot = axes.clone().find(|((_, dim), index)| dim.is_none() && index.base == Base::Zero);
        let full = axes.filter(|((_, dim), _)| dim.is_some()).count() >= rank;
        (full && !kernel.buffers.contains(&element.array))
            .then_some((element.array, slot.map(|(_, index)| index.offset)))
    };
    let (mut read, mut written) = (IndexSet::new(), IndexSet::new());
    for nest in &kernel.nests {
        read.extend(nest.loads().filter_map(stream).filter(|stream| !written.contains(stream)));
        written.extend(nest.writes().filter_map(stream));
    }
    PassSummary {
        block: kernel
            .blocks
            .iter()
            .map(|(range, length)| (name(loops, range.dim), *length))
            .collect(),
        loops: kernel.nests.iter().map(|nest| summary(loops, nest)).collect(),
        bytes: read.iter().chain(&written).map(|&(array, _)| loops[array].dtype.bytes()).sum(),
    }
}

fn summary(loops: &Loops, nest: &Nest) -> LoopSummary {
    let names = |arrays: IndexSet<ArrayId>| {
        arrays.into_iter().map(|array| loops[array].name.clone()).collect()
    };
    // Lanes that a scan does not run along may not exist, and then nothing lies as deep as they.
    let innermost = nest.computed().map(|value| nest[value].depth).max();
    let inner = || {
        nest.computed()
            .filter(|&value| Some(nest[value].depth) == innermost)
            .map(|value| &nest[value].op)
    };
    LoopSummary {
        dimensions: nest
            .outer
            .iter()
            .chain(&nest.lanes)
            .map(|range| name(loops, range.dim))
            .collect(),
        scan: nest.scan.is_some(),
        reads: names(nest.loads().map(|element| element.array).collect()),
        writes: names(nest.writes().map(|element| element.array).collect()),
        loads: inner().filter(|op| matches!(op, Op::Load(_))).count(),
        operations: inner()
            .filter(|op| {
                matches!(
                    op,
                    Op::Unary(..) | Op::Binary(..) | Op::Cast(_) | Op::Select(..) | Op::Clamp(..)
                )
            })
            .count(),
    }
}

fn name(loops: &Loops, dim: DimId) -> Name {
    loops.dimensions[dim.index()].name.clone()
}
