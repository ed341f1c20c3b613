//! The points at which one statement of a program reads each pure field.

use itir::limits::deep;
use itir::{BinaryOp, UnaryOp};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Need, propagate};
use crate::extent::{Extent, Size, join};
use crate::fields::{Dimension, Field, FieldId, Fields, Limit, LoopId, LoopKind, Memory, Version};
use crate::program::{Program, Statement, Store};
use crate::{Argument, Axis};

/// Fills in the halos of a program's arguments.
pub(crate) fn measure_halos(program: &Program, arguments: &mut [Argument]) {
    for stores in program.body.iter().flat_map(Statement::assignments) {
        for certain in [false, true] {
            for (version, extent) in
                Demand::find(&program.fields, stores, Size::Large, certain).accesses
            {
                let argument = &mut arguments[version.argument];
                let halo = if certain { &mut argument.certain_halo } else { &mut argument.halo };
                for axis in argument.axes.unwrap_or_default().iter() {
                    let (known, found) = (halo[axis as usize], extent.halo(axis));
                    halo[axis as usize] = (known.0.max(found.0), known.1.max(found.1));
                }
            }
        }
    }
}

/// The extents of the fields that one statement reads.
pub(crate) struct Demand<'a> {
    fields: &'a Fields,
    size: Size,
    /// For each field that is read, a box around the points where it is.
    extents: FxHashMap<FieldId, Extent>,
    /// The members of each loop that anything depends on, in order.
    members: FxHashMap<LoopId, Vec<usize>>,
    /// Each access to an argument. They are not merged, because an unbounded access would hide the
    /// halos of the others.
    accesses: Vec<(Version, Extent)>,
}

impl<'a> Demand<'a> {
    pub(crate) fn of(fields: &'a Fields, stores: &[Store]) -> Self {
        Demand::find(fields, stores, Size::Any, false)
    }

    pub(crate) fn accesses(&self) -> &[(Version, Extent)] {
        &self.accesses
    }

    /// With `certain`, it leaves out what is read under a condition or in a `while`.
    fn find(fields: &'a Fields, stores: &[Store], size: Size, certain: bool) -> Self {
        let (members, extents, accesses) =
            (live_members(fields, stores), FxHashMap::default(), Vec::new());
        let demand = Demand { fields, size, extents, members, accesses };
        let (mut roots, mut accesses) = (Vec::new(), Vec::new());
        for store in stores {
            let extent = store.extent.assuming(size);
            roots.push((store.value, extent));
            if let Memory::Argument(argument) = store.target {
                accesses.extend(extent.map(|extent| (argument, extent)));
            }
        }
        let mut noting_accesses = |needs: Vec<Need<FieldId>>| {
            for &(field, extent) in &needs {
                if let Field::Memory(Memory::Argument(argument)) = fields[field] {
                    accesses.extend(extent.map(|extent| (argument, extent)));
                }
            }
            needs
        };
        let extents = propagate(noting_accesses(roots), |field, extent| {
            noting_accesses(demand.reads(field, extent, certain))
        });
        Demand { extents, accesses, ..demand }
    }

    /// What computing a field in a box reads, and where.
    fn reads(&self, field: FieldId, extent: Extent, certain: bool) -> Vec<Need<FieldId>> {
        let fields = self.fields;
        let at_levels =
            |levels: Extent| levels.assuming(self.size).map(|levels| extent.with(Axis::K, levels));
        let all = |operands: Vec<FieldId>, extent| {
            operands.into_iter().map(|operand| (operand, extent)).collect()
        };
        match fields[field] {
            _ if fields.facts(field).is_region => Vec::new(),
            Field::Select(condition, a, b) if fields.facts(condition).is_region => {
                vec![
                    (a, self.narrow(extent, condition, true)),
                    (b, self.narrow(extent, condition, false)),
                ]
            }
            Field::Select(condition, ..) if certain => vec![(condition, Some(extent))],
            Field::Shift(of, offset) => vec![(of, Some(extent.shifted(offset)))],
            Field::Jump(of, ref indices, ref levels) => {
                let moves = indices.iter().any(|index| index.0 == Dimension::K);
                let target = (of, if moves { at_levels(**levels) } else { Some(extent) });
                indices.iter().map(|index| (index.1, Some(extent))).chain([target]).collect()
            }
            Field::Array(of, ref sides, ref levels) if sides[0].0 == Dimension::K => {
                vec![(of, at_levels(**levels))]
            }
            Field::Update([array, condition, _], _)
                if certain && fields[condition] != Field::Const(true.into()) =>
            {
                all(vec![array, condition], Some(extent))
            }
            Field::Result(id, _) => match fields[id].kind {
                LoopKind::Scan { column, .. } => all(self.loop_operands(id), at_levels(column)),
                LoopKind::While { .. } if certain => Vec::new(),
                LoopKind::While { .. } => all(self.loop_operands(id), Some(extent)),
            },
            _ => all(fields.operands(field), Some(extent)),
        }
    }

    fn loop_operands(&self, id: LoopId) -> Vec<FieldId> {
        let body = &self.fields[id];
        let members =
            self.members(id).iter().flat_map(|&member| <[_; 2]>::from(body.members[member]));
        members.chain(control(self.fields, id)).collect()
    }

    /// The hull of the part of a box that is in a region, or of the part that is not.
    fn narrow(&self, extent: Extent, region: FieldId, inside: bool) -> Option<Extent> {
        deep(|| match self.fields[region] {
            Field::Below(axis, Limit::Domain(bound)) => extent.cut(axis, bound, inside, self.size),
            Field::Unary(UnaryOp::Not, rest) => self.narrow(extent, rest, !inside),
            Field::Binary(op, a, b) if (op == BinaryOp::And) == inside => {
                self.narrow(self.narrow(extent, a, inside)?, b, inside)
            }
            Field::Binary(_, a, b) => {
                join(self.narrow(extent, a, inside), self.narrow(extent, b, inside))
            }
            _ => Some(extent),
        })
    }

    /// `Some(true)` if a region holds wherever `user` is read, and `Some(false)` if it holds
    /// nowhere there.
    pub(crate) fn decides(&self, user: FieldId, region: FieldId) -> Option<bool> {
        let extent = *self.extents.get(&user)?;
        [true, false].into_iter().find(|&holds| self.narrow(extent, region, !holds).is_none())
    }

    /// The field without the outer selections whose regions have one value wherever it is read.
    pub(crate) fn simplified(&self, mut field: FieldId) -> FieldId {
        while let Field::Select(condition, a, b) = self.fields[field]
            && self.fields.facts(condition).is_region
            && let Some(holds) = self.decides(field, condition)
        {
            field = if holds { a } else { b };
        }
        field
    }

    pub(crate) fn members(&self, id: LoopId) -> &[usize] {
        &self.members[&id]
    }

    /// The simplified fields that are used more than once.
    pub(crate) fn shared(&self, stores: &[Store]) -> FxHashSet<FieldId> {
        let (mut seen, mut shared, mut loops) =
            (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
        let mut pending = Vec::from_iter(stores.iter().map(|store| store.value));
        while let Some(field) = pending.pop().map(|field| self.simplified(field)) {
            match self.fields[field] {
                _ if !seen.insert(field) => drop(shared.insert(field)),
                Field::Result(id, _) if loops.insert(id) => pending.extend(self.loop_operands(id)),
                _ => pending.extend(self.fields.operands(field)),
            }
        }
        shared
    }
}

fn control(fields: &Fields, id: LoopId) -> Vec<FieldId> {
    match fields[id].kind {
        LoopKind::Scan { .. } => Vec::new(),
        LoopKind::While { condition, limit } => vec![condition, limit],
    }
}

fn live_members(fields: &Fields, stores: &[Store]) -> FxHashMap<LoopId, Vec<usize>> {
    let (mut seen, mut members) =
        (FxHashSet::default(), FxHashMap::<LoopId, Vec<usize>>::default());
    let mut pending = Vec::from_iter(stores.iter().map(|store| store.value));
    while let Some(field) = pending.pop() {
        match fields[field] {
            _ if !seen.insert(field) => {}
            Field::State(id, member) | Field::Result(id, member) => {
                members.entry(id).or_default().push(member);
                pending.extend(
                    <[_; 2]>::from(fields[id].members[member])
                        .into_iter()
                        .chain(control(fields, id)),
                );
            }
            _ => pending.extend(fields.operands(field)),
        }
    }
    for members in members.values_mut() {
        members.sort_unstable();
        members.dedup();
    }
    members
}
