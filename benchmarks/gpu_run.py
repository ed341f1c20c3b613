"""Runs the programs that `benchmarks/gpu.py` has packed beside this file.

Each runs under compute-sanitizer on a small mesh, and is then timed on a large one. On both, its
results must be those of the cpu backend. It needs NumPy, CuPy, NVRTC and compute-sanitizer.
"""

import argparse
import importlib
import pickle
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import itir
import mesh
import torus

cupy: Any = importlib.import_module("cupy")

FOLDER = Path(__file__).parent
SANITIZER = [
    "compute-sanitizer",
    "--error-exitcode=1",
    "--report-api-errors=no",
    "--launch-timeout=0",
]
# More than one block of threads at each location but the vertices.
SMALL_MESH = ["9", "8"]
REPEATS = 11
# Relative to a value, or to its field's typical one. The two round differently.
TOLERANCE = 1e-7


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mesh", nargs=2, type=int, default=[512, 320], metavar=("NX", "NY"))
    parser.add_argument("--only-check", action="store_true", help="neither sanitize nor time")
    options = parser.parse_args()
    # CuPy's pool would hide the ends of arrays from the sanitizer.
    cupy.cuda.set_allocator(None)
    tables = torus.tables(*options.mesh, missing=False)
    trials = (Trial(path, tables) for path in sorted(FOLDER.glob("*.itir")))
    if options.only_check:
        return not all([trial.agrees() for trial in trials])

    small = [sys.executable, str(FOLDER), "--only-check", "--mesh", *SMALL_MESH]
    clean = subprocess.call([*SANITIZER, *small]) == 0
    bandwidth = copy_bandwidth(len(tables["E2V"]) * 256)
    print(f"{len(tables['C2E']):,} cells. A copy moves {bandwidth / 1e9:,.1f} GB/s.\n")
    print("| Program | Results | ms | MB | Share of the copy's bandwidth |\n|---|---|--:|--:|--:|")
    right = True
    for trial in trials:
        agrees = trial.agrees()
        right &= agrees
        size, seconds = trial.traffic(), median_seconds(trial.on_gpu)
        figures = f"{1e3 * seconds:.3f} | {size / 1e6:,.1f} | {size / seconds / bandwidth:.0%}"
        print(f"| `{trial.name}` | {'agree' if agrees else 'DIFFER'} | {figures} |", flush=True)
    print(f"\nThe run under compute-sanitizer {'passed' if clean else 'FAILED'}.")
    return not (clean and right)


class Trial:
    """A program that has run once on the cpu backend and once on the GPU, from equal arguments."""

    def __init__(self, path: Path, tables: dict[str, mesh.Table]) -> None:
        self.name = path.stem
        samples = pickle.loads(path.with_suffix(".pickle").read_bytes())
        used = re.findall(r"^connectivity (\w+):", path.read_text(encoding="utf-8"), re.MULTILINE)
        arguments = {name: enlarged(sample, tables) for name, sample in samples.items()}
        arguments |= {name: tables[name] for name in used}
        self._before = arrays(arguments)

        on_host = {name: mapped(np.copy, value) for name, value in arguments.items()}
        getattr(itir.load(path), self.name)(**on_host)
        self._wanted = arrays(on_host)

        self._program = getattr(itir.load(path, backend="cuda"), self.name)
        self._on_device = {name: mapped(upload, value) for name, value in arguments.items()}
        self.on_gpu()

    def on_gpu(self) -> None:
        self._program(**self._on_device)

    def agrees(self) -> bool:
        """Whether the GPU has left every array as the CPU has, which must have changed some."""
        got = arrays(self._on_device)
        wrong = [name for name in got if not is_close(got[name].get(), self._wanted[name])]
        if wrong:
            print(f"{self.name}: the GPU differs in {', '.join(wrong)}", file=sys.stderr)
        return not wrong and self._written_bytes() > 0

    def traffic(self) -> int:
        """The bytes of the fields that it reads, each whole and once, and those that it changes."""
        read = self._program.halos().keys() & self._before.keys()
        return sum(self._before[name].nbytes for name in read) + self._written_bytes()

    def _written_bytes(self) -> int:
        pairs = ((before, self._wanted[name]) for name, before in self._before.items())
        return sum(int((before != after).sum()) * before.itemsize for before, after in pairs)


def enlarged(sample: Any, tables: dict[str, mesh.Table]) -> Any:
    """The argument for a mesh. A location's name is its size, or draws a field's columns."""
    sizes = {"Cell": len(tables["C2E"]), "Edge": len(tables["E2V"]), "Vertex": len(tables["V2E"])}
    if isinstance(sample, tuple):
        return tuple(enlarged(member, tables) for member in sample)
    if isinstance(sample, dict):
        [(location, columns)] = sample.items()
        return np.random.default_rng(0).choice(columns, sizes[location])
    return sizes[sample] if isinstance(sample, str) else sample


def mapped(function: Callable[[Any], Any], argument: Any) -> Any:
    """Applies a function to the arrays in an argument."""
    if isinstance(argument, tuple):
        return tuple(mapped(function, member) for member in argument)
    return function(argument) if isinstance(argument, np.ndarray) else argument


def arrays(arguments: dict[str, Any]) -> dict[str, Any]:
    """The arrays among some arguments, by the names that itir gives them."""
    found: dict[str, Any] = {}
    for name, value in arguments.items():
        if isinstance(value, tuple):
            found |= arrays({f"{name}.{index}": member for index, member in enumerate(value)})
        elif isinstance(value, np.ndarray | cupy.ndarray):
            found[name] = value
    return found


def upload(array: NDArray[Any]) -> Any:
    return cupy.asarray(array, order="F")


def is_close(got: NDArray[Any], wanted: NDArray[Any]) -> bool:
    if np.array_equal(got, wanted):
        return True
    typical = np.median(np.abs(wanted[np.isfinite(wanted)].astype(float)))
    return np.allclose(got, wanted, TOLERANCE, TOLERANCE * typical, equal_nan=True)


def copy_bandwidth(elements: int) -> float:
    """The bytes read and written in a second by a copy of so many doubles on the GPU."""
    source, target = cupy.empty((elements,)), cupy.empty((elements,))
    return 16 * elements / median_seconds(lambda: cupy.copyto(target, source))


def median_seconds(work: Callable[[], None]) -> float:
    """As the host sees it, from the call to the end of the stream's work."""
    stream, seconds = cupy.cuda.get_current_stream(), []
    for _ in range(REPEATS):
        stream.synchronize()
        start = time.perf_counter()
        work()
        stream.synchronize()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


if __name__ == "__main__":
    sys.exit(main())
