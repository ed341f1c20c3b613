//! A module's dimensions, numbered so that a set of them is a machine word.

use std::ops::{BitAnd, BitOr, Not};

use indexmap::{IndexMap, IndexSet};
use itir::{Annotation, Diagnostic, DimensionKind, Expr, Module, Name, OffsetMeaning, Program};
use rustc_hash::FxBuildHasher;

/// The most dimensions that a module may mention. `K` is always there, and may be one more.
const LIMIT: usize = 126;

/// A dimension. They are numbered in the order that GT4Py sorts them in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Dim(u8);

impl Dim {
    /// The axis of a scan in a definition that programs with different axes share.
    pub(crate) const COLUMN: Dim = Dim(LIMIT as u8 + 1);
    /// Where a move to an absolute index comes from.
    pub(crate) const NOWHERE: Dim = Dim(LIMIT as u8 + 2);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct DimSet(u128);

impl DimSet {
    pub(crate) const EMPTY: DimSet = DimSet(0);

    pub(crate) fn contains(self, dim: Dim) -> bool {
        self & dim.into() != DimSet::EMPTY
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = Dim> {
        let rest = std::iter::successors(Some(self.0), |bits| Some(bits & bits.wrapping_sub(1)));
        rest.take_while(|&bits| bits != 0).map(|bits| Dim(bits.trailing_zeros() as u8))
    }

    /// The member, if there is exactly one.
    pub(crate) fn only(self) -> Option<Dim> {
        self.iter().next().filter(|_| self.0.is_power_of_two())
    }
}

impl From<Dim> for DimSet {
    fn from(dim: Dim) -> DimSet {
        DimSet(if dim == Dim::NOWHERE { 0 } else { 1 << dim.0 })
    }
}

impl FromIterator<Dim> for DimSet {
    fn from_iter<I: IntoIterator<Item = Dim>>(dims: I) -> DimSet {
        dims.into_iter().fold(DimSet::EMPTY, |set, dim| set | dim.into())
    }
}

impl BitOr for DimSet {
    type Output = DimSet;

    fn bitor(self, other: DimSet) -> DimSet {
        DimSet(self.0 | other.0)
    }
}

impl BitAnd for DimSet {
    type Output = DimSet;

    fn bitand(self, other: DimSet) -> DimSet {
        DimSet(self.0 & other.0)
    }
}

impl Not for DimSet {
    type Output = DimSet;

    fn not(self) -> DimSet {
        DimSet(!self.0)
    }
}

/// Every dimension that a module mentions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Dimensions {
    kinds: IndexMap<Name, DimensionKind, FxBuildHasher>,
    /// The horizontal dimensions that connectivities lead from or to.
    pub(crate) mesh: DimSet,
    pub(crate) local: DimSet,
    /// The horizontal dimensions that no staggered offset leads from or to.
    pub(crate) locations: DimSet,
    /// The sets that types refer to.
    sets: IndexSet<DimSet, FxBuildHasher>,
}

impl Dimensions {
    pub(crate) fn new(module: &Module) -> Result<Dimensions, Diagnostic> {
        let grid = &module.grid;
        let axes = module.programs.iter().filter_map(|program| program.column_axis.as_ref());
        let mut names: IndexSet<&Name, FxBuildHasher> = axes.collect();
        names.extend(grid.dimensions().map(|(name, _)| name));
        for (_, meaning) in grid.offsets() {
            match meaning {
                OffsetMeaning::Connectivity(c) => names.extend([&c.source, &c.target, &c.local]),
                OffsetMeaning::Along(name) => names.extend([name]),
                _ => {}
            }
        }
        let mut staggered = IndexSet::<&Name>::new();
        for id in module.expr_ids() {
            match &module[id] {
                Expr::Axis(name) => names.extend([name]),
                Expr::CartesianOffset(from, to) if from == to => names.extend([from]),
                Expr::CartesianOffset(from, to) => staggered.extend([from, to]),
                _ => {}
            }
        }
        names.extend(&staggered);
        let temporaries = module.programs.iter().flat_map(|program| &program.temporaries);
        let declared = module.symbol_ids().filter_map(|id| module[id].annotation.as_ref());
        names.extend(
            declared.chain(temporaries.map(|t| &t.element)).flat_map(Annotation::dimensions),
        );
        if names.len() > LIMIT {
            let message =
                format!("the module has {} dimensions; the limit is {LIMIT}", names.len());
            return Err(Diagnostic::new("E0110", message));
        }
        let k = Name::new_static("K");
        names.insert(&k);

        let mut kinds: IndexMap<_, _, FxBuildHasher> =
            names.into_iter().map(|name| (name.clone(), grid.kind(name))).collect();
        kinds.sort_unstable_by(|a, x, b, y| (x, a).cmp(&(y, b)));
        let of_kind = |kind| -> DimSet {
            let numbered = (0..).map(Dim).zip(kinds.values());
            numbered.filter(|(_, found)| **found == kind).map(|(dim, _)| dim).collect()
        };
        let (horizontal, local) =
            (of_kind(DimensionKind::Horizontal), of_kind(DimensionKind::Local));
        let (mesh, locations, sets) = Default::default();
        let mut all = Dimensions { kinds, mesh, local, locations, sets };
        let ends = grid.connectivities().flat_map(|(_, c)| [&c.source, &c.target]);
        all.mesh = horizontal & all.set_of(ends);
        all.locations = horizontal & !all.set_of(staggered);
        Ok(all)
    }

    /// The axis of the scans in the definitions that all programs see.
    pub(crate) fn shared_column(&self, module: &Module) -> Dim {
        let axes = module.programs.iter().map(|program| self.dim(&module.column_axis(program)));
        match axes.collect::<DimSet>() {
            DimSet::EMPTY => self.dim(&module.column_axis(&Program::new(""))),
            axes => axes.only().unwrap_or(Dim::COLUMN),
        }
    }

    pub(crate) fn find(&self, name: &str) -> Option<Dim> {
        self.kinds.get_index_of(name).map(|index| Dim(index as u8))
    }

    /// Whether an undeclared tag means a step along the dimension of its name. A local dimension
    /// is named after its table, and that must be declared.
    pub(crate) fn is_steppable(&self, tag: &str) -> bool {
        self.find(tag).is_some_and(|dim| !self.local.contains(dim))
    }

    /// A dimension that the module mentions.
    pub(crate) fn dim(&self, name: &str) -> Dim {
        self.find(name).expect("`new` finds every mention")
    }

    pub(crate) fn set_of<'a>(&self, names: impl IntoIterator<Item = &'a Name>) -> DimSet {
        names.into_iter().map(|name| self.dim(name)).collect()
    }

    pub(crate) fn name(&self, dim: Dim) -> &str {
        self.kinds.get_index(dim.0.into()).map_or("column", |(name, _)| name)
    }

    /// `[Cell, K]`
    pub(crate) fn spell(&self, set: DimSet) -> String {
        format!("[{}]", set.iter().map(|dim| self.name(dim)).collect::<Vec<_>>().join(", "))
    }

    pub(crate) fn intern(&mut self, set: DimSet) -> u32 {
        self.sets.insert_full(set).0 as u32
    }

    pub(crate) fn set(&self, number: u32) -> DimSet {
        self.sets[number as usize]
    }
}
