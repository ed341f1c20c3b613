//! The passes, each checked against the interpreter.

mod inline;
mod support;
