//! Gives the arrays in a loop's state their memory, and the stages that fill it.

use super::{Chooser, Use};
use crate::graph::{LoopId, Node, NodeId};
use crate::program::Fault;
use crate::temporaries::{Reach, Reason, Stage, Storage, Temporary, Write, WriteKind};

impl Chooser<'_, '_> {
    /// Whether a loop updates an output in place, so that no point may run it twice.
    pub(super) fn is_donated(&self, result: NodeId) -> bool {
        let Node::Result(id, _) = self.graph()[result] else { return false };
        self.graph().own_arrays(id).iter().any(|(_, array, _)| self.arrays.contains_key(array))
    }

    /// Lets the stage `index` update the arrays of a loop. `readers` gives the uses of a result.
    pub(super) fn store_arrays(
        &mut self,
        id: LoopId,
        index: usize,
        storage: &Storage,
        readers: impl Fn(NodeId) -> Vec<Use>,
    ) {
        for (member, array, operands) in self.graph().own_arrays(id) {
            let version = self.graph().result(id, member);
            let origin = self.graph().origin(version).clone();
            if !self.arrays.contains_key(&array) {
                let dims = self.graph().facts(version).dims
                    - self.graph()[id].axis().into_iter().collect();
                let regions = self.demands.elements.get(&array).map_or(&[][..], |it| it.regions());
                let (domain, inferred) = self.cover(regions, dims | self.graph()[array].axes());
                let temporary = Temporary {
                    domain: domain.clone(),
                    storage: storage.clone(),
                    reason: Reason::Array,
                    partial: true,
                    windows: Vec::new(),
                };
                let name = self.graph().origin(self.graph()[id].next[member as usize]).label();
                let name = name.unwrap_or("array").to_owned();
                let field = self.planner.add_temporary(&name, self.graph()[array].dtype, temporary);
                self.arrays.insert(array, field);

                let (level, rank) = (self.stages[index].level, self.stages[index].rank + 1);
                let margins = self.stages[index].stage.margins.clone();
                let fill =
                    self.add_stage(level, rank, Stage { margins, ..Stage::new(domain, inferred) });
                let fault =
                    operands.get(1).map(|&site| Fault { site, details: operands[2..].into() });
                let write = Write { fault, ..Write::new(field, operands[0], origin.span) };
                self.stages[fill].stage.writes.push(write);
                let here = self.here(fill);
                operands.iter().for_each(|&operand| self.pass_on(operand, &here));
            }
            let (field, stage) = (self.arrays[&array], &mut self.stages[index].stage);
            stage.writes.push(Write {
                kind: WriteKind::Updates,
                ..Write::new(field, version, origin.span)
            });
            stage.note_read(field, Reach::Column);
            self.evaluated.insert(version);
            self.note_reads(field, &readers(version));
        }
    }
}
