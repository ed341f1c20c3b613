//! Builds a routine from the nested tuples that `itir.gt4py.cartesian` makes of a GTScript stencil.
//! Each tuple starts with a word that says what it is.

use itir::limits::deep;
use itir::{Builtin, Dtype, Scalar, Source, SourceId, Span};
use itir_lowering::routine::cartesian::{
    Expression, Interval, IntervalBound, Operation, computations,
};
use itir_lowering::routine::{
    Axes, Axis, Bound, Conventions, Kind, Library, Order, Parameter, Range, Region, Routine, Stmt,
    Type,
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
type Place = Option<(usize, (u32, u32), (u32, u32))>;

/// A library of one stencil. Its program takes the parameters, then the three sizes of the domain.
///
/// `body` is a pair: the path and the text of the stencil and of each function, with the stencil's
/// place, and then its intervals.
#[pyfunction]
pub(crate) fn cartesian_library(
    name: &str,
    parameters: Vec<Declaration>,
    temporaries: Vec<Declaration>,
    body: &Object<'_>,
    while_limit: Option<u32>,
) -> PyResult<library::Library> {
    let ((texts, place), body): ((Vec<(String, String)>, Place), Object<'_>) = body.extract()?;
    let sources = Vec::from_iter(texts.iter().map(|(path, text)| Source::new(path, Some(text))));
    boundary(&sources, || {
        let mut library = Library::default();
        let files = &Vec::from_iter(sources.iter().map(|it| library.add_source(it.clone())));
        let parameters = parameters.iter().map(|declaration| {
            let mut parameter = Parameter::new(&declaration.0);
            parameter.annotation = Some(annotation(declaration)?);
            parameter.span = span(files, place);
            Ok(parameter)
        });
        let declarations =
            temporaries.iter().map(|one| Ok(Stmt::declare(&one.0, annotation(one)?, None)));
        let mut statements = declarations.collect::<PyResult<Vec<_>>>()?;
        let intervals = each(&body, |node| interval(node, files))?;
        statements.extend(computations(intervals, span(files, place)));
        let mut stencil = Routine::new(
            name,
            Kind::Stencil,
            parameters.collect::<PyResult<Vec<_>>>()?,
            statements,
        );
        (stencil.conventions, stencil.while_limit) = (Conventions::Gtscript, while_limit);
        stencil.span = span(files, place);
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

fn bound((from_end, offset): (bool, i32)) -> Bound {
    if from_end { Bound::End(offset) } else { Bound::Start(offset) }
}

fn range((start, stop): (End, End)) -> Range {
    Range { start: start.map(bound), stop: stop.map(bound) }
}

fn each<T>(items: &Object<'_>, read: impl Fn(&Object<'_>) -> PyResult<T>) -> PyResult<Vec<T>> {
    deep(|| items.try_iter()?.map(|item| read(&item?)).collect())
}

fn span(files: &[SourceId], place: Place) -> Option<Span> {
    place.and_then(|(file, start, end)| Some(Span::new(*files.get(file)?, start, end)))
}

/// An order, two bounds, the statements and a place.
fn interval(node: &Object<'_>, files: &[SourceId]) -> PyResult<Interval> {
    let (order, [start, stop], body, place): (String, [Object<'_>; 2], Object<'_>, Place) =
        node.extract()?;
    let order = match order.as_str() {
        "parallel" => Order::Parallel,
        "forward" => Order::Forward,
        "backward" => Order::Backward,
        _ => return Err(unknown(&order)),
    };
    let end = |node: &Object<'_>| match node.len()? {
        2 => Ok(IntervalBound::Fixed(bound(node.extract()?))),
        _ => expression(node).map(IntervalBound::Variable),
    };
    let (bounds, body) = ([end(&start)?, end(&stop)?], block(&body, files)?);
    Ok(Interval { order, bounds, body, span: span(files, place) })
}

/// Statements, each with its place.
fn block(body: &Object<'_>, files: &[SourceId]) -> PyResult<Vec<Stmt>> {
    each(body, |pair| {
        let (node, place): (Object<'_>, Place) = pair.extract()?;
        let span = span(files, place);
        Ok(statement(&node, files, span)?.at(span))
    })
}

fn statement(node: &Object<'_>, files: &[SourceId], span: Option<Span>) -> PyResult<Stmt> {
    let word: String = node.get_item(0)?.extract()?;
    let expression = |index: usize| expression(&node.get_item(index)?);
    let block = |index: usize| block(&node.get_item(index)?, files);
    let range = |index: usize| node.get_item(index)?.extract().map(range);
    Ok(match word.as_str() {
        "assign" => expression(1)?.assign(&expression(2)?, span),
        "if" => Stmt::if_else(expression(1)?.to_expr(), block(2)?, block(3)?),
        "while" => Stmt::while_(expression(1)?.to_expr(), block(2)?),
        "region" => Stmt::within(Region::horizontal(range(1)?, range(2)?), block(3)?),
        _ => return Err(unknown(&word)),
    })
}

/// A word, a text, the dtype of the result and the operands.
fn expression(node: &Object<'_>) -> PyResult<Expression> {
    let (word, text, result, operands): (String, String, String, Object<'_>) = node.extract()?;
    let operation = match word.as_str() {
        "literal" => {
            Operation::Literal(Scalar::parse(&text, dtype(&result)?).ok_or_else(|| {
                PyValueError::new_err(format!("the literal {text} is no value of {result}"))
            })?)
        }
        "name" => Operation::Name(text.as_str().into()),
        "position" => Operation::Position(axes(&text).iter().next().ok_or_else(|| unknown(&text))?),
        "promote" => Operation::Promote(dtype(&text)?),
        "cast" => Operation::Cast(dtype(&text)?),
        "positive" => Operation::Positive,
        "select" => Operation::Select,
        "index" => Operation::Index,
        "level" => Operation::Level,
        "element" => Operation::Element,
        "apply" => match Builtin::from_name(&text) {
            Some(Builtin::Unary(op)) => Operation::Unary(op),
            Some(Builtin::Binary(op)) => Operation::Binary(op),
            _ => return Err(unknown(&text)),
        },
        _ => return Err(unknown(&word)),
    };
    Expression::new(operation, Dtype::from_name(&result), each(&operands, expression)?)
        .ok_or_else(|| PyValueError::new_err(format!("'{word} {text}' has the wrong operands")))
}
