"""Queues a run in Temporal and awaits the reply, on an event loop that callers need not have."""

import asyncio
import threading
import time
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from temporalio.client import WorkflowFailureError, WorkflowHandle
from temporalio.exceptions import ApplicationError, WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from stepcheck.errors import InputError
from stepcheck.flows.cluster import connecting, faults
from stepcheck.flows.cluster.settings import Cluster
from stepcheck.flows.cluster.workflows import NO_REPLY, RunWorkflow, Ticket, task_timeout
from stepcheck.ledger.postgres import PostgresLedger

_PATIENCE_S = 60
"""For a server that is restarting."""
_Result = TypeVar("_Result")


class RunQueue:
    def __init__(self, cluster: Cluster, ledger: PostgresLedger) -> None:
        self._cluster, self._ledger = cluster, ledger
        self._queue = connecting.queues_of(cluster, ledger).runs
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        try:
            self._client = self._submit(connecting.connect(cluster)).result()
        except BaseException:
            self.close()
            raise

    def place(self, run_id: str, order: str) -> tuple[Future[str], bool]:
        """The hash of the reply to come, and whether it is to this order or to an earlier one."""
        ticket = Ticket(self._ledger.project_number, run_id, self._cluster.heartbeat_s, order)
        try:
            handle, is_ours = self._submit(self._started(ticket)).result()
        except RPCError:
            raise self._lost(run_id) from None
        return self._submit(self._reply(handle, ticket)), is_ours

    def nobody_yet(self) -> str:
        return f"no worker has taken it from `{self._queue}` yet; `stepcheck worker` starts one"

    def close(self) -> None:
        async def wind_up() -> None:
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)

        self._submit(wind_up()).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _started(self, ticket: Ticket) -> tuple[WorkflowHandle[Any, str], bool]:
        name = connecting.workflow_id(self._ledger, ticket.run)
        try:
            handle = await self._client.start_workflow(
                RunWorkflow.run,
                ticket,
                id=name,
                task_queue=self._queue,
                task_timeout=task_timeout(ticket),
            )
        except WorkflowAlreadyStartedError as error:
            return self._client.get_workflow_handle(name, run_id=error.run_id), False
        return handle, True

    async def _reply(self, handle: WorkflowHandle[Any, str] | None, ticket: Ticket) -> str:
        away_since: float | None = None
        while True:
            asked_at = time.monotonic()
            try:
                handle = handle or (await self._started(ticket))[0]
                return await handle.result()
            except WorkflowFailureError as error:
                raise _ended(ticket.run, error) from None
            except RPCError as error:
                if error.status == RPCStatusCode.NOT_FOUND:
                    handle = None  # Temporal has lost it, and an order is safe to give twice
                now = time.monotonic()
                away_since = (
                    now if away_since is None or now - asked_at > _PATIENCE_S else away_since
                )
                if now - away_since > _PATIENCE_S:
                    raise self._lost(ticket.run) from None
                await asyncio.sleep(0.5)

    def _lost(self, run_id: str) -> InputError:
        error = faults.unreachable(self._cluster)
        return InputError(error.message, f"start it, then go on with `stepcheck resume {run_id}`")

    def _submit(self, coroutine: Coroutine[Any, Any, _Result]) -> Future[_Result]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)


def _ended(run_id: str, failure: WorkflowFailureError) -> InputError:
    cause, go_on = failure.cause.__cause__, f"go on with `stepcheck resume {run_id}`"
    if isinstance(cause, ApplicationError) and cause.type == NO_REPLY:
        message = f"worker {cause.message} cannot use the ledger for run `{run_id}`"
        return InputError(message, f"its log says why; mend that, then {go_on}")
    return InputError(f"the workflow of run `{run_id}` was ended in Temporal", go_on)
