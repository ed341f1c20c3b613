//! The two ways in which a CPU's kernel becomes machine code.

use itir::Diagnostic;

use crate::environment::setting;

/// What makes the machine code of [`Backend::Cpu`](crate::Backend::Cpu). All give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Tier {
    /// Cached C++ if there is some. Otherwise the JIT's code runs until C++ has been built behind it.
    Auto,
    /// Cranelift, which takes milliseconds and needs no compiler. Its code is a few times slower.
    Jit,
    /// The system's C++ compiler, for which a first call waits.
    Cpp,
}

impl Tier {
    const ALL: [Tier; 3] = [Tier::Auto, Tier::Jit, Tier::Cpp];

    /// Its name in `ITIR_TIER`.
    pub fn name(self) -> &'static str {
        match self {
            Tier::Auto => "auto",
            Tier::Jit => "jit",
            Tier::Cpp => "cpp",
        }
    }

    /// The one in `ITIR_TIER`, or else [`Tier::Auto`].
    pub(crate) fn from_environment() -> Result<Tier, Diagnostic> {
        let parse = |name: &str| Tier::ALL.into_iter().find(|tier| name == tier.name());
        Ok(setting("ITIR_TIER", "tier", "`auto`, `jit` or `cpp`", parse)?.unwrap_or(Tier::Auto))
    }
}
