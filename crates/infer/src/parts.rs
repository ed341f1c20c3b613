//! Inference one definition at a time, against the schemes of the definitions that it uses.
//!
//! A [`Part`] and a [`Scheme`] hold no ids and no positions of their module. So an incremental
//! session can compare them with `==`, and needs to check a part again only if it has changed, or
//! the scheme of one that it uses.
//!
//! ```
//! use itir_infer::parts;
//!
//! let module = itir::text::parse("f.itir", "twice = λ(x) → x + x; twice(1.5)").unwrap();
//! let parts = parts::split(&module).unwrap();
//! let twice = parts[0].0.check(&[]);
//! assert_eq!(parts[1].0.uses(), [parts[0].0.key().clone()]);
//! assert_eq!(parts[1].0.check(&[twice.scheme]).report, "float64\n");
//! ```

mod extract;
mod scheme;
mod types;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use itir::{Diagnostic, Module, Name, Program, Span, Symbol};

pub use extract::split;
pub use scheme::Scheme;
#[doc(hidden)]
pub use types::PartTypes;

#[doc(hidden)]
pub use crate::analysis::analyse_only;
use crate::check::{Bound, Checker};
use crate::types::{Dim, Dimensions};
use crate::{Analysis, Node};

/// Names a part. It is unique in its module.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    program: Option<Name>,
    definition: Option<Name>,
}

impl Key {
    pub(crate) fn new(program: Option<&Program>, definition: Option<&Symbol>) -> Key {
        Key {
            program: program.map(|program| program.name.clone()),
            definition: definition.map(|symbol| symbol.name.clone()),
        }
    }

    /// Whether it names a program, and not a definition or the bare expression.
    pub fn is_program(&self) -> bool {
        self.program.is_some() && self.definition.is_none()
    }
}

/// `f` for a definition or a program, and `p::f` for a definition in a program.
impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.program, &self.definition) {
            (Some(program), Some(definition)) => write!(f, "{program}::{definition}"),
            (Some(name), None) | (None, Some(name)) => f.write_str(name),
            (None, None) => f.write_str("the expression"),
        }
    }
}

/// A definition, a program without its definitions, or a bare expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    key: Key,
    uses: Vec<Key>,
    /// Starts with a stand-in for each definition in `uses`. Its spans are indices of [`Places`].
    module: Arc<Module>,
    dimensions: Arc<Dimensions>,
    column: Dim,
}

/// Where the nodes of a [`Part`] are written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Places {
    spans: Vec<Option<Span>>,
    /// Each node of the module with its copy in the part.
    copies: Vec<(Node, Node)>,
}

/// What checking a [`Part`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Checked {
    /// Its type. Whatever had an error fits every use, so that no further errors follow from it.
    pub scheme: Scheme,
    /// Its lines of [`Typed::report`](crate::Typed::report).
    pub report: String,
    /// Its errors, to be passed through [`Places::restore`].
    pub diagnostics: Vec<Diagnostic>,
}

impl Part {
    /// Its name.
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// The definitions that it refers to.
    pub fn uses(&self) -> &[Key] {
        &self.uses
    }

    /// Types it, given the schemes of its [`uses`](Self::uses) in their order. They must come from
    /// parts that were split off together with this one, or that equal such parts.
    pub fn check(&self, used: &[Scheme]) -> Checked {
        self.analyse(used).0
    }

    /// As [`check`](Self::check), with the types of all its nodes.
    #[doc(hidden)]
    pub fn analyse(&self, used: &[Scheme]) -> (Checked, PartTypes) {
        let module = &self.module;
        let resolution = itir::resolve(module).expect("the whole module was resolved");
        let mut checker = Checker::new(module, &resolution, Dimensions::clone(&self.dimensions));
        checker.column = self.column;
        checker.types.allow(used.iter().map(Scheme::terms).sum());
        for (stand_in, scheme) in module.definitions.iter().zip(used) {
            checker.symbols[stand_in.symbol.index()] = Some(Bound::Scheme(checker.schemes.len()));
            checker.schemes.push(scheme.import(&mut checker.types));
        }
        let own = module.definitions.last().filter(|_| self.key.definition.is_some());
        match (own, module.programs.first()) {
            (Some(&definition), _) => checker.definition(definition),
            (_, Some(program)) => checker.program(program),
            _ => checker.expression(),
        }
        let (mut inference, diagnostics) = checker.finish();

        for stand_in in &module.definitions[..self.uses.len()] {
            inference.symbols[stand_in.symbol.index()] = None;
        }
        let scheme = Scheme::export(&mut inference);
        let analysis = Analysis::new(module.clone(), resolution, inference, Vec::new());
        let mut report = analysis.report();
        if let (Some(program), Some(_)) = (&self.key.program, own) {
            report.insert_str(0, &format!("{program}::"));
        }
        (Checked { scheme, report, diagnostics }, PartTypes(analysis))
    }
}

impl Places {
    /// The least span around all its nodes, for each source that has some.
    #[doc(hidden)]
    pub fn extents(&self) -> Vec<Span> {
        let mut extents = BTreeMap::new();
        for &span in self.spans.iter().flatten() {
            let extent = extents.entry(span.source).or_insert(span);
            (extent.start, extent.end) = (extent.start.min(span.start), extent.end.max(span.end));
        }
        extents.into_values().collect()
    }

    /// One of the part's errors, with the places where its nodes are written now.
    pub fn restore(&self, diagnostic: &Diagnostic) -> Diagnostic {
        let mut restored = diagnostic.clone();
        for label in std::mem::take(&mut restored.labels) {
            let span = self.spans.get(label.span.start.0 as usize).copied().flatten();
            restored = crate::names::with_new_label(restored, span, label.message);
        }
        restored
    }
}
