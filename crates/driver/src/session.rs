//! Incremental type checking: each definition and program is a salsa query.

use std::sync::{Arc, Mutex, PoisonError};

use itir::{Diagnostic, Module};
use itir_infer::parts::{self, Checked, Key, Part, Scheme};
use rustc_hash::{FxHashMap, FxHashSet};
use salsa::Setter;

/// Checks the successive versions of one file, and retypes only what an edit can have changed: the
/// edited definition, and its users if its type is another. Moving text changes nothing.
///
/// ```
/// let mut session = itir_driver::Session::default();
/// let mut retyped = |text| session.check(&itir::text::parse("", text).unwrap()).retyped;
/// assert_eq!(retyped("f = λ(x) → x + 1; g = λ(x) → f(x);"), ["f", "g"]);
/// assert_eq!(retyped("f = λ(x) → x + 2; g = λ(x) → f(x);"), ["f"]);
/// ```
#[derive(Default)]
pub struct Session {
    database: Database,
    inputs: FxHashMap<Key, Input>,
}

/// What a [`Session`] found in one version of its file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Findings {
    /// If there are no errors, the same as [`Typed::report`](itir_infer::Typed::report).
    pub report: String,
    /// The errors, with their places in this version.
    pub diagnostics: Vec<Diagnostic>,
    /// The definitions and programs that were typed again, each after those that it uses.
    pub retyped: Vec<String>,
}

impl Session {
    /// Checks the newest version of the file.
    pub fn check(&mut self, module: &Module) -> Findings {
        let (parts, places): (Vec<_>, Vec<_>) = match parts::split(module) {
            Ok(parts) => parts.into_iter().unzip(),
            Err(diagnostics) => return Findings { diagnostics, ..Findings::default() },
        };
        let inputs = self.update(parts);
        // Salsa recurses into what is not yet up to date, and a chain of definitions may be long.
        for input in used_first(&self.database, &inputs) {
            scheme(&self.database, input);
        }

        let mut findings =
            Findings { retyped: self.database.log(std::mem::take), ..Findings::default() };
        for (input, places) in inputs.into_iter().zip(places) {
            let Checked { report, diagnostics, .. } = checked(&self.database, input);
            findings.report += report;
            findings.diagnostics.extend(diagnostics.iter().map(|error| places.restore(error)));
        }
        findings.diagnostics.sort_by_key(|error| error.labels.first().map(|label| label.span));
        findings.diagnostics.dedup();
        findings
    }

    /// Sets only the inputs that differ, since salsa takes every write for a change.
    fn update(&mut self, parts: Vec<Part>) -> Vec<Input> {
        let database = &mut self.database;
        let mut inputs = Vec::new();
        for part in parts {
            let input = match self.inputs.get(part.key()) {
                Some(&input) if *input.part(database) == part => input,
                Some(&input) => {
                    input.set_part(database).to(part);
                    input
                }
                None => {
                    let key = part.key().clone();
                    *self.inputs.entry(key).or_insert(Input::new(database, part, Vec::new()))
                }
            };
            inputs.push(input);
        }
        for input in &inputs {
            let uses: Vec<Input> =
                input.part(database).uses().iter().map(|key| self.inputs[key]).collect();
            if *input.uses(database) != uses {
                input.set_uses(database).to(uses);
            }
        }
        inputs
    }
}

#[salsa::input]
struct Input {
    #[returns(ref)]
    part: Part,
    /// The inputs of [`Part::uses`].
    #[returns(ref)]
    uses: Vec<Input>,
}

#[salsa::tracked(returns(ref))]
fn checked(database: &dyn Logged, input: Input) -> Checked {
    let used: Vec<Scheme> =
        input.uses(database).iter().map(|&used| scheme(database, used).clone()).collect();
    database.note_retyped(input.part(database).key());
    input.part(database).check(&used)
}

/// Users depend on this and not on [`checked`], so an edit that keeps the type stops here.
#[salsa::tracked(returns(ref))]
fn scheme(database: &dyn Logged, input: Input) -> Scheme {
    checked(database, input).scheme.clone()
}

fn used_first(database: &Database, inputs: &[Input]) -> Vec<Input> {
    let mut order = Vec::new();
    let mut seen = FxHashSet::default();
    let mut stack: Vec<(Input, bool)> = inputs.iter().rev().map(|&input| (input, false)).collect();
    while let Some((input, expanded)) = stack.pop() {
        if expanded {
            order.push(input);
        } else if seen.insert(input) {
            stack.push((input, true));
            stack.extend(input.uses(database).iter().rev().map(|&used| (used, false)));
        }
    }
    order
}

#[salsa::db]
trait Logged: salsa::Database {
    fn note_retyped(&self, key: &Key);
}

#[salsa::db]
#[derive(Clone, Default)]
struct Database {
    storage: salsa::Storage<Self>,
    retyped: Arc<Mutex<Vec<String>>>,
}

impl Database {
    fn log<R>(&self, access: impl FnOnce(&mut Vec<String>) -> R) -> R {
        access(&mut self.retyped.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl Logged for Database {
    fn note_retyped(&self, key: &Key) {
        self.log(|retyped| retyped.push(key.to_string()));
    }
}

#[cfg(test)]
mod tests;
