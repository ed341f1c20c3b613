"""The machine that the figures belong to, and the bandwidth of its memory."""

import dataclasses
import importlib.metadata
import os
import re
import subprocess
import tempfile
from pathlib import Path


@dataclasses.dataclass(frozen=True)
class Machine:
    description: str
    bytes_per_second: float

    def __str__(self) -> str:
        return f"{self.description}. Triad bandwidth: {self.bytes_per_second / 1e9:.1f} GB/s."


def measure(threads: int) -> Machine:
    with tempfile.TemporaryDirectory() as folder:
        source, triad = Path(__file__).with_name("triad.cpp"), Path(folder, "triad")
        subprocess.check_call(["c++", "-O3", "-march=native", "-fopenmp", source, "-o", triad])
        environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
        bandwidth = float(subprocess.check_output([triad], env=environment))
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    facts = [
        model[1] if model else "An unnamed processor",
        f"{threads} thread{'s' * (threads != 1)}",
        subprocess.check_output(["c++", "--version"], text=True).splitlines()[0],
        f"GT4Py {importlib.metadata.version('gt4py')}",
        f"DaCe {importlib.metadata.version('dace')}",
    ]
    return Machine(", ".join(facts), bandwidth)
