//! The compiler's stages, each held to the interpreter.

use itir_driver::{Backend, Options, Temporaries};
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
}

impl Variant {
    /// Strict mode under each temporary policy, checked mode under two, and the default mode.
    pub fn all() -> Vec<Variant> {
        let new = |name, temporaries, strict, checked| Variant {
            name,
            temporaries,
            strict,
            checked,
            sanitized: false,
            machine: Machine::default(),
            backend: Backend::Cpu,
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

    /// Whether a file test runs in it by default: all do in the default mode and in strict mode, and
    /// a line `#: variant NAME` asks for another.
    pub fn is_wanted_by(&self, text: &str) -> bool {
        let names = ["default", "strict, auto"].into_iter().chain(directive::variants(text));
        names.map(Variant::named).any(|wanted| wanted.name == self.name)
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
        self.call(&typed, program, &options)?.agrees(self.reference(false)?, Tolerance::None)
    }

    /// Compiles and calls the program.
    pub fn check_compiled(&self, variant: &Variant) -> Checked {
        let options = Options::default()
            .with_backend(variant.backend)
            .with_temporaries(variant.temporaries.clone())
            .with_strict_fp(variant.strict)
            .with_machine(variant.machine.clone())
            .with_checked(variant.checked);
        let outcome = match variant.sanitized {
            true => self.sanitized(variant).map_err(|error| error.to_string()),
            false => self.call(&self.typed, &self.program, &options),
        };
        self.judge(variant, outcome)
    }

    /// Compares what compiled code did with what the interpreter does.
    pub(crate) fn judge(&self, variant: &Variant, outcome: Checked<Outcome>) -> Checked {
        let tolerance = if variant.strict { Tolerance::None } else { self.rounding };
        let verdict = outcome.and_then(|outcome| {
            outcome.agrees(self.reference(variant.checked)?, tolerance)?;
            self.has_expected_error(&outcome, variant.checked)
        });
        verdict.map_err(|fault| format!("C++ ({}): {fault}", variant.name))
    }
}
