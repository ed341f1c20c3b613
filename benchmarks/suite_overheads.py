"""What our own code costs: the compiler's stages, their growth, a load, a call and an edit."""

import dataclasses
import json
import statistics
import subprocess
import tempfile
import timeit
from collections.abc import Sequence
from pathlib import Path

import editor
import icon_programs
import itir.gt4py
import suite_icon
import torus
from machine import Machine
from report import OURS, Section, number, table
from settings import ROOT, Settings

SIZES = (1_000, 4_000, 16_000)
FIELD = "Field[[Cell, K], float64]"
DOMAIN = "u⟨ Cellₕ: [0, cells[, Kᵥ: [0, levels[ ⟩"
# The largest of ICON4Py's programs, and one of the middle size.
REAL = ("muphys_run", "apply_diffusion_to_vn")


def run(names: Sequence[str], settings: Settings, host: Machine) -> Section:
    return Section("\n\n".join(PROGRAMS[name](settings) for name in names))


def _stages(settings: Settings) -> str:
    provider = icon_programs.offset_provider(missing=True)
    texts = {f"`{name}`": itir.gt4py.to_text(suite_icon.load(name), provider) for name in REAL}
    return _stage_table(texts, "--load")


def _growth(settings: Settings) -> str:
    texts = {f"{size:,} chained stencils": _chain(size) for size in SIZES}
    return _stage_table(texts | {f"{size:,} statements": _statements(size) for size in SIZES})


def _call(settings: Settings) -> str:
    """A call on a mesh so small that the arithmetic takes a few microseconds."""
    settings = dataclasses.replace(settings, peer_layout=False)
    tables = torus.tables(4, 4, missing=False)
    rows = []
    for backend in [OURS] if settings.alone else [OURS, "gtfn"]:
        call = suite_icon.enter(REAL[1], tables, settings, backend).compile()
        batches = timeit.repeat(call, number=1000, repeat=settings.repeats)
        rows.append([backend, number(1e3 * statistics.median(batches))])
    return table([f"`{REAL[1]}` on {len(tables['E2V'])} edges", "A call through GT4Py, µs"], rows)


def _editor(settings: Settings) -> str:
    provider = icon_programs.offset_provider(missing=True)
    texts = {name: itir.gt4py.to_text(suite_icon.load(name), provider) for name in REAL}
    rows = [[f"`{name}`", *map(number, editor.latencies(text))] for name, text in texts.items()]
    heads = ["Opening, ms", "An edit, ms", "The slowest, ms", "A hover, ms", "The slowest, ms"]
    return table(["In `itir lsp`", *heads], rows)


PROGRAMS = {"stages": _stages, "growth": _growth, "call": _call, "editor": _editor}


def _chain(size: int) -> str:
    """One statement, in which each stencil reads the two before it."""
    lets = [f"let x{n + 2} = (⇑mix)(x{n + 1}, x{n}) in" for n in range(size)]
    # Blocks of a hundred keep the nesting far below its limit.
    blocks = [
        f"block{start} = λ(x{start}, x{start + 1}) → {' '.join(lets[start : start + 100])}"
        f" {{x{start + 100}, x{start + 101}}};"
        for start in range(0, size, 100)
    ]
    calls = "".join(f"let x = block{start}(x[0], x[1]) in " for start in range(0, size, 100))
    return _program([*blocks, f"b @ {DOMAIN} ← let x = {{a, b}} in {calls}x[1];"])


def _statements(size: int) -> str:
    return _program([f"{'ab'[n % 2]} @ {DOMAIN} ← (⇑mix)(a, b);" for n in range(size)])


def _program(lines: Sequence[str]) -> str:
    head = f"grown(a: {FIELD}, b: {FIELD}, cells: int32, levels: int32) {{"
    return "\n".join(["mix = λ(p, q) → 0.5 × ·p + ·q × ·q;", head, *lines, "}"])


def _stage_table(texts: dict[str, str], *flags: str) -> str:
    """Each figure is the median of three processes."""
    cargo = ["cargo", "run", "--quiet", "--release", "--package", "itir-benchmarks", "--"]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program.itir")
        for name, text in texts.items():
            path.write_text(text, encoding="utf-8")
            command = [*cargo, str(path), *flags]
            runs = [dict(json.loads(subprocess.check_output(command, cwd=ROOT))) for _ in range(3)]
            figures = [statistics.median(run[key] for run in runs) for key in runs[0]]
            rows.append([name, *map(number, figures)])
    return table(["Program", *runs[0]], rows)
