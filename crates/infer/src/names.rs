//! What can be told from names alone: the order of definitions, and unknown or repeated names.

mod unknown;

use itir::{
    Definition, Diagnostic, DimensionKind, Expr, ExprId, Module, Name, OffsetMeaning, Program,
    Resolution, Span, SymbolId,
};
use rustc_hash::FxHashMap;

pub(crate) use unknown::{SUGGESTIONS, unknown};

/// The outermost expressions of a program's temporaries and statements, each with the span around.
fn roots(program: &Program) -> Vec<(ExprId, Option<Span>)> {
    let domains = program.temporaries.iter().map(|temporary| (temporary.domain, program.span));
    let operands = program
        .statements()
        .flat_map(|statement| statement.operands().map(|id| (id, statement.span.or(program.span))));
    domains.chain(operands).collect()
}

/// `definitions` with each after those that it uses, and an error for each use that closes a cycle.
pub(crate) fn order(
    module: &Module,
    resolution: &Resolution,
    definitions: &[Definition],
) -> (Vec<Definition>, Vec<Diagnostic>) {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        New,
        Open,
        Done,
    }
    let indices: FxHashMap<SymbolId, usize> =
        definitions.iter().map(|d| d.symbol).zip(0..).collect();
    let uses = |index: usize| {
        let used = |id| Some((id, *indices.get(&resolution.symbol(id)?)?));
        module.subexpressions([definitions[index].value]).filter_map(used)
    };
    let mut states = vec![State::New; definitions.len()];
    let (mut ordered, mut errors) = (Vec::new(), Vec::new());
    for first in 0..definitions.len() {
        if states[first] != State::New {
            continue;
        }
        states[first] = State::Open;
        let mut stack = vec![(first, uses(first))];
        while let Some((user, rest)) = stack.last_mut() {
            let user = *user;
            match rest.next() {
                Some((_, used)) if states[used] == State::New => {
                    states[used] = State::Open;
                    stack.push((used, uses(used)));
                }
                Some((at, used)) if states[used] == State::Open => {
                    let [user, used] = [user, used].map(|index| &module[definitions[index].symbol]);
                    let through = if user == used {
                        String::new()
                    } else {
                        format!(", through `{}`", user.name)
                    };
                    errors.push(
                        Diagnostic::new(
                            "E0213",
                            format!("`{}` refers to itself{through}", used.name),
                        )
                        .with_label(module.span(at), "")
                        .with_label(used.span, "defined here")
                        .with_help(
                            "ITIR has no recursion; `scan`, `fold` and `while_` repeat a step",
                        ),
                    );
                }
                Some(_) => {}
                None => {
                    states[user] = State::Done;
                    ordered.push(definitions[user]);
                    stack.pop();
                }
            }
        }
    }
    (ordered, errors)
}

/// An error for each name that one scope binds twice, and each declaration at odds with another.
pub(crate) fn declarations(module: &Module) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    let named = |symbol: SymbolId| (&module[symbol].name, module[symbol].span);
    let defined = |definitions: &'_ [Definition]| {
        definitions.iter().map(|d| named(d.symbol)).collect::<Vec<_>>()
    };
    repeated(defined(&module.definitions), &mut errors);
    repeated(module.programs.iter().map(|program| (&program.name, program.span)), &mut errors);
    for program in &module.programs {
        repeated(defined(&program.definitions), &mut errors);
        let temporaries = program.temporaries.iter().map(|temporary| temporary.symbol);
        repeated(program.parameters.iter().copied().chain(temporaries).map(named), &mut errors);
    }
    for id in module.expr_ids() {
        match &module[id] {
            Expr::Lambda(parameters, _) if parameters.len() < 2 => {}
            Expr::Lambda(parameters, _) if matches!(parameters[..], [a, b] if module[a].name != module[b].name) =>
                {}
            Expr::Lambda(parameters, _) => {
                repeated(parameters.iter().copied().map(named), &mut errors)
            }
            _ => {}
        }
    }
    errors.extend(inconsistencies(module).map(|message| Diagnostic::new("E0215", message)));
    errors
}

fn repeated<'m>(
    names: impl IntoIterator<Item = (&'m Name, Option<Span>)>,
    errors: &mut Vec<Diagnostic>,
) {
    let names = names.into_iter();
    let mut seen = FxHashMap::with_capacity_and_hasher(names.size_hint().0, Default::default());
    for (name, span) in names.filter(|(name, _)| *name != "_") {
        if let Some(first) = seen.insert(name, span) {
            let error = Diagnostic::new("E0214", format!("`{name}` is defined twice"));
            errors.push(error.with_label(span, "").with_label(first, "first defined here"));
        }
    }
}

fn inconsistencies(module: &Module) -> impl Iterator<Item = String> {
    let grid = &module.grid;
    let is_local = |name: &Name| grid.kind(name) == DimensionKind::Local;
    let offsets = grid.offsets().filter_map(move |(tag, meaning)| match meaning {
        OffsetMeaning::Along(name) if is_local(name) => {
            Some(format!("the offset `{tag}` moves along {name}, which is a local dimension"))
        }
        OffsetMeaning::Connectivity(c) => {
            let (other, same) = grid.connectivity_of(&c.local)?;
            let fault = if let Some(end) =
                [&c.source, &c.target].into_iter().find(|end| is_local(end))
            {
                format!("leads from or to {end}, which is a local dimension")
            } else if !is_local(&c.local) {
                format!("counts its neighbours along {}, which is not a local dimension", c.local)
            } else if c.length > itir::limits::LIST_LENGTH {
                format!("has more than {} neighbours", itir::limits::LIST_LENGTH)
            } else if (&same.source, same.length) != (&c.source, c.length) {
                format!("shares {} with `{other}`, but has another source or length", c.local)
            } else {
                return None;
            };
            Some(format!("the connectivity `{tag}` {fault}"))
        }
        _ => None,
    });
    let axes = module.programs.iter().filter_map(move |program| {
        let axis = program.column_axis.as_ref().filter(|axis| is_local(axis))?;
        Some(format!("`{}` scans along {axis}, which is a local dimension", program.name))
    });
    offsets.chain(axes)
}

/// For each expression its span, or else the nearest one around it.
pub(crate) fn nearest_spans(module: &Module) -> Vec<Option<Span>> {
    let mut spans: Vec<Option<Span>> = module.expr_ids().map(|id| module.span(id)).collect();
    let local = module.programs.iter().flat_map(|program| &program.definitions);
    let definitions =
        module.definitions.iter().chain(local).map(|d| (d.value, module[d.symbol].span));
    for (root, around) in definitions.chain(module.programs.iter().flat_map(roots)) {
        spans[root.index()] = spans[root.index()].or(around);
    }
    for id in module.expr_ids().collect::<Vec<_>>().into_iter().rev() {
        for operand in module[id].operands() {
            spans[operand.index()] = spans[operand.index()].or(spans[id.index()]);
        }
    }
    spans
}

/// Puts errors in the order of their places, each once.
pub(crate) fn sort(errors: &mut Vec<Diagnostic>) {
    errors.sort_by_key(Diagnostic::span);
    errors.dedup();
}

/// Adds a label, unless `error` has one at that place or the place just surrounds its first.
pub(crate) fn with_new_label(error: Diagnostic, span: Option<Span>, message: String) -> Diagnostic {
    let span = span.filter(|&span| {
        let surrounds = |inner: Span| {
            span.source == inner.source && span.start <= inner.start && inner.end <= span.end
        };
        let mut spans = error.labels.iter().map(|label| label.span);
        !spans.next().is_some_and(surrounds) && spans.all(|other| other != span)
    });
    error.with_label(span, message)
}
