"""Writes random stencils, in the stencil language or in the part of it that GT4Py accepts too.

All values are small whole numbers, so every order of evaluation gives the same floats. The integer
field `n` holds -1, 0 and 1, the scalar `z` is 0 or 1, and the offset `m` always leads to a level of
the domain.
"""

import dataclasses
import random
from collections.abc import Callable

HEADER = """\
def model(
    a: Field[np.float64], b: Field[np.float64], n: Field[np.int32], w: Field[K, np.float64],
    x: Field[np.float64], y: Field[np.float64], p: Field[IJ, np.float64], s: np.float64,
    m: Field[np.int32], z: np.int32,
):"""
#: The data dimensions of GTScript's further fields: an input, two outputs and two temporaries.
SHAPES = {"f": (3,), "d": (3,), "e": (2, 3), "g": (3,), "h": (3, 2)}
DATA_ARGUMENTS, DATA_OUTPUTS, DATA_LOCALS = ["f", "d", "e"], ["d", "e"], ["g", "h"]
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
    #: The counter of the innermost `while`, which is 1 or 2 in its body.
    counter: str | None = None
    in_region: bool = False


class Generator:
    """With `gtscript`, it mostly keeps to GT4Py's rules on what may be read at an offset."""

    def __init__(self, seed: int, gtscript: bool) -> None:
        self.random = random.Random(seed)
        self.gtscript = gtscript
        #: GT4Py's numpy backend fails on stores at run-time levels, on run-time levels of a field
        #: with data dimensions, and on data indices that vary by point.
        self.suits_numpy = True
        #: How often a store is at another level. Many such stores come with many run-time reads.
        self.moves = self.random.choice([0.12, 0.5])
        #: Whether run-time offsets may lead out of the domain.
        self.may_leave = self.chance(0.5)
        #: GT4Py refuses many stencils that read their temporaries in other columns.
        self.has_wide_locals = self.chance(0.5)
        has_data = gtscript and self.chance(0.6)
        self.data = self.random.sample(DATA_OUTPUTS + DATA_LOCALS, 2) if has_data else []
        #: A field whose data indices are all constants.
        self.split = self.random.choice(list(SHAPES))
        #: What the latest statement assigns.
        self.target = ""
        self.functions: list[str] = []
        self.counters = 0
        self.reads_outputs = True

    def source(self) -> str:
        start = Place("PARALLEL", (0, None), [])
        temporaries = [name for name in self.data if name in DATA_LOCALS]
        body = [f"{name}: {annotation(name)} = {self.number()}" for name in temporaries]
        body += ["with computation(PARALLEL), interval(...):"]
        body += [f"    {name} = a * {self.number()} + {self.number()}" for name in LOCALS]
        for _ in range(self.random.randint(1, 3)):
            body += self.computation()
        last = [f"{name} = {name} + {self.read(start, LOCALS)}" for name in OUTPUTS]
        last += [f"x = x + {self.read(start, [name])}" for name in temporaries * 2]
        body += ["with computation(PARALLEL), interval(...):", *indented(last)]
        more = "".join(f"    {name}: {annotation(name)},\n" for name in DATA_ARGUMENTS)
        header = HEADER.replace("):", f"{more}):") if self.gtscript else HEADER
        return "\n".join([*self.functions, header, *indented(body), ""])

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def number(self) -> str:
        return f"{self.random.randint(1, 3)}.0"

    def computation(self) -> list[str]:
        order = self.random.choice(["PARALLEL", "FORWARD", "BACKWARD"])
        targets = self.random.sample(OUTPUTS + LOCALS, 3) + ["p"] * (order != "PARALLEL")
        targets += self.data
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
            counter = f"c{self.counters}"
            inner = dataclasses.replace(inner, counter=counter)
            body = [*self.block(inner), f"{counter} -= 1"]
            return [f"{counter} = n + 1", f"while {counter} > 0:", *indented(body)]
        target = self.random.choice(place.targets)
        self.target = target
        self.reads_outputs |= target not in LOCALS + DATA_LOCALS
        level: int | str = 0
        if target != "p" and place.order != "PARALLEL" and self.chance(self.moves):
            level = self.stored_level(place, target)
        elif not self.gtscript and not place.counter and self.chance(0.2):
            return [f"{target} = {self.call(place)}"]
        value = self.expression(place, 2)
        if level or target in SHAPES:
            target += f"[0, 0, {level}]{self.data_indices(target, place)}"
        return [f"{target} = {value}"]

    def stored_level(self, place: Place, target: str) -> int | str:
        """An offset that stays in the target's array. A temporary has the levels of the domain."""
        is_local = target in LOCALS + DATA_LOCALS
        if self.chance(0.4):
            self.suits_numpy = False
            return self.variable_offset(place, is_free=not (self.gtscript or is_local))
        return self.random.choice([k for k in range(-2, 3) if not (is_local and leaves(place, k))])

    def variable_offset(self, place: Place, is_free: bool) -> str:
        inside = ["m", "m", "m * z", "m + m[0, 0, m]"]
        outside = ["n", "n", "z", "n[0, 0, n]"]
        if place.counter:
            inside += [f"m * ({place.counter} - 1)"] * 2
            outside += [f"1 - {place.counter}"]
        return self.random.choice(inside + outside * (is_free and self.may_leave))

    def data_indices(self, name: str, place: Place) -> str:
        def index(size: int) -> str:
            if not self.chance(self.moves):
                return self.random.choice([*map(str, range(size)), "z", "z - 1", "-1 - z"])
            self.suits_numpy = False
            counted = [f"{place.counter} - 1"] * 3 * bool(place.counter)
            return self.random.choice(["n", "n - 1", "n * n", *counted])

        def constant(size: int) -> str:
            return str(self.random.randrange(size))

        choose = constant if name == self.split else index
        return f"[{', '.join(map(choose, SHAPES[name]))}]" if name in SHAPES else ""

    def region(self) -> str:
        if self.gtscript:
            sides = [":", "{0}[0]", "{0}[-1]", "{0}[0] + 1 :", ": {0}[0] + 2", "{0}[-1] + 1"]
            sides += ["{0}[0] : {0}[0] + 2", "{0}[-1] - 1"]
            i, j = (self.random.choice(sides).format(axis) for axis in "IJ")
            return f"horizontal(region[{i}, {j}])"
        sides = [":", "0", "-1", "1:", ":-1", "1:-1", ":2", "1", "1:2", "-2:"]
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
        names = INPUTS + LOCALS + OUTPUTS + place.targets + self.data + ["f"] * bool(self.data)
        hidden = [] if self.reads_outputs else OUTPUTS + DATA_OUTPUTS
        allowed = [name for name in names if name not in hidden]
        return self.read(place, [name for name in allowed if name != "p"])

    def read(self, place: Place, names: list[str]) -> str:
        name = self.random.choice(names)
        i, j = self.random.choice([(0, 0)] * 6 + [(1, 0), (-1, 0), (0, 1)])
        k: int | str = self.random.choice([0, 0, 0, 0, -1, 1, -2])
        if self.chance(max(0.12, self.moves / 2)):
            k = self.variable_offset(place, is_free=True)
        changes = name in place.targets
        if self.gtscript:
            is_local = name in LOCALS + DATA_LOCALS
            is_outside = is_local and isinstance(k, int) and leaves(place, k)
            if (changes and place.order == "PARALLEL") or is_outside:
                k = 0
            is_fixed = name in [*OUTPUTS, *DATA_OUTPUTS, self.target] or isinstance(k, str)
            is_fixed |= is_local and not self.has_wide_locals
            if is_fixed or (changes and (place.depth or self.chance(0.9))):
                i = j = 0
        elif changes and name in LOCALS and place.order != "PARALLEL" and self.chance(0.9):
            i = j = 0
        self.suits_numpy &= not (name in SHAPES and isinstance(k, str))
        return f"{name}[{i}, {j}, {k}]{self.data_indices(name, place)}"


def annotation(name: str) -> str:
    return f"Field[IJK, (np.float64, {SHAPES[name]})]"


def leaves(place: Place, offset: int) -> bool:
    """Whether an offset can lead from the place's interval out of a domain of four levels."""
    levels = range(4)[slice(*place.interval)]
    return levels[0] + offset < 0 or levels[-1] + offset > 3


def indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]
