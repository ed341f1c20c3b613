//! Gives narrower vectors to a program that searches, which means that it gathers in a `while`.
//!
//! Each step waits for its gather, and the longest search holds up all lanes. A `while` that also
//! stores keeps the wide vectors, whose masked stores are much cheaper. The runtime is compiled for
//! one width, so the choice is for the whole program.

use crate::{Form, Nest, Program, Stmt, statements};

pub(super) fn narrow(program: &mut Program) {
    if program.nests().any(searches) {
        let machine = &mut program.machine;
        machine.vector_bits = machine.vector_bits.min(machine.search_bits.max(128));
    }
}

fn searches(Nest { function, .. }: &Nest) -> bool {
    let gathers = |form| matches!(form, Form::Indexed | Form::Rows { .. } | Form::Scattered { .. });
    let stores = |body| statements(body).any(|stmt| matches!(stmt, Stmt::Store(..)));
    statements(&function.body).any(|stmt| matches!(stmt, Stmt::Loop(body) if !stores(body)))
        && function.loads().any(|access| gathers(access.form))
}
