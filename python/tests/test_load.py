"""`itir.load`, and how arguments get from Python to a kernel."""

import concurrent.futures
import pathlib
import pickle

import numpy as np
import pytest

import itir

PROGRAMS = pathlib.Path(__file__).with_name("programs.itir")


@pytest.fixture
def programs(backend_name):
    return itir.load(PROGRAMS, backend=backend_name)


def refusal(function, *args, **kwargs):
    with pytest.raises(itir.Error) as caught:
        function(*args, **kwargs)
    assert caught.value.code in str(caught.value)
    return str(caught.value)


def test_arguments_go_by_position_or_name(programs):
    out = np.zeros(3)
    programs.advance(np.arange(4.0), out=out, weight=2)
    assert out.tolist() == [2, 4, 6]


def test_a_field_starts_anywhere(programs):
    out = np.zeros(2)
    programs.advance(itir.Field(np.arange(5.0), [-3]), 1.0, itir.Field(out, [-2]))
    assert out.tolist() == [2, 3]


def test_strides_may_be_negative_or_zero(programs):
    out = np.zeros(6)
    programs.advance(np.arange(4.0)[::-1], 1.0, out[::2])
    assert out.tolist() == [2, 0, 1, 0, 0, 0]
    programs.advance(np.broadcast_to(7.0, 4), 1.0, out[::-2])
    assert out.tolist() == [2, 7, 1, 7, 0, 7]


def test_overlapping_arguments_are_read_before_they_are_written(programs):
    data = np.arange(1000.0)
    programs.advance(data, 1.0, data[2:])
    assert data.tolist() == [0, 1, *range(1, 999)]


def test_an_empty_output_is_left_alone(programs):
    data = np.arange(3.0)
    programs.advance(np.zeros(0), 1.0, data[1:1])
    assert data.tolist() == [0, 1, 2]


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_tuples_and_tables(programs, dtype):
    table, out = np.array([[0, 1], [1, 2], [2, -1]], dtype), np.zeros(3, np.int32)
    programs.ends((np.array([1, 2, 4], np.int32), 10), out, E2V=table)
    assert out.tolist() == [13, 16, 14]


def test_threads_share_a_kernel(programs):
    def work(weight):
        out = np.zeros(2000)
        programs.advance(np.ones(2001), weight, out)
        return set(out)

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(32))) == [{weight} for weight in range(32)]


MISALIGNED = np.zeros(33, np.uint8)[1:].view(np.float64)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"x": np.zeros(4, np.float32)}, "E0402]: `x` must be an array of float64 over [I]"),
        ({"x": np.zeros(4, ">f8")}, "but is an array of >f8"),
        ({"x": np.zeros(4, complex)}, "but is an array of complex128"),
        ({"x": np.zeros((4, 1))}, "with shape [4, 1]"),
        ({"x": [0.0] * 4}, "but is the list [0.0, 0.0, 0.0, 0.0]"),
        ({"x": itir.Field(np.zeros(4), [0, 0])}, "has 1 axes and 2 starts"),
        ({"x": np.zeros(3)}, "E0403"),
        ({"x": MISALIGNED}, "E0407]: `x` is not aligned"),
        ({"weight": "2"}, "`weight` must be a scalar of type float64, but is the str 2"),
        ({"weight": np.ones(1)}, "`weight` must be a scalar"),
        ({"wieght": 1.0}, "no parameter or neighbour table `wieght`"),
    ],
)
def test_a_wrong_argument_is_named_and_nothing_is_written(programs, changes, words):
    out = np.full(3, 9.0)
    arguments = {"x": np.zeros(4), "weight": 1.0, "out": out} | changes
    assert words in refusal(programs.advance, **arguments)
    assert out.tolist() == [9, 9, 9]


def test_only_an_output_must_be_writable(programs):
    frozen, out = np.ones(4), np.zeros(3)
    frozen.flags.writeable = False
    programs.advance(frozen, 1.0, out)
    assert out.tolist() == [1, 1, 1]
    assert "E0407]: `out` is read-only" in refusal(programs.advance, np.zeros(5), 1.0, frozen)


def test_wrong_calls(programs):
    field, out, table = np.zeros(3, np.int32), np.zeros(3, np.int32), np.zeros((3, 2), np.int32)
    assert "needs the argument `out`" in refusal(programs.ends, (field, 1), E2V=table)
    assert "needs the argument `E2V`" in refusal(programs.ends, (field, 1), out)
    assert "`out` twice" in refusal(programs.ends, (field, 1), out, out=out, E2V=table)
    assert "takes 2 arguments, but got 3" in refusal(programs.ends, (field, 1), out, table)
    assert "`pair` needs a tuple of 2" in refusal(programs.ends, field, out, E2V=table)
    assert "int8, but is the int 128" in refusal(programs.ends, (field, 128), out, E2V=table)
    assert "int8, but is the float 1.5" in refusal(programs.ends, (field, 1.5), out, E2V=table)
    assert "E0404" in refusal(programs.ends, (field, 1), out, E2V=table + 3)


@pytest.mark.parametrize("text", ["p(x: int32) {\n  x @ ← ;\n}", "f = λ(x) →\n  x + nowhere;\nf"])
def test_an_error_quotes_the_file(tmp_path, text):
    path = tmp_path / "bad program.itir"
    path.write_text(text, encoding="utf-8")
    report = refusal(itir.load, path)
    assert "bad program.itir:2:" in report
    assert text.splitlines()[1] in report


def test_a_missing_file_is_named(tmp_path):
    assert "absent.itir" in refusal(itir.load, tmp_path / "absent.itir")


def test_a_wrong_option_is_refused():
    with pytest.raises(ValueError, match="temporaries must be 'auto'"):
        itir.load(PROGRAMS, temporaries="some")


def test_an_error_survives_pickling():
    error = pickle.loads(pickle.dumps(itir.Error("the report", "E0400")))
    assert (str(error), error.code) == ("the report", "E0400")


def test_the_package_imports_without_gt4py(start_python):
    process = start_python(
        "-c", "import sys; sys.modules['gt4py'] = None; import itir; print('ok')"
    )
    assert process.communicate()[0] == "ok\n"
