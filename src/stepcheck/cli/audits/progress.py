"""A progress bar on standard error, for a person who has to wait."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from stepcheck.cli.terminal import is_terminal, write

_WIDTH = 30
_PATIENCE = 0.3  # seconds before it first shows
_PAUSE = 0.1


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    due = time.monotonic() + _PATIENCE
    shown = ""

    def show(done: int, total: int) -> None:
        nonlocal due, shown
        if time.monotonic() >= due and done < total and is_terminal(sys.stderr):
            due = time.monotonic() + _PAUSE
            shown = f"[{'#' * (_WIDTH * done // total):<{_WIDTH}}] {done}/{total} files"
            write(sys.stderr, f"\r{shown}")

    try:
        yield show
    finally:
        if shown:
            write(sys.stderr, f"\r{' ' * len(shown)}\r")
