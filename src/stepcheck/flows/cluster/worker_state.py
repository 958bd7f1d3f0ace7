"""What all the work in one worker process shares."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from stepcheck.flows.providers.processes.identity import Identity
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.ledger.postgres.store import PostgresLedger

_POLL_INTERVAL_S = 0.1
OnStop = Callable[[PostgresLedger, Snapshot], object]
"""Called when a run that the worker drove has stopped, as to close the run's item."""


class WorkerState:
    def __init__(
        self, ledger: PostgresLedger, slots: int, heartbeat_s: float, on_stop: OnStop
    ) -> None:
        self.ledger, self.heartbeat_s, self.on_stop = ledger, heartbeat_s, on_stop
        self.identity = Identity.own()
        self.draining = threading.Event()
        """It finishes the calls that it has begun, and begins no more."""
        self.is_leaving = False
        """It ends its own calls, and waits for no other worker's."""
        self._slots = threading.Semaphore(slots)
        self._stops: set[threading.Event] = set()

    @contextmanager
    def slot(self, stop: threading.Event) -> Iterator[None]:
        """Holds one of the worker's slots.

        After a stop it lets the caller through, as a stopped call does nothing.
        """
        while not (is_taken := self._slots.acquire(timeout=_POLL_INTERVAL_S)) and not stop.is_set():
            pass
        self._stops.add(stop)
        try:
            yield
        finally:
            self._stops.discard(stop)
            if is_taken:
                self._slots.release()

    def stop_calls(self) -> None:
        self.is_leaving = True
        self.draining.set()
        for stop in list(self._stops):
            stop.set()
