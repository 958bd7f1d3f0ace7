"""A client's order to resume a run, and how a worker carries it out.

The order and its reply both go through the ledger. Temporal sees only their hashes.
"""

import time
import traceback
from collections.abc import Callable

import msgspec

from stepcheck.errors import InputError
from stepcheck.flows.cluster.calls import Calls, silence_of
from stepcheck.flows.cluster.sharing_performer import SharingPerformer
from stepcheck.flows.cluster.worker_state import WorkerState
from stepcheck.flows.machine.events import RunFinished, RunSuspended, Supervision
from stepcheck.flows.machine.resuming import Plan
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.providers.processes.identity import Identity
from stepcheck.flows.runner import operations, programs
from stepcheck.flows.runner.journal import Journal, TakenOverError
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.ledger.chain import fetch
from stepcheck.ledger.model import (
    Attachment,
    BusyError,
    Ledger,
    LedgerError,
    Stored,
    TransientError,
)
from stepcheck.ledger.postgres.store import PostgresLedger


class Order(Stored, frozen=True):
    """A request that a worker resume a run, or take it over from one that is gone."""

    resumes: int
    """How many the run had had. With more, the order was carried out, and is not to be again."""
    edited: Attachment | None = None
    repeat: tuple[str, ...] = ()
    supervise: Supervision | None = None
    is_onward: bool = False
    """It was given for a run that had not finished, so it is no order to retry one that has."""
    start: str | None = None


class Reply(Stored, frozen=True):
    """Says why an order was refused or failed. All else is in the run's events."""

    refusal: Plan | None = None
    error: str = ""
    help: str = ""


def send(ledger: Ledger, message: Order | Reply) -> str:
    return ledger.keep(msgspec.json.encode(message))


def order_at(ledger: Ledger, digest: str) -> Order:
    return msgspec.json.decode(fetch(ledger, digest), type=Order)


def reply_at(ledger: Ledger, digest: str) -> Reply:
    return msgspec.json.decode(fetch(ledger, digest), type=Reply)


_POLL_INTERVAL_S = 0.1


class HandOverError(Exception):
    """This worker cannot go on, so Temporal is to find another."""


class NoReplyError(Exception):
    """This worker's ledger lacks the order or refuses the reply, and waiting will not mend that."""


def drive(
    worker: WorkerState,
    ledger: PostgresLedger,
    run_id: str,
    order_hash: str,
    want_lanes: Callable[[int], None],
) -> str:
    """Carries out an order on this worker.

    Gives the hash of the reply. Only a fault that may pass sends the run to another worker.
    """
    try:
        order = order_at(ledger, order_hash)
        return send(ledger, _reply(worker, ledger, run_id, order, want_lanes))
    except (TransientError, TakenOverError) as error:
        raise HandOverError from error
    except (LedgerError, msgspec.DecodeError) as error:
        raise NoReplyError from error


def _reply(
    worker: WorkerState,
    ledger: PostgresLedger,
    run_id: str,
    order: Order,
    want_lanes: Callable[[int], None],
) -> Reply:
    try:
        snapshot = _when_free(worker, ledger, run_id, order, want_lanes)
        if not _has_stopped(snapshot.state):
            raise HandOverError
        if isinstance(snapshot.state.stop, RunFinished):
            Calls(ledger, run_id).clear_away()
        worker.on_stop(ledger, snapshot)
    except (HandOverError, TransientError, TakenOverError):
        raise
    except InputError as error:
        return Reply(error=f"on worker {worker.identity.name}: {error.message}", help=error.help)
    except Exception as error:  # Temporal would retry it for ever, and be told its words
        traceback.print_exc()
        message = f"worker {worker.identity.name} met an unexpected {type(error).__name__}"
        help = f"its log has the details; go on with `stepcheck resume {run_id}`"
        return Reply(error=message, help=help)
    is_refused = snapshot.plan is not None and bool(snapshot.plan.needs)
    return Reply(refusal=snapshot.plan if is_refused else None)


def _when_free(
    worker: WorkerState,
    ledger: PostgresLedger,
    run_id: str,
    order: Order,
    want_lanes: Callable[[int], None],
) -> Snapshot:
    journal = Journal.load(ledger, run_id)
    while not worker.draining.is_set():
        try:
            with ledger.lock(run_id):
                journal.catch_up()
                return _resume(worker, ledger, journal, order, want_lanes)
        except BusyError:
            journal.catch_up()
            driver = journal.state.driver
            silent_s = silence_of(ledger, Identity.parse(driver)) if driver else None
            if silent_s is not None and silent_s > worker.heartbeat_s:
                ledger.break_lock(run_id)  # should it wake, its next write will be refused
            time.sleep(_POLL_INTERVAL_S)
    raise HandOverError


def _resume(
    worker: WorkerState,
    ledger: PostgresLedger,
    journal: Journal,
    order: Order,
    want_lanes: Callable[[int], None],
) -> Snapshot:
    state = journal.state
    if order.is_onward and isinstance(state.stop, RunFinished):
        return Snapshot(state, programs.load(ledger, state.program))
    if state.resumes > order.resumes:
        if _has_stopped(state):
            return Snapshot(state, programs.load(ledger, state.program))
        order = Order(state.resumes, supervise=order.supervise)  # consent lasts for one resume
    return operations.resume_locked(
        journal,
        edited=programs.load(ledger, order.edited) if order.edited else None,
        repeat=order.repeat,
        start=order.start,
        supervise=order.supervise,
        spread=lambda local: SharingPerformer(local, ledger, state.run_id, worker, want_lanes),
    )


def _has_stopped(state: RunState) -> bool:
    stop = state.stop
    return stop is not None and not (
        isinstance(stop, RunSuspended) and stop.reason == "interrupted"
    )
