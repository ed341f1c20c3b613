//! Indices into the data dimensions of a field.

use itir::{BinaryOp, Span};

use super::guesses::Constraint;
use super::value::{Array, Point, Value};
use super::{Checked, Expander, error};
use crate::Expr;
use crate::flat::{Read, VariableId};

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
        let element = indices.iter().map(|index| index.formula).collect();
        let read = self.read(Read { element, ..array.read });
        let axes = indices.iter().fold(read.axes, |axes, index| axes | index.axes);
        Ok(Value::Point(Point { axes, ..read }))
    }

    /// The value of a variable that has these data dimensions.
    pub(super) fn with_shape(
        &mut self,
        variable: VariableId,
        shape: &[u32],
        span: Option<Span>,
    ) -> Checked<Value> {
        if shape.iter().any(|&length| length == 0 || i32::try_from(length).is_err()) {
            let message = format!("a data dimension must have 1 to {} elements", i32::MAX);
            return Err(error("E0604", span, message));
        }
        self.flat.shapes.insert(variable, shape.into());
        Ok(Value::Array(Array { read: Read::centre(variable), shape: shape.into() }))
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
}
