//! Offsets, and the indexing of fields, tuples and vectors.

use itir::{BinaryOp, Diagnostic, Dtype, Name, Span, UnaryOp};

use super::guesses::{Constraint, Open};
use super::value::{Array, Offset, Point, Value};
use super::{Checked, Expander, Role, error};
use crate::flat::{Formula, FormulaId, Read};
use crate::types::listed;
use crate::{Axes, Axis, Expr};

/// The longest constant offset.
const DISTANCE: i128 = 1 << 20;

impl Expander<'_> {
    pub(super) fn index(
        &mut self,
        base: &Expr,
        indices: &[Expr],
        span: Option<Span>,
    ) -> Checked<Value> {
        let field = self.place(base)?;
        let mut leaves = Vec::new();
        for index in indices {
            let value = self.value(index)?;
            leaves.extend(value.leaves().into_iter().map(|leaf| (leaf.clone(), index.span)));
        }
        match (&field, &leaves[..]) {
            _ if leaves.iter().any(|(leaf, _)| *leaf == Value::Unknown) => Ok(Value::Unknown),
            (Value::Tuple(members), &[(Value::Point(index), _)]) => {
                let count = members.len() as i128;
                match self.integer(index).filter(|index| (-count..count).contains(index)) {
                    Some(index) => Ok(members[index.rem_euclid(count) as usize].clone()),
                    None => {
                        self.constrain(index, Constraint::Passed);
                        Err(error("E0606", span, format!("this is no member of {field}")))
                    }
                }
            }
            _ => field.map(&mut |field| {
                let offsets = self.offsets(&field, &leaves, span)?;
                self.shift(field, &offsets, span)
            }),
        }
    }

    pub(super) fn level(
        &mut self,
        base: &Expr,
        level: &Expr,
        span: Option<Span>,
    ) -> Checked<Value> {
        let (field, Some(level)) = (self.place(base)?, self.point(level)?) else {
            return Ok(Value::Unknown);
        };
        let here =
            Point::new(self.formula(Formula::Position(Axis::K)), Dtype::Int32, Axis::K.into());
        let level = self.distance(level, span)?;
        let variable_k = Some(self.binary(BinaryOp::Minus, level, here, span)?);
        field.map(&mut |field| {
            self.shift(field, &[Offset { axis: Axis::K, by: 0, variable_k }], span)
        })
    }

    /// The error for a field with too few or too many offsets. It does not show a guessed type,
    /// which the author never wrote.
    fn wrong_rank(&self, field: &Value, count: usize, span: Option<Span>) -> Diagnostic {
        let is_guessed = matches!(field, Value::Point(point)
            if self.open_axes([point.formula]) != Open::default());
        let subject =
            match self.as_read(field).and_then(|read| self.flat[read.variable].name.clone()) {
                _ if !is_guessed => field.to_string(),
                Some(name) => format!("`{name}`"),
                None => "this field".to_owned(),
            };
        let message = format!("{subject} needs an offset for each axis, but got {count}");
        error("E0606", span, message).with_help(match is_guessed && count < 3 {
            true => "no number of axes fits all its uses; name the axes, as in `f[K + 1]`",
            false => "or name the axes, as in `f[K + 1]`",
        })
    }

    /// Reads indices as offsets. Integers stand for the field's axes, or for all three.
    fn offsets(
        &mut self,
        field: &Value,
        indices: &[(Value, Option<Span>)],
        span: Option<Span>,
    ) -> Checked<Vec<Offset>> {
        let declared = self.as_read(field).map(|read| read.variable).filter(|variable| {
            let role = self.states[variable.index()].role;
            matches!(role, Role::Argument | Role::Input | Role::Declared)
        });
        let own = declared.map_or(Axes::IJK, |variable| self.flat[variable].axes);
        let counted = if indices.len() == 3 { Axes::IJK } else { own };
        let by_name = indices.iter().any(|(index, _)| matches!(index, Value::Offset(_)));
        let is_known = self.as_known(field.clone()) != Value::Unknown;
        if !by_name && indices.len() != counted.iter().count() && is_known {
            let error = self.wrong_rank(field, indices.len(), span);
            let error =
                self.constraining(indices.iter().map(|index| &index.0), Constraint::Passed, error);
            let axes = if indices.len() == 1 { Axis::K.into() } else { Axes::IJ };
            let constraint =
                if declared.is_some() { Constraint::Rank(axes) } else { Constraint::Passed };
            return Err(self.constraining((indices.len() < 3).then_some(field), constraint, error));
        }
        let (mut offsets, mut counted) = (Vec::<Offset>::new(), counted.iter());
        for (index, span) in indices {
            let offset = match *index {
                Value::Offset(offset) => offset,
                Value::Point(by) if !by_name => {
                    let axis =
                        counted.next().filter(|_| *field != Value::Unknown || indices.len() == 3);
                    let origin = Offset { axis: axis.unwrap_or(Axis::K), by: 0, variable_k: None };
                    self.moved(origin, BinaryOp::Plus, by, *span)?
                }
                _ => {
                    let message = format!("expected an offset such as `K + 1`, but found {index}");
                    return Err(self.constraining(
                        [index],
                        Constraint::Passed,
                        error("E0606", *span, message),
                    ));
                }
            };
            let (axis, moves) = (offset.axis.name(), offset.by != 0 || offset.variable_k.is_some());
            if by_name && offsets.iter().any(|earlier| earlier.axis == offset.axis) {
                return Err(error("E0606", *span, format!("there are two offsets along {axis}")));
            }
            if moves && !own.contains(offset.axis) && own != Axes::default() {
                let error = error("E0606", *span, format!("{field} has no axis {axis}"));
                return Err(self.constraining([field], Constraint::Within(Axes::default()), error));
            }
            offsets.push(offset);
        }
        Ok(offsets)
    }

    pub(super) fn as_read(&self, value: &Value) -> Option<Read> {
        match value {
            Value::Array(array) => Some(array.read.clone()),
            Value::Point(point) => match &self.flat[point.formula] {
                Formula::Read(read) => Some(read.clone()),
                _ => None,
            },
            _ => None,
        }
    }

    fn shift(&mut self, field: Value, offsets: &[Offset], span: Option<Span>) -> Checked<Value> {
        // A read with run-time indices is copied before it is shifted, so that the indices move
        // with it.
        let is_plain = |read: &Read| {
            let is_constant = |&index: &FormulaId| matches!(self.flat[index], Formula::Const(_));
            read.variable_k.is_none() && read.element.iter().all(is_constant)
        };
        let mut read = match (&field, self.as_read(&field).filter(is_plain)) {
            (_, Some(read)) => read,
            (Value::Unknown, _) => return Ok(field),
            (Value::Point(point), _) if point.axes == Axes::default() => return Ok(field),
            (&Value::Point(point), _) => Read::centre(self.copy(None, point, Role::Snapshot, span)),
            _ => return Err(error("E0606", span, format!("{field} cannot be read at an offset"))),
        };
        let mut axes = self.flat[read.variable].axes;
        for offset in
            offsets.iter().filter(|offset| self.flat[read.variable].axes.contains(offset.axis))
        {
            let total = &mut read.offset[offset.axis as usize];
            *total = bounded(i128::from(*total) + i128::from(offset.by), span)?;
            if let Some(variable_k) = offset.variable_k {
                (read.variable_k, axes) = (Some(variable_k.formula), axes | variable_k.axes);
            }
        }
        Ok(match field {
            Value::Array(array) => Value::Array(Array { read, ..array }),
            _ => Value::Point(Point { axes, ..self.read(read) }),
        })
    }

    /// An offset plus or minus an integer.
    pub(super) fn moved(
        &mut self,
        offset: Offset,
        op: BinaryOp,
        by: Point,
        span: Option<Span>,
    ) -> Checked<Offset> {
        if let Some(by) = self.integer(by) {
            let by = if op == BinaryOp::Minus { -by } else { by };
            return Ok(Offset { by: bounded(i128::from(offset.by) + by, span)?, ..offset });
        }
        if offset.axis != Axis::K {
            self.constrain(by, Constraint::Passed);
            let message = format!("an offset along {} must be a constant", offset.axis.name());
            return Err(error("E0606", span, message).with_help("only K may vary at run time"));
        }
        let by = self.distance(by, span)?;
        let variable_k = match (offset.variable_k, op) {
            (Some(variable_k), _) => self.binary(op, variable_k, by, span)?,
            (None, BinaryOp::Minus) => self.unary(UnaryOp::Neg, by, span)?,
            (None, _) => by,
        };
        Ok(Offset { variable_k: Some(variable_k), ..offset })
    }

    pub(super) fn reversed(&mut self, offset: Offset, span: Option<Span>) -> Checked<Value> {
        let variable_k = offset
            .variable_k
            .map(|variable_k| self.unary(UnaryOp::Neg, variable_k, span))
            .transpose()?;
        Ok(Value::Offset(Offset { by: -offset.by, variable_k, ..offset }))
    }

    pub(super) fn distance(&mut self, by: Point, span: Option<Span>) -> Checked<Point> {
        if !by.dtype.is_integer() {
            self.constrain(by, Constraint::AtMost(Dtype::Int64));
            let message =
                format!("an offset or index must be an integer, but this is {}", by.dtype);
            return Err(error("E0606", span, message).with_help("convert it with `int32(…)`"));
        }
        Ok(self.convert(by, Dtype::Int64))
    }

    pub(super) fn member(
        &mut self,
        base: &Expr,
        name: &Name,
        span: Option<Span>,
    ) -> Checked<Value> {
        let vector = self.place(base)?;
        self.component(&vector, name, span)
    }

    /// As [`component`], and a missing component constrains the guessed parameter that lacks it.
    pub(super) fn component(
        &mut self,
        vector: &Value,
        name: &Name,
        span: Option<Span>,
    ) -> Checked<Value> {
        if self.as_known(vector.clone()) == Value::Unknown {
            return Ok(Value::Unknown);
        }
        component(vector, name, span).inspect_err(|_| self.constrain_component(vector, name))
    }
}

pub(super) fn component(vector: &Value, name: &Name, span: Option<Span>) -> Checked<Value> {
    let missing = || error("E0602", span, format!("{vector} has no component `{name}`"));
    match vector {
        Value::Unknown => Ok(Value::Unknown),
        Value::Vector(members) => match members.iter().find(|(member, _)| member == name) {
            Some((_, value)) => Ok(value.clone()),
            None => {
                let names = listed(members.iter().map(|(name, _)| name));
                Err(missing().with_help(format!("its components are: {names}")))
            }
        },
        _ => Err(missing()),
    }
}

fn bounded(distance: i128, span: Option<Span>) -> Checked<i32> {
    if distance.abs() > DISTANCE {
        return Err(error("E0606", span, format!("an offset may be {DISTANCE} at most")));
    }
    Ok(distance as i32)
}
