//! Which arguments of a routine share memory.

use itir::arguments::{Alias, Overlap};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub(super) struct Aliases {
    /// For an argument that is the same array as some earlier ones, one of those.
    same: FxHashMap<usize, usize>,
    /// The pairs of arrays that overlap, in both orders. Each array is named by its
    /// [first](Aliases::first) argument.
    overlapping: FxHashSet<(usize, usize)>,
}

impl Aliases {
    pub(super) fn new(list: &[Alias]) -> Aliases {
        let mut aliases = Aliases::default();
        for alias in list.iter().filter(|alias| alias.overlap == Overlap::Identical) {
            let (a, b) = (aliases.first(alias.written), aliases.first(alias.other));
            aliases.same.extend((a != b).then_some((a.max(b), a.min(b))));
        }
        for alias in list {
            let (a, b) = (aliases.first(alias.written), aliases.first(alias.other));
            aliases.overlapping.extend([(a, b), (b, a)]);
        }
        aliases
    }

    pub(super) fn is_empty(&self) -> bool {
        self.overlapping.is_empty()
    }

    /// The first argument that is the same array as this one.
    pub(super) fn first(&self, mut argument: usize) -> usize {
        while let Some(&earlier) = self.same.get(&argument) {
            argument = earlier;
        }
        argument
    }

    /// Whether these are different arguments, and a store to one may change the other.
    pub(super) fn overlap(&self, a: usize, b: usize) -> bool {
        a != b && self.overlapping.contains(&(self.first(a), self.first(b)))
    }
}
