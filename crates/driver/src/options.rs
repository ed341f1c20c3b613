//! The choices that a caller has in making a kernel.

use itir::{Diagnostic, Name, Scalar};
use itir_lir::Machine;

use crate::environment::{is_switched_on, setting};
use crate::{Temporaries, Tier};

/// What runs a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// Machine code on all cores, made by the [`Tier`].
    #[default]
    Cpu,
    /// The reference interpreter, which is slow and needs no compiler.
    Interpreter,
    /// CUDA C++, built by nvcc for the current GPU. This is experimental.
    Cuda,
}

/// How to make a [`Kernel`](crate::Kernel). The default is the fastest.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) backend: Backend,
    pub(crate) checked: bool,
    pub(crate) strict_fp: bool,
    pub(crate) temporaries: Temporaries,
    pub(crate) machine: Option<Machine>,
    pub(crate) tier: Option<Tier>,
    pub(crate) find_nans: bool,
    pub(crate) nan_margin: u16,
    pub(crate) known: Vec<(Name, Scalar)>,
}

impl Options {
    /// Chooses what runs the program.
    pub fn with_backend(self, backend: Backend) -> Self {
        Options { backend, ..self }
    }

    /// Reports a read outside an array or at a missing neighbour if its value reaches an output.
    pub fn with_checked(self, checked: bool) -> Self {
        Options { checked, ..self }
    }

    /// Makes compiled code give the interpreter's floats bit for bit.
    pub fn with_strict_fp(self, strict_fp: bool) -> Self {
        Options { strict_fp, ..self }
    }

    /// Chooses which intermediate fields compiled code stores.
    pub fn with_temporaries(self, temporaries: Temporaries) -> Self {
        Options { temporaries, ..self }
    }

    /// Chooses what makes a CPU's machine code, in the place of `ITIR_TIER`.
    pub fn with_tier(self, tier: Tier) -> Self {
        Options { tier: Some(tier), ..self }
    }

    /// Makes the first NaN or infinity that reaches an output an error, which names the operation
    /// that made it or the input that held it. The interpreter ignores this.
    pub fn with_find_nans(self, find_nans: bool) -> Self {
        Options { find_nans, ..self }
    }

    /// Turns on what `ITIR_CHECKED`, `ITIR_STRICT_FP` and `ITIR_FIND_NANS` ask for, and takes the
    /// policy in `ITIR_TEMPORARIES` and the width in `ITIR_NAN_MARGIN`.
    ///
    /// # Errors
    ///
    /// If one of those two has a value that means nothing.
    pub fn with_environment(mut self) -> Result<Self, Diagnostic> {
        self.checked |= is_switched_on("ITIR_CHECKED");
        self.strict_fp |= is_switched_on("ITIR_STRICT_FP");
        self.find_nans |= is_switched_on("ITIR_FIND_NANS");
        let margin = setting("ITIR_NAN_MARGIN", "width", "a number of points, such as 3", |it| {
            it.parse().ok()
        })?;
        let policy =
            setting("ITIR_TEMPORARIES", "policy", "`auto`, `none` or `all`", |it| match it {
                "auto" => Some(Temporaries::Auto),
                "none" => Some(Temporaries::None),
                "all" => Some(Temporaries::All),
                _ => None,
            })?;
        self.nan_margin = margin.unwrap_or(self.nan_margin);
        self.temporaries = policy.unwrap_or(self.temporaries);
        Ok(self)
    }

    /// Whether it reports reads outside arrays.
    #[doc(hidden)]
    pub fn is_checked(&self) -> bool {
        self.checked
    }

    /// Promises the values of some scalar parameters. Those that gain by it are compiled in.
    #[doc(hidden)]
    pub fn with_known(self, known: Vec<(Name, Scalar)>) -> Self {
        Options { known, ..self }
    }

    /// Tunes for other costs and sizes than [`machine`] gives.
    #[doc(hidden)]
    pub fn with_machine(self, machine: Machine) -> Self {
        Options { machine: Some(machine), ..self }
    }
}

/// The default machine, with vectors no wider than `ITIR_VECTOR_BITS`.
///
/// # Errors
///
/// If that variable is no width.
#[doc(hidden)]
pub fn machine() -> Result<Machine, Diagnostic> {
    let (usual, choices) = (Machine::default(), "128, 256 or 512, or to 0 for scalar code");
    let bits = setting("ITIR_VECTOR_BITS", "width", choices, |it| it.parse().ok())?;
    Ok(Machine { vector_bits: bits.unwrap_or(usual.vector_bits), ..usual })
}
