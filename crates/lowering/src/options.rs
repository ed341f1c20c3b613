//! The choices that lowering leaves to its caller.

use itir_lir::{Machine, Target};

use crate::Temporaries;

/// The choices that [`lower`](crate::lower) leaves to its caller.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub(crate) temporaries: Temporaries,
    pub(crate) strict_fp: bool,
    pub(crate) target: Target,
    pub(crate) machine: Machine,
}

impl Options {
    /// Chooses which functions are stored.
    pub fn with_temporaries(self, temporaries: Temporaries) -> Options {
        Options { temporaries, ..self }
    }

    /// Asks for the interpreter's values bit for bit: the C library's functions, and no powers
    /// turned into products.
    pub fn with_strict_fp(self, strict_fp: bool) -> Options {
        Options { strict_fp, ..self }
    }

    /// Chooses the processor.
    pub fn with_target(self, target: Target) -> Options {
        Options { target, ..self }
    }

    /// Tunes for other costs and sizes.
    #[doc(hidden)]
    pub fn with_machine(self, machine: Machine) -> Options {
        Options { machine, ..self }
    }

    /// What it tunes for.
    #[doc(hidden)]
    pub fn machine(&self) -> &Machine {
        &self.machine
    }
}
