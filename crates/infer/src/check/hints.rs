//! What would mend an error, where the two types that disagree leave no doubt.

use itir::{Builtin, Dtype, Expr, ExprId};

use super::errors::Role;
use super::{Checker, Operand};
use crate::types::{Con, Dim, Node, Origin};

impl Checker<'_> {
    /// The hint for an operand with a part that `has` one type where another is `due`.
    pub(super) fn advice(
        &mut self,
        [due, has]: [Node; 2],
        found: Operand,
        role: Role,
    ) -> Option<String> {
        let shape = self.types.get(found.ty.shape);
        let is_whole = self.types.get(found.ty.core).ty == has.ty;
        let is_single = is_whole && shape.is_size();
        let hint = match (due.con(), has.con()) {
            (Some(Con::Dtype(Dtype::Bool)), Some(Con::Dtype(_))) if is_single => {
                "compare it, as in `… != 0`"
            }
            (Some(Con::Dtype(due)), Some(Con::Dtype(has))) => {
                return Some(match is_single {
                    true => format!("convert it with `cast_(…, {due})`"),
                    false => format!("{has} and {due} never mix: convert one of them with `cast_`"),
                });
            }
            (None, Some(Con::Dtype(_))) if is_single && is_scalar(due) => {
                let class = due.class()?;
                let mut fitting =
                    [Dtype::Int32, Dtype::Float64].into_iter().filter(|&to| class.contains(to));
                let only = fitting.next().filter(|_| fitting.next().is_none())?;
                return Some(format!("convert it with `cast_(…, {only})`"));
            }
            (Some(Con::List), _) | (_, Some(Con::List))
                if matches!(role, Role::Operand(Builtin::ConcatWhere, 1..))
                    && (is_scalar(due) || is_scalar(has)) =>
            {
                SPREAD_OVER_NEIGHBOURS
            }
            _ if due.is_size() && has.is_field() => READ_BY_STENCIL,
            _ if !is_whole => match (due.con(), has.con()) {
                (_, Some(Con::List)) if is_scalar(due) => REDUCE_OR_MAP,
                _ => return None,
            },
            (Some(Con::Iterator), _) if shape.is_field() => READ_BY_STENCIL,
            (Some(Con::Iterator), _) if is_data(has) => self.how_to_get_an_iterator(found, role)?,
            (_, Some(Con::Iterator)) if is_data(due) => {
                let element = self.types.get(has.args[0]).args[0];
                match (due.con(), self.types.get(element)) {
                    (Some(Con::List), element) if is_scalar(element) => GATHER,
                    _ => "read its value with `deref`",
                }
            }
            (Some(Con::Tuple), Some(Con::List)) => "`list_get` picks an element of a list",
            (_, Some(Con::List)) if is_scalar(due) => REDUCE_OR_MAP,
            (Some(Con::List), _) if is_single && is_scalar(has) => {
                "`make_const_list` gives every neighbour the same value"
            }
            (Some(Con::Domain), Some(Con::Dtype(Dtype::Bool))) if shape.is_field() => {
                "to select by a field, use `if_` in a stencil"
            }
            (_, Some(Con::Function)) if is_data(due) => "call the function with its arguments",
            _ => return None,
        };
        Some(hint.into())
    }

    fn how_to_get_an_iterator(&self, value: Operand, role: Role) -> Option<&'static str> {
        if matches!(role, Role::Operand(Builtin::Deref, _)) {
            return Some("it is a value already, and needs no `deref`");
        }
        let Origin::Expr(id) = value.at else { return None };
        let Expr::Call(callee, _) = self.module[id] else { return None };
        match self.builtin(callee) {
            Some(Builtin::Deref) => Some("pass the iterator itself, without `deref`"),
            _ => Some("`lift` makes an iterator of a stencil's results: `(↑stencil)(it)`"),
        }
    }

    /// `⇑f(a)` calls the stencil on a field. That explains the errors since the `first`.
    pub(super) fn hint_at_parentheses(&mut self, operands: &[ExprId], first: usize) {
        if matches!(operands, &[stencil] if matches!(self.module[stencil], Expr::Call(..))) {
            let helps = self.errors.found[first..].iter_mut().filter_map(|e| e.help.as_mut());
            for help in helps.filter(|help| *help == READ_BY_STENCIL) {
                *help = "`⇑f(a)` means `⇑(f(a))`: apply a field operator as `(⇑f)(a)`".into();
            }
        }
    }

    /// The hint for an iterator that must get from one location to another.
    pub(super) fn route(&self, from: Dim, to: Dim) -> Option<String> {
        let [from, to] = [from, to].map(|dim| self.types.theory.name(dim));
        let leading =
            self.module.grid.connectivities().filter(|(_, c)| c.source == from && c.target == to);
        let tags: Vec<String> = leading.map(|(tag, _)| format!("`{tag}`")).collect();
        (!tags.is_empty())
            .then(|| format!("a shift through {} leads from {from} to {to}", tags.join(" or ")))
    }

    /// If `callee` is a builtin applied to a function, that function and what it must take.
    pub(super) fn wrapped(&self, callee: ExprId) -> Option<(ExprId, &'static str)> {
        let Expr::Call(builtin, operands) = &self.module[callee] else { return None };
        Some((*operands.first()?, parameters_due(self.builtin(*builtin)?)?))
    }
}

/// What the function takes that is the first operand of `builtin`.
pub(super) fn parameters_due(builtin: Builtin) -> Option<&'static str> {
    Some(match builtin {
        Builtin::Lift | Builtin::AsFieldop => "a stencil takes one iterator for each argument",
        Builtin::Scan => "a pass takes the carry, then one iterator for each argument",
        Builtin::Fold | Builtin::Reduce => {
            "the function takes the result so far, then one element of each list"
        }
        Builtin::MapList => "the function takes one element of each list",
        _ => return None,
    })
}

const READ_BY_STENCIL: &str = "a field is read only by a stencil, as an argument of `as_fieldop`";
const REDUCE_OR_MAP: &str = "`reduce` makes one value of a list, and `map_list` works on each";
pub(super) const SPREAD_OVER_NEIGHBOURS: &str = "a field gets a local dimension only from \
    `make_const_list` in a stencil; in GT4Py, from arithmetic or `where` with a sparse field";
const GATHER: &str = "`neighbors` gathers the list of an iterator's neighbours";

pub(super) fn is_scalar(node: Node) -> bool {
    matches!(node.con(), Some(Con::Dtype(_))) || node.class().is_some_and(|c| c.is_scalar())
}

fn is_data(node: Node) -> bool {
    matches!(node.con(), Some(Con::Dtype(_) | Con::Tuple | Con::List | Con::Array(_)))
        || node.class().is_some_and(|class| !class.is_free())
}
