//! Statements, and the domains and bounds that they run over.

use itir::Dtype;

use crate::arithmetic::tuple;
use crate::generator::Generator;
use crate::types::{Data, Dim, MESH, Space, Type};

/// The counter of the enclosing `for`, and the dimension whose interior it runs over.
type Plane<'a> = Option<(&'a str, Dim)>;

impl Generator<'_> {
    pub(crate) fn body(&mut self) -> String {
        let count = self.weighted(&[(10, 1), (4, 2), (2, 3)]);
        if count > 1 {
            self.note("several statements");
        }
        let first = self.with_fuel(3, |this| this.part(|this| this.statement(None)));
        let rest: String = (1..count).map(|_| self.block(3, None)).collect();
        match first {
            None if rest.is_empty() => self.assignment(None),
            _ => first.unwrap_or_default() + &rest,
        }
    }

    fn block(&mut self, fuel: i64, plane: Plane<'_>) -> String {
        self.with_fuel(fuel, |this| this.part(|this| this.statement(plane))).unwrap_or_default()
    }

    fn statement(&mut self, plane: Plane<'_>) -> String {
        let nested = u8::from(self.fuel > 0);
        match self.weighted(&[(12, 0), (nested, 1), (nested, 2), (nested, 3)]) {
            0 => self.assignment(plane),
            1 => {
                self.note("if statement");
                let condition = self.with_fuel(2, |this| this.number(Dtype::Bool));
                let (then, otherwise) =
                    (self.block(self.fuel, plane), self.block(self.fuel, plane));
                format!("  if ({condition}) {{\n{then}  }} else {{\n{otherwise}  }}\n")
            }
            2 => {
                self.note("for statement");
                let (levels, direction) =
                    (self.inputs.interior(Dim::K), self.one_of(&["", "backward "]));
                let (start, stop) =
                    (self.bound(Dim::K, levels.start), self.bound(Dim::K, levels.end));
                let (counter, body) =
                    self.binding(vec![Type::Scalar(Dtype::Int32)], |this, names| {
                        let plane = (!this.one_in(4)).then_some((names[0].as_str(), Dim::K));
                        this.block(this.fuel, plane)
                    });
                format!("  for {direction}({counter} in {start}, {stop}) {{\n{body}  }}\n")
            }
            _ => {
                self.note("declared temporary");
                let (space, dtype) = (self.space(), self.dtype());
                let (reach, domain) = (self.inputs.reach, self.domain(space, plane));
                let value =
                    self.with_fuel(2, |this| this.field(space, &Data::Scalar(dtype), reach));
                let name = self.inputs.temporary(space, dtype);
                format!("  {name} @ {domain} ← {value};\n{}", self.assignment(plane))
            }
        }
    }

    fn assignment(&mut self, plane: Plane<'_>) -> String {
        let (count, own_domains) = (self.weighted(&[(6, 1), (2, 2)]), self.one_in(2));
        let (first, fuel) = (self.space(), self.within(2..=4));
        let mut targets = Vec::new();
        for index in 0..count {
            let space = if index > 0 && own_domains { self.space() } else { first };
            let tables: Vec<_> = MESH.into_iter().filter(|table| space.has(table.source)).collect();
            let data = match self.any_of(&tables) {
                Some(table) if self.one_in(10) => self.sparse(table),
                _ => self.data(),
            };
            targets.push((space, data));
        }
        let value = self.with_fuel(fuel, |this| this.values(&targets));
        let mut names = Vec::new();
        for (space, data) in &targets {
            let known = self.name(|of| (*of == Type::Field(*space, data.clone(), 0)).then_some(()));
            let name = known.filter(|_| self.one_in(3)).map(|(name, ())| name);
            names.push(name.unwrap_or_else(|| self.inputs.field(*space, data, false)));
        }
        let domains: Vec<String> = targets
            .iter()
            .take(if own_domains { count } else { 1 })
            .map(|(space, _)| self.domain(*space, plane))
            .collect();
        for name in &names {
            if value.split(|c: char| !c.is_alphanumeric()).any(|word| word == name) {
                self.note("update in place");
            }
        }
        let group = |texts: Vec<String>| match &texts[..] {
            [only] => only.clone(),
            _ => tuple(texts.into_iter()),
        };
        format!("  {} @ {}\n    ← {value};\n", group(names), group(domains))
    }

    /// A field for each target. Several may share one.
    fn values(&mut self, targets: &[(Space, Data)]) -> String {
        let reach = self.inputs.reach;
        let (space, data) = &targets[0];
        if targets.len() == 1 {
            return self.field(*space, data, reach);
        }
        self.note("tuple");
        let far = self.within(0..=reach);
        let shared = self.with_fuel(self.fuel - 1, |this| this.field(*space, data, far));
        self.let_in(&shared, Type::Field(*space, data.clone(), far), |this| {
            tuple(targets.iter().map(|(space, data)| this.field(*space, data, reach)))
        })
    }

    /// A domain in the interior of `space`.
    pub(crate) fn domain(&mut self, space: Space, plane: Plane<'_>) -> String {
        let mut range = |dim: Dim| {
            if let Some((counter, _)) = plane.filter(|(_, along)| *along == dim) {
                return format!("{dim}: [{counter}, {counter} + 1[");
            }
            let interior = self.inputs.interior(dim);
            let (start, stop) = match self.weighted(&[(24, 0), (6, 1), (1, 2)]) {
                0 => (interior.start, interior.end),
                1 => (interior.start + self.within(0..=1), interior.end - self.within(0..=1)),
                _ => {
                    self.note("empty range");
                    let start = interior.start + self.within(-9..=9);
                    (start, start - self.within(0..=2))
                }
            };
            format!("{dim}: [{}, {}[", self.bound(dim, start), self.bound(dim, stop))
        };
        let ranges: Vec<String> = space.dims().into_iter().map(&mut range).collect();
        format!("{}⟨ {} ⟩", if self.unstructured { 'u' } else { 'c' }, ranges.join(", "))
    }

    /// An `int32` scalar that has this value when the program runs.
    pub(crate) fn bound(&mut self, dim: Dim, value: i64) -> String {
        let kind = self.weighted(&[(5, 0), (2, 1), (1, 2)]);
        if kind == 0 {
            return value.to_string();
        }
        self.note("run-time bound");
        match self.inputs.end_of_some_array(dim) {
            Some((name, stop)) if kind == 2 => {
                format!("(get_domain_range({name}, {dim})[1] + {})", value - stop)
            }
            _ => self.inputs.scalar((value as i32).into()),
        }
    }
}
