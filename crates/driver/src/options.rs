//! The choices that a caller has in making a kernel.

use crate::Temporaries;

/// What runs a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// C++ with OpenMP, built by the system's compiler.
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
}
