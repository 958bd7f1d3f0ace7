"""The hook's settings, and the deadline that keeps an agent from waiting for it."""

import _thread  # threading would take longer to import than most hook calls take to run
import os
import time
from collections.abc import Callable
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from stepcheck.settings import Settings


DEFAULT_SECONDS = 8.0
_POLL_INTERVAL_S = 0.1  # seconds between looks at a deadline that may be moved


class Deadline:
    """Ends the process with status 0 once `seconds` have passed, unless it is cancelled.

    Its thread can end the process even while the main one is blocked on a read.
    """

    def __init__(self, seconds: float, on_expiry: Callable[[], None]) -> None:
        self.began = time.monotonic()
        self.seconds = seconds
        self._on_expiry = on_expiry
        self._running = _thread.allocate_lock()
        self._running.acquire()
        _thread.start_new_thread(self._wait, ())

    def cancel(self) -> None:
        self._running.release()

    def _wait(self) -> None:
        while not self._running.acquire(timeout=_POLL_INTERVAL_S):
            if time.monotonic() > self.began + self.seconds:
                self._on_expiry()
                os._exit(0)


SECONDS_WITH_A_MODEL = 45.0


class HookMode(StrEnum):
    """What the hook does about a flagged claim when the agent stops."""

    SEND_BACK = "send-back"
    WARN = "warn"
    OFF = "off"


class HookOptions(NamedTuple):
    mode: HookMode
    deadline: float
    second_opinion: bool = False


def hook_options(settings: "Settings", mode: str | None = None) -> HookOptions:
    """Reads the `[hook]` settings. `mode` is the value of the `--mode` flag."""
    chosen = settings.choice("hook", "mode", list(HookMode), flag=mode)
    deadline = settings.number("hook", "deadline", most=600)
    second_opinion = settings.switch("hook", "second-opinion", own=True)
    usual = SECONDS_WITH_A_MODEL if second_opinion else DEFAULT_SECONDS
    return HookOptions(HookMode(chosen or HookMode.SEND_BACK), deadline or usual, second_opinion)
