"""Shakes a band of tracer up and down in each column, and prints how much mass is left.

python examples/remapping/run.py
"""

from pathlib import Path

import numpy as np

import itir

COLUMNS, LAYERS, STEPS = (8, 6), 40, 60

model = itir.load(Path(__file__).with_name("model.py"))

grid = np.linspace(0.0, 1.0, LAYERS + 1) ** 1.3
depth = np.diff(grid)
density = np.tile(np.exp(-(((grid[1:] - 0.4) / 0.1) ** 2)), (*COLUMNS, 1))
# The top and the bottom stay in place. In between, edges move by up to four layers.
swing = np.random.default_rng(0).uniform(0.1, 0.5, (*COLUMNS, 1)) * grid * (1.0 - grid)

initial = density @ depth
for step in range(1, STEPS + 1):
    density = model.transport(density, grid, swing * np.cos(0.9 * step))
    if step % 10 == 0:
        drift = np.abs(density @ depth / initial - 1.0).max()
        print(f"step {step}: peak {density.max():.3f}, largest change of mass {drift:.1e}")
