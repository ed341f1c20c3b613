"""The verdict on one program of ICON4Py."""

import dataclasses
import hashlib
import importlib.metadata
import itertools
from pathlib import Path
from typing import Any

import numpy as np
from gt4py.next.ffront.decorator import Program
from numpy.typing import NDArray

import icon_peers
import icon_programs
import itir.gt4py
import mesh
from icon_arguments import Inputs, arrays

Arrays = dict[str, NDArray[Any]]

COUNTS = "counts"
IDLE = "agrees, but its outputs are unchanged or not finite"
NO_PEER = "agrees with our interpreter alone"
FAILS = "FAILS"

# A program's switches are on for the first and off for the second.
MESHES = {False: "on the complete mesh", True: "with missing neighbours"}


def check(program: Program, work: Path, *, gtfn: bool) -> tuple[str, str]:
    """A verdict, with the peer that agreed or else with what is wrong."""
    text = itir.gt4py.to_text(program, icon_programs.offset_provider(missing=True))
    tolerance = 1e-4 if "float32" in text else 1e-10
    interpreter, cpu = _sharing_frontend(itir.gt4py.interpreter, itir.gt4py.cpu)
    try:
        ours = {missing: _run(program, interpreter, missing) for missing in MESHES}
        for missing, static in itertools.product(MESHES, (False, True)):
            compiled = _run(program, cpu, missing, static=static)
            if wrong := differing(compiled, ours[missing], tolerance):
                how = f"{'static' if static else 'run-time'} arguments {MESHES[missing]}"
                return FAILS, f"{wrong} for {how}: compiled code differs from the interpreter"
    except itir.Error as error:
        return FAILS, str(error)

    verdict = NO_PEER, "no peer ran it"
    key = _key(program, text)
    for peer in icon_peers.BACKENDS:
        path = work / "references" / f"{peer}-{key}.npz"
        if peer == "gtfn" and not (gtfn or path.exists()):
            break
        if reference := icon_peers.reference(program, peer, path):
            verdict = _compare(program, ours, reference, peer, tolerance)
            if verdict[0] != FAILS:
                break
    return verdict


def _sharing_frontend(*backends: Any) -> list[Any]:
    """The backends for one program, which GT4Py then lowers once for each set of static values."""
    transforms = backends[0].transforms
    lowered: dict[str, Any] = {}

    def lower(inp: Any) -> Any:
        key = repr(inp.args.argument_descriptor_contexts)
        first = lowered[key] = lowered.get(key) or transforms.past_to_itir(inp)
        args = dataclasses.replace(first.args, offset_provider=inp.args.offset_provider)
        return dataclasses.replace(first, args=args)

    shared = dataclasses.replace(transforms, past_to_itir=lower)
    return [dataclasses.replace(backend, transforms=shared) for backend in backends]


def _run(program: Program, backend: Any, missing: bool, *, static: bool = False) -> Arrays:
    arguments = Inputs(program, not missing).make(backend)
    provider = icon_programs.offset_provider(missing=missing, allocator=backend)
    program = program.with_backend(backend)
    if static:
        fixed: dict[str, Any] = {
            k: [v] for k, v in arguments.items() if isinstance(v, bool | np.integer)
        }
        program.compile(offset_provider=provider, **fixed)
    program(**arguments, offset_provider=provider)
    return dict(arrays(arguments))


def _compare(
    program: Program,
    ours: dict[bool, Arrays],
    reference: icon_peers.Reference,
    peer: str,
    tolerance: float,
) -> tuple[str, str]:
    verdict = COUNTS, peer
    for missing, where in MESHES.items():
        before, after, theirs = dict(arrays(Inputs(program, not missing).make())), {}, {}
        for name, data in ours[missing].items():
            sure = reference.sure(missing, name)
            before[name], after[name] = before[name][sure], data[sure]
            theirs[name] = reference.values(missing, name)[sure]
        if wrong := differing(after, theirs, tolerance):
            return FAILS, f"{wrong} {where}: we differ from {peer}"
        changed = np.concatenate([data[data != before[name]] for name, data in after.items()])
        if changed.size == 0 or np.isfinite(changed).mean() < 0.9:
            verdict = IDLE, where
    return verdict


def _key(program: Program, text: str) -> str:
    """Covers all that a peer's results depend on."""
    arguments = Inputs(program, flags=True).make()
    scalars = [value for value in arguments.values() if np.isscalar(value)]
    key = hashlib.sha256(f"{importlib.metadata.version('gt4py')} {text} {scalars}".encode())
    for _, data in [*arrays(arguments), *mesh.tables(missing=True).items()]:
        key.update(data.tobytes())
    return key.hexdigest()[:32]


def differing(results: Arrays, reference: Arrays, tolerance: float) -> str:
    """The names of the arrays that differ. The tolerance is relative, also to a typical value."""

    def is_close(name: str) -> bool:
        wanted = reference[name].astype(np.float64)
        sizes = np.abs(wanted[np.isfinite(wanted) & (wanted != 0)])
        scale = np.median(sizes) if sizes.size else 0.0
        return np.allclose(results[name], wanted, tolerance, tolerance * scale, equal_nan=True)

    return ", ".join(name for name in reference if not is_close(name))
