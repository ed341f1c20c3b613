"""Where the compiler's notes and warnings go."""

import logging
import os
import warnings

LOGGER = logging.getLogger("itir")

if os.environ.get("ITIR_LOG", "") not in ("", "0"):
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
