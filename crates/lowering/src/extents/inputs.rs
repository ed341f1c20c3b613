//! The extents and halos of a whole program's inputs, as callers see them.

use std::ops;

use indexmap::IndexMap;
use itir::Name;
use rustc_hash::FxHashMap;

use super::halo::{Halo, Halos};
use super::{Access, Demand, Demands, Extent, Route, hull};
use crate::graph::FieldId;
use crate::live::Live;
use crate::program::ArrayId;
use crate::program::{Home, Inlined, Store};

/// Finds how much of each argument a program reads.
pub fn extents(program: &Inlined) -> Extents {
    let mut scratch = program.clone();
    let (mut read, mut halos) =
        (IndexMap::<FieldId, Demand>::new(), FxHashMap::<FieldId, Halos>::default());
    let mut accesses = Vec::new();
    // Offsets add up through temporaries, so their readers are measured first. A statement that
    // writes an argument is measured from its own points.
    for stores in program.assignments().into_iter().rev() {
        let halos_of_target = |store: &Store| {
            let is_temporary = matches!(program[store.field].home, Home::Declared(_));
            let later = halos.get(&store.field).filter(|_| is_temporary).cloned();
            Some(later.unwrap_or_default().projected(store.domain.iter().map(|range| range.dim)))
        };
        let live = Live::of(&program.graph, stores);
        let demands = Demands::with_halos(&mut scratch, stores, &live, halos_of_target);
        for (&field, found) in &demands.halos {
            halos.entry(field).or_default().widen(found);
        }
        accesses.push(demands.arrays);
    }
    for ((array, access), demand) in accesses.into_iter().rev().flatten() {
        if let (ArrayId::Field(field), Access::Read) = (array, access) {
            let all = read.entry(field).or_default();
            demand.regions().iter().for_each(|region| all.add(region.clone(), &mut scratch.graph));
        }
    }
    read.sort_keys();
    let graph = &mut scratch.graph;
    let mut inputs = Vec::new();
    for (field, demand) in
        read.iter().filter(|(field, _)| matches!(program[**field].home, Home::Argument(_)))
    {
        let Some(region) = hull(demand.regions(), graph) else { continue };
        for Extent { range, route } in region.extents {
            let constant = |bound| graph.as_const(bound)?.as_integer().map(|value| value as i64);
            let indices = constant(range.start).zip(constant(range.stop));
            inputs.push(InputExtent {
                argument: program[*field].name.clone(),
                dimension: program[range.dim].name.clone(),
                indices: indices
                    .filter(|_| route == Route::Direct)
                    .map(|(start, stop)| start..stop),
                halo: halos[field].along(range.dim),
            });
        }
    }
    Extents { inputs }
}

/// How much of each argument a program reads; it may read less, but never more.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extents {
    inputs: Vec<InputExtent>,
}

/// How much of one argument is read along one dimension.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InputExtent {
    /// The argument's name.
    pub argument: Name,
    /// The dimension's name.
    pub dimension: Name,
    /// The indices read, if the program's text fixes them.
    pub indices: Option<ops::Range<i64>>,
    /// How far the reads are from the points written.
    pub halo: Halo,
}

impl Extents {
    /// Each dimension of each field that is read, in the order of the parameters.
    pub fn inputs(&self) -> &[InputExtent] {
        &self.inputs
    }

    /// The extent of one argument along one dimension; `None` if it is never read.
    pub fn get(&self, argument: &str, dimension: &str) -> Option<&InputExtent> {
        self.inputs.iter().find(|input| input.argument == argument && input.dimension == dimension)
    }
}
