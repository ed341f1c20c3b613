"""Where the compiler's notes and warnings go."""

import logging
import warnings

from itir import _native

LOGGER = logging.getLogger("itir")

if _native.is_switched_on("ITIR_LOG"):
    _handler = logging.StreamHandler()
    _handler.setFormatter(logging.Formatter("itir: %(message)s"))
    LOGGER.addHandler(_handler)
    LOGGER.setLevel(logging.INFO)
    LOGGER.propagate = False


def note(message: str) -> None:
    LOGGER.info("%s", message)


def warn(message: str) -> None:
    """Warns of something that only costs time, and so never ends the program."""
    try:
        warnings.warn(f"itir: {message}", RuntimeWarning, stacklevel=3)
    except RuntimeWarning:
        LOGGER.warning("%s", message)
