"""Done is what the record shows.

The names in `__all__` are the public API. Every module behind them is private.
"""

from importlib import import_module

TYPE_CHECKING = False  # importing typing would slow every hook
if TYPE_CHECKING:
    from stepcheck.appraisal import Finding, Outcome, Span, Work, appraise, next_run
    from stepcheck.readers.plugins import Reader

__version__ = "0.1.0"
__all__ = ["Finding", "Outcome", "Reader", "Span", "Work", "appraise", "next_run"]
_HOMES = ("appraisal", "readers.plugins")


def __getattr__(name: str) -> object:
    # Imported on first use, so that the command line starts quickly.
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"stepcheck.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
