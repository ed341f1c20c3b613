//! Types as programs write them. Inference has a richer language of its own.

use crate::{Dtype, Name};

/// The dimensions in an annotation; `None`, written `_`, leaves them to inference.
pub type Dims = Option<Vec<Name>>;

/// The declared type of a parameter or of a temporary's elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Annotation {
    /// `_`: left to inference.
    Inferred,
    /// `float64`
    Scalar(Dtype),
    /// `tuple[float64, int32]`
    Tuple(Vec<Annotation>),
    /// `List[float64]`, or `List[float64, V2E]` with the local dimension that counts it.
    List(Box<Annotation>, Option<Name>),
    /// `Field[[Cell, C2E, K], float64]`. The dimensions are in the order of the array's axes; a
    /// local one among them makes this a field of lists.
    Field(Dims, Box<Annotation>),
    /// `It[Vertex, Edge, float64]`: where it stands, where its values are defined, and their type.
    /// Several dimensions go in brackets: `It[[Vertex, K], [Edge, K], float64]`.
    Iterator(Dims, Dims, Box<Annotation>),
    /// `Array[2, float64]`: its rank and its dtype.
    Array(u32, Box<Annotation>),
}

impl Annotation {
    /// Each mention of a dimension in this type.
    pub fn dimensions(&self) -> Vec<&Name> {
        let (mut names, mut parts) = (Vec::new(), vec![self]);
        while let Some(part) = parts.pop() {
            match part {
                Annotation::Inferred | Annotation::Scalar(_) => {}
                Annotation::Tuple(members) => parts.extend(members),
                Annotation::Array(_, element) => parts.push(element),
                Annotation::List(element, local) => {
                    names.extend(local);
                    parts.push(element);
                }
                Annotation::Field(dims, element) => {
                    names.extend(dims.iter().flatten());
                    parts.push(element);
                }
                Annotation::Iterator(current, defined, element) => {
                    names.extend(current.iter().chain(defined).flatten());
                    parts.push(element);
                }
            }
        }
        names
    }
}
