"""Checks and measures the cuda backend on the twelve ICON4Py programs of the benchmark.

    pip install '.[cuda13]' -r conformance/requirements.txt
    python benchmarks/gpu.py [--only NAME...] [--mesh NX NY]

It needs a GPU, and compute-sanitizer on the path. With `--pack DIR` it needs neither,
and only writes DIR. Elsewhere, `python DIR` then does the rest without GT4Py or a network.
"""

import argparse
import dataclasses
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from gt4py.next.backend import Transforms

from settings import ROOT

sys.path.append(str(ROOT / "conformance"))
os.environ["GT4PY_BUILD_JOBS"] = "0"

import icon_programs
import itir.gt4py
import mesh
import suite_icon
import torus
from itir.gt4py._transcribe import transcribe

# No integer of the model's configuration equals this mesh's number of cells, edges or vertices.
TABLES = torus.tables(5, 5, missing=False)
SIZES = {"Cell": len(TABLES["C2E"]), "Edge": len(TABLES["E2V"]), "Vertex": len(TABLES["V2E"])}
# The columns that are kept of each field.
SAMPLES = 16


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", nargs="+", metavar="NAME", choices=suite_icon.PROGRAMS)
    parser.add_argument("--mesh", nargs=2, metavar=("NX", "NY"), help="(default: 512 320)")
    parser.add_argument("--pack", type=Path, metavar="DIR", help="a new folder")
    options = parser.parse_args()
    if options.pack and options.pack.exists():
        parser.error(f"{options.pack} exists")
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "pack")
        pack(options.only or list(suite_icon.PROGRAMS), folder)
        if options.pack:
            shutil.move(folder, options.pack)
            return 0
        size = ["--mesh", *options.mesh] if options.mesh else []
        return subprocess.call([sys.executable, folder, *size])


def pack(names: list[str], folder: Path) -> None:
    """Writes each program with a sample of its arguments, and all the code that runs them."""
    package = Path(itir.__file__).parent
    shutil.copytree(package, folder / "itir", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(Path(__file__).with_name("gpu_run.py"), folder / "__main__.py")
    for module in (mesh, torus):
        shutil.copy(str(module.__file__), folder)
    for name in names:
        program = suite_icon.load(name)
        arguments = suite_icon.workload(program, TABLES)
        samples = {key: sample(value) for key, value in arguments.items()}
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(samples))
        (folder / f"{name}.itir").write_text(specialised(program, samples), encoding="utf-8")


def sample(value: Any) -> Any:
    """An argument as `gpu_run.enlarged` takes it: free of the mesh's size and of GT4Py."""
    if isinstance(value, tuple):
        return tuple(map(sample, value))
    if hasattr(value, "ndarray"):
        first = value.domain.dims[0].value
        return {first: value.ndarray[:SAMPLES]} if first in SIZES else value.ndarray
    counted = [name for name, size in SIZES.items() if value == size]
    return counted[0] if counted and isinstance(value, np.integer) else value


def specialised(program: Any, samples: dict[str, Any]) -> str:
    """The program as ITIR text, with its flags and its integers but the mesh's compiled in."""
    texts: list[str] = []

    def record(inp: Any) -> Any:
        texts.append(transcribe(inp.data, inp.args.args, provider, inp.args.column_axis).to_text())
        return itir.gt4py.interpreter.executor(inp)

    provider = {
        tag: icon_programs.connectivity(tag, table, skip=False, allocator=None)
        for tag, table in TABLES.items()
    }
    fixed = {key: [value] for key, value in samples.items() if isinstance(value, bool | np.integer)}
    backend = dataclasses.replace(itir.gt4py.interpreter, executor=record, transforms=Transforms())
    program.with_backend(backend).compile(offset_provider=provider, **fixed)
    return texts[0]


if __name__ == "__main__":
    sys.exit(main())
