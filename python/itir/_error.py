"""The exception of this package."""


class Error(Exception):
    """A fault in a program, in its arguments or in building it. Its text is the whole report.

    Attributes:
        code: The stable code of the first error in the report, such as ``"E0402"``.
    """

    __module__ = "itir"

    def __init__(self, report: str, code: str) -> None:
        super().__init__(report, code)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[0])
