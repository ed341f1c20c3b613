"""Kernels and Python's threads."""

import concurrent.futures
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import itir

pytestmark = pytest.mark.usefixtures("each_tier")

TRANSPORT = Path(__file__).parents[2] / "examples" / "mpi" / "transport.itir"


@pytest.fixture(scope="module")
def step():
    """A program with temporaries, whose memory all calls in a process take turns in."""
    return itir.load(TRANSPORT, temporaries="all").step


def arguments(size):
    tracer, wind = np.random.default_rng(size).random((2, size + 4, size + 4, 9))
    return itir.Field(tracer, [-2, -2, 0]), itir.Field(wind, [-2, -2, 0]), np.zeros((size, size, 9))


def test_calls_at_once_give_what_they_give_alone(step):
    def result(size):
        tracer, wind, out = arguments(size)
        step(tracer, wind, out)
        return out.tobytes()

    sizes = range(8, 72)
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert list(pool.map(result, sizes)) == list(map(result, sizes))


def test_a_call_releases_the_gil(step):
    given, go, ran = arguments(64), threading.Event(), []
    step(*given)
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    interval = sys.getswitchinterval()
    # From here on, a thread keeps the GIL until it gives it up itself.
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        assert any(step(*given) or ran for _ in range(10_000))
    finally:
        sys.setswitchinterval(interval)
        other.join()
