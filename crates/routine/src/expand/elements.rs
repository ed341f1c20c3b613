//! Indices into the data dimensions of a field.

use itir::{BinaryOp, Builtin, Scalar, Span};

use super::guesses::Constraint;
use super::value::{Array, Point, Value};
use super::{Checked, Expander, error};
use crate::flat::{Formula, Read, VariableId};
use crate::{Axes, Expr};

impl Expander<'_> {
    pub(super) fn element_of(
        &mut self,
        base: &Expr,
        indices: &[Expr],
        span: Option<Span>,
    ) -> Checked<Value> {
        let Some((array, indices)) = self.array(base, indices, span)? else {
            return Ok(Value::Unknown);
        };
        if !array.split {
            let element = indices.iter().map(|index| index.formula).collect();
            let read = self.read(Read { element, ..array.read });
            let axes = indices.iter().fold(read.axes, |axes, index| axes | index.axes);
            return Ok(Value::Point(Point { axes, ..read }));
        }
        let mut value = self.outside(&array);
        for (read, condition) in self.candidates(&array, &indices, span)? {
            let read = self.read(read);
            value = condition.map_or(Ok(read), |condition| self.select(condition, read, value))?;
        }
        Ok(Value::Point(value))
    }

    /// The value that a data index outside its dimension reads: zero, or in checked mode a fault.
    pub(super) fn outside(&mut self, array: &Array) -> Point {
        let (variable, dtype) = (array.read.variable, self.flat[array.read.variable].dtype);
        let formula = match self.flat.checked {
            true => Formula::Fault(Builtin::OutOfRange, variable),
            false => Formula::Const(Scalar::zero(dtype)),
        };
        Point::new(self.formula(formula), dtype, Axes::default())
    }

    /// A field with data dimensions, and an `int64` index for each; `None` if any is unknown. A
    /// negative index counts from the end.
    pub(super) fn array(
        &mut self,
        base: &Expr,
        indices: &[Expr],
        span: Option<Span>,
    ) -> Checked<Option<(Array, Vec<Point>)>> {
        let array = match self.place(base)? {
            Value::Array(array) if array.shape.len() == indices.len() => array,
            Value::Unknown => return Ok(None),
            other => {
                let message = format!("{other} cannot take {} data indices", indices.len());
                return Err(self.constraining(
                    [&other],
                    Constraint::Shaped,
                    error("E0606", span, message),
                ));
            }
        };
        let mut points = Vec::new();
        for (index, &length) in indices.iter().zip(&array.shape) {
            let Some(point) = self.point(index)? else { return Ok(None) };
            points.push(match self.integer(point) {
                Some(at) if (-i128::from(length)..length.into()).contains(&at) => {
                    self.constant((at as i64).rem_euclid(length.into()).into())
                }
                Some(at) => {
                    let message =
                        format!("{at} is no index of a data dimension of length {length}");
                    return Err(error("E0606", index.span, message));
                }
                None => {
                    let at = self.distance(point, index.span)?;
                    let [zero, length] = [0, length].map(|n| self.constant(i64::from(n).into()));
                    let is_negative = self.binary(BinaryOp::Less, at, zero, span)?;
                    let from_end = self.binary(BinaryOp::Plus, at, length, span)?;
                    self.select(is_negative, from_end, at)?
                }
            });
        }
        Ok(Some((array, points)))
    }

    /// The elements of a [split](Array::split) array that these indices may select, each with the
    /// condition under which they do.
    pub(super) fn candidates(
        &mut self,
        array: &Array,
        indices: &[Point],
        span: Option<Span>,
    ) -> Checked<Vec<(Read, Option<Point>)>> {
        let mut candidates: Vec<(usize, Option<Point>)> = vec![(0, None)];
        for (&index, &length) in indices.iter().zip(&array.shape) {
            let known = self.integer(index).map(|at| at as u32);
            for (outer, condition) in std::mem::take(&mut candidates) {
                for at in known.map_or(0..length, |at| at..at + 1) {
                    self.spend(1, span)?;
                    let mut condition = condition;
                    if known.is_none() {
                        let at = self.constant(i64::from(at).into());
                        let hit = self.binary(BinaryOp::Eq, index, at, span)?;
                        let both =
                            condition.map(|outer| self.binary(BinaryOp::And, outer, hit, span));
                        condition = Some(both.unwrap_or(Ok(hit))?);
                    }
                    candidates.push((outer * length as usize + at as usize, condition));
                }
            }
        }
        let variable = |element| VariableId::new(array.read.variable.index() + element);
        let read = |element| Read { variable: variable(element), ..array.read.clone() };
        Ok(candidates.into_iter().map(|(element, condition)| (read(element), condition)).collect())
    }
}
