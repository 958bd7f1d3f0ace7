"""Shortens the start of the commands that people and agents wait for."""

import sys
from importlib import import_module


def import_msgspec_alone() -> None:
    """It takes `typing_extensions` where an extra has brought it, and needs only `typing`.

    That one import, with `inspect` behind it, would cost a tenth of a short run.
    """
    if "typing_extensions" not in sys.modules:
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]
        try:
            import_module("msgspec")
        finally:
            del sys.modules["typing_extensions"]
