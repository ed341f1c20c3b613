//! Well-typed programs with their inputs, built from any bytes.
//!
//! ```
//! let generated = itir_generate::Generated::from_seed(7);
//! assert!(itir::text::parse("generated.itir", &generated.text).is_ok());
//! ```
//!
//! A program is built from its types down, so none is discarded for being ill-typed. It comes as
//! the text of a file test, which `docs/testing.md` describes, without expected values.

#![forbid(unsafe_code)]

mod arithmetic;
mod choice;
mod field;
mod generator;
mod inputs;
mod iterator;
mod list;
mod statement;
mod types;
mod value;
mod wander;

use std::collections::BTreeSet;
use std::ops::Range;

use arbitrary::{Arbitrary, Unstructured};

use generator::Generator;

/// A program with its inputs.
#[derive(Clone)]
pub struct Generated {
    /// The program, and its arguments as comments.
    pub text: String,
    /// What the text contains, such as `"scan"`.
    pub features: BTreeSet<&'static str>,
    /// Whether its floats pass only through well-conditioned functions, so that a change in
    /// rounding changes its results little.
    pub smooth: bool,
    bytes: Vec<u8>,
    /// The bytes that each subexpression and statement was built from.
    parts: Vec<Range<usize>>,
    /// The number of places where a type error can be put.
    sites: usize,
}

impl Generated {
    /// The program that these bytes choose. A zero, or their end, chooses what is simplest.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Generator::new(bytes, None).generate()
    }

    /// The program with this number.
    pub fn from_seed(seed: u64) -> Self {
        let mut bytes = [0; 2048];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        Generated::from_bytes(&bytes)
    }

    /// The same text with one type error in it.
    pub fn mutant(&self) -> String {
        let mix = |sum: usize, &byte| sum.wrapping_mul(31).wrapping_add(usize::from(byte));
        let site = self.bytes.iter().fold(0, mix) % self.sites;
        Generator::new(&self.bytes, Some(site)).generate().text
    }

    /// A smaller program of which `fails` still holds, found in at most `attempts` calls of it.
    pub fn shrink(
        mut self,
        mut attempts: usize,
        mut fails: impl FnMut(&Generated) -> bool,
    ) -> Self {
        let mut tried = BTreeSet::new();
        while let Some(smaller) = self.simpler().find(|candidate| {
            let new =
                candidate.text.len() < self.text.len() && tried.insert(candidate.text.clone());
            new && attempts > 0 && {
                attempts -= 1;
                fails(candidate)
            }
        }) {
            self = smaller;
        }
        self
    }

    /// It with a part, the largest first, made trivial or replaced by one of its own parts.
    fn simpler(&self) -> impl Iterator<Item = Generated> + use<> {
        let (bytes, mut parts) = (self.bytes.clone(), self.parts.clone());
        parts.sort_by_key(|part| std::cmp::Reverse(part.len()));
        let mut edits: Vec<_> = parts.iter().map(|part| (part.clone(), vec![0])).collect();
        for (rank, part) in parts.iter().enumerate() {
            let inner = parts[rank + 1..].iter().filter(|inner| part.contains(&inner.start));
            edits.extend(inner.take(3).map(|inner| (part.clone(), bytes[inner.clone()].to_vec())));
        }
        edits.into_iter().map(move |(part, new)| {
            Generated::from_bytes(&[&bytes[..part.start], &new, &bytes[part.end..]].concat())
        })
    }
}

impl<'a> Arbitrary<'a> for Generated {
    fn arbitrary(source: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        Ok(Generated::from_bytes(source.bytes(source.len())?))
    }
}

/// Its text, so that a failure shows as a file test.
impl std::fmt::Debug for Generated {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "\n{}", self.text)
    }
}
