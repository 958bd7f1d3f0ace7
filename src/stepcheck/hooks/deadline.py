"""Ends a hook that takes too long, so that the agent is never kept waiting."""

import _thread  # threading would take longer to import than most hook calls take to run
import os
import time
from collections.abc import Callable

DEFAULT_SECONDS = 8.0
_STEP = 0.1  # seconds between looks at a deadline that may be moved


class Deadline:
    """Its thread can end the process even while the main one is blocked on a read."""

    def __init__(self, seconds: float, last_words: Callable[[], None]) -> None:
        self.began = time.monotonic()
        self.seconds = seconds
        self._last_words = last_words
        self._running = _thread.allocate_lock()
        self._running.acquire()
        _thread.start_new_thread(self._wait, ())

    def cancel(self) -> None:
        self._running.release()

    def _wait(self) -> None:
        while not self._running.acquire(timeout=_STEP):
            if time.monotonic() > self.began + self.seconds:
                self._last_words()
                os._exit(0)
