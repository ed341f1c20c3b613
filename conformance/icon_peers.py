"""What GT4Py's own backends make of a program of ICON4Py. Results are kept on disk."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import gt4py.next as gtx
import numpy as np
from gt4py.next.ffront.decorator import Program
from numpy.typing import NDArray

import icon_programs
import mesh
from icon_arguments import Inputs, arrays

BACKENDS = {"embedded": None, "gtfn": gtx.gtfn_cpu}


@dataclasses.dataclass(frozen=True)
class Reference:
    """A peer's arrays after a call on each mesh.

    At a missing neighbour the peers read whatever lies at index -1, and ICON discards the result.
    So only those values are sure that stay the same whatever lies there.
    """

    stored: dict[str, NDArray[Any]]

    def values(self, missing: bool, name: str) -> NDArray[Any]:
        return self.stored[f"{missing} {name}"]

    def sure(self, missing: bool, name: str) -> NDArray[np.bool_]:
        return self.stored[f"{missing} {name} sure"]


def reference(program: Program, peer: str, path: Path) -> Reference | None:
    """The results in `path`, which are computed first if need be; none if the peer fails."""
    if not path.exists():
        try:
            stored = _compute(program.with_backend(BACKENDS[peer]))
        except Exception as error:
            print(f"{program.__name__}: {peer} cannot run it: {error!r:.100}", flush=True)
            return None
        path.parent.mkdir(exist_ok=True)
        unfinished = path.with_suffix(f".{os.getpid()}.npz")
        np.savez(unfinished, allow_pickle=False, **stored)
        unfinished.replace(path)
    return Reference(dict(np.load(path)))


def _compute(program: Program) -> dict[str, NDArray[Any]]:
    # One provider serves both meshes, so that gtfn compiles once.
    provider = icon_programs.offset_provider(missing=True)
    stored: dict[str, NDArray[Any]] = {}
    for missing in (False, True):
        for name, table in mesh.tables(missing=missing).items():
            provider[name].ndarray[...] = table
        for ghost in (1.0, -1e3, 1e3, 0.0) if missing else (1.0,):
            arguments = Inputs(program, not missing, ghost).make()
            program(**arguments, offset_provider=provider)
            for name, data in arrays(arguments):
                first = stored.setdefault(f"{missing} {name}", data)
                sure = stored.setdefault(f"{missing} {name} sure", np.ones(data.shape, bool))
                sure &= (data == first) | (data is first)
    return stored
