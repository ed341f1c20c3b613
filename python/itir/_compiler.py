"""Lets ``gt4py.cartesian`` be imported on a machine that has no C++ compiler."""

import importlib
import os
import shutil
import sys
import sysconfig
from types import ModuleType


def import_anyway(name: str) -> ModuleType:
    """On import GT4Py asks the compiler for its version. Any program that has one will do."""
    given = os.environ.get("CXX")
    if any(map(shutil.which, (given or sysconfig.get_config_var("CXX") or "").split()[:1])):
        return importlib.import_module(name)
    os.environ["CXX"] = sys.executable
    try:
        return importlib.import_module(name)
    finally:
        del os.environ["CXX"]
        os.environ.update({} if given is None else {"CXX": given})
