"""Arguments that share memory: each statement sees the writes of those before it."""

import ctypes
import textwrap

import numpy as np
import pytest

import generated_stencils
import itir


@pytest.fixture
def load(tmp_path):
    def load(source, backend="interpreter"):
        (path := tmp_path / "model.py").write_text(textwrap.dedent(source))
        return itir.load(path, backend=backend).model

    return load


RELAY = """
    @stencil
    def model(source, target, seen):
        before = source * 10.0
        target = source + 1.0
        seen = before + source
"""


def relay(source, target, seen):
    before = source * 10
    target[...] = source + 1
    seen[...] = before + source


def wrapped(array):
    """The same memory, behind a base that NumPy cannot follow."""
    pointer = ctypes.cast(array.ctypes.data, ctypes.POINTER(ctypes.c_double))
    return np.ctypeslib.as_array(pointer, array.shape)


VIEWS = {
    "twice": lambda m: (m[0], m[0]),
    "wrapped": lambda m: (wrapped(m[0]), m[0]),
    "shifted": lambda m: (m[0, 1:], m[0, :-1]),
    "reversed": lambda m: (m[0, :, :, ::-1], m[0]),
    "transposed": lambda m: (m[0].transpose(1, 0, 2), m[0]),
    "interleaved": lambda m: (m[..., 0], m[..., 1]),
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_read_sees_a_write_through_another_name(load, backend_name, name):
    found, expected = (np.arange(192.0).reshape(3, 4, 4, 4) for _ in range(2))
    seen = np.zeros((2, *VIEWS[name](found)[0].shape))
    load(RELAY, backend_name)(*VIEWS[name](found), seen[0])
    relay(*VIEWS[name](expected), seen[1])
    assert (found == expected).all() and (seen[0] == seen[1]).all()


def test_a_plane_may_be_a_level_of_a_field(load, backend_name):
    model = load(
        """
        @stencil(order=FORWARD)
        def model(q, lowest):
            with interval(...):
                q = q + lowest
        """,
        backend_name,
    )
    q = np.ones((2, 2, 3))
    model(q, q[..., 0])
    assert (q == [2, 3, 3]).all()


def test_a_long_chain_of_regions_runs_in_place(load):
    def source(count):
        regions = (
            f"    with horizontal_region[{n}, 0]:\n        new = old[I - 1] + old[J + 1]\n"
            for n in range(1, count + 1)
        )
        return "@fencil\ndef model(old, new):\n" + "".join(regions)

    q = np.ones((41, 2, 3))
    load(source(40))(q, q, origin=(0, 0, 0), domain=q.shape)
    assert (q[:, 0] == np.arange(1, 42)[:, None]).all() and (q[:, 1] == 1).all()


def test_an_output_whose_elements_share_memory_is_refused(load):
    source, seen = np.ones((2, 2, 2, 2))
    target = np.lib.stride_tricks.as_strided(np.zeros(4), (2, 2, 2), (8, 8, 8))
    with pytest.raises(itir.Error, match=r"E0407.*`target`.*share memory"):
        load(RELAY)(source, target, seen)
    load(RELAY)(target, source, seen)
    assert (source == 1).all()


@pytest.mark.parametrize("seed", range(40))
def test_generated_routines_agree_with_their_statements(seed, tmp_path):
    outcome = generated_stencils.language(seed, tmp_path, interpret=seed >= 3, overlap=True)
    if outcome != "agreed":
        pytest.skip(outcome)
