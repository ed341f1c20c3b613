//! The constructs of ITIR.

use itir::Module;

use super::{Construct, Family};

const CONSTRUCTS: &[Construct] = &[
    ("shifts", "(⇑(λ(t) → ·⟪Kₒ, 1ₒ⟫(t) - #.5 × ·⟪Kₒ, -1ₒ⟫(t)))(t)"),
    ("neighbour sums", "(⇑(λ(t) → reduce(plus, #.5)(neighbors(ALLₒ, t))))(t)"),
    ("sums with skips", "(⇑(λ(t) → reduce(plus, #.5)(neighbors(SOMEₒ, t))))(t)"),
    ("concat_where", "concat_where(Kᵥ < #, (⇑(λ(t) → #.5 × ·⟪Kₒ, 1ₒ⟫(t)))(t), t)"),
    ("if_", "(⇑(λ(t, p) → if ·t > #.5 then ·t - ·p else ·t × ·p))(t, p)"),
    ("scalar if_", "if nz > # then (⇑(λ(t) → #.5 × ·⟪Kₒ, 1ₒ⟫(t)))(t) else t"),
    ("scans", "(⇑scan(λ(sum, t) → #.5 × sum + ·t, True, 0.0))(t)"),
    ("while_", "(⇑(λ(t, p) → while_(9, λ(x) → x > #.5, λ(x) → x - ·p, ·t)))(t, p)"),
    ("run-time offsets", "(⇑(λ(t, by) → #.5 × ·t + ·⟪Kₒ, ·by⟫(t)))(t, by)"),
    ("arrays", ARRAYS),
];

pub(super) const ARRAYS: &str = "(⇑(λ(a, k) → element(·a, ·k)))(
    as_fieldop(
      scan(
        λ(a, k, by) → update(a, ·k + ·by, element(a, ·k) + #.5),
        True,
        (⇑(λ(t) → array(t, Kᵥ: [0, nz[)))(t)
      ),
      c⟨ Kᵥ: [0, nz[ ⟩
    )(index(Kᵥ), by),
    index(Kᵥ)
  )";

/// Expressions inside one stencil, where `t` is a number.
const NESTED: &[Construct] = &[
    ("nested if_", "if t > #.5 then let t = t - ·p in @ else t × #.5"),
    ("nested while_", "while_(9, λ(t) → t > #.5, λ(t) → ·p + (@), t)"),
    ("nested reads", "·⟪Kₒ, cast_(@, int32) + #⟫(p)"),
    ("nested reductions", "reduce(λ(t, x) → t + #.5 × x, @)(neighbors(SOMEₒ, p))"),
];

pub(super) fn text(copies: &[String]) -> String {
    let lets: String = copies.iter().map(|copy| format!("let t = {copy} in\n")).collect();
    format!(
        "connectivity ALL: Node -> Node [3];
        connectivity SOME: Node -> Node [3, skip];
        main(
          p: Field[[Node, K], float64], by: Field[[Node, K], int32], out: Field[[Node, K], float64],
          nx: int32, nz: int32
        ) {{
          out @ u⟨ Nodeₕ: [0, nx[, Kᵥ: [0, nz[ ⟩ ← let t = p in {lets} t;
        }}"
    )
}

fn chain(copies: &[String]) -> Module {
    itir::text::parse("scaling.itir", &text(copies)).unwrap()
}

fn nest(copies: &[String]) -> Module {
    let body = copies.iter().rfold("t".to_owned(), |inner, copy| copy.replace('@', &inner));
    chain(&[format!("(⇑(λ(p) → let t = ·p in {body}))(p)")])
}

pub(super) fn families() -> Vec<Family> {
    let family = |name, constructs: &[Construct], program: fn(&[String]) -> Module| Family {
        name,
        constructs: constructs.into(),
        program: Box::new(move |copies, _, _| program(copies)),
    };
    vec![family("fields", CONSTRUCTS, chain), family("a stencil", NESTED, nest)]
}
