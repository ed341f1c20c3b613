//! Halos: how far from a written point a program reads. Every branch counts. Offsets add up
//! through temporaries, but a statement that writes an argument is measured from its own points.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::graph::{DimId, Distance, FieldId, Graph, LoopKind, Node, NodeId, Step, distances};
use crate::live::{Live, roots};
use crate::program::{Home, Inlined};

/// How far from the points that a statement writes an input is read, along one dimension.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Halo {
    /// The least offset: -1 for a centred difference.
    pub low: i64,
    /// The greatest offset: 1 for a centred difference.
    pub high: i64,
    /// The most neighbour tables that a read goes through, one after the other.
    pub hops: u32,
    /// Whether it also reads at no fixed offset: at run-time offsets, at absolute indices, or along
    /// a scan's stated column.
    pub dynamic: bool,
}

type Halos = IndexMap<DimId, Halo>;

pub(super) fn halos(program: &Inlined) -> FxHashMap<(FieldId, DimId), Halo> {
    let graph = &program.graph;
    let mut fields = FxHashMap::<(FieldId, DimId), Halo>::default();
    for stores in program.assignments().into_iter().rev() {
        let mut nodes = FxHashMap::<NodeId, Halos>::default();
        for store in stores {
            let is_temporary = matches!(program[store.field].home, Home::Declared(_));
            let read = |dim| fields.get(&(store.field, dim)).filter(|_| is_temporary).cloned();
            let dims = store.domain.iter().map(|range| range.dim);
            let here: Halos = dims.map(|dim| (dim, read(dim).unwrap_or_default())).collect();
            roots(store).for_each(|root| widen(nodes.entry(root).or_default(), &here));
        }
        for node in Live::of(graph, stores).order {
            let Some(mut halos) = nodes.remove(&node) else { continue };
            if let Node::Result(id, _) = graph[node]
                && let LoopKind::Scan { axis, column: Some(_), .. } = graph[id].kind
            {
                halos.entry(axis).or_default().dynamic = true;
            }
            let mut pass_on =
                |operand, halos: &Halos| widen(nodes.entry(operand).or_default(), halos);
            match &graph[node] {
                Node::Read(field, _) => {
                    for (&dim, halo) in &halos {
                        fields
                            .entry((*field, dim))
                            .and_modify(|all| all.widen(halo))
                            .or_insert(halo.clone());
                    }
                }
                Node::At(of, path) => {
                    distances(path).for_each(|distance| pass_on(distance, &halos));
                    pass_on(
                        *of,
                        &path.iter().fold(halos, |halos, step| stepped(halos, step, graph)),
                    );
                }
                _ => graph.operands(node).into_iter().for_each(|operand| pass_on(operand, &halos)),
            }
        }
    }
    fields
}

fn stepped(mut halos: Halos, step: &Step, graph: &Graph) -> Halos {
    let (from, to) = graph.ends(*step);
    let mut halo = from.and_then(|from| halos.get(&from)).cloned().unwrap_or_default();
    match *step {
        Step::Move { by: Distance::Static(by), .. } => {
            halo.low += i64::from(by);
            halo.high += i64::from(by);
        }
        Step::Move { by: Distance::Dynamic(_), .. } | Step::Jump { .. } => halo.dynamic = true,
        Step::Neighbor { .. } => halo.hops += 1,
    }
    halos.insert(to, halo);
    halos
}

fn widen(halos: &mut Halos, by: &Halos) {
    for (&dim, halo) in by {
        halos.entry(dim).and_modify(|known| known.widen(halo)).or_insert(halo.clone());
    }
}

impl Halo {
    fn widen(&mut self, other: &Halo) {
        self.low = self.low.min(other.low);
        self.high = self.high.max(other.high);
        self.hops = self.hops.max(other.hops);
        self.dynamic |= other.dynamic;
    }
}
