//! The passes, each checked against the interpreter.

mod frontend;
mod inline;
mod routine;
mod schedule;
mod support;
