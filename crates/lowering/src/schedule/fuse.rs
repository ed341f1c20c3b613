//! Fuses the clusters of consecutive statements into passes over memory.

use itir_lir::Machine;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{DimSet, FieldId};
use crate::layout::{Layout, Overlap};
use crate::program::Inlined;
use crate::temporaries::{Assignment, Cluster, Reach, Stage, Step};

/// Stages in order, each with its statement.
pub(super) type Stages<'a> = [(&'a Assignment, &'a Stage)];

/// Stages that run together, block by block.
pub(super) struct Group<'a> {
    pub(super) dims: DimSet,
    pub(super) stages: Vec<(&'a Assignment, &'a Stage)>,
    reads: FxHashMap<FieldId, Reach>,
    writes: FxHashSet<FieldId>,
}

/// How two groups depend on each other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tie {
    Unrelated,
    /// They read the same field.
    SharedInput,
    /// Their order matters in each block.
    Ordered,
    /// One must finish before the other starts.
    Barrier,
}

pub(super) fn groups<'a>(
    program: &Inlined,
    steps: &'a [Step],
    layout: &Layout,
    machine: &Machine,
) -> Vec<Group<'a>> {
    let mut groups: Vec<Group<'a>> = Vec::new();
    for step in steps {
        let Step::Assign(assignment) = step else { continue };
        for cluster in &assignment.clusters {
            let new = Group::of(assignment, cluster);
            let mut host = None;
            for (index, group) in groups.iter().enumerate().rev().take(machine.fusion_distance) {
                let tie = group.tie(&new, program, layout).max(new.tie(group, program, layout));
                if group.dims == new.dims && matches!(tie, Tie::SharedInput | Tie::Ordered) {
                    host = Some(index);
                }
                if host.is_some() || tie >= Tie::Ordered {
                    break;
                }
            }
            match host {
                Some(index) => groups[index].absorb(new),
                None => groups.push(new),
            }
        }
    }
    groups
}

impl<'a> Group<'a> {
    fn of(assignment: &'a Assignment, cluster: &'a Cluster) -> Self {
        let mut group = Group {
            dims: cluster.dims,
            stages: Vec::new(),
            reads: FxHashMap::default(),
            writes: FxHashSet::default(),
        };
        for stage in &cluster.stages {
            group.stages.push((assignment, stage));
            group.writes.extend(stage.writes.iter().map(|write| write.field));
            group.note_reads(stage.reads.iter().map(|(&field, &reach)| (field, reach)));
        }
        group
    }

    fn absorb(&mut self, other: Group<'a>) {
        self.stages.extend(other.stages);
        self.writes.extend(other.writes);
        self.note_reads(other.reads);
    }

    fn note_reads(&mut self, reads: impl IntoIterator<Item = (FieldId, Reach)>) {
        for (field, reach) in reads {
            self.reads.entry(field).and_modify(|known| *known = reach.max(*known)).or_insert(reach);
        }
    }

    /// How `other` depends on what this group writes and reads.
    fn tie(&self, other: &Group<'_>, program: &Inlined, layout: &Layout) -> Tie {
        let changed = self.writes.iter().flat_map(|&field| layout.aliases(program, field));
        let ties = changed.map(|(field, overlap)| {
            match (other.reads.get(&field), other.writes.contains(&field)) {
                (None, false) => Tie::Unrelated,
                (reach, _) if reach == Some(&Reach::Far) || overlap == Overlap::Partial => {
                    Tie::Barrier
                }
                _ => Tie::Ordered,
            }
        });
        let shared = self.reads.keys().any(|field| other.reads.contains_key(field));
        ties.chain(shared.then_some(Tie::SharedInput)).max().unwrap_or(Tie::Unrelated)
    }
}
