//! Shows a result on the terminal: its extent, its statistics and the elements at its corners.

use itir::Scalar;
use itir::arguments::{Argument, Axis, Parameter, ParameterKind, View};

/// A longer axis shows only [`EDGE`] elements at each end.
const WHOLE: usize = 8;
const EDGE: i64 = 3;

pub(super) fn of(parameter: &Parameter, argument: &Argument<'_>) -> String {
    let (ParameterKind::Field(dtype, dims), Argument::Array(view)) = (&parameter.kind, argument)
    else {
        return String::new();
    };
    let ranges = dims
        .iter()
        .zip(view.axes())
        .map(|(dim, axis)| format!(" {dim}: [{}, {}[", axis.start, axis.stop));
    let ranges = ranges.collect::<Vec<_>>().join(",");
    let over = if dims.is_empty() { "" } else { " over" };
    let elements = corners(view, &mut Vec::new());
    format!("{}: {dtype}{over}{ranges}\n{}  {elements}\n", parameter.name, statistics(view))
}

fn statistics(view: &View<'_>) -> String {
    let (mut count, mut not_finite) = (0_usize, 0_usize);
    let (mut least, mut greatest, mut sum) = (f64::INFINITY, f64::NEG_INFINITY, 0.0);
    visit(view, &mut Vec::new(), &mut |element| {
        let integer = || element.as_integer().unwrap_or(element.to_bits().into()) as f64;
        let value = element.as_float().unwrap_or_else(integer);
        if value.is_finite() {
            (least, greatest, sum, count) =
                (least.min(value), greatest.max(value), sum + value, count + 1);
        } else {
            not_finite += 1;
        }
    });
    let mut parts = Vec::new();
    if count > 0 {
        let figures = [("min", least), ("mean", sum / count as f64), ("max", greatest)];
        parts.extend(figures.map(|(name, value)| format!("{name} {}", rounded(value))));
    }
    if not_finite > 0 {
        parts.push(format!("{not_finite} not finite"));
    }
    if parts.is_empty() { String::new() } else { format!("  {}\n", parts.join(", ")) }
}

fn visit(view: &View<'_>, index: &mut Vec<i64>, each: &mut impl FnMut(Scalar)) {
    let Some(axis) = view.axes().get(index.len()) else {
        return view.get(index).into_iter().for_each(each);
    };
    for position in axis.start..axis.stop {
        index.push(position);
        visit(view, index, each);
        index.pop();
    }
}

/// The part of the array at `index`, as nested lists.
fn corners(view: &View<'_>, index: &mut Vec<i64>) -> String {
    let Some(axis) = view.axes().get(index.len()) else {
        let show =
            |element: Scalar| element.as_float().map_or_else(|| element.to_string(), rounded);
        return view.get(index).map(show).unwrap_or_default();
    };
    let is_row = index.len() + 1 == view.axes().len();
    let separator = if is_row { ", ".into() } else { format!(",\n   {}", " ".repeat(index.len())) };
    let member = |position: Option<i64>| {
        let Some(position) = position else { return "…".into() };
        index.push(position);
        let text = corners(view, index);
        index.pop();
        text
    };
    format!("[{}]", shown(axis).into_iter().map(member).collect::<Vec<_>>().join(&separator))
}

/// The positions to show, with `None` for those left out.
fn shown(axis: &Axis) -> Vec<Option<i64>> {
    if axis.length() <= WHOLE {
        return (axis.start..axis.stop).map(Some).collect();
    }
    let (head, tail) = (axis.start..axis.start + EDGE, axis.stop - EDGE..axis.stop);
    head.map(Some).chain([None]).chain(tail.map(Some)).collect()
}

/// To six significant digits.
fn rounded(value: f64) -> String {
    Scalar::Float64(format!("{value:.5e}").parse().unwrap_or(value)).to_string()
}
