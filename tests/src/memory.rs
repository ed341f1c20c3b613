//! The arguments of one call, in any layout, and in memory that they may share.

use std::cell::Cell;
use std::ops::Range;

use itir::arguments::{Argument, Axis, ParameterKind, Signature, View};
use itir::{Dtype, Scalar};

use crate::Checked;
use crate::directive::Input;
use crate::guarded::Guarded;

/// What lies between the elements of arrays, and must still lie there after a call.
const FILLING: u8 = 0xA5;

/// Arguments by name, in no signature's order, since passes may drop a table.
pub(crate) struct Memory {
    blocks: Vec<Block>,
    pub(crate) arguments: Vec<(String, Slot)>,
}

pub(crate) enum Slot {
    Scalar(Scalar),
    Array(Placed),
}

pub(crate) struct Placed {
    pub(crate) block: usize,
    /// The byte of its first element, counted from that of the block's first array.
    first: isize,
    pub(crate) dtype: Dtype,
    pub(crate) axes: Vec<Axis>,
    read_only: bool,
}

/// Exactly the bytes that some arrays span, next to a guard page.
struct Block {
    span: Range<isize>,
    /// The bytes of its widest dtype.
    alignment: usize,
    storage: Option<Guarded>,
}

impl Memory {
    /// Each array lies at the start of its pages, or else at their end.
    pub(crate) fn new(signature: &Signature, inputs: &[Input], is_at_end: bool) -> Checked<Memory> {
        let mut memory = Memory { blocks: Vec::new(), arguments: Vec::new() };
        let mut contents = Vec::new();
        for input in inputs {
            let parameter = signature.parameters.iter().find(|known| known.name == input.name);
            let dtype = match (parameter.map(|parameter| &parameter.kind), input.dtype) {
                (_, Some(dtype)) => dtype,
                (Some(ParameterKind::Scalar(dtype) | ParameterKind::Field(dtype, _)), _) => *dtype,
                (Some(_), _) => Dtype::Int32,
                (None, _) => return Err(format!("directives: no parameter `{}`", input.name)),
            };
            let values = parse(&input.values, dtype)?;
            let slot = match (parameter.map(|parameter| &parameter.kind), &values[..]) {
                (Some(ParameterKind::Scalar(_)), &[value]) => Slot::Scalar(value),
                _ => Slot::Array(memory.place(input, dtype)?),
            };
            memory.arguments.push((input.name.clone(), slot));
            contents.push((input.over.is_some(), values));
        }
        for Block { span, alignment, storage } in &mut memory.blocks {
            let bytes = storage.insert(Guarded::new(span.len(), *alignment, is_at_end)).bytes();
            bytes.iter().for_each(|byte| byte.set(FILLING));
        }
        // The arrays that own their memory come last, so that their values stand.
        for owners in [false, true] {
            for ((name, slot), (over, values)) in memory.arguments.iter().zip(&contents) {
                let (Slot::Array(array), true) = (slot, *over != owners) else { continue };
                let (view, indices) = (memory.view(array), indices(&array.axes));
                if !values.is_empty() && values.len() != indices.len() {
                    return Err(format!("directives: `{name}` takes {} values", indices.len()));
                }
                let zeros = std::iter::repeat(Scalar::zero(array.dtype));
                for (index, value) in indices.iter().zip(values.iter().copied().chain(zeros)) {
                    view.set(index, value);
                }
            }
        }
        Ok(memory)
    }

    fn place(&mut self, input: &Input, dtype: Dtype) -> Checked<Placed> {
        let whole = 0..input.values.len() as i64;
        let (ranges, size) = (input.ranges.clone().unwrap_or(vec![whole]), dtype.bytes() as isize);
        let stride = |axis: usize| match &input.strides {
            Some(strides) => strides[axis],
            None => ranges[axis + 1..].iter().map(|range| range.clone().count() as isize).product(),
        };
        let axis = |(axis, range): (_, &Range<i64>)| Axis::new(range.clone(), stride(axis) * size);
        let axes: Vec<Axis> = ranges.iter().enumerate().map(axis).collect();
        let (block, first) = match &input.over {
            None => {
                self.blocks.push(Block { span: 0..0, alignment: 1, storage: None });
                (self.blocks.len() - 1, 0)
            }
            Some((name, offset)) => match self.slot(name) {
                Some(Slot::Array(base)) => (base.block, base.first + offset * size),
                _ => return Err(format!("directives: no array `{name}` comes first")),
            },
        };
        let own = View::footprint(dtype, &axes).ok_or("directives: an array is too large")?;
        let Block { span, alignment, .. } = &mut self.blocks[block];
        *alignment = dtype.bytes().max(*alignment);
        *span = span.start.min(first + own.start)..span.end.max(first + own.end);
        Ok(Placed { block, first, dtype, axes, read_only: input.read_only })
    }

    pub(crate) fn slot(&self, name: &str) -> Option<&Slot> {
        self.arguments.iter().find(|(own, _)| own == name).map(|(_, slot)| slot)
    }

    /// The arguments for `signature`, up to the first that is missing.
    pub(crate) fn arguments(&self, signature: &Signature) -> Vec<Argument<'_>> {
        let slots = signature.parameters.iter().map_while(|parameter| self.slot(&parameter.name));
        let argument = |slot: &Slot| match slot {
            Slot::Scalar(value) => Argument::Scalar(*value),
            Slot::Array(array) if array.read_only => Argument::Array(self.view(array).read_only()),
            Slot::Array(array) => Argument::Array(self.view(array)),
        };
        slots.map(argument).collect()
    }

    pub(crate) fn blocks(&self) -> impl ExactSizeIterator<Item = &[Cell<u8>]> {
        self.blocks.iter().map(Block::bytes)
    }

    /// The byte of an array's first element in its block.
    pub(crate) fn offset(&self, array: &Placed) -> usize {
        (array.first - self.blocks[array.block].span.start) as usize
    }

    fn view(&self, array: &Placed) -> View<'_> {
        View::new(self.blocks[array.block].bytes(), self.offset(array), array.dtype, &array.axes)
            .expect("its block spans it")
    }

    /// The elements of each array, in row-major order.
    ///
    /// # Errors
    ///
    /// If a byte between them has changed.
    pub(crate) fn into_arrays(self) -> Checked<Vec<(String, Vec<Scalar>)>> {
        let arrays = || {
            self.arguments.iter().filter_map(|(name, slot)| match slot {
                Slot::Array(array) => Some((name, self.view(array), indices(&array.axes))),
                Slot::Scalar(_) => None,
            })
        };
        let contents = arrays().map(|(name, view, indices)| {
            (name.clone(), indices.iter().filter_map(|index| view.get(index)).collect())
        });
        let contents = contents.collect();
        let mut owned: Vec<Vec<bool>> =
            self.blocks().map(|bytes| vec![false; bytes.len()]).collect();
        for (_, slot) in &self.arguments {
            let Slot::Array(array) = slot else { continue };
            for index in indices(&array.axes) {
                let steps =
                    array.axes.iter().zip(index).map(|(a, i)| (i - a.start) as isize * a.stride);
                let at = self.offset(array).wrapping_add_signed(steps.sum());
                owned[array.block][at..at + array.dtype.bytes()].fill(true);
            }
        }
        let mut bytes = self.blocks().flatten().zip(owned.into_iter().flatten());
        match bytes.all(|(byte, owned)| owned || byte.get() == FILLING) {
            true => Ok(contents),
            false => Err("a byte between the elements of an array has changed".into()),
        }
    }
}

impl Block {
    fn bytes(&self) -> &[Cell<u8>] {
        self.storage.as_ref().map_or(&[], Guarded::bytes)
    }
}

pub(crate) fn parse(texts: &[String], dtype: Dtype) -> Checked<Vec<Scalar>> {
    let value =
        |text| Scalar::parse(text, dtype).ok_or(format!("directives: {text} is no {dtype}"));
    texts.iter().map(|text| value(text)).collect()
}

/// Every index, in row-major order.
fn indices(axes: &[Axis]) -> Vec<Vec<i64>> {
    axes.iter().fold(vec![Vec::new()], |outer, axis| {
        let along =
            |outer: Vec<i64>| (axis.start..axis.stop).map(move |i| [&outer[..], &[i]].concat());
        outer.into_iter().flat_map(along).collect()
    })
}
