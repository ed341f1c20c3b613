"""A program of ICON4Py as GT4Py's frontend lowers it.

The frontend takes longer than all that follows it, so its results are kept on disk. A later run
does not even import the program.
"""

import dataclasses
import functools
import hashlib
import importlib.metadata
import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gt4py.next.ffront.decorator import Program
from numpy.typing import NDArray

import icon_programs
import itir.gt4py
import mesh
from icon_arguments import Inputs, Outline, arrays

Arrays = dict[str, NDArray[Any]]

_VERSIONS = "-".join(map(importlib.metadata.version, ["gt4py", "icon4py-common"]))


@dataclasses.dataclass(frozen=True)
class Subject:
    """A program, by its module and attribute, and the folder for what is kept about it."""

    place: tuple[str, str]
    work: Path

    @property
    def program(self) -> Program:
        return icon_programs.load(self.place)

    @property
    def text(self) -> str:
        """The program as ITIR, for the mesh with missing neighbours."""
        return self._outline[1]

    @property
    def tolerance(self) -> float:
        return 1e-4 if "float32" in self.text else 1e-10

    def inputs(self, missing: bool, ghost: float = 1.0) -> Inputs:
        """Its switches are on for the complete mesh, and off for the other."""
        return Inputs(self._outline[0], not missing, ghost)

    def run(self, backend: Any, missing: bool, *, static: bool = False) -> Arrays:
        """The arrays after a call on one of our backends. Switches and integers may be static."""
        arguments = self.inputs(missing).make(backend)
        provider = icon_programs.offset_provider(missing=missing, allocator=backend)
        fixed = {k: [v] for k, v in arguments.items() if isinstance(v, bool | np.integer)}
        lowered = self._lowered(fixed if static else {})
        types = dataclasses.replace(lowered.args, offset_provider=provider)
        call = backend.executor(dataclasses.replace(lowered, args=types)).load()
        call(*arguments.values(), offset_provider=provider)
        return dict(arrays(arguments))

    def kept[T](self, what: str, compute: Callable[[], T]) -> T:
        """A value that depends only on the text and the inputs, so both precisions may share it."""
        key = hashlib.sha256(f"{what} {self._digest}".encode()).hexdigest()[:32]
        return self._on_disk(key, compute)

    @functools.cached_property
    def _digest(self) -> str:
        arguments = self.inputs(missing=False).make()
        scalars = [value for value in arguments.values() if np.isscalar(value)]
        digest = hashlib.sha256(f"{self.text} {scalars}".encode())
        for _, data in [*arrays(arguments), *mesh.tables(missing=True).items()]:
            digest.update(data.tobytes())
        return digest.hexdigest()

    @functools.cached_property
    def _outline(self) -> tuple[Outline, str]:
        def outline() -> tuple[Outline, str]:
            provider = icon_programs.offset_provider(missing=True)
            return Outline.of(self.program), itir.gt4py.to_text(self.program, provider)

        precision = os.environ.get("FLOAT_PRECISION", "double")
        return self._on_disk(".".join([precision, *self.place]), outline)

    def _lowered(self, fixed: dict[str, Any]) -> Any:
        """What GT4Py hands to a backend, for these static arguments and no tables."""

        def lower() -> Any:
            recorder = _Recorder()
            backend = dataclasses.replace(itir.gt4py.cpu, executor=recorder)
            self.program.with_backend(backend).compile(offset_provider={}, **fixed)
            return recorder.lowered

        return self.kept(f"lowered {fixed}", lower)

    def _on_disk[T](self, name: str, compute: Callable[[], T]) -> T:
        path = self.work / _VERSIONS / f"{name}.pickle"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_suffix(f".{os.getpid()}")
            unfinished.write_bytes(pickle.dumps(compute()))
            unfinished.replace(path)
        value: T = pickle.loads(path.read_bytes())
        return value


class _Recorder:
    """An executor that keeps what it is given, and is its own artifact."""

    lowered: Any

    def __call__(self, inp: Any) -> Any:
        self.lowered = inp
        return self

    def load(self) -> "_Recorder":
        return self
