"""Watches for what a busy driver cannot: signals, and events from other processes."""

import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from types import FrameType, TracebackType
from typing import Any

from stepcheck.flows.machine.events import CancelRequested, RunResumed
from stepcheck.flows.runner.journal import Journal
from stepcheck.flows.runner.performers import Performer
from stepcheck.ledger.model import LedgerError

_POLL_INTERVAL_S = 0.2
_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


class SignalListener:
    """A thread that stops the driver's calls on a signal, a cancellation or a takeover."""

    def __init__(self, journal: Journal, performer: Performer, wake: Callable[[], None]) -> None:
        self._journal, self._performer, self._wake = journal, performer, wake
        self.signal: int | None = None
        self.has_news = False
        # A handler may interrupt code that holds a lock, so it only posts to this queue.
        self._posts: SimpleQueue[int | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> "SignalListener":
        if threading.current_thread() is threading.main_thread():
            for number in _SIGNALS:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):  # as under nohup
                    self._handlers[number] = signal.signal(number, self._on_signal)
        self._thread.start()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._posts.put(None)
        self._thread.join()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        self.signal = self.signal or number
        self._posts.put(number)

    def _watch(self) -> None:
        while True:
            try:
                if self._posts.get(timeout=_POLL_INTERVAL_S) is None:
                    return
                self._performer.stop.set()
                self._wake()
            except Empty:
                with suppress(LedgerError):  # the driver will meet it too, and say so
                    self._read_news()

    def _read_news(self) -> None:
        news = [draft[2] for draft, _ in self._journal.events(self._journal.head)]
        if news:
            self.has_news = True
            if any(self._is_rival(event) for event in news):
                self._performer.leave()
            elif any(isinstance(event, CancelRequested) for event in news):
                self._performer.stop.set()
            self._wake()

    def _is_rival(self, event: object) -> bool:
        """The news may hold this driver's own events, as it is writing them."""
        return isinstance(event, RunResumed) and event.driver != self._journal.state.driver
