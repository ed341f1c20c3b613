//! The stored functions of a plan as declared temporaries, in a program that prints as ITIR.

use indexmap::IndexMap;
use itir::limits::deep;
use itir::{Diagnostic, Scalar};

use super::{Assignment, Plan, Step, Temporaries, Temporary, plan};
use crate::Options;
use crate::extents::Region;
use crate::graph::{FieldId, Node};
use crate::layout::Layout;
use crate::program::{Home, Inlined, Statement, Store};
use crate::rewrite::Rewrite;

/// The same program with the chosen functions in temporaries, each written by a statement of its
/// own over the range that is read from it. A function with a `while_` stays in its readers, since
/// a statement of its own would report the limit at points that nothing selects. So does a scan that
/// may be read outside its column, which a temporary would not report.
///
/// # Errors
///
/// If the policy names a function that the program does not have, or if following every shift
/// takes too many steps.
pub fn extract_temporaries(program: &Inlined, policy: &Temporaries) -> Result<Inlined, Diagnostic> {
    let Plan { program: planned, temporaries, steps, .. } = plan(
        program,
        &Options::default().with_temporaries(policy.clone()),
        &Layout::preferred(program),
        false,
    )?;
    let mut extractor = Extractor { program: planned, temporaries };
    let body = extractor.statements(&program.body, &steps);
    let extracted = Inlined { body, ..extractor.program };

    let counted = extracted.graph.counted();
    for field in &extracted.fields {
        let Home::Declared(ranges) = &field.home else { continue };
        let mut bounds = ranges.iter().flat_map(|range| [range.start, range.stop]);
        if bounds.any(|bound| counted[bound.index()].is_some()) {
            let message =
                format!("the range of the temporary `{}` depends on a loop counter", field.name);
            let help = "ITIR declares temporaries before its loops; \
                the program can still be compiled and run";
            return Err(Diagnostic::new("E0312", message).with_help(help));
        }
    }
    Ok(extracted)
}

struct Extractor {
    program: Inlined,
    temporaries: IndexMap<FieldId, Temporary>,
}

impl Extractor {
    /// `steps` has one step for each of the `original` statements.
    fn statements(&mut self, original: &[Statement], steps: &[Step]) -> Vec<Statement> {
        let mut statements = Vec::new();
        for pair in original.iter().zip(steps) {
            match pair {
                (Statement::Assign(stores), Step::Assign(assignment)) => {
                    self.assignment(stores, assignment, &mut statements);
                }
                (
                    &Statement::For { counter, start, stop, forward, ref body },
                    Step::For { body: steps, .. },
                ) => {
                    let body = deep(|| self.statements(body, steps));
                    statements.push(Statement::For { counter, start, stop, forward, body });
                }
                (&Statement::While { test, ref body }, Step::While { body: steps, .. }) => {
                    let body = deep(|| self.statements(body, steps));
                    statements.push(Statement::While { test, body });
                }
                _ => unreachable!("a plan has the shape of its program"),
            }
        }
        statements
    }

    /// A statement for each stage that stores functions, and then one for all the outputs. That
    /// one needs no copies through temporaries, and stays right however the arguments overlap.
    fn assignment(
        &mut self,
        outputs: &[Store],
        assignment: &Assignment,
        into: &mut Vec<Statement>,
    ) {
        let mut rewrite = Rewrite::new(&assignment.demands.columns);
        let fallible = assignment.live.dependants(&self.program.graph, |graph, node| {
            let partial = &assignment.demands.partial;
            graph.is_while(node)
                || graph.owns_arrays(node)
                || matches!(graph[node], Node::BadStore(_))
                || matches!(graph[node], Node::Result(id, _) if partial.contains_key(&id))
        });
        for stage in assignment.clusters.iter().flat_map(|cluster| &cluster.stages) {
            let stored = stage.writes.iter().filter(|write| !fallible.contains(&write.value));
            let stored = stored.filter(|w| assignment.stored.get(&w.value) == Some(&w.field));
            let mut stores = Vec::new();
            for write in stored.clone() {
                self.declare(write.field, assignment.demands.regions(write.value));
                let graph = &mut self.program.graph;
                let mut value = rewrite.node(graph, write.value);
                // Not every point may be needed, so what it reads must not become certain.
                if stage.inferred.dense != stage.domain.dims() {
                    let zero = graph.constant(Scalar::zero(graph.dtype(value)));
                    let always = graph.per_point(true);
                    value = graph.select(always, value, zero);
                }
                let points = write.domain.as_ref().unwrap_or(&stage.domain);
                let (domain, condition) = (points.ranges().collect(), points.live);
                let (field, span) = (write.field, write.span);
                stores.push(Store {
                    field,
                    slot: None,
                    value,
                    domain,
                    condition,
                    fault: None,
                    span,
                });
            }
            stored.for_each(|write| rewrite.replace(write.value, self.program.read(write.field)));
            into.extend((!stores.is_empty()).then_some(Statement::Assign(stores)));
        }
        let mut outputs = outputs.to_vec();
        outputs.iter_mut().for_each(|store| rewrite.store(&mut self.program.graph, store));
        into.push(Statement::Assign(outputs));
    }

    /// One that is read beyond what is computed also holds the zeros there.
    fn declare(&mut self, field: FieldId, reads: &[Region]) {
        let (Temporary { domain, partial, .. }, graph) =
            (&self.temporaries[&field], &mut self.program.graph);
        let beyond = reads.iter().filter(|_| *partial);
        let domain = beyond.fold(domain.clone(), |all, read| all.hull(read, graph));
        self.program.fields[field.index()].home = Home::Declared(domain.settled(graph));
    }
}
