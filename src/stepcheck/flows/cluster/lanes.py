"""Lanes: a worker lends one slot to a run for a while, and performs that run's parallel calls."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from os import urandom
from pathlib import Path
from typing import TypeVar

from temporalio.client import Client, WorkflowFailureError
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from stepcheck.flows.calls import Outcome
from stepcheck.flows.cluster.calls import Calls, Work
from stepcheck.flows.cluster.worker_state import WorkerState
from stepcheck.flows.cluster.workflows import LaneWorkflow, Ticket, task_timeout
from stepcheck.flows.runner.performers import LocalPerformer
from stepcheck.ledger.model import LedgerError
from stepcheck.ledger.postgres.store import PostgresLedger

_MOST_LANES = 1000
_RETRY_S = 0.5


class LaneRequests:
    """Asks Temporal for a lane for each call that a driver has out. It lives on the event loop."""

    def __init__(self, client: Client, name: str, queue: str, ticket: Ticket) -> None:
        self._client, self._name, self._queue, self._ticket = client, name, queue, ticket
        self._loop = asyncio.get_running_loop()
        self._wanted = 0
        self._open: set[asyncio.Task[None]] = set()

    def want(self, count: int) -> None:
        """Sets how many lanes to keep open. Any thread may call it."""
        if count != self._wanted:
            self._wanted = count
            self._loop.call_soon_threadsafe(self._top_up)

    def close(self) -> None:
        """Those that are still queued find nothing to do, and end."""
        self._wanted = 0
        for lane in list(self._open):
            lane.cancel()

    def _top_up(self, ended: asyncio.Task[None] | None = None) -> None:
        self._open -= {ended}
        while len(self._open) < min(self._wanted, _MOST_LANES):
            lane = asyncio.create_task(self._lane())
            lane.add_done_callback(self._top_up)
            self._open.add(lane)

    async def _lane(self) -> None:
        try:
            await self._client.execute_workflow(
                LaneWorkflow.run,
                self._ticket,
                id=f"{self._name}/lane-{urandom(6).hex()}",
                task_queue=self._queue,
                task_timeout=task_timeout(self._ticket),
            )
        except (RPCError, WorkflowFailureError, WorkflowAlreadyStartedError):
            await asyncio.sleep(_RETRY_S)  # another is asked for


_LEASE_S = 30
"""Then it goes to the back of Temporal's queue, so that other runs get their turn."""
_LINGER_S = 1.0
_POLL_INTERVAL_S, _WATCH_S = 0.01, 0.5
_Result = TypeVar("_Result")


def serve(worker: WorkerState, ledger: PostgresLedger, run_id: str) -> None:
    """Claims and performs a run's calls, until none is left or the lease is over."""
    calls, local = Calls(ledger, run_id), None
    began = worked = time.monotonic()
    never = threading.Event()
    with ExitStack() as cleanup:
        while not worker.draining.is_set() and not (local and local.stop.is_set()):
            if (now := time.monotonic()) - began > _LEASE_S or now - worked > _LINGER_S:
                return
            with worker.slot(local.stop if local else never):
                token = urandom(16).hex()
                claimed = _retried(worker, partial(calls.claim, worker.identity, token))
                if claimed:
                    call, work = claimed
                    with _lost_on_fault(worker, calls, call):
                        local = local or cleanup.enter_context(_local(ledger, run_id, work))
                        with _stopped_if_unwanted(worker, calls, call, local.stop):
                            outcome = local.perform(work.request)
                        calls.settle(call, outcome)
                    worked = time.monotonic()
            if not claimed:
                time.sleep(_POLL_INTERVAL_S + (now - worked) / 10)


def _local(ledger: PostgresLedger, run_id: str, work: Work) -> "closing[LocalPerformer]":
    return closing(LocalPerformer(ledger, run_id, Path(work.folder), work.secret_names, work.nonce))


@contextmanager
def _lost_on_fault(worker: WorkerState, calls: Calls, call: str) -> Iterator[None]:
    """A driver waits for a claimed call as long as its worker lives, so none may be dropped."""
    try:
        yield
    except Exception as error:
        message = f"its worker, {worker.identity.name}, met an unexpected {type(error).__name__}"
        _retried(worker, partial(calls.settle, call, Outcome("lost", message=message)))
        raise


def _retried(worker: WorkerState, statement: Callable[[], _Result]) -> _Result:
    """Retries a statement until the ledger takes it.

    A worker that drains may give up, being soon gone.
    """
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
