"""Inference, trees and passes, as a frontend uses them."""

import json
import pathlib
import pickle

import numpy as np
import pytest

import itir
from itir import ir, types
from itir.types import _json as type_json

ROOT = pathlib.Path(__file__).parents[2]
V2E = "connectivity V2E: Vertex -> Edge [6, skip];"
LAP = r"lap = \(f) -> *<<I -> I, -1>>(f) - 2.0 * *f + *<<I -> I, 1>>(f);"
FILES = [*ROOT.glob("examples/*.itir"), *ROOT.glob("tests/stored/*.itir")]
FILES += [ROOT / f"tests/files/{name}.itir" for name in ["while_statement", "shifts", "tuples"]]


def test_types_work_with_match():
    typed = itir.infer(V2E + "λ(x: It[Vertex, Edge, float64]) → neighbors(V2Eₒ, x)")
    match typed.type_of(typed.module.expression):
        case types.Function(
            [types.Iterator(types.Location("Vertex"), types.Location("Edge"), element)],
            types.List(types.Scalar("float64"), types.Neighbors(6, True, "V2E")) as result,
        ):
            assert (element, str(result)) == (result.element, "[float64; 6, skip]")
        case other:
            pytest.fail(repr(other))


def test_arrays_have_a_rank_and_a_dtype():
    typed = itir.infer("λ(a) → update(a, 0, 1, True)")
    array = typed.type_of(typed.module.expression).result
    assert array == types.Array(2, types.Scalar("bool"))
    assert str(array) == "Array[2, bool]"


def test_schemes_and_instances():
    typed = itir.infer("inc = λ(x) → x + 1; {inc(float32(1)), inc(int8(1))}")
    scheme = typed.schemes["inc"]
    assert str(scheme) == "T₀ → T₀ where T₀: number"
    uses = [call.function for call in typed.module.expression.arguments]
    dtypes = [typed.instance_of(use)[scheme.type.result] for use in uses]
    assert dtypes == [types.Scalar("float32"), types.Scalar("int8")]
    assert typed.symbol_of(uses[0]) is typed.module.definitions[0].symbol
    assert typed.symbol_of(typed.module.expression.function) is None


def test_types_survive_errors_which_have_places():
    text = "half = λ(x) → x / float32(2);\nhalf(haf(1))"
    analysis = itir.analyse(text, name="a.itir")
    assert str(analysis.schemes["half"]) == "float32 → float32"
    assert analysis.type_of(analysis.module.expression) == types.Scalar("float32")
    for refused in [lambda: itir.infer(text, name="a.itir"), analysis.inline, analysis.compile]:
        with pytest.raises(itir.Error) as caught:
            refused()
        error = pickle.loads(pickle.dumps(caught.value))
        assert error.diagnostics == analysis.errors == analysis.check()
        assert error.span == itir.Span("a.itir", 2, 6, 2, 9)
        assert error.diagnostics[0].help == "did you mean `half`?"


def test_syntax_errors_and_warnings_have_places():
    with pytest.raises(itir.Error) as caught:
        itir.analyse("1 + ;")
    assert (caught.value.code, caught.value.span.column) == ("E0101", 5)
    [warning] = itir.infer(V2E + "\nλ(x) → ·⟪V2Eₒ, 6⟫(x)").check()
    assert (warning.severity, warning.code, warning.span.column) == ("warning", "W0203", 16)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_tree_keeps_text_places_and_types(path):
    first = itir.infer(path.read_text(encoding="utf-8"))
    assert str(first.module) == first._native.module().to_text()
    second = itir.infer(itir.infer(first.module)._native.json(), name="copy.json")
    assert (str(second), second.module.sources) == (str(first), first.module.sources)
    for old, new in zip(ir.walk(first.module), ir.walk(second.module), strict=True):
        assert (type(old), old.span) == (type(new), new.span)


def test_every_type_converts_without_loss():
    manual = (ROOT / "docs/types.md").read_text(encoding="utf-8")
    table = manual.split("## Builtins")[1].split("\n## ")[0]
    rows = [line.split("`") for line in table.splitlines() if line.startswith("| `")]
    texts = [
        (f"{V2E} dimension K: vertical; f = {row[1]}; {{f}}", row[3])
        for row in rows
        if row[1][0] != "m"
    ]
    texts += [("f = make_tuple; g = as_fieldop; h = λ(s) → (⇑s)(1); f(1, index(K), zip)", None)]
    texts += [(r"f = \(x) -> (^^(\(x) -> *<<I -> H, 0>>(x)))(x); f(index(H))", None)]
    assert len(texts) > 30
    for text, due in texts:
        typed = itir.infer(text)
        assert due in (None, str(typed.schemes["f"]))
        for index in range(len(typed._indices)):
            scheme = json.loads(typed._native.scheme_of(index))
            assert type_json.write(type_json.read_scheme(scheme)) == scheme
            for _, value in json.loads(typed._native.instance_of(index)):
                assert type_json._value(type_json.read_value(value)) == value


def test_passes_keep_values_and_places(backend_name):
    stencil = itir.infer(LAP + "\nλ(a) → lap((↑lap)(a))", name="lap.itir")
    assert "lap" not in str(stencil.inline().module)
    stored = stencil.extract_temporaries("all")
    assert len(stored.module.programs[0].temporaries) == 2
    for typed in [stencil.inline().to_program().specialise(), stencil.to_program().fuse(), stored]:
        products = [
            n for n in ir.walk(typed.module) if str(getattr(n, "function", 0)) == "multiplies"
        ]
        assert {(node.span.source, node.span.line) for node in products} == {("lap.itir", 1)}
        out = np.zeros(6)
        typed.compile(backend=backend_name).main(np.arange(6.0) ** 4, out, 2, 4)
        assert out.tolist() == [0, 0, 24, 24, 0, 0]


def test_an_error_at_run_time_points_into_the_frontend():
    at = itir.Span("model.txt", 3, 1, 3, 4)
    domain = ir.call("cartesian_domain", ir.call("named_range", ir.Axis("K"), 0, 9))
    field = ir.Symbol("a", "Field[[K], float64]", span=at)
    module = ir.Module(
        programs=[ir.Program("p", [field], [ir.SetAt(ir.Ref("a"), domain, ir.Literal("1"))])]
    )
    with pytest.raises(itir.Error) as caught:
        itir.infer(module).compile(backend="interpreter").p(np.zeros(9, np.int32))
    assert (caught.value.code, caught.value.span) == ("E0402", at)


def test_a_rule_can_replace_a_statement_by_several():
    typed = itir.infer("p(a) { for (i in 0, 2) { a @ c⟨⟩ ← 1; } }")
    unrolled = ir.rewrite(
        typed.module, lambda _, new: 2 * list(new.body) if isinstance(new, ir.For) else new
    )
    assert str(unrolled).count("←") == 2
    assert ir.rewrite(typed.module, lambda _, new: new) is typed.module
    assert ir.fresh(typed.module, "i") == "i_1"
    with pytest.raises(ValueError, match="one node"):
        ir.rewrite(typed.module, lambda _, new: [] if isinstance(new, ir.Literal) else new)


def test_deep_shared_and_wrong_trees():
    deep = doubled = one = ir.Literal("1")
    for _ in range(3000):
        deep = ir.call("neg", deep)
    assert str(itir.infer(ir.rewrite(deep, lambda _, new: new))) == "int32\n"
    for _ in range(60):
        doubled = ir.call("plus", doubled, doubled)
    with pytest.raises(itir.Error, match="E0110"):
        itir.infer(doubled)

    typed = itir.infer(ir.call("make_tuple", ir.call("sqrt", one), one))
    with pytest.raises(ValueError, match="several places"):
        typed.type_of(one)
    with pytest.raises(ValueError, match="not a node"):
        typed.type_of(deep)
    with pytest.raises(TypeError, match="found 2"):
        itir.infer(ir.Call(ir.Ref("neg"), [2]))
    with pytest.raises(itir.Error, match="flaot64"):
        itir.infer(ir.let(ir.Symbol("x", "flaot64"), 1, "x"))


def test_the_example_frontend(start_python):
    process = start_python(ROOT / "examples/frontend/formulas.py")
    assert "error[E0201]" in (output := process.communicate()[0]) and process.returncode == 0, (
        output
    )


@pytest.mark.parametrize(
    "text",
    [
        "tuple[float32, int8]",
        "Field[[Vertex, V2E, K], float64]",
        "It[Vertex, Edge, float64]",
        "List[float64, V2E]",
    ],
)
def test_a_type_serves_as_an_annotation(text):
    typed = itir.infer(f"{V2E} λ(x: {text}) → x")
    found = typed.type_of(typed.module.expression.parameters[0])
    function = ir.Lambda([symbol := ir.Symbol("x", found)], ir.Ref("x"))
    again = itir.infer(ir.Module(expression=function, offsets=typed.module.offsets))
    assert str(again.type_of(symbol)) == str(found)


def test_statements_print_and_temporaries_take_types():
    statement = ir.SetAt(ir.Ref("out"), ir.Ref("domain"), ir.Ref("a"))
    assert str(statement) == "out @ domain ← a;"
    temporary = ir.Temporary(ir.Symbol("t"), ir.Ref("domain"), types.Scalar("float32"))
    assert "dtype=float32" in str(ir.Program("p", [], [statement], temporaries=[temporary]))


def test_a_bare_expression_does_not_compile():
    with pytest.raises(itir.Error, match="E0219"):
        itir.infer("λ(x) → ·x").compile()


def test_a_malformed_node_is_named():
    with pytest.raises(TypeError, match=r"the text of Literal\(text=1.5.* must be a str"):
        itir.infer(ir.Literal(1.5))
    with pytest.raises(itir.Error, match=r"^error\[E0106]: in the type of `x`: "):
        itir.infer(ir.Lambda([ir.Symbol("x", "Field[K]")], ir.Ref("x")))


@pytest.mark.parametrize(
    "written, read, complaint",
    [
        ("[0, 4[", "[0, 2[", "written up to 2 past its end along K"),
        ("[0, 2[", "[-1, 2[", "read up to 1 before its start along K"),
        ("[0, n[", "[0, 2[", None),
    ],
)
def test_an_access_that_always_overruns_a_temporary_is_reported(written, read, complaint):
    typed = itir.infer(f"""
        p(a: Field[[K], float64], out: Field[[K], float64], n: int32) {{
          t = temporary(domain=c⟨ Kᵥ: [0, 2[ ⟩, dtype=float64);
          t @ c⟨ Kᵥ: {written} ⟩ ← a;
          out @ c⟨ Kᵥ: {read} ⟩ ← t;
        }}
    """)
    assert [complaint in one.report for one in typed.check()] == [True] * bool(complaint)
    if complaint:
        a, out = (itir.Field(np.zeros(9), (-1,)) for _ in range(2))
        with pytest.raises(itir.Error, match="E0403"):
            typed.compile(backend="interpreter").p(a, out, 2)
