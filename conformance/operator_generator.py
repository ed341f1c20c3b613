"""Random programs of ``gt4py.next`` that read scans at run-time offsets, and far neighbours.

GT4Py's backends disagree on the column of a scan that is read on part of a statement's levels, so
a scan is only put where all of them are read, or where a run-time offset leads to it.
"""

import random

#: The points that statements write, and how many more levels fields have on each side.
CELLS, LEVELS, HALO = (0, 5), (1, 6), 1
#: The fields over cells and levels that a program reads or writes.
FIELDS = ("a", "b", "x", "y")

HEAD = """\
import gt4py.next as gtx
from gt4py.next import cos, exp, neighbor_sum, where
from gt4py.next.experimental import as_offset, concat_where

Cell, Vertex = gtx.Dimension("Cell"), gtx.Dimension("Vertex")
K = gtx.Dimension("K", gtx.DimensionKind.VERTICAL)
Slot = gtx.Dimension("C2V", gtx.DimensionKind.LOCAL)
C2V = gtx.FieldOffset("C2V", source=Vertex, target=(Cell, Slot))
Koff = gtx.FieldOffset("Koff", source=K, target=(K,))
Real, Hops = gtx.Field[gtx.Dims[Cell, K], float], gtx.Field[gtx.Dims[Cell, K], gtx.int32]
Mask, Corners = gtx.Field[gtx.Dims[Cell, K], bool], gtx.Field[gtx.Dims[Vertex], float]


@gtx.scan_operator(axis=K, forward=True, init=1.0)
def down(state: float, q: float) -> float:
    return 0.5 * state + q


@gtx.scan_operator(axis=K, forward=False, init=(0.0, 2.0))
def up(state: tuple[float, float], q: float) -> tuple[float, float]:
    return state[1] + q, state[0] - state[1]
"""
PARAMETERS = dict.fromkeys(FIELDS, "Real") | {"m": "Mask", "h": "Hops", "g": "Hops", "v": "Corners"}


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.lines: list[str] = []
        self.shared: list[str] = []

    def source(self) -> str:
        """A module whose program `model` has one or two statements."""
        declared = ", ".join(f"{name}: {kind}" for name, kind in PARAMETERS.items())
        text, calls = HEAD, ""
        for number in range(self.random.randint(1, 2)):
            self.lines, self.shared = [], []
            result = self.field(self.random.randint(2, 4), whole=True)
            body = "".join(f"    {line}\n" for line in [*self.lines, f"return {result}"])
            text += f"\n\n@gtx.field_operator\ndef step{number}({declared}) -> Real:\n{body}"
            target, domain = self.random.choice("xxya"), f"{{Cell: {CELLS}, K: {LEVELS}}}"
            calls += f"    step{number}({', '.join(PARAMETERS)}, out={target}, domain={domain})\n"
        return f"{text}\n\n@gtx.program\ndef model({declared}):\n{calls}"

    def field(self, depth: int, *, whole: bool) -> str:
        """A field over cells and levels. It is `whole` if all the statement's levels are read."""
        choose = self.random.choice
        if depth == 0:
            if self.shared and whole and self.random.random() < 0.5:
                return choose(self.shared)
            return choose(FIELDS) + choose(["", "", "(K + 1)", "(K - 1)"])

        def inner(whole: bool = whole) -> str:
            return self.field(self.random.randint(max(depth - 2, 0), depth - 1), whole=whole)

        forms = ["sum", "where", "levels", "cells", "hop", "hop", "far"]
        match choose(forms + ["scan", "scan", "scan", "shared"] * whole):
            case "sum":
                return f"({inner()} {choose('+-')} {inner()})"
            case "where":
                return f"where(m, {inner()}, {inner()})"
            case "levels":
                condition = f"K {choose(['<', '>=', '=='])} {self.random.randrange(*LEVELS)}"
                return f"concat_where({condition}, {inner(False)}, {inner(False)})"
            case "cells":
                return f"concat_where(Cell < {self.random.randrange(*CELLS)}, {inner()}, {inner()})"
            case "hop":
                target = self.scan(inner(True)) if self.random.random() < 0.6 else inner(True)
                if self.random.random() < 0.4:
                    bound = self.random.randrange(*LEVELS)
                    target = f"concat_where(K < {bound}, {inner(True)}, {target})"
                return f"{self.name(target)}(as_offset(Koff, {choose('hg')}))"
            case "far":
                beyond = f"(Vertex >= 3) & (Vertex < {choose([100, 1000])})"
                corners = f"exp(cos(concat_where({beyond}, {choose([0.0, 2.0])}, v)))"
                return f"where(m, neighbor_sum({self.name(corners)}(C2V), axis=Slot), {inner()})"
            case "scan":
                return self.scan(inner())
            case _:
                self.shared.append(self.name(inner()))
                return f"({self.shared[-1]} - {inner()})"

    def scan(self, argument: str) -> str:
        return self.random.choice(["down({})", "up({})[0]", "up({})[1]"]).format(argument)

    def name(self, value: str) -> str:
        self.lines.append(f"t{len(self.lines)} = {value}")
        return f"t{len(self.lines) - 1}"
