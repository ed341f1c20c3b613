"""Twelve of ICON4Py's heaviest programs, beside gtfn and DaCe as ICON4Py tunes them."""

import contextlib
import dataclasses
import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import gt4py.next as gtx
import numpy as np
from gt4py.next.errors import DSLError
from icon4py.model.common import model_backends, model_options

import icon_programs
import itir.gt4py
import mesh
import torus
from contest import Entrant, contest
from icon_arguments import FLOATS, INTEGER_FIELDS, Inputs, Outline, arrays, rule
from machine import Machine
from report import OURS, Section, comparison
from settings import Settings

LEVELS = 80

# Where each program's `horizontal_end` and `vertical_end` lie. Half levels are one more.
PROGRAMS = {
    "vertically_implicit_solver_at_predictor_step": ("Cell", LEVELS + 1),
    "compute_rho_theta_pgrad_and_update_vn": ("Edge", LEVELS),
    "apply_divergence_damping_and_update_vn": ("Edge", LEVELS),
    "compute_perturbed_quantities_and_interpolation": ("Cell", LEVELS + 1),
    "compute_advection_in_predictor_vertical_momentum": ("Cell", LEVELS),
    "compute_advection_in_horizontal_momentum": ("Edge", LEVELS),
    "compute_diagnostics_from_normal_wind": ("Edge", LEVELS + 1),
    "compute_horizontal_velocity_quantities_and_fluxes": ("Edge", LEVELS + 1),
    "calculate_nabla2_and_smag_coefficients_for_vn": ("Edge", LEVELS),
    "apply_diffusion_to_vn": ("Edge", LEVELS),
    "apply_diffusion_to_theta_and_exner": ("Cell", LEVELS),
    "graupel_run": ("Cell", LEVELS),
}
PEERS = {
    "gtfn": model_backends.make_custom_gtfn_backend,
    "DaCe": model_backends.make_custom_dace_backend,
}

# The model's configuration: its schemes, and the levels at which its layers end.
INTEGERS = {
    "kstart_moist": 1,
    "rayleigh_type": 2,
    "igradp_method": 3,
    "nflatlev": 4,
    "flat_level_index_plus1": 5,
    "end_index_of_damping_layer": 12,
    "divdamp_order": 24,
    "nflat_gradp": 27,
    "divdamp_type": 32,
    ".*start.*|model_top": 0,
}
SCALARS = {"is_iau_active": False, "use_aes_graupel": False}


def run(names: Sequence[str], settings: Settings, host: Machine) -> Section:
    tables = torus.tables(*settings.mesh, missing=settings.missing)
    entries = {name: functools.partial(enter, name, tables, settings) for name in names}
    # DaCe leaves the programs that it fails on in the current folder.
    with contextlib.chdir(settings.builds):
        names = [name for name in names if loads(name, settings)]
        results = [contest(name, entries[name], list(PEERS), settings) for name in names]
    if not results:
        sys.exit("no program is left to run")
    return comparison(results, host)


def loads(name: str, settings: Settings) -> bool:
    """Whether the program can be imported. If not, this says so."""
    try:
        load(name)
    except DSLError:
        if not settings.float32:
            raise
        print(f"{name}: GT4Py's frontend refuses it in this precision", file=sys.stderr)
        return False
    return True


def enter(
    name: str, tables: dict[str, mesh.Table], settings: Settings, backend: str, xp: Any = np
) -> Entrant:
    """Flags and integers are compiled in, as in ICON4Py, unless the settings say otherwise."""
    program = load(name)
    allocator = _backend("gtfn" if settings.peer_layout else backend, program, settings)
    provider = {
        tag: icon_programs.connectivity(tag, table, skip=mesh.MISSING in table, allocator=allocator)
        for tag, table in tables.items()
    }
    arguments = workload(program, tables, allocator, xp)
    static = bool if settings.run_time_bounds else bool | np.integer
    fixed: Any = {key: [value] for key, value in arguments.items() if isinstance(value, static)}
    program = program.with_backend(_backend(backend, program, settings))

    def compile_it() -> Callable[[], None]:
        program.compile(offset_provider=provider, **fixed)
        return functools.partial(program, **arguments, offset_provider=provider)

    return Entrant(dict(arrays(arguments)), compile_it)


def workload(
    program: Any, tables: dict[str, mesh.Table], allocator: Any = None, xp: Any = np
) -> dict[str, Any]:
    """A program's arguments on the mesh of these tables. NumPy or CuPy draws their values."""
    arguments = _Workload(Outline.of(program), flags=True, tables=tables, xp=xp).make(allocator)
    return arguments | {key: value for key, value in SCALARS.items() if key in arguments}


@functools.cache
def load(name: str) -> Any:
    return icon_programs.load(icon_programs.places()[name])


def _backend(name: str, program: Any, settings: Settings) -> Any:
    if name == OURS:
        return itir.gt4py.cuda if settings.gpu else itir.gt4py.cpu
    device = model_backends.GPU if settings.gpu else model_backends.CPU
    wish = {"backend_factory": PEERS[name], "device": device}
    return model_options.customize_backend(program, wish)


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Workload(Inputs):
    """Arguments that cover a whole mesh, in fields without halos."""

    tables: dict[str, mesh.Table]
    xp: Any

    def _size(self, dimension: str) -> int:
        if dimension in self.tables:
            return int(self.tables[dimension].shape[1])
        return LEVELS + 1 if dimension == "K" else len(self.tables[_ROWS[dimension]])

    def _integer(self, name: str) -> int:
        location, levels = PROGRAMS[self.program.name]
        ends = {
            "horizontal_end": self._size(location),
            "end_cell.*": self._size("Cell"),
            "end_edge.*": self._size("Edge"),
            "vertical_end.*|surface_level": levels,
        }
        return rule(ends | INTEGERS, name)

    def _field(self, name: str, spec: Any, random: np.random.Generator, allocator: Any) -> Any:
        random = self.xp.random.default_rng(int(random.integers(1 << 31)))
        shape = tuple(self._size(dim.value) for dim in spec.dims)
        dtype = np.dtype(str(spec.dtype))
        if dtype.kind == "f":
            # Winds keep one sign: a real flow is smooth, so the branches on it are predictable.
            data: Any = np.abs(random.uniform(*rule(FLOATS, name), shape))
        elif dtype.kind == "i":
            data = random.integers(*rule(INTEGER_FIELDS, name), shape)
            data[..., :3] = data[..., -3:] = 0  # no vertical offset leaves the column
        else:
            data = random.random(shape) < 0.9
        return gtx.as_field(spec.dims, data.astype(dtype), allocator=allocator)


_ROWS = {"Cell": "C2E", "Edge": "E2V", "Vertex": "V2E"}
