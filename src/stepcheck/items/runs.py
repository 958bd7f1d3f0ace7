"""The runs that need the operator although they ask nothing: failed, killed or held."""

from stepcheck.flows.runner.summary import KIND
from stepcheck.flows.views.listing import note
from stepcheck.items import events as e
from stepcheck.items.journal import Journal
from stepcheck.items.state import Item
from stepcheck.items.summary import Data
from stepcheck.ledger.model import Ledger, Stream
from stepcheck.ledger.stamps import actor

ENDED_BADLY = ("failed", "unknown")


def stalled(ledger: Ledger, asking: set[str]) -> list[Data]:
    """Oldest first, from the ledger's index. `asking` has the runs whose questions are open."""
    rows = []
    for stream in reversed(ledger.streams(KIND, statuses=(*ENDED_BADLY, "running", "waiting"))):
        status = stream.listing.status
        if stream.id in asking and status == "waiting":
            continue
        if (mark := ledger.stream(_mark(stream))) and mark.listing.status == "dropped":
            continue
        if status not in ENDED_BADLY and ledger.is_locked(stream.id):
            continue
        row = {"run": stream.id, "flow": stream.listing.title, "status": status}
        rows.append(row | {"note": note(row | stream.listing.summary | {"live": False})})
    return rows


def drop(ledger: Ledger, stream: Stream) -> Item:
    """Takes a run that ended badly off the to-do list, by recording it as a dropped item."""
    words = e.Words(f"Go on with run {stream.id} of {stream.listing.title}")
    added = e.Added(words, stream.listing.summary["folder"], actor())

    def decide(item: Item) -> list[e.Payload]:
        return [] if item.ending else [*[added] * (not item.history), e.Dropped(actor())]

    return Journal(ledger, _mark(stream)).change(decide)


def _mark(stream: Stream) -> str:
    """It holds the run's length, so that a run which is resumed and fails anew is listed anew."""
    return f"{stream.id}@{stream.head.length}"
