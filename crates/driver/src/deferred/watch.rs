//! Checked mode's search for a missing flush.
//!
//! A checked call can fail, so it runs at once. Its arrays are hashed instead of queued, and a
//! hash that has changed by the next use or flush shows a write that a queue would have overtaken.

use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use itir::arguments::{Argument, Axis};
use itir::{Diagnostic, Name};

use super::{Call, Owner};

#[derive(Default)]
pub(super) struct Watch {
    arrays: Vec<Watched>,
    calls: usize,
}

struct Watched {
    /// The names of the parameter and of its program.
    names: [Name; 2],
    first: *const u8,
    /// The shortest stride comes last.
    axes: Vec<Axis>,
    element_bytes: usize,
    span: Range<usize>,
    hash: u64,
    _owner: Owner,
}

impl Watch {
    pub(super) fn is_empty(&self) -> bool {
        self.arrays.is_empty()
    }

    pub(super) fn verify(&self) -> Result<(), Diagnostic> {
        self.arrays.iter().try_for_each(Watched::verify)
    }

    /// Runs a call, and watches its arrays from then on. An outside write is reported only once.
    ///
    /// # Safety
    ///
    /// The arrays lie on the host, and the call's owner keeps them alive.
    pub(super) unsafe fn around<T>(
        &mut self,
        call: &Call<'_>,
        run: impl FnOnce() -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        let Watch { mut arrays, calls } = std::mem::take(self);
        let views =
            Vec::from_iter(call.arguments.iter().enumerate().filter_map(|(index, argument)| {
                match argument {
                    Argument::Array(view) => Some((index, view)),
                    _ => None,
                }
            }));
        let written = views.iter().filter(|(index, _)| call.written.contains(index));
        let written = Vec::from_iter(written.map(|(_, view)| view.addresses()));
        let changes = |it: &Watched| {
            written.iter().any(|own| own.start < it.span.end && it.span.start < own.end)
        };
        arrays.iter().filter(|it| changes(it)).try_for_each(Watched::verify)?;
        let outcome = run();
        arrays.iter_mut().filter(|it| changes(it)).for_each(|it| it.hash = it.hashed());
        if outcome.is_err() {
            *self = Watch { arrays, calls };
            return outcome;
        }
        for (index, view) in views.into_iter().filter(|(_, view)| !view.addresses().is_empty()) {
            let mut axes =
                Vec::from_iter(view.axes().iter().copied().filter(|axis| axis.stride != 0));
            axes.sort_by_key(|axis| std::cmp::Reverse(axis.stride.abs()));
            let mut new = Watched {
                names: [call.signature.parameters[index].name.clone(), call.signature.name.clone()],
                first: view.as_ptr(),
                axes,
                element_bytes: view.dtype().bytes(),
                span: view.addresses(),
                hash: 0,
                _owner: call.owner.clone(),
            };
            if !arrays.iter().any(|known| known.place().eq(new.place())) {
                new.hash = new.hashed();
                arrays.push(new);
            }
        }
        let watch = Watch { arrays, calls: calls + 1 };
        if watch.calls < super::MOST_CALLS {
            *self = watch;
            return outcome;
        }
        watch.verify().and(outcome)
    }
}

impl Watched {
    fn place(&self) -> impl Iterator<Item = (usize, isize)> {
        let axes = self.axes.iter().map(|axis| (axis.length(), axis.stride));
        axes.chain([(self.first.addr(), self.element_bytes as isize)])
    }

    fn verify(&self) -> Result<(), Diagnostic> {
        if self.hashed() == self.hash {
            return Ok(());
        }
        let [parameter, program] = &self.names;
        let message = format!(
            "other code has written to `{parameter}` while a deferred call of `{program}` had it"
        );
        Err(Diagnostic::new("E0414", message).with_help("call `itir.flush()` before that write"))
    }

    fn hashed(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.feed(&mut hasher, self.first, &self.axes);
        hasher.finish()
    }

    fn feed(&self, hasher: &mut DefaultHasher, first: *const u8, axes: &[Axis]) {
        let elements = match axes {
            [] => 1,
            [axis] if axis.stride == self.element_bytes as isize => axis.length(),
            [axis, inner @ ..] => {
                let firsts = (0..axis.length() as isize)
                    .map(|index| first.wrapping_offset(index * axis.stride));
                return firsts.for_each(|first| self.feed(hasher, first, inner));
            }
        };
        // SAFETY: these are elements of an array that the owner keeps alive.
        hasher.write(unsafe { std::slice::from_raw_parts(first, elements * self.element_bytes) });
    }
}
