//! Errors that only running can find, as data.
//!
//! An error counts only if the value that it spoils reaches an output, wherever and whenever that
//! value is computed. So each node that an error can reach gets a shadow, which goes through the
//! same selections, shifts and loops as the node and ends in a [`Store::fault`](crate::program::Store).
//! A shadow reads nothing where its node does not, so it changes no column and no certainty.

use itir::limits::deep;
use itir::{BinaryOp, Dtype, Span, UnaryOp};
use rustc_hash::FxHashMap;

use crate::Inlined;
use crate::graph::{
    DimId, End, FieldId, Graph, Loop, LoopId, LoopKind, Node, NodeId, Step, StepLimit, TableId,
    with_distances,
};
use crate::program::{Axis, Fault, FaultSite, Home, Statement};

/// Gives each store its fault: always for the limit of `while_`, and if `checked` for bad reads.
pub(super) fn track(
    program: &mut Inlined,
    whiles: &FxHashMap<LoopId, Option<Span>>,
    checked: bool,
) {
    if whiles.is_empty() && !checked {
        return;
    }
    let rank = program.fields.iter().map(|field| field.axes.len()).max().unwrap_or(0);
    let mut body = std::mem::take(&mut program.body);
    let mut tracker = Tracker {
        exposure: exposure(&program.graph, checked),
        details: if checked { rank.max(1) } else { 0 },
        zero: program.graph.constant(0),
        program,
        whiles,
        checked,
        tracked: FxHashMap::default(),
        states: FxHashMap::default(),
        results: FxHashMap::default(),
        sites: FxHashMap::default(),
    };
    tracker.statements(&mut body);
    program.body = body;
}

/// A node's shadow, if an error can reach it.
type Shadow = Option<Fault>;

/// A node after the loops under it have gained their shadows, with its own.
type Tracked = (NodeId, Shadow);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Exposure {
    Safe,
    /// It asks whether neighbours exist, which is no error where they do not.
    Presence,
    Exposed,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cause {
    Limit(LoopId),
    Outside(FieldId),
    Missing(TableId, u32),
    Lost,
}

struct Tracker<'a> {
    program: &'a mut Inlined,
    whiles: &'a FxHashMap<LoopId, Option<Span>>,
    checked: bool,
    exposure: Vec<Exposure>,
    /// The most details that a fault has.
    details: usize,
    zero: NodeId,
    tracked: FxHashMap<NodeId, Tracked>,
    /// The new state of each loop whose state has gained shadows.
    states: FxHashMap<LoopId, Vec<Tracked>>,
    results: FxHashMap<LoopId, Vec<Tracked>>,
    sites: FxHashMap<Cause, NodeId>,
}

/// By node, and apart from what comes in through a loop's state.
fn exposure(graph: &Graph, checked: bool) -> Vec<Exposure> {
    let mut all = Vec::with_capacity(graph.size());
    for node in (0..graph.size()).map(NodeId::new) {
        let of = |operand: NodeId| all[operand.index()];
        let exposure = match graph[node] {
            Node::Result(id, _) if matches!(graph[id].kind, LoopKind::While { .. }) => {
                Exposure::Exposed
            }
            // A loop's members are made together.
            Node::Result(_, 1..) => all[node.index() - 1],
            _ if graph.operands(node).into_iter().any(|a| of(a) == Exposure::Exposed) => {
                Exposure::Exposed
            }
            Node::HasNeighbor(..) => Exposure::Presence,
            Node::At(a, _) if of(a) == Exposure::Presence => Exposure::Presence,
            Node::Binary(BinaryOp::And, a, b) if [of(a), of(b)] == [Exposure::Presence; 2] => {
                Exposure::Presence
            }
            Node::Read(..) | Node::At(..) if checked => Exposure::Exposed,
            _ if checked && graph.is_missing(node) => Exposure::Exposed,
            _ => Exposure::Safe,
        };
        all.push(exposure);
    }
    all
}

impl Tracker<'_> {
    fn statements(&mut self, statements: &mut [Statement]) {
        for statement in statements {
            match statement {
                Statement::Assign(stores) => {
                    for store in stores {
                        (store.value, store.fault) = self.visit(store.value);
                    }
                }
                Statement::For { body, .. } => deep(|| self.statements(body)),
            }
        }
    }

    fn is_exposed(&self, node: NodeId) -> bool {
        let open = &self.program.graph.facts(node).open;
        self.exposure[node.index()] == Exposure::Exposed
            || open.iter().any(|id| self.states.contains_key(id))
    }

    fn visit(&mut self, node: NodeId) -> Tracked {
        if !self.is_exposed(node) {
            return (node, None);
        }
        if let Some(known) = self.tracked.get(&node) {
            return known.clone();
        }
        let tracked = deep(|| match self.program.graph[node] {
            Node::State(id, member) => self.states[&id][member as usize].clone(),
            Node::Result(id, member) => {
                if !self.results.contains_key(&id) {
                    let results = self.recurrence(id, node);
                    self.results.insert(id, results);
                }
                self.results[&id][member as usize].clone()
            }
            Node::Read(field, _) => (node, self.outside(field)),
            _ if self.program.graph.is_missing(node) => (node, self.raise(Cause::Lost, vec![])),
            _ => self.operation(node),
        });
        self.program.graph.inherit_origin(tracked.0, node);
        self.tracked.entry(node).or_insert(tracked).clone()
    }

    fn operation(&mut self, node: NodeId) -> Tracked {
        let operands = self.program.graph.operands(node);
        let (values, shadows): (Vec<_>, Vec<_>) = operands.iter().map(|&a| self.visit(a)).unzip();
        let mut shadows = shadows.into_iter();
        let first = shadows.next().flatten();
        let shadow = match self.program.graph[node].clone() {
            Node::Select(..) => {
                let (a, b) = (shadows.next().flatten(), shadows.next().flatten());
                let chosen = self.choose(values[0], a, b);
                self.earlier(first, chosen)
            }
            Node::Concat(..) => {
                let (a, b) = (shadows.next().flatten(), shadows.next().flatten());
                self.merge(a, b, |graph, a, b| graph.concat(values[0], a, b))
            }
            Node::At(of, path) => {
                let path = with_distances(&path, &values[1..]);
                let mut shadow = shadows.fold(None, |all, distance| self.earlier(all, distance));
                if self.checked && self.exposure[of.index()] != Exposure::Presence {
                    for (index, &step) in path.iter().enumerate() {
                        let gap = self.gap(step);
                        let gap = self.moved(gap, &path[..index]);
                        shadow = self.earlier(shadow, gap);
                    }
                }
                let there = self.moved(first, &path);
                self.earlier(shadow, there)
            }
            _ => shadows.fold(first, |all, operand| self.earlier(all, operand)),
        };
        (self.program.graph.with_operands(node, &values), shadow)
    }

    /// The members of a loop's result, of which `result` is one.
    fn recurrence(&mut self, id: LoopId, result: NodeId) -> Vec<Tracked> {
        let old = self.program.graph[id].clone();
        let limit = self.program.graph.step_limit(id);
        let members = old.init.len();
        let (mut results, control) =
            if self.program.graph.operands(result).into_iter().any(|a| self.is_exposed(a)) {
                self.shadowed(id, old, limit)
            } else {
                let result = |member| (self.program.graph.result(id, member), None);
                ((0..members as u32).map(result).collect(), None)
            };
        let Some(StepLimit { count, limit, .. }) = limit else { return results };
        let (limit, _) = self.visit(limit);
        let overran =
            self.program.graph.binary(BinaryOp::Greater, results[count as usize].0, limit);
        let fault = self.raise(Cause::Limit(id), vec![]);
        let fault = self.choose(overran, fault, None);
        let control = self.earlier(control, fault);
        for (_, shadow) in &mut results {
            *shadow = self.earlier(control.clone(), shadow.take());
        }
        results
    }

    /// Rebuilds a loop with a shadow for each member of its state, and one for its condition.
    fn shadowed(
        &mut self,
        id: LoopId,
        old: Loop,
        limit: Option<StepLimit>,
    ) -> (Vec<Tracked>, Shadow) {
        let (members, width) = (old.init.len(), 1 + self.details);
        let shadows = members + usize::from(limit.is_some());
        let graph = &mut self.program.graph;
        let new = graph.open_loop();
        let mut dtypes: Vec<Dtype> = old.init.iter().map(|&init| graph.dtype(init)).collect();
        dtypes.resize(members + shadows * width, Dtype::Int32);
        let state: Vec<_> =
            (0..).zip(dtypes).map(|(member, dtype)| graph.state(new, member, dtype)).collect();
        let split = |flat: &[NodeId]| {
            let shadow =
                |nodes: &[NodeId]| Some(Fault { site: nodes[0], details: nodes[1..].to_vec() });
            let mut shadows = flat[members..].chunks(width).map(shadow);
            let tracked: Vec<_> = flat[..members].iter().copied().zip(&mut shadows).collect();
            (tracked, shadows.next().flatten())
        };
        let (state, control) = split(&state);
        self.states.insert(id, state);

        let mut visit_all = |nodes: &[NodeId]| nodes.iter().map(|&node| self.visit(node)).unzip();
        let (mut init, mut init_shadows): (Vec<_>, Vec<_>) = visit_all(&old.init);
        let (mut next, mut next_shadows): (Vec<_>, Vec<_>) = visit_all(&old.next);
        let mut kind = old.kind;
        if let (Some(limit), Some(control)) = (limit, control) {
            let (condition, spoilt) = self.condition(limit, control.site);
            kind = LoopKind::While { condition };
            init_shadows.push(None);
            next_shadows.push(spoilt);
        }
        init.extend(init_shadows.into_iter().flat_map(|shadow| self.flat(shadow, width)));
        next.extend(next_shadows.into_iter().flat_map(|shadow| self.flat(shadow, width)));
        split(&self.program.graph.close_loop(new, Loop { kind, init, next }))
    }

    /// The new condition of a `while_`, and the shadow of the old one. A spoilt condition takes
    /// one last step, which records its shadow in the state; `recorded` is the site there.
    fn condition(&mut self, limit: StepLimit, recorded: NodeId) -> Tracked {
        let holds = limit.holds.map(|holds| self.visit(holds));
        let (mut holds, a) = holds.unwrap_or_else(|| (self.program.graph.constant(true), None));
        let (allowed, _) = self.visit(limit.allowed);
        let b = self.visit(limit.limit).1;
        let spoilt = self.earlier(a, b);
        let graph = &mut self.program.graph;
        if let Some(fault) = &spoilt {
            let failing = graph.binary(BinaryOp::NotEq, fault.site, self.zero);
            let clean = graph.binary(BinaryOp::Eq, recorded, self.zero);
            holds = graph.binary(BinaryOp::Or, holds, failing);
            holds = graph.binary(BinaryOp::And, clean, holds);
        }
        (graph.binary(BinaryOp::And, holds, allowed), spoilt)
    }

    /// The shadow of a read.
    fn outside(&mut self, field: FieldId) -> Shadow {
        let (mut inside, mut indices) = (self.program.graph.constant(true), Vec::new());
        for dim in self.axes(field) {
            let ends = match &self.program[field].home {
                Home::Declared(ranges)
                    if let Some(range) = ranges.iter().find(|r| r.dim == dim) =>
                {
                    [range.start, range.stop]
                }
                _ => [End::Start, End::Stop]
                    .map(|end| self.program.graph.field_bound(field, dim, end)),
            };
            let within = self.within(dim, ends);
            inside = self.program.graph.binary(BinaryOp::And, inside, within);
            indices.push(self.program.graph.position(dim));
        }
        if indices.is_empty() {
            return None;
        }
        let fault = self.raise(Cause::Outside(field), indices);
        self.choose(inside, None, fault)
    }

    /// The shadow of taking a step.
    fn gap(&mut self, step: Step) -> Shadow {
        let Step::Neighbor { table, slot } = step else { return None };
        let graph = &mut self.program.graph;
        let source = graph[table].source;
        let row = graph.position(source);
        let present = if graph[table].skip {
            graph.has_neighbor(table, slot)
        } else {
            let rows = [End::Start, End::Stop].map(|end| graph.table_bound(table, end));
            self.within(source, rows)
        };
        let fault = self.raise(Cause::Missing(table, slot), vec![row]);
        self.choose(present, None, fault)
    }

    fn within(&mut self, dim: DimId, ends: [NodeId; 2]) -> NodeId {
        let graph = &mut self.program.graph;
        let [before_start, before_stop] = ends.map(|end| graph.below(dim, end));
        let from_start = graph.unary(UnaryOp::Not, before_start);
        graph.binary(BinaryOp::And, from_start, before_stop)
    }

    /// The first shadow where it has a fault, and otherwise the second.
    fn earlier(&mut self, a: Shadow, b: Shadow) -> Shadow {
        match (&a, &b) {
            (Some(first), Some(second)) if first != second => {
                let failed = self.program.graph.binary(BinaryOp::NotEq, first.site, self.zero);
                self.choose(failed, a, b)
            }
            _ => a.or(b),
        }
    }

    fn choose(&mut self, condition: NodeId, a: Shadow, b: Shadow) -> Shadow {
        self.merge(a, b, |graph, a, b| if a == b { a } else { graph.select(condition, a, b) })
    }

    fn moved(&mut self, shadow: Shadow, path: &[Step]) -> Shadow {
        self.merge(shadow, None, |graph, node, _| graph.at(node, path))
    }

    /// Combines two shadows node by node.
    fn merge(
        &mut self,
        a: Shadow,
        b: Shadow,
        combine: impl Fn(&mut Graph, NodeId, NodeId) -> NodeId,
    ) -> Shadow {
        let width = 1 + a.iter().chain(&b).map(|fault| fault.details.len()).max()?;
        let pairs = self.flat(a, width).zip(self.flat(b, width));
        let mut nodes = pairs.map(|(a, b)| combine(&mut self.program.graph, a, b));
        let site = nodes.next().filter(|&site| site != self.zero)?;
        Some(Fault { site, details: nodes.collect() })
    }

    /// The site and the details, padded with zeros.
    fn flat(&self, shadow: Shadow, width: usize) -> impl Iterator<Item = NodeId> + use<> {
        let nodes =
            shadow.into_iter().flat_map(|fault| [fault.site].into_iter().chain(fault.details));
        nodes.chain(std::iter::repeat(self.zero)).take(width)
    }

    /// A fault at every point.
    fn raise(&mut self, cause: Cause, details: Vec<NodeId>) -> Shadow {
        if !self.sites.contains_key(&cause) {
            self.program.faults.push(self.describe(cause));
            let site = self.program.graph.constant(self.program.faults.len() as i32);
            self.sites.insert(cause, site);
        }
        Some(Fault { site: self.sites[&cause], details })
    }

    fn describe(&self, cause: Cause) -> FaultSite {
        let program = &*self.program;
        let span_of = |argument: usize| program.signature.parameters[argument].span;
        let (code, span, mut pieces) = match cause {
            Cause::Limit(id) => {
                ("E0406", self.whiles[&id], vec!["a `while_` reached its limit".into()])
            }
            Cause::Lost => ("E0405", None, vec!["a value is read at a missing neighbour".into()]),
            Cause::Missing(table, slot) => {
                let table = &program.graph[table];
                let source = &program[table.source].name;
                let before = format!("a value is read at neighbour {slot} of {source} = ");
                let after = format!(", which is missing from `{}`", table.name);
                ("E0405", span_of(table.argument), vec![before, after])
            }
            Cause::Outside(field) => {
                let axes = self.axes(field).into_iter();
                let mut pieces: Vec<_> =
                    axes.map(|dim| format!(", {} = ", program[dim].name)).collect();
                pieces[0].replace_range(..2, &format!("`{}` is read at ", program[field].name));
                pieces.push(", outside its array".into());
                match program[field].home {
                    Home::Argument(argument) => ("E0405", span_of(argument), pieces),
                    Home::Declared(_) | Home::Extracted => ("E0405", None, pieces),
                }
            }
        };
        pieces
            .last_mut()
            .expect("each message ends in text")
            .push_str("; outputs may be partly written");
        FaultSite { code, pieces, span }
    }

    fn axes(&self, field: FieldId) -> Vec<DimId> {
        self.program[field].axes.iter().filter_map(Axis::dim).collect()
    }
}
