//! What is valid, but almost surely a mistake.

mod effects;
mod offsets;

use itir::Diagnostic;

use crate::{Typed, names};
pub(crate) use offsets::how_to_declare;

impl Typed {
    /// Its warnings in the order of their places, but for those that comments [silence](itir::silence).
    ///
    /// ```
    /// let text = "connectivity E2V: Edge -> Vertex [2]; λ(x) → ·⟪E2Vₒ, 2ₒ⟫(x)";
    /// let typed = itir::text::parse("", text).and_then(itir_infer::infer).unwrap();
    /// assert_eq!(typed.warnings()[0].code, "W0203");
    /// ```
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let module = self.module();
        let mut found = offsets::unknown(module);
        found.extend(module.expr_ids().flat_map(|id| offsets::past_the_row(self, id)));
        found.extend(self.programs().flat_map(|program| effects::lacking(self, program)));
        names::sort(&mut found);
        itir::silence(&mut found, module.sources());
        found
    }
}
