//! The passes from plain scalar loops to what a processor should run.

mod address;
mod alike;
mod choose;
mod guard;
mod hoist;
mod interchange;
mod interior;
mod lift;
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

use itir::Diagnostic;

use crate::verify::{self, verify};
use crate::{Array, ArrayId, Machine, Nest, Program, Target, maths};

/// A named step that changes each nest by itself.
pub struct Pass {
    /// Its name, which is that of its module.
    pub name: &'static str,
    scope: Scope,
    change: fn(&mut Nest, &Context<'_>),
}

/// The code that a pass applies to.
#[derive(Clone, Copy)]
enum Scope {
    All,
    /// A CPU's loops, unless they are very short.
    Loops,
    /// Those of them that get vectors.
    Vectors,
    /// The same, if the machine [steers the cache](Machine::steers_cache).
    Cache,
}

/// All passes, in their order.
pub const PASSES: [Pass; 12] = [
    Pass { name: "choose", scope: Scope::Loops, change: choose::choose },
    Pass { name: "interchange", scope: Scope::Loops, change: interchange::interchange },
    Pass { name: "transpose", scope: Scope::Cache, change: transpose::transpose },
    Pass { name: "vectorise", scope: Scope::Vectors, change: vectorise::vectorise },
    Pass { name: "stream", scope: Scope::Cache, change: stream::stream },
    Pass { name: "version", scope: Scope::Vectors, change: version::version },
    Pass { name: "interior", scope: Scope::Loops, change: interior::interior },
    Pass { name: "prefetch", scope: Scope::Cache, change: prefetch::prefetch },
    Pass { name: "guard", scope: Scope::All, change: guard::guard },
    Pass { name: "address", scope: Scope::All, change: address::address },
    Pass { name: "hoist", scope: Scope::Loops, change: hoist::hoist },
    Pass { name: "look_ahead", scope: Scope::Cache, change: look_ahead::look_ahead },
];

/// Chooses the maths functions, lifts loops over components, runs the [`PASSES`], and then chooses the vector width. A build with debug assertions verifies
/// the program before and after each pass.
///
/// # Errors
///
/// If the verifier finds a fault, which is a bug in the pass that it names.
pub fn optimise(program: &mut Program) -> Result<(), Diagnostic> {
    if program.target == Target::Cpu && !program.strict_fp {
        maths::adopt(program);
    }
    verified("lower", || verify(program))?;
    lift::lift(program);
    verified("lift", || verify(program))?;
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
        let applies = |nest: &&mut Nest| {
            let is_short = nest.most_lanes.is_some_and(|lanes| lanes < machine.fewest_lanes);
            match self.scope {
                Scope::All => true,
                Scope::Loops => *target == Target::Cpu && !is_short,
                Scope::Vectors => nest.has_vectors,
                Scope::Cache => nest.has_vectors && machine.steers_cache,
            }
        };
        for kernel in kernels {
            let context = Context {
                arrays,
                machine,
                target: *target,
                disjoint: *disjoint,
                read: &kernel.read,
                written: &kernel.written,
            };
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
