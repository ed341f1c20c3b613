//! From annotations to types.

use itir::limits::deep;
use itir::{Annotation, Dims, Name, SymbolId};

use super::errors::Role;
use super::{Checker, Operand};
use crate::table::Ty;
use crate::types::{Con, Dim, DimSet, Origin, Type, class};

impl Checker<'_> {
    /// A fresh instance of the type that `symbol` is declared with.
    pub(super) fn declared(&mut self, symbol: SymbolId) -> Option<Type> {
        self.declared_with(symbol, false)
    }

    /// As [`declared`](Self::declared); `is_uniform` says that its scalars fit any size.
    pub(super) fn declared_with(&mut self, symbol: SymbolId, is_uniform: bool) -> Option<Type> {
        let annotation = self.module[symbol].annotation.as_ref()?;
        let outer = std::mem::replace(&mut self.types.origin, Origin::Symbol(symbol));
        let ty = self
            .annotated(annotation, is_uniform)
            .unwrap_or_else(|why| self.error_here("E0215", why));
        self.types.origin = outer;
        Some(ty)
    }

    pub(super) fn expect_declared(&mut self, symbol: SymbolId, value: Operand) -> bool {
        self.declared(symbol).is_none_or(|ty| self.expect(value, ty, Role::Symbol(symbol)))
    }

    fn annotated(&mut self, annotation: &Annotation, is_uniform: bool) -> Result<Type, String> {
        Ok(match annotation {
            Annotation::Inferred => self.types.fresh_type(),
            Annotation::Tuple(members) => {
                let members =
                    members.iter().map(|member| deep(|| self.annotated(member, is_uniform)));
                let members: Vec<Type> = members.collect::<Result<_, _>>()?;
                self.types.tuple(&members)
            }
            Annotation::Field(None, element) => {
                Type { core: self.element(element, None)?, shape: self.types.fresh() }
            }
            Annotation::Field(Some(names), element) => {
                let dims = self.distinct(names)?;
                self.field(dims, element)?
            }
            Annotation::Iterator(current, defined, element) => {
                let local = self.local(self.distinct(defined.as_deref().unwrap_or_default())?)?;
                let element = self.element(element, local)?;
                let (current, defined) = (self.location(current)?, self.location(defined)?);
                let core = self.types.iterator(current, defined, element);
                Type { core, shape: self.types.variable(class::SIZE) }
            }
            value => {
                let core = self.element(value, None)?;
                match is_uniform {
                    true => self.types.uniform(core),
                    false => Type { core, shape: self.types.variable(class::SIZE) },
                }
            }
        })
    }

    /// A field over `dims`. A local dimension among them makes it a field of lists.
    pub(super) fn field(&mut self, dims: DimSet, element: &Annotation) -> Result<Type, String> {
        let local = self.local(dims)?;
        let core = self.element(element, local)?;
        let all = &self.types.theory;
        let counted = match element {
            Annotation::List(_, Some(name)) => Some(name.as_str()),
            _ => local.map(|local| all.name(local)),
        };
        // The gaps of a list are found in the row of the table where the field is read.
        if let Some((tag, table)) = counted.and_then(|name| self.module.grid.connectivity_of(name))
            && let Some(location) = (dims & all.mesh).only().map(|dim| all.name(dim))
            && table.skip
            && !dims.contains(all.dim(&table.source))
        {
            let source = &table.source;
            return Err(format!(
                "this field is over {location}, but `{tag}` has the neighbours of each {source}"
            ));
        }
        Ok(Type { core, shape: self.types.dims(dims & !self.types.theory.local) })
    }

    /// The core of what a field holds, with each scalar in a list over `local`.
    pub(super) fn element(
        &mut self,
        annotation: &Annotation,
        local: Option<Dim>,
    ) -> Result<Ty, String> {
        let (scalar, local) = match annotation {
            Annotation::Inferred => (self.types.variable(class::DATA), local),
            Annotation::Scalar(dtype) => (self.types.dtype(*dtype), local),
            Annotation::Tuple(members) => {
                let members = members.iter().map(|member| deep(|| self.element(member, local)));
                let members: Vec<Ty> = members.collect::<Result<_, _>>()?;
                let row = self.types.row(&members, Ty::EMPTY);
                return Ok(self.types.unary(Con::Tuple, row));
            }
            Annotation::List(element, name) => {
                let named = name.as_ref().map(|name| self.types.theory.dim(name));
                if local.zip(named).is_some_and(|(local, named)| local != named) {
                    return Err(TWO_LOCAL.into());
                }
                let element = deep(|| self.element(element, None))?;
                return Ok(self.list(element, named.or(local)));
            }
            Annotation::Array(rank, element) => (self.declared_array(*rank, element)?, local),
            _ => {
                return Err(
                    "fields, iterators and lists hold only scalars, tuples, lists and arrays"
                        .into(),
                );
            }
        };
        Ok(if local.is_some() { self.list(scalar, local) } else { scalar })
    }

    fn list(&mut self, element: Ty, local: Option<Dim>) -> Ty {
        let name = local.map(|local| self.types.theory.name(local));
        let table = name.and_then(|name| self.module.grid.connectivity_of(name)).map(|(_, c)| c);
        let (length, skip) = (table.and_then(|c| c.known_length()), table.is_some_and(|c| c.skip));
        let neighbours = self.types.neighbours(length, skip, local);
        self.types.binary(Con::List, element, neighbours)
    }

    /// The location among `dims`: the one on the mesh, or else the only horizontal one.
    fn location(&mut self, dims: &Dims) -> Result<Ty, String> {
        let (dims, all) = (self.distinct(dims.as_deref().unwrap_or_default())?, &self.types.theory);
        let Some(dim) = (dims & all.mesh).only().or((dims & all.locations).only()) else {
            return Ok(self.types.fresh());
        };
        let moves = self.types.fresh();
        Ok(self.types.on_mesh(dim, moves))
    }

    fn distinct(&self, names: &[Name]) -> Result<DimSet, String> {
        names.iter().try_fold(DimSet::EMPTY, |dims, name| match self.types.theory.dim(name) {
            dim if dims.contains(dim) => Err(format!("this type has the dimension {name} twice")),
            dim => Ok(dims | dim.into()),
        })
    }

    fn local(&self, dims: DimSet) -> Result<Option<Dim>, String> {
        match dims & self.types.theory.local {
            DimSet::EMPTY => Ok(None),
            local => local.only().map(Some).ok_or_else(|| TWO_LOCAL.into()),
        }
    }
}

const TWO_LOCAL: &str = "a field can have only one local dimension";
