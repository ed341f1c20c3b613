"""The backend. GT4Py's generated module checks the arguments, and hands them to a `Runner`."""

import copy
import os
import pickle
import time
from typing import Any, ClassVar

from gt4py.cartesian import backend
from gt4py.cartesian.backend.module_generator import BaseModuleGenerator, ModuleData
from gt4py.cartesian.gtc import gtir
from gt4py.cartesian.stencil_object import StencilObject
from gt4py.storage.cartesian import layout

from itir import _native
from itir.gt4py.cartesian._runner import Runner
from itir.gt4py.cartesian._source import Source, texts
from itir.gt4py.cartesian._transcribe import transcribe

I_CONTIGUOUS = layout.layout_maker_factory((2, 1, 0))
# The options of GT4Py's own backends, which frameworks pass to any. They mean nothing here.
FOREIGN_OPTIONS = (
    "add_profile_info",
    "clean",
    "debug_mode",
    "device_sync",
    "extra_opt_flags",
    "ignore_np_errstate",
    "oir_pipeline",
    "opt_level",
    "verbose",
)
CLASS_MEMBERS = """
_runner_ = _runner_

def _itir_kernels_(self):
    return [_runner_.kernel]

def _call_run(self, field_args, *args, **kwargs):
    _runner_.check(field_args)
    super()._call_run(field_args, *args, **kwargs)
"""


class ModuleGenerator(BaseModuleGenerator):
    """Leaves the module unformatted: a formatter would take as long as the compiler."""

    def __call__(self, args_data: ModuleData) -> str:
        self.builder = copy.copy(self.builder)
        self.builder.options = copy.copy(self.builder.options)
        self.builder.options.format_source = False
        return super().__call__(args_data)

    def generate_imports(self) -> str:
        return f"{super().generate_imports()}\nfrom {Runner.__module__} import Runner"

    def generate_module_members(self) -> str:
        given = self.builder.options.backend_opts
        source = Source(self.builder.definition)
        routine = transcribe(self.builder.gtir, source, self.parameters(), given.get("while_limit"))
        routine.module()  # a stencil that is refused must not reach GT4Py's cache
        is_on_gpu = self.builder.backend.storage_info["device"] == "gpu"
        if is_on_gpu and given.get("interpret"):
            raise ValueError('the interpreter runs on the host, so it needs the backend "itir"')
        options = (
            "cuda" if is_on_gpu else "interpreter" if given.get("interpret") else "cpu",
            bool(given.get("checked")),
            bool(given.get("strict_fp")),
            given.get("temporaries", "auto"),
            bool(given.get("find_nans")),
        )
        waits = is_on_gpu and bool(given.get("device_sync"))
        return f"_runner_ = Runner({pickle.dumps(routine)!r}, {options!r}, {waits})"

    def generate_class_members(self) -> str:
        return CLASS_MEMBERS

    def generate_implementation(self) -> str:
        names = tuple(str(parameter.name) for parameter in self.parameters())
        values = ", ".join([*names, "*_domain_"])
        return f"_runner_.run(({values},), {names!r}, _origin_, exec_info)"

    def parameters(self) -> list[gtir.Decl]:
        """Those that GT4Py checks. For the others a caller may pass anything, such as `None`."""
        return [p for p in self.builder.gtir.params if p.name not in self.args_data.unreferenced]


@backend.register
class Backend(backend.BaseBackend):
    """Compiles for all cores. Its options are keywords of ``gtscript.stencil``."""

    name = "itir"
    options: ClassVar[dict[str, Any]] = {
        "checked": {"versioning": True, "type": bool},
        "find_nans": {"versioning": True, "type": bool},
        "interpret": {"versioning": True, "type": bool},
        "strict_fp": {"versioning": True, "type": bool},
        "temporaries": {"versioning": True, "type": str},
        "while_limit": {"versioning": True, "type": int},
    } | {name: {"versioning": False, "type": object} for name in FOREIGN_OPTIONS}
    storage_info: ClassVar[layout.LayoutInfo] = {
        "alignment": 8,  # elements
        "device": "cpu",
        "layout_map": I_CONTIGUOUS,
        "is_optimal_layout": layout.layout_checker_factory(I_CONTIGUOUS),  # type: ignore[no-untyped-call]
    }
    languages: ClassVar[dict[str, Any]] = {"computation": "c++", "bindings": ["python"]}
    MODULE_GENERATOR_CLASS = ModuleGenerator

    def load(self) -> type[StencilObject] | None:
        """GT4Py's own validation does not look at the information that was stored."""
        try:
            stored = self.builder.caching.cache_info.get("itir")
        except (EOFError, pickle.UnpicklingError):  # another rank is writing it, or was killed
            return None
        stencil: Any = super().load() if stored == self.extra_cache_info["itir"] else None
        # GT4Py raises if we have nothing.
        if (
            stencil
            and self.builder.options.raise_if_not_cached
            and stencil._runner_.kernel.lacks_library()
        ):
            return None
        return stencil  # type: ignore[no-any-return]

    def generate(self) -> type[StencilObject]:
        stencil: Any = super().generate()
        start = time.perf_counter()
        stencil._runner_.kernel.prepare("code")
        if self.builder.options.build_info is not None:
            self.builder.options.build_info["build_time"] = time.perf_counter() - start
        return stencil  # type: ignore[no-any-return]

    @property
    def extra_cache_info(self) -> dict[str, Any]:
        """A cached module holds the work of one build of the extension, and source lines."""
        extension = os.stat(_native.__file__)
        return {"itir": (extension.st_size, extension.st_mtime_ns, texts(self.builder.definition))}


@backend.register
class CudaBackend(Backend):
    """Runs on CuPy arrays, in the current stream. It is experimental."""

    name = "itir:cuda"
    options: ClassVar[dict[str, Any]] = Backend.options | {
        "device_sync": {"versioning": True, "type": bool}
    }
    storage_info: ClassVar[layout.LayoutInfo] = Backend.storage_info | {
        "alignment": 32,
        "device": "gpu",
    }
    languages: ClassVar[dict[str, Any]] = {"computation": "cuda", "bindings": ["python"]}
