//! Finds where a NaN or an infinity in an output comes from.
//!
//! A *watched* program only tests what it stores in its arguments, which costs little. Once that has
//! named a point, the program runs again as a [`Probe`] of that point. There each float has an error
//! value while it is not finite, which names the first operation or read that made it so. A read of
//! a declared temporary leads to a probe of that temporary.

use std::f64::consts::LN_2;

use itir::limits::deep;
use itir::{BinaryOp, Diagnostic, DimensionKind, Dtype, Scalar, UnaryOp};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{ErrorValue, Tracked, Tracker};
use crate::Inlined;
use crate::graph::{ArrayOp, DimId, End, FieldId, Graph, Node, NodeId};
use crate::program::{Axis, Fault, FaultSite, Home, Store};
use crate::rewrite::assignments;

const CODE: &str = "E0413";
/// The details of a probe's fault start with three words for each of two operands. The point follows.
pub(super) const OPERAND_WORDS: usize = 6;
/// What a word of an operand's significand counts up to.
const RADIX: f64 = (1 << 28) as f64;

/// An element of a field whose stores are traced.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Probe {
    field: FieldId,
    slot: Option<u32>,
    /// In the order of the field's axes.
    point: Vec<i32>,
}

/// What a fault of a watched program or of a probe is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Suspect {
    /// A store to this field.
    Stored(FieldId, Option<u32>),
    /// This node, which is not finite although all its operands are.
    Node(NodeId),
}

/// What such a fault shows.
#[derive(Debug)]
pub struct Clue {
    /// What is known so far.
    pub diagnostic: Diagnostic,
    /// What would show more.
    pub next: Option<Probe>,
}

/// Gives each store of floats to an argument a fault where they are not finite, outside a margin.
pub(in crate::inline) fn watch(program: &mut Inlined, margin: u16) {
    let mut body = std::mem::take(&mut program.body);
    assignments(&mut body).flatten().for_each(|store| {
        let field = program[store.field].clone();
        if !field.dtype.is_float() || !matches!(field.home, Home::Argument(_)) {
            return;
        }
        let dims = Vec::from_iter(field.axes.iter().filter_map(Axis::dim));
        let mut pieces =
            Vec::from_iter(dims.iter().map(|&dim| format!(", {} = ", program[dim].name)));
        pieces.push(String::new());
        let at = pieces[0].replacen(',', " at", 1);
        pieces[0] = format!("a NaN or an infinity reaches `{}`{at}", field.name);
        let suspect = Some(Suspect::Stored(store.field, store.slot));
        program.faults.push(FaultSite { suspect, ..FaultSite::new(CODE, pieces, store.span) });

        let is_trimmed =
            |dim: &DimId| margin > 0 && program[*dim].kind == DimensionKind::Horizontal;
        let trimmed = Vec::from_iter(dims.iter().copied().filter(is_trimmed));
        let graph = &mut program.graph;
        let (zero, mut site) = (graph.constant(0), graph.constant(program.faults.len() as i32));
        for dim in trimmed {
            let ends = [(End::Start, 1), (End::Stop, -1)].map(|(end, inwards)| {
                let bound = graph.field_bound(store.field, dim, end);
                graph.moved(bound, inwards * i64::from(margin))
            });
            let within = graph.within(dim, ends);
            site = graph.select(within, site, zero);
        }
        let site = test(graph, store, store.value, [zero, site], &mut FxHashMap::default());
        let own = Fault { site, details: dims.iter().map(|&dim| graph.position(dim)).collect() };
        store.fault = Some(store.fault.take().into_iter().fold(own, |own, other| {
            let failed = graph.binary(BinaryOp::NotEq, other.site, zero);
            let word = |fault: &Fault, word| fault.details.get(word).copied().unwrap_or(zero);
            let words = 0..own.details.len().max(other.details.len());
            let details =
                words.map(|it| graph.select(failed, word(&other, it), word(&own, it))).collect();
            Fault { site: graph.select(failed, other.site, own.site), details }
        }));
    });
    program.body = body;
}

/// The second of two sites where a stored value is not finite. A branch that leaves the element as
/// it was, as an `if` without an `else` does, stores nothing.
fn test(
    graph: &mut Graph,
    store: &Store,
    value: NodeId,
    sites @ [zero, site]: [NodeId; 2],
    known: &mut FxHashMap<NodeId, NodeId>,
) -> NodeId {
    if let Some(&known) = known.get(&value) {
        return known;
    }
    let tested = match graph[value] {
        Node::Read(field, slot) if (field, slot) == (store.field, store.slot) => zero,
        Node::Select(condition, a, b) | Node::Concat(condition, a, b) => {
            let [a, b] = [a, b].map(|branch| deep(|| test(graph, store, branch, sites, known)));
            graph.with_operands(value, &[condition, a, b])
        }
        _ => {
            // Which branch a loop has taken cannot be seen from here. So what was not finite before
            // is excused, and is found when it is next read.
            let site = kept(graph, store, value).map_or(site, |old| {
                let was_finite = graph.unary(UnaryOp::IsFinite, old);
                graph.select(was_finite, site, zero)
            });
            let is_finite = graph.unary(UnaryOp::IsFinite, value);
            graph.select(is_finite, zero, site)
        }
    };
    *known.entry(value).or_insert(tested)
}

/// The read of the stored element, if loops and branches may pass it on as `value`.
fn kept(graph: &Graph, store: &Store, value: NodeId) -> Option<NodeId> {
    let (mut pending, mut seen) = (vec![value], FxHashSet::default());
    while let Some(node) = pending.pop() {
        match graph[node] {
            _ if !seen.insert(node) => {}
            Node::Read(field, slot) if (field, slot) == (store.field, store.slot) => {
                return Some(node);
            }
            Node::Select(_, a, b) | Node::Concat(_, a, b) => pending.extend([a, b]),
            Node::Array(ArrayOp::Contents | ArrayOp::Initial, ..) => {
                pending.push(graph.operands(node)[0])
            }
            Node::Result(id, member) => {
                pending.extend([&graph[id].init, &graph[id].next].map(|it| it[member as usize]));
            }
            _ => {}
        }
    }
    None
}

impl Tracker<'_> {
    /// Gives a store its value, and its fault if it writes the element of the probe.
    pub(super) fn probe_store(&mut self, store: &mut Store, probe: &Probe) {
        if (store.field, store.slot) != (probe.field, probe.slot) {
            return;
        }
        // Of two faults the lesser is reported, so an earlier statement gets the lesser sites.
        self.tracked.clear();
        self.results.clear();
        let (value, error) = self.visit(store.value);
        let dims = self.axes(store.field);
        let graph = &mut self.program.graph;
        let mut here = graph.constant(true);
        for (dim, &index) in dims.into_iter().zip(&probe.point) {
            let ends = [0, 1].map(|end| graph.constant(i64::from(index) + end));
            let within = graph.within(dim, ends);
            here = graph.binary(BinaryOp::And, here, within);
        }
        (store.value, store.fault) =
            (value, self.merge(error, None, |graph, a, b| graph.concat(here, a, b)));
    }

    /// The error value of a probe's node, from that of its operands.
    pub(super) fn blame(&mut self, node: NodeId, (value, inherited): Tracked) -> ErrorValue {
        let graph = &mut self.program.graph;
        let operands = match graph[node] {
            // A version of an array has the dtype `bool`, whatever its elements are.
            _ if graph.facts(node).array.is_some() => return inherited,
            _ if !graph.dtype(node).is_float() => return None,
            Node::Select(..)
            | Node::Concat(..)
            | Node::At(..)
            | Node::State(..)
            | Node::Result(..) => {
                return inherited;
            }
            _ if graph.as_const(node).and_then(Scalar::as_float).is_some_and(f64::is_finite) => {
                return None;
            }
            Node::Unary(..) | Node::Binary(..) | Node::Cast(..) => graph.operands(node),
            _ => Default::default(),
        };
        let mut details = Vec::new();
        for operand in operands {
            let (operand, _) = self.visit(operand);
            details.extend(in_words(&mut self.program.graph, operand));
        }
        details.resize(OPERAND_WORDS, self.zero);
        let dims = self.program.dims_of(node);
        details.extend(dims.into_iter().map(|dim| self.program.graph.position(dim)));
        let suspect = Some(Suspect::Node(node));
        self.program
            .faults
            .push(FaultSite { suspect, ..FaultSite::new(CODE, vec![String::new()], None) });
        let site = self.program.graph.constant(self.program.faults.len() as i32);
        let error = self.first_error(inherited, Some(Fault { site, details }));
        let is_finite = self.program.graph.unary(UnaryOp::IsFinite, value);
        self.choose(is_finite, None, error)
    }
}

/// A number exactly, as a binary exponent and two digits, since details are `int32`s.
fn in_words(graph: &mut Graph, number: NodeId) -> [NodeId; 3] {
    let number = graph.cast(Dtype::Float64, number);
    let [least, most, two, ln_2, radix] =
        [-1022.0, 1022.0, 2.0, LN_2, RADIX].map(|it| graph.constant(it));
    let size = graph.unary(UnaryOp::Abs, number);
    let exponent =
        [(BinaryOp::Divides, ln_2), (BinaryOp::Maximum, least), (BinaryOp::Minimum, most)]
            .into_iter()
            .fold(graph.unary(UnaryOp::Log, size), |x, (op, y)| graph.binary(op, x, y));
    let exponent = graph.unary(UnaryOp::Floor, exponent);
    let unit = graph.binary(BinaryOp::Power, two, exponent);
    let mut rest = graph.binary(BinaryOp::Divides, number, unit);
    let [high, low] = [(); 2].map(|()| {
        let scaled = graph.binary(BinaryOp::Multiplies, rest, radix);
        let digit = graph.unary(UnaryOp::Trunc, scaled);
        rest = graph.binary(BinaryOp::Minus, scaled, digit);
        digit
    });
    [exponent, high, low].map(|it| graph.cast(Dtype::Int32, it))
}

impl Inlined {
    /// The dimensions of a node's point in a report.
    fn dims_of(&self, node: NodeId) -> Vec<DimId> {
        match self.graph[node] {
            Node::Read(field, _) => self[field].axes.iter().filter_map(Axis::dim).collect(),
            _ => self.graph.facts(node).dims.iter().collect(),
        }
    }

    /// What the fault with this number and these details shows, if it is about a NaN.
    #[doc(hidden)]
    pub fn clue(&self, fault: usize, details: &[i32]) -> Option<Clue> {
        let site = self.faults.get(fault.checked_sub(1)?)?;
        let probe = |field: FieldId, slot, point: &[i32]| {
            let point = point.get(..self[field].dims().iter().count())?.into();
            Some(Probe { field, slot, point })
        };
        let node = match *site.suspect.as_ref()? {
            Suspect::Node(node) => node,
            Suspect::Stored(field, slot) => {
                return Some(Clue {
                    diagnostic: Diagnostic::new(CODE, ""),
                    next: probe(field, slot, details),
                });
            }
        };
        let (operands, point) = details.split_at_checked(OPERAND_WORDS)?;
        let indices = self.dims_of(node).into_iter().zip(point);
        let indices =
            Vec::from_iter(indices.map(|(dim, index)| format!("{} = {index}", self[dim].name)));
        let at =
            if indices.is_empty() { String::new() } else { format!(" at {}", indices.join(", ")) };
        let operand = |which: usize| {
            let [exponent, high, low] = [0, 1, 2].map(|word| f64::from(operands[3 * which + word]));
            let number = (high + low / RADIX) / RADIX * exponent.exp2();
            match self.graph.dtype(self.graph.operands(node)[which]) {
                Dtype::Float32 => format!("{:?}", number as f32),
                _ => format!("{number:?}"),
            }
        };
        let (mut span, mut next) = (self.graph.origin(node).span, None);
        let message = match self.graph[node] {
            Node::Unary(op, _) => format!("`{}` of {} makes it{at}", op.name(), operand(0)),
            Node::Binary(op, ..) => {
                format!("`{}` of {} and {} makes it{at}", op.name(), operand(0), operand(1))
            }
            Node::Cast(to, _) => format!("the conversion of {} to {to} makes it{at}", operand(0)),
            Node::Read(field, slot) => {
                match self[field].home {
                    Home::Argument(argument) => span = self.signature.parameters[argument].span,
                    _ => next = probe(field, slot, point),
                }
                let neighbour =
                    String::from_iter(slot.map(|slot| format!(", for neighbour {slot}")));
                format!("`{}` holds it{at}{neighbour}", self[field].name)
            }
            Node::Parameter(argument) => {
                span = self.signature.parameters[argument].span;
                format!("it is the argument `{}`", self.signature.parameters[argument].name)
            }
            Node::Array(ArrayOp::Element | ArrayOp::Contents, ..) => {
                format!("an array that is written at run-time indices starts with it{at}")
            }
            _ => "it is a constant".into(),
        };
        Some(Clue { diagnostic: Diagnostic::new(CODE, message).with_label(span, ""), next })
    }
}
