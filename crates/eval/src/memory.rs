//! The arrays of one call: fields, temporaries and neighbour tables.

use std::ops::Range;

use indexmap::IndexSet;
use itir::arguments::{Array, View};
use itir::{Connectivity, Name, Span};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::region::{Dim, Position};

itir::index_type! {
    /// An array of a [`Memory`].
    pub(crate) struct BufferId;
}

/// An index for each axis of an array.
pub(crate) type Index = SmallVec<[i64; 3]>;

#[derive(Default)]
pub(crate) struct Memory<'a> {
    buffers: Vec<Buffer<'a>>,
    /// The tables, by the tags of their connectivities.
    pub(crate) tables: FxHashMap<Name, Table>,
    dimensions: IndexSet<Name, FxBuildHasher>,
}

/// An array with a name and a dimension for each axis.
pub(crate) struct Buffer<'a> {
    pub(crate) name: Name,
    pub(crate) span: Option<Span>,
    pub(crate) dims: Vec<Dim>,
    /// The local dimension of a sparse field.
    pub(crate) local: Option<Dim>,
    pub(crate) storage: Storage<'a>,
}

pub(crate) enum Storage<'a> {
    Argument(View<'a>),
    Temporary(Array),
}

/// A connectivity with its array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Table {
    pub(crate) buffer: BufferId,
    pub(crate) source: Dim,
    pub(crate) target: Dim,
    pub(crate) length: i64,
    pub(crate) skip: bool,
}

impl<'a> Memory<'a> {
    pub(crate) fn dim(&mut self, name: &Name) -> Dim {
        let known = self.dimensions.get_index_of(name);
        Dim::new(known.unwrap_or_else(|| self.dimensions.insert_full(name.clone()).0))
    }

    pub(crate) fn name(&self, dim: Dim) -> &Name {
        &self.dimensions[dim.index()]
    }

    pub(crate) fn add(&mut self, buffer: Buffer<'a>) -> BufferId {
        self.buffers.push(buffer);
        BufferId::new(self.buffers.len() - 1)
    }

    pub(crate) fn add_table(
        &mut self,
        name: &Name,
        span: Option<Span>,
        connectivity: &Connectivity,
        view: View<'a>,
    ) {
        let Connectivity { source, target, local, length, skip, .. } = connectivity;
        let [source, target, local] = [source, target, local].map(|name| self.dim(name));
        let (dims, storage) = (vec![source, local], Storage::Argument(view));
        let buffer =
            self.add(Buffer { name: name.clone(), span, dims, local: Some(local), storage });
        let table = Table { buffer, source, target, length: *length as i64, skip: *skip };
        self.tables.insert(name.clone(), table);
    }
}

impl<'a> std::ops::Index<BufferId> for Memory<'a> {
    type Output = Buffer<'a>;

    fn index(&self, id: BufferId) -> &Buffer<'a> {
        &self.buffers[id.index()]
    }
}

impl Buffer<'_> {
    pub(crate) fn with_view<R>(&self, body: impl FnOnce(&View<'_>) -> R) -> R {
        match &self.storage {
            Storage::Argument(view) => body(view),
            Storage::Temporary(array) => body(&array.view()),
        }
    }

    /// The indices that it holds along `dim`; `None` if it lacks that dimension.
    pub(crate) fn range(&self, dim: Dim) -> Option<Range<i64>> {
        let axis = self.dims.iter().position(|&own| own == dim)?;
        Some(self.with_view(|view| view.axes()[axis].start..view.axes()[axis].stop))
    }

    /// The element at `position`, and in a sparse field at `slot`.
    pub(crate) fn index(&self, position: &Position, slot: i64) -> Index {
        let along = |&dim| if Some(dim) == self.local { slot } else { position.index(dim) };
        self.dims.iter().map(along).collect()
    }

    /// An entry of a table; `None` outside it.
    pub(crate) fn entry(&self, row: i64, slot: i64) -> Option<i64> {
        self.with_view(|view| view.get(&[row, slot]))?.as_integer()?.try_into().ok()
    }
}
