//! The forms that a kernel has gone through, as text.

/// One compiled variant of a [`Kernel`](crate::Kernel), from its program to its C++.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listing {
    /// What runs at its next call: `jit`, `cpp` or `cuda`.
    pub tier: &'static str,
    /// Its program, with the types of the parameters.
    pub itir: String,
    /// What it stores and recomputes in which loops, as `itir explain` says.
    pub explanation: String,
    /// The low-level IR of its tier.
    pub lir: String,
    /// Its C++ or CUDA, whether or not that has been built.
    pub cpp: String,
}
