//! The generator's state: what is in scope, and what the whole program has chosen.

use std::collections::BTreeSet;
use std::ops::Range;

use arbitrary::Unstructured;
use itir::Dtype;

use crate::Generated;
use crate::inputs::Inputs;
use crate::types::{Connectivity, Data, Dim, Space, Type};

/// So few that they often shadow each other. Some are C++'s words, and one is a builtin's.
const NAMES: [&str; 10] = ["a", "b", "x", "y", "tᐞ0", "int", "new", "map_", "`mass flux`", "i"];

pub(crate) struct Generator<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) source: Unstructured<'a>,
    pub(crate) parts: Vec<Range<usize>>,
    /// How many more levels parts may nest.
    pub(crate) fuel: i64,
    pub(crate) inputs: Inputs,
    pub(crate) unstructured: bool,
    pub(crate) smooth: bool,
    /// The dimensions of the points that the enclosing stencil is computed at.
    pub(crate) here: Space,
    /// Whether this is inside a scan's pass, which sees one level and so cannot scan.
    pub(crate) in_scan: bool,
    /// The dtypes that most values have.
    palette: [Dtype; 2],
    scope: Vec<(String, Type)>,
    features: BTreeSet<&'static str>,
    sites: usize,
    /// The site that is to get a type error.
    sabotage: Option<usize>,
}

impl<'a> Generator<'a> {
    pub(crate) fn new(bytes: &'a [u8], sabotage: Option<usize>) -> Self {
        Generator {
            bytes,
            source: Unstructured::new(bytes),
            parts: Vec::new(),
            fuel: 0,
            inputs: Inputs::new(0, false),
            unstructured: false,
            smooth: false,
            here: Space::default(),
            in_scan: false,
            palette: [Dtype::Float64; 2],
            scope: Vec::new(),
            features: BTreeSet::new(),
            sites: 0,
            sabotage,
        }
    }

    pub(crate) fn generate(mut self) -> Generated {
        (self.unstructured, self.smooth) = (self.one_in(2), self.one_in(2));
        self.inputs = Inputs::new(u16::from_le_bytes([self.byte(), self.byte()]), self.smooth);
        let second = self.one_of(&[Dtype::Int32, Dtype::Float32, Dtype::Int64, Dtype::Int32]);
        self.palette = [self.one_of(&[Dtype::Float64, Dtype::Float64, Dtype::Float32]), second];

        let mut definition = String::new();
        if self.one_in(3) {
            definition = format!("f = {};\n", self.generic_function());
            self.scope.push(("f".into(), Type::Generic));
        }
        let body = self.body();
        let body = self.site(body, &["%  if (1.5) { }\n"]);
        self.features.extend(self.inputs.features());
        let mut text = String::from("offset Koff: K;\n");
        for (prefix, table) in self.inputs.tables(self.unstructured) {
            let Connectivity { name, local, source, target, length, skip } = *table;
            let slots = format!("{prefix}{local}: {length}{}", if skip { ", skip" } else { "" });
            text += &format!("connectivity {prefix}{name}: {source:?} -> {target:?} [{slots}];\n");
        }
        text += &definition;
        text += &self.inputs.program(&body, self.unstructured);

        let used = self.bytes.len() - self.source.len();
        let Generator { features, smooth, parts, sites, .. } = self;
        Generated { text, features, smooth, bytes: self.bytes[..used].to_vec(), parts, sites }
    }

    pub(crate) fn note(&mut self, feature: &'static str) {
        self.features.insert(feature);
    }

    /// `text`, which is well typed; or in a mutant, at one site, one of the `wrong` forms, in which
    /// `%` stands for it.
    pub(crate) fn site(&mut self, text: String, wrong: &[&str]) -> String {
        self.sites += 1;
        match self.sabotage == Some(self.sites - 1) {
            true => wrong[(self.sites + text.len()) % wrong.len()].replace('%', &text),
            false => text,
        }
    }

    /// Builds `body` with a name for each of these types, and returns those too.
    pub(crate) fn binding<T>(
        &mut self,
        types: Vec<Type>,
        body: impl FnOnce(&mut Self, &[String]) -> T,
    ) -> (String, T) {
        let first = usize::from(self.byte());
        let names: Vec<String> =
            (0..types.len()).map(|index| NAMES[(first + index) % NAMES.len()].into()).collect();
        if self.visible().iter().any(|(outer, _)| names.contains(outer)) {
            self.note("shadowed name");
        }
        let depth = self.scope.len();
        self.scope.extend(names.iter().cloned().zip(types));
        let body = body(self, &names);
        self.scope.truncate(depth);
        (names.join(", "), body)
    }

    /// `λ(names…) → body`
    pub(crate) fn lambda(
        &mut self,
        types: Vec<Type>,
        body: impl FnOnce(&mut Self) -> String,
    ) -> String {
        let (names, body) = self.binding(types, |generator, _| body(generator));
        format!("(λ({names}) → {body})")
    }

    /// `let name = bound in body`
    pub(crate) fn let_in(
        &mut self,
        bound: &str,
        of: Type,
        body: impl FnOnce(&mut Self) -> String,
    ) -> String {
        let (name, body) = self.binding(vec![of], |generator, _| body(generator));
        format!("(let {name} = {bound} in {body})")
    }

    /// Builds the body of a stencil over `here`, which sees nothing of an enclosing one.
    pub(crate) fn stencil<T>(&mut self, here: Space, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (std::mem::replace(&mut self.here, here), self.scope.clone());
        for (_, of) in &mut self.scope {
            if matches!(of, Type::Value(_) | Type::Iterator(_)) {
                *of = Type::Hidden;
            }
        }
        let body = body(self);
        (self.here, self.scope) = outer;
        body
    }

    /// All that can be named, innermost first, with the text that names it.
    pub(crate) fn visible(&self) -> Vec<(String, Type)> {
        let mut visible: Vec<(String, Type)> = Vec::new();
        for (name, of) in self.scope.iter().rev().cloned().chain(self.inputs.scope()) {
            if visible.iter().all(|(inner, _)| *inner != name) {
                visible.push((name, of));
            }
        }
        visible
    }

    /// One of the visible names that `suits`; half the time the innermost, so that most are used.
    pub(crate) fn name<T: Clone>(
        &mut self,
        suits: impl Fn(&Type) -> Option<T>,
    ) -> Option<(String, T)> {
        let suited = |(name, of)| Some((name, suits(&of)?));
        let mut options: Vec<_> = self.visible().into_iter().filter_map(suited).collect();
        if self.one_in(2) {
            options.truncate(1);
        }
        self.any_of(&options)
    }

    pub(crate) fn dtype(&mut self) -> Dtype {
        let rare = self.one_of(Dtype::ALL);
        let [first, second] = self.palette;
        let dtype = self.weighted(&[(11, first), (3, second), (2, rare)]);
        // Nothing flows from a float into an integer, so a smooth program is better without them.
        if self.smooth && !dtype.is_float() && !self.one_in(3) { first } else { dtype }
    }

    pub(crate) fn data(&mut self) -> Data {
        if !self.one_in(6) {
            return Data::Scalar(self.dtype());
        }
        self.note("tuple");
        Data::Tuple(vec![Data::Scalar(self.dtype()), self.data()])
    }

    /// The dimensions of an output.
    pub(crate) fn space(&mut self) -> Space {
        let location = self.one_of(&Dim::LOCATIONS);
        let horizontal = if self.unstructured { location } else { Dim::I };
        let third = if self.unstructured { horizontal } else { Dim::J };
        Space::from_iter(self.weighted(&[
            (8, [horizontal, horizontal, Dim::K]),
            (3, [horizontal, third, Dim::K]),
            (3, [horizontal, third, third]),
            (1, [Dim::K; 3]),
        ]))
    }
}
