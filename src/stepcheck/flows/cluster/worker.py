"""A worker: it takes runs and lanes from Temporal's queues, until it is told to drain."""

import asyncio
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from stepcheck.flows.cluster import connecting, lanes
from stepcheck.flows.cluster.calls import prune, report_alive
from stepcheck.flows.cluster.lanes import LaneRequests
from stepcheck.flows.cluster.orders import HandOverError, NoReplyError, drive
from stepcheck.flows.cluster.settings import Cluster
from stepcheck.flows.cluster.worker_state import OnStop, WorkerState
from stepcheck.flows.cluster.workflows import (
    DRIVE,
    NO_LIMIT,
    NO_REPLY,
    SERVE,
    LaneWorkflow,
    RunWorkflow,
    Ticket,
)
from stepcheck.ledger.model import LedgerError
from stepcheck.ledger.postgres.store import PostgresLedger

_BEATS = 5
"""In one heartbeat time-out."""
_PRUNE_EVERY_S = 24 * 3600
_BENIGN = ApplicationErrorCategory.BENIGN
"""Temporal logs no traceback for such a failure."""
_Result = TypeVar("_Result")


async def work(
    cluster: Cluster,
    ledger: PostgresLedger,
    *,
    slots: int,
    runs: int,
    say: Callable[[str], None],
    on_stop: OnStop,
) -> None:
    client = await connecting.connect(cluster, may_log=True)
    worker = WorkerState(ledger, slots, cluster.heartbeat_s, on_stop)
    queues = connecting.queues_of(cluster, ledger)
    report_alive(ledger, worker.identity)
    activities = _Activities(client, worker, queues, say)
    options: dict[str, Any] = {
        "identity": worker.identity.name,
        "workflow_runner": UnsandboxedWorkflowRunner(),
        "max_cached_workflows": 0,  # or a workflow would wait for the dead worker that had it
        # Each poll that a stalled worker has open swallows a task, and costs a time-out.
        "max_concurrent_activity_task_polls": 1,
        "max_concurrent_workflow_task_polls": 1,
        "disable_eager_activity_execution": True,
        "max_heartbeat_throttle_interval": timedelta(seconds=cluster.heartbeat_s / _BEATS),
        "graceful_shutdown_timeout": NO_LIMIT,
    }
    drivers = Worker(
        client,
        task_queue=queues.runs,
        workflows=[RunWorkflow],
        activities=[activities.drive],
        max_concurrent_activities=runs,
        **options,
    )
    performers = Worker(
        client,
        task_queue=queues.steps,
        workflows=[LaneWorkflow],
        activities=[activities.serve],
        max_concurrent_activities=slots,
        **options,
    )
    told, is_over = asyncio.Event(), threading.Event()

    def on_signal() -> None:
        if told.is_set():
            say("ending the steps under way")
            worker.stop_calls()
        else:
            say("draining; signal again to end its steps")
            worker.draining.set()
        told.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, on_signal)
    for chore in (_stay_in_touch, partial(_keep_pruning, say=say)):
        threading.Thread(target=chore, args=(worker, is_over), daemon=True).start()
    try:
        async with drivers, performers:
            say(f"worker {worker.identity.name} is ready on `{queues.runs}`, {slots} at a time")
            await told.wait()
            await asyncio.gather(drivers.shutdown(), performers.shutdown())
    finally:
        is_over.set()


def _stay_in_touch(worker: WorkerState, is_over: threading.Event) -> None:
    """Temporal takes its own time away for a worker's death, so the ledger is told too."""
    while not is_over.wait(worker.heartbeat_s / _BEATS):
        with suppress(LedgerError):
            report_alive(worker.ledger, worker.identity)


def _keep_pruning(
    worker: WorkerState, is_over: threading.Event, say: Callable[[str], None]
) -> None:
    while not is_over.is_set():
        try:
            prune(worker.ledger)
        except LedgerError as error:
            if not is_over.is_set():  # by then the ledger may have been closed under it
                say(f"cannot prune old claims today: {error.message}")
        is_over.wait(_PRUNE_EVERY_S)


class _Activities:
    def __init__(
        self,
        client: Client,
        worker: WorkerState,
        queues: connecting.Queues,
        say: Callable[[str], None],
    ) -> None:
        self._client, self._worker, self._queues, self._say = client, worker, queues, say

    @activity.defn(name=DRIVE)
    async def drive(self, ticket: Ticket) -> str:
        name = activity.info().workflow_id or ticket.run
        lent = LaneRequests(self._client, name, self._queues.steps, ticket)
        self._say(f"driving run {ticket.run}")
        try:
            return await self._beating(
                ticket,
                lambda ledger: drive(self._worker, ledger, ticket.run, ticket.order, lent.want),
            )
        finally:
            lent.close()

    @activity.defn(name=SERVE)
    async def serve(self, ticket: Ticket) -> str:
        await self._beating(ticket, partial(lanes.serve, self._worker, run_id=ticket.run))
        return ""

    async def _beating(self, ticket: Ticket, job: Callable[[PostgresLedger], _Result]) -> _Result:
        """The job is seen through whatever Temporal says: only the ledger can take it away."""
        result: Future[_Result] = Future()

        def do() -> None:
            try:
                result.set_result(job(self._worker.ledger.of_project(ticket.project)))
            except BaseException as error:
                result.set_exception(error)

        threading.Thread(target=do, daemon=True).start()
        done = asyncio.wrap_future(result)
        while not done.done():
            activity.heartbeat()
            with suppress(asyncio.CancelledError):
                await asyncio.wait([done], timeout=ticket.heartbeat_s / _BEATS)
        try:
            return done.result()
        except NoReplyError as error:
            self._say(f"giving up run {ticket.run}: {error.__cause__}")
            name = self._worker.identity.name
            failure = ApplicationError(name, type=NO_REPLY, non_retryable=True, category=_BENIGN)
        except (HandOverError, LedgerError) as error:
            cause = error if isinstance(error, LedgerError) else error.__cause__
            self._say(f"leaving run {ticket.run} to another worker{f': {cause}' if cause else ''}")
            failure = ApplicationError("handed over", category=_BENIGN)
        raise failure  # out here, so that no message goes to Temporal with it
