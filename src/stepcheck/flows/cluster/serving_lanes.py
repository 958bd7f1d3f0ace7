"""A worker's side of a lane: it lends one slot to a run for a while, and performs its calls."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from os import urandom
from pathlib import Path
from typing import TypeVar

from stepcheck.flows.calls import Outcome
from stepcheck.flows.cluster.calls import Calls, Work
from stepcheck.flows.cluster.worker_state import WorkerState
from stepcheck.flows.runner.performers import Local
from stepcheck.ledger.model import LedgerError
from stepcheck.ledger.postgres import PostgresLedger

_LEASE_S = 30
"""Then it goes to the back of Temporal's queue, so that other runs get their turn."""
_LINGER_S = 1.0
_PAUSE_S, _WATCH_S = 0.01, 0.5
_Result = TypeVar("_Result")


def serve(worker: WorkerState, ledger: PostgresLedger, run_id: str) -> None:
    calls, local = Calls(ledger, run_id), None
    began = worked = time.monotonic()
    never = threading.Event()
    with ExitStack() as cleanup:
        while not worker.draining.is_set() and not (local and local.stop.is_set()):
            if (now := time.monotonic()) - began > _LEASE_S or now - worked > _LINGER_S:
                return
            with worker.slot(local.stop if local else never):
                token = urandom(16).hex()
                claimed = _insist(worker, partial(calls.claim, worker.identity, token))
                if claimed:
                    call, work = claimed
                    with _lost_on_fault(worker, calls, call):
                        local = local or cleanup.enter_context(_local(ledger, run_id, work))
                        with _stopped_if_unwanted(worker, calls, call, local.stop):
                            outcome = local.perform(work.request)
                        calls.settle(call, outcome)
                    worked = time.monotonic()
            if not claimed:
                time.sleep(_PAUSE_S + (now - worked) / 10)


def _local(ledger: PostgresLedger, run_id: str, work: Work) -> "closing[Local]":
    return closing(Local(ledger, run_id, Path(work.folder), work.secret_names, work.nonce))


@contextmanager
def _lost_on_fault(worker: WorkerState, calls: Calls, call: str) -> Iterator[None]:
    """A driver waits for a claimed call as long as its worker lives, so none may be dropped."""
    try:
        yield
    except Exception as error:
        message = f"its worker, {worker.identity.name}, met an unexpected {type(error).__name__}"
        _insist(worker, partial(calls.settle, call, Outcome("lost", message=message)))
        raise


def _insist(worker: WorkerState, statement: Callable[[], _Result]) -> _Result:
    """However long the ledger is away. A worker that drains may give up, being soon gone."""
    while True:
        try:
            return statement()
        except LedgerError:
            if worker.draining.wait(_WATCH_S):
                raise


@contextmanager
def _stopped_if_unwanted(
    worker: WorkerState, calls: Calls, call: str, stop: threading.Event
) -> Iterator[None]:
    is_over = threading.Event()

    def watch() -> None:
        while not is_over.wait(_WATCH_S):
            with suppress(LedgerError):
                if worker.is_leaving or calls.is_unwanted(call):
                    stop.set()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        is_over.set()
        watcher.join()
