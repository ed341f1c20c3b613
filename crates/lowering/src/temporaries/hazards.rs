//! Orders a statement's stages into clusters, such that every read sees the memory from before
//! the statement. An output that would spoil a read goes through a temporary first.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::{
    Cluster, Margins, Planner, Reach, Reason, Stage, Storage, Temporary, Write, WriteKind,
};
use crate::graph::{DimSet, FieldId};
use crate::layout::Overlap;

/// A stage with its distance from the end of the statement.
pub(super) struct Ranked {
    /// The barriers that follow it.
    pub(super) level: usize,
    /// The stages that must follow it before the next barrier; zero for an output, unless its stage
    /// steps a scan that others read.
    pub(super) rank: usize,
    pub(super) stage: Stage,
}

pub(super) fn clusters(planner: &mut Planner<'_>, mut stages: Vec<Ranked>) -> Vec<Cluster> {
    stages.sort_by_key(|ranked| Reverse((ranked.level, ranked.rank)));
    let outputs = stages.iter().position(|ranked| ranked.rank == 0).unwrap_or(stages.len());
    let colliding = colliding(planner, &stages[outputs..]);
    if colliding.is_empty() {
        put_readers_first(&mut stages[outputs..]);
    }

    let mut grouped = IndexMap::<(usize, DimSet), Vec<Stage>>::new();
    for Ranked { level, stage, .. } in stages {
        grouped.entry((level, planner.horizontal(stage.domain.dims()))).or_default().push(stage);
    }
    let last = grouped.keys().position(|&(level, _)| level == 0).unwrap_or(0);
    let mut clusters: Vec<Cluster> =
        grouped.into_iter().map(|((_, dims), stages)| Cluster { dims, stages }).collect();

    // Writes that may hit one element keep their order, so they are all copied in the same way.
    let mut hazards = IndexMap::<FieldId, Reach>::new();
    for (index, cluster) in clusters.iter().enumerate().skip(last) {
        for (position, stage) in cluster.stages.iter().enumerate() {
            let is_output = |write: &&Write| {
                write.kind == WriteKind::Store && !planner.temporaries.contains_key(&write.field)
            };
            for write in stage.writes.iter().filter(is_output) {
                let hazard = hazard(planner, write.field, &clusters[index..], position);
                let hazard =
                    hazard.max(colliding.get(&write.field).copied().unwrap_or(Reach::Point));
                let hazard = if planner.order.transposes(write.field) {
                    hazard.max(Reach::Column)
                } else {
                    hazard
                };
                hazards
                    .entry(write.field)
                    .and_modify(|known| *known = hazard.max(*known))
                    .or_insert(hazard);
            }
        }
    }
    let shared = colliding
        .keys()
        .filter(|&&field| planner.layout.aliases(&planner.program, field).len() > 1);
    let worst = shared.clone().map(|field| hazards[field]).max();
    shared.for_each(|field| hazards[field] = worst.unwrap_or(Reach::Point));

    let mut copies = Vec::new();
    for cluster in &mut clusters[last..] {
        let mut near = Vec::new();
        for stage in &mut cluster.stages {
            for write in &mut stage.writes {
                let (storage, queue) = match hazards.get(&write.field) {
                    None | Some(Reach::Point) => continue,
                    Some(Reach::Column) if !cluster.dims.is_empty() => {
                        (Storage::Block(Margins::default()), &mut near)
                    }
                    Some(_) => (Storage::Field, &mut copies),
                };
                queue.push((
                    write.order,
                    copy_through_temporary(planner, write, &stage.domain, storage),
                ));
            }
        }
        near.sort_by_key(|(order, _)| *order);
        cluster.stages.extend(near.into_iter().map(|(_, copy)| copy));
    }
    copies.sort_by_key(|(order, _)| *order);
    let alone = |(_, copy): (_, Stage)| Cluster {
        dims: planner.horizontal(copy.domain.dims()),
        stages: vec![copy],
    };
    clusters.extend(copies.into_iter().map(alone));
    clusters
}

/// How far the reads are that a write by stage `position` of the first cluster would spoil.
/// [`Reach::Point`] means that there are none.
fn hazard(planner: &Planner<'_>, field: FieldId, clusters: &[Cluster], position: usize) -> Reach {
    let mut worst = Reach::Point;
    for (alias, overlap) in planner.layout.aliases(&planner.program, field) {
        for (index, cluster) in clusters.iter().enumerate() {
            for (at, stage) in cluster.stages.iter().enumerate() {
                let Some(&reach) = stage.reads.get(&alias) else { continue };
                worst = worst.max(match reach {
                    _ if index > 0 || overlap == Overlap::Partial => Reach::Far,
                    _ if at == position && !stage.reads_inside.contains(&alias) => Reach::Point,
                    Reach::Point | Reach::Column if at < position => Reach::Point,
                    Reach::Point if at > position => Reach::Column,
                    reach => reach,
                });
            }
        }
    }
    worst
}

/// The outputs that two writes may hit at one element, and the hazard that this alone makes.
fn colliding(planner: &Planner<'_>, outputs: &[Ranked]) -> IndexMap<FieldId, Reach> {
    let mut writes = IndexMap::<(FieldId, Option<u32>), usize>::new();
    for write in outputs.iter().flat_map(|ranked| &ranked.stage.writes) {
        *writes.entry((write.field, write.slot)).or_default() += 1;
    }
    let mut colliding = IndexMap::new();
    for (&(field, _), &count) in &writes {
        let aliases = planner.layout.aliases(&planner.program, field);
        let written =
            |alias: FieldId| alias != field && writes.keys().any(|&(other, _)| other == alias);
        if aliases.iter().any(|&(alias, overlap)| written(alias) && overlap == Overlap::Partial) {
            colliding.insert(field, Reach::Far);
        } else if count > 1 || aliases.iter().any(|&(alias, _)| written(alias)) {
            colliding.insert(field, Reach::Point);
        }
    }
    colliding
}

/// Moves each output stage behind those that read what it overwrites, as far as cycles allow.
fn put_readers_first(outputs: &mut [Ranked]) {
    for first in 0..outputs.len() {
        let rest = &outputs[first..];
        let spoils = |index: usize| {
            let mut others = rest.iter().enumerate().filter(|&(other, _)| other != index);
            others.any(|(_, other)| {
                rest[index]
                    .stage
                    .writes
                    .iter()
                    .any(|write| other.stage.reads.contains_key(&write.field))
            })
        };
        let next = (0..rest.len()).find(|&index| !spoils(index)).unwrap_or(0);
        outputs[first..=first + next].rotate_right(1);
    }
}

/// Redirects a write into a temporary, and returns the stage that copies it to its place.
fn copy_through_temporary(
    planner: &mut Planner<'_>,
    write: &mut Write,
    domain: &crate::extents::Region,
    storage: Storage,
) -> Stage {
    let domain = write.domain.as_ref().unwrap_or(domain);
    let target = planner.program[write.field].clone();
    let transposes = planner.order.transposes(write.field);
    let reason = if transposes { Reason::Transposed } else { Reason::InPlace };
    let temporary =
        Temporary { domain: domain.clone(), storage, reason, partial: false, windows: Vec::new() };
    let field = planner.add_temporary(&target.name, target.dtype, temporary);
    let mut copy = Stage { transposes, ..Stage::exact(domain.clone()) };
    copy.writes.push(Write {
        value: planner.program.read(field),
        fault: None,
        domain: None,
        ..write.clone()
    });
    copy.note_read(field, Reach::Point);
    (write.field, write.slot, write.component) = (field, None, Vec::new());
    copy
}
