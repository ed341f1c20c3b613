//! The passes, each checked against the interpreter.

mod frontend;
mod inline;
mod schedule;
mod support;
