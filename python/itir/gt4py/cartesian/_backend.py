"""The backend. GT4Py's generated module checks the arguments, and hands them to a `Runner`."""

import copy
import functools
import os
import time
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from gt4py.cartesian import backend
from gt4py.cartesian.backend.module_generator import BaseModuleGenerator, ModuleData
from gt4py.cartesian.gtc import gtir
from gt4py.cartesian.stencil_object import StencilObject
from gt4py.storage.cartesian import layout, utils

from itir import _native
from itir._error import Error
from itir._options import Options
from itir.gt4py.cartesian._source import Source
from itir.gt4py.cartesian._transcribe import transcribe

I_CONTIGUOUS = layout.layout_maker_factory((2, 1, 0))


class Runner:
    """A stencil's program, which compiles when it is first needed."""

    def __init__(self, json: str, options: tuple[Any, ...], fields: Sequence[str | None]) -> None:
        """`fields` has the name of each parameter that is a field."""
        self._json = json
        self._options = options
        self._fields = fields

    @functools.cached_property
    def kernel(self) -> _native.Kernel:
        return _native.Module(self._json).kernel(None, Options(*self._options).native())

    def __call__(
        self,
        domain: Sequence[int],
        origins: Mapping[str, Sequence[int]],
        exec_info: dict[str, Any] | None,
        *values: Any,
    ) -> None:
        arguments = [
            value if name is None else placed(value, origins[name])
            for name, value in zip(self._fields, values, strict=True)
        ]
        try:
            seconds = self.kernel.call((*arguments, *domain), {})
        except Error as error:
            # GT4Py checks only the first call of each shape, and its callers expect its exception.
            if error.code == "E0402":
                raise TypeError(str(error)) from None
            raise
        if exec_info is not None:
            exec_info["run_cpp_end_time"] = time.perf_counter()
            exec_info["run_cpp_start_time"] = exec_info["run_cpp_end_time"] - seconds


def placed(storage: Any, origin: Sequence[int]) -> _native.Field:
    array: Any = utils.asarray(storage, device="cpu")
    # An origin may leave out the data dimensions.
    starts = [-index for index in origin] + [0] * array.ndim
    return _native.Field(array, starts[: array.ndim])


class ModuleGenerator(BaseModuleGenerator):
    """Leaves the module unformatted: a formatter would take as long as the compiler."""

    def __call__(self, args_data: ModuleData) -> str:
        self.builder = copy.copy(self.builder)
        self.builder.options = copy.copy(self.builder.options)
        self.builder.options.format_source = False
        return super().__call__(args_data)

    def generate_imports(self) -> str:
        return f"{super().generate_imports()}\nfrom {__name__} import Runner"

    def generate_module_members(self) -> str:
        given = self.builder.options.backend_opts
        source = Source(self.builder.definition)
        module = transcribe(self.builder.gtir, source, self.parameters(), given.get("while_limit"))
        (json,) = module.__getnewargs__()
        options = (
            "interpreter" if given.get("interpret") else "cpu",
            bool(given.get("checked")),
            bool(given.get("strict_fp")),
            given.get("temporaries", "auto"),
        )
        fields = [str(p.name) if isinstance(p, gtir.FieldDecl) else None for p in self.parameters()]
        return f"_runner_ = Runner({json!r}, {options!r}, {fields!r})"

    def generate_class_members(self) -> str:
        return "\n_runner_ = _runner_\n"

    def generate_implementation(self) -> str:
        values = "".join(f", {parameter.name}" for parameter in self.parameters())
        return f"_runner_(_domain_, _origin_, exec_info{values})"

    def parameters(self) -> list[gtir.Decl]:
        """Those that GT4Py checks. For the others a caller may pass anything, such as `None`."""
        return [p for p in self.builder.gtir.params if p.name not in self.args_data.unreferenced]


@backend.register
class Backend(backend.BaseBackend):
    """Compiles to C++ with OpenMP. Its options are keyword arguments of ``gtscript.stencil``."""

    name = "itir"
    options: ClassVar[dict[str, Any]] = {
        "checked": {"versioning": True, "type": bool},
        "interpret": {"versioning": True, "type": bool},
        "strict_fp": {"versioning": True, "type": bool},
        "temporaries": {"versioning": True, "type": str},
        "while_limit": {"versioning": True, "type": int},
    }
    storage_info: ClassVar[layout.LayoutInfo] = {
        "alignment": 8,  # elements
        "device": "cpu",
        "layout_map": I_CONTIGUOUS,
        "is_optimal_layout": layout.layout_checker_factory(I_CONTIGUOUS),  # type: ignore[no-untyped-call]
    }
    languages: ClassVar[dict[str, Any]] = {"computation": "c++", "bindings": ["python"]}
    MODULE_GENERATOR_CLASS = ModuleGenerator

    def generate(self) -> type[StencilObject]:
        stencil: Any = super().generate()
        start = time.perf_counter()
        stencil._runner_.kernel.prepare(column_major=True)
        if self.builder.options.build_info is not None:
            self.builder.options.build_info["build_time"] = time.perf_counter() - start
        return stencil  # type: ignore[no-any-return]

    @property
    def extra_cache_info(self) -> dict[str, Any]:
        """A cached module holds the work of one build of the extension."""
        extension = os.stat(_native.__file__)
        return {"itir": (extension.st_size, extension.st_mtime_ns)}

    @property
    def extra_cache_validation_keys(self) -> list[str]:
        return ["itir"]
