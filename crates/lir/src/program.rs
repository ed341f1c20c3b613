//! A program: its arrays, the host's functions, and the kernels that those run.

use std::collections::BTreeSet;
use std::ops::Index;

use itir::arguments::Signature;
use itir::{Dtype, Name, index_type};

use crate::{Access, Block, Expr, Machine, Stmt, Target, Type, statements};

index_type! {
    /// An entry of [`Program::arrays`].
    pub struct ArrayId;
    /// An entry of [`Program::scalars`].
    pub struct ScalarId;
    /// An entry of [`Function::variables`].
    pub struct VarId;
}

/// All that one call does.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    /// What it is called with.
    pub signature: Signature,
    /// What runs its kernels.
    pub target: Target,
    /// What it is tuned for.
    pub machine: Machine,
    /// Whether its floats must be the interpreter's, bit for bit.
    pub strict_fp: bool,
    /// Whether it takes no output to overlap another argument.
    pub disjoint: bool,
    /// The arguments that are arrays, and the temporaries.
    pub arrays: Vec<Array>,
    /// The values that the host computes and that kernels read.
    pub scalars: Vec<(Name, Dtype)>,
    /// The errors that only running can find. A fault's number counts from 1.
    pub faults: Vec<FaultSite>,
    /// Computes the scalars, checks the arguments and measures the temporaries. It writes no array.
    pub check: Function,
    /// Runs the kernels, once `check` has passed.
    pub run: Function,
    /// The passes over memory.
    pub kernels: Vec<Kernel>,
}

/// A strided array.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// What errors call it.
    pub name: Name,
    /// Its elements in memory. An array of `bool` has `uint8`, where all but zero are true.
    pub element: Dtype,
    /// The name of each axis.
    pub axes: Vec<Name>,
    /// The axis whose stride is one element.
    pub unit_axis: Option<usize>,
    /// Where it lies.
    pub memory: Memory,
}

/// Whose memory an [`Array`] is. Temporaries that are never live together share a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// The argument at this index of the signature, which the program only reads.
    Input(usize),
    /// The same, and the program writes it.
    Output(usize),
    /// The same for a neighbour table, and the length of its rows. Outside it, a load gives -1.
    Table(usize, u32),
    /// A temporary for a whole field, in this slot.
    Field(usize),
    /// A temporary for the current block, in this slot of each thread's own.
    Buffer(usize),
}

/// An error that only running can find.
#[derive(Clone, Debug, PartialEq)]
pub struct FaultSite {
    /// Such as `E0406`.
    pub code: &'static str,
    /// The message, in pieces that the fault's details go between.
    pub pieces: Vec<String>,
}

/// One pass over memory: threads take the blocks of a grid, and run all nests on each.
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    /// A range and the length of its blocks for each axis of the grid, outermost first. On a GPU a
    /// thread takes one point of a block.
    pub grid: Vec<(Expr, i64)>,
    /// The ranges of levels that its nests cover, from which a profile counts its bytes.
    pub levels: Vec<Expr>,
    /// On a GPU, a range of levels and how many of them a thread takes.
    pub strip: Option<(Expr, i64)>,
    /// Lays out the buffers for a block. It has no variables.
    pub setup: Block,
    /// The arrays that it reads.
    pub read: BTreeSet<ArrayId>,
    /// The arrays that it writes.
    pub written: BTreeSet<ArrayId>,
    /// The loop nests, in order.
    pub nests: Vec<Nest>,
}

/// Nested loops over the points of a block, with what the scheduler knows about them.
#[derive(Clone, Debug, PartialEq)]
pub struct Nest {
    /// The arrays that it stores, and the place of that in the source.
    pub target: String,
    /// Says what it computes, in the source's names.
    pub summary: String,
    /// Its code. The loops form a chain, and only the innermost holds branches and stores.
    pub function: Function,
    /// How many operations it had before any pass.
    pub operations: usize,
    /// The range of the loop with [`Role::Lanes`](crate::Role::Lanes), if there is one.
    pub lanes: Option<Expr>,
    /// The most steps that this loop can take, if its bounds show that.
    pub most_lanes: Option<i64>,
    /// Whether the pass `choose` has found that vectors pay for that loop.
    pub has_vectors: bool,
    /// Whether that loop runs along a column, and so takes few steps.
    pub has_short_rows: bool,
    /// The range of the loop over rows in all blocks together.
    pub all_rows: Option<Expr>,
    /// Whether it stores in the middle of a step, so that no step can be done again.
    pub updates_in_place: bool,
    /// Whether it only copies an array to one that lies the other way round.
    pub is_transposed_copy: bool,
}

/// Statements with their variables.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    /// By [`VarId::index`].
    pub variables: Vec<Variable>,
    /// The statements.
    pub body: Block,
    /// The bytes of its widest lane. All its vectors have as many lanes as that one fits into a
    /// register. It is `None` in scalar code.
    pub lane_bytes: Option<usize>,
}

/// A variable of a [`Function`].
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// What the source calls it. It may be empty, and need not be unique.
    pub name: Name,
    /// Its type, or that of its elements.
    pub ty: Type,
    /// How many such values it holds.
    pub kind: Kind,
    /// The variable that a pass copied it from, or else itself.
    pub original: VarId,
    /// Whether it is zero in all but rare runs, as a record of faults is.
    pub is_usually_zero: bool,
}

/// What a [`Variable`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// One value.
    Single,
    /// This many values. In an array of vectors, the length and the index count lanes.
    Array(i64),
    /// The vectors of an output's cache line, until the line is complete.
    Stream(ArrayId),
}

impl Program {
    /// The nests of all kernels.
    pub fn nests(&self) -> impl Iterator<Item = &Nest> {
        self.kernels.iter().flat_map(|kernel| &kernel.nests)
    }

    /// The host's two functions, then the nests'.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        [&self.check, &self.run].into_iter().chain(self.nests().map(|nest| &nest.function))
    }
}

impl Memory {
    /// Its index in the signature, unless it is a temporary.
    pub fn argument(self) -> Option<usize> {
        match self {
            Memory::Input(index) | Memory::Output(index) | Memory::Table(index, _) => Some(index),
            Memory::Field(_) | Memory::Buffer(_) => None,
        }
    }
}

impl Function {
    /// Adds a variable that holds one value.
    pub fn variable(&mut self, name: &str, ty: Type) -> VarId {
        let (original, kind) = (VarId::new(self.variables.len()), Kind::Single);
        self.variables.push(Variable {
            name: name.into(),
            ty,
            kind,
            original,
            is_usually_zero: false,
        });
        original
    }

    /// Adds a variable like another, with the same [original](Variable::original).
    pub(crate) fn copy(&mut self, variable: VarId) -> VarId {
        self.variables.push(self[variable].clone());
        VarId::new(self.variables.len() - 1)
    }

    /// Each load in it.
    pub fn loads(&self) -> impl Iterator<Item = &Access> {
        statements(&self.body).flat_map(Stmt::exprs).flat_map(Expr::parts).filter_map(Expr::as_load)
    }

    /// Each store in it.
    pub fn stores(&self) -> impl Iterator<Item = &Access> {
        statements(&self.body).filter_map(|stmt| match stmt {
            Stmt::Store(access, _) => Some(&**access),
            _ => None,
        })
    }
}

impl ArrayId {
    /// The array at this index.
    pub fn at(index: usize) -> Self {
        ArrayId::new(index)
    }
}

impl ScalarId {
    /// The scalar at this index.
    pub fn at(index: usize) -> Self {
        ScalarId::new(index)
    }
}

impl Index<ArrayId> for Program {
    type Output = Array;

    fn index(&self, array: ArrayId) -> &Array {
        &self.arrays[array.index()]
    }
}

impl Index<VarId> for Function {
    type Output = Variable;

    fn index(&self, variable: VarId) -> &Variable {
        &self.variables[variable.index()]
    }
}
