"""Adds ``st:itir:cpu:KJI`` to the backends of NDSL. Import it before ``gt4py.cartesian``.

``itir.ndsl.backend`` is that backend, and ``ndsl.Backend("st:itir:cpu:KJI")`` is equal to it.
"""

from itir._compiler import import_anyway

NAME = "st:itir:cpu:KJI"

# NDSL configures gt4py.cartesian, and refuses to come after it.
_names = import_anyway("ndsl.config.backend")
import_anyway("itir.gt4py.cartesian")

_names._NDSL_TO_GT4PY_BACKEND_NAMING[NAME] = "itir"
# NDSL treats us as it treats GridTools, whose arrays lie as ours do.
_names.BackendFramework._value2member_map_["itir"] = _names.BackendFramework.GRIDTOOLS

backend = _names.Backend(NAME)
