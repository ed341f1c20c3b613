//! What a session remembers. The type of each definition and program is a salsa query.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use itir::{Diagnostic, Module, Span};
use itir_infer::parts::{Checked, Key, Part, PartTypes, Places, Scheme};
use rustc_hash::{FxHashMap, FxHashSet};
use salsa::Setter;

use super::{Findings, Types, Verdict, review_parts, timed};

#[derive(Default)]
pub(super) struct Memory {
    database: Database,
    inputs: FxHashMap<Key, Input>,
    /// The inputs of items that are gone. Salsa frees none, and typing a name makes many.
    spare: Vec<Input>,
    /// The items of which the last review had nothing to say, and which no edit has affected since.
    clean: FxHashSet<Input>,
}

/// The types in a definition or a program, and where it is written.
pub(super) struct TypedPart {
    pub(super) key: Key,
    pub(super) report: String,
    pub(super) types: PartTypes,
    pub(super) places: Places,
}

impl Memory {
    pub(super) fn check(
        &mut self,
        module: &Arc<Module>,
        parts: Vec<(Part, Places)>,
        start: Instant,
    ) -> Verdict {
        let (parts, places): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        let inputs = self.update(parts);
        let order = used_first(&self.database, &inputs);
        let retyped = self.retype(&order);
        let typed = inputs.iter().zip(places).map(|(&input, places)| {
            let (Checked { report, .. }, types) = checked(&self.database, input);
            let (key, report) = (self.key(input).clone(), report.clone());
            TypedPart { key, report, types: types.clone(), places }
        });
        let typed: Vec<TypedPart> = typed.collect();
        let inferring = start.elapsed();

        let ((reviewed, diagnostics), reviewing) = timed(|| self.review(module, &order, &typed));
        let names =
            |inputs: Vec<Input>| inputs.iter().map(|&it| self.key(it).to_string()).collect();
        let findings = Findings {
            report: typed.iter().map(|part| part.report.as_str()).collect(),
            diagnostics,
            retyped: names(retyped),
            reviewed: names(reviewed),
        };
        let types = Types::Parts(module.clone(), typed);
        Verdict { findings, inferring, reviewing, types, ..Verdict::default() }
    }

    fn key(&self, input: Input) -> &Key {
        input.part(&self.database).key()
    }

    /// Sets only the inputs that differ, since salsa takes every write for a change.
    fn update(&mut self, parts: Vec<Part>) -> Vec<Input> {
        let database = &mut self.database;
        let keys: FxHashSet<&Key> = parts.iter().map(Part::key).collect();
        let gone = self.inputs.extract_if(|key, _| !keys.contains(key));
        for (_, input) in gone {
            self.clean.remove(&input);
            self.spare.push(input);
        }
        let mut inputs = Vec::new();
        for part in parts {
            let (key, known) = (part.key().clone(), self.inputs.get(part.key()).copied());
            let input = match known.or_else(|| self.spare.pop()) {
                Some(input) if known.is_some() && *input.part(database) == part => input,
                Some(input) => {
                    input.set_part(database).to(part);
                    input
                }
                None => Input::new(database, part, Vec::new()),
            };
            self.inputs.insert(key, input);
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

    /// Brings all types up to date, and returns the items that had to be typed again.
    fn retype(&mut self, order: &[Input]) -> Vec<Input> {
        // Salsa recurses into what is not yet up to date, and a chain of definitions may be long.
        for &input in order {
            scheme(&self.database, input);
        }
        let retyped = self.database.log(std::mem::take);
        let reached = self.with_users(order, retyped.iter().copied().collect());
        let programs = reached.into_iter().filter(|&input| self.key(input).is_program());
        for input in Vec::from_iter(programs).iter().chain(&retyped) {
            self.clean.remove(input);
        }
        retyped
    }

    /// Reviews the items with type errors, or if there are none, all that are not known to be clean.
    fn review(
        &mut self,
        module: &Arc<Module>,
        order: &[Input],
        typed: &[TypedPart],
    ) -> (Vec<Input>, Vec<Diagnostic>) {
        let is_faulty = |&input: &Input| !checked(&self.database, input).0.diagnostics.is_empty();
        let mut reviewed: Vec<Input> = order.iter().copied().filter(is_faulty).collect();
        if reviewed.is_empty() {
            reviewed.extend(order.iter().filter(|input| !self.clean.contains(input)));
        }
        let needed = used_first(&self.database, &reviewed);
        let needed: FxHashSet<&Key> = needed.into_iter().map(|input| self.key(input)).collect();
        let diagnostics = review_parts(module, &|key| needed.contains(key));

        // A finding may be due to the item that it lies in, or to any that uses that one.
        let places: Option<Vec<Span>> = diagnostics.iter().map(Diagnostic::span).collect();
        if let Some(mut places) = places {
            places.sort();
            let concerned = typed.iter().filter(|part| {
                !places.is_empty() && part.places.extents().iter().any(|&it| holds_any(it, &places))
            });
            let concerned = concerned.map(|part| self.inputs[&part.key]).collect();
            let suspects = self.with_users(order, concerned);
            self.clean.extend(reviewed.iter().filter(|input| !suspects.contains(input)));
        }
        (reviewed, diagnostics)
    }

    /// `items`, and all that use one of them directly or through others.
    fn with_users(&self, order: &[Input], mut items: FxHashSet<Input>) -> FxHashSet<Input> {
        for &input in order {
            if input.uses(&self.database).iter().any(|used| items.contains(used)) {
                items.insert(input);
            }
        }
        items
    }
}

/// Whether one of the sorted `places` starts within `extent`.
fn holds_any(extent: Span, places: &[Span]) -> bool {
    let first = places.partition_point(|it| (it.source, it.start) < (extent.source, extent.start));
    places.get(first).is_some_and(|it| it.source == extent.source && it.start <= extent.end)
}

#[salsa::input]
struct Input {
    #[returns(ref)]
    part: Part,
    /// The inputs of [`Part::uses`].
    #[returns(ref)]
    uses: Vec<Input>,
}

#[salsa::tracked(returns(ref), no_eq)]
fn checked(database: &dyn Logged, input: Input) -> (Checked, PartTypes) {
    let used: Vec<Scheme> =
        input.uses(database).iter().map(|&used| scheme(database, used).clone()).collect();
    database.note_retyped(input);
    input.part(database).analyse(&used)
}

/// Users depend on this and not on [`checked`], so an edit that keeps the type stops here.
#[salsa::tracked(returns(ref))]
fn scheme(database: &dyn Logged, input: Input) -> Scheme {
    checked(database, input).0.scheme.clone()
}

/// `inputs` and all that they use, each after what it uses.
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
    fn note_retyped(&self, input: Input);
}

#[salsa::db]
#[derive(Clone, Default)]
struct Database {
    storage: salsa::Storage<Self>,
    retyped: Arc<Mutex<Vec<Input>>>,
}

impl Database {
    fn log<R>(&self, access: impl FnOnce(&mut Vec<Input>) -> R) -> R {
        access(&mut self.retyped.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl Logged for Database {
    fn note_retyped(&self, input: Input) {
        self.log(|retyped| retyped.push(input));
    }
}
