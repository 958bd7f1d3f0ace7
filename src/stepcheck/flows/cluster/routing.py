"""Sends a run to the workers if it is theirs. The cluster's libraries are loaded only then."""

from collections.abc import Mapping
from contextlib import closing
from typing import TYPE_CHECKING, Any

from stepcheck._util import extras
from stepcheck.errors import InputError
from stepcheck.flows.machine.program import Program
from stepcheck.flows.runner import operations
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.ledger.model import Ledger
from stepcheck.ledger.opening import open_ledger

if TYPE_CHECKING:
    from stepcheck.ledger.postgres.store import PostgresLedger


def shared(ledger: Ledger) -> "PostgresLedger":
    """The ledger, if workers can use it."""
    if not ledger.is_shared:
        message = f"workers need a PostgreSQL ledger, and this one is {ledger.name}"
        raise InputError(message, "set STEPCHECK_LEDGER=postgresql://USER@HOST/DATABASE")
    extras.require("cluster", "a cluster")
    from stepcheck.ledger.postgres.store import PostgresLedger

    assert isinstance(ledger, PostgresLedger)
    return ledger


def open_shared(given: str | None) -> "PostgresLedger":
    """Opens a ledger for workers. One that they cannot use is refused before it is made."""
    extras.require("cluster", "a cluster")  # first, as it includes what PostgreSQL needs
    with closing(open_ledger(given, create=False)) as found:
        shared(found)
    return shared(open_ledger(given))


def start_on_cluster(
    ledger: Ledger, program: Program, params: Mapping[str, Any], **options: Any
) -> Snapshot:
    """Starts a run on the workers. It takes the options of `operations.start`."""
    postgres = shared(ledger)
    from stepcheck.flows.cluster import client

    return client.start(postgres, program, params, **options)


def resume(ledger: Ledger, run_id: str, **options: Any) -> Snapshot:
    """Resumes a run, here or on the workers. It takes the options of `operations.resume`."""
    if not is_on_cluster(ledger, run_id):
        return operations.resume(ledger, run_id, **options)
    postgres = shared(ledger)
    from stepcheck.flows.cluster import client

    return client.resume(postgres, run_id, **options)


def cancel(ledger: Ledger, run_id: str) -> Snapshot:
    snapshot = operations.cancel(ledger, run_id)
    if snapshot.state.status == "cancelled" and is_on_cluster(ledger, run_id):
        from stepcheck.flows.cluster.calls import Calls

        Calls(shared(ledger), run_id).clear_away()  # its driver may have died with calls out
    return snapshot


def is_on_cluster(ledger: Ledger, run_id: str) -> bool:
    """Whether workers drive the run. One that was moved to a SQLite ledger goes on locally."""
    stream = ledger.stream(run_id) if ledger.is_shared else None
    return stream is not None and bool(stream.listing.summary.get("cluster"))
