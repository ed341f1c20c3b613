//! Strided arrays: borrowed views, which may overlap, and owned storage.

use std::cell::Cell;
use std::ops::Range;

use smallvec::SmallVec;

use crate::{Diagnostic, Dtype, Scalar};

/// One axis of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Axis {
    /// The index of its first element.
    pub start: i64,
    /// One more than the index of its last element.
    pub stop: i64,
    /// The bytes from one element to the next; it may be zero or negative.
    pub stride: isize,
}

impl Axis {
    /// An axis over these indices.
    pub fn new(indices: Range<i64>, stride: isize) -> Self {
        Axis { start: indices.start, stop: indices.end.max(indices.start), stride }
    }

    /// The number of its elements.
    pub fn length(&self) -> usize {
        self.stop.abs_diff(self.start) as usize
    }
}

/// An array in memory that the caller owns. Every element lies inside that memory.
///
/// The bytes are cells, so that views may overlap and an output may also be an input.
#[derive(Clone, Debug)]
pub struct View<'a> {
    memory: &'a [Cell<u8>],
    first: usize,
    dtype: Dtype,
    axes: SmallVec<[Axis; 4]>,
    writable: bool,
    on_device: bool,
}

impl<'a> View<'a> {
    /// A view whose element at the start of all axes is at byte `first` of `memory`.
    ///
    /// # Errors
    ///
    /// If an element lies outside `memory`, or an index is no `int32`.
    pub fn new(
        memory: &'a [Cell<u8>],
        first: usize,
        dtype: Dtype,
        axes: &[Axis],
    ) -> Result<Self, Diagnostic> {
        check_indices(axes)?;
        let inside = View::footprint(dtype, axes).is_some_and(|bytes| {
            let shifted =
                |offset| first.checked_add_signed(offset).is_some_and(|at| at <= memory.len());
            shifted(bytes.start) && shifted(bytes.end)
        });
        if !inside {
            return Err(Diagnostic::new("E0400", "an array reaches outside its memory"));
        }
        Ok(View { memory, first, dtype, axes: axes.into(), writable: true, on_device: false })
    }

    /// An array on a GPU, whose element at the start of all axes has this address. The host can
    /// neither get nor set its elements.
    ///
    /// # Errors
    ///
    /// If an index is no `int32`.
    pub fn on_device(address: usize, dtype: Dtype, axes: &[Axis]) -> Result<Self, Diagnostic> {
        check_indices(axes)?;
        let memory: &[Cell<u8>] = &[];
        let first = address.wrapping_sub(memory.as_ptr().addr());
        Ok(View { memory, first, dtype, axes: axes.into(), writable: true, on_device: true })
    }

    /// Whether it lies on a GPU.
    pub fn is_on_device(&self) -> bool {
        self.on_device
    }

    /// The bytes that an array spans, counted from its first element; `None` on overflow.
    pub fn footprint(dtype: Dtype, axes: &[Axis]) -> Option<Range<isize>> {
        if axes.iter().any(|axis| axis.stop <= axis.start) {
            return Some(0..0);
        }
        axes.iter().try_fold(0..dtype.bytes() as isize, |bytes, axis| {
            let reach = axis.stride.checked_mul(isize::try_from(axis.length() - 1).ok()?)?;
            Some(bytes.start.checked_add(reach.min(0))?..bytes.end.checked_add(reach.max(0))?)
        })
    }

    /// The same view, which a program may not write to.
    pub fn read_only(self) -> Self {
        View { writable: false, ..self }
    }

    /// Whether a program may write to it.
    pub fn is_writable(&self) -> bool {
        self.writable
    }

    /// The type of its elements.
    pub fn dtype(&self) -> Dtype {
        self.dtype
    }

    /// Its axes, in the order of its parameter's dimensions.
    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    /// The address of the element at the start of all axes.
    pub fn as_ptr(&self) -> *mut u8 {
        self.memory.as_ptr().cast::<u8>().cast_mut().wrapping_add(self.first)
    }

    /// The addresses that it spans.
    pub fn addresses(&self) -> Range<usize> {
        let bytes = View::footprint(self.dtype, &self.axes).unwrap_or_default();
        let first = self.as_ptr().expose_provenance();
        first.wrapping_add_signed(bytes.start)..first.wrapping_add_signed(bytes.end)
    }

    /// The element at `index`; `None` outside the array.
    pub fn get(&self, index: &[i64]) -> Option<Scalar> {
        let bits = self
            .element(index)?
            .iter()
            .rev()
            .fold(0, |bits, byte| bits << 8 | u64::from(byte.get()));
        Some(Scalar::from_bits(self.dtype, bits))
    }

    /// Writes the element at `index`; `None` outside the array or for a value of another type.
    pub fn set(&self, index: &[i64], value: Scalar) -> Option<()> {
        let element = self.element(index).filter(|_| value.dtype() == self.dtype)?;
        element.iter().zip(value.to_bits().to_le_bytes()).for_each(|(cell, byte)| cell.set(byte));
        Some(())
    }

    fn element(&self, index: &[i64]) -> Option<&'a [Cell<u8>]> {
        let inside = |(axis, index): (&Axis, &i64)| (axis.start..axis.stop).contains(index);
        if index.len() != self.axes.len() || !self.axes.iter().zip(index).all(inside) {
            return None;
        }
        let offsets =
            self.axes.iter().zip(index).map(|(axis, i)| (i - axis.start) as isize * axis.stride);
        let at = self.first.wrapping_add_signed(offsets.sum());
        self.memory.get(at..)?.get(..self.dtype.bytes())
    }
}

fn check_indices(axes: &[Axis]) -> Result<(), Diagnostic> {
    let indices = i64::from(i32::MIN)..=i64::from(i32::MAX);
    if !axes.iter().all(|axis| indices.contains(&axis.start) && indices.contains(&axis.stop)) {
        return Err(Diagnostic::new("E0400", "the indices of an array must fit in int32"));
    }
    Ok(())
}

/// An array that owns its elements, with the last axis contiguous.
#[derive(Debug)]
pub struct Array {
    memory: Vec<Cell<u8>>,
    dtype: Dtype,
    axes: Vec<Axis>,
}

impl Array {
    /// The first element starts a cache line.
    const ALIGNMENT: usize = 64;

    /// An array of zeros over these indices.
    ///
    /// # Errors
    ///
    /// If there is no memory for it, or an index is no `int32`.
    pub fn zeros(dtype: Dtype, indices: &[Range<i64>]) -> Result<Self, Diagnostic> {
        let too_large =
            || Diagnostic::new("E0400", format!("no memory for an array over {indices:?}"));
        let mut axes: Vec<Axis> = indices.iter().map(|range| Axis::new(range.clone(), 0)).collect();
        let mut bytes = dtype.bytes();
        for axis in axes.iter_mut().rev() {
            axis.stride = bytes as isize;
            bytes = bytes.checked_mul(axis.length()).ok_or_else(too_large)?;
        }
        let mut memory = Vec::new();
        let padded = bytes.saturating_add(Array::ALIGNMENT);
        memory.try_reserve_exact(padded).map_err(|_| too_large())?;
        memory.resize(padded, Cell::new(0));
        View::new(&memory, 0, dtype, &axes)?;
        Ok(Array { memory, dtype, axes })
    }

    /// An array over these indices whose elements, in row-major order, are `values` and then zeros.
    ///
    /// # Errors
    ///
    /// As [`Array::zeros`], or if a value is of another type or there are too many.
    pub fn from_values(
        dtype: Dtype,
        indices: &[Range<i64>],
        values: impl IntoIterator<Item = impl Into<Scalar>>,
    ) -> Result<Self, Diagnostic> {
        let array = Array::zeros(dtype, indices)?;
        let flat = array.flat();
        for (index, value) in (0..).zip(values) {
            let value = value.into();
            flat.set(&[index], value).ok_or_else(|| {
                let message =
                    format!("{value} does not fit as element {index} of an array of {dtype}");
                Diagnostic::new("E0400", message)
            })?;
        }
        Ok(array)
    }

    /// Its elements in row-major order.
    pub fn values(&self) -> impl Iterator<Item = Scalar> {
        let flat = self.flat();
        (0..).map_while(move |index| flat.get(&[index]))
    }

    /// A writable view of it.
    pub fn view(&self) -> View<'_> {
        let first = self.memory.as_ptr().addr().wrapping_neg() % Array::ALIGNMENT;
        let axes = self.axes.as_slice().into();
        View {
            memory: &self.memory,
            first,
            dtype: self.dtype,
            axes,
            writable: true,
            on_device: false,
        }
    }

    fn flat(&self) -> View<'_> {
        let length = self.axes.iter().map(Axis::length).product::<usize>() as i64;
        let axis = Axis::new(0..length, self.dtype.bytes() as isize);
        View { axes: [axis][..].into(), ..self.view() }
    }
}
