//! A program around a bare stencil or field operator, so that it has somewhere to put temporaries.

use indexmap::IndexSet;
use itir::build::{self, ModuleBuilder, ProgramBuilder, Term, Var};
use itir::rewrite::Original;
use itir::{
    Builtin, Diagnostic, DimensionKind, Expr, ExprId, Module, Name, OffsetMeaning, Program, Report,
};
use itir_infer::Typed;
use itir_infer::ty::{Mesh, Type};

use super::retyped;

/// Makes the module's bare stencil or field operator into a program `main`, which writes its result
/// to `out`. Any other module stays as it is.
///
/// The domain has the mesh location of the result and each dimension that the module shifts or
/// scans along. Its bounds are the last parameters.
///
/// ```
/// let typed = itir::text::parse("", "λ(f) → ·⟪Iₕ→Iₕ, 1⟫(f) - ·f").and_then(itir_infer::infer)?;
/// let program = itir_lowering::passes::to_program(&typed)?;
/// assert!(program.module().to_string().starts_with("main(f, out, I_start, I_stop) {"));
/// # Ok::<(), itir::Report>(())
/// ```
///
/// # Errors
///
/// If no field can hold the result.
pub fn to_program(typed: &Typed) -> Result<Typed, Report> {
    let operator = typed.module().expression.and_then(|id| Operator::new(typed, id));
    operator.map_or_else(|| Ok(typed.clone()), |it| retyped(typed, it.program(typed.module())))
}

struct Operator {
    id: ExprId,
    arity: usize,
    is_stencil: bool,
    /// The dimensions of the domain.
    axes: IndexSet<Name>,
}

impl Operator {
    fn new(typed: &Typed, id: ExprId) -> Option<Self> {
        let Type::Function { parameters, result } = typed.type_of(id)? else { return None };
        let is_stencil = matches!(parameters.members.first(), Some(Type::Iterator { .. }));
        let (mut axes, mut has_field) = (IndexSet::new(), false);
        let mut types = vec![&*result];
        for parameter in &parameters.members {
            match parameter {
                Type::Iterator { position, .. } if is_stencil => {
                    if let Mesh::Known(location) = &position.mesh {
                        axes.insert(location.clone());
                    }
                }
                Type::Iterator { .. } | Type::Function { .. } => return None,
                Type::Variable(_) => {}
                _ if is_stencil => return None,
                _ => {}
            }
        }
        while let Some(ty) = types.pop() {
            match ty {
                Type::Field { dims, .. } => {
                    has_field = true;
                    axes.extend(dims.known.iter().cloned());
                }
                Type::Tuple(row) => types.extend(&row.members),
                Type::Iterator { .. } | Type::Function { .. } => return None,
                _ => {}
            }
        }
        let grid = &typed.module().grid;
        axes.extend(typed.module().expr_ids().filter_map(|id| axis_of(typed, id)));
        axes.retain(|axis| grid.kind(axis) != DimensionKind::Local);
        axes.sort_by_cached_key(|axis| (grid.kind(axis), axis.clone()));
        let arity = parameters.members.len();
        (is_stencil || has_field).then_some(Operator { id, arity, is_stencil, axes })
    }

    fn program(&self, module: &Module) -> Result<Module, Diagnostic> {
        let (from, span) = (Original::new(module)?, module.span(self.id));
        let mut builder = ModuleBuilder::like(module);
        for definition in &module.definitions {
            let _ = builder.define(from.variable(definition.symbol), from.copy(definition.value));
        }
        let (mut program, mut taken) = (ProgramBuilder::new("main").at(span), IndexSet::new());
        let mut parameter = |name: &str, span| {
            let mut name = name.to_owned();
            while !taken.insert(name.clone()) {
                name.push('_');
            }
            program.parameter(Var::new(&name).at(span))
        };
        let input = |index: usize| match &module[self.id] {
            Expr::Lambda(own, _) => parameter(&module[own[index]].name, module[own[index]].span),
            _ => parameter(&format!("input{index}"), span),
        };
        let inputs: Vec<Term> = (0..self.arity).map(input).collect();
        let out = parameter("out", span);
        let range = |axis: &Name| {
            let [start, stop] =
                ["start", "stop"].map(|end| parameter(&format!("{axis}_{end}"), span));
            build::range(axis, start, stop)
        };
        let domain = build::domain(Vec::from_iter(self.axes.iter().map(range)));
        let value = match self.is_stencil {
            true => build::as_fieldop(from.copy(self.id), inputs),
            false => from.copy(self.id).call(inputs),
        };
        program.push(build::set_at(out, domain, value).at(span));
        builder.program(program);
        builder.finish()
    }
}

/// The dimension that this expression shifts or scans along.
fn axis_of(typed: &Typed, id: ExprId) -> Option<Name> {
    let module = typed.module();
    match &module[id] {
        Expr::CartesianOffset(from, _) => Some(from.clone()),
        Expr::Offset(tag) => match module.grid.offset(tag) {
            Some(OffsetMeaning::Along(axis)) => Some(axis.clone()),
            Some(_) => None,
            None => matches!(typed.type_of(id)?, Type::Offset { neighbors: None, .. })
                .then(|| tag.clone()),
        },
        _ => matches!(typed.resolution().builtin_call(module, id)?, (Builtin::Scan, _))
            .then(|| module.column_axis(&Program::new("main"))),
    }
}
