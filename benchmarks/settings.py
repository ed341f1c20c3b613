"""What one run of the benchmark is asked to do."""

import dataclasses
import os
import sys
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


@dataclasses.dataclass(frozen=True)
class Settings:
    """The options of `run.py`, which describes them, and whether the run is `gpu.py`'s."""

    only: Sequence[str] = ()
    alone: bool = False
    peer_layout: bool = False
    mesh: Sequence[int] = (128, 80)
    domain: Sequence[int] = (256, 256, 80)
    float32: bool = False
    missing: bool = False
    run_time_bounds: bool = False
    threads: int = len(os.sched_getaffinity(0))
    repeats: int = 11
    cache: str = str(ROOT / "out" / "benchmarks")
    gpu: bool = False

    @property
    def builds(self) -> Path:
        """The peers' builds. Settings that change their code share none, so each starts cold."""
        words = ["x".join(map(str, self.mesh)), "float32" if self.float32 else "float64"]
        words += ["missing"] * self.missing + ["run-time-bounds"] * self.run_time_bounds
        return Path(self.cache, "-".join(words + ["gpu"] * self.gpu))

    @property
    def tolerance(self) -> float:
        """How far results may differ, relative to themselves or to a typical value."""
        return 1e-3 if self.float32 else 1e-8

    def environment(self) -> dict[str, str]:
        self.builds.mkdir(parents=True, exist_ok=True)
        return {
            # gtfn and DaCe look for the CMake and Ninja that pip has installed.
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "OMP_NUM_THREADS": str(self.threads),
            "FLOAT_PRECISION": "single" if self.float32 else "double",
            "GT_CACHE_ROOT": str(self.builds),
            "GT4PY_BUILD_CACHE_DIR": str(self.builds),
            "GT4PY_BUILD_CACHE_LIFETIME": "persistent",
            "GT4PY_BUILD_JOBS": "0",
            # The peers' fastest settings, which are not their defaults.
            "CXXFLAGS": "-march=native",
            "GT4PY_EXTRA_COMPILE_OPT_FLAGS": "-march=native",
            "GT4PY_UNSTRUCTURED_HORIZONTAL_HAS_UNIT_STRIDE": "1",
        }

    def flags(self) -> list[str]:
        """The command line that repeats this run, on any cache."""
        words = []
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            value = tuple(value) if isinstance(value, list) else value
            if field.name != "cache" and value != field.default:
                values = () if value is True else value if isinstance(value, tuple) else (value,)
                words += [f"--{field.name.replace('_', '-')}", *map(str, values)]
        return words
