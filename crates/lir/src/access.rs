//! Where a load or a store goes, and why that is inside its array.

use itir::{BinaryOp, Dtype};

use crate::{Array, ArrayId, Expr, Intrinsic, VarId};

/// An element of an array, or one in each lane.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The array.
    pub array: ArrayId,
    /// The array's [element](Array::element).
    pub element: Dtype,
    /// The address to which each subscript adds its offset. It starts as the array's origin.
    pub base: Expr,
    /// One for each axis.
    pub subscripts: Vec<Subscript>,
    /// The instructions that it takes.
    pub form: Form,
    /// Where it touches memory: a mask, or a condition for a scalar. `None` means everywhere.
    pub mask: Option<Expr>,
}

/// The index of an [`Access`] along one axis.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Subscript {
    /// An index, or a vector of `int32`. It is `None` once its offset is part of the base.
    pub index: Option<Expr>,
    /// Whether it differs from lane to lane.
    pub varies: bool,
    /// Why it is in bounds.
    pub proof: Proof,
    /// Another array's axis that has been found to have the same stride, and stands in for it.
    pub like: Option<(ArrayId, usize)>,
}

/// Why a [`Subscript`] is in bounds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Proof {
    /// Extent inference has counted it, so the call checks an argument for it and makes a temporary
    /// large enough. That holds only at the points of the loops where each of these conditions has
    /// this value.
    Inferred(Vec<(VarId, bool)>),
    /// It numbers a neighbour in a table's row, whose length the call checks.
    Slot,
    /// Nothing is known yet. The pass `guard` adds a test.
    Unknown,
    /// It has been compared with the axis's extent, in its mask or in a branch around it.
    Tested,
    /// It has been clamped to the axis's extent, which may be empty. The pass `guard` adds a test.
    Clamped,
    /// It has been clamped, and the extent has been found not to be empty.
    NotEmpty,
    /// It is the loop's index plus this offset, in a version of the loop that runs only where all
    /// lanes of that are inside the extent.
    Window(i64),
}

/// How an [`Access`] reaches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// One element.
    Scalar,
    /// One element of memory that the kernel never writes, so a GPU may load it ahead of stores.
    Constant,
    /// The lanes lie one after the other.
    Contiguous,
    /// The same for a store that goes past the cache, through this variable.
    Streamed(VarId),
    /// The lanes lie anywhere along the contiguous axis.
    Indexed,
    /// The lanes are neighbours along the contiguous axis, but each lies in a row of its own.
    Rows {
        /// Whether each offset is known to fit 32 bits.
        is_short: bool,
    },
    /// The lanes lie anywhere.
    Scattered {
        /// Whether each offset is known to fit 32 bits.
        is_short: bool,
    },
}

impl Access {
    /// The scalar access to an array at some indices.
    pub fn new(
        id: ArrayId,
        array: &Array,
        subscripts: impl IntoIterator<Item = (Expr, Proof)>,
    ) -> Access {
        let subscript =
            |(index, proof)| Subscript { index: Some(index), varies: false, proof, like: None };
        Access {
            array: id,
            element: array.element,
            base: Intrinsic::Origin(id).of([]),
            subscripts: subscripts.into_iter().map(subscript).collect(),
            form: Form::Scalar,
            mask: None,
        }
    }

    /// Each index that is not yet part of the base, with its axis.
    pub fn indices(&self) -> impl Iterator<Item = (usize, &Expr)> {
        let all = self.subscripts.iter().enumerate();
        all.filter_map(|(axis, subscript)| Some((axis, subscript.index.as_ref()?)))
    }

    /// The same for those that differ from lane to lane, or for the others.
    pub(crate) fn indices_that(&self, vary: bool) -> impl Iterator<Item = (usize, &Expr)> {
        self.indices().filter(move |(axis, _)| self.subscripts[*axis].varies == vary)
    }

    /// The axis whose stride is used for one of its own.
    pub fn stride_from(&self, axis: usize) -> (ArrayId, usize) {
        self.subscripts[axis].like.unwrap_or((self.array, axis))
    }

    pub(crate) fn extent(&self, axis: usize) -> Expr {
        Intrinsic::Extent(self.array, axis).of([])
    }

    /// The base plus the offsets of some indices, in their order.
    pub(crate) fn address<'a>(
        &self,
        array: &Array,
        indices: impl IntoIterator<Item = (usize, &'a Expr)>,
    ) -> Expr {
        let add = |address: Expr, (axis, index): (usize, &Expr)| match index.clone() {
            Expr::Index(0) => address,
            index if array.unit_axis == Some(axis) => {
                address
                    + Expr::Index(self.element.bytes() as i64).binary(BinaryOp::Multiplies, index)
            }
            index => {
                let (array, axis) = self.stride_from(axis);
                address + Intrinsic::Offset(array, axis).of([index])
            }
        };
        indices.into_iter().fold(self.base.clone(), add)
    }

    pub(crate) fn exprs(&self) -> impl Iterator<Item = &Expr> {
        [&self.base].into_iter().chain(self.indices().map(|(_, index)| index)).chain(&self.mask)
    }

    pub(crate) fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let indices = self.subscripts.iter_mut().filter_map(|subscript| subscript.index.as_mut());
        [&mut self.base].into_iter().chain(indices).chain(&mut self.mask)
    }
}

impl Proof {
    /// Whether a test must still be added.
    pub(crate) fn needs_test(&self) -> bool {
        matches!(self, Proof::Unknown | Proof::Clamped)
    }
}
