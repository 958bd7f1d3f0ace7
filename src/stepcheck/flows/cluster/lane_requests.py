"""A driver's side of lanes: it asks Temporal for a worker's slot for each call that it has out."""

import asyncio
from os import urandom

from temporalio.client import Client, WorkflowFailureError
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from stepcheck.flows.cluster.workflows import LaneWorkflow, Ticket, task_timeout

_MOST_LANES = 1000
_RETRY_S = 0.5


class LaneRequests:
    """It lives on the event loop."""

    def __init__(self, client: Client, name: str, queue: str, ticket: Ticket) -> None:
        self._client, self._name, self._queue, self._ticket = client, name, queue, ticket
        self._loop = asyncio.get_running_loop()
        self._wanted = 0
        self._open: set[asyncio.Task[None]] = set()

    def want(self, count: int) -> None:
        """From any thread."""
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
