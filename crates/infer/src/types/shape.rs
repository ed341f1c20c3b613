//! The algebra of shapes.
//!
//! A union is one new term, whatever it unites, and constants fold at once. Only a type scheme or
//! a report asks for the normal form: a set of dimensions and each variable once.

use itir::limits::deep;
use rustc_hash::{FxHashMap, FxHashSet};

use super::location::Moves;
use super::{Con, DimSet, Move, Node, Types, class};
use crate::table::{Fault, Outcome, Substitution, Ty};

/// How a field's dimensions look from where an iterator started.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct View {
    pub(crate) off_mesh: bool,
    pub(crate) moves: Moves,
}

/// The normal form of a shape.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Spread {
    /// The dimensions that it is known to have, if it is known to be a field.
    pub(crate) dims: Option<DimSet>,
    /// The unknown shapes whose dimensions it has too.
    pub(crate) viewed: Vec<(Ty, View)>,
    /// The sizes, tuples and unknown shapes that it is joined with.
    pub(crate) joined: Vec<Ty>,
}

impl Spread {
    /// The dimensions, if all are known.
    pub(crate) fn known(&self) -> Option<DimSet> {
        self.dims.filter(|_| self.viewed.is_empty() && self.joined.is_empty())
    }
}

/// The terms that a traversal of shapes has been through.
pub(crate) type Visited = FxHashSet<(Ty, Option<View>)>;

impl Types {
    pub(crate) fn dims(&mut self, dims: DimSet) -> Ty {
        let number = self.theory.intern(dims);
        self.constant(Con::Dims(number))
    }

    /// The dimensions of a shape that is a constant as it stands. A size has none of its own.
    pub(crate) fn constant_dims(&self, shape: Node) -> Option<DimSet> {
        match shape.con() {
            Some(Con::Dims(number)) => Some(self.theory.set(number)),
            Some(Con::Column(axis)) => Some(axis.into()),
            con => (shape.is_size() || con == Some(Con::End)).then_some(DimSet::EMPTY),
        }
    }

    /// All the dimensions of `shape`, if it has no unknown part.
    pub(crate) fn known_dims(&mut self, shape: Ty) -> Option<DimSet> {
        let node = self.get(shape);
        let gathered =
            |types: &mut Types| types.gather(shape, 0, DimSet::EMPTY, &mut Visited::default());
        self.constant_dims(node).or_else(|| gathered(self).known())
    }

    /// The field over the dimensions of both.
    pub(crate) fn union(&mut self, a: Ty, b: Ty) -> Ty {
        let (a, b) = (self.get(a), self.get(b));
        match (self.constant_dims(a), self.constant_dims(b)) {
            (Some(x), Some(y)) if x | y == x && a.is_field() => a.ty,
            (Some(x), Some(y)) if x | y == y && b.is_field() => b.ty,
            (Some(x), Some(y)) => {
                // Errors about dimensions are mostly about the mesh location, so it keeps its origin.
                let on_mesh = |dims| dims & self.theory.mesh != DimSet::EMPTY;
                let source = [(x, a), (y, b)].into_iter().find(|&(dims, _)| on_mesh(dims));
                let origin = source.map_or(self.origin, |(_, node)| node.origin);
                self.with_origin(origin, |types| types.dims(x | y))
            }
            (Some(DimSet::EMPTY), None) if b.is_field() => b.ty,
            (None, Some(DimSet::EMPTY)) if a.is_field() => a.ty,
            _ => self.binary(Con::Union, a.ty, b.ty),
        }
    }

    /// Member by member, the least shape that covers both.
    pub(crate) fn join(&mut self, a: Ty, b: Ty) -> Ty {
        let (a, b) = (self.get(a), self.get(b));
        let is_nothing = |node: Node| matches!(node.con(), Some(Con::Uniform | Con::End));
        match () {
            _ if a.ty == b.ty || is_nothing(b) => a.ty,
            _ if is_nothing(a) => b.ty,
            _ if a.is_field() && (b.is_field() || b.is_size()) => self.union(a.ty, b.ty),
            _ if b.is_field() && a.is_size() => self.union(a.ty, b.ty),
            _ => self.binary(Con::Join, a.ty, b.ty),
        }
    }

    /// The field over the dimensions of `shape` other than its mesh location.
    pub(crate) fn off_mesh(&mut self, shape: Ty) -> Ty {
        let node = self.get(shape);
        match self.constant_dims(node) {
            Some(dims) => self.dims(dims & !self.theory.mesh),
            None => self.unary(Con::OffMesh, shape),
        }
    }

    /// The field that reads one of this `shape` after a move.
    pub(crate) fn before(&mut self, step: Move, shape: Ty) -> Ty {
        let node = self.get(shape);
        match self.constant_dims(node) {
            Some(dims) => self.dims(step.before(dims)),
            None => self.unary(Con::Before(step), shape),
        }
    }

    pub(crate) fn view(&mut self, shape: Ty, view: &View) -> Ty {
        let shape = if view.off_mesh { self.off_mesh(shape) } else { shape };
        view.moves.0.iter().rev().fold(shape, |shape, &step| self.before(step, shape))
    }

    /// The shapes of a tuple's first member and of its rest.
    pub(crate) fn split(&mut self, shape: Ty) -> [Ty; 2] {
        let node = self.get(shape);
        if node.con() != Some(Con::Join) || !self.step() {
            return self.open(shape, Con::Members).unwrap_or([shape; 2]);
        }
        let [a, b] = deep(|| node.args.map(|arg| self.split(arg)));
        let [first, rest] = [0, 1].map(|part| self.join(a[part], b[part]));
        let members = self.binary(Con::Members, first, rest);
        self.forward(node.ty, members);
        [first, rest]
    }

    /// The normal form of `shape`. Terms from before `start` count as unknowns.
    pub(crate) fn spread(&mut self, shape: Ty, start: u32) -> Spread {
        self.walk((shape, None), start, DimSet::EMPTY, &mut Visited::default())
    }

    /// The normal form of the field over the dimensions of `shape`, except for the terms that are
    /// `visited` and those that can have only `ignored` dimensions.
    pub(crate) fn gather(
        &mut self,
        shape: Ty,
        start: u32,
        ignored: DimSet,
        visited: &mut Visited,
    ) -> Spread {
        self.walk((shape, Some(View::default())), start, ignored, visited)
    }

    fn walk(
        &mut self,
        root: (Ty, Option<View>),
        start: u32,
        ignored: DimSet,
        visited: &mut Visited,
    ) -> Spread {
        let mesh = self.theory.mesh;
        let mut spread =
            Spread { dims: root.1.as_ref().map(|_| DimSet::EMPTY), ..Spread::default() };
        let mut stack = vec![root];
        while let Some((shape, view)) = stack.pop().filter(|_| self.step()) {
            let node = self.get(shape);
            let view = view.or_else(|| node.is_field().then(View::default));
            if let Some(view) = &view {
                let known = spread.dims.unwrap_or_default();
                let dims = self.constant_dims(node);
                let seen =
                    dims.unwrap_or_default() & !if view.off_mesh { mesh } else { DimSet::EMPTY };
                let seen = view.moves.0.iter().rev().fold(seen, |dims, step| step.before(dims));
                spread.dims = Some(known | seen);
                if dims.is_some() {
                    continue;
                }
            }
            if !visited.insert((node.ty, view.clone())) {
                continue;
            }
            let con = node.con().filter(|_| node.level >= start || node.level == 0);
            match (con, view) {
                (Some(Con::OffMesh), _) if ignored | mesh == !DimSet::EMPTY => {}
                (Some(Con::OffMesh), Some(view)) => {
                    stack.push((node.args[0], Some(View { off_mesh: true, ..view })));
                }
                (Some(Con::Before(step)), Some(mut view)) => {
                    // Looking through one move twice shows what looking once does.
                    if !view.moves.ends_with(step) {
                        view.moves.push(step);
                    }
                    stack.push((node.args[0], Some(view)));
                }
                (Some(Con::Join), view) | (Some(Con::Union | Con::Members), view @ Some(_)) => {
                    stack.extend([(node.args[1], view.clone()), (node.args[0], view)]);
                }
                (_, Some(view)) => spread.viewed.push((node.ty, view)),
                (Some(Con::Uniform | Con::End), None) => {}
                (_, None) => spread.joined.push(node.ty),
            }
        }
        if spread.dims.is_some() {
            spread.joined.retain(|&shape| !self.get(shape).is_size());
        }
        // The whole of a field covers the part of it that is off the mesh.
        spread.viewed.sort_unstable();
        spread
            .viewed
            .dedup_by(|(shape, view), (whole, same)| shape == whole && view.moves == same.moves);
        // One unknown says as much as many, which would double with each level of calls.
        let mut has_unknown = false;
        spread.viewed.retain(|&(shape, _)| {
            self.get(shape).class() != Some(class::UNKNOWN_DIMS)
                || !std::mem::replace(&mut has_unknown, true)
        });
        spread.joined.sort_unstable();
        spread
    }

    /// `ty` with each shape in it that is not from before `start` in normal form.
    pub(crate) fn normalise(&mut self, ty: Ty, start: u32, done: &mut Substitution) -> Ty {
        let mut tuples = FxHashMap::default();
        self.rewrite(ty, start, done, &mut |types, node| {
            (node.is_field() || node.con() == Some(Con::Join))
                .then(|| types.normal(node.ty, start, &mut tuples))
        })
    }

    /// The variables that some term of the table takes for a set of dimensions.
    pub(crate) fn dimension_variables(&mut self) -> FxHashSet<Ty> {
        let (mut joins, mut stack) = (FxHashMap::default(), Vec::new());
        for ty in self.all() {
            let node = self.get(ty);
            let takes_dims = matches!(node.con(), Some(Con::Within(_)));
            if node.level > 0 && (takes_dims || self.joins_field(node, &mut joins)) {
                stack.extend(node.args);
            }
        }
        let (mut seen, mut variables) = (FxHashSet::default(), FxHashSet::default());
        while let Some(ty) = stack.pop() {
            let node = self.get(ty);
            match node.con() {
                _ if node.level == 0 || !seen.insert(node.ty) => {}
                Some(_) => stack.extend(node.args),
                None => variables.extend([node.ty]),
            }
        }
        variables
    }

    /// Whether `shape` is a field, or a join with one.
    fn joins_field(&mut self, shape: Node, joins: &mut FxHashMap<Ty, bool>) -> bool {
        if shape.con() != Some(Con::Join) {
            return shape.is_field();
        } else if let Some(&known) = joins.get(&shape.ty) {
            return known;
        }
        let operands = shape.args.map(|arg| self.get(arg));
        let is_field = deep(|| operands.into_iter().any(|node| self.joins_field(node, joins)));
        *joins.entry(shape.ty).or_insert(is_field)
    }

    /// Replaces a field's shape by its normal form, in place.
    pub(crate) fn flatten(&mut self, shape: Ty) {
        let node = self.get(shape);
        if self.constant_dims(node).is_none() && (node.is_field() || node.con() == Some(Con::Join))
        {
            let normal = self.normal(shape, 0, &mut FxHashMap::default());
            if self.get(normal).con().is_some() {
                self.forward(shape, normal);
            }
        }
    }

    /// The normal form of `shape`, as a term. `tuples` keeps equal members shared.
    fn normal(&mut self, shape: Ty, start: u32, tuples: &mut FxHashMap<Spread, Ty>) -> Ty {
        let spread = self.spread(shape, start);
        if let Some(&tuple) = tuples.get(&spread) {
            return tuple;
        }
        let mut normal = match spread.dims {
            Some(dims) => self.dims(dims),
            None if spread.joined.is_empty() => return shape,
            None => self.constant(Con::Uniform),
        };
        for (shape, view) in &spread.viewed {
            let viewed = self.view(*shape, view);
            normal = self.union(normal, viewed);
        }
        normal = spread.joined.iter().fold(normal, |normal, &shape| self.join(normal, shape));
        if spread.joined.iter().any(|&shape| self.get(shape).con() == Some(Con::Members)) {
            let [first, rest] =
                deep(|| self.split(normal).map(|part| self.normal(part, start, tuples)));
            normal = self.binary(Con::Members, first, rest);
            tuples.insert(spread, normal);
        }
        normal
    }

    /// `shape` with the unions since `start` worked out where their operands became constants.
    pub(crate) fn fold(&mut self, shape: Ty, start: u32, done: &mut Substitution) -> Ty {
        let node = self.get(shape);
        let Some(con) = node.con().filter(|_| node.level >= start && self.step()) else {
            return node.ty;
        };
        if let Some(&folded) = done.get(&node.ty) {
            return folded;
        }
        let [a, b] = deep(|| node.args.map(|arg| self.fold(arg, start, done)));
        let folded = match con {
            Con::Union => self.union(a, b),
            Con::Join => self.join(a, b),
            Con::OffMesh => self.off_mesh(a),
            Con::Before(step) => self.before(step, a),
            _ => self.binary(con, a, b),
        };
        done.insert(node.ty, folded);
        folded
    }

    pub(super) fn unify_shapes(&mut self, a: Node, b: Node) -> Outcome {
        let is = |con| a.con() == Some(con) || b.con() == Some(con);
        let is_free = |node: Node| node.class().is_some_and(|class| class.is_free());
        if is(Con::Uniform)
            && let Some(variable) = [a, b].into_iter().find(|&node| is_free(node))
        {
            return self
                .restrict(variable.ty, class::SIZE)
                .or_else(|_| Fault::Class.between(a.ty, b.ty));
        }
        if is_free(a) || is_free(b) {
            let (variable, value) = if is_free(a) { (a, b) } else { (b, a) };
            let is_set = value.is_field() || value.con() == Some(Con::Join);
            // A union may well hold itself: `D = D ∪ [K]` says that `D` has `K`.
            let holds = |node: &Node| node.ty == variable.ty;
            if !is_set || !self.variables(&[value.ty], variable.level).iter().any(holds) {
                return self.bind(a, b);
            }
        }
        if is(Con::End) {
            return Ok(());
        }
        deep(|| match (a.is_size(), b.is_size()) {
            (true, true) if a.class().is_some() || b.class().is_some() => {
                if is(Con::Uniform) {
                    Ok(())
                } else {
                    self.bind(a, b)
                }
            }
            (true, true) if !is(Con::Scalar) || is(Con::Uniform) || a.head == b.head => Ok(()),
            (true, false) if !b.is_field() => b.args.iter().try_for_each(|&b| self.unify(a.ty, b)),
            (false, true) if !a.is_field() => a.args.iter().try_for_each(|&a| self.unify(a, b.ty)),
            (true, _) | (_, true) => Fault::Clash.between(a.ty, b.ty),
            _ if is(Con::Members) => {
                let (a, b) = (self.split(a.ty), self.split(b.ty));
                (0..2).try_for_each(|part| self.unify(a[part], b[part]))
            }
            _ => self.unify_sets(a.ty, b.ty),
        })
    }

    fn unify_sets(&mut self, a: Ty, b: Ty) -> Outcome {
        let (x, y) = (self.spread(a, 0), self.spread(b, 0));
        if x == y {
            return Ok(());
        }
        let exceeds = |x: &Spread, y: &Spread| {
            y.known().is_some_and(|all| x.dims.unwrap_or_default() | all != all)
        };
        if exceeds(&x, &y) || exceeds(&y, &x) || x.known().and(y.known()).is_some() {
            return Fault::Clash.between(a, b);
        }
        for (spread, side) in [(x, 0), (y, 1)] {
            let decides = |types: &mut Types, &shape: &Ty| {
                let node = types.get(shape);
                node.is_size() || node.con() == Some(Con::Members)
            };
            if let Some(&member) = spread.joined.iter().find(|shape| decides(self, shape)) {
                let mut pair = [a, b];
                if !self.get(member).is_size() {
                    self.split(pair[side]);
                    let [a, b] = pair.map(|shape| self.get(shape));
                    return self.unify_shapes(a, b);
                }
                // A join of sizes alone is one size.
                if spread.joined.iter().all(|&shape| self.get(shape).is_size()) {
                    self.unify(member, pair[side])?;
                    pair[side] = member;
                    return self.unify(pair[0], pair[1]);
                }
            }
        }
        self.stuck.push([a, b]);
        Ok(())
    }
}
