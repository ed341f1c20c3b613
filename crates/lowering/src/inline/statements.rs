//! A program's parameters, temporaries and statements.

use itir::arguments::{Parameter, ParameterKind, Signature};
use itir::limits::deep;
use itir::{Annotation, BinaryOp, DimensionKind, Dtype, Name, Program, StatementKind, UnaryOp};
use itir_infer::Nesting;

use super::evaluate::Scope;
use super::value::{Element, Form, Value, Values};
use super::{Inliner, Outcome};
use crate::graph::{CounterId, FieldId, Node, NodeId, Table};
use crate::program::{Axis, FaultSite, Field, Home, Range, Statement, Store, Test};

impl Inliner<'_> {
    pub(super) fn program(
        &mut self,
        program: &Program,
        signature: &Signature,
    ) -> Outcome<Vec<Statement>> {
        let mut scope = self.parameters(program, signature)?;
        for temporary in &program.temporaries {
            let symbol = &self.module[temporary.symbol];
            self.span = symbol.span;
            let domain = self.evaluate(temporary.domain, &scope)?;
            let value = self.temporary(&symbol.name, &temporary.element, domain)?;
            scope.bind(temporary.symbol, value);
        }
        let (always, mut body) = (self.graph.constant(true), Vec::new());
        self.statements(&program.body, &scope, always, &mut body)?;
        Ok(body)
    }

    fn parameters(&mut self, program: &Program, signature: &Signature) -> Outcome<Scope> {
        // Dimensions are numbered in the order of the fields' axes, and sparse fields need tables.
        for (argument, Parameter { name, kind, span, .. }) in
            signature.parameters.iter().enumerate()
        {
            self.span = *span;
            match kind {
                ParameterKind::Field(_, dimensions) => drop(self.axes(dimensions)?),
                ParameterKind::Table(connectivity) => {
                    let table = Table {
                        name: name.clone(),
                        argument,
                        source: self.dim(&connectivity.source)?,
                        target: self.dim(&connectivity.target)?,
                        length: connectivity.length as u32,
                        skip: connectivity.skip,
                    };
                    self.tables.insert(name.clone(), self.graph.add_table(table));
                }
                _ => {}
            }
        }
        let (mut scope, mut leaves) = (Scope::default(), signature.parameters.iter().enumerate());
        for &symbol in &program.parameters {
            scope.bind(symbol, self.parameter(&self.typed.nesting(symbol), &mut leaves)?);
        }
        Ok(scope)
    }

    fn parameter<'p>(
        &mut self,
        nesting: &Nesting,
        leaves: &mut impl Iterator<Item = (usize, &'p Parameter)>,
    ) -> Outcome {
        if let Nesting::Tuple(members) = nesting {
            let members = members.iter().map(|member| deep(|| self.parameter(member, leaves)));
            let members = members.collect::<Outcome<Values>>()?;
            return Ok(self.tuple(&members));
        }
        let (argument, parameter) = leaves.next().expect("the signature lists every leaf");
        self.span = parameter.span;
        let (dtype, dimensions) = match &parameter.kind {
            ParameterKind::Scalar(dtype) => {
                return Ok(Value::Node(match self.fixed.iter().find(|it| it.0 == argument) {
                    Some(&(_, value)) => self.graph.constant(value),
                    None => self.graph.parameter(argument, *dtype),
                }));
            }
            ParameterKind::Field(dtype, dimensions) => (*dtype, dimensions),
            _ => unreachable!("tables come after the leaves"),
        };
        let axes = self.axes(dimensions)?;
        let local = axes.iter().find_map(|axis| match axis {
            Axis::Slots(local) => Some(local.clone()),
            Axis::Dim(_) => None,
        });
        let field = self.add_field(&parameter.name, dtype, axes, Home::Argument(argument));
        match local {
            None => Ok(self.read(field, None)),
            Some(local) => {
                let list = self.sparse(&local, |this, slot| Ok(this.read(field, Some(slot))))?;
                Ok(list.unwrap_or_else(|| self.intern(Form::Slots(field))))
            }
        }
    }

    /// A temporary of tuples or lists is one field for each leaf.
    fn temporary(&mut self, name: &str, element: &Annotation, domain: Value) -> Outcome {
        self.spend(1)?;
        match element {
            Annotation::Scalar(dtype) => {
                let ranges = self.finite_ranges(domain)?;
                let axes = ranges.iter().map(|range| Axis::Dim(range.dim)).collect();
                let field = self.add_field(name, *dtype, axes, Home::Declared(ranges));
                Ok(self.read(field, None))
            }
            Annotation::Tuple(members) => {
                let members = members.iter().enumerate().map(|(index, member)| {
                    let domain = self.member(domain, index);
                    deep(|| self.temporary(&format!("{name}.{index}"), member, domain))
                });
                let members = members.collect::<Outcome<Values>>()?;
                Ok(self.tuple(&members))
            }
            Annotation::List(element, Some(local)) => {
                let list = self.sparse(local, |this, slot| {
                    deep(|| this.temporary(&format!("{name}.{slot}"), element, domain))
                })?;
                list.map_or_else(|| self.refuse(format!("no connectivity counts `{local}`")), Ok)
            }
            _ => self.refuse(format!("the temporary `{name}` must state its dtype and length")),
        }
    }

    /// The list over a local dimension, if a connectivity tells its length.
    fn sparse(
        &mut self,
        local: &str,
        element: impl Fn(&mut Self, u32) -> Outcome,
    ) -> Outcome<Option<Value>> {
        let Some((tag, connectivity)) = self.module.grid.connectivity_of(local) else {
            return Ok(None);
        };
        let table = self.tables.get(tag).copied().filter(|_| connectivity.skip);
        let elements = (0..connectivity.length as u32).map(|slot| {
            let present = table.map(|table| self.graph.has_neighbor(table, slot));
            Ok(Element { value: element(self, slot)?, present })
        });
        let list = Form::List(elements.collect::<Outcome<_>>()?);
        Ok(Some(self.intern(list)))
    }

    fn statements(
        &mut self,
        statements: &[itir::Statement],
        scope: &Scope,
        condition: NodeId,
        out: &mut Vec<Statement>,
    ) -> Outcome<()> {
        if self.graph.as_const(condition) == Some(false.into()) {
            return Ok(());
        }
        statements.iter().try_for_each(|statement| {
            self.span = statement.span;
            deep(|| self.statement(&statement.kind, scope, condition, out))
        })
    }

    fn statement(
        &mut self,
        statement: &StatementKind,
        scope: &Scope,
        enclosing: NodeId,
        out: &mut Vec<Statement>,
    ) -> Outcome<()> {
        match *statement {
            StatementKind::SetAt { target, domain, value } => {
                let (target, domain) =
                    (self.evaluate(target, scope)?, self.evaluate(domain, scope)?);
                let (value, mut stores) = (self.evaluate(value, scope)?, Vec::new());
                self.assign(target, domain, value, enclosing, &mut stores)?;
                out.push(Statement::Assign(stores));
                // A scan in a definition has a column for each statement.
                if std::mem::take(&mut self.definitions_scan) {
                    self.definitions.clear();
                    self.applications.clear();
                }
            }
            StatementKind::If { condition, ref then, ref otherwise } => {
                let holds = self.evaluate(condition, scope)?;
                let holds = self.scalar(self.node(holds)?, "the condition of an `if` statement")?;
                let fails = self.graph.unary(UnaryOp::Not, holds);
                for (branch, taken) in [(then, holds), (otherwise, fails)] {
                    let never = self.graph.as_const(taken) == Some(false.into());
                    let both = self.graph.binary(BinaryOp::And, enclosing, taken);
                    self.statements(branch, scope, if never { taken } else { both }, out)?;
                }
            }
            StatementKind::For { counter: symbol, start, stop, forward, ref body } => {
                let (start, stop) = (self.evaluate(start, scope)?, self.evaluate(stop, scope)?);
                let (start, stop) = (self.node(start)?, self.node(stop)?);
                let (start, stop) = (self.bound(start.into())?, self.bound(stop.into())?);
                let stop = self.graph.concat(enclosing, stop, start);
                let (counter, mut scope) = (CounterId::new(self.counters), scope.clone());
                self.counters += 1;
                scope.bind(symbol, self.graph.counter(counter).into());
                let (always, mut inner) = (self.graph.constant(true), Vec::new());
                self.statements(body, &scope, always, &mut inner)?;
                out.push(Statement::For { counter, start, stop, forward, body: inner });
            }
            StatementKind::While { running, limit, ref body } => {
                let (running, limit) =
                    (self.evaluate(running, scope)?, self.evaluate(limit, scope)?);
                let (running, limit) = (self.node(running)?, self.node(limit)?);
                let Node::Read(running, None) = self.graph[running] else {
                    return self.refuse("a `while` statement must test a temporary");
                };
                let limit = self.bound(limit.into())?;
                self.faults.push(FaultSite::step_limit(self.span));
                let test = Test { condition: enclosing, running, limit, site: self.faults.len() };
                let (always, mut inner) = (self.graph.constant(true), Vec::new());
                self.statements(body, scope, always, &mut inner)?;
                out.push(Statement::While { test, body: inner });
            }
            _ => return self.refuse("this kind of statement cannot be compiled"),
        }
        Ok(())
    }

    fn assign(
        &mut self,
        target: Value,
        domain: Value,
        value: Value,
        condition: NodeId,
        out: &mut Vec<Store>,
    ) -> Outcome<()> {
        self.spend(1)?;
        match (self.form(target), self.form(value)) {
            (Form::Tuple(targets), _) => {
                targets.iter().enumerate().try_for_each(|(index, &target)| {
                    let (domain, value) = (self.member(domain, index), self.member(value, index));
                    deep(|| self.assign(target, domain, value, condition, out))
                })
            }
            (Form::List(_), _) => {
                self.rows(&[target, value])?.iter().flatten().try_for_each(|row| {
                    deep(|| self.assign(row[0].value, domain, row[1].value, condition, out))
                })
            }
            (Form::Slots(field), Form::List(elements)) => {
                (0..).zip(elements.iter()).try_for_each(|(slot, element)| {
                    let target = self.read(field, Some(slot));
                    self.assign(target, domain, element.value, condition, out)
                })
            }
            (Form::Slots(_), _) => self.unexpected("a list of known length", target),
            (Form::Node(node), _) if let Node::Read(field, slot) = self.graph[node] => {
                out.push(self.store(field, slot, domain, self.node(value)?, condition)?);
                Ok(())
            }
            _ => self.refuse("the target of a statement must be an argument or a temporary"),
        }
    }

    fn store(
        &mut self,
        field: FieldId,
        slot: Option<u32>,
        domain: Value,
        value: NodeId,
        mut condition: NodeId,
    ) -> Outcome<Store> {
        let dims = self.fields[field.index()].dims();
        let (domain, others): (Vec<Range>, _) =
            self.finite_ranges(domain)?.into_iter().partition(|range| dims.contains(range.dim));
        for range in others {
            let inhabited = self.graph.binary(BinaryOp::Less, range.start, range.stop);
            condition = self.graph.binary(BinaryOp::And, condition, inhabited);
        }
        let (name, dimension) = (&self.fields[field.index()].name, |dim| self.dimension_name(dim));
        let covered = domain.iter().map(|range| range.dim).collect();
        if let Some(lacking) = (dims - covered).iter().map(dimension).next() {
            return self.refuse(format!("the domain for `{name}` has no range on `{lacking}`"));
        }
        if let Some(extra) = (self.graph.facts(value).dims - dims).iter().map(dimension).next() {
            return self.refuse(format!("the value varies along `{extra}`, which `{name}` lacks"));
        }
        Ok(Store { field, slot, value, domain, condition, fault: None, span: self.span })
    }

    pub(super) fn finite_ranges(&self, domain: Value) -> Outcome<Vec<Range>> {
        let ranges = self.ranges(domain)?;
        match ranges.iter().find(|&&range| !self.is_finite(range)) {
            None => Ok(ranges.to_vec()),
            Some(range) => {
                let dimension = self.dimension_name(range.dim);
                self.refuse(format!("no array holds this domain: it is unbounded on `{dimension}`"))
            }
        }
    }

    /// A member of a tuple. Any other value is broadcast, and so is its own member.
    fn member(&self, value: Value, index: usize) -> Value {
        match self.form(value) {
            Form::Tuple(members) => members[index],
            _ => value,
        }
    }

    fn axes(&mut self, dimensions: &[Name]) -> Outcome<Vec<Axis>> {
        let axis = |name: &Name| match self.module.grid.kind(name) {
            DimensionKind::Local => Ok(Axis::Slots(name.clone())),
            _ => self.dim(name).map(Axis::Dim),
        };
        dimensions.iter().map(axis).collect()
    }

    fn add_field(&mut self, name: &str, dtype: Dtype, axes: Vec<Axis>, home: Home) -> FieldId {
        self.fields.push(Field { name: name.into(), dtype, axes, home });
        FieldId::new(self.fields.len() - 1)
    }

    pub(super) fn read(&mut self, id: FieldId, slot: Option<u32>) -> Value {
        let field = &self.fields[id.index()];
        self.graph.read(id, slot, field.dtype, field.dims()).into()
    }
}
