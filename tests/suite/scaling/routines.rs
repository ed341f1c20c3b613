//! The constructs of routines. They are written in the stencil language, which lacks data dimensions,
//! so the builder gives `load` and `store` their bodies.

use itir::Dtype;
use itir_lowering::routine::{
    Axes, Conventions, Expr, Library, Pure, Specialisation, Stmt, Type, purify_for,
};

use super::{Construct, Family, Mode};

/// Statements for any computation.
const STATEMENTS: &[Construct] = &[
    ("chains", "t = #.5 * t + a * t"),
    ("ifs", "if t > #.5:\n  t = t - a\nelse:\n  t = t * a"),
    ("nested ifs", "if t > #.5:\n  t = t - a\n  @"),
    ("regions", "with horizontal_region[#:, :1]:\n  t = t * a + #.5"),
    ("whiles", "while t > #.5:\n  t = t - a"),
    ("nested whiles", "while t > #.5:\n  t = t - a\n  @"),
    ("calls", "t = limited(t, a + #.5)"),
    ("constant components", "store(w, #, t)\nt = t * load(w, # + 1)"),
    ("per-point components", "store(w, by + #, t)\nt = t * load(w, by - #)"),
];

/// Statements for a parallel computation.
const PARALLEL: &[Construct] = &[
    ("offsets", "t = t[I + 1] - #.5 * t[J - 1] + t"),
    ("offsets in regions", "with horizontal_region[:#, :]:\n  t = t[I + 1] - #.5 * t"),
    ("run-time offsets", "t = t[K + by] + #.5 * t"),
];

/// Statements for a sweep.
const SEQUENTIAL: &[Construct] = &[
    ("earlier levels", "t = #.5 * t + t[K - 1]"),
    ("stores at other levels", "out[K + #] = t\nt = t * out"),
    ("stores at run-time levels", "out[K + by + #] = t\nt = t * out[K + by]"),
    ("whiles that store", "while t > #.5:\n  out[K + by] = t\n  t = t - out[K - 1]"),
    ("planes", "out = t + #.5 * out[I + 1, K - 1]\nt = t * out"),
];

/// Whole computations.
const COMPUTATIONS: &[Construct] = &[
    ("stages", "with computation(PARALLEL), interval(...):\n  t = t[I + 1] - #.5 * t[K + by]"),
    ("intervals", "with computation(PARALLEL), interval(#, -1):\n  t = t[K + 1] - #.5 * t"),
    ("forward sweeps", "with computation(FORWARD), interval(1, None):\n  t = #.5 * t[K - 1] + t"),
    ("backward sweeps", "with computation(BACKWARD), interval(0, -1):\n  t = #.5 * t[K + 1] + t"),
    ("scatters", "with computation(FORWARD), interval(...):\n  t[K + by] = #.5 * t + a"),
    (
        "sweeps of components",
        "with computation(FORWARD), interval(...):\n  store(w, by + #, t)\n  t = load(w, by)",
    ),
];

/// The intervals of one computation.
const INTERVALS: &[Construct] = &[("sections", "with interval(#, # + 1):\n  t = #.5 * t[K - 1]")];

const PRELUDE: &str = "
def limited(value, limit):
  if value > limit:
    return limit * value
  return value - limit

def load(array, index):
  return 0.0

def store(array, index, value):
  pass

@stencil
def main(a: Field[float64], by: Field[int32], z: int32, out: Field[float64], w):
  with computation(PARALLEL), interval(...):
    t = a
";

/// A routine with these statements, in which `w` has a data dimension of this length.
pub(super) fn pure(body: &str, components: u32, conventions: Conventions, mode: Mode) -> Pure {
    let parsed = itir_gtscript::parse("scaling.py", &(PRELUDE.to_owned() + &indented(body)));
    let (parsed, mut library) = (parsed.unwrap(), Library::default());
    library.add_source(parsed.sources()[0].clone());
    let [array, index, value] = ["array", "index", "value"].map(Expr::name);
    for mut routine in parsed.routines().cloned() {
        match routine.name.as_str() {
            "load" => routine.body = vec![Stmt::return_(Some(array.element([&index])))],
            "store" => routine.body = vec![Stmt::assign(array.element([&index]), &value)],
            _ => {}
        }
        routine.conventions = conventions;
        for parameter in routine.parameters.iter_mut().filter(|parameter| parameter.name == "w") {
            parameter.annotation =
                Some(Type::Array(Axes::IJK, Dtype::Float64.into(), vec![components]));
        }
        library.add(routine).unwrap();
    }
    let mut specialisation = Specialisation::new(&[]);
    specialisation.checked = mode == Mode::Checked;
    purify_for(&library, "main", &specialisation).unwrap()
}

fn indented(lines: &str) -> String {
    lines.lines().map(|line| format!("  {line}\n")).collect()
}

/// The copies one after another or inside each other, under a `with` if one is given.
fn body(copies: &[String], with: Option<&str>) -> String {
    let statements =
        copies.iter().rfold("pass\n".to_owned(), |rest, copy| match copy.strip_suffix("  @") {
            Some(head) => head.to_owned() + &indented(&rest),
            None => format!("{copy}\n{rest}"),
        });
    let statements = match with {
        Some(with) if !copies.is_empty() => format!("with {with}:\n{}", indented(&statements)),
        _ => statements,
    };
    statements + "with computation(PARALLEL), interval(...):\n  out = out + t"
}

pub(super) fn families() -> Vec<Family> {
    let family = |with: Option<&'static str>, constructs: &[&[Construct]]| Family {
        name: with.unwrap_or("a routine"),
        constructs: constructs.concat(),
        program: Box::new(move |copies, mode, conventions| {
            pure(&body(copies, with), 30, conventions, mode).module
        }),
    };
    vec![
        family(Some("computation(PARALLEL), interval(...)"), &[STATEMENTS, PARALLEL]),
        family(Some("computation(FORWARD), interval(1, None)"), &[STATEMENTS, SEQUENTIAL]),
        family(Some("computation(FORWARD)"), &[INTERVALS]),
        family(None, &[COMPUTATIONS]),
    ]
}
