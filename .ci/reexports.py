"""Copies into each crate's rustdoc JSON the items that it re-exports from our other crates.

`cargo-semver-checks` reads one crate at a time, so it would take `itir_lowering::routine`, which is
the crate `itir_routine`, for a module that has been removed.
"""

import json
import sys
from pathlib import Path
from typing import Any

Crate = dict[str, Any]


def renumbered(value: Any, by: int, key: str = "") -> Any:
    """Adds to every id. All other integers are places in the source, or name a crate."""
    if isinstance(value, dict):
        return {name: renumbered(part, by, name) for name, part in value.items()}
    if isinstance(value, list):
        return [renumbered(part, by, key) for part in value]
    return value + by if type(value) is int and key not in ("begin", "end", "crate_id") else value


def with_reexports(text: str, crates: dict[str, Crate]) -> Crate:
    crate: Crate = json.loads(text)
    uses = [item["inner"]["use"] for item in crate["index"].values() if "use" in item["inner"]]
    offsets: dict[str, int] = {}
    for use in uses:
        target = crate["paths"].get(str(use["id"]))
        if not target or target["crate_id"] == 0 or (name := target["path"][0]) not in crates:
            continue
        other = crates[name]
        if name not in offsets:
            offsets[name] = by = 1 + max(map(int, [*crate["index"], *crate["paths"]]))
            for table in "index", "paths":
                for number, item in other[table].items():
                    crate[table][str(int(number) + by)] = renumbered(item, by)
        [number] = [n for n, item in other["paths"].items() if item["path"] == target["path"]]
        use["id"] = int(number) + offsets[name]
    return crate


if __name__ == "__main__":
    texts = {file: file.read_text() for file in Path(sys.argv[1]).glob("*.json")}
    crates = {file.stem: json.loads(text) for file, text in texts.items()}
    for file, text in texts.items():
        file.write_text(json.dumps(with_reexports(text, crates)))
