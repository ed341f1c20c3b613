//! What the host needs to know to launch a kernel on a GPU.

use indexmap::IndexSet;

use crate::{Effect, Expr, Intrinsic, Kernel, Memory, Program, Stmt, statements};

impl Program {
    /// Whether running it can find a fault.
    pub fn can_fault(&self) -> bool {
        let mut all = self.functions().flat_map(|function| statements(&function.body));
        all.any(|stmt| matches!(stmt, Stmt::Do(Effect::NoteFault | Effect::GiveUp(_), _)))
    }

    /// Whether it has a neighbour table.
    pub fn has_tables(&self) -> bool {
        self.arrays.iter().any(|array| matches!(array.memory, Memory::Table(..)))
    }
}

impl Kernel {
    /// The values that its threads get from the host: the scalars, origins, strides and extents that
    /// they use.
    pub fn operands(&self) -> IndexSet<Expr> {
        let all = self.nests.iter().flat_map(|nest| statements(&nest.function.body));
        all.flat_map(Stmt::exprs)
            .flat_map(Expr::parts)
            .filter_map(Expr::operand_of_kernel)
            .collect()
    }

    /// A range and the length of its blocks for the levels, for a block's first axis and for its second.
    pub fn tilings(&self) -> [(Expr, i64); 3] {
        let (mut grid, single) =
            (self.grid.iter().rev(), (Intrinsic::Range.of([0, 1].map(Expr::Index)), 1));
        [self.strip.as_ref(), grid.next(), grid.next()]
            .map(|tiling| tiling.unwrap_or(&single).clone())
    }
}

impl Expr {
    /// The one of [`Kernel::operands`] that it reads itself, if any.
    pub fn operand_of_kernel(&self) -> Option<Expr> {
        match *self {
            Expr::Call(Intrinsic::Offset(array, axis), _) => {
                Some(Intrinsic::Stride(array, axis).of([]))
            }
            Expr::Scalar(..)
            | Expr::Call(Intrinsic::Origin(_) | Intrinsic::Extent(..) | Intrinsic::Stride(..), _) => {
                Some(self.clone())
            }
            _ => None,
        }
    }
}
