//! Describes every array, and lets temporaries that are never live together share memory.

use indexmap::IndexMap;
use itir::Name;
use itir::limits::deep;
use rustc_hash::FxHashMap;

use crate::extents::Region;
use crate::graph::FieldId;
use crate::layout::Layout;
use crate::loops::{Array, ArrayId, Kernel, Memory, Nest, Storage, Task};
use crate::program::{Axis, Home};
use crate::temporaries::Plan;

/// The tables and fields. Adds to `tasks` the placing of each whole-field temporary.
pub(super) fn arrays(plan: &mut Plan, tasks: &mut Vec<Task>, layout: &Layout) -> Vec<Array> {
    let declared =
        plan.program.fields().filter(|(_, field)| matches!(field.home, Home::Declared(_)));
    let declared: Vec<FieldId> = declared.map(|(id, _)| id).collect();
    let mut slots: FxHashMap<FieldId, usize> = declared.iter().copied().zip(0..).collect();
    assign(plan, tasks, declared.len(), &mut slots);
    tasks.splice(0..0, declared.into_iter().map(|field| Task::Place(ArrayId::Field(field))));

    let mut arrays = Vec::new();
    for (id, table) in plan.program.graph.tables() {
        arrays.push(Array {
            name: table.name.clone(),
            dtype: layout.table_dtype(table.argument),
            axes: vec![
                (plan.program[table.source].name.clone(), Some(table.source)),
                (table.name.clone(), None),
            ],
            unit_axis: unit_axis(plan, ArrayId::Table(id), layout),
            memory: Memory::Argument { index: table.argument, written: false },
        });
    }
    let written: Vec<usize> = plan.program.written().collect();
    for id in (0..plan.program.fields.len()).map(FieldId::new) {
        let field = plan.program[id].clone();
        let slot = slots.get(&id).copied().unwrap_or_default();
        let memory = match &field.home {
            &Home::Argument(index) => Memory::Argument { index, written: written.contains(&index) },
            Home::Declared(ranges) => {
                let always = plan.program.graph.constant(true);
                let domain = Region::of(&mut plan.program.graph, ranges, always);
                Memory::Temporary { domain, storage: Storage::Field, slot, reason: None }
            }
            Home::Extracted => {
                let temporary = plan.temporaries[&id].clone();
                Memory::Temporary {
                    domain: temporary.domain,
                    storage: temporary.storage,
                    slot,
                    reason: Some(temporary.reason),
                }
            }
        };
        let name = |axis: &Axis| -> Name {
            match axis {
                Axis::Dim(dim) => plan.program[*dim].name.clone(),
                Axis::Slots(local) => local.clone(),
            }
        };
        let axes = field.axes.iter().map(|axis| (name(axis), axis.dim())).collect();
        let unit_axis = unit_axis(plan, ArrayId::Field(id), layout);
        arrays.push(Array { name: field.name, dtype: field.dtype, axes, unit_axis, memory });
    }
    arrays
}

pub(super) fn unit_axis(plan: &Plan, array: ArrayId, layout: &Layout) -> Option<usize> {
    match array {
        ArrayId::Table(table) => layout.unit_axis(plan.program.graph[table].argument),
        ArrayId::Field(field) => match plan.program[field].home {
            Home::Argument(argument) => layout.unit_axis(argument),
            _ => plan.program[field].axes.len().checked_sub(1),
        },
    }
}

/// Gives slots from `first` on to the fields of some tasks, and from 0 on to their buffers.
/// No temporary outlives its statement, and so none lives across a loop's start or end.
fn assign(plan: &Plan, tasks: &mut Vec<Task>, first: usize, slots: &mut FxHashMap<FieldId, usize>) {
    let temporaries = |nest: &Nest, whole: bool| -> Vec<FieldId> {
        let fields = nest.elements().filter_map(|element| match element.array {
            ArrayId::Field(field) => Some(field),
            ArrayId::Table(_) => None,
        });
        fields
            .filter(|field| {
                plan.temporaries.get(field).is_some_and(|t| (t.storage == Storage::Field) == whole)
            })
            .collect()
    };
    let mut touched = Vec::new();
    for task in tasks.iter_mut() {
        touched.push(match task {
            Task::Run(Kernel { nests, .. }) => {
                share(
                    &nests.iter().map(|nest| temporaries(nest, false)).collect::<Vec<_>>(),
                    0,
                    slots,
                );
                nests.iter().flat_map(|nest| temporaries(nest, true)).collect()
            }
            Task::For { body, .. } | Task::While { body, .. } => {
                deep(|| assign(plan, body, first, slots));
                Vec::new()
            }
            Task::Require(_) | Task::Place(_) => Vec::new(),
        });
    }
    let born = share(&touched, first, slots);
    for (task, born) in std::mem::take(tasks).into_iter().zip(born) {
        tasks
            .extend(born.into_iter().map(|field| Task::Place(ArrayId::Field(field))).chain([task]));
    }
}

/// Gives each field that some steps touch a slot, the one freed last if there is one, since that
/// is likeliest to be in cache. Returns the fields that each step is the first to touch.
fn share(
    steps: &[Vec<FieldId>],
    mut next: usize,
    slots: &mut FxHashMap<FieldId, usize>,
) -> Vec<Vec<FieldId>> {
    let last: IndexMap<FieldId, usize> = steps
        .iter()
        .enumerate()
        .flat_map(|(step, fields)| fields.iter().map(move |&field| (field, step)))
        .collect();
    let mut dying = vec![Vec::new(); steps.len()];
    last.iter().for_each(|(&field, &step)| dying[step].push(field));
    let mut free = Vec::new();
    let step = |(fields, dying): (&Vec<FieldId>, Vec<FieldId>)| {
        let mut born = Vec::new();
        for &field in fields {
            slots.entry(field).or_insert_with(|| {
                born.push(field);
                free.pop().unwrap_or_else(|| {
                    next += 1;
                    next - 1
                })
            });
        }
        free.extend(dying.iter().map(|field| slots[field]));
        born
    };
    steps.iter().zip(dying).map(step).collect()
}
