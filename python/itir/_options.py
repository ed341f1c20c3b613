"""The choices that a caller has in making a kernel."""

import dataclasses
from collections.abc import Sequence
from typing import Literal

from itir import _cuda, _native

BackendName = Literal["cpu", "cuda", "interpreter"]
Temporaries = Literal["auto", "none", "all"] | Sequence[str]


@dataclasses.dataclass(frozen=True)
class Options:
    """Options that can be pickled. A wrong one is refused at once."""

    backend: BackendName
    checked: bool
    strict_fp: bool
    temporaries: Temporaries
    find_nans: bool = False

    def __post_init__(self) -> None:
        self.native()
        if not isinstance(self.temporaries, str):  # GT4Py hashes its backends
            object.__setattr__(self, "temporaries", tuple(self.temporaries))

    def native(self) -> _native.Options:
        if self.backend == "cuda":
            _cuda.offer_nvrtc()
        return _native.Options(
            self.backend, self.checked, self.strict_fp, self.temporaries, self.find_nans
        )
