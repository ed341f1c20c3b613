//! The accesses that are certain, as ranges that the arrays must hold.

use indexmap::IndexMap;

use crate::extents::{Access, Demand, Extent, Route};
use crate::graph::{Node, NodeId};
use crate::loops::{ArrayId, Requirement, Task};
use crate::program::{Axis, Range};
use crate::temporaries::{Plan, Step};

/// The requirements of some steps, without those of the loops among them.
pub(super) fn of(plan: &mut Plan, steps: &[Step]) -> Vec<Task> {
    let mut certain = IndexMap::<(ArrayId, Access), Demand>::new();
    // The slots in use of sparse fields, which must exist wherever they might be read.
    let mut slots = IndexMap::new();
    for step in steps {
        let Step::Assign(assignment) = step else { continue };
        for (&key, demand) in &assignment.demands.arrays {
            for region in demand.regions().iter().filter(|region| region.certain) {
                certain.entry(key).or_default().add(region.clone(), &mut plan.program.graph);
            }
        }
        let reads =
            assignment.evaluated.iter().filter_map(|&node| match plan.program.graph[node] {
                Node::Read(field, Some(slot)) => Some((field, Access::Read, slot)),
                _ => None,
            });
        let writes = (assignment
            .clusters
            .iter()
            .flat_map(|cluster| &cluster.stages)
            .flat_map(|stage| &stage.writes))
        .filter_map(|write| Some((write.field, Access::Write, write.slot?)));
        for (field, access, slot) in writes.chain(reads) {
            let (low, high) = slots.entry((field, access)).or_insert((slot, slot));
            (*low, *high) = (slot.min(*low), slot.max(*high));
        }
    }
    // A bad domain is the likeliest cause of any other failure, and a bad table the next.
    certain.sort_by_key(|&(array, access), _| {
        (access == Access::Read, matches!(array, ArrayId::Field(_)), array)
    });

    let mut requirements = IndexMap::<(NodeId, Extent), Vec<(ArrayId, usize, Access)>>::new();
    for (&(array, access), demand) in &certain {
        for region in demand.regions() {
            for extent in region.extents.iter().filter(|extent| extent.route != Route::Unknown) {
                let axis = match array {
                    ArrayId::Table(_) => Some(0),
                    ArrayId::Field(field) => plan.program[field]
                        .axes
                        .iter()
                        .position(|axis| axis.dim() == Some(extent.range.dim)),
                };
                let axes = requirements.entry((region.live, extent.clone())).or_default();
                axes.extend(
                    axis.map(|axis| (array, axis, access)).filter(|axis| !axes.contains(axis)),
                );
            }
        }
    }
    for ((field, access), (low, high)) in slots {
        let graph = &mut plan.program.graph;
        let (start, stop) = (graph.constant(i64::from(low)), graph.constant(i64::from(high) + 1));
        let range = Range { dim: crate::graph::DimId::new(0), start, stop };
        let key = (graph.constant(true), Extent { range, route: Route::Direct });
        let axis = plan.program[field].axes.iter().position(|axis| matches!(axis, Axis::Slots(_)));
        requirements
            .entry(key)
            .or_default()
            .extend(axis.map(|axis| (ArrayId::Field(field), axis, access)));
    }
    requirements
        .into_iter()
        .map(|((live, extent), axes)| Task::Require(Requirement { live, extent, axes }))
        .collect()
}
