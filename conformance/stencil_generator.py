"""Writes random stencils, in the stencil language or in the part of it that GT4Py accepts too.

All values are small whole numbers, so every order of evaluation gives the same floats.
"""

import dataclasses
import random
from collections.abc import Callable

HEADER = """\
def model(
    a: Field[np.float64], b: Field[np.float64], n: Field[np.int32], w: Field[K, np.float64],
    x: Field[np.float64], y: Field[np.float64], p: Field[IJ, np.float64], s: np.float64,
):"""
INPUTS, OUTPUTS, LOCALS = ["a", "b"], ["x", "y"], ["t", "u", "v"]
COLUMNS: list[list[tuple[int, int | None]]] = [
    [(0, None)],
    [(1, -1)],
    [(0, 1), (1, None)],
    [(0, -1), (-1, None)],
    [(0, 1), (1, -1), (-1, None)],
    [(0, 2), (-2, None)],
    [(2, None)],
]


@dataclasses.dataclass(frozen=True)
class Place:
    """What encloses a statement."""

    order: str
    interval: tuple[int, int | None]
    targets: list[str]
    depth: int = 0
    in_loop: bool = False
    in_region: bool = False


class Generator:
    """With `gtscript`, it mostly keeps to GT4Py's rules on what may be read at an offset."""

    def __init__(self, seed: int, gtscript: bool) -> None:
        self.random = random.Random(seed)
        self.gtscript = gtscript
        self.functions: list[str] = []
        self.counters = 0
        self.reads_outputs = True

    def source(self) -> str:
        start = Place("PARALLEL", (0, None), [])
        body = ["with computation(PARALLEL), interval(...):"]
        body += [f"    {name} = a * {self.number()} + {self.number()}" for name in LOCALS]
        for _ in range(self.random.randint(1, 3)):
            body += self.computation()
        last = [f"{name} = {name} + {self.read(start, LOCALS)}" for name in OUTPUTS]
        body += ["with computation(PARALLEL), interval(...):", *indented(last)]
        return "\n".join([*self.functions, HEADER, *indented(body), ""])

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def number(self) -> str:
        return f"{self.random.randint(1, 3)}.0"

    def computation(self) -> list[str]:
        order = self.random.choice(["PARALLEL", "FORWARD", "BACKWARD"])
        targets = self.random.sample(OUTPUTS + LOCALS, 3) + ["p"] * (order != "PARALLEL")
        intervals = self.random.choice(COLUMNS)[:: -1 if order == "BACKWARD" else 1]
        lines = []
        for interval in intervals:
            place = Place(order, interval, targets)
            lines += [f"with interval{interval}:", *indented(self.block(place))]
        return [f"with computation({order}):", *indented(lines)]

    def block(self, place: Place) -> list[str]:
        count = self.random.randint(1, 2 if place.depth else 3)
        return [line for _ in range(count) for line in self.statement(place)]

    def statement(self, place: Place) -> list[str]:
        inner = dataclasses.replace(place, depth=place.depth + 1)
        kind = self.random.random() if place.depth < 2 else 1.0
        self.reads_outputs = not self.gtscript
        if kind < 0.15:
            lines = [f"if {self.condition(place, 1)}:", *indented(self.block(inner))]
            return lines + (["else:", *indented(self.block(inner))] if self.chance(0.5) else [])
        if kind < 0.23 and not (self.gtscript and place.depth):
            inner = dataclasses.replace(inner, in_region=True)
            return [f"with {self.region()}:", *indented(self.block(inner))]
        # GT4Py's numpy backend tests a loop's condition outside its region too, and may never end.
        if kind < 0.31 and not (self.gtscript and place.in_region):
            self.counters += 1
            counter, inner = f"c{self.counters}", dataclasses.replace(inner, in_loop=True)
            body = [*self.block(inner), f"{counter} -= 1"]
            return [f"{counter} = n + 1", f"while {counter} > 0:", *indented(body)]
        target = self.random.choice(place.targets)
        self.reads_outputs |= target not in LOCALS
        if target in OUTPUTS and place.order != "PARALLEL" and self.chance(0.12):
            slides = not self.gtscript and self.chance(0.4)
            target += f"[0, 0, {'n' if slides else self.random.choice([-1, 1])}]"
        elif not self.gtscript and not place.in_loop and self.chance(0.2):
            return [f"{target} = {self.call(place)}"]
        return [f"{target} = {self.expression(place, 2)}"]

    def region(self) -> str:
        if self.gtscript:
            sides = [":", "{0}[0]", "{0}[-1]", "{0}[0] + 1 :", ": {0}[0] + 2", "{0}[-1] + 1"]
            i, j = (self.random.choice(sides).format(axis) for axis in "IJ")
            return f"horizontal(region[{i}, {j}])"
        sides = [":", "0", "-1", "1:", ":-1", "1:-1", ":2"]
        boxes = [self.random.choices(sides, k=2) for _ in range(self.random.randint(1, 2))]
        return " | ".join(f"horizontal_region[{i}, {j}]" for i, j in boxes)

    def call(self, place: Place) -> str:
        """A call of a new function with a local, an offset, and maybe a return or a write."""
        name, body = f"f{len(self.functions)}", ["h = q * 2.0 - r[d]"]
        if self.chance(0.5):
            body += ["if h > r:", "    return h - q[d]"]
        if self.chance(0.3):
            body += ["h = h[d] + r"]
        writes = self.chance(0.3)
        body += ["q = h - 1.0"] * writes + ["return h[d] + q"]
        self.functions.append("\n".join([f"def {name}(q, r, d):", *indented(body)]))
        first = self.random.choice([t for t in place.targets if t != "p"] if writes else LOCALS)
        second = f"{self.random.choice(INPUTS + LOCALS)} + s"
        sideways = ["I + 1", "J - 1"] * (place.order == "PARALLEL" or self.chance(0.3))
        offset = self.random.choice(["I", "K - 1", "K + 1", *sideways])
        return f"{name}({first}, {second}, {offset})"

    def condition(self, place: Place, depth: int) -> str:
        if self.chance(0.15):
            return self.random.choice(["s > 1.0", "s < 1.0"])
        return f"{self.expression(place, depth)} > {self.expression(place, 0)}"

    def expression(self, place: Place, depth: int) -> str:
        def operand() -> str:
            return self.expression(place, depth - 1)

        forms: list[Callable[[], str]] = [
            lambda: f"({operand()} + {operand()})",
            lambda: f"({operand()} - {operand()})",
            lambda: f"min({operand()}, {operand()})",
            lambda: f"({operand()} if {self.condition(place, 0)} else {operand()})",
        ]
        if depth and self.chance(0.75):
            return self.random.choice(forms)()
        if self.chance(0.2):
            return self.random.choice([self.number(), "s", "w", *["p"] * self.reads_outputs])
        names = INPUTS + LOCALS + OUTPUTS + place.targets
        allowed = [name for name in names if self.reads_outputs or name not in OUTPUTS]
        return self.read(place, [name for name in allowed if name != "p"])

    def read(self, place: Place, names: list[str]) -> str:
        name = self.random.choice(names)
        i, j = self.random.choice([(0, 0)] * 6 + [(1, 0), (-1, 0), (0, 1)])
        levels: list[int | str] = [0, 0, 0, 0, -1, 1, -2, "n"]
        k = self.random.choice(levels)
        changes = name in place.targets
        if self.gtscript:
            start, stop = place.interval
            leaves = isinstance(k, int) and (start + k < 0 <= start or (stop is None and k > 0))
            if (changes and place.order == "PARALLEL") or (name in LOCALS and leaves):
                k = 0
            if name in OUTPUTS or k == "n" or (changes and (place.depth or self.chance(0.7))):
                i = j = 0
        elif changes and name in LOCALS and place.order != "PARALLEL" and self.chance(0.9):
            i = j = 0
        return f"{name}[{i}, {j}, {k}]"


def indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]
