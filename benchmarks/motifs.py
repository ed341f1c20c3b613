"""Kinds of stencil that GTScript models are made of."""

# mypy: ignore-errors

import os

import numpy as np
from gt4py.cartesian.gtscript import (
    BACKWARD,
    FORWARD,
    IJ,
    IJK,
    PARALLEL,
    Field,
    I,
    computation,
    function,
    horizontal,
    interval,
    region,
)

Float = np.float32 if os.environ["FLOAT_PRECISION"] == "single" else np.float64
SPECIES = 8
Species = Field[IJK, (Float, (SPECIES,))]


@function
def downhill(flux, slope):
    return flux if flux * slope <= 0.0 else 0.0


def limited_diffusion(tracer: Field[Float], coefficient: Field[Float], out: Field[Float]):
    """Fourth-order horizontal diffusion, without the fluxes that would steepen a slope."""
    with computation(PARALLEL), interval(...):
        along_i = tracer[-1, 0, 0] + tracer[1, 0, 0]
        along_j = tracer[0, -1, 0] + tracer[0, 1, 0]
        bump = 4.0 * tracer - along_i - along_j
        flux_i = downhill(bump - bump[-1, 0, 0], tracer - tracer[-1, 0, 0])
        flux_j = downhill(bump - bump[0, -1, 0], tracer - tracer[0, -1, 0])
        out = tracer + coefficient * ((flux_i - flux_i[1, 0, 0]) + (flux_j - flux_j[0, 1, 0]))  # noqa: F841


def implicit_solve(tracer: Field[Float], coefficient: Field[Float], out: Field[Float]):
    """Backward Euler for vertical diffusion. Level k's coefficient is that of its upper face."""
    with computation(FORWARD):
        with interval(0, 1):
            scale = 1.0 / (1.0 + coefficient[0, 0, 1])
            gain = scale * coefficient[0, 0, 1]
            guess = scale * tracer
        with interval(1, -1):
            scale = 1.0 / (1.0 + coefficient * (1.0 - gain[0, 0, -1]) + coefficient[0, 0, 1])
            gain = scale * coefficient[0, 0, 1]
            guess = scale * (tracer + coefficient * guess[0, 0, -1])
        with interval(-1, None):
            scale = 1.0 / (1.0 + coefficient * (1.0 - gain[0, 0, -1]))
            out = scale * (tracer + coefficient * guess[0, 0, -1])
    with computation(BACKWARD), interval(0, -1):
        out = guess + gain * out[0, 0, 1]


def remap(
    tracer: Field[Float],
    old_depth: Field[Float],
    new_depth: Field[Float],
    lag: Field[IJ, np.int32],
    out: Field[Float],
):
    """Linear interpolation to new levels. Each search starts where the one above it ended."""
    with computation(FORWARD):
        with interval(0, 1):
            lag = 0
            out = tracer
        with interval(1, -1):
            lag = lag - 1
            while new_depth > old_depth[0, 0, lag + 1]:
                lag = lag + 1
            above = new_depth - old_depth[0, 0, lag]
            below = old_depth[0, 0, lag + 1] - new_depth
            out = (below * tracer[0, 0, lag] + above * tracer[0, 0, lag + 1]) / (above + below)  # noqa: F841


def edge_values(tracer: Field[Float], coefficient: Field[Float], out: Field[Float]):
    """A flux along I from interpolated values, with one-sided formulas at the two ends."""
    with computation(PARALLEL), interval(...):
        face = (7.0 * (tracer[-1, 0, 0] + tracer) - (tracer[-2, 0, 0] + tracer[1, 0, 0])) / 12.0
        with horizontal(region[I[0], :]):
            face = (tracer * coefficient[1, 0, 0] - tracer[1, 0, 0] * coefficient) / coefficient
        with horizontal(region[I[0] + 1, :], region[I[-1], :]):
            face = (tracer[-1, 0, 0] * coefficient + tracer) / (1.0 + coefficient)
        with horizontal(region[I[-1] + 1, :]):
            face = (3.0 * tracer[-1, 0, 0] - tracer[-2, 0, 0]) / (2.0 * coefficient[-1, 0, 0])
        left, right = face - tracer, face[1, 0, 0] - tracer
        if left * right < 0.0:
            out = tracer + (1.0 - coefficient) * (right - coefficient * (left + right))
        else:
            out = tracer  # noqa: F841


def sediment(tracer: Field[Float], coefficient: Field[Float], out: Field[Float]):
    """Each level's content falls its own distance, and leaves a share on each level passed."""
    with computation(PARALLEL), interval(...):
        out = 0.0
    with computation(FORWARD), interval(0, -8):
        falling, distance, passed = tracer, 6.0 * (coefficient - 0.6), 0
        while passed < distance:
            out[0, 0, passed] = out[0, 0, passed] + 0.25 * falling
            falling = 0.75 * falling
            passed = passed + 1
        out[0, 0, passed] = out[0, 0, passed] + falling


def sort_columns(tracer: Field[Float], old_depth: Field[Float], out: Field[Float]):
    """Insertion sort of a profile that is out of order only here and there."""
    with computation(FORWARD):
        with interval(0, 1):
            out = -1.0
        with interval(1, None):
            value, place = old_depth + 8.0 * tracer, 0
            while out[0, 0, place - 1] > value:
                out[0, 0, place] = out[0, 0, place - 1]
                place = place - 1
            out[0, 0, place] = value


def scale_species(species: Species, coefficient: Field[Float], scaled: Species):
    """A loop over the components of a data dimension."""
    with computation(PARALLEL), interval(...):
        index = 0
        while index < SPECIES:
            scaled[0, 0, 0][index] = coefficient * species[0, 0, 0][index]
            index = index + 1
