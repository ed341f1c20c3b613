//! The rules for arrays. Each call's number of operands gives the rank.

use itir::{Annotation, Builtin};

use super::errors::Role;
use super::{Checker, Operand};
use crate::table::Ty;
use crate::types::{Con, Dim, DimSet, Move, Type};

impl Checker<'_> {
    /// `array(it, ranges…)`, which reads `it` after an absolute shift along each range's axis.
    pub(super) fn array(&mut self, operands: &[Operand]) -> Option<Type> {
        let builtin = Builtin::Array;
        let Some((_, ranges @ [_, ..])) = operands.split_first() else {
            return Some(self.wrong_operands(builtin, "at least 2", operands.len()));
        };
        if !self.has_known_axes(ranges) {
            let types: Vec<Type> = operands.iter().map(|operand| operand.ty).collect();
            let operands = self.types.parameters(&types, Ty::EMPTY);
            return Some(self.defer_call(builtin, operands));
        }
        let start = self.types.fresh();
        let (mut end, mut axes) = (start, DimSet::EMPTY);
        for (index, &range) in ranges.iter().enumerate() {
            let dims = self.dimensions_of(range, Con::Range, Role::Operand(builtin, index + 1))?;
            let axis = self.types.known_dims(dims)?.only()?;
            if axes.contains(axis) {
                let name = self.types.theory.name(axis);
                self.error(range.at, "E0214", format!("this array has two ranges on {name}"));
                return None;
            }
            axes = axes | axis.into();
            let [from, to] = self.ends(Some(Move { from: Dim::NOWHERE, to: axis }));
            end =
                self.expect_terms(from, end, range.at, Role::Named("this range")).then_some(to)?;
        }
        let (array, dtype) = self.any_array(ranges.len());
        let mut cores = vec![self.types.iterator(start, end, dtype)];
        cores.extend(ranges.iter().map(|range| range.ty.core));
        self.pointwise(builtin, operands, &cores, array)
    }

    /// Whether `array` can tell the axis of each of its `ranges`, or that one is no range.
    pub(super) fn has_known_axes(&mut self, ranges: &[Operand]) -> bool {
        ranges.iter().all(|range| {
            let core = self.types.get(range.ty.core);
            match core.con() {
                Some(Con::Range) => self.types.known_dims(core.args[0]).is_some(),
                _ => self.is_faulty(range.ty) || !core.class().is_some_and(|class| class.is_free()),
            }
        })
    }

    /// `element(a, indices…)` and `update(a, indices…, value)`
    pub(super) fn indexed(&mut self, builtin: Builtin, operands: &[Operand]) -> Option<Type> {
        let is_update = builtin == Builtin::Update;
        let others = if is_update { 2 } else { 1 };
        if operands.len() <= others {
            let takes = format!("at least {}", others + 1);
            return Some(self.wrong_operands(builtin, &takes, operands.len()));
        }
        let rank = operands.len() - others;
        let (array, dtype) = self.any_array(rank);
        let mut cores = vec![array];
        cores.extend((0..rank).map(|_| self.scalar(itir::Class::Integer)));
        cores.extend(is_update.then_some(dtype));
        self.pointwise(builtin, operands, &cores, if is_update { array } else { dtype })
    }

    /// The core that `Array[rank, element]` declares.
    pub(super) fn declared_array(&mut self, rank: u32, element: &Annotation) -> Result<Ty, String> {
        let dtype = match element {
            _ if rank == 0 => return Err("the rank of an array is at least 1".into()),
            Annotation::Inferred => self.scalar(itir::Class::Scalar),
            Annotation::Scalar(dtype) => self.types.dtype(*dtype),
            _ => return Err("an array holds only scalars".into()),
        };
        Ok(self.types.unary(Con::Array(rank), dtype))
    }

    /// An array of this rank, and the dtype of its elements.
    fn any_array(&mut self, rank: usize) -> (Ty, Ty) {
        let dtype = self.scalar(itir::Class::Scalar);
        (self.types.unary(Con::Array(rank as u32), dtype), dtype)
    }
}
