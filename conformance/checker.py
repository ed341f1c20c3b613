"""Runs `itir-check` on texts, for the commands that compare its types with GT4Py's."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any


def add_option(parser: argparse.ArgumentParser) -> None:
    built = Path(__file__).parents[1] / "target" / "release" / "itir-check"
    parser.add_argument("--itir-check", type=Path, default=built, help="default: %(default)s")


def check(itir_check: Path, texts: Sequence[str], *options: str) -> list[dict[str, Any]]:
    """What `itir-check --format json` says of each text."""
    with tempfile.TemporaryDirectory() as folder:
        names = [f"{index}.itir" for index in range(len(texts))]
        for name, text in zip(names, texts, strict=True):
            Path(folder, name).write_text(text, encoding="utf-8")
        command = [str(itir_check.resolve()), "--format", "json", *options, *names]
        run = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    if run.returncode > 1 or run.returncode < 0:
        raise SystemExit(f"itir-check failed with status {run.returncode}: {run.stderr}")
    return [json.loads(line) for line in run.stdout.splitlines()]
