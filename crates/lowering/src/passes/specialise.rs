//! Completes the types that a program leaves open.

use indexmap::IndexSet;
use itir::rewrite::{Rewriter, rewrite};
use itir::{Annotation, Dtype, Grid, Module, Name, Program, Report, SymbolId};
use itir_infer::Typed;
use itir_infer::ty::{Class, Constraint, Dims, OpenDims, Scheme, Type};
use rustc_hash::FxHashMap;

use super::retyped;

/// Declares a complete type for each parameter of the programs that need one to run.
///
/// An open dtype becomes `float64`, or else `int32` or `bool`. An open field gets each dimension of
/// the program's other fields that it may have, and the mesh location on which it is read.
///
/// ```
/// let text = "copy(a, out, n) { out @ c⟨ Iₕ: [0, n[ ⟩ ← a; }";
/// let typed = itir::text::parse("", text).and_then(itir_infer::infer)?;
/// assert_eq!(
///     itir_lowering::passes::specialise(&typed)?.report(),
///     "copy :: program(a: Field[[I], float64], out: Field[[I], float64], n: int32)\n"
/// );
/// # Ok::<(), itir::Report>(())
/// ```
///
/// # Errors
///
/// If those types do not fit after all, as when `int32` is too narrow for a literal.
pub fn specialise(typed: &Typed) -> Result<Typed, Report> {
    let open = typed.programs().filter(|program| typed.signature(program).is_err());
    let declared: FxHashMap<_, _> = open.flat_map(|program| completed(typed, program)).collect();
    if declared.is_empty() {
        return Ok(typed.clone());
    }
    retyped(typed, rewrite(typed.module(), &mut Declare(declared)))
}

struct Declare(FxHashMap<SymbolId, Annotation>);

impl Rewriter for Declare {
    fn annotation(&mut self, module: &Module, symbol: SymbolId) -> Option<Annotation> {
        self.0.remove(&symbol).or_else(|| module[symbol].annotation.clone())
    }
}

fn completed(typed: &Typed, program: &Program) -> Vec<(SymbolId, Annotation)> {
    let module = typed.module();
    let Some(Scheme { ty: Type::Function { parameters, .. }, constraints, .. }) =
        typed.program_scheme(program)
    else {
        return Vec::new();
    };
    let temporaries = program.temporaries.iter().filter_map(|it| typed.type_of(it.symbol));
    let mut types: Vec<Type> = parameters.members.iter().cloned().chain(temporaries).collect();
    let mut axes = IndexSet::new();
    while let Some(ty) = types.pop() {
        match ty {
            Type::Field { dims, .. } => axes.extend(dims.known),
            Type::Tuple(row) => types.extend(row.members),
            _ => {}
        }
    }
    axes.retain(|axis| module.grid.kind(axis) != itir::DimensionKind::Local);
    let completion = Completion { grid: &module.grid, axes, constraints };
    let declare = |(&symbol, ty): (&SymbolId, &Type)| {
        Some((symbol, completion.annotation(ty, module[symbol].annotation.as_ref())?))
    };
    program.parameters.iter().zip(&parameters.members).filter_map(declare).collect()
}

struct Completion<'a> {
    grid: &'a Grid,
    /// The dimensions that the program's fields are known to have.
    axes: IndexSet<Name>,
    constraints: Vec<Constraint>,
}

impl Completion<'_> {
    /// Only a `declared` type tells the order of a field's axes.
    fn annotation(&self, ty: &Type, declared: Option<&Annotation>) -> Option<Annotation> {
        Some(match (ty, declared) {
            (_, Some(Annotation::Field(Some(axes), element))) => {
                Annotation::Field(Some(axes.clone()), self.element(ty, element)?.into())
            }
            (Type::Field { dims, element }, _) => {
                let axes = dims.open.iter().flat_map(|open| self.widest(open));
                let mut axes: IndexSet<Name> = axes.chain(dims.known.iter().cloned()).collect();
                axes.sort_by_cached_key(|axis| (self.grid.kind(axis), axis.clone()));
                Annotation::Field(
                    Some(Vec::from_iter(axes)),
                    self.annotation(element, None)?.into(),
                )
            }
            (Type::Tuple(row), _) => {
                let member = |(index, ty)| match declared {
                    Some(Annotation::Tuple(members)) => self.annotation(ty, members.get(index)),
                    _ => self.annotation(ty, None),
                };
                Annotation::Tuple(
                    row.members.iter().enumerate().map(member).collect::<Option<_>>()?,
                )
            }
            (Type::List { element, neighbors }, _) => {
                Annotation::List(self.annotation(element, None)?.into(), neighbors.local.clone())
            }
            (Type::Variable(variable), _) => Annotation::Scalar(match variable.class {
                Class::Integer => Dtype::Int32,
                Class::Logical => Dtype::Bool,
                _ => Dtype::Float64,
            }),
            _ => ty.annotation()?,
        })
    }

    /// The `declared` element of a field of type `ty`, with a dtype in the place of a lone `_`.
    fn element(&self, ty: &Type, declared: &Annotation) -> Option<Annotation> {
        match (declared, ty) {
            (Annotation::Inferred, Type::Field { element, .. }) => self.annotation(element, None),
            _ => Some(declared.clone()),
        }
    }

    /// The most dimensions that an open set can have.
    fn widest(&self, set: &OpenDims) -> IndexSet<Name> {
        let is_mesh = |axis: &Name| {
            self.grid.connectivities().any(|(_, c)| c.source == *axis || c.target == *axis)
        };
        let mention =
            |dims: &'_ Dims| dims.open.iter().find(|open| open.variable == set.variable).cloned();
        let (mut axes, mut required) = (self.axes.clone(), Vec::new());
        for constraint in &self.constraints {
            match constraint {
                Constraint::On(dims, location) if mention(dims).is_some_and(|it| !it.off_mesh) => {
                    required.push(location.clone());
                }
                Constraint::Without(dims, axis) if mention(dims).is_some() => {
                    axes.shift_remove(axis);
                }
                Constraint::Within(dims, limit) => match (mention(dims), limit.closed()) {
                    (Some(seen), Some(limit)) => {
                        axes.retain(|axis| limit.contains(axis) || seen.off_mesh && is_mesh(axis));
                    }
                    _ if mention(limit).is_some() => required.extend_from_slice(&dims.known),
                    _ => {}
                },
                _ => {}
            }
        }
        // A field has one mesh location.
        let location = required.iter().chain(&axes).find(|axis| is_mesh(axis)).cloned();
        axes.extend(required);
        axes.retain(|axis| !is_mesh(axis) || Some(axis) == location.as_ref());
        axes
    }
}
