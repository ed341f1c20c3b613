"""Heat flows through a plate from a hot wall to a cold one. Its other two sides are insulated."""

# ruff: noqa: F821

# A time step over the square of the spacing. It is stable for conductivities up to 1.
RATE = 0.2


@function
def inflow(heat, conductivity, axis: Axis):
    """What a cell gains through its two faces along an axis."""
    flux = min(conductivity, conductivity[axis + 1]) * (heat[axis + 1] - heat)
    return flux - flux[axis - 1]


@fencil
def step(old: InField, conductivity: InField, new: OutField):
    with horizontal_region[1:-1, 1:-1]:
        new = old + RATE * (inflow(old, conductivity, I) + inflow(old, conductivity, J))
    with horizontal_region[1:-1, 0]:
        new = new[J + 1]
    with horizontal_region[1:-1, -1]:
        new = new[J - 1]
    with horizontal_region[0, :]:
        new = 1.0
    with horizontal_region[-1, :]:
        new = 0.0


@stencil
def two_steps(old, conductivity):
    """A fencil that is called for its output is fused, so it composes, walls and all."""
    return step(step(old, conductivity), conductivity)
