"""Small stencils of both frontends, from which models make long chains."""

# mypy: ignore-errors

import gt4py.next as gtx
import numpy as np
from gt4py.cartesian.gtscript import FORWARD, PARALLEL, Field, computation, interval
from gt4py.next import neighbor_sum

Real = Field[np.float64]


def diffuse(a: Real, rate: Real, out: Real):
    with computation(PARALLEL), interval(...):
        out = a + rate * (a[1, 0, 0] + a[-1, 0, 0] + a[0, 1, 0] + a[0, -1, 0] - 4.0 * a)  # noqa: F841


def relax(a: Real, rate: Real, out: Real):
    with computation(PARALLEL), interval(...):
        out = out + rate * (a - out)


def drain(a: Real, rate: Real, out: Real):
    with computation(FORWARD):
        with interval(0, 1):
            out = a
        with interval(1, None):
            out = a + rate * (out[0, 0, -1] - a)


I, J, Cell, Edge = map(gtx.Dimension, ["I", "J", "Cell", "Edge"])  # noqa: E741
K = gtx.Dimension("K", gtx.DimensionKind.VERTICAL)
C2EDim, E2CDim = (gtx.Dimension(name, gtx.DimensionKind.LOCAL) for name in ("C2E", "E2C"))
C2E = gtx.FieldOffset("C2E", source=Edge, target=(Cell, C2EDim))
E2C = gtx.FieldOffset("E2C", source=Cell, target=(Edge, E2CDim))
Box = gtx.Field[gtx.Dims[I, J, K], float]
Cells, Edges = gtx.Field[gtx.Dims[Cell, K], float], gtx.Field[gtx.Dims[Edge, K], float]


@gtx.field_operator
def spread(a: Box, rate: Box) -> Box:
    return a + rate * (a(I + 1) + a(I - 1) + a(J + 1) + a(J - 1) - 4.0 * a)


@gtx.field_operator
def gradient(a: Cells, rate: Edges) -> Edges:
    return rate * (a(E2C[1]) - a(E2C[0]))


@gtx.field_operator
def converge(a: Cells, flux: Edges) -> Cells:
    return a - neighbor_sum(flux(C2E), axis=C2EDim)
