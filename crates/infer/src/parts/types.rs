//! The types of single nodes of a part, as an editor shows them.

use super::Places;
use crate::ty::{Printer, Type};
use crate::{Analysis, Node};

/// The types of all nodes of a [`Part`](super::Part).
#[derive(Clone, Debug)]
pub struct PartTypes(pub(super) Analysis);

impl PartTypes {
    /// The type of each node that is `wanted`, by its id in the module that `places` came from.
    ///
    /// Variables have the numbers that they have in the type of the whole part.
    pub fn spell(&self, places: &Places, wanted: impl Fn(Node) -> bool) -> Vec<(Node, String)> {
        let nodes = Vec::from_iter(places.copies.iter().filter(|(node, _)| wanted(*node)));
        let (analysis, module) = (&self.0, self.0.module());
        let whole = match (module.programs.first(), module.expression) {
            _ if nodes.is_empty() => return Vec::new(),
            (Some(program), _) => analysis.program_scheme(program),
            (_, Some(expression)) => analysis.scheme_of(expression),
            _ => module.definitions.last().and_then(|own| analysis.scheme_of(own.symbol)),
        };
        let mut printer = Printer::default();
        whole.inspect(|scheme| drop(printer.scheme(scheme, None)));
        let spelled = nodes.into_iter().filter_map(|&(node, copy)| {
            let scheme = analysis.scheme_of(copy).filter(|scheme| scheme.ty != Type::Unknown)?;
            Some((node, printer.scheme(&scheme, None)))
        });
        spelled.collect()
    }
}
