//! Builds a routine from the nested tuples that `itir.gt4py.cartesian` makes of a GTScript stencil.
//! Each tuple starts with a word that says what it is.

use itir::limits::deep;
use itir::{Builtin, Dtype, Scalar, Source, SourceId, Span};
use itir_lowering::routine::{
    Axes, Axis, Bound, Conventions, Expr, Kind, Library, Order, Parameter, Range, Region, Routine,
    Section, Stmt, Type,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::error::boundary;
use crate::{Object, library};

/// A name, a dtype, the axes of a field, and the lengths of its data dimensions.
type Declaration = (String, String, Option<String>, Vec<u32>);
/// Whether it counts from the end, and how far.
type End = Option<(bool, i32)>;

/// A line and a column where something starts, and those where it ends.
type Place = Option<((u32, u32), (u32, u32))>;

/// A library of one stencil. Its program takes the parameters, then the three sizes of the domain.
///
/// `body` is a pair: the path, the text and the place of the definition, and then its statements.
#[pyfunction]
pub(crate) fn cartesian_library(
    name: &str,
    parameters: Vec<Declaration>,
    temporaries: Vec<Declaration>,
    body: &Object<'_>,
    while_limit: Option<u32>,
) -> PyResult<library::Library> {
    let ((path, text, place), body): ((String, String, Place), Object<'_>) = body.extract()?;
    let sources = [Source::new(&path, Some(&text))];
    boundary(&sources, || {
        let mut library = Library::default();
        let source = library.add_source(sources[0].clone());
        let parameters = parameters.iter().map(|declaration| {
            let mut parameter = Parameter::new(&declaration.0);
            parameter.annotation = Some(annotation(declaration)?);
            parameter.span = span(source, place);
            Ok(parameter)
        });
        let declarations =
            temporaries.iter().map(|one| Ok(Stmt::declare(&one.0, annotation(one)?, None)));
        let body = [declarations.collect::<PyResult<_>>()?, block(&body, source)?].concat();
        let mut stencil =
            Routine::new(name, Kind::Stencil, parameters.collect::<PyResult<Vec<_>>>()?, body);
        (stencil.conventions, stencil.while_limit) = (Conventions::Gtscript, while_limit);
        stencil.span = span(source, place);
        library.add(stencil)?;
        Ok(library::Library(library.into()))
    })
}

fn unknown(word: &str) -> PyErr {
    PyValueError::new_err(format!("a routine has no such thing as '{word}'"))
}

fn dtype(name: &str) -> PyResult<Dtype> {
    Dtype::from_name(name).ok_or_else(|| unknown(name))
}

fn axes(names: &str) -> Axes {
    Axis::ALL.into_iter().filter(|axis| names.contains(axis.name())).collect()
}

fn annotation((_, element, names, shape): &Declaration) -> PyResult<Type> {
    let element = dtype(element)?.into();
    Ok(match names {
        None => Type::Scalar(element),
        Some(names) if shape.is_empty() => Type::Field(axes(names), element),
        Some(names) => Type::Array(axes(names), element, shape.clone()),
    })
}

fn range((start, stop): (End, End)) -> Range {
    let bound =
        |(from_end, offset)| if from_end { Bound::End(offset) } else { Bound::Start(offset) };
    Range { start: start.map(bound), stop: stop.map(bound) }
}

fn each<T>(items: &Object<'_>, read: impl Fn(&Object<'_>) -> PyResult<T>) -> PyResult<Vec<T>> {
    deep(|| items.try_iter()?.map(|item| read(&item?)).collect())
}

fn span(source: SourceId, place: Place) -> Option<Span> {
    place.map(|(start, end)| Span::new(source, start, end))
}

/// Statements, each with its place.
fn block(body: &Object<'_>, source: SourceId) -> PyResult<Vec<Stmt>> {
    each(body, |pair| {
        let (node, place): (Object<'_>, Place) = pair.extract()?;
        let span = span(source, place);
        Ok(statement(&node, source, span)?.at(span))
    })
}

fn statement(node: &Object<'_>, source: SourceId, span: Option<Span>) -> PyResult<Stmt> {
    let block = |body: &Object<'_>| block(body, source);
    let (word, rest): (String, _) =
        (node.get_item(0)?.extract()?, |index: usize| node.get_item(index));
    let order = match word.as_str() {
        "assign" => {
            return Ok(Stmt::assign(expression(&rest(1)?)?.at(span), expression(&rest(2)?)?));
        }
        "if" => {
            return Ok(Stmt::if_else(expression(&rest(1)?)?, block(&rest(2)?)?, block(&rest(3)?)?));
        }
        "while" => return Ok(Stmt::while_(expression(&rest(1)?)?, block(&rest(2)?)?)),
        "region" => {
            let region = Region::horizontal(range(rest(1)?.extract()?), range(rest(2)?.extract()?));
            return Ok(Stmt::within(region, block(&rest(3)?)?));
        }
        "parallel" => Order::Parallel,
        "forward" => Order::Forward,
        "backward" => Order::Backward,
        _ => return Err(unknown(&word)),
    };
    let section = |node: &Object<'_>| {
        Ok(Section::new(range(node.get_item(0)?.extract()?), block(&node.get_item(1)?)?))
    };
    Ok(Stmt::computation(order, each(&rest(1)?, section)?))
}

/// A word, a text and the operands.
fn expression(node: &Object<'_>) -> PyResult<Expr> {
    let (word, text, operands): (String, String, Object<'_>) = node.extract()?;
    Ok(match (word.as_str(), &each(&operands, expression)?[..]) {
        ("name", []) => Expr::name(&text),
        ("position", []) => {
            Expr::position(axes(&text).iter().next().ok_or_else(|| unknown(&text))?)
        }
        ("cast", [a]) => a.cast(dtype(&text)?),
        ("select", [condition, a, b]) => Expr::select(condition, a, b),
        ("index", [field, offsets @ ..]) => field.index(offsets),
        ("level", [field, level]) => field.level(level),
        ("element", [field, indices @ ..]) => field.element(indices),
        ("apply", operands) => match (Builtin::from_name(&text), operands) {
            (Some(Builtin::Unary(op)), [a]) => Expr::unary(op, a),
            (Some(Builtin::Binary(op)), [a, b]) => Expr::binary(op, a, b),
            _ => return Err(unknown(&text)),
        },
        (literal, _) => Scalar::parse(&text, dtype(literal)?)
            .ok_or_else(|| {
                PyValueError::new_err(format!("the literal {text} is no value of {literal}"))
            })?
            .into(),
    })
}
