"""Items, with their history and the receipt of each grade."""

from pathlib import Path
from threading import Lock

from starlette.responses import Response

from stepcheck.console import agent_steps
from stepcheck.console.forms import card
from stepcheck.console.visit import Visit
from stepcheck.errors import InputError
from stepcheck.items import KIND, history, operations, summary, views
from stepcheck.items.clarifying import accept, clarify
from stepcheck.items.grading.model import Skipped
from stepcheck.items.grading.pipeline import pipeline
from stepcheck.ledger.model import LedgerError
from stepcheck.ledger.stamps import now_ms

_GRADING: dict[str, Lock] = {}


def listing(visit: Visit) -> Response:
    listed, now = visit.listed(KIND), now_ms()
    rows = [summary.as_of(stream.listing.summary, now) for stream in listed["streams"]]
    rows = [
        row | {"note": views.progress(row), "agents": _agents(visit, row["id"])} for row in rows
    ]
    return visit.page("items", rows=rows, **listed)


def _agents(visit: Visit, item_id: str) -> list[agent_steps.AgentTry]:
    try:
        return agent_steps.of_item(visit.ledger, operations.look(visit.ledger, item_id))
    except LedgerError:  # the item's own page says what is wrong
        return []


def show(visit: Visit) -> Response:
    return _page(visit, visit.stream(KIND).id)


def clarify_now(visit: Visit) -> Response:
    return clarify_again(visit, visit.stream(KIND).id)


def accept_check(visit: Visit) -> Response:
    item = accept(visit.ledger, visit.stream(KIND).id, visit.form.get("command", ""))
    return visit.go_to("items", item.id)


def clarify_again(visit: Visit, item_id: str) -> Response:
    """Clarifies an item that waits for it. An answer is kept even if this fails."""
    try:
        # A form that is sent twice waits for the first one's grading, and starts no other.
        with _GRADING.setdefault(item_id, Lock()):
            if operations.look(visit.ledger, item_id).state != "captured":
                return visit.go_to("items", item_id)
            result = clarify(visit.ledger, item_id, pipeline(None, start=Path.cwd())).result
    except InputError as error:
        result = Skipped(error.message, error.help)
    if isinstance(result, Skipped):
        return _page(visit, item_id, result)
    return visit.go_to("items", item_id)


def _page(visit: Visit, item_id: str, skipped: Skipped | None = None) -> Response:
    item = operations.look(visit.ledger, item_id)
    row, asked = summary.as_data(item, now_ms()), item.open_question
    return visit.page(
        "item",
        item=row,
        basis=views.BASES.get(row["basis"], row["basis"]),
        progress=views.progress(row),
        offer=views.offer(row),
        cards=[card(summary.question_row(item, asked))] if asked else [],
        history=[(at_ms, event, *history.described(event)) for at_ms, event in item.history],
        agents=agent_steps.of_item(visit.ledger, item),
        skipped=skipped,
    )
