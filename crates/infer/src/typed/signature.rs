//! What a program is called with.

use indexmap::IndexMap;
use itir::arguments::{Parameter, ParameterKind, Signature};
use itir::limits::deep;
use itir::{Annotation, Diagnostic, DimensionKind, Dtype, Expr, Name, Program, SymbolId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Typed;
use crate::check::Bound;
use crate::types::{Con, Type, Types};
use crate::warnings::how_to_declare;

/// How a program's parameter splits into the leaves of its [`Signature`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Nesting {
    /// One scalar or one field.
    Leaf,
    /// A tuple of these.
    Tuple(Vec<Nesting>),
}

impl Typed {
    /// What `program` is called with: the leaves of its parameters in order, then the tables that
    /// its code names and those that tell which neighbours its sparse fields lack.
    ///
    /// # Errors
    ///
    /// If a parameter's type is not complete, or an offset that it uses is not declared.
    pub fn signature(&self, program: &Program) -> Result<Signature, Diagnostic> {
        let module = self.module();
        let mut parameters = Vec::new();
        for &symbol in &program.parameters {
            self.leaves(symbol, &mut parameters)?;
        }
        let mut tags = self.offsets(program)?;
        let fields = parameters.iter().filter_map(|parameter| match &parameter.kind {
            ParameterKind::Field(_, dims) => Some(dims),
            _ => None,
        });
        let locals: FxHashSet<Name> =
            fields.flatten().cloned().chain(self.temporaries_locals(program)).collect();
        let sparse = locals.iter().filter_map(|local| module.grid.connectivity_of(local));
        let needed = sparse.filter(|(_, table)| table.skip || table.known_length().is_none());
        tags.extend(needed.map(|(tag, _)| tag));
        for (tag, table) in module.grid.connectivities().filter(|(tag, _)| tags.contains(tag)) {
            if let Some(other) = parameters.iter().find(|parameter| parameter.name == *tag) {
                let message = format!("`{tag}` names both a parameter and a neighbour table");
                return Err(Diagnostic::new("E0214", message).with_label(other.span, ""));
            }
            if table.known_length().is_none() {
                let message =
                    format!("`{tag}` needs its number of neighbours for a program to run");
                let help =
                    "write it in the place of `_`; in GT4Py, add the table to `offset_provider`";
                return Err(Diagnostic::new("E0218", message).with_help(help));
            }
            parameters.push(Parameter::new(tag, ParameterKind::Table(table.clone()), None));
        }
        Ok(Signature::new(&program.name, parameters))
    }

    /// How a program's parameter splits into leaves.
    pub fn nesting(&self, parameter: SymbolId) -> Nesting {
        self.leaves(parameter, &mut Vec::new()).unwrap_or(Nesting::Leaf)
    }

    fn leaves(&self, symbol: SymbolId, leaves: &mut Vec<Parameter>) -> Result<Nesting, Diagnostic> {
        let (module, inference) = (self.module(), &mut self.solution().inference);
        let itir::Symbol { name, annotation, span, .. } = &module[symbol];
        let nesting = match inference.symbols[symbol.index()] {
            Some(Bound::Type(ty, _)) => {
                let mut splitter =
                    Splitter { typed: self, types: &mut inference.types, symbol, leaves };
                splitter.split(name, ty, annotation.as_ref(), None)
            }
            _ => None,
        };
        nesting.ok_or_else(|| {
            Diagnostic::new("E0218", format!("`{name}` needs a complete type for its program to run"))
                .with_label(*span, "")
                .with_help(format!("declare it as a scalar, a field or a tuple of them, as in `{name}: Field[[Cell, K], float64]`"))
        })
    }

    /// The declared tags in the code that `program` can reach.
    fn offsets(&self, program: &Program) -> Result<FxHashSet<&Name>, Diagnostic> {
        let module = self.module();
        let definitions = module.definitions.iter().chain(&program.definitions);
        let mut unvisited: FxHashMap<_, _> = definitions.map(|d| (d.symbol, d.value)).collect();
        let mut roots: Vec<_> = program.operands().collect();
        let mut tags = IndexMap::new();
        while let Some(root) = roots.pop() {
            for id in module.subexpressions([root]) {
                if let Expr::Offset(tag) = &module[id] {
                    tags.entry(tag).or_insert(id);
                }
                roots.extend(
                    self.resolution().symbol(id).and_then(|symbol| unvisited.remove(&symbol)),
                );
            }
        }
        let inference = &self.solution().inference;
        let is_known = |tag: &Name| {
            module.grid.offset(tag).is_some() || inference.types.theory.is_steppable(tag)
        };
        let Some((tag, &id)) = tags.iter().find(|(tag, _)| !is_known(tag)) else {
            return Ok(tags.into_keys().collect());
        };
        let message = format!("the offset `{tag}` must be declared for `{}` to run", program.name);
        let error = Diagnostic::new("E0218", message).with_label(module.span(id), "");
        let declared = module.grid.offsets().map(|(tag, _)| tag.as_str());
        Err(error.with_help(how_to_declare(tag)).with_suggestion(tag, declared))
    }

    /// The local dimensions of a program's sparse temporaries.
    fn temporaries_locals(&self, program: &Program) -> Vec<Name> {
        let inference = &mut self.solution().inference;
        let bounds = program.temporaries.iter().filter_map(|t| inference.symbols[t.symbol.index()]);
        let cores = bounds
            .filter_map(|bound| if let Bound::Type(ty, _) = bound { Some(ty.core) } else { None });
        let (mut stack, mut locals): (Vec<_>, _) = (cores.collect(), Vec::new());
        while let Some(ty) = stack.pop().filter(|_| inference.types.step()) {
            let node = inference.types.get(ty);
            match node.con() {
                Some(Con::Local(dim)) => locals.push(inference.types.theory.name(dim).into()),
                _ => stack
                    .extend(node.args.into_iter().filter(|&arg| arg != crate::table::Ty::EMPTY)),
            }
        }
        locals
    }
}

/// Splits one parameter. Dtypes may be inferred, but only an annotation orders a field's axes.
struct Splitter<'a> {
    typed: &'a Typed,
    types: &'a mut Types,
    symbol: SymbolId,
    leaves: &'a mut Vec<Parameter>,
}

impl Splitter<'_> {
    /// `axes` are those of the field that this is an element of.
    fn split(
        &mut self,
        name: &str,
        ty: Type,
        annotation: Option<&Annotation>,
        axes: Option<&[Name]>,
    ) -> Option<Nesting> {
        if let Some(Annotation::Field(dims, element)) = annotation {
            return self.split(name, ty, Some(element), Some(dims.as_deref()?));
        }
        let core = self.types.get(ty.core);
        if core.con() == Some(Con::Tuple) && self.types.step() {
            let (_, None) = self.types.members(core.args[0]) else { return None };
            let members = self.types.tuple_members(core.args[0], ty.shape).into_iter().enumerate();
            let nested = members.map(|(index, member)| {
                let annotation = match annotation {
                    Some(Annotation::Tuple(members)) => members.get(index),
                    _ => None,
                };
                deep(|| self.split(&format!("{name}.{index}"), member, annotation, axes))
            });
            return nested.collect::<Option<_>>().map(Nesting::Tuple);
        }
        let kind = match axes {
            None if self.types.get(ty.shape).is_size() => {
                ParameterKind::Scalar(self.dtype(ty.core)?)
            }
            None => return None,
            Some(axes) => self.field(ty, annotation, axes.to_vec())?,
        };
        self.leaves.push(Parameter::new(name, kind, self.typed.module()[self.symbol].span));
        Some(Nesting::Leaf)
    }

    fn field(
        &mut self,
        ty: Type,
        element: Option<&Annotation>,
        mut axes: Vec<Name>,
    ) -> Option<ParameterKind> {
        let (grid, core) = (&self.typed.module().grid, self.types.get(ty.core));
        if core.con() != Some(Con::List) {
            return Some(ParameterKind::Field(self.dtype(ty.core)?, axes));
        }
        if axes.iter().all(|axis| grid.kind(axis) != DimensionKind::Local) {
            let Some(Annotation::List(_, Some(local))) = element else { return None };
            let vertical = axes.iter().position(|axis| grid.kind(axis) == DimensionKind::Vertical);
            axes.insert(vertical.unwrap_or(axes.len()), local.clone());
        }
        Some(ParameterKind::Field(self.dtype(core.args[0])?, axes))
    }

    fn dtype(&mut self, core: crate::table::Ty) -> Option<Dtype> {
        match self.types.get(core) {
            node if let Some(Con::Dtype(dtype)) = node.con() => Some(dtype),
            node => node.class()?.default(),
        }
    }
}
