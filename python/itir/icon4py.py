"""ICON4Py's driver, with our backends in its list.

    python -m itir.icon4py --icon4py-backend itir_cpu --grid-file-path … --config-file-path …

Importing this module adds them for any other script of ICON4Py.
"""

import importlib

from icon4py.model.common import model_backends

import itir.gt4py

model_backends.BACKENDS |= {"itir_cpu": itir.gt4py.cpu, "itir_gpu": itir.gt4py.cuda}

if __name__ == "__main__":
    importlib.import_module("icon4py.model.driver.main").app()
