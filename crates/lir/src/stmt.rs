//! Statements, and the ways to go through them.

use itir::limits::deep;

use crate::{Access, ArrayId, Expr, VarId};

/// Statements that run in order. A variable is visible from its definition to the block's end.
pub type Block = Vec<Stmt>;

/// A step of a [`Function`](crate::Function).
#[derive(Clone, Debug, PartialEq)]
pub enum Stmt {
    /// Defines a variable that never changes.
    Let(VarId, Expr),
    /// Defines a variable that may change, with or without a first value. An array can only start
    /// as zeros, and a stream starts with the range of its loop.
    Declare(VarId, Option<Expr>),
    /// Sets a variable, an element of one, or one of the program's scalars. Vectorised, it leaves
    /// the inactive lanes as they are.
    Assign(Expr, Expr),
    /// The same where nothing reads the inactive lanes, so that they may change too.
    Overwrite(Expr, Expr),
    /// Stores a value. A streamed store may have several, for as many vectors in a row.
    Store(Box<Access>, Vec<Expr>),
    /// Runs a block if a scalar condition holds.
    If(Expr, Hint, Block),
    /// A loop over a range.
    For(Box<For>),
    /// Repeats a block until a `Break`.
    Loop(Block),
    /// Leaves the innermost `Loop` or `For`.
    Break,
    /// Leaves the function.
    Return,
    /// A faster version of the enclosing `For`, which takes over its index for a while.
    Advance {
        /// The index.
        index: VarId,
        /// It runs while the index is less than this.
        stop: VarId,
        /// How many vectors one step covers, or in scalar code how many points.
        vectors: i64,
        /// One step.
        body: Block,
    },
    /// Leaves the enclosing `Advance` before its step has stored anything. The general version then
    /// does that step again.
    Bail,
    /// Runs the first block where a vector fills a cache line, and otherwise the second.
    ByWidth([Block; 2]),
    /// Asks the runtime for something.
    Do(Effect, Vec<Expr>),
}

/// How often the condition of an `If` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    /// Nobody knows.
    None,
    /// Nearly always.
    Likely,
    /// Only on the way to an error, or at the edges of a domain.
    Rare,
}

/// A loop over a range.
#[derive(Clone, Debug, PartialEq)]
pub struct For {
    /// Its variable, of [`Type::Index`](crate::Type::Index).
    pub index: VarId,
    /// What it covers.
    pub range: Expr,
    /// With a step and an alignment, the index is the start of each piece of that length, and the
    /// first is rounded down to the alignment. Without them it takes each value in the range.
    pub pieces: Option<[Expr; 2]>,
    /// Whether it counts up.
    pub forward: bool,
    /// What its steps have to do with each other.
    pub role: Role,
    /// One step.
    pub body: Block,
}

/// What the passes may assume of a [`For`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Nothing.
    Plain,
    /// Its steps are independent, and should be the lanes of vectors.
    Lanes,
    /// Each step takes values from the one before, in the variables that are declared just before it.
    Scan,
}

/// What the runtime does for a [`Stmt::Do`]. Each names its operands in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Asks for the cache line at an address, which may be anywhere.
    Prefetch,
    /// Records a fault's number, unless that is zero, and its details. Vectors follow a mask.
    NoteFault,
    /// Fills a tile from an array, with zeros elsewhere, or writes it to one. It takes the tile, the
    /// array's address at column and level zero, the bytes between columns, the tile's first column
    /// and level, and the ranges of the columns and levels to copy.
    CopyTile {
        /// Whether the array is read.
        fills: bool,
    },
    /// Copies between two arrays that lie the other way round, with zeros where the source ends. For
    /// each it takes an address, the stride that is not 1, and the extents of columns and levels.
    /// Then come the columns and levels to copy, and whether to write past the cache.
    CopyTransposed {
        /// The array that is written.
        to: ArrayId,
        /// Whether levels are contiguous in it.
        inward: bool,
    },
    /// Fails the call unless some axes hold a range, or else all that some tables lead to from it.
    /// After the range comes one for each table, which holds the neighbours that count.
    Require(Vec<Need>, Vec<Hop>),
    /// Notes the memory that a temporary needs, for a condition and a range for each axis. It is
    /// empty unless the condition holds.
    Reserve(ArrayId),
    /// Gives a temporary its place and shape, from the same operands.
    LayOut(ArrayId),
    /// Runs the kernel with this index.
    Run(usize),
    /// Records the fault with this number, unless there is an earlier one.
    GiveUp(usize),
}

/// An axis that must hold some indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Need {
    /// The array.
    pub array: ArrayId,
    /// Its axis.
    pub axis: usize,
    /// Whether they are written.
    pub write: bool,
}

/// A step through a neighbour table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hop {
    /// The table.
    pub table: ArrayId,
    /// Whether -1 is a missing neighbour in it.
    pub skip: bool,
    /// A bit for each of its columns that is read; the last bit stands for all later ones too.
    pub slots: u64,
}

impl For {
    /// A loop over each index of a range, upwards.
    pub fn new(index: VarId, range: Expr, body: Block) -> For {
        For { index, range, pieces: None, forward: true, role: Role::Plain, body }
    }
}

impl From<For> for Stmt {
    fn from(repeat: For) -> Stmt {
        Stmt::For(repeat.into())
    }
}

impl Stmt {
    /// An `If` without a hint.
    pub fn when(condition: Expr, body: impl Into<Block>) -> Stmt {
        Stmt::If(condition, Hint::None, body.into())
    }

    /// The variable that it defines.
    pub(crate) fn defines(&self) -> Option<VarId> {
        match self {
            Stmt::Let(variable, _) | Stmt::Declare(variable, _) => Some(*variable),
            _ => None,
        }
    }

    /// Its own expressions, without those of its blocks.
    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Stmt::Let(_, a) | Stmt::Declare(_, Some(a)) | Stmt::If(a, ..) => vec![a],
            Stmt::Assign(a, b) | Stmt::Overwrite(a, b) => vec![a, b],
            Stmt::Store(access, values) => access.exprs().chain(values).collect(),
            Stmt::For(it) => [&it.range].into_iter().chain(it.pieces.iter().flatten()).collect(),
            Stmt::Do(_, operands) => operands.iter().collect(),
            _ => Vec::new(),
        }
    }

    pub(crate) fn for_each_expr(&mut self, mut visit: impl FnMut(&mut Expr)) {
        match self {
            Stmt::Let(_, a) | Stmt::Declare(_, Some(a)) | Stmt::If(a, ..) => visit(a),
            Stmt::Assign(a, b) | Stmt::Overwrite(a, b) => [a, b].into_iter().for_each(visit),
            Stmt::Store(access, values) => access.exprs_mut().chain(values).for_each(visit),
            Stmt::For(it) => {
                [&mut it.range].into_iter().chain(it.pieces.iter_mut().flatten()).for_each(visit);
            }
            Stmt::Do(_, operands) => operands.iter_mut().for_each(visit),
            _ => {}
        }
    }

    /// The blocks directly in it.
    pub fn blocks(&self) -> &[Block] {
        match self {
            Stmt::If(.., body) | Stmt::Loop(body) | Stmt::Advance { body, .. } => {
                std::slice::from_ref(body)
            }
            Stmt::For(it) => std::slice::from_ref(&it.body),
            Stmt::ByWidth(both) => both,
            _ => &[],
        }
    }

    /// The same, to be changed.
    pub fn blocks_mut(&mut self) -> &mut [Block] {
        match self {
            Stmt::If(.., body) | Stmt::Loop(body) | Stmt::Advance { body, .. } => {
                std::slice::from_mut(body)
            }
            Stmt::For(it) => std::slice::from_mut(&mut it.body),
            Stmt::ByWidth(both) => both,
            _ => &mut [],
        }
    }

    /// Lets `visit` change it and each statement in it, outer ones first.
    pub fn walk(&mut self, visit: &mut impl FnMut(&mut Stmt)) {
        visit(self);
        self.blocks_mut().iter_mut().flatten().for_each(|inner| deep(|| inner.walk(visit)));
    }

    /// Lets `rule` change each expression in it and in its blocks, operands first.
    pub(crate) fn rewrite(&mut self, rule: &mut impl FnMut(&mut Expr)) {
        self.walk(&mut |stmt| stmt.for_each_expr(|expr| expr.rewrite(rule)));
    }

    /// Lets `visit` change each load and store in it and in its blocks.
    pub(crate) fn for_each_access(&mut self, mut visit: impl FnMut(&mut Access)) {
        self.walk(&mut |stmt| {
            stmt.for_each_expr(|expr| {
                expr.rewrite(&mut |part| {
                    if let Expr::Load(access) = part {
                        visit(access);
                    }
                });
            });
            if let Stmt::Store(access, _) = stmt {
                visit(access);
            }
        });
    }
}

/// Each statement of a block and of the blocks in it, in the order of the text.
pub fn statements(block: &[Stmt]) -> impl Iterator<Item = &Stmt> {
    let mut pending = vec![block.iter()];
    std::iter::from_fn(move || {
        loop {
            if let Some(stmt) = pending.last_mut()?.next() {
                pending.extend(stmt.blocks().iter().rev().map(|block| block.iter()));
                return Some(stmt);
            }
            pending.pop();
        }
    })
}
