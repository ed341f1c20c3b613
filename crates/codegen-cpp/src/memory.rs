//! Loads and stores as C++.

use itir_lir::{Access, Expr, Form, Intrinsic};

use crate::function::Printer;
use crate::names::{self, scalar_type};

impl Printer<'_> {
    pub(crate) fn load(&self, access: &Access) -> String {
        let (kind, base) = (scalar_type(access.element), self.expr(&access.base));
        let function = match (access.form, &access.mask) {
            (Form::Scalar | Form::Constant, mask) => {
                let function =
                    if access.form == Form::Scalar { "load_one" } else { "load_constant" };
                let load = format!("{function}<{kind}>({base})");
                return match mask {
                    Some(mask) => format!("({} ? {load} : {kind}(0))", self.operand(mask).text),
                    None => load,
                };
            }
            (Form::Contiguous, None) => return format!("load_unmasked<{kind}, W>({base})"),
            (Form::Contiguous, Some(Expr::Call(Intrinsic::Splat, all))) => {
                let (test, load) =
                    (self.operand(&all[0]).text, format!("load_unmasked<{kind}, W>"));
                return format!("({test} ? {load}({base}) : splat<W>({kind}(0)))");
            }
            (Form::Indexed, _) => {
                let indices = String::from_iter(access.indices().map(|(_, it)| self.expr(it)));
                return format!(
                    "gather_contiguous<{kind}>({base}, {indices}, {})",
                    self.mask(access)
                );
            }
            (Form::Contiguous | Form::Streamed(_), _) => "load",
            (Form::Rows { .. }, _) => "gather_rows",
            (Form::Scattered { .. }, _) => "gather",
        };
        format!("{function}<{kind}, W>({base}, {}{})", self.mask(access), self.axes(access))
    }

    pub(crate) fn store(&self, access: &Access, values: &[Expr]) -> String {
        let (base, value) = (self.expr(&access.base), self.exprs(values));
        match (access.form, &access.mask) {
            (Form::Scalar | Form::Constant, mask) => {
                let test =
                    String::from_iter(mask.iter().map(|it| format!("if ({}) ", self.expr(it))));
                format!("{test}store_one<{}>({base}, {value})", scalar_type(access.element))
            }
            (Form::Contiguous, None) => format!("store_unmasked({base}, {value})"),
            (Form::Contiguous, Some(Expr::Call(Intrinsic::Splat, all))) => {
                format!("if ({}) store_unmasked({base}, {value})", self.expr(&all[0]))
            }
            (Form::Contiguous, Some(mask)) => {
                format!("store({base}, {value}, {})", self.expr(mask))
            }
            (Form::Streamed(stream), mask) => {
                let first = access.indices().filter_map(|(_, index)| index.as_iota());
                let first = String::from_iter(first.map(|index| self.expr(index)));
                let (method, mask) = match mask {
                    Some(mask) => ("put_masked", format!(", {}", self.expr(mask))),
                    None => ("put", String::new()),
                };
                format!(
                    "{}.{method}({base}, {first}, {value}{mask})",
                    names::variable(self.function, stream)
                )
            }
            _ => format!("scatter({base}, {value}, {}{})", self.mask(access), self.axes(access)),
        }
    }

    fn mask(&self, access: &Access) -> String {
        access.mask.as_ref().map_or("splat<W>(true)".into(), |mask| self.expr(mask))
    }

    /// The trailing arguments that describe the axes along which the lanes differ.
    fn axes(&self, access: &Access) -> String {
        let is_short = matches!(
            access.form,
            Form::Rows { is_short: true } | Form::Scattered { is_short: true }
        );
        let axis = |(axis, index): (usize, &Expr)| {
            let is_unit = self.program[access.array].unit_axis == Some(axis);
            let stride = match is_unit {
                true => access.element.bytes().to_string(),
                false => {
                    let (array, axis) = access.stride_from(axis);
                    self.expr(&Intrinsic::Stride(array, axis).of([]))
                }
            };
            match index.as_iota() {
                Some(first) => format!(", Steps{{{}, {stride}}}", self.expr(first)),
                None => {
                    format!(", Along{{{}, {stride}, {}}}", self.expr(index), is_short && !is_unit)
                }
            }
        };
        access.indices().map(axis).collect()
    }
}
