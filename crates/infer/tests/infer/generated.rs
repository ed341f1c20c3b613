//! Programs of any length, for the tests of growth and the benchmark.

/// Writes a program with this many steps.
type Generate = fn(usize) -> String;

pub(crate) const KINDS: [(&str, Generate); 3] =
    [("statements", statements), ("definitions", definitions), ("lets", lets)];

const GRID: &str = "connectivity V2V: Vertex -> Vertex [6, skip];\n";
const STENCIL: &str = "⇑(λ(p, q) → reduce(plus, 0.0)(neighbors(V2Vₒ, p)) * 0.5 + ·⟪Kᵥ→Kᵥ, 1⟫(q))";

fn statements(steps: usize) -> String {
    let statement = format!("a @ u⟨Vertexₕ: [0, n[, Kᵥ: [0, 9[⟩ ← ({STENCIL})(a, k);\n");
    let parameters = "a: Field[[Vertex, K], float32], k: Field[[K], float32], n: int32";
    format!("{GRID}p({parameters}) {{\n{}}}", statement.repeat(steps))
}

/// Generic operators, of which each calls the one before twice.
fn definitions(steps: usize) -> String {
    let definition = |n| format!("f{} = λ(a, b) → ({STENCIL})(f{n}(a, b), f{n}(b, a));\n", n + 1);
    format!("{GRID}f0 = λ(a, b) → a;\n{}", (0..steps).map(definition).collect::<String>())
}

/// One generic operator, with chains of a hundred lets side by side.
fn lets(steps: usize) -> String {
    let chain = format!("{}a,\n", format!("let a = ({STENCIL})(a, b) in\n").repeat(100));
    format!("{GRID}λ(a, b) → {{{}b}}", chain.repeat(steps / 100))
}
