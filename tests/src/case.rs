//! A file test: its programs, their calls, and what those are expected to give.

use std::cell::OnceCell;

use itir::arguments::Signature;
use itir::{Diagnostic, Dtype, Program, Source};
use itir_driver::{Backend, Kernel, Options};
use itir_infer::Typed;

use crate::Checked;
use crate::directive::{Expectation, Run, runs};
use crate::memory::{Memory, parse};
use crate::outcome::{Outcome, Tolerance, compare};

/// A file that has been read and typed.
pub struct File {
    pub(crate) cases: Vec<Case>,
}

/// One call of a program.
pub struct Case {
    pub(crate) typed: Typed,
    pub(crate) program: Program,
    pub(crate) signature: Signature,
    /// The rounding error that its narrowest float can gather.
    pub(crate) rounding: Tolerance,
    run: Run,
    /// The interpreter's outcome, in the plain and in the checked mode.
    references: [OnceCell<Outcome>; 2],
}

impl File {
    /// Reads and types `text`.
    ///
    /// # Errors
    ///
    /// Unless it has exactly the errors that it expects before its first `#: run`.
    pub fn read(name: &str, text: &str) -> Checked<File> {
        let mut runs = runs(text)?;
        let expected = runs.remove(0).expectations;
        let typed = match itir::text::parse(name, text).and_then(itir_infer::infer) {
            Ok(typed) if expected.is_empty() => typed,
            Ok(_) => return Err("checker: the file is accepted".into()),
            Err(errors) => {
                let is = |(error, expected): (&Diagnostic, _)| {
                    fits(expected, error.code, &error.message)
                };
                if errors.len() == expected.len() && errors.iter().zip(&expected).all(is) {
                    return Ok(File { cases: Vec::new() });
                }
                return Err(format!("checker: {}", rendered(&errors, name, text)));
            }
        };
        let rounding = Tolerance::Rounding(if text.contains("float32") { 1e-4 } else { 1e-12 });
        let case = |run: Run| -> Result<Case, Diagnostic> {
            let program = typed.entry(Some(&run.program))?.clone();
            let (signature, references) = (typed.signature(&program)?, Default::default());
            Ok(Case { typed: typed.clone(), program, signature, rounding, run, references })
        };
        let cases = runs.into_iter().map(case).collect::<Result<_, _>>();
        Ok(File { cases: cases.map_err(|error| format!("checker: {error}"))? })
    }

    /// Its calls, in order.
    pub fn cases(&self) -> &[Case] {
        &self.cases
    }
}

impl Case {
    /// The program that it calls.
    pub fn name(&self) -> &str {
        &self.run.program
    }

    /// Whether the interpreter changes any element.
    pub(crate) fn has_effect(&self) -> Checked<bool> {
        Ok(self.memory()?.into_arrays()? != self.reference(false)?.arrays)
    }

    /// Holds the interpreter, in both modes, to the `#: ->` lines.
    pub fn check_expectations(&self) -> Checked {
        if self.run.expectations.is_empty() {
            return Err("directives: nothing is expected".into());
        }
        [false, true].into_iter().try_for_each(|checked| {
            self.meets_expectations(self.reference(checked)?, checked).map_err(|fault| {
                format!("{}interpreter: {fault}", if checked { "checked " } else { "" })
            })
        })
    }

    fn meets_expectations(&self, outcome: &Outcome, checked: bool) -> Checked {
        self.has_expected_error(outcome, checked)?;
        if outcome.error.is_some() && !outcome.is_partial() && self.has_effect()? {
            return Err("the call is refused, but an array has changed".into());
        }
        for expectation in self.run.expectations.iter().filter(|_| outcome.error.is_none()) {
            let Expectation::Values { name, values, exact } = expectation else { continue };
            let got = outcome.arrays.iter().find(|(own, _)| own == name);
            let (_, got) = got.ok_or(format!("there is no array `{name}`"))?;
            let dtype = got.first().map_or(Dtype::Float64, |value| value.dtype());
            let digits = Tolerance::Rounding(if dtype == Dtype::Float32 { 1e-6 } else { 1e-14 });
            compare(
                name,
                got,
                &parse(values, dtype)?,
                if *exact { Tolerance::None } else { digits },
            )?;
        }
        Ok(())
    }

    /// Holds an outcome to the error that is expected in its mode, if anything is expected.
    pub(crate) fn has_expected_error(&self, outcome: &Outcome, checked: bool) -> Checked {
        let expected = self.run.expectations.iter().find(|expectation| {
            matches!(expectation, Expectation::Error { only_checked, .. } if checked || !only_checked)
        });
        match (expected, &outcome.error) {
            _ if self.run.expectations.is_empty() => Ok(()),
            (None, None) => Ok(()),
            (Some(expected), Some((code, message))) if fits(expected, code, message) => Ok(()),
            _ => Err(format!("it {}, which is not expected", outcome.verdict())),
        }
    }

    pub(crate) fn memory(&self) -> Checked<Memory> {
        Memory::new(&self.signature, &self.run.inputs, false)
    }

    pub(crate) fn reference(&self, checked: bool) -> Checked<&Outcome> {
        let known = &self.references[usize::from(checked)];
        if let Some(outcome) = known.get() {
            return Ok(outcome);
        }
        let options = Options::default().with_backend(Backend::Interpreter).with_checked(checked);
        let outcome = self.call(&self.typed, &self.program, &options, false)?;
        Ok(known.get_or_init(|| outcome))
    }

    /// Calls a program on fresh copies of the inputs. Compiled code runs twice, with the guard pages
    /// before the arrays and after them.
    pub(crate) fn call(
        &self,
        typed: &Typed,
        program: &Program,
        options: &Options,
        is_compiled: bool,
    ) -> Checked<Outcome> {
        let kernel = Kernel::new(typed, program, options);
        let call = |is_at_end| {
            let memory = Memory::new(&self.signature, &self.run.inputs, is_at_end)?;
            let result = (kernel.as_ref().map_err(Clone::clone))
                .and_then(|kernel| kernel.call(&memory.arguments(kernel.signature())));
            let error = result.err().map(|error| (error.code.into(), error.message));
            Checked::Ok(Outcome { error, arrays: memory.into_arrays()? })
        };
        let outcome = call(false)?;
        if is_compiled {
            let again = call(true)?.agrees(&outcome, Tolerance::None);
            again.map_err(|fault| format!("at other addresses, {fault}"))?;
        }
        Ok(outcome)
    }
}

fn fits(expected: &Expectation, code: &str, message: &str) -> bool {
    matches!(expected, Expectation::Error { code: own, words, .. }
        if own == code && words.iter().all(|words| message.contains(words)))
}

pub(crate) fn rendered(errors: &[Diagnostic], name: &str, text: &str) -> String {
    errors.iter().map(|error| error.render(&[Source::new(name, Some(text))], false)).collect()
}
