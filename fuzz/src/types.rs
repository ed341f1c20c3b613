//! The laws of the public types: printed, parsed and converted, they stay the same.

use itir::rewrite::{Rewriter, rewrite};
use itir::{Annotation, Module, SymbolId};
use itir_infer::ty::{Scheme, Type};
use itir_infer::{Analysis, Node, Typed};

/// Each node's scheme survives JSON, whether or not the module has errors.
pub(crate) fn convert(analysis: &Analysis) {
    let module = analysis.module();
    let nodes = module.expr_ids().map(Node::from).chain(module.symbol_ids().map(Node::from));
    for node in nodes {
        let Some(scheme) = analysis.scheme_of(node) else { continue };
        let json = serde_json::to_string(&scheme).unwrap();
        let read: Scheme = serde_json::from_str(&json).expect(&json);
        assert_eq!((read.to_string(), &read), (scheme.to_string(), &scheme));
    }
}

/// Stating each inferred type as an annotation, in text, changes no type.
pub(crate) fn declare(typed: &Typed) {
    let Ok(declared) = rewrite(typed.module(), &mut Declare(typed)) else { return };
    let text = declared.to_string();
    let again = itir::text::parse("", &text).and_then(itir_infer::infer);
    let again = again.unwrap_or_else(|errors| panic!("{errors:?} in\n{text}"));
    let types = |typed: &Typed| Vec::from_iter(typed.items().into_iter().map(|item| item.ty));
    assert_eq!(types(&again), types(typed), "{text}");
}

struct Declare<'a>(&'a Typed);

impl Rewriter for Declare<'_> {
    fn annotation(&mut self, module: &Module, symbol: SymbolId) -> Option<Annotation> {
        let inferred = || self.0.type_of(symbol).as_ref().and_then(Type::annotation);
        module[symbol].annotation.clone().or_else(inferred)
    }
}
