//! Which arrays share memory, decided from their addresses and strides alone.
//!
//! The answer is exact for all that slicing and transposing make, so `a[::2]` and `a[1::2]` are
//! apart although their spans cross. Where strides are too irregular to decide quickly, it errs
//! towards overlap.

use smallvec::SmallVec;

use super::{Argument, Signature, View};

/// The most candidates that are tried before two arrays are taken to overlap.
const EFFORT: u32 = 4096;

/// How two arrays share memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Overlap {
    /// They are alike in all respects: each index is the same element in both.
    Identical,
    /// They share some bytes in any other way.
    Partial,
}

/// Two arguments that share memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Alias {
    /// The index of an argument that is written.
    pub written: usize,
    /// The index of the other, which may be written too.
    pub other: usize,
    /// How they lie.
    pub overlap: Overlap,
}

impl Signature {
    /// For each of the `written` arguments, the others that share memory with it. The arguments
    /// have passed [`Signature::check`].
    pub fn aliases(&self, arguments: &[Argument<'_>], written: &[usize]) -> Vec<Alias> {
        let views = arguments.iter().enumerate().filter_map(|(index, argument)| match argument {
            Argument::Array(view) => Some((index, view, view.addresses())),
            Argument::Scalar(_) => None,
        });
        let views: SmallVec<[_; 32]> = views.collect();
        let mut aliases = Vec::new();
        for (written, a, span) in views.iter().filter(|view| written.contains(&view.0)) {
            for (other, b, other_span) in &views {
                if written == other || span.end <= other_span.start || other_span.end <= span.start
                {
                    continue;
                }
                // One array over [I] and over [J] has different elements at one position.
                let is_alike = self.parameters[*written].kind == self.parameters[*other].kind;
                aliases.extend(a.overlap(b).map(|overlap| Alias {
                    written: *written,
                    other: *other,
                    overlap: if is_alike { overlap } else { Overlap::Partial },
                }));
            }
        }
        aliases
    }
}

impl View<'_> {
    /// How it shares memory with another array; `None` if no byte is in an element of both.
    pub fn overlap(&self, other: &View<'_>) -> Option<Overlap> {
        let (own, others) = (self.addresses(), other.addresses());
        if own.start.max(others.start) >= own.end.min(others.end) {
            return None;
        }
        if self.as_ptr() == other.as_ptr()
            && (self.dtype(), self.axes()) == (other.dtype(), other.axes())
            && self.is_writable() == other.is_writable()
        {
            return Some(Overlap::Identical);
        }
        // A shared byte is some steps up from the lowest byte of one, and down from the highest of
        // the other.
        let steps = self.steps().chain(other.steps()).collect();
        adds_up(steps, (others.end - 1 - own.start) as i128).then_some(Overlap::Partial)
    }

    /// Whether two of its elements share memory, as in an array that was broadcast.
    pub fn overlaps_itself(&self) -> bool {
        if self.addresses().is_empty() {
            return false;
        }
        let mut steps: Steps = self.steps().collect();
        steps.sort_unstable_by_key(|step| std::cmp::Reverse(step.bytes));
        // The longest kind of step in which two paths to one byte differ is undone by shorter ones.
        (0..steps.len()).any(|longest| {
            let (Step { bytes, most }, shorter) = (steps[longest], &steps[longest + 1..]);
            let span: i128 = shorter.iter().map(|step| step.bytes * step.most).sum();
            let both_ways = shorter.iter().map(|&step| Step { most: 2 * step.most, ..step });
            let steps = both_ways.chain([Step { bytes, most: most - 1 }]);
            span >= bytes && adds_up(steps.collect(), span - bytes)
        })
    }

    /// The steps along each axis, and those from byte to byte in an element.
    fn steps(&self) -> impl Iterator<Item = Step> {
        let axes = self.axes().iter().map(|axis| (axis.stride.unsigned_abs(), axis.length()));
        let all = axes.chain([(1, self.dtype().bytes())]).filter(|&(_, length)| length > 1);
        all.map(|(bytes, length)| Step { bytes: bytes as i128, most: length as i128 - 1 })
    }
}

/// A distance that may be gone up to `most` times.
#[derive(Clone, Copy)]
struct Step {
    bytes: i128,
    most: i128,
}

type Steps = SmallVec<[Step; 10]>;

/// Whether some of these steps may add up to a distance: a bounded linear Diophantine equation.
fn adds_up(mut steps: Steps, distance: i128) -> bool {
    steps.retain(|step| step.bytes > 0);
    steps.sort_unstable_by_key(|step| step.bytes);
    let mut merged = Steps::new();
    for step in steps {
        // Up to 3 steps of 8 and up to 5 of 32 are the same as up to 23 of 8.
        let fills = |shorter: &&mut Step| {
            step.bytes % shorter.bytes == 0 && step.bytes / shorter.bytes <= shorter.most + 1
        };
        match merged.last_mut().filter(fills) {
            Some(shorter) => shorter.most += step.most * (step.bytes / shorter.bytes),
            None => merged.push(step),
        }
    }
    search(&merged, distance, &mut { EFFORT })
}

/// Tries each count of the longest step that leaves a distance which the others can span.
fn search(steps: &[Step], distance: i128, effort: &mut u32) -> bool {
    let Some((longest, shorter)) = steps.split_last() else { return distance == 0 };
    let span: i128 = shorter.iter().map(|step| step.bytes * step.most).sum();
    let least = ((distance - span).max(0) + longest.bytes - 1) / longest.bytes;
    (least..=longest.most.min(distance / longest.bytes)).any(|count| {
        *effort = effort.saturating_sub(1);
        *effort == 0 || search(shorter, distance - count * longest.bytes, effort)
    })
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use proptest::prelude::*;

    use super::*;
    use crate::Dtype;
    use crate::arguments::Axis;

    type Shape = (usize, Dtype, Vec<(i64, isize)>);

    fn view<'a>(memory: &'a [Cell<u8>], (first, dtype, axes): &Shape) -> View<'a> {
        let axes = axes.iter().map(|&(length, stride)| Axis::new(0..length, stride));
        View::new(memory, *first, *dtype, &Vec::from_iter(axes)).unwrap()
    }

    fn bytes((first, dtype, axes): &Shape) -> Vec<isize> {
        let all = axes.iter().copied().chain([(dtype.bytes() as i64, 1)]);
        all.fold(vec![*first as isize], |so_far, (length, stride)| {
            let moved = |at: isize| (0..length as isize).map(move |index| at + index * stride);
            so_far.into_iter().flat_map(moved).collect()
        })
    }

    fn shapes() -> impl Strategy<Value = Shape> {
        let dtype = prop_oneof![Just(Dtype::Int8), Just(Dtype::Float32)];
        (480..544_usize, dtype, prop::collection::vec((0..4_i64, -40..40_isize), 0..4))
    }

    proptest! {
        #[test]
        fn overlap_is_a_shared_byte(a in shapes(), b in shapes()) {
            let (memory, own) = (vec![Cell::new(0); 1024], bytes(&a));
            let shares = bytes(&b).iter().any(|byte| own.contains(byte));
            prop_assert_eq!(view(&memory, &a).overlap(&view(&memory, &b)).is_some(), shares);
            let repeats = (0..own.len()).any(|index| own[..index].contains(&own[index]));
            prop_assert_eq!(view(&memory, &a).overlaps_itself(), repeats);
        }
    }

    #[test]
    fn large_interleaved_views_are_apart() {
        let large = |first, strides: [isize; 3]| {
            let axes = strides.map(|stride| Axis::new(0..1000, stride));
            View::on_device(first, Dtype::Float64, &axes).unwrap()
        };
        let (tracers, rows) = ([24_000_000, 24_000, 24], [16_000_000, 16_000, 8]);
        assert_eq!(large(0, tracers).overlap(&large(8, tracers)), None);
        assert_eq!(large(0, rows).overlap(&large(8000, rows)), None);
        assert_eq!(large(0, rows).overlap(&large(7992, rows)), Some(Overlap::Partial));
        assert_eq!(large(0, rows).overlap(&large(0, rows)), Some(Overlap::Identical));
    }
}
