//! Answers questions about the table once inference is over.

use itir::{ExprId, Module, SymbolId};
use rustc_hash::FxHashSet;

use super::Node;
use crate::check::{Bound, Inference, Recorded};
use crate::table::Ty;
use crate::ty::{Reader, Scheme, Type, Value, Variable};
use crate::types as inner;

pub(crate) struct Solution {
    pub(crate) inference: Inference,
    /// The variables that users decide: the generic dtypes of literals, and those in the types of
    /// the programs' parameters.
    open: FxHashSet<Ty>,
    /// The shape variables that stand for dimensions, once [`Self::prepare`] has found them.
    fields: Option<FxHashSet<Ty>>,
    /// Whether inference gave up, so that the table means nothing.
    is_exhausted: bool,
}

impl Solution {
    pub(crate) fn new(module: &Module, mut inference: Inference) -> Self {
        let is_exhausted = inference.types.is_exhausted();
        let parameters = module.programs.iter().flat_map(|program| &program.parameters);
        let parameters = parameters.filter_map(|&symbol| inference.symbol_type(symbol));
        let roots: Vec<Ty> = parameters.flat_map(|ty| [ty.core, ty.shape]).collect();
        let variables = inference.types.variables(&roots, 1).into_iter().map(|node| node.ty);
        let open = variables.chain(inference.generics.keys().copied()).collect();
        Solution { inference, open, fields: None, is_exhausted }
    }

    pub(crate) fn type_of(&mut self, module: &Module, node: Node) -> Option<Type> {
        if self.is_exhausted {
            return None;
        }
        let ty = match node {
            Node::Symbol(symbol) => self.inference.symbol_type(symbol)?,
            Node::Expr(id) => self.expr_type(module, id)?,
        };
        self.prepare();
        Some(Reader::new(&mut self.inference.types, &self.open, self.fields.as_ref()).ty(ty))
    }

    pub(crate) fn scheme_of(&mut self, module: &Module, node: Node) -> Option<Scheme> {
        let index = match node {
            Node::Symbol(symbol) => self.scheme_index(symbol),
            Node::Expr(id) => self.inference.expression.filter(|_| module.expression == Some(id)),
        };
        let Some(index) = index.filter(|_| !self.is_exhausted) else {
            return self.type_of(module, node).map(Scheme::from);
        };
        let Inference { types, schemes, .. } = &mut self.inference;
        Some(Reader::new(types, &self.open, None).scheme(&schemes[index]))
    }

    pub(crate) fn program(&mut self, module: &Module, index: usize) -> Option<Scheme> {
        let scheme = (*self.inference.programs.get(index)?).filter(|_| !self.is_exhausted)?;
        let parameters = module.programs[index].parameters.iter();
        let parameters = parameters.map(|&symbol| self.inference.symbol_type(symbol));
        let parameters: Vec<inner::Type> = parameters.collect::<Option<_>>()?;
        let Inference { types, schemes, .. } = &mut self.inference;
        Some(
            Reader::new(types, &self.open, None).program(&parameters, &schemes[scheme].constraints),
        )
    }

    pub(crate) fn instance(
        &mut self,
        reference: ExprId,
        symbol: SymbolId,
    ) -> Option<Vec<(Variable, Value)>> {
        let index = self.scheme_index(symbol).filter(|_| !self.is_exhausted)?;
        self.prepare();
        let Inference { types, schemes, copies, .. } = &mut self.inference;
        let own = copies[copies.partition_point(|&(id, ..)| id < reference)..].iter();
        let own = own.take_while(|&&(id, ..)| id == reference);
        let own = own.map(|&(_, generic, copy)| (types.get(generic).ty, copy)).collect();
        let mut reader = Reader::new(types, &self.open, None);
        reader.scheme(&schemes[index]);
        Some(reader.instance(&own, self.fields.as_ref()?))
    }

    fn scheme_index(&self, symbol: SymbolId) -> Option<usize> {
        match self.inference.symbols[symbol.index()]? {
            Bound::Scheme(index) => Some(index),
            Bound::Type(..) => None,
        }
    }

    /// The work that only questions about single nodes need.
    fn prepare(&mut self) {
        let Inference { types, exprs, copies, .. } = &mut self.inference;
        self.fields.get_or_insert_with(|| {
            copies.sort_by_key(|&(reference, ..)| reference);
            // With operands in normal form first, no node's shape takes long to read.
            for recorded in exprs {
                if let Recorded::Type(ty) = *recorded {
                    types.refuel();
                    types.flatten(ty.shape);
                }
            }
            types.dimension_variables()
        });
    }

    fn expr_type(&mut self, module: &Module, id: ExprId) -> Option<inner::Type> {
        match self.inference.exprs[id.index()] {
            Recorded::Unreached => None,
            Recorded::Type(ty) => Some(ty),
            Recorded::CalleeOf(call) => {
                let arguments = module[call].operands().skip(1);
                let parameters: Vec<_> =
                    arguments.filter_map(|id| self.expr_type(module, id)).collect();
                let result = self.expr_type(module, call)?;
                let function = self.inference.types.function(&parameters, result);
                self.inference.exprs[id.index()] = Recorded::Type(function);
                Some(function)
            }
        }
    }
}
