//! Iterators: shifts, reads and `lift`.
//!
//! A lifted stencil is evaluated once, at the end of the path that all its arguments share, and its
//! iterator then moves like any other. That is right for every step that commutes with the
//! remaining paths of the arguments, as a shift along `I` does with one along `J`. Any other step
//! is applied to the arguments, and the stencil is evaluated again.

use std::rc::Rc;

use itir::limits::deep;
use itir::{BinaryOp, Builtin, OffsetMeaning, Scalar};
use rustc_hash::FxHashSet;

use super::trail::Trail;
use super::value::{Element, Form, Value, Values};
use super::{Inliner, Outcome};
use crate::graph::{
    DimId, DimSet, Distance, Graph, LoopId, Node, NodeId, Path, Step, TableId, distances,
};

/// An iterator: a field, and the way from the ambient position to where it is read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Cursor {
    pub(super) field: Value,
    trail: Trail,
    /// What must hold at the end of the trail for the iterator to be valid.
    guard: Option<NodeId>,
    source: Source,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Source {
    /// It goes over a plain field, so any step just extends the trail.
    Field,
    /// The field is the stencil of these iterators, which start where the trail ends.
    /// `scans` are those that its evaluation has made.
    Lifted { stencil: Value, arguments: Rc<[Value]>, paths: Footprint, scans: Rc<[LoopId]> },
    /// It was shifted to a neighbour outside its table's row, and stays invalid.
    Lost,
}

/// What the paths of a lifted stencil's arguments do, which decides what commutes with them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Footprint {
    translated: DimSet,
    /// The dimensions that a step leaves or enters.
    exchanged: DimSet,
    /// Whether something refers to the ambient position, so that the trail must stay empty.
    anchored: bool,
}

/// The trail that some iterators share, the iterators relative to its end, and the footprint of
/// their remaining paths.
type CommonTrail = (Trail, Rc<[Value]>, Footprint);

impl Footprint {
    const ANCHORED: Footprint =
        Footprint { translated: DimSet::EMPTY, exchanged: DimSet::EMPTY, anchored: true };

    fn of(step: Step, graph: &Graph) -> Footprint {
        let anchored = distances(&[step]).any(|distance| !graph.facts(distance).scalar);
        let (from, to) = graph.ends(step);
        let dims = from.into_iter().chain([to]).collect();
        match step {
            Step::Move { .. } if from == Some(to) => {
                Footprint { translated: dims, exchanged: DimSet::EMPTY, anchored }
            }
            _ => Footprint { translated: DimSet::EMPTY, exchanged: dims, anchored },
        }
    }

    fn add(&mut self, other: Footprint) {
        self.translated |= other.translated;
        self.exchanged |= other.exchanged;
        self.anchored |= other.anchored;
    }

    fn commutes_with(self, step: Footprint) -> bool {
        let clash = (self.exchanged & (step.translated | step.exchanged))
            | (self.translated & step.exchanged);
        !self.anchored && clash.is_empty()
    }
}

impl Cursor {
    pub(super) fn is_lifted(&self) -> bool {
        matches!(self.source, Source::Lifted { .. })
    }

    fn footprint(&self) -> Footprint {
        match self.source {
            Source::Field => Footprint::default(),
            Source::Lifted { paths, .. } => paths,
            Source::Lost => Footprint::ANCHORED,
        }
    }
}

impl Inliner<'_> {
    /// The iterator over `field` that stands at the ambient position.
    pub(super) fn iterate(&mut self, field: Value) -> Value {
        self.intern(Form::Cursor(Cursor { field, trail: None, guard: None, source: Source::Field }))
    }

    pub(super) fn deref(&mut self, iterator: Value) -> Outcome {
        let Cursor { field, trail, .. } = self.cursor(iterator)?;
        self.moved(field, trail)
    }

    /// Evaluates `can_deref`. The result is a condition on each point, even if it always holds.
    /// Inside a lifted stencil it never counts as a plain test for neighbours, because the stencil
    /// cannot know which tables its iterator will go through.
    pub(super) fn can_deref(&mut self, iterator: Value) -> Outcome {
        Ok(Value::Node(match self.validity(iterator)? {
            Some(validity) if !self.graph.facts(validity).scalar && !self.lifting => validity,
            other => {
                let always = self.graph.per_point(true);
                self.both(Some(always), other).unwrap_or(always)
            }
        }))
    }

    /// `value` as seen from the end of `trail`.
    pub(super) fn moved(&mut self, value: Value, trail: Trail) -> Outcome {
        if trail.is_none() {
            return Ok(value);
        }
        let path = self.trails.path(trail);
        self.zip(value, value, &mut |this, _, leaf, _| match leaf {
            Value::Node(node) if !this.graph.facts(node).open.is_empty() => {
                let message = "a field that depends on the state of a loop is read at an offset";
                Err(this.error("E0303", message).into())
            }
            Value::Node(node) => {
                this.spend(path.len())?;
                Ok(this.read_at(node, &path).into())
            }
            _ if let Form::Array(..) | Form::Version(..) = this.form(leaf) => {
                this.moved_array(leaf, &path)
            }
            Value::Interned(_) => Ok(this.intern(Form::Moved(leaf, trail))),
        })
    }

    /// An iterator's field and its path; `None` if absolute shifts along `axes` would not read that
    /// field, because they are applied to the arguments of a lifted stencil.
    pub(super) fn field_and_path(
        &self,
        iterator: Value,
        axes: DimSet,
    ) -> Outcome<Option<(Value, Path)>> {
        let cursor = self.cursor(iterator)?;
        let jumps = Footprint { exchanged: axes, ..Footprint::default() };
        let commutes = !cursor.is_lifted() || cursor.footprint().commutes_with(jumps);
        Ok(commutes.then(|| (cursor.field, self.trails.path(cursor.trail)[..].into())))
    }

    /// The value of `node` at the end of `path`. The result depends on every run-time offset in the
    /// path, even on one along a dimension that the node lacks.
    fn read_at(&mut self, node: NodeId, path: &[Step]) -> NodeId {
        let there = self.graph.at(node, path);
        let used = self.graph.operands(there);
        let is_shifted = matches!(self.graph[there], Node::At(..)) && there != node;
        let idle = distances(path).filter(|by| !(is_shifted && used[1..].contains(by)));
        match self.dependence(idle) {
            Some(always) => {
                let zero = self.graph.constant(Scalar::zero(self.graph.dtype(node)));
                self.graph.select(always, there, zero)
            }
            None => there,
        }
    }

    /// A condition that always holds, and depends on the run-time offsets among these distances.
    fn dependence(&mut self, distances: impl Iterator<Item = NodeId>) -> Option<NodeId> {
        distances.fold(None, |all, by| {
            let per_point = !self.graph.facts(by).scalar;
            let same = per_point.then(|| self.graph.binary(BinaryOp::Eq, by, by));
            self.both(all, same)
        })
    }

    pub(super) fn shift(&mut self, offsets: &[Value], mut iterator: Value) -> Outcome {
        for pair in offsets.chunks(2) {
            let &[offset, amount] = pair else {
                return self.refuse("each offset of a `shift` needs a distance or a neighbour");
            };
            let shift = self.shift_by(offset, self.node(amount)?)?;
            iterator = self.apply(shift, &[iterator])?;
        }
        Ok(iterator)
    }

    pub(super) fn neighbors(&mut self, offset: Value, iterator: Value) -> Outcome {
        let table = self.table(offset)?;
        let elements = (0..self.graph[table].length).map(|slot| {
            let neighbor = self.apply_step(Step::Neighbor { table, slot }, iterator)?;
            let value = self.builtin(Builtin::Deref, &[neighbor])?;
            let present = if self.graph[table].skip { self.validity(neighbor)? } else { None };
            Ok(Element { value, present })
        });
        let list = Form::List(elements.collect::<Outcome<_>>()?);
        Ok(self.intern(list))
    }

    pub(super) fn lift(&mut self, stencil: Value, iterators: &[Value]) -> Outcome {
        self.lift_again(stencil, iterators, &[])
    }

    /// As `lift`. The new scans belong to the same applications as the `earlier` ones, in turn.
    fn lift_again(&mut self, stencil: Value, iterators: &[Value], earlier: &[LoopId]) -> Outcome {
        let anchored = || (None, iterators.into(), Footprint::ANCHORED);
        let (mut trail, mut arguments, mut paths) =
            self.split_common_trail(stencil, iterators)?.unwrap_or_else(anchored);
        let outer = std::mem::replace(&mut self.lifting, true);
        let before = self.scans.len();
        let mut field = self.apply(stencil, &arguments)?;
        // A scan runs along the column of its caller, wherever its iterators have jumped to.
        if self.scans.len() > before && self.jumps_along_column(trail)? {
            self.scans.truncate(before);
            (trail, arguments, paths) = anchored();
            field = self.apply(stencil, &arguments)?;
        }
        let scans: Rc<[LoopId]> = self.scans[before..].into();
        for (&copy, first) in scans.iter().zip(earlier).filter(|_| scans.len() == earlier.len()) {
            self.originals.insert(copy, *self.originals.get(first).unwrap_or(first));
        }
        self.lifting = outer;
        let mut guard = None;
        for &argument in arguments.iter() {
            let validity = self.validity(argument)?;
            guard = self.both(guard, validity);
        }
        if let Some(guard) = guard {
            let zeros = self.missing(field)?;
            field = self.select(guard, field, zeros)?;
        }
        let source = Source::Lifted { stencil, arguments, paths, scans };
        Ok(self.intern(Form::Cursor(Cursor { field, trail, guard, source })))
    }

    /// Whether a trail changes the level other than by the same distance everywhere.
    fn jumps_along_column(&mut self, trail: Trail) -> Outcome<bool> {
        let axis = self.dim(&self.column_axis.clone())?;
        let mut steps =
            self.trails.path(trail).to_vec().into_iter().map(|it| Footprint::of(it, &self.graph));
        Ok(steps
            .any(|it| it.exchanged.contains(axis) || it.anchored && it.translated.contains(axis)))
    }

    /// Moves an iterator by one step. `None` stands for a neighbour outside the table's row, which
    /// makes the iterator invalid.
    pub(super) fn step(&mut self, iterator: Value, step: Option<Step>) -> Outcome {
        let mut cursor = self.cursor(iterator)?;
        match (step, &cursor.source) {
            (_, Source::Lost) => {}
            (None, _) => {
                let (field, never) = (self.missing(cursor.field)?, self.graph.constant(false));
                cursor = Cursor { field, trail: None, guard: Some(never), source: Source::Lost };
            }
            (Some(step), Source::Lifted { stencil, arguments, paths, scans })
                if !paths.commutes_with(Footprint::of(step, &self.graph)) =>
            {
                let moved = arguments.iter().map(|&argument| {
                    let argument = self.starting_with(cursor.trail, argument)?;
                    self.apply_step(step, argument)
                });
                let moved = moved.collect::<Outcome<Values>>()?;
                return self.lift_again(*stencil, &moved, scans);
            }
            (Some(step), _) => cursor.trail = self.trails.push(cursor.trail, step),
        }
        Ok(self.intern(Form::Cursor(cursor)))
    }

    /// Whether a stencil depends on the ambient position along `dim`, through a value that it has
    /// captured or through the way that one of its iterators was made.
    pub(super) fn captures_position(
        &mut self,
        dim: DimId,
        captured: &[Value],
        iterators: &[Value],
    ) -> Outcome<bool> {
        let captured = captured.iter().map(|&value| (value, true));
        let mut pending: Vec<_> = captured.chain(iterators.iter().map(|&it| (it, false))).collect();
        let mut seen = FxHashSet::default();
        while let Some(item @ (value, is_held)) = pending.pop() {
            if !self.is_positional(value) || !seen.insert(item) {
                continue;
            }
            self.spend(1)?;
            match self.form(value) {
                Form::Node(node) if self.graph.facts(node).dims.contains(dim) => return Ok(true),
                Form::Slots(field) if self.fields[field.index()].dims().contains(dim) => {
                    return Ok(true);
                }
                Form::Cursor(cursor) => {
                    pending.extend(
                        distances(&self.trails.path(cursor.trail)).map(|by| (by.into(), true)),
                    );
                    if is_held {
                        pending.push((self.deref(value)?, true));
                    } else if let Source::Lifted { stencil, arguments, paths, .. } = cursor.source
                        && paths.anchored
                    {
                        pending.extend(
                            arguments.iter().map(|&it| (it, false)).chain([(stencil, true)]),
                        );
                    }
                }
                form => pending.extend(form.parts().into_iter().map(|part| (part, is_held))),
            }
        }
        Ok(false)
    }

    /// The table that an offset names.
    pub(super) fn table(&self, offset: Value) -> Outcome<TableId> {
        match self.form(offset) {
            Form::Offset(tag) => match self.tables.get(&tag) {
                Some(&table) => Ok(table),
                None => self.refuse(format!("no connectivity `{tag}` is declared")),
            },
            _ => self.unexpected("a connectivity", offset),
        }
    }

    /// The conjunction of two conditions that may be absent.
    pub(super) fn both(&mut self, a: Option<NodeId>, b: Option<NodeId>) -> Option<NodeId> {
        a.into_iter().chain(b).reduce(|a, b| self.graph.binary(BinaryOp::And, a, b))
    }

    /// Splits the arguments of a lifted stencil into the trail that they share and iterators that
    /// start from there; `None` if the stencil or the rest of a path needs the ambient position.
    fn split_common_trail(
        &mut self,
        stencil: Value,
        iterators: &[Value],
    ) -> Outcome<Option<CommonTrail>> {
        let cursor = |&iterator| match self.form(iterator) {
            Form::Cursor(cursor) if !cursor.footprint().anchored => Some(cursor),
            _ => None,
        };
        let cursors: Option<Vec<Cursor>> = iterators.iter().map(cursor).collect();
        let Some(mut cursors) = cursors.filter(|_| !self.is_positional(stencil)) else {
            return Ok(None);
        };
        let mut shared = cursors.first().and_then(|cursor| cursor.trail);
        let mut footprint = Footprint::default();
        if cursors.iter().all(|cursor| cursor.trail == shared) {
            cursors.iter_mut().for_each(|cursor| cursor.trail = None);
        } else {
            let paths: Vec<_> = cursors.iter().map(|c| self.trails.path(c.trail)).collect();
            self.spend(paths.iter().map(|path| path.len()).sum())?;
            let agree = |index: &usize| paths.iter().all(|p| p.get(*index) == paths[0].get(*index));
            let common = (0..paths[0].len()).take_while(agree).count();
            shared = self.trails.extend(None, &paths[0][..common]);
            for (cursor, path) in cursors.iter_mut().zip(&paths) {
                cursor.trail = self.trails.extend(None, &path[common..]);
                path[common..].iter().for_each(|&s| footprint.add(Footprint::of(s, &self.graph)));
            }
        }
        cursors.iter().for_each(|cursor| footprint.add(cursor.footprint()));
        if footprint.anchored {
            return Ok(None);
        }
        let arguments = cursors.into_iter().map(|cursor| self.intern(Form::Cursor(cursor)));
        Ok(Some((shared, arguments.collect(), footprint)))
    }

    /// The iterator that follows `trail` before its own.
    fn starting_with(&mut self, trail: Trail, iterator: Value) -> Outcome {
        if trail.is_none() {
            return Ok(iterator);
        }
        let cursor = self.cursor(iterator)?;
        let trail = self.trails.extend(trail, &self.trails.path(cursor.trail));
        Ok(self.intern(Form::Cursor(Cursor { trail, ..cursor })))
    }

    /// The function that one pair of a `shift`'s arguments stands for.
    fn shift_by(&mut self, offset: Value, amount: NodeId) -> Outcome {
        let (from, to) = match self.form(offset) {
            Form::Translation(from, to) => (from, to),
            Form::Axis(name) => {
                let jump = Step::Jump { to: self.dim(&name)?, index: self.int64(amount) };
                return Ok(self.intern(Form::Shift(Some(jump))));
            }
            Form::Offset(tag) => match self.module.grid.offset(&tag) {
                None => (tag.clone(), tag),
                Some(OffsetMeaning::Along(dimension)) => (dimension.clone(), dimension.clone()),
                Some(_) => return self.shift_to_neighbor(self.table(offset)?, amount),
            },
            _ => return self.unexpected("an offset", offset),
        };
        let (from, to) = (self.dim(&from)?, self.dim(&to)?);
        let by = match self.integer(amount).map(i32::try_from) {
            Some(Ok(distance)) => Distance::Static(distance),
            _ => Distance::Dynamic(self.int64(amount)),
        };
        Ok(self.intern(Form::Shift(Some(Step::Move { from, to, by }))))
    }

    fn shift_to_neighbor(&mut self, table: TableId, number: NodeId) -> Outcome {
        let outside = self.intern(Form::Shift(None));
        let length = self.graph[table].length as usize;
        self.switch(number, length, outside, |this, slot| {
            this.intern(Form::Shift(Some(Step::Neighbor { table, slot: slot as u32 })))
        })
    }

    fn apply_step(&mut self, step: Step, iterator: Value) -> Outcome {
        let shift = self.intern(Form::Shift(Some(step)));
        self.apply(shift, &[iterator])
    }

    /// The condition that an iterator has met no missing neighbour; `None` if that does not depend
    /// on any data.
    fn validity(&mut self, iterator: Value) -> Outcome<Option<NodeId>> {
        if let Form::Choice(condition, a, b) = self.form(iterator) {
            if let Some(&known) = self.validities.get(&iterator) {
                return Ok(known);
            }
            let (a, b) = deep(|| Outcome::Ok((self.validity(a)?, self.validity(b)?)))?;
            let always = self.graph.constant(true);
            let [x, y] = [a, b].map(|validity| validity.unwrap_or(always));
            let validity = if a == b { a } else { Some(self.graph.select(condition, x, y)) };
            return Ok(*self.validities.entry(iterator).or_insert(validity));
        }
        let Cursor { trail, guard, .. } = self.cursor(iterator)?;
        let path = self.trails.path(trail);
        let offsets = self.dependence(distances(&path));
        if let Some(guard) = guard {
            let valid = self.graph.at(guard, &path);
            return Ok(self.both(Some(valid), offsets));
        }
        // `At` already gives false beyond a missing neighbour, so it is enough to test the last
        // table that can have one.
        let last = path.iter().enumerate().rev().find_map(|(index, &step)| match step {
            Step::Neighbor { table, slot } if self.graph[table].skip => Some((index, table, slot)),
            _ => None,
        });
        let valid = last.map(|(index, table, slot)| {
            let present = self.graph.has_neighbor(table, slot);
            self.graph.at(present, &path[..index])
        });
        Ok(self.both(valid, offsets))
    }

    /// What an invalid iterator over `field` gives.
    fn missing(&mut self, field: Value) -> Outcome {
        self.map_nodes(field, |graph, node| graph.missing(graph.dtype(node)))
    }

    fn cursor(&self, iterator: Value) -> Outcome<Cursor> {
        match self.form(iterator) {
            Form::Cursor(cursor) => Ok(cursor),
            _ => self.unexpected("an iterator", iterator),
        }
    }
}
