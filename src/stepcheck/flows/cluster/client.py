"""Starts or resumes a run on the workers, and follows it through the ledger until it stops."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import closing
from functools import partial
from pathlib import Path
from signal import SIGINT
from typing import Any

from stepcheck.errors import InputError
from stepcheck.flows.cluster import resume_orders
from stepcheck.flows.cluster.resume_orders import Order, Reply
from stepcheck.flows.cluster.run_queue import RunQueue
from stepcheck.flows.cluster.settings import find_cluster
from stepcheck.flows.machine.events import RunFinished, RunSuspended, Supervision
from stepcheck.flows.machine.instances import Asked
from stepcheck.flows.machine.program import Program
from stepcheck.flows.runner import operations, programs
from stepcheck.flows.runner.guard import refuse_in_agent_step
from stepcheck.flows.runner.journal import Journal
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.flows.runner.watching import Watcher
from stepcheck.ledger.evidence import attach
from stepcheck.ledger.model import BusyError
from stepcheck.ledger.postgres import PostgresLedger
from stepcheck.ledger.stamps import now_ms

_PAUSE_S = 0.1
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
    with closing(RunQueue(find_cluster(), ledger)) as queue:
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
    with closing(RunQueue(find_cluster(), ledger)) as queue:
        flow = attach(ledger, "flow", programs.encode(edited), _JSON) if edited else None
        is_onward = not (edited or names or start or isinstance(journal.state.stop, RunFinished))
        order = Order(journal.state.resumes, flow, names, supervise, is_onward, start)
        return _Follower(queue, journal, watcher or Watcher()).follow(order)


class _Follower:
    def __init__(self, queue: RunQueue, journal: Journal, watcher: Watcher) -> None:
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
            result, is_ours = self._queue.place(run_id, resume_orders.send(self._ledger, order))
            if not is_ours and (order.edited or order.repeat or order.start):
                help = f"follow it with `stepcheck resume {run_id}`, and try again once it stops"
                raise BusyError(f"run `{run_id}` is in the workers' hands", help)
            self._is_order_out = True
            reply = resume_orders.reply_at(self._ledger, self._shown_until(result))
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
            is_over = bool(wait([result], _PAUSE_S).done)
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
