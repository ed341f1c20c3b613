//! Lists of neighbours, and what is folded or taken from them.

use itir::Dtype;

use crate::generator::Generator;
use crate::types::{Connectivity, Data, MESH, Type};

impl Generator<'_> {
    /// A list with an element for each neighbour in `table`.
    pub(crate) fn list(&mut self, table: Connectivity, dtype: Dtype) -> String {
        self.note("list");
        self.note_table(table);
        let data = Data::List(table, dtype);
        let sparse = self.name(|of| match of {
            Type::Iterator(cursor) if cursor.data == data => Some(cursor.clone()),
            _ => None,
        });
        if let Some(walker) = sparse.filter(|_| !self.one_in(4)) {
            return format!("deref({})", self.moved(walker, table.source).0);
        }
        if self.fuel > 0 && self.one_in(3) {
            return self.with_fuel(self.fuel - 1, |this| {
                let (lists, elements) = this.lists(table);
                let function = this.lambda(elements, |this| this.number(dtype));
                format!("map_list({function})({lists})")
            });
        }
        let (tag, iterator) = (table.name, self.before(table, dtype));
        match self.weighted(&[(6, 0), (1, 1), (1, 2)]) {
            0 => format!("neighbors({tag}ₒ, {iterator})"),
            1 => format!("derefed_neighbor_shift({tag}ₒ)({iterator})"),
            _ => format!("deref(neighbor_shift({tag}ₒ)({iterator}))"),
        }
    }

    /// One or two lists of one length, and the types of their elements.
    fn lists(&mut self, table: Connectivity) -> (String, Vec<Type>) {
        let (first, second) = (self.element(table), self.element(table));
        let (list, both) =
            (self.list(table, first), vec![Data::Scalar(first), Data::Scalar(second)]);
        let (text, elements) = match self.weighted(&[(4, 0), (3, 1), (1, 2), (1, 3)]) {
            0 => (list, vec![Data::Scalar(first)]),
            1 => (format!("{list}, {}", self.list(table, second)), both),
            2 => (format!("{list}, make_const_list({})", self.number(second)), both),
            _ => (format!("zip({list}, {})", self.list(table, second)), vec![Data::Tuple(both)]),
        };
        (text, elements.into_iter().map(Type::Value).collect())
    }

    /// A dtype for the elements of a list; mostly that of an iterator that has them already.
    fn element(&mut self, table: Connectivity) -> Dtype {
        let known = self.name(|of| match of {
            Type::Iterator(cursor) => match cursor.data {
                Data::Scalar(dtype) if cursor.defined.has(table.target) => Some(dtype),
                Data::List(own, dtype) if own == table => Some(dtype),
                _ => None,
            },
            _ => None,
        });
        let any = self.dtype();
        known.map_or(any, |(_, dtype)| dtype)
    }

    /// A table that starts here.
    pub(crate) fn table(&mut self) -> Connectivity {
        let from_here = MESH.into_iter().filter(|table| self.here.has(table.source));
        self.one_of(&from_here.collect::<Vec<_>>())
    }

    pub(crate) fn fold(&mut self, data: &Data) -> String {
        self.note("fold");
        let table = self.table();
        let ((lists, mut types), init) =
            (self.lists(table), self.with_fuel(0, |this| this.value(data)));
        types.insert(0, Type::Value(data.clone()));
        let (names, step) = self.binding(types, |this, names| match (data, this.value(data)) {
            (Data::Scalar(dtype), next) if *dtype != Dtype::Bool => {
                format!("{} + {next}", names[0])
            }
            (_, next) => next,
        });
        match self.one_in(2) {
            true => format!("fold(λ({names}) → {step}, {init}, {lists})"),
            false => format!("reduce(λ({names}) → {step}, {init})({lists})"),
        }
    }

    pub(crate) fn list_get(&mut self, dtype: Dtype) -> String {
        self.note("list");
        let list = if self.here.location().is_some() && !self.one_in(3) {
            let table = self.table();
            self.list(table, dtype)
        } else {
            format!("make_list({}, {})", self.number(dtype), self.number(dtype))
        };
        match self.one_in(3) {
            true => format!("list_get(mod({}, 4), {list})", self.number(Dtype::Int32)),
            false => format!("list_get({}, {list})", self.within(0..=1)),
        }
    }
}
