//! The passes from plain scalar loops to what a processor should run.

mod address;
mod alike;
mod guard;
mod hoist;
mod interchange;
mod look_ahead;
mod loops;
mod narrow;
mod prefetch;
mod stream;
mod transpose;
mod unroll;
mod vectorise;
mod version;

use std::collections::BTreeSet;

use itir::{Diagnostic, UnaryOp};

use crate::verify::{self, verify};
use crate::{Array, ArrayId, Expr, Machine, Nest, Program, Stmt, Target, statements};

/// A named step that changes each nest by itself.
pub struct Pass {
    /// Its name, which is that of its module.
    pub name: &'static str,
    /// Whether it is left out of scalar code, as on a GPU.
    needs_vectors: bool,
    change: fn(&mut Nest, &Context<'_>),
}

/// All passes, in their order.
pub const PASSES: [Pass; 10] = [
    Pass { name: "interchange", needs_vectors: true, change: interchange::interchange },
    Pass { name: "transpose", needs_vectors: true, change: transpose::transpose },
    Pass { name: "vectorise", needs_vectors: true, change: vectorise::vectorise },
    Pass { name: "stream", needs_vectors: true, change: stream::stream },
    Pass { name: "version", needs_vectors: true, change: version::version },
    Pass { name: "prefetch", needs_vectors: true, change: prefetch::prefetch },
    Pass { name: "guard", needs_vectors: false, change: guard::guard },
    Pass { name: "address", needs_vectors: false, change: address::address },
    Pass { name: "hoist", needs_vectors: true, change: hoist::hoist },
    Pass { name: "look_ahead", needs_vectors: true, change: look_ahead::look_ahead },
];

/// Runs the [`PASSES`], and then chooses the vector width. A build with debug assertions verifies
/// the program before and after each pass.
///
/// # Errors
///
/// If the verifier finds a fault, which is a bug in the pass that it names.
pub fn optimise(program: &mut Program) -> Result<(), Diagnostic> {
    verified("lower", || verify(program))?;
    for pass in &PASSES {
        pass.run(program);
        verified(pass.name, || verify(program))?;
    }
    narrow::narrow(program);
    verified("narrow", || verify::bounds::are_complete(program))
}

fn verified(stage: &str, check: impl FnOnce() -> Result<(), String>) -> Result<(), Diagnostic> {
    if !cfg!(debug_assertions) {
        return Ok(());
    }
    check().map_err(|fault| Diagnostic::new("E0599", format!("after `{stage}`, {fault}")))
}

impl Pass {
    /// Runs it on a program that has been through all passes before it.
    pub fn run(&self, program: &mut Program) {
        let Program { arrays, machine, kernels, target, disjoint, .. } = program;
        if self.needs_vectors && (*target != Target::Cpu || machine.vector_bits < 128) {
            return;
        }
        for kernel in kernels {
            let context = Context {
                arrays,
                machine,
                target: *target,
                disjoint: *disjoint,
                read: &kernel.read,
                written: &kernel.written,
            };
            let applies = |nest: &&mut Nest| !self.needs_vectors || !stays_scalar(nest, machine);
            kernel.nests.iter_mut().filter(applies).for_each(|nest| (self.change)(nest, &context));
        }
    }
}

/// What a pass knows of the program and the kernel around a nest.
struct Context<'a> {
    arrays: &'a [Array],
    machine: &'a Machine,
    target: Target,
    disjoint: bool,
    /// The arrays that the kernel reads, and those that it writes.
    read: &'a BTreeSet<ArrayId>,
    written: &'a BTreeSet<ArrayId>,
}

impl std::ops::Index<ArrayId> for Context<'_> {
    type Output = Array;

    fn index(&self, array: ArrayId) -> &Array {
        &self.arrays[array.index()]
    }
}

/// Whether vectors would make a nest slower. One that calls a maths function always gets them, since
/// the scalar function may differ from the vector one in the last bit.
fn stays_scalar(nest: &Nest, machine: &Machine) -> bool {
    let function = &nest.function;
    let mut parts = statements(&function.body).flat_map(Stmt::exprs).flat_map(Expr::parts);
    let is_exact = |part: &Expr| {
        !part.is_library_call(&function.variables) || matches!(part, Expr::Unary(UnaryOp::Sqrt, _))
    };
    nest.most_lanes.is_some_and(|lanes| lanes < machine.fewest_lanes) && parts.all(is_exact)
}
