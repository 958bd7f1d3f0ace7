"""Done is what the record shows.

The names in `__all__` are the public API. Every module behind them is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stepcheck.appraisal import Finding, Outcome, Span, Work, appraise, next_run

__version__ = "0.1.0"
__all__ = ["Finding", "Outcome", "Span", "Work", "appraise", "next_run"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that the command line starts quickly.
    if name in __all__:
        return getattr(import_module("stepcheck.appraisal"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
