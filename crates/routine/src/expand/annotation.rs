//! Annotations: what their names mean, whether a value agrees with one, and declarations.

use itir::{Dtype, Name, Span};

use super::arithmetic::narrowed;
use super::guesses::Constraint;
use super::index::component;
use super::value::{Point, Value};
use super::{Checked, Expander, Role, error};
use crate::flat::Read;
use crate::types::kind;
use crate::{Axes, Element, Expr, Type};

impl Expander<'_> {
    /// The type of the literals of `int` or `float`.
    pub(super) fn default_dtype(&self, class: &str) -> Dtype {
        let widest = if class == "int" { Dtype::Int64 } else { Dtype::Float64 };
        self.frame.dtypes.get(class).copied().unwrap_or(widest)
    }

    /// The dtype that an element stands for; `None` if it is up to a caller.
    pub(super) fn element(&self, element: &Element, span: Option<Span>) -> Checked<Option<Dtype>> {
        match element {
            Element::Any => Ok(None),
            Element::Dtype(dtype) => Ok(Some(*dtype)),
            Element::Named(name) => match self.frame.dtypes.get(name) {
                Some(dtype) => Ok(Some(*dtype)),
                None if self.frame.open_dtypes => Ok(None),
                None if name == "int" || name == "float" => Ok(Some(self.default_dtype(name))),
                None => {
                    let own = self.frame.dtypes.keys().map(Name::as_str);
                    let known = Dtype::ALL.iter().map(|dtype| dtype.name()).chain(["int", "float"]);
                    Err(error("E0602", span, format!("there is no dtype `{name}`"))
                        .with_help(format!("give the stencil `dtypes={{\"{name}\": float64}}`"))
                        .with_suggestion(name, own.chain(known.map(|name| -> &str { name }))))
                }
            },
        }
    }

    /// Checks a value against an annotation, and converts its literals to the annotated dtype.
    /// `subject` names what is annotated in messages, as in "`x`".
    pub(super) fn conform(
        &mut self,
        value: Value,
        annotation: &Type,
        subject: &str,
        span: Option<Span>,
    ) -> Checked<Value> {
        let mismatch = || {
            let message = format!("{subject} is declared as {annotation}, but gets {value}");
            error("E0604", span, message)
        };
        match (annotation, &value) {
            (_, Value::Unknown) | (Type::Offset, Value::Offset(_)) => Ok(value),
            (Type::Field(axes, _), Value::Point(point)) if !axes.includes(point.axes) => {
                Err(self.constraining([&value], Constraint::Within(*axes), mismatch()))
            }
            (Type::Scalar(element) | Type::Field(_, element), &Value::Point(point)) => {
                let Some(dtype) = self.element(element, span)? else { return Ok(value) };
                self.agree(point, dtype, subject, span).map(Value::Point)
            }
            (Type::Array(axes, element, shape), Value::Array(array)) => {
                let variable = &self.flat[array.read.variable];
                let dtype_fits =
                    self.element(element, span)?.is_none_or(|dtype| dtype == variable.dtype);
                let fits = dtype_fits && *shape == array.shape && axes.includes(variable.axes);
                if fits { Ok(value) } else { Err(mismatch()) }
            }
            (Type::Tuple(types), Value::Tuple(members)) if types.len() == members.len() => {
                let pairs = members.iter().zip(types);
                let members =
                    pairs.map(|(member, one)| self.conform(member.clone(), one, subject, span));
                members.collect::<Checked<_>>().map(Value::Tuple)
            }
            (Type::Vector(element, names), Value::Vector(_)) => {
                names.iter().try_for_each(|name| component(&value, name, span).map(drop))?;
                let member = Type::Scalar(element.clone());
                value.map(&mut |leaf| self.conform(leaf, &member, subject, span))
            }
            (Type::Array(..) | Type::Vector(..), _) => {
                Err(self.constraining([&value], Constraint::Shaped, mismatch()))
            }
            _ => Err(self.constraining([&value], Constraint::Passed, mismatch())),
        }
    }

    /// Converts a value to a declared dtype. It must have that dtype already, apart from the widths
    /// of its literals.
    pub(super) fn agree(
        &mut self,
        point: Point,
        dtype: Dtype,
        subject: &str,
        span: Option<Span>,
    ) -> Checked<Point> {
        let adapts =
            kind(point.dtype) == kind(dtype) && point.strong.is_none_or(|strong| strong == dtype);
        let found = match point.literal {
            Some(value) if adapts && narrowed(value, dtype).is_none() => {
                return Err(error("E0604", span, format!("{value} does not fit in {dtype}")));
            }
            _ if point.dtype == dtype || adapts => return Ok(self.convert(point, dtype)),
            Some(value) if value.dtype().is_float() => "a float".to_owned(),
            Some(_) => "an integer".to_owned(),
            None => point.dtype.to_string(),
        };
        self.constrain(point, Constraint::AtMost(dtype));
        Err(error("E0604", span, format!("{subject} is declared as {dtype}, but gets {found}"))
            .with_help(format!("convert it with `{dtype}(…)`")))
    }

    /// `name: annotation = value`
    pub(super) fn declare(
        &mut self,
        name: &Name,
        annotation: &Type,
        value: Option<&Expr>,
        span: Option<Span>,
    ) -> Checked<()> {
        let subject = format!("`{name}`");
        let value = value.map(|value| Ok((self.value(value)?, value.span))).transpose();
        if let Some(declared) = self.declared(name, annotation, Role::Declared, span)? {
            match self.frame.names.get(name) {
                None => drop(self.frame.names.insert(name.clone(), declared)),
                Some(earlier) if self.is_declared_as(earlier, &declared) => {}
                Some(earlier) => {
                    let message =
                        format!("{subject} is declared as {annotation}, but is {earlier}");
                    let (earlier, error) = (earlier.clone(), error("E0604", span, message));
                    let Value::Point(point) = declared else {
                        return Err(self.constraining([&earlier], Constraint::Shaped, error));
                    };
                    let error =
                        self.constraining([&earlier], Constraint::Within(point.axes), error);
                    let constraint = Constraint::AtMost(point.dtype);
                    return Err(self.constraining([&earlier], constraint, error));
                }
            }
        }
        let Some((value, value_span)) = value? else { return Ok(()) };
        let value = match annotation {
            // Inside a sweep, a field without levels takes a value that has them.
            Type::Field(_, element) => {
                self.conform(value, &Type::Scalar(element.clone()), &subject, value_span)?
            }
            _ => self.conform(value, annotation, &subject, value_span)?,
        };
        self.assign(&Expr::name(name).at(span), value)
    }

    fn is_declared_as(&self, earlier: &Value, declared: &Value) -> bool {
        match (earlier, declared) {
            (Value::Unknown, _) => true,
            (Value::Point(a), Value::Point(b)) => a.dtype == b.dtype && b.axes.includes(a.axes),
            _ => earlier.to_string() == declared.to_string(),
        }
    }

    /// Adds the variables for a declaration. Returns `None` if the annotation is incomplete, so
    /// that the first value decides.
    pub(super) fn declared(
        &mut self,
        name: &Name,
        annotation: &Type,
        role: Role,
        span: Option<Span>,
    ) -> Checked<Option<Value>> {
        let (axes, element) = match annotation {
            Type::Scalar(element) | Type::Vector(element, _) => (Axes::IJK, element),
            Type::Field(axes, element) | Type::Array(axes, element, _) => (*axes, element),
            Type::Tuple(_) | Type::Offset => return Ok(None),
        };
        let Some(dtype) = self.element(element, span)? else { return Ok(None) };
        let field = |this: &mut Self, name: &Name| {
            let variable = this.local(name, (dtype, axes), role, span);
            Value::Point(this.read(Read::centre(variable)))
        };
        Ok(Some(match annotation {
            Type::Vector(_, names) => {
                let member =
                    |one: &Name| (one.clone(), field(self, &format!("{name}.{one}").into()));
                Value::Vector(names.iter().map(member).collect())
            }
            Type::Array(_, _, shape) => {
                let variable = self.local(name, (dtype, axes), role, span);
                self.with_shape(variable, shape, span)?
            }
            _ => field(self, name),
        }))
    }
}
