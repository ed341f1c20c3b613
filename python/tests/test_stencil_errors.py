"""What the stencil language refuses, and where it points."""

import re

import numpy as np
import pytest

import itir
import mutated_stencils

# Each body follows this. The place of its error is marked with `§`.
HEAD = """\
def narrow(x: Field[float32]) -> float32:
    return x

@stencil
def main(a: Field[float64], n: Field[int32], plane: Field[IJ, float64], kept: InField[float64]):
"""
BODIES = [
    ("b = (a + §)", "E0600", "not Python"),
    ("§for i in range(3): pass", "E0601", "a `for` loop"),
    ("while a > 0: §break", "E0601", "`break`"),
    ("§class A: pass", "E0601", "a `class`"),
    ("b = §lambda x: x", "E0601", "`lambda`"),
    ("b = §[a, a]", "E0601", "a list"),
    ("b = a[§1:, 0, 0]", "E0601", "a slice"),
    ("b = §missing", "E0602", "`missing`"),
    ("flux = a\na = §flx", "E0602", "did you mean `flux`?"),
    ("a = §RAET\ndef other(): pass\nRATE = 0.5", "E0602", "did you mean `RATE`?"),
    ("a = §narow(a)", "E0602", "did you mean `narrow`?"),
    ("a = §sqr(a)", "E0602", "did you mean `sqrt`?"),
    ("b = §a(K + 1)", "E0601", "`a[K + 1]`"),
    ("§print(a)", "E0602", "no function `print`"),
    ("§b: 'real' = 1.0", "E0602", "no dtype `real`"),
    ("b: float64\na = §b", "E0603", "`b` is read before it is assigned"),
    ("if a > 0: b = a\na = §b", "E0603", "may be read before"),
    ("with computation(FORWARD):\n b: float64\n with interval(0, 1): a = §b", "E0603", "`b`"),
    (
        "t: float64\nwith interval(0, 1): t = a\nwith interval(1, None): §a = t",
        "E0603",
        "`t` is read on interval(1, None)",
    ),
    (
        "with interval(0, 1): t = a\nwith interval(1, None): §t = t[K - 1] + a\na = t",
        "E0603",
        "a recurrence needs FORWARD",
    ),
    (
        "with interval(0, 1): t = a\nwith computation(FORWARD), interval(1, 3): §a = t",
        "E0603",
        "interval(1, 3)",
    ),
    ("b: float32 = 0.0\n§b += a", "E0604", "declared as float32"),
    ("b = float32(a)\nwhile b < 9: §b += a", "E0604", "`b` is float32, but gets float64"),
    (
        "with computation(FORWARD):\n with interval(0, 1): s = int8(n)\n"
        " with interval(1, None): §s = s[K - 1] + n",
        "E0604",
        "`s` is int8, but gets int32",
    ),
    ("t = int8(n)\nput(t, n)\ndef put(p, q): §p = q", "E0604", "`t` is int8, but gets int32"),
    ("a = a * §10**20", "E0604", "does not fit in int64"),
    ("a = a * (§2**62 * 2)", "E0604", "does not fit in int64"),
    ("b: float32 = §a", "E0604", "`float32(…)`"),
    ("b: int32 = §2.5", "E0604", "gets a float"),
    ("b: int8 = §300", "E0604", "does not fit in int8"),
    ("b: float32\n§b = a", "E0604", "`float32(…)`"),
    ("b = narrow(§a)", "E0604", "parameter `x` of `narrow`"),
    ("b: float64 = §narrow(float32(a))", "E0604", "`float64(…)`"),
    ("b: Axis = §1", "E0604", "declared as Axis"),
    ("pass\ndef wrong(x: Field[float64]) -> float32: return §x", "E0604", "result of `wrong`"),
    ("if §a: a = 0", "E0605", "must be bool"),
    ("b = §a * K", "E0605", "`index(K)`"),
    ("b = a[0, 0, §a]", "E0606", "must be an integer"),
    ("b = a[§K + (n > 0)]", "E0606", "must be an integer"),
    ("b = a[§I + n]", "E0606", "must be a constant"),
    ("b = a[I + 1, §I - 1]", "E0606", "two offsets"),
    ("b = §a[1, 0]", "E0606", "for each axis"),
    ("b = plane[§K + 1]", "E0606", "no axis K"),
    ("with interval(0, 3): a = 1\nwith §interval(2, None): a = 2", "E0607", "overlap"),
    ("with §interval(2, 2): a = 1", "E0607", "no levels"),
    (
        "with computation(FORWARD):\n with interval(1, None): a = 1\n with §interval(0, 1): a = 2",
        "E0607",
        "increasing",
    ),
    (
        "with computation(BACKWARD):\n with interval(0, 1): a = 1\n with §interval(1, 3): a = 2",
        "E0607",
        "decreasing",
    ),
    ("b = §narrow()", "E0608", "gives nothing for the parameter `x`"),
    ("§main(a, n, plane, kept)", "E0608", "calls itself"),
    ("§kept = a", "E0609", "is an input"),
    ("§plane = a", "E0609", "no axis K"),
    ("§a[I + 1] = 0", "E0609", "horizontal offset"),
    ("§a[K + 1] = 0", "E0609", "FORWARD or BACKWARD"),
    ("b = a\nwith §computation(FORWARD): b = b[I + 1, K - 1]\na = b", "E0610", "wider halo"),
    (
        "with computation(BACKWARD): a = up(a)\n"
        "def up(q):\n    with §computation(FORWARD): s = q\n    return s",
        "E0610",
        "inside a loop",
    ),
    ("pass\ndef §some(x):\n    if x > 0: return x", "E0611", "without returning"),
]


@pytest.mark.parametrize("body, code, cause", BODIES)
def test_an_error_has_its_place_and_no_others_follow(body, code, cause, tmp_path):
    main, other, rest = body.partition("\ndef ")
    source = HEAD + re.sub("(?m)^", "    ", main) + other + rest
    before = source.partition("§")[0].split("\n")
    (path := tmp_path / "model.py").write_text(source.replace("§", ""))
    with pytest.raises(itir.Error) as caught:
        itir.load(path)
    report = str(caught.value)
    assert (caught.value.code, report.count("error[")) == (code, 1), report
    assert cause in report and f"model.py:{len(before)}:{len(before[-1]) + 1}\n" in report, report


@pytest.mark.parametrize(
    "body",
    [
        "return a * K",
        "return (a * 0.5) ^ 2",
        "return a[1, 0, 0, 0]",
        "b[I + 1] = a",
        "p, q, r = a, b",
        "return a.u + a",
        "return a[1, 0] + a[K + 1]",
        "b: int32 = 0.5 * a",
        "if b: return a[K + b]\n    return a",
        "with interval(1, -1): t = a\n    return t + a",
    ],
)
def test_what_no_arguments_can_mend_is_refused_without_annotations(body, tmp_path):
    (path := tmp_path / "model.py").write_text(f"@stencil\ndef f(a, b):\n    {body}\n")
    with pytest.raises(itir.Error, match=r"model\.py:[34]"):
        itir.load(path)


@pytest.mark.parametrize(
    "body",
    [
        "return a.u + a.v[I + 1] + b",
        "c = a\n    return c.u + c.v",
        "return a[1, 0] + b[1]",
        "return first((a, b))\ndef first(pair):\n    copy = pair\n    return copy[0]",
        "return a[K + b]",
        "return a if b else -a",
        "b: int32 = a + 1",
    ],
)
def test_what_some_arguments_can_mend_is_accepted(body, tmp_path):
    (path := tmp_path / "model.py").write_text(f"@stencil\ndef f(a, b):\n    {body}\n")
    assert repr(itir.load(path).f) == "<itir stencil f(a, b)>"


def test_mutants_that_check_compile(tmp_path):
    outcomes = {mutated_stencils.judge(seed, tmp_path) for seed in range(40)}
    assert len(outcomes) == 3


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda f, a: f(), "needs the argument `a`"),
        (lambda f, a: f(a, b=a), "has no parameter `b`"),
        (lambda f, a: f(a.astype("float32")), "must be an array of float64"),
        (lambda f, a: f(a[0]), "must be an array over IJK"),
        (lambda f, a: f(a[:1]), "leaves none inside its halo"),
        (lambda f, a: f[3, 3, 3](a), r"`a` is needed on I: \[0, 4\)"),
        (lambda f, a: f[2, 2](a), "three sizes"),
        (lambda f, a: f[-1, 2, 2](a), "no size of a domain"),
        (lambda f, a: f[2**40, 2, 2](a), "three sizes"),
        (lambda f, a: f[1.5, 2, 2](a), "three sizes"),
        (lambda f, a: f(a, origin=(0, 0)), "origin of `a`"),
        (lambda f, a: f(a, origin="here"), "origin"),
        (lambda f, a: f(a, out=(a, a)), "1 outputs for `out`, but got 2"),
        (lambda f, a: f(a.tolist()), "`a` must be"),
    ],
)
def test_a_wrong_call_is_refused(call, cause, tmp_path):
    (path := tmp_path / "model.py").write_text("def f(a: Field[float64]): return a[I + 1]")
    with pytest.raises(itir.Error, match=cause):
        call(itir.load(path, backend="interpreter").f, np.ones((3, 3, 3)))


@pytest.mark.parametrize("link", ["[I + 1]", " + a", " and a", ".u"])
def test_an_expression_may_not_nest_without_end(link, tmp_path):
    (path := tmp_path / "model.py").write_text("def f(a): return a" + link * 60_000)
    with pytest.raises(itir.Error, match="E0110"):
        itir.load(path)


def test_a_wrong_number_of_offsets_shows_no_guessed_type(tmp_path):
    (path := tmp_path / "model.py").write_text("@stencil\ndef f(a):\n    return a[1, 0] + a[1]\n")
    with pytest.raises(itir.Error, match="`a` needs an offset for each axis"):
        itir.load(path)
    path.write_text("@stencil\ndef f(a):\n    x, y = a\n    return x\n")
    with pytest.raises(itir.Error, match="the types shown are examples"):
        itir.load(path)


@pytest.mark.parametrize("script", ["a = np.ones(3)", "copy(1, 2)", "for n in 1, 2: pass"])
def test_a_script_of_gt4py_gets_one_error(script, tmp_path):
    head = "import numpy as np\nfrom gt4py.cartesian import gtscript\n"
    stencil = "@gtscript.stencil(backend='numpy')\ndef copy(a, b):\n    b = a\n"
    (path := tmp_path / "model.py").write_text(f"{head}{stencil}{script}\nassert True\n")
    with pytest.raises(itir.Error) as caught:
        itir.load(path)
    assert re.findall(r"error\[(\w+)]", str(caught.value)) == ["E0121"]
