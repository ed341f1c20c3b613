"""Seeded arguments for any program of ICON4Py, chosen from its parameters' names and types."""

import dataclasses
import pkgutil
import re
import zlib
from collections.abc import Iterator
from typing import Any

import gt4py.next as gtx
import numpy as np
from gt4py.next.ffront import program_ast
from gt4py.next.ffront.decorator import Program
from gt4py.next.type_system import type_info
from gt4py.next.type_system import type_specifications as ts
from numpy.typing import NDArray

import mesh

LEVELS = 10
# Fields reach this far beyond the levels that are computed, so that every vertical shift fits.
HALO = 5

_TABLES = mesh.tables(missing=False)
SIZES = {"Cell": len(_TABLES["C2E"]), "Edge": len(_TABLES["E2V"]), "Vertex": len(_TABLES["V2E"])}
SIZES |= {name: table.shape[1] for name, table in _TABLES.items()}

# The first pattern that matches all of a parameter's name gives its value or its range.
INTEGERS = {
    "vertical_start.*|model_top|slev|nshift|iadv_slev_jt|edges_start|cells_start": 0,
    "vertical_end.*|surface_level|nlev|model_num_levels|elevp1": LEVELS,
    "ground_level|elev": LEVELS - 1,
    "nflatlev|flat_level_index_plus1|igradp_method|ivadv_tracer|lo_bound": 3,
    "nflat_gradp|end_index_of_damping_layer|nrdmax|hi_bound|nudge_?zone_width|grf_.*": 5,
    "divdamp_order": 24,
    "divdamp_type": 32,
    "rayleigh_type|type_shear|snow_intercept_option|start_.*(level|lvl|nudg).*|interior_idx": 2,
    ".*": 1,
}
INTEGER_FIELDS = {".*offset": (-1, 2), ".*refin_ctrl|.*lev|k|flat_idx_max": (0, 9), ".*": (0, 2)}
FLOATS = {
    "t|te|temperature|tave|t_in": (235.0, 295.0),
    "p|pressure": (4e4, 1e5),
    "dz": (50.0, 400.0),
    "q[vcrisg]e?|q_in|qliq|qice|qvsi": (0.0, 2e-3),
    "dv[sw].*": (-1e-3, 1e-3),
    "h_scal_bg|t0sl_bg": (200.0, 300.0),
    "thresh_tdiff": (2e3, 3e3),
    "smallest_vpfloat": (-9.0, -8.0),
    "nc|qnc": (50.0, 150.0),
    "(p_)?(vn|vt)|w|.*mass_fl(x|ux)?_.*|p_mflx.*|tangent_orientation": (-1.0, 1.0),
    ".*": (0.5, 1.5),
}


@dataclasses.dataclass(frozen=True)
class Outline:
    """What a program's arguments depend on. Unlike the program, it can be pickled.

    Attributes:
        written_along: The first dimension of each output.
        written_whole: The outputs of the calls that state no domain.
    """

    name: str
    parameters: dict[str, ts.TypeSpec]
    written_along: set[str]
    written_whole: set[str]

    @classmethod
    def of(cls, program: Program) -> "Outline":
        node: Any = program.past_stage.past_node
        outputs = [call.kwargs["out"].type for call in node.body]
        fields: Any = [field for out in outputs for field in type_info.primitive_constituents(out)]
        whole = [call.kwargs["out"] for call in node.body if "domain" not in call.kwargs]
        return cls(
            program.__name__,
            {str(parameter.id): parameter.type for parameter in node.params},
            {field.dims[0].value for field in fields},
            {str(n.id) for out in whole for n in out.walk_values().if_isinstance(program_ast.Name)},
        )


@dataclasses.dataclass(frozen=True)
class Inputs:
    """One set of arguments, which can be made again for each backend.

    Attributes:
        flags: The value of every switch.
        ghost: Scales the floats at the mesh's ghosts, and at index -1 just outside each field.
    """

    program: Outline
    flags: bool
    ghost: float = 1.0

    def make(self, allocator: Any = None) -> dict[str, Any]:
        """The arguments by name."""
        parameters = self.program.parameters.items()
        return {name: self._value(name, spec, allocator, 0) for name, spec in parameters}

    def _value(self, name: str, spec: Any, allocator: Any, member: int) -> Any:
        if isinstance(spec, ts.TupleType | ts.NamedCollectionType):
            members = [self._value(name, t, allocator, i) for i, t in enumerate(spec.types)]
            if isinstance(spec, ts.TupleType):
                return tuple(members)
            return pkgutil.resolve_name(spec.original_python_type)(*members)
        random = np.random.default_rng([zlib.crc32(name.encode()), member])
        if isinstance(spec, ts.FieldType):
            return self._field(name, spec, random, allocator)
        dtype = np.dtype(str(spec))
        if dtype.kind == "b":
            return self.flags != name.startswith("skip")
        is_float = dtype.kind == "f"
        return dtype.type(random.uniform(*rule(FLOATS, name)) if is_float else self._integer(name))

    def _integer(self, name: str) -> int:
        for location in ("Cell", "Edge"):
            if re.match(f"end_{location}|{location}s_end", name, re.IGNORECASE):
                return SIZES[location] - 1
        if name.startswith("horizontal_end") or name == "halo_idx":
            return min(SIZES[name] for name in self.program.written_along & SIZES.keys()) - 1
        return rule(INTEGERS, name)

    def _field(self, name: str, spec: Any, random: np.random.Generator, allocator: Any) -> Any:
        halo = 0 if name in self.program.written_whole else HALO
        ranges = {dim: (0, SIZES.get(dim.value, 0)) for dim in spec.dims}
        ranges |= {dim: (-halo, LEVELS + halo) for dim in spec.dims if dim.value not in SIZES}
        domain = gtx.domain(ranges)
        dtype = np.dtype(str(spec.dtype))
        if dtype.kind == "f":
            data: Any = random.uniform(*rule(FLOATS, name), domain.shape)
        elif dtype.kind == "i":
            data = random.integers(*rule(INTEGER_FIELDS, name), domain.shape)
            if name.endswith("offset"):
                data[..., :HALO] = data[..., -HALO:] = 0
        else:
            data = random.random(domain.shape) < 0.7
        first = spec.dims[0]
        if first.kind == gtx.DimensionKind.HORIZONTAL:
            data[-1] = data[-1] * self.ghost if dtype.kind == "f" else data[-1]
            data = np.concatenate([data[-1:], data])
            ranges[first] = (-1, SIZES[first.value])
        return gtx.as_field(gtx.domain(ranges), data.astype(dtype), allocator=allocator)[domain]


def arrays(value: Any, name: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """The array of each field among the arguments, by name."""
    if hasattr(value, "ndarray"):
        yield name, value.ndarray
    elif isinstance(value, dict | tuple):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from arrays(member, f"{name}.{key}" if name else str(key))


def rule[T](rules: dict[str, T], name: str) -> T:
    """The value of the first pattern that matches all of a name."""
    return next(value for pattern, value in rules.items() if re.fullmatch(pattern, name))
