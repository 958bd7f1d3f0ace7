"""A progress bar on standard error, for a person who has to wait."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from stepcheck.cli.terminal import is_terminal, write

_DELAY_S = 0.3
_REFRESH_INTERVAL_S = 0.1


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with the files done and their total. A quick job shows no bar."""
    due = time.monotonic() + _DELAY_S
    draw: Callable[[int, int], None] | None = None

    def show(done: int, total: int) -> None:
        nonlocal due, draw
        if time.monotonic() >= due and done < total and is_terminal(sys.stderr):
            from stepcheck._terminal.screen import Screen

            due = time.monotonic() + _REFRESH_INTERVAL_S
            if draw is None:
                screen = Screen(partial(write, sys.stderr), sys.stderr.encoding)
                draw = stack.enter_context(screen.bar("files"))
            draw(done, total)

    with ExitStack() as stack:
        yield show
