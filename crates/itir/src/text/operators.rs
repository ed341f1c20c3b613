//! The operators and brackets that stand for calls of builtins, for the parser and the printer.

use super::lexer::Kind;
use crate::{BinaryOp, Builtin, UnaryOp};

/// How tightly a form binds, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    /// Lambdas, `let` and `if`, which reach as far to the right as they can.
    Open,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Prefix,
    Postfix,
}

impl Level {
    /// The level of a right operand: all infix operators associate to the left.
    pub(super) fn tighter(self) -> Level {
        match self {
            Level::Open => Level::Or,
            Level::Or => Level::And,
            Level::And => Level::Comparison,
            Level::Comparison => Level::Sum,
            Level::Sum => Level::Product,
            Level::Product => Level::Prefix,
            Level::Prefix | Level::Postfix => Level::Postfix,
        }
    }
}

/// The token, how it is printed, and what it calls. A builtin prints as its first row.
pub(super) const INFIX: &[(Kind, &str, BinaryOp, Level)] = &[
    (Kind::Or, "∨", BinaryOp::Or, Level::Or),
    (Kind::And, "∧", BinaryOp::And, Level::And),
    (Kind::Equal, "==", BinaryOp::Eq, Level::Comparison),
    (Kind::NotEqual, "!=", BinaryOp::NotEq, Level::Comparison),
    (Kind::Less, "<", BinaryOp::Less, Level::Comparison),
    (Kind::LessEqual, "<=", BinaryOp::LessEqual, Level::Comparison),
    (Kind::Greater, ">", BinaryOp::Greater, Level::Comparison),
    (Kind::GreaterEqual, ">=", BinaryOp::GreaterEqual, Level::Comparison),
    (Kind::Plus, "+", BinaryOp::Plus, Level::Sum),
    (Kind::Minus, "-", BinaryOp::Minus, Level::Sum),
    (Kind::Times, "×", BinaryOp::Multiplies, Level::Product),
    (Kind::Star, "*", BinaryOp::Multiplies, Level::Product),
    (Kind::Slash, "/", BinaryOp::Divides, Level::Product),
];

/// Likewise, with the level of the operand.
pub(super) const PREFIX: &[(Kind, &str, Builtin, Level)] = &[
    (Kind::Dot, "·", Builtin::Deref, Level::Prefix),
    (Kind::Star, "*", Builtin::Deref, Level::Prefix),
    (Kind::Lift, "↑", Builtin::Lift, Level::Prefix),
    (Kind::AsFieldop, "⇑", Builtin::AsFieldop, Level::Prefix),
    (Kind::Minus, "-", Builtin::Unary(UnaryOp::Neg), Level::Prefix),
    (Kind::Not, "¬", Builtin::Unary(UnaryOp::Not), Level::Prefix),
    (Kind::NotWord, "not ", Builtin::Unary(UnaryOp::Not), Level::Comparison),
];

/// A token that opens or closes a list, and how it is printed.
pub(super) type Bracket = (Kind, &'static str);

pub(super) const BRACKETS: &[(Bracket, Bracket, Builtin)] = &[
    ((Kind::OpenBrace, "{"), (Kind::CloseBrace, "}"), Builtin::MakeTuple),
    ((Kind::OpenShift, "⟪"), (Kind::CloseShift, "⟫"), Builtin::Shift),
    ((Kind::OpenCartesian, "c⟨"), (Kind::CloseDomain, "⟩"), Builtin::CartesianDomain),
    ((Kind::OpenUnstructured, "u⟨"), (Kind::CloseDomain, "⟩"), Builtin::UnstructuredDomain),
];
