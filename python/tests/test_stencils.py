"""The stencil language, against NumPy."""

import pathlib
import re
import runpy
import sys
import textwrap
import zlib

import numpy as np
import pytest

import generated_stencils
import itir

ROOT = pathlib.Path(__file__).parents[2]
INNER = np.s_[1:-1, 1:-1]


@pytest.fixture
def load(tmp_path):
    def load(source, backend="interpreter", **options):
        path = tmp_path / "model.py"
        path.write_text(textwrap.dedent(source), encoding="utf-8", newline="")
        return itir.load(path, backend=backend, **options)

    return load


def fields(count, shape=(6, 5, 4)):
    return np.random.default_rng(count).uniform(1.0, 2.0, (count, *shape))


def column(*values, dtype=float):
    return np.array(values, dtype).reshape(1, 1, -1)


def laplacian(f):
    return f[2:, 1:-1] + f[:-2, 1:-1] + f[1:-1, 2:] + f[1:-1, :-2] - 4 * f[INNER]


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-12, strict=True)


def test_the_guide(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    guide, names = (ROOT / "docs" / "stencil-language.md").read_text(encoding="utf-8"), {}
    for block in re.findall(r"```python\n(.*?)```", guide, re.DOTALL):
        if file := re.match(r"# (\w+\.py)\n", block):
            pathlib.Path(file[1]).write_text(block, encoding="utf-8")
        else:
            exec(block, names)
    assert "walls" in names


def test_a_value_is_that_from_before_its_operands_were_overwritten(load):
    model = load("""
        def shuffle(p, q):
            kept = 3.0 * p + q[I + 1]
            p = q
            q = -kept
            return kept + p

        @stencil
        def main(p, q, r):
            r = shuffle(p, q)
    """)
    (p, q, r), (old_p, old_q, old_r) = fields(3), fields(3)
    model.main(p, q, r)
    kept = 3 * old_p[:-1] + old_q[1:]
    assert_close([p[:-1], q[:-1], r[:-1]], [old_q[:-1], -kept, kept + old_q[:-1]])
    assert_close([p[-1], q[-1], r[-1]], [old_p[-1], old_q[-1], old_r[-1]])


def test_a_call_under_a_condition_assigns_only_there(load):
    model = load("""
        def spend(budget, cost):
            if cost > budget:
                return False
            budget -= cost
            return True

        @stencil
        def main(budget, cost):
            return cost > 1.0 and spend(budget, cost)
    """)
    budget = column(5, 5, 5)
    assert model.main(budget, column(1, 2, 9)).ravel().tolist() == [False, True, False]
    assert budget.ravel().tolist() == [5, 3, 5]


DTYPES = ["int8", "int16", "int32", "int64", "float32", "float64"]


@pytest.mark.parametrize("wider", range(len(DTYPES)))
def test_operands_are_promoted_to_the_later_dtype(load, wider):
    add = load("def add(a, b): return a + b").add
    for narrower in DTYPES[: wider + 1]:
        total = add(column(3, dtype=narrower), column(4, dtype=DTYPES[wider]))
        assert (total.item(), total.dtype) == (7, DTYPES[wider])


@pytest.mark.parametrize(
    "options, expression, expected",
    [
        ("", "x * 0.1", np.float64(3) * 0.1),
        ("dtypes={float: float32}", "x * 0.1", np.float32(3) * np.float32(0.1)),
        ("", "x * float32(0.1)", np.float32(3) * np.float32(0.1)),
        ("", "x * 2", np.float32(6)),
        ("", "n + 1", np.int64(-6)),
        ("dtypes={int: np.int32}", "n + 1", np.int32(-6)),
        ("", "n / 2", np.float32(-3.5)),
        ("", "1 / 3", np.float64(1 / 3)),
        ("", "n // 2", np.int64(-4)),
        ("", "n % 3", np.int64(2)),
        ("", "x ** 2", np.float32(9)),
        ("", "int8(x * 1.9)", np.int8(5)),
        ("", "n < 0 < x", np.True_),
        ("", "max(n, x, 1)", np.float32(3)),
    ],
)
def test_arithmetic(load, options, expression, expected):
    model = load(f"@stencil({options})\ndef f(x, n): return {expression}")
    result = model.f(column(3, dtype="float32"), column(-7, dtype="int32"))
    assert (result.item(), result.dtype) == (expected, expected.dtype)


SOLVER = """
    @stencil(order=FORWARD)
    def eliminate(below, centre, above, rhs):
        with interval(0, 1):
            ratio, guess = above / centre, rhs / centre
        with interval(1, None):
            pivot = centre - below * ratio[K - 1]
            ratio, guess = above / pivot, (rhs - below * guess[K - 1]) / pivot
        return ratio, guess

    @stencil(order=BACKWARD)
    def substitute(ratio, guess):
        with interval(-1, None):
            unknown = guess
        with interval(0, -1):
            unknown = guess - ratio * unknown[K + 1]
        return unknown

    def laplacian(f):
        return f[I + 1] + f[I - 1] + f[J + 1] + f[J - 1] - 4 * f

    @stencil
    def curvature(below, centre, above, rhs):
        ratio, guess = eliminate(below, centre, above, rhs)
        return laplacian(substitute(ratio, guess))
"""


@pytest.mark.parametrize("levels", [1, 2, 7])
def test_the_laplacian_of_a_tridiagonal_solve(load, backend_name, levels):
    below, centre, above, rhs = fields(4, (11, 5, levels))
    centre += 4
    matrix = sum(
        part[..., None] * np.eye(levels, k=k) for k, part in enumerate([below, centre, above], -1)
    )
    expected = laplacian(np.linalg.solve(matrix, rhs[..., None])[..., 0])
    assert_close(load(SOLVER, backend_name).curvature(below, centre, above, rhs), expected)


def test_results_are_allocated_or_given(load):
    eliminate, arguments = load(SOLVER).eliminate, fields(4)
    whole = eliminate(*arguments)
    assert_close(eliminate[2, 3, 4](*arguments), np.array(whole)[:, :2, :3])
    out = tuple(np.zeros((2, 6, 5, 4)))
    assert eliminate[6, 5, 4](*arguments, out=out)[1] is out[1]
    assert_close(out, whole)


def test_a_sweep_reads_other_columns_at_the_same_level_and_at_earlier_ones(load, backend_name):
    source = """
        @stencil(order=FORWARD)
        def drift(q, out):
            with interval(1, None):
                t = q
                t = t[J + 1] - t
                out = out[I - 1, K - 1] + t
    """
    q, out = fields(2)
    expected = out.copy()
    for k in range(1, 4):
        expected[1:, :-1, k] = expected[:-1, :-1, k - 1] + np.diff(q[1:, :, k])
    load(source, backend_name).drift(q, out)
    assert_close(out, expected)


@pytest.mark.parametrize("name", ["halo_loop", "two_scans", "moved_write"])
def test_what_is_assigned_in_loops_and_calls(load, name):
    model = load("""
        def halo_loop(f, g):
            n, seen = 0, 0.0
            while n < 1:
                g = 7.0
                n, seen = n + 1, g
            return seen[K + 1]

        def sign(x):
            if x > 0.0:
                return 1.0
            return -1.0

        def two_scans(f, g):
            with computation(FORWARD):
                wide, g = f, sign(f - 2.5)
            return g + 0.0 * wide[I + 1]

        def above(x):
            doubled = 2.0 * x
            return doubled[K + 1]

        def moved_write(f, g):
            with computation(FORWARD), interval(0, 2):
                while g[K + 1] > 0.0:
                    g[K + 1] -= 4.0
                g = g + above(f)
            return g
    """)
    f, g = np.tile(column(1, 2, 3, 4), (2, 2, 1, 1))
    expected = {"halo_loop": [7, 7, 4], "two_scans": [-1, -1, 1], "moved_write": [5, 4, -1]}
    assert getattr(model, name)[1, 1, 3](f, g).ravel().tolist() == expected[name]


def test_the_regions_of_a_fencil_run_in_turn_and_fusing_changes_nothing(load, backend_name):
    source = """
        @fencil
        def relax(f: InField, g: OutField):
            with horizontal_region[1:-1, 1:-1]:
                g = f[I + 1] + f[I - 1] + f[J + 1] + f[J - 1] - 4 * f
            with horizontal_region[0, 1:-1]:
                twice = 2 * f
                g = g[I + 1] + twice[I + 2]
            with horizontal_region[:, 0] | horizontal_region[-2:, :]:
                g += 1

        @stencil
        def thrice(f):
            return relax(relax(relax(f)))
    """

    def relax(f):
        g = np.zeros_like(f)
        g[INNER] = laplacian(f)
        g[0, 1:-1] = g[1, 1:-1] + 2 * f[2, 1:-1]
        g[:-2, 0] += 1
        g[-2:] += 1
        return g

    model, (f,) = load(source, backend_name), fields(1)
    assert_close(model.relax(f), relax(f))
    assert_close(model.thrice(f), relax(relax(relax(f))))


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_a_variable_offset_never_leaves_the_array(load, backend_name, dtype):
    source = """
        def main(f, by, to, out):
            with computation(FORWARD):
                out[K + to] = f[K + by] + 1.0
            return f[K + by + 1]
    """
    main, f = load(source, backend_name).main, column(10, 20, 30, 40, 50)
    far, memory = np.iinfo(dtype), column(*range(9))
    by, out = column(far.min, 1, -3, far.max, -4, dtype=dtype), memory[..., 2:7]
    read = main(f, by, column(4, 2, 0, -2, -4, dtype=dtype), out)
    assert read.ravel().tolist() == [0, 40, 10, 0, 20]
    assert memory.ravel().tolist() == [0, 1, 11, 1, 1, 31, 1, 7, 8]
    with pytest.raises(itir.Error, match="E0412"):
        main(f, by, by, out)
    assert memory.ravel()[[0, 1, 7, 8]].tolist() == [0, 1, 7, 8]


def test_a_while_has_a_limit(load, backend_name):
    source = """
        @stencil(while_limit=3)
        def halvings(x):
            count, rest = 0, x
            while rest > 1.0:
                count, rest = count + 1, rest / 2
            return count
    """
    halvings = load(source, backend_name).halvings
    assert halvings(column(1, 2, 8)).ravel().tolist() == [0, 1, 3]
    with pytest.raises(itir.Error, match=r"(?s)E0406.*model\.py:5"):
        halvings(column(1, 2, 9))


def test_a_file_is_never_executed_and_may_come_from_windows(load):
    lines = ["\ufeffimport numpy as np", "from gt4py.cartesian import gtscript", "..."]
    lines += ["@gtscript.stencil", "def f(a):", "", "\treturn np.sqrt(a)"]
    lines += ["if __name__ == '__main__':", "\traise SystemExit"]
    assert load("\r\n".join(lines)).f(column(4, 9)).ravel().tolist() == [2, 3]


@pytest.mark.parametrize("seed", range(60))
def test_generated_routines_agree_with_their_statements(seed, tmp_path):
    outcome = generated_stencils.language(seed, tmp_path, interpret=seed >= 4)
    if outcome != "agreed":
        pytest.skip(outcome)


def test_remapping_agrees_with_a_cumulative_sum_and_conserves_mass():
    model = itir.load(ROOT / "examples" / "remapping" / "model.py")
    density, *depths = fields(3, (3, 2, 12)) ** 4
    source, target = (np.insert(d.cumsum(2) / d.cumsum(2)[..., -1:], 0, 0, 2) for d in depths)

    steps = np.diff(density) / np.diff(source[..., 1:] + source[..., :-1]) * 2
    slope = np.zeros_like(density)
    slope[..., 1:-1] = np.median([steps[..., 1:], steps[..., :-1], slope[..., 1:-1]], axis=0)
    # The mass of each source layer that lies above each target edge.
    depth = np.diff(source)[..., None]
    part = np.clip(target[..., None, :] - source[..., :-1, None], 0, depth)
    above = part * (density[..., None] + slope[..., None] * (part - depth) / 2)

    remapped = model.remap(density, source, target)
    assert_close(remapped, np.diff(above.sum(2)) / np.diff(target))
    assert_close((remapped * np.diff(target)).sum(2), (density * np.diff(source)).sum(2))


def test_the_remapping_example(capsys):
    runpy.run_path(str(ROOT / "examples" / "remapping" / "run.py"))
    assert float(capsys.readouterr().out.split()[-1]) < 1e-13


def test_the_heat_example(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["run.py", str(tmp_path / "heat.png")])
    run = runpy.run_path(str(ROOT / "examples" / "heat" / "run.py"))
    heat, conducts = np.zeros(run["solid"].shape), run["conductivity"]
    faces_i, faces_j = conducts[1:] * conducts[:-1], conducts[:, 1:] * conducts[:, :-1]
    for _ in range(run["STEPS"]):
        along_i = np.diff(faces_i * np.diff(heat, axis=0), axis=0)[:, 1:-1]
        heat[INNER] += 0.2 * (along_i + np.diff(faces_j * np.diff(heat))[1:-1])
        heat[:, 0], heat[:, -1] = heat[:, 1], heat[:, -2]
        heat[0], heat[-1] = 1, 0
    assert_close(run["heat"][..., 0], heat)
    pixels = zlib.decompressobj().decompress((tmp_path / "heat.png").read_bytes().split(b"IDAT")[1])
    assert len(pixels) == 240 * (1 + 480 * 3)


def test_a_fused_region_with_open_ends_reaches_the_neighbours(load):
    model = load("""
        @fencil
        def around(old, new: OutField):
            with horizontal_region[:, :]:
                new = old[I - 1] + old[I + 1]

        def twice(a):
            return around(around(a))
    """)
    a = np.array([1.0, 3, 4, 9, 17, 37]).reshape(6, 1, 1)
    assert model.twice(a).ravel().tolist() == [26, 58]
    assert model.around(model.around(a)).ravel().tolist() == [26, 58]


@pytest.mark.parametrize("dtype, value", [("int64", 2**60 + 1), ("float32", 0.5), ("int8", 3)])
def test_an_output_without_a_dtype_takes_that_of_its_values(load, dtype, value):
    model = load("""
        @fencil
        def keep(old, new: OutField):
            with horizontal_region[:1, :]:
                new = 0
            with horizontal_region[1:, :]:
                new += old

        def twice(a):
            return keep(keep(a))
    """)
    a = np.full((2, 1, 1), value, dtype)
    for found in model.keep(a), model.twice(a):
        assert (found.dtype, found.ravel().tolist()) == (dtype, [0, value])
    assert model.keep(a, out=np.zeros((2, 1, 1), np.int64)).ravel().tolist() == [0, int(value)]


@pytest.mark.parametrize("backend", ["interpreter", "cpu"])
def test_a_power_of_integers_is_a_fraction_where_it_becomes_a_float(load, backend):
    source = """
        def scale(n):
            return 10**n

        def floats(a, n):
            t = 3 * scale(n) + 1
            return a * 10**n, a * t, 10**n > 0, 3 ** (n + 36) == 3**38 + 1

        def whole(n):
            return 10**n, (-1) ** (n - 9)

        def rounded(a, n):
            return a * int(10**n)

        def guarded(n):
            return 10**n if n >= 0 else -1
    """
    model, a, n = load(source, backend), column(1, 1), column(-3, 2, dtype=int)
    found = np.reshape(model.floats(a, n), (4, 2))
    assert_close(found, np.array([[0.001, 100], [1.003, 301], [1, 1], [0, 0]]))
    assert np.ravel(model.whole(abs(n))).tolist() == [1000, 100, 1, -1]
    assert model.guarded(n).ravel().tolist() == [-1, 100]
    for line, call in [(10, lambda: model.whole(n)), (13, lambda: model.rounded(a, n))]:
        with pytest.raises(itir.Error, match=rf"(?s)E0406.*model\.py:{line}"):
            call()


def test_powers_of_literals_are_as_in_python(load):
    model = load("""
        EPS = 10**-3

        def f(n):
            return n * EPS, n**-1, n * 10**18
    """)
    assert [one.item() for one in model.f(column(2, dtype=int))] == [0.002, 0.5, 2 * 10**18]


@pytest.mark.parametrize(
    "expression, expected",
    [
        ("t * 10 + bump(t)", 10),
        ("bump(t) + t * 10", 20),
        ("(t, bump(t))[0]", 1),
        ("first(t, bump(t))", 1),
        ("first(q=bump(t), p=t)", 2),
    ],
)
def test_operands_are_evaluated_from_left_to_right(load, expression, expected):
    model = load(f"""
        def bump(p):
            p = p + 1
            return 0.0

        def first(p, q):
            return p

        def f(a):
            t = a
            return {expression}
    """)
    assert model.f(column(1)).item() == expected


def test_an_argument_at_an_offset_is_a_copy(load):
    model = load("""
        def clear(p, q):
            q = q * 0
            return p

        def f(a):
            return clear(a[K + 1], a)
    """)
    assert model.f(column(1, 2, 3)).ravel().tolist() == [2, 3]


def test_a_read_that_a_condition_keeps_from_unassigned_levels_is_accepted(load):
    model = load("""
        def f(a):
            with interval(0, 1):
                t = a
            u = t if index(K) == 0 else a
            if index(K) == 0:
                u += t
            return u, t
    """)
    assert [one.ravel().tolist() for one in model.f(column(1, 2))] == [[2, 2], [1, 0]]


def test_a_vector_result_is_a_dict(load):
    model = load("""
        def f(a):
            wind.v = a
            wind.u = -a
            return wind, 2 * a
    """)
    wind, doubled = model.f(column(1))
    assert (wind["u"].item(), wind["v"].item(), doubled.item()) == (-1, 1, 2)
    model.f(column(3), out=({"u": wind["u"], "v": wind["v"]}, doubled))
    assert (wind["u"].item(), wind["v"].item(), doubled.item()) == (-3, 3, 6)


def test_a_run_time_offset_finds_a_scan_beyond_its_own_interval(load, backend_name):
    source = """
        @stencil
        def ahead(x, n, out):
            with computation(FORWARD):
                with interval(0, 1):
                    total = x
                with interval(1, None):
                    total = total[K - 1] + x
            with computation(), interval(0, 1):
                total = x * 0.0
            with computation(), interval(0, 1):
                out = total[K + n]
    """
    out = column(0, 0, 0)
    load(source, backend_name).ahead(column(1, 2, 4), column(2, 0, 0).astype(np.int32), out)
    assert out.ravel().tolist() == [7, 0, 0]


def test_a_loop_that_assigns_other_levels_also_runs_in_the_halo(load, backend_name):
    source = """
        @stencil
        def count(x, marks, out):
            with computation(FORWARD), interval(0, 1):
                steps = x * 0.0
                while steps < x:
                    steps += 1.0
                    marks[K + 1] = steps
            with computation(), interval(0, 1):
                out = steps[I + 1]
    """
    x = np.array([[[2.0, 0.0]], [[3.0, 0.0]]])
    marks, out = np.zeros((1, 1, 2)), np.zeros((1, 1, 2))
    load(source, backend_name).count(x, marks, out)
    assert (marks.ravel().tolist(), out.ravel().tolist()) == ([0, 2], [3, 0])
