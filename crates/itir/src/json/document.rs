//! The format itself. Stored files depend on every name here, so it is apart from the IR's types.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Name, limits};

pub(super) const VERSION: u64 = 1;

/// The source, then the line and column of the start and of the end.
pub(super) type Span = [u32; 5];

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Document {
    pub(super) itir: u64,
    #[serde(default)]
    pub(super) dimensions: Table<Dimension>,
    #[serde(default)]
    pub(super) offsets: Table<Offset>,
    #[serde(default)]
    pub(super) definitions: Table<Definition>,
    #[serde(default)]
    pub(super) programs: Table<Program>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) expression: Option<u32>,
    #[serde(default)]
    pub(super) statements: Table<Statement>,
    #[serde(default)]
    pub(super) symbols: Table<Symbol>,
    pub(super) nodes: Table<Node>,
    /// One for each node, or none at all.
    #[serde(default)]
    pub(super) spans: Table<Option<Span>>,
    #[serde(default)]
    pub(super) sources: Table<Source>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Dimension {
    pub(super) name: Name,
    pub(super) kind: Name,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub(super) enum Offset {
    Along { tag: Name, dimension: Name },
    Connectivity { tag: Name, source: Name, target: Name, local: Name, length: usize, skip: bool },
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Definition {
    pub(super) symbol: u32,
    pub(super) value: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Temporary {
    pub(super) symbol: u32,
    pub(super) domain: u32,
    pub(super) element: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Program {
    pub(super) name: Name,
    pub(super) parameters: Vec<u32>,
    #[serde(default)]
    pub(super) definitions: Vec<Definition>,
    #[serde(default)]
    pub(super) temporaries: Vec<Temporary>,
    pub(super) body: Vec<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) column_axis: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) span: Option<Span>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub(super) enum Statement {
    SetAt { target: u32, domain: u32, value: u32, span: Option<Span> },
    If { condition: u32, then: Vec<u32>, otherwise: Vec<u32>, span: Option<Span> },
    For { counter: u32, start: u32, stop: u32, forward: bool, body: Vec<u32>, span: Option<Span> },
    While { running: u32, limit: u32, body: Vec<u32>, span: Option<Span> },
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Symbol {
    pub(super) name: Name,
    /// As text writes it, which keeps the JSON flat.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub(super) annotation: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) span: Option<Span>,
}

/// Numbers are strings, since JSON has no NaN and its readers round large integers.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub(super) enum Node {
    Literal(Name),
    Typed(Name, Name),
    Infinity,
    NegativeInfinity,
    Axis(Name),
    Offset(Name),
    OffsetIndex(i32),
    CartesianOffset(Name, Name),
    Ref(Name),
    Lambda(Vec<u32>, u32),
    Call(u32, Vec<u32>),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Source {
    pub(super) name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) text: Option<String>,
}

/// An array that is refused as soon as it is too long, and not once it has filled the memory.
#[derive(Serialize)]
pub(super) struct Table<T>(pub(super) Vec<T>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Table(Vec::new())
    }
}

impl<T> FromIterator<T> for Table<T> {
    fn from_iter<I: IntoIterator<Item = T>>(rows: I) -> Self {
        Table(Vec::from_iter(rows))
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Table<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Rows(PhantomData))
    }
}

struct Rows<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Rows<T> {
    type Value = Table<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Table<T>, A::Error> {
        let mut rows = Vec::new();
        while let Some(row) = array.next_element()? {
            if rows.len() == limits::NODES {
                return Err(A::Error::custom(limits::too_many_nodes().message));
            }
            rows.push(row);
        }
        Ok(Table(rows))
    }
}
