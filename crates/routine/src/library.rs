//! Routines, and the library in which they find each other.

use indexmap::IndexMap;
use itir::{Diagnostic, Dtype, Module, Name, Source, SourceId, Span};

use super::stmt::Action;
use super::types::listed;
use super::{Expr, Order, Stmt, Type};

/// Routines that may call each other, though none may call itself.
#[derive(Clone, Debug, Default)]
pub struct Library {
    routines: IndexMap<Name, Routine>,
    /// Holds the sources, and nothing else.
    files: Module,
}

impl Library {
    /// Adds a file for spans to point into.
    pub fn add_source(&mut self, source: Source) -> SourceId {
        self.files.add_source(source)
    }

    /// The files that spans point into.
    pub fn sources(&self) -> &[Source] {
        self.files.sources()
    }

    /// Adds a routine.
    ///
    /// # Errors
    ///
    /// If there is one of its name already.
    pub fn add(&mut self, routine: Routine) -> Result<(), Diagnostic> {
        if let Some(earlier) = self.get(&routine.name) {
            return Err(Diagnostic::new("E0602", format!("`{}` is defined twice", routine.name))
                .with_label(routine.span, "defined again here")
                .with_label(earlier.span, "first defined here"));
        }
        self.routines.insert(routine.name.clone(), routine);
        Ok(())
    }

    /// The routine of this name.
    pub fn get(&self, name: &str) -> Option<&Routine> {
        self.routines.get(name)
    }

    /// The routines, in the order in which they were added.
    pub fn routines(&self) -> impl Iterator<Item = &Routine> {
        self.routines.values()
    }

    /// The routine to run: the one of this name, or else the only fencil, or else the only stencil.
    ///
    /// # Errors
    ///
    /// If there is no such routine; it lists those that there are.
    pub fn entry(&self, name: Option<&str>) -> Result<&Routine, Diagnostic> {
        let of = |kind| self.routines().filter(|routine| routine.kind == kind).collect::<Vec<_>>();
        let (stencils, fencils) = (of(Kind::Stencil), of(Kind::Fencil));
        let message = match (name, &fencils[..], &stencils[..]) {
            (Some(name), ..) => match self.get(name) {
                Some(routine) => return Ok(routine),
                None => format!("there is no stencil or fencil `{name}`"),
            },
            (None, [only], _) | (None, [], [only]) => return Ok(only),
            (None, [], []) => {
                return Err(Diagnostic::new("E0612", "there is no stencil or fencil to run"));
            }
            (None, ..) => "there are several stencils or fencils to run".to_owned(),
        };
        let names = listed(stencils.iter().chain(&fencils).map(|routine| &routine.name));
        Err(Diagnostic::new("E0612", message).with_help(format!("name one of: {names}")))
    }
}

/// Statements with parameters.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Routine {
    /// The name that it is called by.
    pub name: Name,
    /// What it is for.
    pub kind: Kind,
    /// Its parameters. Those without an annotation take any argument.
    pub parameters: Vec<Parameter>,
    /// What it must return.
    pub returns: Option<Type>,
    /// What it does.
    pub body: Vec<Stmt>,
    /// The dtypes of [named elements](super::Element::Named), here and in what it calls. Those of
    /// `int` and `float` are the types of literals, which have 64 bits by default.
    pub dtypes: IndexMap<Name, Dtype>,
    /// The most steps of a `while`, here and in what it calls; by default 100,000.
    pub while_limit: Option<u32>,
    /// The semantics that it follows. Those of the entry hold for the whole program.
    pub conventions: Conventions,
    /// Where its name is written.
    pub span: Option<Span>,
}

impl Routine {
    /// A routine without annotations or options.
    pub fn new(
        name: &str,
        kind: Kind,
        parameters: impl IntoIterator<Item = Parameter>,
        body: impl IntoIterator<Item = Stmt>,
    ) -> Routine {
        Routine {
            name: name.into(),
            kind,
            parameters: Vec::from_iter(parameters),
            returns: None,
            body: Vec::from_iter(body),
            dtypes: IndexMap::new(),
            while_limit: None,
            conventions: Conventions::Itir,
            span: None,
        }
    }

    pub(super) fn has_loops(&self) -> bool {
        let mut found = false;
        for stmt in &self.body {
            stmt.walk(&mut |action| {
                found |= matches!(
                    action,
                    Action::While(..) | Action::Computation(Order::Forward | Order::Backward, _)
                );
            });
        }
        found
    }
}

/// What a [`Routine`] is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// To be called by others, which may give its named dtypes their meaning.
    Function,
    /// To be run or called.
    Stencil,
    /// To be run. A call that passes only its inputs [fuses](super::fuse) it and yields its outputs.
    Fencil,
}

/// The meanings on which frontends differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Conventions {
    /// Reading a local before it is assigned is an error. A run-time offset that leads outside an
    /// array reads zero. A local is computed wherever anything reads it.
    Itir,
    /// Locals start as zeros. A run-time offset that leads outside reads the nearest level. In a
    /// sequential computation, a statement runs only where those written after it read its target.
    Gtscript,
}

/// A parameter of a [`Routine`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name.
    pub name: Name,
    /// What its argument must be.
    pub annotation: Option<Type>,
    /// What the routine may do with it.
    pub access: Access,
    /// A constant or an offset, for calls that leave it out.
    pub default: Option<Expr>,
    /// Where it is written.
    pub span: Option<Span>,
    /// Whether assignments change a copy, and leave the caller's field alone.
    pub(super) by_value: bool,
}

impl Parameter {
    /// A parameter that takes anything, and may be assigned.
    pub fn new(name: &str) -> Parameter {
        let access = Access::InOut;
        Parameter {
            name: name.into(),
            annotation: None,
            access,
            default: None,
            span: None,
            by_value: false,
        }
    }
}

/// What a routine may do with a [`Parameter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// Read it.
    In,
    /// Read and assign it; it is one of the routine's outputs, which a caller may allocate.
    Out,
    /// Read and assign it.
    InOut,
}
