"""Stores at other levels and at data indices, from both languages."""

import numpy as np
import pytest
from gt4py.cartesian import config, gtscript
from gt4py.cartesian.gtscript import FORWARD, IJK, PARALLEL, Field, computation, interval

import itir
import itir.gt4py.cartesian

pytestmark = [
    pytest.mark.usefixtures("in_cpp"),
    pytest.mark.filterwarnings("ignore:The layout of the field"),
]
Real, Integer, Triple = Field[np.float64], Field[np.int32], Field[IJK, (np.float64, (3,))]


@pytest.fixture
def sweep(tmp_path, backend_name):
    """Loads a forward sweep of the stencil language with these statements."""

    def sweep(*lines):
        path, body = tmp_path / "model.py", "".join(f"    {line}\n" for line in lines)
        path.write_text(f"@stencil(order=FORWARD)\ndef model(f, by, out):\n{body}")
        return itir.load(path, backend=backend_name).model

    return sweep


@pytest.fixture
def build(tmp_path, monkeypatch, backend_name):
    monkeypatch.setitem(config.cache_settings, "root_path", str(tmp_path))
    return lambda source: gtscript.stencil("itir", source, interpret=backend_name == "interpreter")


def arrays(*components):
    """Ones, offsets of zero, and an output of zeros with these data dimensions."""
    shape = (2, 2, 3)
    return np.ones(shape), np.zeros(shape, np.int32), np.zeros((*shape, *components))


@pytest.mark.parametrize("value", ["f", "f + out[I + 1]"], ids=["columns", "planes"])
@pytest.mark.parametrize("outside", [-2, 2])
def test_a_store_outside_the_levels_is_an_error(sweep, value, outside):
    model, (f, by, out) = sweep(f"out[K + by] = {value}"), arrays()
    model(f, by, out)
    assert (out[0] == 1).all()
    by[0, 1, 1] = outside
    with pytest.raises(itir.Error, match=r"(?s)E0412.*model\.py:3"):
        model(f, by, out)


def level(f: Real, by: Integer, out: Real):
    with computation(FORWARD), interval(...):
        out[0, 0, by] = f


def component(f: Real, by: Integer, out: Triple):
    with computation(PARALLEL), interval(...):
        out[0, 0, 0][by] = f


def component_in_a_sweep(f: Real, by: Integer, out: Triple):
    with computation(FORWARD), interval(...):
        out[0, 0, 0][by] = f


def component_in_a_while(f: Real, by: Integer, out: Triple):
    with computation(PARALLEL), interval(...):
        n = 0
        while n < 2:
            out[0, 0, 0][by] = f
            n += 1


COMPONENTS = [component, component_in_a_sweep, component_in_a_while]


@pytest.mark.parametrize("definition", [level, *COMPONENTS])
def test_a_store_of_gtscript_outside_its_array_is_an_error(build, definition):
    stencil, (f, by, out) = build(definition), arrays() if definition is level else arrays(3)
    for outside in (-4, 3):
        by[1, 0, 1] = outside
        with pytest.raises(itir.Error, match="E0412"):
            stencil(f, by, out)


def test_a_store_outside_an_aliased_array_is_an_error(build):
    def definition(f: Triple, by: Integer, out: Triple):
        with computation(FORWARD), interval(...):
            out[0, 0, 0][by] = f[0, 0, 0][0] + 1.0

    stencil, (_, by, out) = build(definition), arrays(3)
    stencil(out, by, out)
    assert (out == [1, 0, 0]).all()
    by[1, 0, 1] = 3
    with pytest.raises(itir.Error, match="E0412"):
        stencil(out, by, out)


@pytest.mark.parametrize("definition", COMPONENTS)
def test_a_negative_data_index_of_a_store_counts_from_the_end(build, definition):
    f, by, out = arrays(3)
    by[...] = [-1, -3, 1]
    build(definition)(f, by, out)
    assert (out == [[0, 0, 1], [1, 0, 0], [0, 1, 0]]).all()


def test_a_while_that_stores_may_take_far_more_steps_than_there_are_levels(sweep):
    f, by, out = arrays()
    by[..., 2] = -2
    sweep("n = 0", "while n < 500:", "    out[K + by] = out[K + by] + f", "    n += 1")(f, by, out)
    assert (out == [1000, 500, 0]).all()


def test_the_index_of_a_conditional_store_is_read_nowhere_else(sweep):
    f, by, out = arrays()
    by[..., 2] = -1
    sweep("with horizontal_region[:1, -1:]:", "    out[K + by] = out[K + by] + f")(f, by, out)
    assert out[0, 1].tolist() == [1, 2, 0] and out.sum() == 3


def test_columns_see_each_step_of_a_while_that_stores_at_other_levels(sweep):
    loop = "n = 0", "while n < 1:", "    f = 5.0", "    out[K + by] = f[J + 1]", "    n += 1"
    f, by, out = np.ones((1, 3, 1)), np.zeros((1, 3, 1), np.int32), np.zeros((1, 3, 1))
    sweep(*loop)(f, by, out)
    assert out.ravel().tolist() == [5, 1, 0]
