//! Writes a schedule as LIR: plain scalar loops, and the host's functions around them.

mod host;
mod nest;
mod scalars;

use itir::{Dtype, Span};
use itir_lir as lir;

use self::scalars::Scalars;
use crate::loops::{Array, ArrayId, Loops, Memory, Storage};
use crate::program::FaultSite;
use crate::{Layout, Options, Target};

pub(crate) fn program(loops: &Loops, options: &Options, layout: &Layout) -> lir::Program {
    let arrays = Vec::from_iter(loops.arrays.iter().map(|it| array(loops, it)));
    let (scalars, target) = (Scalars::new(loops), options.target);
    let mut emitter = Emitter { loops, target, arrays: &arrays, scalars };
    let kernels = loops.kernels().map(|kernel| emitter.kernel(kernel)).collect();
    let [check, run] = emitter.host();
    lir::Program {
        signature: loops.signature.clone(),
        target,
        machine: options.machine.clone(),
        strict_fp: options.strict_fp,
        disjoint: !layout.has_overlaps(),
        scalars: emitter.scalars.declarations(),
        faults: loops.faults.iter().map(|site| fault(loops, site)).collect(),
        arrays,
        check,
        run,
        kernels,
    }
}

struct Emitter<'a> {
    loops: &'a Loops,
    target: Target,
    arrays: &'a [lir::Array],
    scalars: Scalars<'a>,
}

fn id(loops: &Loops, array: ArrayId) -> lir::ArrayId {
    lir::ArrayId::at(loops.position(array))
}

fn array(loops: &Loops, array: &Array) -> lir::Array {
    let memory = match array.memory {
        Memory::Argument { index, written: true } => lir::Memory::Output(index),
        Memory::Argument { index, .. } => {
            match loops.graph.tables().find(|(_, it)| it.argument == index) {
                Some((_, table)) => lir::Memory::Table(index, table.length),
                None => lir::Memory::Input(index),
            }
        }
        Memory::Temporary { storage: Storage::Field, slot, .. } => lir::Memory::Field(slot),
        Memory::Temporary { slot, .. } => lir::Memory::Buffer(slot),
    };
    lir::Array {
        name: array.name.clone(),
        element: if array.dtype == Dtype::Bool { Dtype::UInt8 } else { array.dtype },
        axes: array.axes.iter().map(|(name, _)| name.clone()).collect(),
        unit_axis: array.unit_axis,
        memory,
    }
}

fn fault(loops: &Loops, site: &FaultSite) -> lir::FaultSite {
    let mut pieces = site.pieces.clone();
    pieces.last_mut().expect("each message ends in text").push_str(&place(loops, site.span));
    lir::FaultSite { code: site.code, pieces }
}

/// Such as ` (model.py:12)`, without the file's folder.
fn place(loops: &Loops, span: Option<Span>) -> String {
    let Some(span) = span else { return String::new() };
    let path = loops.sources.get(span.source.index()).map_or("", |source| &source.name);
    format!(" ({}:{})", path.rsplit(['/', '\\']).next().unwrap_or(path), span.start.0)
}
