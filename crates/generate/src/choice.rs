//! Choices. Each takes exactly one byte, so that a change in one part leaves the others alone.

use std::ops::RangeInclusive;

use crate::generator::Generator;

impl Generator<'_> {
    pub(crate) fn byte(&mut self) -> u8 {
        self.source.arbitrary().unwrap_or(0)
    }

    pub(crate) fn within(&mut self, range: RangeInclusive<i64>) -> i64 {
        range.start() + i64::from(self.byte()) % (range.end() - range.start() + 1)
    }

    /// True once in `times`.
    pub(crate) fn one_in(&mut self, times: u8) -> bool {
        self.byte() % times == times - 1
    }

    pub(crate) fn one_of<T: Clone>(&mut self, options: &[T]) -> T {
        self.any_of(options).expect("there is an option")
    }

    pub(crate) fn any_of<T: Clone>(&mut self, options: &[T]) -> Option<T> {
        let index = usize::from(self.byte()).checked_rem(options.len())?;
        Some(options[index].clone())
    }

    /// An option, in proportion to the weights. One that weighs nothing is never chosen.
    pub(crate) fn weighted<T: Copy>(&mut self, options: &[(u8, T)]) -> T {
        let repeated = |&(weight, option): &(u8, T)| std::iter::repeat_n(option, weight.into());
        self.one_of(&options.iter().flat_map(repeated).collect::<Vec<_>>())
    }

    /// Builds a part one level down, or nothing if its first byte is zero.
    pub(crate) fn part(&mut self, build: impl FnOnce(&mut Self) -> String) -> Option<String> {
        let start = self.bytes.len() - self.source.len();
        if self.byte() == 0 {
            return None;
        }
        self.fuel -= 1;
        let text = build(self);
        self.fuel += 1;
        self.parts.push(start..self.bytes.len() - self.source.len());
        Some(text)
    }

    pub(crate) fn with_fuel<T>(&mut self, fuel: i64, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.fuel, fuel);
        let built = build(self);
        self.fuel = outer;
        built
    }

    /// `weight`, if there is fuel for a part that has parts.
    pub(crate) fn deeper(&self, weight: u8) -> u8 {
        when(self.fuel > 0, weight)
    }
}

/// The weight of an option that needs `possible` to hold.
pub(crate) fn when(possible: bool, weight: u8) -> u8 {
    if possible { weight } else { 0 }
}
