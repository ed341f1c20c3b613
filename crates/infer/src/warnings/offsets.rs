//! Shifts that cannot go where they seem meant to.

use indexmap::IndexMap;
use itir::{
    Annotation, Builtin, Diagnostic, DimensionKind, Expr, ExprId, Module, Name, OffsetMeaning,
};
use rustc_hash::FxHashSet;

use crate::Typed;
use crate::names::SUGGESTIONS;
use crate::ty::{Length, Neighbors, Type};
use crate::types::Dimensions;

/// Warns of each constant in this call that numbers a neighbour or an element that is not there.
pub(super) fn past_the_row(typed: &Typed, call: ExprId) -> Vec<Diagnostic> {
    let pairs: Vec<[ExprId; 2]> = match typed.resolution().builtin_call(typed.module(), call) {
        Some((Builtin::Shift, operands)) => operands.as_chunks().0.into(),
        Some((Builtin::ListGet, &[index, list])) => vec![[list, index]],
        _ => Vec::new(),
    };
    pairs.into_iter().filter_map(|[row, index]| outside(typed, row, index)).collect()
}

fn outside(typed: &Typed, row: ExprId, index: ExprId) -> Option<Diagnostic> {
    let module = typed.module();
    let number: i128 = match &module[index] {
        Expr::OffsetIndex(number) => (*number).into(),
        Expr::Literal(literal) => literal.text().parse().ok()?,
        _ => return None,
    };
    let (whole, part, Neighbors { length, .. }) = match typed.type_of(row)? {
        Type::Offset { neighbors, .. } => ("a row of this table", "neighbour", neighbors?),
        Type::List { neighbors, .. } => ("this list", "element", neighbors),
        Type::Column(list) => match *list {
            Type::List { neighbors, .. } => ("this list", "element", neighbors),
            _ => return None,
        },
        _ => return None,
    };
    let Length::Known(length @ 1..) = length else { return None };
    (!(0..length.into()).contains(&number)).then(|| {
        Diagnostic::new("W0203", format!("there is no {part} {number}, so this reads zero"))
            .with_label(module.span(index), "")
            .with_label(module.span(row), format!("{whole} has {length}"))
            .with_help(format!("{part}s count from 0 to {}", length - 1))
    })
}

/// Warns of the first use of each offset that is not declared, and of each shift along a dimension
/// that nothing else has.
///
/// What GT4Py prints declares nothing, and a library of stencils may leave that to its users. So an
/// unknown name counts only if it is near to a known one, or a program declares its fields.
///
/// It reads no types, so it finds the same when only some parts of the module are typed.
pub(super) fn unknown(module: &Module) -> Vec<Diagnostic> {
    let (grid, Ok(dimensions)) = (&module.grid, Dimensions::new(module)) else { return Vec::new() };
    let parameters = module.programs.iter().flat_map(|program| &program.parameters);
    let is_meant_to_run = parameters.clone().any(|&symbol| module[symbol].annotation.is_some());
    let has_all_fields =
        parameters.clone().all(|&symbol| module[symbol].annotation.as_ref().is_some_and(is_closed));

    let declared = module.symbol_ids().filter_map(|id| module[id].annotation.as_ref());
    let mut axes: FxHashSet<&Name> = declared.flat_map(Annotation::dimensions).collect();
    axes.extend(grid.connectivities().flat_map(|(_, table)| [&table.source, &table.target]));
    let (mut tags, mut steps) = (IndexMap::new(), IndexMap::new());
    for id in module.expr_ids() {
        let step = match &module[id] {
            Expr::Axis(name) => {
                axes.insert(name);
                continue;
            }
            Expr::CartesianOffset(from, to) if from == to => from,
            Expr::Offset(tag) => match grid.offset(tag) {
                Some(OffsetMeaning::Along(dimension)) => dimension,
                Some(_) => continue,
                None if dimensions.is_steppable(tag) => tag,
                None => {
                    tags.entry(tag).or_insert(id);
                    continue;
                }
            },
            _ => continue,
        };
        steps.entry(step).or_insert(id);
    }
    axes.retain(|axis| grid.kind(axis) != DimensionKind::Local);
    let axis_names = || axes.iter().map(|axis| axis.as_str());

    let mut found = Vec::new();
    for (tag, id) in tags.into_iter().take(SUGGESTIONS) {
        let known = grid.offsets().map(|(tag, _)| tag.as_str()).chain(axis_names());
        let warning = Diagnostic::new("W0204", format!("the offset `{tag}` is not declared"))
            .with_label(module.span(id), "")
            .with_suggestion(tag, known);
        match warning.help {
            Some(_) => found.push(warning),
            None if is_meant_to_run => found.push(warning.with_help(how_to_declare(tag))),
            None => {}
        }
    }
    for (axis, id) in steps.into_iter().filter(|(axis, _)| !axes.contains(axis)) {
        let warning = Diagnostic::new("W0205", format!("no field has the dimension `{axis}`"))
            .with_label(module.span(id), "so this shift changes nothing")
            .with_suggestion(axis, axis_names());
        if warning.help.is_some() || is_meant_to_run && has_all_fields {
            found.push(warning);
        }
    }
    found
}

/// Whether it states all the dimensions of a parameter.
fn is_closed(annotation: &Annotation) -> bool {
    match annotation {
        Annotation::Inferred | Annotation::Field(None, _) => false,
        Annotation::Tuple(members) => members.iter().all(is_closed),
        _ => true,
    }
}

pub(crate) fn how_to_declare(tag: &str) -> String {
    format!(
        "declare it, as in `connectivity {tag}: Vertex -> Edge [6];` for a neighbour table or \
         `offset {tag}: K;` for a step along a dimension; in GT4Py, add it to `offset_provider`"
    )
}
