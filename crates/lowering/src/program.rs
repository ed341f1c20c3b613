//! A program after inlining: statements that store nodes of a graph into fields.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::ops::Index;

use itir::arguments::Signature;
use itir::{DimensionKind, Dtype, Name, Source, Span};

use crate::graph::{CounterId, DimId, DimSet, FieldId, Graph, Node, NodeId, TableId};
use crate::live::Live;

/// A program without functions, tuples, lists or iterators.
#[derive(Clone, Debug)]
pub struct Inlined {
    pub(crate) signature: Signature,
    /// By [`DimId::index`]. Local dimensions are not among them.
    pub(crate) dimensions: Vec<Dimension>,
    /// By [`FieldId::index`].
    pub(crate) fields: Vec<Field>,
    pub(crate) graph: Graph,
    pub(crate) body: Vec<Statement>,
    /// What each value of a [`Fault::site`] means, counting from 1.
    pub(crate) faults: Vec<FaultSite>,
    /// The files that spans point into.
    pub(crate) sources: Vec<Source>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Dimension {
    pub name: Name,
    pub kind: DimensionKind,
}

/// An array of scalars.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub name: Name,
    pub dtype: Dtype,
    /// In the order of the array's axes.
    pub axes: Vec<Axis>,
    pub home: Home,
}

/// A field or a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ArrayId {
    Field(FieldId),
    Table(TableId),
}

/// What an axis of a [`Field`] counts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    Dim(DimId),
    /// The slots of a sparse field, by their local dimension.
    Slots(Name),
}

/// Whose memory a [`Field`] is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Home {
    /// The argument at this index of the signature.
    Argument(usize),
    /// A temporary that the program declares, which starts as zeros. It is never sparse.
    Declared(Vec<Range>),
    /// A temporary of the scheduler's, in a schedule alone.
    Extracted,
}

/// A half-open range between two `int64` scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub dim: DimId,
    pub start: NodeId,
    pub stop: NodeId,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Statement {
    /// Computes all values from the memory as it is, then writes them in order.
    Assign(Vec<Store>),
    /// Repeats statements for each counter value between two `int64` scalars.
    For {
        counter: CounterId,
        start: NodeId,
        stop: NodeId,
        forward: bool,
        body: Vec<Statement>,
    },
    While {
        test: Test,
        body: Vec<Statement>,
    },
}

/// What decides whether a `while` statement takes another step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Test {
    /// A scalar; nothing happens if it is false. It stands for enclosing `if` statements.
    pub condition: NodeId,
    /// A declared temporary. The loop goes on while it has an element that is true.
    pub running: FieldId,
    /// An `int64` scalar: the most steps.
    pub limit: NodeId,
    /// The [`Fault::site`] that ends the call if the loop needs more.
    pub site: usize,
}

/// A write of one node to one field.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Store {
    pub field: FieldId,
    /// The slot, if the field is sparse.
    pub slot: Option<u32>,
    /// It varies along no dimension that the field lacks.
    pub value: NodeId,
    /// A range for each dimension of the field.
    pub domain: Vec<Range>,
    /// A scalar; nothing happens if it is false. It stands for enclosing `if` statements.
    pub condition: NodeId,
    pub fault: Option<Fault>,
    pub span: Option<Span>,
}

/// Nodes that tell, point by point, whether an error reached a stored value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fault {
    /// An `int32`: zero, or which [`FaultSite`] the error came from.
    pub site: NodeId,
    /// `int32`s that say where, such as the indices of a bad read.
    pub details: Vec<NodeId>,
}

/// An error that only running can find.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FaultSite {
    pub code: &'static str,
    /// The message, in pieces that the first [`Fault::details`] go between.
    pub pieces: Vec<String>,
    pub span: Option<Span>,
    /// What it says about a NaN, if it is about one.
    pub(crate) suspect: Option<crate::inline::Suspect>,
}

impl Inlined {
    /// What it must be called with.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The indices in the signature of the arguments that it writes, in order.
    pub fn written(&self) -> impl Iterator<Item = usize> + use<> {
        let argument = |store: &Store| match self[store.field].home {
            Home::Argument(argument) => Some(argument),
            Home::Declared(_) | Home::Extracted => None,
        };
        self.stores().filter_map(argument).collect::<BTreeSet<_>>().into_iter()
    }

    /// The indices in the signature of the fields that it reads.
    #[doc(hidden)]
    pub fn arguments_read(&self) -> BTreeSet<usize> {
        let nodes =
            self.assignments().into_iter().flat_map(|stores| Live::of(&self.graph, stores).order);
        let argument = |node: NodeId| match self.graph[node] {
            Node::Read(field, _) if let Home::Argument(argument) = self[field].home => {
                Some(argument)
            }
            _ => None,
        };
        nodes.filter_map(argument).collect()
    }

    /// Where the fault with this number arises, counting from 1.
    #[doc(hidden)]
    pub fn place_of_fault(&self, number: usize) -> Option<Span> {
        self.faults.get(number.checked_sub(1)?)?.span
    }

    /// Every store, in the order of the text.
    pub(crate) fn stores(&self) -> impl Iterator<Item = &Store> {
        let mut pending: Vec<&Statement> = self.body.iter().rev().collect();
        let statements = std::iter::from_fn(move || match pending.pop()? {
            Statement::Assign(stores) => Some(stores.as_slice()),
            Statement::For { body, .. } | Statement::While { body, .. } => {
                pending.extend(body.iter().rev());
                Some(&[])
            }
        });
        statements.flatten()
    }
}

/// Covers all that generated code depends on, which the text of the sources is not among.
impl Hash for Inlined {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Inlined { signature, dimensions, fields, graph, body, faults, sources } = self;
        let files: Vec<&str> = sources.iter().map(|source| source.name.as_str()).collect();
        (signature, dimensions, fields, graph, body, faults, files).hash(state);
    }
}

impl FaultSite {
    /// A fault whose message is these pieces, and then a warning about the outputs.
    pub(crate) fn new(code: &'static str, mut pieces: Vec<String>, span: Option<Span>) -> Self {
        let last = pieces.last_mut().expect("each message ends in text");
        last.push_str("; outputs may be partly written");
        FaultSite { code, pieces, span, suspect: None }
    }

    /// The fault of a loop that does not end in time.
    pub(crate) fn step_limit(span: Option<Span>) -> Self {
        FaultSite::new("E0406", vec!["a while loop reached its limit".into()], span)
    }

    /// The fault of an `update` outside its array.
    pub(crate) fn bad_store(span: Option<Span>) -> Self {
        FaultSite::new("E0412", vec!["a store lies outside its array".into()], span)
    }
}

impl Field {
    pub fn dims(&self) -> DimSet {
        self.axes.iter().filter_map(Axis::dim).collect()
    }
}

impl Axis {
    pub fn dim(&self) -> Option<DimId> {
        match self {
            Axis::Dim(dim) => Some(*dim),
            Axis::Slots(_) => None,
        }
    }
}

impl Index<FieldId> for Inlined {
    type Output = Field;

    fn index(&self, id: FieldId) -> &Field {
        &self.fields[id.index()]
    }
}

impl Index<DimId> for Inlined {
    type Output = Dimension;

    fn index(&self, id: DimId) -> &Dimension {
        &self.dimensions[id.index()]
    }
}
