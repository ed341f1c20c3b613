//! Any equations obey the laws of the unifier.

#![no_main]

#[path = "../../crates/infer/tests/infer/equations.rs"]
mod equations;

use equations::Generator;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    equations::it_agrees_with_substitution(&Generator::new(bytes, false).equations());
    let mut generator = Generator::new(bytes, true);
    let problem = generator.equations();
    equations::the_solution_unifies(&problem);
    equations::it_excludes_no_solution(&problem, generator.values());
    equations::it_is_idempotent(&problem);
    equations::it_is_symmetric(&problem);
    equations::order_does_not_matter(&problem);
    equations::a_failure_leaves_no_trace(&problem);
});
