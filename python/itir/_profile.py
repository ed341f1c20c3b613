"""Times programs and their loops."""

import atexit
import dataclasses
import json
import os
import pathlib
import platform
import sys
from typing import Self

from itir import _native


@dataclasses.dataclass(frozen=True)
class Row:
    """A program on one tier, or one of its loops. `bytes` is the least that it must move."""

    name: str
    tier: str
    calls: int
    seconds: float
    bytes: int
    loops: tuple["Row", ...] = ()


@dataclasses.dataclass(frozen=True)
class Group:
    """Deferred calls that ran together. `tiles` is ``"levels"``, ``"rows"`` or `None`."""

    calls: list[str]
    tiles: str | None
    ending: str
    runs: int
    seconds: float


class Profile:
    """What :func:`profile` records. It prints as a table."""

    def __init__(self, trace: str | os.PathLike[str] | None) -> None:
        self._trace = trace
        self._profiler = _native.Profiler()
        self._profiler.stop()

    def __enter__(self) -> Self:
        self._profiler = _native.Profiler()
        return self

    def __exit__(self, *_: object) -> None:
        self._profiler.stop()
        if self._trace is not None:
            self.write_trace(self._trace)

    def __str__(self) -> str:
        return self._profiler.table()

    @property
    def programs(self) -> list[Row]:
        """The rows of the table, the costliest program first."""
        return [
            Row(**row | {"loops": tuple(Row(tier=row["tier"], **loop) for loop in row["loops"])})
            for row in json.loads(self._profiler.json())
        ]

    @property
    def groups(self) -> list[Group]:
        """The groups of deferred calls, in the order in which they first ran."""
        return [Group(**group) for group in json.loads(self._profiler.groups())]

    def write_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes each call and each loop as a trace that Perfetto opens."""
        pathlib.Path(path).write_text(self._profiler.trace(), encoding="utf-8")


def profile(trace: str | os.PathLike[str] | None = None) -> Profile:
    """Records the calls that all threads make on the CPU during its ``with`` block.

    Args:
        trace: Where to write a trace at the block's end.
    """
    return Profile(trace)


def _report(whole: Profile) -> None:
    if whole.programs:
        path = f"itir-profile-{platform.node()}-{os.getpid()}.json"
        print(f"{whole}\nThe trace is in {path}.", file=sys.stderr)
        whole.write_trace(path)


if _native.is_switched_on("ITIR_PROFILE"):
    atexit.register(_report, profile().__enter__())
