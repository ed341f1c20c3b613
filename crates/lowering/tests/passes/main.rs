//! The passes, each checked against the interpreter.

mod inline;
mod routine;
mod schedule;
mod support;
