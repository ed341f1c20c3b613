//! From types back to annotations.

use itir::Annotation;

use super::{Location, Mesh, Row, Type};

impl Type {
    /// The annotation that declares this type, with `_` for each variable. Functions, axes, ranges,
    /// domains, offsets and the names of dtypes have none.
    ///
    /// ```
    /// let text = "λ(x) → ·x + float32(1)";
    /// let typed = itir::text::parse("", text).and_then(itir_infer::infer).unwrap();
    /// let x = typed.module().symbol_ids().next().unwrap();
    /// let declared = typed.type_of(x).unwrap().annotation().unwrap();
    /// assert_eq!(declared.to_string(), "It[_, _, float32]");
    /// ```
    pub fn annotation(&self) -> Option<Annotation> {
        let inner = |ty: &Type| ty.annotation().map(Box::new);
        Some(match self {
            Type::Variable(_) | Type::Unknown | Type::Elided => Annotation::Inferred,
            Type::Scalar(dtype) => Annotation::Scalar(*dtype),
            Type::Tuple(Row { rest: Some(_), .. }) => Annotation::Inferred,
            Type::Tuple(Row { members, .. }) => {
                Annotation::Tuple(members.iter().map(Type::annotation).collect::<Option<_>>()?)
            }
            Type::List { element, neighbors } => {
                Annotation::List(inner(element)?, neighbors.local.clone())
            }
            Type::Array { rank, element } => Annotation::Array(*rank, inner(element)?),
            Type::Column(element) => element.annotation()?,
            Type::Field { dims, element } => {
                Annotation::Field(dims.closed().map(Vec::from), inner(element)?)
            }
            Type::Iterator { position, defined, element, .. } => {
                Annotation::Iterator(position.declared(), defined.declared(), inner(element)?)
            }
            _ => return None,
        })
    }
}

impl Location {
    fn declared(&self) -> itir::Dims {
        match &self.mesh {
            Mesh::Known(name) => Some(vec![name.clone()]),
            Mesh::Variable(_) => None,
        }
    }
}
