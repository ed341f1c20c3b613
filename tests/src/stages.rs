//! The compiler's stages, each held to the interpreter.

use itir_driver::{Backend, Options, Temporaries, Tier};
use itir_lir::Machine;
use itir_lowering::{extract_temporaries, fix_columns};

use crate::case::{Case, rendered};
use crate::outcome::{Outcome, Tolerance};
use crate::{Checked, directive};

/// A way to compile a program.
#[derive(Clone, Debug)]
pub struct Variant {
    /// What reports call it.
    pub name: &'static str,
    pub(crate) temporaries: Temporaries,
    pub(crate) strict: bool,
    pub(crate) checked: bool,
    sanitized: bool,
    pub(crate) machine: Machine,
    pub(crate) backend: Backend,
    tier: Tier,
}

impl Variant {
    /// Strict mode under each temporary policy, checked mode under two, and the default mode,
    /// all for the JIT.
    pub fn all() -> Vec<Variant> {
        let new = |name, temporaries, strict, checked| Variant {
            name,
            temporaries,
            strict,
            checked,
            sanitized: false,
            machine: Machine::default(),
            backend: Backend::Cpu,
            tier: Tier::Jit,
        };
        vec![
            new("strict, auto", Temporaries::Auto, true, false),
            new("strict, none", Temporaries::None, true, false),
            new("strict, all", Temporaries::All, true, false),
            new("checked, auto", Temporaries::Auto, true, true),
            new("checked, all", Temporaries::All, true, true),
            new("default", Temporaries::Auto, false, false),
        ]
    }

    /// The one of [`Variant::all`] with this name.
    ///
    /// # Panics
    ///
    /// If there is none.
    pub fn named(name: &str) -> Variant {
        Variant::all().into_iter().find(|variant| variant.name == name).expect("a variant's name")
    }

    /// Whether a file test is compiled as C++ in it by default: all are in the default mode, and
    /// a line `#: variant NAME` asks for another.
    pub fn is_wanted_by(&self, text: &str) -> bool {
        let names = ["default"].into_iter().chain(directive::variants(text));
        names.map(Variant::named).any(|wanted| wanted.name == self.name)
    }

    /// The same as C++, which must also give the JIT's bits.
    pub fn in_cpp(self) -> Variant {
        Variant { tier: Tier::Cpp, ..self }
    }

    /// What runs it.
    pub fn engine(&self) -> &'static str {
        match (self.backend, self.tier) {
            (Backend::Cuda, _) => "CUDA",
            (_, Tier::Jit) if !self.sanitized => "JIT",
            _ => "C++",
        }
    }

    fn options(&self) -> Options {
        Options::default()
            .with_backend(self.backend)
            .with_tier(self.tier)
            .with_temporaries(self.temporaries.clone())
            .with_strict_fp(self.strict)
            .with_machine(self.machine.clone())
            .with_checked(self.checked)
    }

    /// The same, tuned for another machine.
    pub fn with_machine(self, machine: Machine) -> Variant {
        Variant { machine, ..self }
    }

    /// Says whether to build an executable that stops at any access outside the arrays, at any
    /// undefined behaviour and at a leak, in place of a library to load.
    pub fn with_sanitizers(self, sanitized: bool) -> Variant {
        Variant { sanitized, ..self }
    }

    /// The same as CUDA, built by the command in `NVCC`.
    pub fn on_gpu(self) -> Variant {
        Variant { backend: Backend::Cuda, ..self }
    }
}

impl Case {
    /// Prints the result of each pass as ITIR, and reads, types and interprets that. Says whether
    /// all could be printed, which they cannot if a temporary's range depends on a loop counter.
    pub fn check_passes(&self) -> Checked<bool> {
        let inlined = match itir_lowering::inline(&self.typed, &self.program) {
            Ok(inlined) => inlined,
            // The constructs that have no value, which the interpreter meets as it runs.
            Err(error)
                if matches!(error.code, "E0302" | "E0304")
                    && self.reference(false)?.code() == Some(error.code) =>
            {
                return Ok(true);
            }
            Err(error) => return Err(format!("inline: {error}")),
        };
        let extracted = |policy| extract_temporaries(&inlined, &policy);
        let passes = [
            ("inline", Ok(inlined.clone())),
            ("fix_columns", Ok(fix_columns(&inlined))),
            ("extract_temporaries (none)", extracted(Temporaries::None)),
            ("extract_temporaries (auto)", extracted(Temporaries::Auto)),
            ("extract_temporaries (all)", extracted(Temporaries::All)),
        ];
        let mut seen = Vec::new();
        self.check_generic_inlining()?;
        let (unprintable, passes): (Vec<_>, Vec<_>) = passes
            .into_iter()
            .partition(|(_, result)| result.as_ref().is_err_and(|error| error.code == "E0312"));
        // Extraction makes the reads of a function that it stores too widely uncertain.
        let refused = matches!(self.reference(false)?.code(), Some("E0403" | "E0404"));
        for (pass, result) in passes.into_iter().take(if refused { 2 } else { usize::MAX }) {
            let module = result.and_then(|inlined| inlined.to_module());
            let text = itir::text::print(&module.map_err(|error| format!("{pass}: {error}"))?);
            if !seen.contains(&text) {
                self.check_text(&text).map_err(|fault| format!("{pass}: {fault}\n{text}"))?;
                seen.push(text);
            }
        }
        Ok(unprintable.is_empty())
    }

    fn check_generic_inlining(&self) -> Checked {
        let mut module = self.typed.module().clone();
        module.programs = vec![self.program.clone()];
        let alone = itir_infer::infer(module).map_err(itir::Report::from);
        let inlined = alone.and_then(|typed| itir_lowering::passes::inline(&typed));
        let text =
            inlined.map_err(|report| format!("passes::inline: {report}"))?.module().to_string();
        self.check_text(&text).map_err(|fault| format!("passes::inline: {fault}\n{text}"))
    }

    fn check_text(&self, text: &str) -> Checked {
        let typed = itir::text::parse("pass.itir", text).and_then(itir_infer::infer);
        let typed = typed.map_err(|errors| rendered(&errors, "pass.itir", text))?;
        let program = typed.entry(None).map_err(|error| error.to_string())?;
        let options = Options::default().with_backend(Backend::Interpreter);
        self.call(&typed, program, &options, false)?.agrees(self.reference(false)?, Tolerance::None)
    }

    /// Compiles and calls the program. In the default mode it must also give the bits of the JIT's
    /// code for the default machine, under other policies for temporaries too.
    pub fn check_compiled(&self, variant: &Variant) -> Checked {
        let outcome = match variant.sanitized {
            true => self.sanitized(variant).map_err(|error| error.to_string()),
            false => self.call(&self.typed, &self.program, &variant.options(), true),
        };
        self.judge(variant, outcome.and_then(|it| self.with_the_jits_bits(variant, it)))
    }

    pub(crate) fn with_the_jits_bits(
        &self,
        variant: &Variant,
        outcome: Outcome,
    ) -> Checked<Outcome> {
        let policies = match variant.engine() {
            _ if variant.strict => &[][..],
            "JIT" => &[Temporaries::None, Temporaries::All],
            "C++" => &[Temporaries::Auto],
            _ => &[],
        };
        for policy in policies {
            let options = Options::default().with_tier(Tier::Jit).with_temporaries(policy.clone());
            let other = self.call(&self.typed, &self.program, &options, true)?;
            let agreement = outcome.agrees(&other, Tolerance::None);
            agreement.map_err(|fault| format!("beside the JIT under {policy:?}, {fault}"))?;
        }
        Ok(outcome)
    }

    /// What compiled code leaves in its arrays, or else its error, as a line. It has every bit but
    /// those of a NaN, so it must be the same on all processors.
    pub fn bits(&self, variant: &Variant) -> Checked<String> {
        let outcome = self.call(&self.typed, &self.program, &variant.options(), false)?;
        let values =
            outcome.arrays.iter().flat_map(|(_, values)| values).map(|it| format!("{it} "));
        Ok(outcome.code().map_or_else(|| values.collect(), String::from) + "\n")
    }

    /// Compares what compiled code did with what the interpreter does.
    pub(crate) fn judge(&self, variant: &Variant, outcome: Checked<Outcome>) -> Checked {
        let tolerance = if variant.strict { Tolerance::None } else { self.rounding };
        let verdict = outcome.and_then(|outcome| {
            outcome.agrees(self.reference(variant.checked)?, tolerance)?;
            self.has_expected_error(&outcome, variant.checked)
        });
        verdict.map_err(|fault| format!("{} ({}): {fault}", variant.engine(), variant.name))
    }
}
