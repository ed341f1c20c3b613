//! Copies the objects of `gt4py.next.iterator.ir` into a [`Module`], node for node.

mod grid;
mod spans;

use itir::limits::{self, deep};
use itir::{
    Annotation, Definition, Diagnostic, Dtype, Expr, ExprId, Literal, Module, Name, Program, Span,
    Statement, StatementKind, SymbolId, Temporary,
};
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyString};

use crate::error::{Failure, Outcome};
use crate::{Object, member};
pub(crate) use spans::Spans;

/// The module of one GT4Py program, whose parameters have the `types` given.
///
/// It declares the dimensions that it names, and those `offsets` that it uses.
pub(crate) fn transcribe(
    program: &Object<'_>,
    types: &[Object<'_>],
    offsets: &Object<'_>,
    column_axis: Option<&Object<'_>>,
) -> Outcome<Module> {
    let mut transcriber = Transcriber::default();
    match transcriber.program(program, types, offsets, column_axis) {
        Ok(program) => transcriber.module.programs.push(program),
        Err(failure) => return Err(failure.quoting(transcriber.module.sources())),
    }
    Ok(transcriber.module)
}

#[derive(Default)]
struct Transcriber {
    module: Module,
    spans: Spans,
    /// The tags of the offsets met so far, with their places.
    tags: Vec<(Name, Option<Span>)>,
}

impl Transcriber {
    fn program(
        &mut self,
        node: &Object<'_>,
        types: &[Object<'_>],
        offsets: &Object<'_>,
        column_axis: Option<&Object<'_>>,
    ) -> Outcome<Program> {
        let mut program = Program::new(&name(&member!(node, "id"))?);
        let span = self.span(node, None)?;
        program.span = span;
        program.column_axis = column_axis.map(|axis| self.dimension(axis)).transpose()?;
        for (parameter, spec) in member!(node, "params").try_iter()?.zip(types) {
            let parameter = parameter?;
            let span = self.span(&parameter, span)?;
            let annotation = self.annotation(spec, span)?;
            program.parameters.push(self.symbol(&parameter, Some(annotation), span)?);
        }
        program.definitions = each(&member!(node, "function_definitions"), |definition| {
            let span = self.span(definition, span)?;
            let value = self.lambda(definition, span, 0)?;
            let value = self.module.add_expr(value, span);
            Ok(Definition::new(self.symbol(definition, None, span)?, value))
        })?;
        program.temporaries = each(&member!(node, "declarations"), |temporary| {
            let span = self.span(temporary, span)?;
            let domain = self.expr(&member!(temporary, "domain"), span, 0)?;
            let element = self.annotation(&member!(temporary, "dtype"), span)?;
            Ok(Temporary::new(self.symbol(temporary, None, span)?, domain, element))
        })?;
        program.body = self.statements(&member!(node, "body"), span, 0)?;
        self.declare_offsets(offsets)?;
        Ok(program)
    }

    fn statements(
        &mut self,
        nodes: &Object<'_>,
        outer: Option<Span>,
        depth: usize,
    ) -> Outcome<Vec<Statement>> {
        each(nodes, |node| {
            let class = class(node)?;
            // The frontend of field operators gives an assignment no place but that of its target.
            let outer = match class.to_str()? {
                "SetAt" => self.span(&member!(node, "target"), outer)?,
                _ => outer,
            };
            let span = self.span(node, outer)?;
            let kind = match class.to_str()? {
                "SetAt" => StatementKind::SetAt {
                    target: self.expr(&member!(node, "target"), span, depth)?,
                    domain: self.expr(&member!(node, "domain"), span, depth)?,
                    value: self.expr(&member!(node, "expr"), span, depth)?,
                },
                "IfStmt" => {
                    let condition = self.expr(&member!(node, "cond"), span, depth)?;
                    let mut block = |nodes| deep(|| self.statements(&nodes, span, depth + 1));
                    let then = block(member!(node, "true_branch"))?;
                    let otherwise = block(member!(node, "false_branch"))?;
                    StatementKind::If { condition, then, otherwise }
                }
                other => return Err(unknown(&format!("the statement `{other}`"), span)),
            };
            Ok(Statement::new(kind, span))
        })
    }

    /// GT4Py shares subtrees between users, and a module may not: each use is copied.
    fn expr(&mut self, node: &Object<'_>, outer: Option<Span>, depth: usize) -> Outcome<ExprId> {
        let span = self.span(node, outer)?;
        if depth > limits::DEPTH || self.module.expr_ids().len() > limits::NODES {
            let (nodes, depth) = (limits::NODES, limits::DEPTH);
            let message = format!("the program has over {nodes} nodes or {depth} levels");
            return Err(Diagnostic::new("E0110", message).with_label(span, "").into());
        }
        let expr = match class(node)?.to_str()? {
            "SymRef" => Expr::Ref(name(&member!(node, "id"))?),
            "FunCall" => deep(|| {
                let function = self.expr(&member!(node, "fun"), span, depth + 1)?;
                let arguments = each(&member!(node, "args"), |a| self.expr(a, span, depth + 1))?;
                Outcome::Ok(Expr::Call(function, arguments))
            })?,
            "Lambda" => deep(|| self.lambda(node, span, depth))?,
            "Literal" => {
                let text = name(&member!(node, "value"))?;
                let dtype = dtype(&member!(node, "type"), span)?;
                let literal = Literal::typed(&text, dtype)
                    .ok_or_else(|| unknown(&format!("the {dtype} `{text}`"), span))?;
                Expr::Literal(literal)
            }
            "AxisLiteral" => Expr::Axis(self.dimension(node)?),
            "OffsetLiteral" => match member!(node, "value") {
                index if index.is_instance_of::<PyInt>() => Expr::OffsetIndex(index.extract()?),
                tag => {
                    self.tags.push((name(&tag)?, span));
                    Expr::Offset(name(&tag)?)
                }
            },
            "CartesianOffset" => Expr::CartesianOffset(
                self.dimension(&member!(node, "domain"))?,
                self.dimension(&member!(node, "codomain"))?,
            ),
            "InfinityLiteral" if member!(node, "name").eq("NEGATIVE")? => Expr::NegativeInfinity,
            "InfinityLiteral" => Expr::Infinity,
            other => return Err(unknown(&format!("the expression `{other}`"), span)),
        };
        Ok(self.module.add_expr(expr, span))
    }

    /// Parameters stay without types: what GT4Py's passes left on shared nodes is not reliable.
    fn lambda(&mut self, node: &Object<'_>, span: Option<Span>, depth: usize) -> Outcome<Expr> {
        let parameters = each(&member!(node, "params"), |parameter| {
            let span = self.span(parameter, span)?;
            self.symbol(parameter, None, span)
        })?;
        Ok(Expr::Lambda(parameters, self.expr(&member!(node, "expr"), span, depth + 1)?))
    }

    fn symbol(
        &mut self,
        node: &Object<'_>,
        annotation: Option<Annotation>,
        span: Option<Span>,
    ) -> Outcome<SymbolId> {
        Ok(self.module.add_symbol(&name(&member!(node, "id"))?, annotation, span))
    }

    fn annotation(&mut self, spec: &Object<'_>, span: Option<Span>) -> Outcome<Annotation> {
        Ok(match class(spec)?.to_str()? {
            "ScalarType" => Annotation::Scalar(dtype(spec, span)?),
            "FieldType" => {
                let dims = each(&member!(spec, "dims"), |dim| self.dimension(dim))?;
                let element = self.annotation(&member!(spec, "dtype"), span)?;
                Annotation::Field(Some(dims), element.into())
            }
            "TupleType" | "NamedCollectionType" => {
                let members = member!(spec, "types");
                Annotation::Tuple(each(&members, |spec| deep(|| self.annotation(spec, span)))?)
            }
            "ListType" => {
                let element = self.annotation(&member!(spec, "element_type"), span)?;
                let local = Some(member!(spec, "offset_type")).filter(|local| !local.is_none());
                let local = local.map(|local| self.dimension(&local)).transpose()?;
                Annotation::List(element.into(), local)
            }
            "DeferredType" | "NoneType" => Annotation::Inferred,
            _ => return Err(unknown(&format!("the type `{spec}`"), span)),
        })
    }

    /// The node's own place, or else that of the nearest node around it that has one.
    fn span(&mut self, node: &Object<'_>, outer: Option<Span>) -> PyResult<Option<Span>> {
        let location = member!(node, "location");
        Ok(self.spans.of(&location, &mut self.module)?.or(outer))
    }
}

fn dtype(spec: &Object<'_>, span: Option<Span>) -> Outcome<Dtype> {
    let name = spec.str()?;
    Dtype::from_name(name.to_str()?).ok_or_else(|| unknown(&format!("the type `{name}`"), span))
}

fn each<T, C: FromIterator<T>>(
    items: &Object<'_>,
    mut convert: impl FnMut(&Object<'_>) -> Outcome<T>,
) -> Outcome<C> {
    items.try_iter()?.map(|item| convert(&item?)).collect()
}

fn class<'py>(object: &Object<'py>) -> PyResult<Bound<'py, PyString>> {
    object.get_type().name()
}

fn name(text: &Object<'_>) -> PyResult<Name> {
    Ok(text.cast::<PyString>()?.to_str()?.into())
}

fn unknown(what: &str, span: Option<Span>) -> Failure {
    Diagnostic::new("E0120", format!("ITIR has no counterpart of {what} in this GT4Py program"))
        .with_label(span, "")
        .into()
}
