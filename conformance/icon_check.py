"""The verdict on one program of ICON4Py."""

import itertools
from collections.abc import Sequence

import numpy as np
from gt4py.next.errors import DSLError

import icon_peers
import itir.gt4py
from icon_arguments import arrays
from icon_subject import Arrays, Subject

__all__ = ["COUNTS", "FAILS", "MESHES", "Arrays", "check", "differing"]

COUNTS = "counts"
IDLE = "agrees, but its outputs are unchanged or not finite"
NO_PEER = "agrees with our interpreter alone"
REFUSED = "GT4Py's frontend refuses it"
FAILS = "FAILS"

MESHES = {False: "on the complete mesh", True: "with missing neighbours"}


def check(subject: Subject, backend: str, peers: Sequence[str]) -> tuple[str, str]:
    """A verdict, with the peer that agreed or else with what is wrong."""
    try:
        ours = {missing: subject.run(itir.gt4py.interpreter, missing) for missing in MESHES}
        for static, missing in itertools.product((False, True), MESHES):
            results = subject.run(getattr(itir.gt4py, backend), missing, static=static)
            if wrong := differing(results, ours[missing], subject.tolerance):
                how = f"{'static' if static else 'run-time'} arguments {MESHES[missing]}"
                return FAILS, f"{wrong} for {how}: {backend} differs from the interpreter"
    except itir.Error as error:
        return FAILS, str(error)
    except DSLError as error:
        return REFUSED, error.message.partition("\n")[0]

    verdict, reasons = NO_PEER, []
    for peer in peers:
        answers = icon_peers.answers(subject, peer)
        if isinstance(answers, str):
            reasons.append(answers)
            continue
        verdict, detail = _compare(subject, ours, answers, peer)
        if verdict != FAILS:
            return verdict, detail
        reasons.append(detail)
    return verdict, "; ".join(reasons)


def _compare(
    subject: Subject, ours: dict[bool, Arrays], answers: icon_peers.Answers, peer: str
) -> tuple[str, str]:
    verdict = COUNTS, peer
    for missing, where in MESHES.items():
        before, after, theirs = dict(arrays(subject.inputs(missing).make())), {}, {}
        for name, data in ours[missing].items():
            answer = answers[missing][name]
            before[name], after[name] = before[name][answer.sure], data[answer.sure]
            theirs[name] = answer.values[answer.sure]
        if wrong := differing(after, theirs, subject.tolerance):
            return FAILS, f"{wrong} {where}: we differ from {peer}"
        changed = np.concatenate([data[data != before[name]] for name, data in after.items()])
        if changed.size == 0 or np.isfinite(changed).mean() < 0.9:
            verdict = IDLE, where
    return verdict


def differing(results: Arrays, reference: Arrays, tolerance: float) -> str:
    """The names of the arrays that differ. The tolerance is relative, also to a typical value."""

    def is_close(name: str) -> bool:
        if np.array_equal(results[name], reference[name]):
            return True
        wanted = reference[name].astype(np.float64)
        sizes = np.abs(wanted[np.isfinite(wanted) & (wanted != 0)])
        scale = np.median(sizes) if sizes.size else 0.0
        return np.allclose(results[name], wanted, tolerance, tolerance * scale, equal_nan=True)

    return ", ".join(name for name in reference if not is_close(name))
