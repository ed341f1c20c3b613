"""Vertical transport on layers that move with the flow, and are then mapped back to a fixed grid.

An array of edges has one level more than one of layers. Layer k lies between edges k and k + 1.
"""

# ruff: noqa: F821


@function
def thickness(edge):
    return edge[K + 1] - edge


@function
def gentler(a, b):
    """The smaller of two slopes, or none at a peak."""
    if a * b <= 0.0:
        return 0.0
    return a if abs(a) < abs(b) else b


@stencil
def slopes(density, edge):
    """A slope for each layer that makes no new extremes."""
    middle = edge + 0.5 * thickness(edge)
    gradient = (density[K + 1] - density) / (middle[K + 1] - middle)
    slope = 0.0
    with interval(1, -1):
        slope = gentler(gradient[K - 1], gradient)
    return slope


@function
def mass_between(start, stop, density, slope, edge, layer: Axis):
    """The mass in a part of the layer at a given offset."""
    from_middle = 0.5 * (start + stop - edge[layer] - edge[layer + 1])
    return (stop - start) * (density[layer] + slope[layer] * from_middle)


@stencil(while_limit=1000)
def remap(density, source, target):
    """The density on the layers `target`, whose first and last edges are those of `source`."""
    slope = slopes(density, source)
    # How many levels ahead the source layer is in which the current target layer starts.
    ahead: Field[IJ, int32] = 0
    with computation(FORWARD), interval(...):
        start, mass = target, 0.0
        while source[K + ahead + 1] < target[K + 1]:
            mass += mass_between(start, source[K + ahead + 1], density, slope, source, K + ahead)
            start = source[K + ahead + 1]
            ahead += 1
        mass += mass_between(start, target[K + 1], density, slope, source, K + ahead)
        remapped = mass / thickness(target)
        ahead -= 1
    return remapped


@stencil
def transport(density, grid, displacement):
    """Moves the edges, each layer keeping its mass, and returns to the grid."""
    moved = grid + displacement
    return remap(density * thickness(grid) / thickness(moved), moved, grid)
