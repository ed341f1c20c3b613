//! Builds modules from Rust values.
//!
//! A [`Term`] is an owned expression that operators and functions combine. Closures stand for
//! lambdas, and no variable is ever captured: one whose name would hide another, or a builtin that
//! is in use, gets a new name when the module is finished.
//!
//! ```
//! use itir::build::*;
//!
//! let smooth = lambda(["it"], |[it]| {
//!     let at = |n: i32| deref(shift(offset("I"), n, &it));
//!     (at(-1) + 2.0 * deref(&it) + at(1)) / 4.0
//! });
//!
//! let mut module = ModuleBuilder::default();
//! let smooth = module.define("smooth", smooth);
//! let mut program = ProgramBuilder::new("filter");
//! let [input, output, n] = ["input", "output", "n"].map(|name| program.parameter(name));
//! let inner = domain([range("I", 1, n - 1)]);
//! program.push(set_at(output, inner, as_fieldop(smooth, [input])));
//! module.program(program);
//!
//! let module = module.finish().unwrap();
//! assert_eq!(module.programs[0].parameters.len(), 3);
//! ```

mod flatten;
mod functions;
mod program;
mod term;

pub use functions::*;
pub use program::{ModuleBuilder, ProgramBuilder, Stmt, for_, if_else, set_at, while_any};
pub use term::{Term, Var};
