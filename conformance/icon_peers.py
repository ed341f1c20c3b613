"""What GT4Py's own backends make of a program of ICON4Py."""

import dataclasses
from typing import Any

import gt4py.next as gtx
import numpy as np
from numpy.typing import NDArray

import icon_programs
import mesh
from icon_arguments import arrays
from icon_subject import Subject

BACKENDS = {"embedded": None, "gtfn": gtx.gtfn_cpu}
# gtfn's passes would take longer on the whole microphysics than all the rest of a run.
TOO_SLOW = {("gtfn", "graupel_run"), ("gtfn", "muphys_run")}


@dataclasses.dataclass(frozen=True)
class Answer:
    """An array after a peer's call.

    At a missing neighbour the peers read whatever lies at index -1, and ICON discards the result.
    So only those values are `sure` that stay the same whatever lies there.
    """

    values: NDArray[Any]
    sure: NDArray[np.bool_]


# By whether neighbours are missing, and then by name.
Answers = dict[bool, dict[str, Answer]]


def answers(subject: Subject, peer: str) -> Answers | str:
    """A peer's answers, or else why it has none."""

    def attempt() -> Answers | str:
        try:
            return _compute(subject, BACKENDS[peer])
        except Exception as error:
            return f"{peer} raises {error!r:.150}"

    if (peer, subject.place[1]) in TOO_SLOW:
        return f"{peer} is too slow to ask"
    return subject.kept(peer, attempt)


def _compute(subject: Subject, backend: Any) -> Answers:
    program = subject.program.with_backend(backend)
    # One provider serves both meshes, so that gtfn compiles once.
    provider = icon_programs.offset_provider(missing=True)
    found: Answers = {False: {}, True: {}}
    for missing, by_name in found.items():
        for name, table in mesh.tables(missing=missing).items():
            provider[name].ndarray[...] = table
        for ghost in (1.0, -1e3, 1e3, 0.0) if missing and "skip]" in subject.text else (1.0,):
            arguments = subject.inputs(missing, ghost).make()
            program(**arguments, offset_provider=provider)
            for name, data in arrays(arguments):
                first = by_name.setdefault(name, Answer(data, np.ones(data.shape, bool)))
                first.sure[...] &= (data == first.values) | (data is first.values)
    return found
