//! Iterators inside a stencil: shifts, lifts and scans.

use itir::Dtype;

use crate::choice::when;
use crate::generator::Generator;
use crate::types::{Connectivity, Cursor, Data, Dim, MESH, Type, route};

/// An expression for an iterator.
pub(crate) type Walker = (String, Cursor);

impl Generator<'_> {
    /// Some iterator; `None` outside a stencil.
    pub(crate) fn iterator(&mut self) -> Option<Walker> {
        let mut walker = self.named_iterator()?;
        let location = walker.1.stands.map(|_| self.one_of(&Dim::LOCATIONS));
        if self.fuel > 0 && self.one_in(6) {
            let data = self.data();
            walker = self.lifted(walker, location, &data);
        }
        if self.one_in(2) {
            walker = self.translated(walker);
        }
        Some(walker)
    }

    /// An iterator that stands where its values are, and their type.
    pub(crate) fn readable(&mut self) -> (String, Data) {
        let mut walker = self.iterator().expect("only a stencil reads");
        if let Some(location) = walker.1.defined.location() {
            walker = self.moved(walker, location);
        }
        let (text, Cursor { data, .. }) = walker;
        (self.site(text, &["deref(%)", "{%}", "(λ() → %)"]), data)
    }

    /// An iterator over `dtype`, from which `table` leads to its values.
    pub(crate) fn before(&mut self, table: Connectivity, dtype: Dtype) -> String {
        let mut walker = self.iterator().expect("only a stencil reads");
        let data = Data::Scalar(dtype);
        if walker.1.defined.location() != Some(table.target) || walker.1.data != data {
            walker = self.lifted(walker, Some(table.target), &data);
        }
        self.moved(walker, table.source).0
    }

    fn named_iterator(&mut self) -> Option<Walker> {
        self.name(|of| if let Type::Iterator(cursor) = of { Some(cursor.clone()) } else { None })
    }

    /// `walker`, taken through tables to stand at `location`.
    pub(crate) fn moved(&mut self, (mut text, cursor): Walker, location: Dim) -> Walker {
        let from = cursor.stands.expect("only a stencil on the mesh has arguments on it");
        let mut tables = route(from, location);
        if self.one_in(5) && location == Dim::Cell {
            tables.extend(MESH.iter().filter(|table| table.source == table.target));
        }
        for table in tables {
            self.note_table(table);
            text = format!("⟪{}ₒ, {}ₒ⟫({text})", table.name, self.within(0..=table.length - 1));
        }
        (text, Cursor { stands: Some(location), ..cursor })
    }

    pub(crate) fn note_table(&mut self, table: Connectivity) {
        self.note(if table.skip { "connectivity with skips" } else { "connectivity" });
    }

    fn translated(&mut self, (text, mut cursor): Walker) -> Walker {
        let Some(dim) = self.any_of(&cursor.defined.lines()) else { return (text, cursor) };
        let tag = match self.byte() % 3 {
            0 => format!("{dim:?}ₒ"),
            1 if dim == Dim::K => "Koffₒ".into(),
            _ => format!("{dim}→{dim}"),
        };
        let by = self.within(-cursor.reach..=cursor.reach);
        let distance =
            match self.weighted(&[(12, 0), (1, 1), (self.deeper(when(dim == Dim::K, 3)), 2)]) {
                0 => format!("{by}ₒ"),
                1 => {
                    self.note("scalar offset");
                    self.inputs.scalar((by as i32).into())
                }
                _ => {
                    self.note("run-time offset");
                    // Adding what is read keeps it from being a scalar, which must stay in the halo.
                    let (iterator, data) = self.with_fuel(0, Self::readable);
                    let read = self.extracted(format!("deref({iterator})"), &data, Dtype::Int32);
                    let distance = format!("plus({read}, {})", self.number(Dtype::Int32));
                    if self.one_in(8) { distance } else { format!("mod({distance}, 3) - 1") }
                }
            };
        self.note("shift");
        cursor.reach -= by.abs();
        (format!("⟪{tag}, {distance}⟫({text})"), cursor)
    }

    /// A lifted stencil of `first` and maybe another iterator, with `data` at `location`.
    fn lifted(&mut self, first: Walker, location: Option<Dim>, data: &Data) -> Walker {
        self.note("lift");
        let stands = first.1.stands;
        let second = self.named_iterator().filter(|(_, cursor)| cursor.stands == stands);
        let walkers: Vec<Walker> = [first].into_iter().chain(second).collect();
        let available = walkers.iter().map(|(_, cursor)| cursor.reach).min().unwrap_or(0);
        let reach = self.within(0..=available);
        let defined = location.map_or(self.here, |location| self.here.on(location));
        let inner = |(_, cursor): &Walker| Cursor { stands: location, reach, ..cursor.clone() };
        let cursors: Vec<Cursor> = walkers.iter().map(inner).collect();
        let stencil = self.stencil(defined, |this| {
            let scans = this.one_in(8) && defined.has(Dim::K) && this.fuel > 0 && !this.in_scan;
            if scans { this.scan(cursors, data) } else { this.function_of(cursors, data) }
        });
        let cursor = Cursor { stands, defined, data: data.clone(), reach: available - reach };
        (format!("lift({stencil})({})", texts(&walkers)), cursor)
    }

    /// A stencil that gives `data`.
    pub(crate) fn function_of(&mut self, cursors: Vec<Cursor>, data: &Data) -> String {
        self.lambda(cursors.into_iter().map(Type::Iterator).collect(), |this| this.value(data))
    }

    /// A scan whose state is `data`.
    pub(crate) fn scan(&mut self, cursors: Vec<Cursor>, data: &Data) -> String {
        self.note("scan");
        let (forward, init) =
            (self.one_of(&["True", "False"]), self.with_fuel(1, |this| this.value(data)));
        let iterators = cursors.into_iter().map(Type::Iterator);
        let types = [Type::Value(data.clone())].into_iter().chain(iterators).collect();
        self.in_scan = true;
        let (names, pass) = self.binding(types, |this, names| match (data, this.value(data)) {
            (Data::Scalar(dtype), next) if *dtype != Dtype::Bool && !this.one_in(3) => {
                format!("{} + {next}", names[0])
            }
            (_, next) => next,
        });
        self.in_scan = false;
        format!("scan(λ({names}) → {pass}, {forward}, {init})")
    }

    pub(crate) fn scan_in_stencil(&mut self, data: &Data) -> String {
        self.note("scan in a stencil");
        let (text, cursor) = self.named_iterator().expect("only a stencil scans");
        let scan = self.stencil(self.here, |this| this.scan(vec![cursor], data));
        format!("{scan}({text})")
    }
}

fn texts(walkers: &[Walker]) -> String {
    walkers.iter().map(|(text, _)| text.as_str()).collect::<Vec<_>>().join(", ")
}
