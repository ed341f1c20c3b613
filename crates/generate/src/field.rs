//! Expressions for fields.
//!
//! Each is given a `reach`: how far from a point it may read its inputs along a line. That keeps
//! most programs inside their halos.

use itir::Dtype;

use crate::arithmetic::tuple;
use crate::choice::when;
use crate::generator::Generator;
use crate::types::{Cursor, Data, Dim, MESH, Space, Type};

#[derive(Clone, Copy)]
enum Form {
    Named,
    Index,
    Scalar,
    Stencil,
    Scan,
    Hop,
    Far,
    Concat,
    If,
    Let,
    Build,
    Member,
}

impl Generator<'_> {
    /// A field of `data` over `space`.
    pub(crate) fn field(&mut self, space: Space, data: &Data, reach: i64) -> String {
        let text = self.part(|this| this.any_field(space, data, reach));
        let text = text.unwrap_or_else(|| self.inputs.field(space, data, true));
        self.site(
            text,
            &["as_fieldop(deref)(%, %)", "(%)(1)", "can_deref(%)", "concat_where(1, %, %)"],
        )
    }

    fn any_field(&mut self, space: Space, data: &Data, reach: i64) -> String {
        let (is_tuple, is_list) = (matches!(data, Data::Tuple(_)), matches!(data, Data::List(..)));
        let plain = !is_tuple && !is_list;
        let tables: Vec<_> = MESH.into_iter().filter(|table| space.has(table.source)).collect();
        let form = self.weighted(&[
            (if self.fuel > 0 { 6 } else { 20 }, Form::Named),
            (when(*data == Data::Scalar(Dtype::Int32), 8), Form::Index),
            (when(plain, 1), Form::Scalar),
            (self.deeper(20), Form::Stencil),
            (self.deeper(when(space.has(Dim::K) && !is_list, 5)), Form::Scan),
            (self.deeper(when(space.has(Dim::K) && !is_list, 2)), Form::Hop),
            (self.deeper(when(!tables.is_empty() && !is_list, 2)), Form::Far),
            (self.deeper(7), Form::Concat),
            (self.deeper(2), Form::If),
            (self.deeper(8), Form::Let),
            (when(is_tuple, 20), Form::Build),
            (self.deeper(when(plain, 2)), Form::Member),
        ]);
        match (form, data) {
            (Form::Index, _) => {
                let index = self.any_of(&space.dims()).map(|dim| format!("index({dim})"));
                broadcast(&index.unwrap_or("int32(2)".into()), space)
            }
            (Form::Scalar, _) => broadcast(&self.with_fuel(1, |this| this.value(data)), space),
            (Form::Stencil, _) => self.operator(space, data, reach, false),
            (Form::Scan, _) => self.operator(space, data, reach, true),
            (Form::Hop, _) => self.hop_into_scan(space, data, reach),
            (Form::Far, _) => {
                let table = self.one_of(&tables);
                self.far_neighbours(table, space, data, reach)
            }
            (Form::Concat, _) if !space.dims().is_empty() => {
                self.note("concat_where");
                let (region, a) = (self.region(space), self.field(space, data, reach));
                let b = match self.one_in(5) && !is_list {
                    true => self.with_fuel(0, |this| this.value(data)),
                    false => self.field(space, data, reach),
                };
                format!("concat_where({region}, {a}, {b})")
            }
            (Form::If, _) => {
                self.note("scalar condition");
                let condition = self.with_fuel(2, |this| this.number(Dtype::Bool));
                let (a, b) = (self.field(space, data, reach), self.field(space, data, reach));
                format!("(if {condition} then {a} else {b})")
            }
            (Form::Let, _) => self.let_field(space, data, reach),
            (Form::Build, Data::Tuple(members)) => {
                tuple(members.iter().map(|member| self.field(space, member, reach)))
            }
            (Form::Member, _) => {
                self.note("tuple");
                let pair = Data::Tuple(vec![Data::Scalar(self.dtype()), data.clone()]);
                format!("{}[1]", self.field(space, &pair, reach))
            }
            _ => {
                let named = self.name(|of| {
                    matches!(of, Type::Field(own, held, far) if (*own, held) == (space, data) && *far <= reach)
                        .then_some(())
                });
                match named.filter(|_| !self.one_in(5)) {
                    Some((name, ())) => name,
                    None => self.inputs.field(space, data, false),
                }
            }
        }
    }

    fn let_field(&mut self, space: Space, data: &Data, reach: i64) -> String {
        let (bound, of) = if self.one_in(6) {
            (self.generic_function(), Type::Generic)
        } else {
            self.note("shared field");
            let (own, held) = self.argument_type(space);
            let far = self.within(0..=reach);
            (self.field(own, &held, far), Type::Field(own, held, far))
        };
        self.with_fuel(self.fuel + i64::from(self.fuel == 0), |this| {
            this.let_in(&bound, of, |this| match this.one_in(3) {
                true => this.field(space, data, reach),
                false => this.operator(space, data, reach, false),
            })
        })
    }

    /// `as_fieldop(stencil)(fields…)`
    pub(crate) fn operator(
        &mut self,
        space: Space,
        data: &Data,
        reach: i64,
        scans: bool,
    ) -> String {
        let own = self.within(0..=reach);
        let (mut fields, mut cursors) = (Vec::new(), Vec::new());
        for _ in 0..self.weighted(&[(3, 1), (4, 2), (1, 3)]) {
            let named = self.name(|of| match of {
                Type::Field(defined, held, far) if *far <= reach && can_reach(space, *defined) => {
                    Some((*defined, held.clone(), *far))
                }
                _ => None,
            });
            let (text, (defined, data, far)) =
                named.filter(|_| self.one_in(2)).unwrap_or_else(|| {
                    let (defined, held) = self.argument_type(space);
                    (self.field(defined, &held, reach - own), (defined, held, reach - own))
                });
            fields.push(text);
            // Inference wants even a field without a location to be read at only one.
            let location = defined.location().or(space.location());
            let defined = location.map_or(defined, |location| defined.on(location));
            cursors.push(Cursor { stands: space.location(), defined, data, reach: reach - far });
        }
        let fuel = self.within(1..=4);
        let stencil = self.with_fuel(fuel, |this| {
            this.stencil(space, |this| match scans {
                true => this.scan(cursors, data),
                false => this.function_of(cursors, data),
            })
        });
        let fields = fields.join(", ");
        if !self.one_in(if scans { 4 } else { 12 }) {
            return broadcast(&format!("as_fieldop({stencil})({fields})"), space);
        }
        if scans {
            self.note("stated column");
        }
        let text = match data {
            // With zeros around its column, as in a routine.
            Data::Scalar(dtype) if scans && *dtype != Dtype::Bool && self.one_in(2) => {
                let column = self.domain(Space::from_iter([Dim::K]), None);
                format!(
                    "concat_where({column}, as_fieldop({stencil}, {column})({fields}), {dtype}(0))"
                )
            }
            _ => format!("as_fieldop({stencil}, {})({fields})", self.domain(space, None)),
        };
        broadcast(&text, space)
    }

    /// The type of a field that a stencil over `space` can read.
    fn argument_type(&mut self, space: Space) -> (Space, Data) {
        let dropped = self.any_of(&space.dims()).filter(|_| self.one_in(5));
        let mut defined: Space =
            space.dims().into_iter().filter(|&dim| Some(dim) != dropped).collect();
        let tables = MESH.into_iter().filter(|table| defined.has(table.source));
        match self.any_of(&tables.collect::<Vec<_>>()) {
            Some(table) if self.one_in(8) => return (defined, self.sparse(table)),
            Some(table) if self.one_in(2) => defined = defined.on(table.target),
            _ => {}
        }
        (defined, if self.one_in(8) { Data::Scalar(Dtype::Int32) } else { self.data() })
    }

    pub(crate) fn sparse(&mut self, table: crate::types::Connectivity) -> Data {
        self.note("sparse field");
        self.note_table(table);
        Data::List(table, self.dtype())
    }

    /// The condition of a `concat_where`.
    pub(crate) fn region(&mut self, space: Space) -> String {
        if self.one_in(4) {
            let op = self.one_of(&["and_", "or_"]);
            return format!("{op}({}, {})", self.region(space), self.region(space));
        }
        let last = *space.dims().last().expect("a region has a dimension");
        let dim = if self.one_in(3) { self.one_of(&space.dims()) } else { last };
        let interior = self.inputs.interior(dim);
        let value = self.within(interior.start - 1..=interior.end);
        let (bound, op) =
            (self.bound(dim, value), self.one_of(&["<", ">=", "<=", ">", "==", "!="]));
        if self.one_in(4) { format!("{bound} {op} {dim}") } else { format!("{dim} {op} {bound}") }
    }
}

fn can_reach(from: Space, defined: Space) -> bool {
    match (from.location(), defined.location()) {
        (Some(_), Some(location)) => from.on(location).holds(defined),
        _ => from.holds(defined),
    }
}

/// `text` over exactly the dimensions of `space`, whichever of them it has.
pub(crate) fn broadcast(text: &str, space: Space) -> String {
    format!("broadcast({text}, {})", tuple(space.dims().iter().map(Dim::to_string)))
}
