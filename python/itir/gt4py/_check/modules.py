"""From the names on the command line to imported modules."""

import contextlib
import importlib
import importlib.machinery
import importlib.util
import os
import re
import sys
import types
from collections.abc import Iterator
from pathlib import Path

# Importing runs a file, so in a folder only those are imported that look like GT4Py code.
GT4PY_CODE = re.compile(
    rb"^[ \t]*(@[\w.]*\b(field_operator|scan_operator|program)\b|with[ \t(]+[\w.]*computation\()",
    re.MULTILINE,
)


class NotFound(Exception):
    """A name is neither a path nor a module."""


def files(target: str) -> list[Path]:
    """The file of a module or a path, or the files with GT4Py code in a package or a folder."""
    paths = [Path(target)] if os.path.exists(target) else _locations(target)
    return [file for path in paths for file in (_within(path) if path.is_dir() else [path])]


def _locations(name: str) -> list[Path]:
    spec = None
    if all(part.isidentifier() for part in name.split(".")):
        try:
            spec = importlib.util.find_spec(name)
        except ModuleNotFoundError as error:
            # Otherwise a package on the way exists, and itself imports something that does not.
            if not f"{name}.".startswith(f"{error.name}."):
                raise
    if spec and spec.submodule_search_locations:
        return [*map(Path, spec.submodule_search_locations)]
    if spec and spec.has_location and spec.origin:
        return [Path(spec.origin)]
    raise NotFound(f"there is no file, folder or module `{name}`")


def _within(folder: Path) -> Iterator[Path]:
    for root, folders, names in os.walk(folder):
        visible = (name for name in folders if not name.startswith("."))
        folders[:] = sorted(name for name in visible if not Path(root, name, "pyvenv.cfg").exists())
        for name in sorted(names):
            path = Path(root, name)
            if name.endswith(".py") and path.is_file() and GT4PY_CODE.search(path.read_bytes()):
                yield path


@contextlib.contextmanager
def imported(path: Path) -> Iterator[types.ModuleType]:
    """The module of a file, under the name that `import` would give it.

    As for a script, the folder that holds the file or its outermost package is searched first.
    """
    path = Path(os.path.abspath(path))
    stem = path.parent if path.name == "__init__.py" else path.with_suffix("")
    root = next(folder for folder in stem.parents if not (folder / "__init__.py").exists())
    installed = _name_under([Path(os.path.abspath(entry)) for entry in sys.path], stem, path)
    if installed and root != stem.parent:
        yield importlib.import_module(installed)
        return
    with _searching(root):
        name = _name_under([root], stem, path)
        yield importlib.import_module(name) if name else _executed(path)


def _name_under(roots: list[Path], stem: Path, path: Path) -> str | None:
    """The shortest name, counted from one of these folders, by which `import` finds the file."""
    ways = [stem.relative_to(root).parts for root in roots if root in stem.parents]
    for parts in sorted(ways, key=len):
        with contextlib.suppress(NotFound):
            if {path, path.parent} & set(_locations(name := ".".join(parts))):
                return name
    return None


def _executed(path: Path) -> types.ModuleType:
    """Runs a file that `import` cannot reach, such as `my-model.py` or one called `types.py`."""
    name = f"{path.stem} (checked)"
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


@contextlib.contextmanager
def _searching(root: Path) -> Iterator[None]:
    """Imports from `root`, then forgets its modules, since other folders may reuse the names."""
    is_new, before = str(root) not in sys.path, set(sys.modules)
    sys.path.insert(0, str(root))
    try:
        yield
    finally:
        sys.path.remove(str(root))
        for name in set(sys.modules) - before if is_new else ():
            top = root / name.partition(".")[0]
            file = Path(getattr(sys.modules[name], "__file__", None) or "")
            if file.is_relative_to(top) or file == top.with_suffix(".py"):
                del sys.modules[name]
