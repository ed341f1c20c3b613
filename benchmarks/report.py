"""Results as Markdown, and their place in docs/performance.md."""

import dataclasses
import math
import re
import statistics
from collections.abc import Callable, Iterable, Sequence

import chart
from machine import Machine
from settings import ROOT

OURS, JIT = "itir", "JIT"
TIERS = {JIT: "jit", OURS: "cpp"}
PAGE = ROOT / "docs" / "performance.md"


@dataclasses.dataclass(frozen=True)
class Timing:
    """Seconds from GT4Py's frontend to the first result with a cold cache, and for a later call."""

    compile: float
    run: float


# A peer that cannot run the program.
FAILED = Timing(math.nan, math.nan)


@dataclasses.dataclass(frozen=True)
class Result:
    """One program. `wrong` names the fields in which we differ, by peer."""

    name: str
    argument_bytes: int
    timings: dict[str, Timing]
    wrong: dict[str, str]

    def gain(self, measure: Callable[[Timing], float], tier: str) -> float:
        """How many times as fast as the best peer a tier is."""
        peers = [t for name, t in self.timings.items() if name not in TIERS and t is not FAILED]
        return min(map(measure, peers), default=math.nan) / measure(self.timings[tier])

    def unopposed(self) -> bool:
        """Whether there were peers and all failed, so that nothing checks our fields."""
        return {t is FAILED for name, t in self.timings.items() if name not in TIERS} == {True}

    def __str__(self) -> str:
        times = [
            f"{backend} {number(timing.compile)} s, {number(1e3 * timing.run)} ms"
            for backend, timing in self.timings.items()
        ]
        return f"{self.name}: {'; '.join(times)}"


@dataclasses.dataclass(frozen=True)
class Section:
    """What a suite has to show."""

    text: str
    svg: str | None = None
    agrees: bool = True


def comparison(results: Sequence[Result], host: Machine) -> Section:
    """The table and the chart of a side-by-side run."""
    backends = list(results[0].timings)
    floors = [1e3 * result.argument_bytes / host.bytes_per_second for result in results]
    columns = {"Program": [f"`{result.name}`" for result in results]}
    panels, sentences = [], []
    measures: dict[str, Callable[[Timing], float]] = {
        "Compile, s": lambda timing: timing.compile,
        "Run, ms": lambda timing: 1e3 * timing.run,
    }
    for title, measure in measures.items():
        series = {name: [measure(result.timings[name]) for result in results] for name in backends}
        verb, unit = title.lower().split(", ")
        columns |= {f"{name} {verb}, {unit}": [*map(number, series[name])] for name in backends}
        panels.append(chart.Panel(title, series, floors if verb == "run" else ()))
        for tier in TIERS if len(backends) > len(TIERS) else ():
            gains = [result.gain(measure, tier) for result in results]
            columns[f"{tier} gain, {verb}"] = [f"**{number(gain)}**" for gain in gains]
            gains = [gain for gain in gains if not math.isnan(gain)] or gains
            mean, least = number(statistics.geometric_mean(gains)), number(min(gains))
            sentences.append(f"to {verb} under `{TIERS[tier]}`, {mean} ({least})")
    columns["Memory floor, ms"] = [*map(number, floors)]

    paragraphs = [table(columns, zip(*columns.values(), strict=True))]
    wrong = [
        f"**`{result.name}` differs from {peer} in {fields}.**"
        for result in results
        for peer, fields in result.wrong.items()
    ]
    wrong += [f"**No peer ran `{result.name}`.**" for result in results if result.unopposed()]
    if sentences:
        verdict = " ".join(wrong) or "No field differs."
        lead = "Gain over each program's best peer, in the geometric mean and at worst"
        paragraphs.append(f"{lead}: {'; '.join(sentences)}. {verdict}")
    svg = chart.draw([result.name for result in results], panels)
    return Section("\n\n".join(paragraphs), svg, not wrong)


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """The first column holds names, and the others numbers."""
    header = list(header)
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])


def number(value: float) -> str:
    """About three digits, and no exponent."""
    return "fails" if math.isnan(value) else f"{value:,.{(value < 10) + (value < 100)}f}"


def publish(section: Section, command: str, host: Machine) -> None:
    """Replaces the part of the page that this command made, or else adds one at the end.

    Only a suite's run with the default settings gets a chart.
    """
    parts = [section.text, f"`python benchmarks/run.py {command}`: {host}"]
    if section.svg and " " not in command:
        picture = PAGE.with_name(f"performance-{command}.svg")
        picture.write_text(section.svg)
        parts.insert(0, f"![Compile and run times of each backend]({picture.name})")
    start, end = f"<!-- {command.replace('--', '')} -->", "<!-- end -->"
    block = "\n\n".join([start, *parts, end])
    place = re.compile(f"{re.escape(start)}.*?{end}", re.DOTALL)
    page, found = place.subn(lambda _: block, PAGE.read_text())
    PAGE.write_text(page if found else f"{page}\n{block}\n")
