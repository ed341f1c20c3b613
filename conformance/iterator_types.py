"""Compares our verdicts and types with the Hindley-Milner inference of GT4Py 1.0.3.

    uv run --no-project --python 3.11 --with gt4py==1.0.3 --with 'numpy<2' \\
        conformance/iterator_types.py [--count N] [--seed S]

It generates stencils, some of them wrong. Each difference must be of a known kind, for which
docs/types.md gives the reason.
"""

import argparse
import collections
import importlib
import random
import re
import sys
from typing import Any

import gt4py.next as gtx
import numpy as np

import checker

# These are GT4Py 1.0's, which the type checker of this repository does not see.
ir: Any = importlib.import_module("gt4py.next.iterator.ir")
old: Any = importlib.import_module("gt4py.next.iterator.type_inference")
embedded: Any = importlib.import_module("gt4py.next.iterator.embedded")

# A name, a literal such as `int32(1)`, an offset such as `V2Eₒ`, or a call: a tuple that starts
# with its callee. A lambda is ("λ", parameters, body).
Expr = Any

TABLES = {
    "V2E": ("Vertex", "Edge", 4, True),
    "V2V": ("Vertex", "Vertex", 4, False),
    "E2V": ("Edge", "Vertex", 2, False),
}
DTYPES = ["float64"] * 8 + ["float32", "int32"]
SORTS = ["scalar", "list", "tuple", "iterator"]
SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "₀₁₂₃₄₅₆₇₈₉")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    checker.add_option(parser)
    options = parser.parse_args()
    generator = Generator(random.Random(options.seed))
    stencils = [generator.stencil(["a", "b", "c"], 3) for _ in range(options.count)]
    declarations = "dimension I: horizontal;" + "".join(
        f"connectivity {tag}: {source} -> {target} [{length}{', skip' * skip}];"
        for tag, (source, target, length, skip) in TABLES.items()
    )
    verdicts = checker.check(options.itir_check, [declarations + text(s) for s in stencils])
    counts: collections.Counter[str] = collections.Counter()
    printed = checker.check(options.itir_check, [declarations + fencil(s) for s in stencils])
    for stencil, verdict, again in zip(stencils, verdicts, printed, strict=True):
        if verdict["ok"] and not again["ok"]:
            counts["unexplained"] += 1
            print(f"{fencil(stencil)}\n    as printed: {again['diagnostics'][0]['message']}")
    for stencil, verdict in zip(stencils, verdicts, strict=True):
        kind = classify(stencil, verdict)
        counts[kind or "unexplained"] += 1
        if kind is None:
            ours = verdict["report"].strip() or verdict["diagnostics"][0]["message"]
            print(f"{text(stencil)}\n    ours:   {ours}\n    theirs: {their_type(stencil)}")
    for kind, count in counts.most_common():
        print(f"{count:7} {kind}")
    sys.exit(1 if counts["unexplained"] else 0)


def classify(stencil: Expr, verdict: dict[str, Any]) -> str | None:
    theirs = their_type(stencil)
    if not verdict["ok"]:
        errors = verdict["diagnostics"]
        if theirs is None:
            return "both refuse"
        if all(error["code"] == "E0205" for error in errors):
            return "only we refuse: an operand is outside its class"
        if their_type(stencil, lengths=True) is None:
            return "only we refuse: map_ over lists of different lengths"
        return None
    ours = canonical(verdict["report"])
    if ours == theirs:
        return "same type"
    if ours == their_type(stencil, lengths=True):
        return "our map_ keeps the length of its lists"
    ours = ours.replace(", skip", "")
    if ours == their_type(stencil, lengths=True, skips=False):
        return "our lists of one length go together, with or without missing neighbours"
    inlined = their_type(without_lets(stencil), lengths=True, skips=False)
    if ours == inlined:
        return "our lets generalise"
    if inlined and without_sizes(ours) == without_sizes(inlined):
        if "make_tuple" in text(stencil):
            return "only sizes differ: the members of our tuples have their own"
        if "if_" in text(stencil):
            return "only sizes differ: our if_ has the size of its condition too"
    return None


def without_sizes(spelled: str) -> str:
    return renumbered(re.sub(r"\^(T\d+|[ˢᶜ])", "", spelled))


class Generator:
    """Expressions of the right sorts but for a few, with any dtypes, locations and lengths."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng

    def stencil(self, names: list[str], depth: int) -> Expr:
        return ("λ", names, self.expr(self.rng.choice(["scalar"] * 3 + SORTS[:3]), names, depth))

    def literal(self) -> Expr:
        return f"{self.rng.choice(DTYPES)}(1)"

    def expr(self, sort: str, its: list[str], depth: int) -> Expr:
        rng, tag = self.rng, self.rng.choice([*TABLES]) + "ₒ"
        if depth <= 0:
            it = rng.choice(its)
            value = ("deref", it) if rng.random() < 0.8 else self.literal()
            pair = ("make_tuple", value, self.literal())
            return dict(zip(SORTS, [value, ("neighbors", tag, it), pair, it], strict=True))[sort]

        def sub(sort: str) -> Expr:
            # GT4Py 1.0 reads a tuple of iterators as one iterator, so none gets into a tuple.
            wrong = rng.choice(SORTS[:3]) if rng.random() < 0.02 else sort
            return self.expr(wrong, its, depth - rng.choice([1, 1, 2]))

        def scan() -> Expr:
            step = ("λ", ["s", "x"], ("plus", "s", self.expr("scalar", ["x"], depth - 2)))
            return (("scan", step, "True", self.literal()), sub("iterator"))

        def shared() -> Expr:
            uses = ("make_tuple", ("f", sub("iterator")), ("f", sub("iterator")))
            return (("λ", ["f"], uses), self.stencil(["x"], depth - 2))

        weighted = ("λ", ["s", "u", "v"], ("plus", "s", ("multiplies", "u", "v")))
        rules = {
            "scalar": [
                lambda: ("deref", sub("iterator")),
                lambda: (rng.choice(["plus", "minimum"]), sub("scalar"), sub("scalar")),
                lambda: ("if_", ("less", sub("scalar"), sub("scalar")), *map(sub, SORTS[:1] * 2)),
                lambda: ("if_", ("can_deref", sub("iterator")), sub("scalar"), self.literal()),
                lambda: ("cast_", sub("scalar"), rng.choice(DTYPES)),
                lambda: ("list_get", "int32(0)", sub("list")),
                lambda: ("tuple_get", f"int32({rng.choice([0, 0, 1, 1, 2])})", sub("tuple")),
                lambda: (("reduce", "plus", self.literal()), sub("list")),
                lambda: (("reduce", weighted, self.literal()), sub("list"), sub("list")),
                scan,
            ],
            "list": [
                lambda: ("neighbors", tag, sub("iterator")),
                lambda: ("deref", sub("iterator")),
                lambda: ("make_const_list", sub("scalar")),
                lambda: (("map_", "multiplies"), sub("list"), sub("list")),
            ],
            "tuple": [
                lambda: ("make_tuple", sub("scalar"), sub("scalar")),
                lambda: ("deref", sub("iterator")),
                shared,
            ],
            "iterator": [
                lambda: rng.choice(its),
                lambda: (("shift", rng.choice([tag, "Iₒ"]), "1ₒ"), sub("iterator")),
                lambda: (("lift", self.stencil(["x", "y"], depth - 1)), *map(sub, SORTS[3:] * 2)),
            ],
        }
        return rng.choice(rules[sort])()


def text(expr: Expr) -> str:
    if isinstance(expr, str):
        return expr
    if expr[0] == "λ":
        return f"(λ({', '.join(expr[1])}) → {text(expr[2])})"
    return f"{text(expr[0])}({', '.join(map(text, expr[1:]))})"


def without_lets(expr: Expr, f: Expr = None) -> Expr:
    """With its value in the place of each let-bound `f`. The values have no free names."""
    if not isinstance(expr, tuple):
        return f if expr == "f" else expr
    if expr[0][:2] == ("λ", ["f"]):
        return without_lets(expr[0][2], without_lets(expr[1]))
    return tuple(without_lets(part, f) for part in expr)


def node(expr: Expr) -> Any:
    if isinstance(expr, tuple) and expr[0] == "λ":
        return ir.Lambda(params=[ir.Sym(id=name) for name in expr[1]], expr=node(expr[2]))
    if isinstance(expr, tuple):
        return ir.FunCall(fun=node(expr[0]), args=[node(operand) for operand in expr[1:]])
    if literal := re.fullmatch(r"(\w+)\((\d)\)", expr):
        return ir.Literal(value=literal[2], type=literal[1])
    if expr.endswith("ₕ"):
        return ir.AxisLiteral(value=expr[:-1])
    if expr.endswith("ₒ"):
        return ir.OffsetLiteral(value=int(expr[:-1]) if expr[0].isdigit() else expr[:-1])
    return ir.Literal(value="True", type="bool") if expr == "True" else ir.SymRef(id=expr)


def fencil(stencil: Expr) -> str:
    """GT4Py's own text for a fencil that defines the stencil, and has a closure."""
    definition = ir.FunctionDefinition(id="f", params=node(stencil).params, expr=node(stencil[2]))
    domain = ("cartesian_domain", ("named_range", "Iₕ", "int32(0)", "n"))
    closure = ir.StencilClosure(
        domain=node(domain), stencil=node("deref"), output=node("out"), inputs=[node("inp")]
    )
    parameters = [ir.Sym(id=name) for name in ("inp", "out", "n")]
    return str(
        ir.FencilDefinition(
            id="fencil", function_definitions=[definition], params=parameters, closures=[closure]
        )
    )


def their_type(stencil: Expr, *, lengths: bool = False, skips: bool = True) -> str | None:
    """GT4Py's type in our spelling. With `lengths`, `map_` keeps them; `skips` allows skips."""
    offsets: dict[str, Any] = {"I": gtx.Dimension("I")}
    for tag, (source, target, length, skip) in TABLES.items():
        ends = gtx.Dimension(source), gtx.Dimension(target)
        table = np.zeros((1, length), dtype=np.int32)
        offsets[tag] = embedded.NeighborTableOffsetProvider(table, *ends, length, skip and skips)
    original = old.BUILTIN_TYPES["map_"]
    if lengths:
        lists, result = original.ret.args, original.ret.ret
        linked = old.ValListTuple(
            kind=lists.kind,
            list_dtypes=lists.list_dtypes,
            size=lists.size,
            max_length=result.dtype.max_length,
            has_skip_values=result.dtype.has_skip_values,
        )
        mapped = old.FunctionType(args=linked, ret=result)
        old.BUILTIN_TYPES["map_"] = old.FunctionType(args=original.args, ret=mapped)
    try:
        return canonical(spell(old.infer(node(stencil), offset_provider=offsets)))
    except (old.UnsatisfiableConstraintsError, AssertionError, TypeError, RecursionError):
        return None
    finally:
        old.BUILTIN_TYPES["map_"] = original


def spell(ty: Any) -> str:
    match type(ty).__name__:
        case "TypeVar":
            return f"T{ty.idx}"
        case "FunctionType":
            return f"{spell(ty.args)} → {spell(ty.ret)}"
        case "Val" if isinstance(ty.kind, old.Iterator):
            size = {"Column": "ᶜ", "Scalar": "ˢ"}.get(type(ty.size).__name__) or spell(ty.size)
            return f"It[{spell(ty.current_loc)}, {spell(ty.defined_loc)}, {spell(ty.dtype)}^{size}]"
        case "Val":
            return spell(ty.dtype)
        case "List":
            length = f"; {ty.max_length.length}" if isinstance(ty.max_length, old.Length) else ""
            skip = ", skip" * getattr(ty.has_skip_values, "value", False)
            return f"[{spell(ty.dtype)}{length}{skip}]"
        case "Tuple" | "EmptyTuple":
            members: list[str] = []
            while isinstance(ty, old.Tuple):
                members, ty = [*members, spell(ty.front)], ty.others
            rest = [] if isinstance(ty, old.EmptyTuple) else [spell(ty) + "…"]
            return f"({', '.join(members + rest)})"
    return str(ty.name)


def canonical(spelled: str) -> str:
    """On one line, without classes, unknown lengths or the result's size, and renumbered."""
    spelled = re.sub(r"(?<=\() | (?=\))", "", " ".join(spelled.split())).partition(" where")[0]
    parameters, _, result = re.sub(r"; T[₀-₉]+", "", spelled).rpartition(" → ")
    spelled = f"{parameters} → {result.replace('ᶜ', '')}"
    spelled = re.sub("[⁰¹²³⁴-⁹]+", lambda size: "^T" + size[0].translate(SUPERSCRIPTS), spelled)
    return renumbered(re.sub(r"\^?([ˢᶜ])", r"^\1", spelled))


def renumbered(spelled: str) -> str:
    numbers: dict[str, int] = {}
    return re.sub(r"T[₀-₉\d]+", lambda v: f"T{numbers.setdefault(v[0], len(numbers))}", spelled)


if __name__ == "__main__":
    main()
