//! The passes, each checked against the interpreter.

mod inline;
mod schedule;
mod routine;
mod support;
