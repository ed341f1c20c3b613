//! Turns the report of a call that has failed into an error with its places in the source.

use std::cell::Cell;

use itir::Diagnostic;
use itir::arguments::Argument;
use itir_lowering::{Inlined, Overstep};
use itir_runtime::abi::Report;

use crate::cuda::Stream;
use crate::kernel::Origin;
use crate::native::Watcher;
use crate::variant::Variant;

/// The errors that a kernel can return, each as its number.
const CODES: [&str; 12] = [
    "E0400", "E0403", "E0404", "E0405", "E0406", "E0407", "E0408", "E0409", "E0410", "E0411",
    "E0412", "E0413",
];
/// The most temporaries that a NaN is followed through.
const MOST_PROBES: usize = 200;

/// What a kernel has reported.
pub(crate) struct Failure {
    pub(crate) report: Report,
    pub(crate) message: String,
}

impl Failure {
    pub(crate) fn diagnostic(&self, program: &Inlined, origin: &Origin) -> Diagnostic {
        let Report { status, fault, arguments, .. } = self.report;
        let code = CODES.iter().find(|code| code[1..].parse() == Ok(status));
        let mut error = Diagnostic::new(code.unwrap_or(&"E0599"), &self.message)
            .with_label(program.place_of_fault(fault as usize), "");
        if let Some(way) = self.overstep().and_then(|overstep| program.way_to(overstep)) {
            for (place, &shift) in way.shifts.iter().enumerate() {
                error = error.with_label(
                    Some(shift),
                    if place == 0 { "read here" } else { "and shifted here" },
                );
            }
            let mut functions =
                Vec::from_iter(way.names.iter().rev().filter(|name| origin.defines(name)));
            functions.dedup();
            if !functions.is_empty() {
                let chain =
                    Vec::from_iter(functions.iter().map(|name| format!("`{name}`"))).join(" → ");
                error = error.with_help(format!("the read is reached through {chain}"));
            }
        }
        let parameters = &program.signature().parameters;
        let arguments =
            arguments.iter().filter_map(|&it| parameters.get(usize::try_from(it).ok()?));
        arguments.fold(error, |error, parameter| error.with_label(parameter.span, "declared here"))
    }

    fn overstep(&self) -> Option<Overstep> {
        let Report { arguments, axis, details, .. } = self.report;
        let (argument, table) = match arguments.map(|it| usize::try_from(it).ok()) {
            [Some(table), Some(field)] => (field, Some(table)),
            [field, _] => (field?, None),
        };
        Some(Overstep { argument, axis: axis.try_into().ok()?, is_upward: details[0] != 0, table })
    }

    /// Adds the origin of a NaN to its error, by running the call again from its `snapshot`. The
    /// arrays end as the call has left them.
    ///
    /// # Safety
    ///
    /// `variant` has just run on these arguments, which lie on the host.
    pub(crate) unsafe fn trace_nan(
        &self,
        error: Diagnostic,
        (variant, origin): (&Variant, &Origin),
        arguments: &[Argument<'_>],
        snapshot: &Snapshot<'_>,
    ) -> Diagnostic {
        let clue = |program: &Inlined, report: &Report| {
            program.clue(report.fault as usize, &report.details)
        };
        let mut next = clue(&variant.recipe.program, &self.report).and_then(|clue| clue.next);
        let (mut probes, mut found) = (Vec::new(), None);
        while let Some(probe) =
            next.take().filter(|it| !probes.contains(it) && probes.len() < MOST_PROBES)
        {
            probes.push(probe.clone());
            let recipe = origin.probe(probe).map(|program| variant.recipe.with_program(program));
            let Ok((code, recipe)) =
                recipe.and_then(|recipe| Ok((recipe.jit("to trace a NaN")?, recipe)))
            else {
                break;
            };
            snapshot.restore();
            // SAFETY: a probe has the signature, the layout and the outputs of its program.
            let failure = unsafe { code.call(arguments, Stream::DEFAULT.into(), Watcher::None) }
                .ok()
                .flatten();
            if let Some(clue) = failure.and_then(|failure| clue(&recipe.program, &failure.report)) {
                (found, next) = (Some(clue.diagnostic), clue.next);
            }
        }
        let Some(mut cause) = found else { return error };
        let (reaches, _) = self.message.split_once(';').unwrap_or((&self.message, ""));
        cause.message = format!("{reaches}: {}", cause.message);
        error
            .labels
            .iter()
            .fold(cause, |cause, label| cause.with_label(Some(label.span), "stored here"))
    }
}

/// The bytes of the arrays that a call may both read and overwrite, from before that call.
pub(crate) struct Snapshot<'a>(Vec<(&'a [Cell<u8>], Vec<u8>)>);

impl<'a> Snapshot<'a> {
    /// # Safety
    ///
    /// The arguments with these indices are writable, and lie on the host.
    pub(crate) unsafe fn of(
        arguments: &'a [Argument<'_>],
        indices: impl Iterator<Item = usize>,
    ) -> Self {
        let copy = |index: usize| {
            let Argument::Array(view) = &arguments[index] else { return None };
            let span = Some(view.addresses()).filter(|span| !span.is_empty())?;
            let first = view.as_ptr().with_addr(span.start);
            // SAFETY: a view borrows all bytes between its elements.
            Some(unsafe {
                (
                    std::slice::from_raw_parts(first.cast(), span.len()),
                    std::slice::from_raw_parts(first, span.len()).to_vec(),
                )
            })
        };
        Snapshot(indices.filter_map(copy).collect())
    }

    fn restore(&self) {
        for (memory, bytes) in &self.0 {
            memory
                .iter()
                .zip(bytes)
                .filter(|(cell, byte)| cell.get() != **byte)
                .for_each(|(cell, &byte)| cell.set(byte));
        }
    }
}
