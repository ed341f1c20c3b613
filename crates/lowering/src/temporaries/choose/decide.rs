//! Whether to store a function, given the policy and all its uses.

use rustc_hash::FxHashSet;

use super::{Chooser, Use, Uses};
use crate::Target;
use crate::graph::{Distance, LoopKind, Node, NodeId, Step};
use crate::position::{Base, Coordinate};
use crate::temporaries::cost::{Reason, Usage};
use crate::temporaries::{Margins, Storage, Temporaries};

impl Chooser<'_, '_> {
    /// Where to store a function, if at all. It is `unbounded` if no range is known to serve its uses.
    pub(super) fn decide(
        &mut self,
        node: NodeId,
        uses: &Uses,
        unbounded: bool,
    ) -> Option<(Storage, Reason)> {
        let graph = &self.planner.program.graph;
        let storage = match self.planner.policy {
            Temporaries::All => Storage::Field,
            _ => self.margins(node, uses).map_or(Storage::Field, Storage::Block),
        };
        if graph.owns_arrays(node) {
            let repeats = matches!(&storage, Storage::Block(margins) if !margins.is_empty());
            let storage = if repeats && self.is_donated(node) { Storage::Field } else { storage };
            return Some((storage, Reason::Array));
        } else if graph.is_scan(node) {
            return Some((storage, Reason::Scan));
        }
        if let Node::Read(field, _) = graph[node]
            && self.planner.order.transposes(field)
        {
            return Some((if unbounded { Storage::Field } else { storage }, Reason::Transposed));
        }
        let copy = match graph[node] {
            Node::At(of, _) => {
                !uses.all.iter().any(|at| self.crosses_columns(at))
                    || self.is_translated_load(node, of)
            }
            Node::Read(..) | Node::Array(..) => true,
            _ => false,
        };
        if copy || !graph.facts(node).open.is_empty() || !self.reading.contains(&node) {
            return None;
        }
        let names = &graph.origin(node).names;
        let (stored, reason) = match self.planner.policy {
            _ if unbounded => (false, Reason::RunTimeOffset),
            Temporaries::None => (false, Reason::Policy),
            Temporaries::All => (uses.shifted || !names.is_empty(), Reason::Policy),
            Temporaries::Named(wanted) => {
                (wanted.iter().any(|name| graph.origin(node).is_called(name)), Reason::Policy)
            }
            Temporaries::Auto
                if uses.all.len() > self.planner.machine.most_copies
                    && self.shifting.contains(&node) =>
            {
                (true, Reason::Copies(uses.all.len()))
            }
            Temporaries::Auto => self.weigh(node, uses, &storage),
        };
        if !stored && uses.all.len() > 1 && !self.graph().origin(node).names.is_empty() {
            self.planner.recomputed.push((node, reason));
        }
        stored.then_some((storage, reason))
    }

    fn weigh(&mut self, node: NodeId, uses: &Uses, storage: &Storage) -> (bool, Reason) {
        let (graph, order) = (&self.planner.program.graph, &self.planner.order);
        let dims = graph.facts(node).dims;
        let loops = |at: &Use| self.stages[at.stage].stage.domain.dims();
        let lanes = order
            .innermost(uses.all.iter().fold(dims, |dims, at| dims | (loops(at) & order.columns)));
        let small = uses.all.iter().all(|at| dims.iter().count() < loops(at).iter().count());
        if !small && matches!(storage, Storage::Block(_)) {
            let work = self.costs.work(graph, node, lanes);
            if uses.all.iter().any(|at| self.crosses_columns(at))
                && (work.loads > 1 || matches!(graph[node], Node::At(..)))
            {
                return (true, Reason::FeedsScan);
            } else if uses
                .all
                .iter()
                .any(|at| self.sizes[at.stage] > self.planner.machine.largest_loop)
                && work.loads > 2
            {
                return (true, Reason::Size);
            }
        }
        let base = |at: &Use| {
            lanes
                .filter(|&lanes| dims.contains(lanes))
                .map(|lanes| at.position.coordinate(lanes).base)
        };
        let innermost = |at: &Use| order.innermost(loops(at));
        let varies = |at: &&Use| {
            let depends = |(dim, coordinate): (_, Coordinate<usize>)| match coordinate.base {
                Base::Loop(dim) => Some(dim) == innermost(at),
                Base::Computed(_) => innermost(at).is_some_and(|lanes| {
                    order.columns.contains(lanes) == order.columns.contains(dim)
                }),
                Base::Zero => false,
            };
            at.position.coordinates().any(depends)
        };
        let usual = || uses.all.iter().filter(|at| !at.is_rare);
        let passes: FxHashSet<_> = uses.all.iter().map(|at| self.cluster(at)).collect();
        let usage = Usage {
            evaluations: uses.all.len(),
            scattered: usual().filter(|at| matches!(base(at), Some(Base::Computed(_)))).count(),
            hoisted: uses.all.len() - usual().filter(varies).count(),
            passes: passes.len(),
            small,
        };
        if usage.evaluations == 1 && usage.scattered == 0 && (usage.hoisted == 1 || !small) {
            return (false, Reason::Policy);
        }
        let storage = if self.planner.target == Target::Cuda { &Storage::Field } else { storage };
        let (recompute, store) = self.costs.compare(graph, node, lanes, &usage, storage);
        (recompute > store, Reason::Cost { evaluations: usage.evaluations, recompute, store })
    }

    /// The margins of a buffer that would serve all uses, if one would.
    fn margins(&self, node: NodeId, uses: &Uses) -> Option<Margins> {
        let dims = self.planner.horizontal(self.graph().facts(node).dims);
        let cluster = (self.cluster(uses.all.first()?).0, dims);
        if dims.is_empty() || uses.all.iter().any(|at| self.cluster(at) != cluster) {
            return None;
        }
        let widest = if self.planner.target == Target::Cuda {
            0
        } else {
            self.planner.machine.widest_margin
        };
        let margin = |dim| {
            uses.all.iter().try_fold((dim, 0, 0), |(_, low, high): (_, i64, i64), at| {
                let Coordinate { base, offset } = at.position.coordinate(dim);
                let (before, after) = self.stages[at.stage].stage.margins.along(dim);
                let (low, high) =
                    (low.min(before + i64::from(offset)), high.max(after + i64::from(offset)));
                (base == Base::Loop(dim) && high - low <= widest).then_some((dim, low, high))
            })
        };
        dims.iter().map(margin).collect::<Option<Vec<_>>>().map(Margins::new)
    }

    /// Whether a use is in a scan whose lanes are columns, though levels are contiguous.
    fn crosses_columns(&self, at: &Use) -> bool {
        let stage = &self.stages[at.stage].stage;
        let lanes = self.planner.order.innermost(stage.domain.dims());
        self.planner.target == Target::Cpu && stage.scan.is_some_and(|id| matches!(self.graph()[id].kind, LoopKind::Scan { axis, .. } if lanes == Some(axis)))
    }

    /// Whether a shifted node is a load that a scan can transpose as it is.
    fn is_translated_load(&self, node: NodeId, of: NodeId) -> bool {
        let graph = self.graph();
        let Node::At(_, path) = &graph[node] else { return false };
        let translates = |step| matches!(step, &Step::Move { by: Distance::Static(_), .. });
        path.iter().all(translates) && (matches!(graph[of], Node::Read(..)) || graph.is_scan(of))
    }
}
