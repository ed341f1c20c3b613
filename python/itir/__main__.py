"""``python -m itir check``, which checks modules of GT4Py."""

import argparse
import ast
import importlib.util
import signal
import sys
from typing import Any

EXAMPLES = """\
examples:
  python -m itir check model/diffusion.py
  python -m itir check icon4py.model.atmosphere.dycore
  python -m itir check --external order=4 stencils/
"""


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m itir")
    check = parser.add_subparsers(required=True, metavar="COMMAND").add_parser(
        "check",
        help="report the types and errors in modules of GT4Py",
        description="Imports modules of gt4py.next and gt4py.cartesian, which runs their code,\n"
        "and reports the types and errors in their programs, operators and stencils.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = check.add_argument
    add("targets", nargs="+", metavar="MODULE_OR_PATH", help="a module, package, file or folder")
    add("--all-nodes", action="store_true", help="give the type of every expression")
    add(
        "--external",
        action="append",
        default=[],
        type=_external,
        metavar="NAME=VALUE",
        help="a value for the GTScript definitions that no decorator gives externals",
    )
    options = parser.parse_args()
    if importlib.util.find_spec("gt4py") is None:
        check.error("GT4Py is not installed; `pip install gt4py` installs it")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    from itir.gt4py import _check

    return _check.check(options.targets, dict(options.external), all_nodes=options.all_nodes)


def _external(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        raise argparse.ArgumentTypeError(f"`{text}` is not NAME=VALUE with a literal") from None


if __name__ == "__main__":
    sys.exit(main())
