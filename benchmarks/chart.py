"""A dot plot as SVG: a row for each program, and panels with logarithmic axes."""

import dataclasses
import html
import math
from collections.abc import Iterator, Sequence

COLOURS = ("#e69f00", "#d55e00", "#0072b2", "#009e73", "#7f7f7f")
ROW, TOP, PANEL, GAP, CHARACTER = 22, 56, 300, 36, 7


@dataclasses.dataclass(frozen=True)
class Panel:
    """A value in each row for each backend, and the rows' memory floors if they have any."""

    title: str
    series: dict[str, list[float]]
    floors: Sequence[float]


def draw(names: Sequence[str], panels: Sequence[Panel]) -> str:
    left = CHARACTER * max(map(len, names)) + GAP
    width, height = left + len(panels) * (PANEL + GAP), TOP + ROW * (len(names) + 1)
    parts = [f'<rect width="{width}" height="{height}" fill="white"/>']
    for row, name in enumerate(names):
        y = _middle(row)
        parts.append(_text(left - GAP / 2, y + 4, name, "end"))
        parts.append(f'<path d="M{left} {y}H{width - GAP}" stroke="#eee"/>')
    for index, panel in enumerate(panels):
        parts += _panel(panel, left + index * (PANEL + GAP), len(names))
    x = left
    for name, colour in zip(panels[0].series, COLOURS, strict=False):
        parts += [_dot(x, 14, colour), _text(x + 10, 18, name, "start")]
        x += CHARACTER * len(name) + GAP
    parts += [_floor(x, 14), _text(x + 10, 18, "memory floor", "start")]
    head = f'width="{width}" height="{height}" font-family="monospace" font-size="11.5"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {head}>', *parts, "</svg>\n"])


def _panel(panel: Panel, left: int, rows: int) -> Iterator[str]:
    every = [value for each in [*panel.series.values(), panel.floors] for value in each]
    powers = [math.log10(value) for value in every if not math.isnan(value)]
    low, high = math.floor(min(powers)), math.floor(max(powers)) + 1

    def place(value: float) -> float:
        return round(left + PANEL * (math.log10(value) - low) / (high - low), 1)

    yield _text(left + PANEL / 2, TOP - 10, panel.title, "middle")
    for tick in (10.0**power for power in range(low, high + 1)):
        yield f'<path d="M{place(tick)} {TOP}v{ROW * rows}" stroke="#ccc"/>'
        yield _text(place(tick), TOP + ROW * rows + 14, f"{tick:g}", "middle")
    yield from (_floor(place(floor), _middle(row)) for row, floor in enumerate(panel.floors))
    for values, colour in zip(panel.series.values(), COLOURS, strict=False):
        rows_with = ((row, value) for row, value in enumerate(values) if not math.isnan(value))
        yield from (_dot(place(value), _middle(row), colour) for row, value in rows_with)


def _middle(row: int) -> int:
    return TOP + ROW * row + ROW // 2


def _dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x}" cy="{y}" r="5" fill="{colour}" fill-opacity="0.85"/>'


def _floor(x: float, y: float) -> str:
    return f'<path d="M{x} {y - 7}v14" stroke="black" stroke-width="2"/>'


def _text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{html.escape(words)}</text>'
