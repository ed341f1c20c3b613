//! The nodes of a program. They refer to each other by index into their [`Module`](crate::Module).

use smallvec::SmallVec;

use crate::limits::deep;
use crate::{Annotation, ExprId, Literal, Name, Span, SymbolId};

/// An expression. A `let` is a [`Call`](Expr::Call) of a [`Lambda`](Expr::Lambda).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Expr {
    /// `1`, `float32(4.5)`, `True`
    Literal(Literal),
    /// `∞`: the bound of a range without end.
    Infinity,
    /// `-∞`: the bound of a range without start.
    NegativeInfinity,
    /// `Kᵥ`: a dimension.
    Axis(Name),
    /// `V2Eₒ`: the tag of a connectivity or of a cartesian offset, or the name of a dimension to
    /// move along.
    Offset(Name),
    /// `1ₒ`: a distance or a neighbour's number, as an `int32`.
    OffsetIndex(i32),
    /// `Kᵥ→Kᵥ`: a translation, which goes to a staggered dimension if the two differ.
    CartesianOffset(Name, Name),
    /// A name: of the innermost symbol that has it, or else of a builtin.
    Ref(Name),
    /// `λ(x, y) → body`
    Lambda(SmallVec<[SymbolId; 4]>, ExprId),
    /// `function(arguments…)`
    Call(ExprId, SmallVec<[ExprId; 4]>),
}

/// A place where a name is bound.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Symbol {
    /// The name.
    pub name: Name,
    /// The declared type.
    pub annotation: Option<Annotation>,
    /// Where it is written.
    pub span: Option<Span>,
}

/// `name = value;`. The definitions of a module, or of a program, see each other in any order,
/// but none may refer to itself, even through others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Definition {
    /// The name that it binds.
    pub symbol: SymbolId,
    /// Its value, usually a lambda.
    pub value: ExprId,
}

impl Definition {
    /// Binds `symbol` to `value`.
    pub fn new(symbol: SymbolId, value: ExprId) -> Self {
        Definition { symbol, value }
    }
}

/// `name = temporary(domain=…, dtype=…);`: a field that starts as zeros and lives for one call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Temporary {
    /// The name that it binds.
    pub symbol: SymbolId,
    /// The points that it holds.
    pub domain: ExprId,
    /// The type of its elements; a tuple type makes it a tuple of fields.
    pub element: Annotation,
}

impl Temporary {
    /// Declares `symbol` as a field of `element`s over `domain`.
    pub fn new(symbol: SymbolId, domain: ExprId, element: Annotation) -> Self {
        Temporary { symbol, domain, element }
    }
}

/// A statement with its place in the source.
#[derive(Debug, Eq)]
#[non_exhaustive]
pub struct Statement {
    /// What it does.
    pub kind: StatementKind,
    /// Where it is written.
    pub span: Option<Span>,
}

impl Statement {
    /// A statement written at `span`.
    pub fn new(kind: StatementKind, span: Option<Span>) -> Self {
        Statement { kind, span }
    }
}

// Statements nest as deeply as expressions, and the derived traits would overflow the stack.

impl Clone for Statement {
    fn clone(&self) -> Self {
        deep(|| Statement::new(self.kind.clone(), self.span))
    }
}

impl PartialEq for Statement {
    fn eq(&self, other: &Self) -> bool {
        deep(|| self.kind == other.kind && self.span == other.span)
    }
}

impl Drop for Statement {
    fn drop(&mut self) {
        match &mut self.kind {
            StatementKind::SetAt { .. } => {}
            StatementKind::If { then, otherwise, .. } => {
                deep(|| [then, otherwise].into_iter().for_each(Vec::clear))
            }
            StatementKind::For { body, .. } | StatementKind::While { body, .. } => {
                deep(|| body.clear())
            }
        }
    }
}

/// What a statement does.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StatementKind {
    /// `target @ domain ← value;`
    SetAt {
        /// A field, or a tuple of targets.
        target: ExprId,
        /// A domain, or for a tuple of targets a tuple of domains.
        domain: ExprId,
        /// What to write, computed from the fields as they were before the statement.
        value: ExprId,
    },
    /// `if (condition) { … } else { … }`
    If {
        /// A scalar that no field enters.
        condition: ExprId,
        /// Runs if it holds.
        then: Vec<Statement>,
        /// Runs if it does not.
        otherwise: Vec<Statement>,
    },
    /// `for (counter in start, stop) { … }`, or `for backward (…) { … }`
    For {
        /// An `int32` in the body.
        counter: SymbolId,
        /// The least value of the counter.
        start: ExprId,
        /// One more than its greatest value.
        stop: ExprId,
        /// Whether it counts up.
        forward: bool,
        /// Runs for each value.
        body: Vec<Statement>,
    },
    /// `while any(running) limit n { … }`
    While {
        /// A temporary of `bool`s. The loop ends when all its elements are false.
        running: ExprId,
        /// An integer scalar. If the loop has not ended after this many steps, that is an error.
        limit: ExprId,
        /// One step.
        body: Vec<Statement>,
    },
}

/// An entry point: statements that write to the fields among its parameters.
///
/// Its definitions see the module's and each other. Its parameters, then its temporaries, shadow
/// them in the statements, and are not in scope in the definitions.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Program {
    /// The name.
    pub name: Name,
    /// Fields, scalars and tuples of them.
    pub parameters: Vec<SymbolId>,
    /// Functions of its own.
    pub definitions: Vec<Definition>,
    /// Fields of its own.
    pub temporaries: Vec<Temporary>,
    /// The statements, in order.
    pub body: Vec<Statement>,
    /// The dimension that its scans run along; see [`Module::column_axis`](crate::Module::column_axis).
    pub column_axis: Option<Name>,
    /// Where its name is written.
    pub span: Option<Span>,
}

impl Program {
    /// A program without parameters that does nothing.
    pub fn new(name: &str) -> Self {
        Program {
            name: name.into(),
            parameters: Vec::new(),
            definitions: Vec::new(),
            temporaries: Vec::new(),
            body: Vec::new(),
            column_axis: None,
            span: None,
        }
    }
}
