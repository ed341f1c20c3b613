"""The exception of this package."""

from itir import _native
from itir._diagnostic import Diagnostic, Span, diagnostics


class Error(Exception):
    """A fault in a program, in its arguments or in building it. Its text is the whole report.

    Attributes:
        code: The stable code of the first error in the report, such as ``"E0402"``.
        diagnostics: Each error in the report, as data.
    """

    __module__ = "itir"

    def __init__(
        self, report: str, code: str, findings: "list[_native._Finding] | None" = None
    ) -> None:
        super().__init__(report, code)
        self.code = code
        message = report.partition("\n")[0].removeprefix(f"error[{code}]: ")
        self.diagnostics: tuple[Diagnostic, ...] = diagnostics(
            findings or [(code, message, [], None, report)]
        )

    @property
    def span(self) -> Span | None:
        """Where the first error is, if that is known."""
        return self.diagnostics[0].span

    def __str__(self) -> str:
        return str(self.args[0])
