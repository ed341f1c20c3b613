//! Fields that are read where data leads: scans at run-time offsets, and far neighbours.

use itir::Dtype;

use crate::field::broadcast;
use crate::generator::Generator;
use crate::types::{Connectivity, Data, Dim, Space};

/// The indices beyond all arrays that a table with far neighbours holds.
pub(crate) const FAR: [i64; 5] = [-60, -2, 59, 60, 90];

impl Generator<'_> {
    /// A field with a scan in it, read at a run-time offset that mostly stays in the interior.
    pub(crate) fn hop_into_scan(&mut self, space: Space, data: &Data, reach: i64) -> String {
        self.note("run-time offset into a scan");
        let line = self.one_of(&space.lines());
        let dim = if self.one_in(3) { line } else { Dim::K };
        let mut field = self.operator(space, data, reach, true);
        if self.one_in(2) {
            let other = self.with_fuel(self.fuel - 1, |this| this.field(space, data, reach));
            field = format!("concat_where({}, {field}, {other})", self.region(space));
        }
        let hops = self.with_fuel(0, |this| this.field(space, &Data::Scalar(Dtype::Int32), reach));
        let interior = self.inputs.interior(dim);
        let length = interior.end - interior.start + i64::from(self.one_in(8));
        let by = format!("mod(·hop, {length}) + {} - ·at", interior.start);
        let stencil = format!("λ(it, hop, at) → ·⟪{dim:?}ₒ, {by}⟫(it)");
        broadcast(&format!("as_fieldop({stencil})({field}, {hops}, index({dim}))"), space)
    }

    /// Two neighbours, under a mask, of a field that has values of its own beyond the arrays.
    pub(crate) fn far_neighbours(
        &mut self,
        table: Connectivity,
        space: Space,
        data: &Data,
        reach: i64,
    ) -> String {
        self.note("far neighbours");
        self.note_table(table);
        if !self.inputs.far.contains(&table) {
            self.inputs.far.push(table);
        }
        let there = space.on(table.target);
        let [near, far] = [(); 2].map(|()| self.field(there, data, reach));
        let (target, bound) = (table.target, self.one_of(&FAR));
        let field =
            format!("concat_where({target} < {}, {near}, {far})", self.bound(target, bound));
        let mask = self.with_fuel(0, |this| this.field(space, &Data::Scalar(Dtype::Bool), reach));
        let [first, second] = [(); 2]
            .map(|()| format!("·⟪Far{}ₒ, {}ₒ⟫(it)", table.name, self.within(0..=table.length - 1)));
        let stencil = format!("λ(it, mask) → if ·mask then {first} else {second}");
        broadcast(&format!("as_fieldop({stencil})({field}, {mask})"), space)
    }
}
