//! The targets of assignments: names, tuples, components, elements and fields at offsets.

use itir::{BinaryOp, Name, Span};

use super::guesses::Constraint;
use super::value::{Point, Value};
use super::write::read_only;
use super::{Checked, Expander, Role, error};
use crate::expr::Form;
use crate::flat::{Formula, Read};
use crate::{Axes, Expr};

impl Expander<'_> {
    /// `target = value`
    pub(super) fn assign(&mut self, target: &Expr, value: Value) -> Checked<()> {
        let (operands, span) = (&target.node.operands[..], target.span);
        match (&target.node.form, value) {
            (Form::Tuple, Value::Tuple(members)) if members.len() == operands.len() => {
                let members =
                    members.into_iter().map(|member| self.snapshot_all(member)).collect::<Vec<_>>();
                operands.iter().zip(members).try_for_each(|(one, member)| self.assign(one, member))
            }
            (Form::Tuple, Value::Unknown) => {
                operands.iter().try_for_each(|one| self.assign(one, Value::Unknown))
            }
            (Form::Tuple, value) => {
                let message = format!("{value} cannot be unpacked into {}", operands.len());
                let single = Some(&value).filter(|value| matches!(value, Value::Point(_)));
                Err(self.constraining(single, Constraint::Passed, error("E0609", span, message)))
            }
            (Form::Name(name), value) => {
                self.check_writable(target)?;
                let bound = self.bind(self.frame.names.get(name).cloned(), name, value, span)?;
                self.note(span, &bound);
                self.frame.names.insert(name.clone(), bound);
                Ok(())
            }
            (Form::Member(member), value) => self.assign_member(&operands[0], member, value, span),
            (Form::Element, Value::Point(value)) => {
                self.check_writable(target)?;
                self.assign_element(operands, value, span)
            }
            (Form::Index, value) => {
                self.check_writable(target)?;
                self.assign_at_offset(target, value)
            }
            (_, Value::Unknown) => Ok(()),
            (_, value) => Err(error("E0609", span, format!("this cannot be assigned {value}"))),
        }
    }

    /// `target op= value`
    pub(super) fn update(&mut self, target: &Expr, op: BinaryOp, value: &Expr) -> Checked<()> {
        let mut old = [self.value(target)?];
        let change = self.preserving(&mut old, |this| this.value(value))?;
        let [old] = old;
        let new = self.combine(op, old, change, value.span)?;
        self.assign(target, new)
    }

    fn check_writable(&self, target: &Expr) -> Checked<()> {
        let name = root(target);
        match self.frame.inputs.iter().find(|(input, _)| Some(input) == name) {
            Some((name, span)) => Err(read_only(name, target.span, *span)),
            None => Ok(()),
        }
    }

    fn assign_member(
        &mut self,
        base: &Expr,
        member: &Name,
        value: Value,
        span: Option<Span>,
    ) -> Checked<()> {
        self.check_writable(base)?;
        let Form::Name(name) = &base.node.form else {
            return Err(error("E0609", span, "only a component of a named vector can be assigned"));
        };
        let mut members = match self.frame.names.get(name) {
            None => Vec::new(),
            Some(Value::Vector(members)) => members.clone(),
            Some(other) => return self.component(&other.clone(), member, span).map(drop),
        };
        let at = members.iter().position(|(other, _)| other == member);
        let old = at.map(|at| members[at].1.clone());
        let new =
            self.store(old, &format!("{name}.{member}").into(), value, Role::Inferred, span)?;
        self.note(span, &new);
        match at {
            Some(at) => members[at].1 = new,
            None => members.push((member.clone(), new)),
        }
        let vector = Value::Vector(members);
        self.admit(&vector, span)?;
        self.frame.names.insert(name.clone(), vector);
        Ok(())
    }

    fn assign_element(
        &mut self,
        operands: &[Expr],
        value: Point,
        span: Option<Span>,
    ) -> Checked<()> {
        let Some((array, indices)) = self.array(&operands[0], &operands[1..], span)? else {
            return Ok(());
        };
        let axes = indices.iter().fold(value.axes, |axes, index| axes | index.axes);
        let element = indices.iter().map(|index| index.formula).collect();
        self.write(Read { element, ..array.read }, Point { axes, ..value }, span)
    }

    /// `field[offsets] = value`, which with no offset may also be a local's first assignment.
    fn assign_at_offset(&mut self, target: &Expr, value: Value) -> Checked<()> {
        if let (Form::Name(name), Value::Point(point)) =
            (&target.node.operands[0].node.form, &value)
            && !self.frame.names.contains_key(name)
        {
            let variable = self.local(name, (point.dtype, Axes::IJK), Role::Inferred, target.span);
            let local = Value::Point(self.read(Read::centre(variable)));
            self.frame.names.insert(name.clone(), local);
        }
        if value == Value::Unknown {
            return self.assign(&target.node.operands[0], value);
        }
        match (self.place(target)?, value) {
            (Value::Unknown, _) => Ok(()),
            (Value::Point(place), Value::Point(value))
                if let Formula::Read(read) = &self.flat[place.formula] =>
            {
                self.write(read.clone(), value, target.span)
            }
            (_, value) => {
                Err(error("E0609", target.span, format!("this cannot be assigned {value}")))
            }
        }
    }
}

/// The name at the base of a target, such as `a` in `a.u[K + 1]`.
pub(super) fn root(mut target: &Expr) -> Option<&Name> {
    loop {
        match &target.node.form {
            Form::Name(name) => return Some(name),
            Form::Index | Form::Element | Form::Member(_) => target = &target.node.operands[0],
            _ => return None,
        }
    }
}
