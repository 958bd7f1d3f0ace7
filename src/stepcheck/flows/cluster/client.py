"""Starts or resumes a run on the workers, and follows it through the ledger until it stops."""

import asyncio
import threading
import time
from collections.abc import Coroutine, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import closing
from functools import partial
from pathlib import Path
from signal import SIGINT
from typing import Any, TypeVar

from temporalio.client import WorkflowFailureError, WorkflowHandle
from temporalio.exceptions import ApplicationError, WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from stepcheck.errors import InputError
from stepcheck.flows.cluster import connecting, orders
from stepcheck.flows.cluster.orders import Order, Reply
from stepcheck.flows.cluster.settings import Cluster, find_cluster
from stepcheck.flows.cluster.workflows import NO_REPLY, RunWorkflow, Ticket, task_timeout
from stepcheck.flows.machine.events import RunFinished, RunSuspended, Supervision
from stepcheck.flows.machine.instances import Asked
from stepcheck.flows.machine.program import Program
from stepcheck.flows.runner import operations, programs
from stepcheck.flows.runner.guard import refuse_in_agent_step
from stepcheck.flows.runner.journal import Journal
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.flows.runner.watching import Watcher
from stepcheck.ledger.chain import attach
from stepcheck.ledger.model import BusyError
from stepcheck.ledger.postgres.store import PostgresLedger
from stepcheck.ledger.stamps import now_ms

_POLL_INTERVAL_S = 0.1
_LONELY_S = 5
_JSON = "application/json"
_LEFT = "the workers go on with it; `stepcheck resume {0}` follows, `stepcheck cancel {0}` ends it"


def start(
    ledger: PostgresLedger,
    program: Program,
    params: Mapping[str, Any],
    *,
    folder: Path,
    run_id: str | None = None,
    supervise: Supervision | None = None,
    watcher: Watcher | None = None,
) -> Snapshot:
    # Temporal is reached first, so that a failure leaves no run.
    with closing(_RunQueue(find_cluster(), ledger)) as queue:
        journal = operations.enter_for_cluster(ledger, program, params, folder, run_id, supervise)
        follower = _Follower(queue, journal, watcher or Watcher())
        return follower.follow(Order(0, supervise=supervise), is_new=True)


def resume(
    ledger: PostgresLedger,
    run_id: str,
    *,
    edited: Program | None = None,
    repeat: Sequence[str] = (),
    start: str | None = None,
    supervise: Supervision | None = None,
    watcher: Watcher | None = None,
) -> Snapshot:
    if repeat or start is not None:
        refuse_in_agent_step("consent to a repeat")
    journal = Journal.load(ledger, run_id)
    if journal.state.status == "cancelled":
        return Snapshot(journal.state, programs.load(ledger, journal.state.program))
    _, names, start = operations.prepared(journal, edited, repeat, start)
    with closing(_RunQueue(find_cluster(), ledger)) as queue:
        flow = attach(ledger, "flow", programs.encode(edited), _JSON) if edited else None
        is_onward = not (edited or names or start or isinstance(journal.state.stop, RunFinished))
        order = Order(journal.state.resumes, flow, names, supervise, is_onward, start)
        return _Follower(queue, journal, watcher or Watcher()).follow(order)


_RECONNECT_TIMEOUT_S = 60
"""For a server that is restarting."""
_Result = TypeVar("_Result")


class _RunQueue:
    """Queues a run in Temporal and awaits the reply, on an event loop of its own."""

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
                    now
                    if away_since is None or now - asked_at > _RECONNECT_TIMEOUT_S
                    else away_since
                )
                if now - away_since > _RECONNECT_TIMEOUT_S:
                    raise self._lost(ticket.run) from None
                await asyncio.sleep(0.5)

    def _lost(self, run_id: str) -> InputError:
        error = connecting.unreachable(self._cluster)
        return InputError(error.message, f"start it, then go on with `stepcheck resume {run_id}`")

    def _submit(self, coroutine: Coroutine[Any, Any, _Result]) -> Future[_Result]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)


def _ended(run_id: str, failure: WorkflowFailureError) -> InputError:
    cause, go_on = failure.cause.__cause__, f"go on with `stepcheck resume {run_id}`"
    if isinstance(cause, ApplicationError) and cause.type == NO_REPLY:
        message = f"worker {cause.message} cannot use the ledger for run `{run_id}`"
        return InputError(message, f"its log says why; mend that, then {go_on}")
    return InputError(f"the workflow of run `{run_id}` was ended in Temporal", go_on)


class _Follower:
    """Gives orders for one run, shows its events as they come, and asks its questions."""

    def __init__(self, queue: _RunQueue, journal: Journal, watcher: Watcher) -> None:
        self._queue, self._journal, self._watcher = queue, journal, watcher
        self._ledger, self._state = journal.ledger, journal.state
        self._has_begun = self._is_order_out = False

    def follow(self, order: Order, *, is_new: bool = False) -> Snapshot:
        state = self._state
        try:
            if is_new:
                self._begin()
            reply = self._carried_out(order)
            while not reply.refusal and self._ask():
                reply = self._carried_out(self._onward(order))
        except KeyboardInterrupt:  # only the following ends
            if self._is_order_out:
                self._watcher.remark(_LEFT.format(state.run_id))
            is_live = self._ledger.is_locked(state.run_id)
            return Snapshot(state, self._program(), signal=SIGINT, is_live=is_live)
        finally:
            if self._has_begun:
                self._watcher.end()
        if reply.refusal:
            state.stop = RunSuspended("consent", "a repeat needs consent")
        program = (
            programs.load(self._ledger, order.edited) if reply.refusal and order.edited else None
        )
        return Snapshot(state, program or self._program(), reply.refusal)

    def _carried_out(self, order: Order) -> Reply:
        run_id = self._state.run_id
        while True:
            result, is_ours = self._queue.place(run_id, orders.send(self._ledger, order))
            if not is_ours and (order.edited or order.repeat or order.start):
                help = f"follow it with `stepcheck resume {run_id}`, and try again once it stops"
                raise BusyError(f"run `{run_id}` is in the workers' hands", help)
            self._is_order_out = True
            reply = orders.reply_at(self._ledger, self._shown_until(result))
            self._is_order_out = False
            if is_ours and reply.error:
                raise InputError(reply.error, reply.help)
            # Someone else's order may have been given before an answer that ours would take up.
            if is_ours or self._state.status not in ("running", "waiting"):
                return reply if is_ours else Reply()
            order = self._onward(order)

    def _onward(self, order: Order) -> Order:
        return Order(self._state.resumes, supervise=order.supervise, is_onward=True)

    def _shown_until(self, result: Future[str]) -> str:
        lonely_at: float | None = time.monotonic() + _LONELY_S
        while True:
            is_over = bool(wait([result], _POLL_INTERVAL_S).done)
            if news := self._journal.catch_up():
                self._begin()
                self._watcher.recorded(news)
                lonely_at = None
            if is_over:
                return result.result()
            if lonely_at and time.monotonic() > lonely_at:
                self._watcher.remark(self._queue.nobody_yet())
                lonely_at = None

    def _ask(self) -> bool:
        """Whether there is now an answer, or an expiry, to go on from."""
        for asked in list(self._state.open_questions.values()):
            if self._watcher.can_ask:
                self._begin()  # a resume that found its question still open has shown nothing yet
            text = self._watcher.ask(asked, partial(self._is_moot, asked))
            if text is not None and not self._is_moot(asked):
                operations.answer(self._ledger, asked.request.request_id, text)
            if self._is_moot(asked):
                return True
        return False

    def _is_moot(self, asked: Asked) -> bool:
        self._journal.catch_up()
        return not asked.is_open or asked.is_late(now_ms())

    def _begin(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self._watcher.begin(self._program(), self._state, None)

    def _program(self) -> Program:
        return programs.load(self._ledger, self._state.program)
