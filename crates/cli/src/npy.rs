//! Arrays from and for NumPy's `.npy` files, kept in the order that the file has.

mod header;

use std::cell::Cell;
use std::io::{self, Write};
use std::path::Path;

use itir::arguments::{Axis, View};
use itir::{Diagnostic, Dtype};
use npyz::{DType, Order, WriteOptions, WriterBuilder};

use crate::files::cannot;
use header::Header;

/// The first element starts a cache line.
const ALIGNMENT: usize = 64;

pub(crate) struct Npy {
    dtype: Dtype,
    shape: Vec<u64>,
    order: Order,
    memory: Vec<u8>,
    /// The bytes of `memory` that hold the elements.
    data: std::ops::Range<usize>,
}

impl Npy {
    pub(crate) fn zeros(dtype: Dtype, shape: &[u64], order: Order) -> Result<Npy, Diagnostic> {
        let too_large =
            || Diagnostic::new("E0400", format!("no memory for an array of shape {shape:?}"));
        let length = size(dtype, shape).ok_or_else(too_large)?;
        let mut memory: Vec<u8> = Vec::new();
        memory.try_reserve_exact(length.saturating_add(ALIGNMENT)).map_err(|_| too_large())?;
        let first = memory.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        memory.resize(first + length, 0);
        Ok(Npy { dtype, shape: shape.into(), order, memory, data: first..first + length })
    }

    pub(crate) fn read(path: &Path) -> Result<Npy, Diagnostic> {
        let bytes = std::fs::read(path).map_err(|error| cannot("read", path, &error))?;
        let malformed =
            |cause: &str| cannot("read", path, &format!("it is no .npy file of numbers ({cause})"));
        let (Header { descr, dtype, big_endian, order, shape }, data) =
            header::read(&bytes).map_err(malformed)?;
        let Some(dtype) = dtype else {
            let message = format!("{} has the dtype {descr}, which ITIR lacks", path.display());
            return Err(Diagnostic::new("E0402", message));
        };
        // More arrays may follow in the same file. Like `numpy.load`, this reads the first.
        let Some(data) = size(dtype, &shape).and_then(|size| data.get(..size)) else {
            let found = data.len();
            return Err(malformed(&format!(
                "{found} bytes do not make {dtype} of shape {shape:?}"
            )));
        };
        let mut array = Npy::zeros(dtype, &shape, order)?;
        let elements = &mut array.memory[array.data.clone()];
        elements.copy_from_slice(data);
        if big_endian {
            elements.chunks_mut(dtype.bytes()).for_each(<[u8]>::reverse);
        }
        if dtype == Dtype::Bool {
            elements.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        Ok(array)
    }

    pub(crate) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let descr =
            format!("{}{}", if self.dtype.bytes() == 1 { '|' } else { '<' }, type_code(self.dtype));
        let dtype = DType::new_scalar(descr.parse().map_err(io::Error::other)?);
        let options =
            WriteOptions::new_header_only().dtype(dtype).shape(&self.shape).order(self.order);
        options.writer(out).write_header_only()?.write_all(&self.memory[self.data.clone()])
    }

    pub(crate) fn dtype(&self) -> Dtype {
        self.dtype
    }

    pub(crate) fn shape(&self) -> &[u64] {
        &self.shape
    }

    /// The array with index 0 at the position `origin`, whose missing entries are 0.
    pub(crate) fn view(&mut self, origin: &[i32]) -> Result<View<'_>, Diagnostic> {
        let axes = (0..self.shape.len()).map(|axis| {
            let faster = match self.order {
                Order::C => &self.shape[axis + 1..],
                Order::Fortran => &self.shape[..axis],
            };
            let start = -i64::from(origin.get(axis).copied().unwrap_or(0));
            let stride = size(self.dtype, faster).unwrap_or(0) as isize;
            Axis::new(start..start.saturating_add_unsigned(self.shape[axis]), stride)
        });
        let axes: Vec<Axis> = axes.collect();
        let memory = Cell::from_mut(&mut self.memory[..]).as_slice_of_cells();
        View::new(memory, self.data.start, self.dtype, &axes)
    }
}

/// In bytes; `None` on overflow.
fn size(dtype: Dtype, shape: &[u64]) -> Option<usize> {
    shape
        .iter()
        .try_fold(dtype.bytes(), |bytes, &length| bytes.checked_mul(length.try_into().ok()?))
}

/// NumPy's code is the first letter of the name and the size: `f8`, `u2`, `b1`.
fn type_code(dtype: Dtype) -> String {
    format!("{}{}", &dtype.name()[..1], dtype.bytes())
}
