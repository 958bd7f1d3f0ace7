"""What a client asks of a worker, and the reply. Both go through the ledger, by their hashes."""

import msgspec

from stepcheck.flows.machine.events import Supervision
from stepcheck.flows.machine.resuming import Plan
from stepcheck.ledger.evidence import fetch
from stepcheck.ledger.model import Ledger
from stepcheck.ledger.stored import Attachment, Stored


class Order(Stored, frozen=True):
    resumes: int
    """How many the run had had. With more, the order was carried out, and is not to be again."""
    edited: Attachment | None = None
    repeat: tuple[str, ...] = ()
    supervise: Supervision | None = None
    is_onward: bool = False
    """It was given for a run that had not finished, so it is no order to retry one that has."""
    start: str | None = None


class Reply(Stored, frozen=True):
    """The rest is in the run's events."""

    refusal: Plan | None = None
    error: str = ""
    help: str = ""


def send(ledger: Ledger, message: Order | Reply) -> str:
    return ledger.keep(msgspec.json.encode(message))


def order_at(ledger: Ledger, digest: str) -> Order:
    return msgspec.json.decode(fetch(ledger, digest), type=Order)


def reply_at(ledger: Ledger, digest: str) -> Reply:
    return msgspec.json.decode(fetch(ledger, digest), type=Reply)
