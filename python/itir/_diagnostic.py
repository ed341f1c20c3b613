"""Places in source files, and the errors and warnings that point at them."""

from dataclasses import dataclass
from typing import Literal

from itir import _native


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of a file. Lines and columns count from 1, and columns count characters.

    The end is just after the last character.
    """

    source: str
    line: int
    column: int
    end_line: int
    end_column: int


@dataclass(frozen=True, slots=True)
class Label:
    """A place, and a remark on it that may be empty."""

    span: Span
    message: str


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """One error or warning.

    Attributes:
        code: Its stable code, such as ``"E0201"``.
        message: What is wrong, in one line.
        labels: The places involved. The first is where it is.
        help: What would mend it.
        report: All of that as text, with the lines that it points at.
    """

    code: str
    message: str
    labels: tuple[Label, ...]
    help: str | None
    report: str

    @property
    def severity(self) -> Literal["error", "warning"]:
        return "warning" if self.code.startswith("W") else "error"

    @property
    def span(self) -> Span | None:
        """Where it is, if that is known."""
        return self.labels[0].span if self.labels else None

    def __str__(self) -> str:
        return self.report


def diagnostics(findings: "list[_native._Finding]") -> tuple[Diagnostic, ...]:
    return tuple(
        Diagnostic(
            code, message, tuple(Label(Span(*at), text) for at, text in labels), hint, report
        )
        for code, message, labels, hint, report in findings
    )
