//! Hash-consed paths, which grow at the end in constant time.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::graph::{Path, Step};

itir::index_type! {
    /// A trail's last step, with the trail before it.
    pub(super) struct Link;
}

/// A path; `None` is the empty one. Each run of translations is summed and sorted by dimension.
pub(super) type Trail = Option<Link>;

#[derive(Default)]
pub(super) struct Trails {
    links: IndexSet<(Trail, Step), FxBuildHasher>,
}

impl Trails {
    pub(super) fn push(&mut self, trail: Trail, step: Step) -> Trail {
        if let Some((dim, by)) = step.as_translation() {
            if by == 0 {
                return trail;
            }
            if let Some((before, last)) = trail.map(|link| self.links[link.index()])
                && let Some((last_dim, last_by)) = last.as_translation()
            {
                if last_dim > dim {
                    let before = self.push(before, step);
                    return self.push(before, last);
                } else if let Some(sum) = by.checked_add(last_by).filter(|_| last_dim == dim) {
                    return self.push(before, Step::translation(dim, sum));
                }
            }
        }
        Some(Link::new(self.links.insert_full((trail, step)).0))
    }

    pub(super) fn extend(&mut self, trail: Trail, steps: &[Step]) -> Trail {
        steps.iter().fold(trail, |trail, &step| self.push(trail, step))
    }

    pub(super) fn path(&self, mut trail: Trail) -> Path {
        let mut path = Path::new();
        while let Some((before, step)) = trail.map(|link| self.links[link.index()]) {
            path.push(step);
            trail = before;
        }
        path.reverse();
        path
    }
}
