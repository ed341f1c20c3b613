//! The instruction sets that C++ is built for. Each covers many processors, so that the nodes of a
//! cluster can share their libraries.

use itir::Diagnostic;

use crate::environment::setting;

/// An instruction set, by its place in [`LEVELS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Isa(usize);

struct Level {
    name: &'static str,
    /// What it adds to the level before. Compilers before g++ 11 do not know the levels' names.
    flags: &'static [&'static str],
    is_here: fn() -> bool,
}

#[cfg(target_arch = "x86_64")]
const LEVELS: &[Level] = {
    macro_rules! level {
        ($name:literal: $($feature:tt)*) => {
            Level {
                name: $name,
                flags: &[$(concat!("-m", $feature)),*],
                is_here: || true $(&& is_x86_feature_detected!($feature))*,
            }
        };
    }
    &[
        level!("x86-64":),
        level!("x86-64-v2": "sse4.2" "popcnt"),
        level!("x86-64-v3": "avx2" "fma" "bmi2" "lzcnt"),
        level!("x86-64-v4": "avx512f" "avx512vl" "avx512bw" "avx512dq" "avx512cd"),
    ]
};

#[cfg(not(target_arch = "x86_64"))]
const LEVELS: &[Level] = &[Level { name: std::env::consts::ARCH, flags: &[], is_here: || true }];

impl Isa {
    /// The best that this processor has.
    pub(crate) fn here() -> Isa {
        Isa(LEVELS.iter().take_while(|level| (level.is_here)()).count() - 1)
    }

    /// The one in `ITIR_ARCH`, or else this processor's.
    pub(crate) fn from_environment() -> Result<Isa, Diagnostic> {
        let names = Vec::from_iter(LEVELS.iter().map(|level| level.name));
        let choices = format!("one of `{}`", names.join("`, `"));
        let parse = |name: &str| names.iter().position(|it| *it == name).map(Isa);
        Ok(setting("ITIR_ARCH", "instruction set", &choices, parse)?.unwrap_or_else(Isa::here))
    }

    pub(crate) fn name(self) -> &'static str {
        LEVELS[self.0].name
    }

    /// The ones that it includes, the best first.
    pub(crate) fn lesser(self) -> impl Iterator<Item = Isa> {
        (0..self.0).rev().map(Isa)
    }

    /// The compiler's options. Tuning changes no requirement, so it is no part of a library's key.
    pub(crate) fn flags(self) -> impl Iterator<Item = &'static str> {
        let tuning = (self.0 > 0 && self == Isa::here()).then_some("-mtune=native");
        LEVELS[..=self.0].iter().flat_map(|level| level.flags).copied().chain(tuning)
    }
}
