//! Finds the shifts that take a read outside its array, for the error's report.

use itir::{Name, Span};
use rustc_hash::FxHashMap;

use crate::Inlined;
use crate::graph::{DimId, Node, NodeId, Step};
use crate::live::Live;
use crate::program::Home;

/// How a read leaves an array.
#[derive(Clone, Copy, Debug)]
pub struct Overstep {
    /// The array's place in the signature.
    pub argument: usize,
    /// Its axis.
    pub axis: usize,
    /// Whether the read lies beyond the end, and not before the start.
    pub is_upward: bool,
    /// The table that leads there, if one does, by its place in the signature.
    pub table: Option<usize>,
}

/// The way from a statement to a read.
#[derive(Debug, Default)]
pub struct Way {
    /// The shifts that lead outside, from the read outwards.
    pub shifts: Vec<Span>,
    /// The functions and variables that the value passes through, likewise.
    pub names: Vec<Name>,
}

/// How suspect the best way from a node to the read is, and the operand that it takes.
#[derive(Clone, Copy)]
struct Lead {
    /// How far it goes in the direction of the fault.
    distance: i64,
    /// Whether it passes no `concat_where` along the axis, which may keep it inside.
    is_unguarded: bool,
    through: Option<NodeId>,
}

impl Lead {
    fn rank(&self) -> (bool, i64) {
        (self.is_unguarded && self.distance > 0, self.distance)
    }
}

impl Inlined {
    /// The way of certain reads that goes farthest in the direction of an overstep.
    #[doc(hidden)]
    pub fn way_to(&self, overstep: Overstep) -> Option<Way> {
        let (target, field) =
            self.fields().find(|(_, it)| it.home == Home::Argument(overstep.argument))?;
        let (dim, graph) = (field.axes.get(overstep.axis)?.dim()?, &self.graph);
        let mut leads = FxHashMap::<NodeId, Lead>::default();
        for stores in self.assignments() {
            let live = Live::of(graph, stores);
            for &node in live.order.iter().rev() {
                let (mut operands, mut gain, mut is_guard) = (graph.operands(node), 0, false);
                match graph[node] {
                    Node::Read(field, _) if field == target => {
                        leads.insert(node, Lead { distance: 0, is_unguarded: true, through: None });
                    }
                    Node::Select(test, ..) => {
                        operands.truncate(1 + usize::from(live.is_presence(test)))
                    }
                    Node::Concat(region, ..) => is_guard = graph.facts(region).dims.contains(dim),
                    Node::At(_, ref path) => gain = self.gain(path, dim, overstep),
                    _ => {}
                }
                let onward = operands.into_iter().filter_map(|operand| {
                    let Lead { distance, is_unguarded, .. } = *leads.get(&operand)?;
                    let is_unguarded = is_unguarded && !is_guard;
                    Some(Lead { distance: distance + gain, is_unguarded, through: Some(operand) })
                });
                let best = onward.max_by_key(Lead::rank);
                leads.extend(best.map(|lead| (node, lead)));
            }
        }
        let roots = self.stores().map(|store| store.value).filter(|root| leads.contains_key(root));
        let root = roots.max_by_key(|root| leads[root].rank())?;
        let (nodes, mut way) =
            (std::iter::successors(Some(root), |node| leads[node].through), Way::default());
        for node in Vec::from_iter(nodes).into_iter().rev() {
            if matches!(&graph[node], Node::At(_, path) if self.gain(path, dim, overstep) > 0) {
                way.shifts.extend(graph.origin(node).span);
            }
            way.names.extend(graph.origin(node).names.iter().cloned());
        }
        Some(way)
    }

    fn gain(&self, path: &[Step], dim: DimId, overstep: Overstep) -> i64 {
        let gain = |step: &Step| match (*step, step.as_translation(), overstep.table) {
            (Step::Neighbor { table, .. }, _, Some(argument)) => {
                (self.graph[table].argument == argument).into()
            }
            (_, Some((along, by)), None) if along == dim => {
                i64::from(by) * if overstep.is_upward { 1 } else { -1 }
            }
            _ => 0,
        };
        path.iter().map(gain).sum()
    }
}
