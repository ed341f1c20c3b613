"""Lists the programs of ICON4Py, or writes each to a file of ITIR text.

    python conformance/icon_programs.py [--out DIR] [--missing]

ICON4Py reads its precision from `FLOAT_PRECISION` when it is imported.
"""

import argparse
import ast
import collections
import importlib
import sys
from pathlib import Path
from typing import Any, cast

import gt4py.next as gtx
import icon4py.model
from gt4py.next.ffront.decorator import Program
from icon4py.model.common import dimension

import itir.gt4py
import mesh

# GT4Py's own frontend cannot lower these two.
NOT_LOWERED = {"fall_speed_scalar", "T_from_internal_energy_scalar"}
LOCATIONS = {"C": dimension.CellDim, "E": dimension.EdgeDim, "V": dimension.VertexDim}

# GT4Py's frontend recurses once for each statement of the microphysics.
sys.setrecursionlimit(100_000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="write DIR/NAME.itir")
    parser.add_argument("--missing", action="store_true", help="declare missing neighbours")
    options = parser.parse_args()
    provider = offset_provider(missing=options.missing)
    for name, place in places().items():
        print(name)
        if options.out:
            options.out.mkdir(parents=True, exist_ok=True)
            text = itir.gt4py.to_text(load(place), provider)
            (options.out / f"{name}.itir").write_text(text, encoding="utf-8")


def places() -> dict[str, tuple[str, str]]:
    """The module and attribute of each program, by a unique name. Nothing is imported for it."""
    found = [
        (".".join(path.relative_to(Path(root).parents[1]).with_suffix("").parts), name)
        for root in icon4py.model.__path__
        for path in sorted(Path(root).rglob("*.py"))
        for name in _programs_in(path)
        if name not in NOT_LOWERED
    ]
    uses = collections.Counter(name for _, name in found)
    return {
        name if uses[name] == 1 else f"{module.rpartition('.')[2]}.{name}": (module, name)
        for module, name in found
    }


def load(place: tuple[str, str]) -> Program:
    """Imports a program, which runs GT4Py's parser on all of its module."""
    program: Program = getattr(importlib.import_module(place[0]), place[1])
    return program


def offset_provider(*, missing: bool, allocator: Any = None) -> dict[str, Any]:
    """ICON's connectivities on the meshes of `mesh`."""
    return {
        name: connectivity(name, table, skip=mesh.MISSING in table, allocator=allocator)
        for name, table in mesh.tables(missing=missing).items()
    }


def connectivity(name: str, table: mesh.Table, *, skip: bool, allocator: Any) -> Any:
    """One of ICON's connectivities, whose name tells its two locations."""
    return gtx.as_connectivity(
        [LOCATIONS[name[0]], getattr(dimension, f"{name}Dim")],
        LOCATIONS[name.removesuffix("O")[-1]],
        cast(Any, table),
        skip_value=mesh.MISSING if skip else None,
        allocator=allocator,
    )


def _programs_in(path: Path) -> list[str]:
    functions = [n for n in ast.parse(path.read_bytes()).body if isinstance(n, ast.FunctionDef)]
    return [
        function.name
        for function in functions
        if any(
            ast.unparse(d).partition("(")[0].endswith("program") for d in function.decorator_list
        )
    ]


if __name__ == "__main__":
    main()
