//! Tests whose programs or expected values are computed.

mod arrays;
mod checker;
mod examples;
mod generated;
mod growth;
mod library;
mod lir;
mod scaling;
