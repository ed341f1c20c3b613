"""The GTScript motifs, beside the compiled backends of gt4py.cartesian."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import gt4py.storage
import numpy as np
from gt4py.cartesian import gtscript

import itir.gt4py.cartesian  # noqa: F401
import motifs
from contest import Entrant, contest
from machine import Machine
from report import OURS, Section, comparison
from settings import Settings

PROGRAMS = (
    "limited_diffusion",
    "implicit_solve",
    "remap",
    "edge_values",
    "sediment",
    "sort_columns",
    "scale_species",
)
PEERS = ("gt:cpu_ifirst", "gt:cpu_kfirst", "dace:cpu")
ORIGIN = (2, 2, 0)


def run(names: Sequence[str], settings: Settings, host: Machine) -> Section:
    entries = {name: functools.partial(enter, name, settings) for name in names}
    # The peers build with setuptools, which would read a pyproject.toml in the current folder.
    with contextlib.chdir(settings.builds):
        results = [contest(name, entries[name], PEERS, settings) for name in names]
    return comparison(results, host)


def enter(name: str, settings: Settings, backend: str, xp: Any = np) -> Entrant:
    definition = getattr(motifs, name)
    shape = [size + 2 * halo for size, halo in zip(settings.domain, ORIGIN, strict=True)]
    layout = PEERS[0] if settings.peer_layout and backend not in PEERS else backend
    random = xp.random.default_rng(1)
    arrays: dict[str, Any] = {}
    for parameter in inspect.signature(definition).parameters:
        values = _values(parameter, shape, random)
        arrays[parameter] = gt4py.storage.from_array(
            values,
            (values.dtype, values.shape[3:]),
            backend=layout,
            aligned_index=ORIGIN[: values.ndim],
            dimensions=["I", "J", "K"][: values.ndim],
        )

    def compile_it() -> Callable[[], None]:
        stencil = gtscript.stencil(  # type: ignore[no-untyped-call]
            backend,
            definition,
            rebuild=backend.startswith(OURS),
            literal_float_precision=32 if settings.float32 else 64,
        )
        return functools.partial(stencil, **arrays, origin=ORIGIN, domain=tuple(settings.domain))

    return Entrant(arrays, compile_it)


def _values(name: str, shape: Sequence[int], random: np.random.Generator) -> Any:
    if name == "lag":
        return np.ones(shape[:2], np.int32)
    components = [motifs.SPECIES] if name in ("species", "scaled") else []
    values = random.uniform(0.6, 1.4, (*shape, *components))
    if name.endswith("depth"):
        # New layers are all thinner than any old one, so every search ends inside the column.
        values = np.cumsum(values + (name == "old_depth"), axis=2)
        values = values - values[..., :1]
    return values.astype(motifs.Float)
