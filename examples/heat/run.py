"""Warms a plate with three holes, and draws its temperature.

python examples/heat/run.py [PICTURE.png]
"""

import struct
import sys
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import itir

WIDTH, HEIGHT, STEPS = 120, 60, 12_000
# The centre and the radius of each.
HOLES = [(22, 18, 10), (40, 44, 11), (70, 26, 13)]
# From cold to hot.
COLOURS = np.array([(20, 20, 70), (120, 30, 110), (225, 85, 50), (250, 200, 60), (255, 255, 220)])


def png(pixels: NDArray[np.uint8]) -> bytes:
    """An image from rows of red, green and blue."""

    def chunk(data: bytes) -> bytes:
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = struct.pack(">II5B", pixels.shape[1], pixels.shape[0], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels), 9)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + header) + chunk(b"IDAT" + rows) + chunk(b"IEND")


model = itir.load(Path(__file__).with_name("model.py"))

i, j = np.indices((WIDTH, HEIGHT))
solid = np.all([np.hypot(i - x, j - y) > radius for x, y, radius in HOLES], axis=0)
conductivity = solid.astype(float)
heat, spare = np.zeros((WIDTH, HEIGHT, 1), order="F"), np.zeros((WIDTH, HEIGHT, 1), order="F")
for _ in range(STEPS // 2):
    heat, spare = model.two_steps(heat, conductivity, out=spare), heat

# Twenty bands show the isotherms.
bands = np.floor(heat[..., 0] * 20) / 20
image = np.dstack([np.interp(bands, np.linspace(0, 1, len(COLOURS)), c) for c in COLOURS.T])
image[~solid] = 128
picture = Path(sys.argv[1] if len(sys.argv) > 1 else "heat.png")
picture.write_bytes(png(image.swapaxes(0, 1).repeat(4, axis=0).repeat(4, axis=1).astype(np.uint8)))
print(f"After {STEPS} steps the mean temperature is {heat[solid].mean():.4f}; see {picture}")
