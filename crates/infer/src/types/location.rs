//! Where an iterator stands, and where its field is defined.
//!
//! A location is a mesh location, which a connectivity replaces, and the moves between other
//! dimensions that led to it from some unknown start. Every move has an inverse, so an equation
//! between two sequences of moves is solved for the start of either.

use smallvec::SmallVec;

use super::{Con, Dim, DimSet, Node, Types};
use crate::table::{Fault, Outcome, Ty};

/// A shift that trades one dimension of a position for another, as a staggered one does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Move {
    pub(crate) from: Dim,
    pub(crate) to: Dim,
}

impl Move {
    fn inverse(self) -> Move {
        Move { from: self.to, to: self.from }
    }

    fn commutes_with(self, other: Move) -> bool {
        let ends = |step: Move| DimSet::from_iter([step.from, step.to]);
        ends(self) & ends(other) == DimSet::EMPTY
    }

    /// The dimensions that a position needs before this move, to have `dims` after it.
    pub(super) fn before(self, dims: DimSet) -> DimSet {
        if dims.contains(self.to) { dims & !DimSet::from(self.to) | self.from.into() } else { dims }
    }
}

/// Moves in the order that they are made, in a normal form.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Moves(pub(crate) SmallVec<[Move; 4]>);

impl Moves {
    /// Appends `step`, which undoes its inverse and sorts among the moves that it commutes with.
    pub(super) fn push(&mut self, step: Move) {
        let free = self.0.iter().rposition(|&other| !step.commutes_with(other));
        match free {
            Some(last) if self.0[last] == step.inverse() => drop(self.0.remove(last)),
            _ => {
                let free = free.map_or(0, |last| last + 1);
                let later = self.0[free..].iter().position(|&other| other > step);
                self.0.insert(later.map_or(self.0.len(), |later| free + later), step);
            }
        }
    }

    /// Whether `step` is among the moves that could be made last.
    pub(super) fn ends_with(&self, step: Move) -> bool {
        self.0.iter().rfind(|&&other| !step.commutes_with(other)) == Some(&step)
    }

    fn then(mut self, later: &Moves) -> Moves {
        later.0.iter().for_each(|&step| self.push(step));
        self
    }

    fn inverse(&self) -> Moves {
        Moves::default().then(&Moves(self.0.iter().rev().map(|step| step.inverse()).collect()))
    }
}

impl Types {
    pub(crate) fn on_mesh(&mut self, dim: Dim, moves: Ty) -> Ty {
        let mesh = self.constant(Con::Mesh(dim));
        self.binary(Con::Location, mesh, moves)
    }

    /// The mesh location and the moves. A variable stands for both.
    pub(crate) fn location(&mut self, location: Ty) -> [Node; 2] {
        let node = self.get(location);
        if node.con() == Some(Con::Location) {
            node.args.map(|arg| self.get(arg))
        } else {
            [node; 2]
        }
    }

    /// The moves from one location to another, if both are known to have the same start.
    pub(crate) fn moves_between(&mut self, from: Node, to: Node) -> Option<Moves> {
        let ((start, from), (other_start, to)) = (self.moves(from), self.moves(to));
        (start.ty == other_start.ty).then(|| from.inverse().then(&to))
    }

    /// The variable that some moves start from, and the moves.
    pub(crate) fn moves(&mut self, mut node: Node) -> (Node, Moves) {
        let mut moves = Moves::default();
        while let Some(Con::Moved(step)) = node.con() {
            self.step();
            moves.0.push(step);
            node = self.get(node.args[0]);
        }
        moves.0.reverse();
        (node, Moves::default().then(&moves))
    }

    pub(super) fn unify_moves(&mut self, a: Node, b: Node) -> Outcome {
        let ((x, after_x), (y, after_y)) = (self.moves(a), self.moves(b));
        let difference = after_y.then(&after_x.inverse());
        if x.ty == y.ty {
            return if difference.0.is_empty() { Ok(()) } else { Fault::Clash.between(a.ty, b.ty) };
        }
        let value = difference.0.iter().fold(y.ty, |ty, &step| self.unary(Con::Moved(step), ty));
        let value = self.get(value);
        self.bind(x, value)
    }
}
