"""The pages for runs: their list, a run's tree, one step in full, and resuming and cancelling."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple

from starlette.exceptions import HTTPException
from starlette.responses import Response

from stepcheck._terminal.diagnostics import Painter, quoted
from stepcheck.console.forms import MOST_CARDS, card
from stepcheck.console.visit import Visit
from stepcheck.errors import InputError
from stepcheck.flows.cluster import routing
from stepcheck.flows.machine import keys, wording
from stepcheck.flows.machine.consent import Need
from stepcheck.flows.machine.events import RunFinished
from stepcheck.flows.machine.instances import Instance
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.runner import operations, summary
from stepcheck.flows.runner.journal import KIND
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.flows.views import steps
from stepcheck.flows.views.details import UNEVENTFUL, note
from stepcheck.flows.views.text import by_step, step_names
from stepcheck.items.doing.runs import settle
from stepcheck.ledger.model import Ledger, LedgerError, Stream

_SOURCE_LINES = 60
_MOST_BOXES_A_STEP = 20
_MOST_ROWS = 200
_ENDS = 3
_DEEPEST = 5


def listing(visit: Visit) -> Response:
    found = visit.listed(KIND)
    notes = {one.id: _note(visit.ledger, one) for one in found["streams"]}
    return visit.page("runs", notes=notes, **found)


def show(visit: Visit) -> Response:
    # Asked first, or a driver that has just finished would seem to have died.
    is_live = visit.resumer.is_busy(visit.id) or visit.ledger.is_locked(visit.id)
    length = visit.stream(KIND).head.length
    setback = visit.resumer.setback(visit.id, length)
    edition = f"{length}-{is_live:d}-{bool(setback):d}"
    if visit.request.query_params.get("seen") == edition:
        return Response(status_code=204)
    snapshot, start = operations.look(visit.ledger, visit.id), visit.number("from")
    run = snapshot.state
    asked = islice(run.open_questions.values(), MOST_CARDS)
    cards = [card(summary.question_row(run, one)) for one in asked]
    is_stuck = not cards or setback is not None or any(one.is_late for one in cards)
    can_resume = is_stuck and not is_live and _can_go_on(run)
    needs: Sequence[Need] = setback.needs if setback else ()
    if can_resume and not needs and (plan := operations.preview(visit.ledger, visit.id).plan):
        needs = plan.needs
    unreached = summary.not_reached(snapshot)
    return visit.page(
        "run",
        run=run,
        flow=snapshot.program.root.flow_id,
        outputs=run.stop.outputs if isinstance(run.stop, RunFinished) else {},
        counts=summary.counts(run),
        total=sum(not it.passed_over for it in summary.counted(run)) + len(unreached),
        rows=_tree_rows(snapshot, start, is_live=is_live),
        start=start,
        not_reached=step_names(unreached),
        cards=cards,
        is_live=is_live,
        can_resume=can_resume,
        can_cancel=not isinstance(run.stop, RunFinished),
        boxes=list(_boxes(needs)),
        setback=setback,
        length=length,
        edition=edition,
    )


def step(visit: Visit) -> Response:
    is_live = visit.ledger.is_locked(visit.stream(KIND).id)
    snapshot, number = operations.look(visit.ledger, visit.id), visit.request.path_params["number"]
    run = snapshot.state
    if (it := next((one for one in run.instances.values() if one.order == number), None)) is None:
        raise HTTPException(404, f"run `{visit.id}` has no such step; a resume may have redone it")
    script = {"script": wording.script(it.inputs)} if "script" in it.inputs else {}
    step = summary.step_in_full(it, run)
    margin, places = steps.source(snapshot.program, it.key, _SOURCE_LINES)
    return visit.page(
        "step",
        run=run,
        step=step,
        inputs=step["inputs"] | script,
        word=steps.standing(it, run, is_live=is_live),
        source="\n".join(quoted(places, Painter(False), margin)),
    )


def resume(visit: Visit) -> Response:
    # Consent is to what was shown: a form that is sent twice must not repeat an effect twice.
    if visit.form.get("length") != str(visit.stream(KIND).head.length):
        raise HTTPException(409, f"run `{visit.id}` has moved on since that page was shown")
    repeat = visit.form.getlist("repeat")
    if visit.ledger.is_locked(visit.id) or not visit.resumer.on_request(visit.id, repeat):
        raise HTTPException(409, f"run `{visit.id}` is already at work")
    return visit.go_to("runs", visit.id)


def cancel(visit: Visit) -> Response:
    try:
        settle(visit.ledger, routing.cancel(visit.ledger, visit.stream(KIND).id))
    except LedgerError:
        raise
    except InputError as error:
        raise HTTPException(409, error.message) from None
    return visit.go_to("runs", visit.id)


def _note(ledger: Ledger, run: Stream) -> str:
    status = run.listing.status
    is_live = status == "running" and ledger.is_locked(run.id)
    return note(run.listing.summary | {"status": status, "live": is_live})


def _can_go_on(run: RunState) -> bool:
    """One that ran to its end would keep every verdict."""
    if not isinstance(run.stop, RunFinished):
        return True
    return run.status != "cancelled" and any(it.halts for it in run.instances.values())


def _boxes(needs: Sequence[Need]) -> Iterator[tuple[str, str, Need]]:
    """What `--repeat` is to name, a label, and the cause. Many rounds share one box."""
    by_path = {need.path: need for need in needs}
    for name, paths in by_step(by_path).items():
        if len(paths) <= _MOST_BOXES_A_STEP:
            yield from ((path, path, by_path[path]) for path in paths)
        else:
            yield name.rpartition("/")[2], step_names(paths), by_path[paths[0]]


class Row(NamedTuple):
    """One step in a run's tree."""

    depth: int
    number: int
    name: str
    kind: str
    word: str
    outcome: str


class Gap(NamedTuple):
    """A stretch of steps that the tree leaves out."""

    start: int
    """The position of the first step that is left out, from 1."""
    size: int


def _tree_rows(snapshot: Snapshot, start: int | None, *, is_live: bool) -> list[Row | Gap]:
    """A run's steps as rows, few enough for a page.

    With `start`, every step from that one on. Otherwise long, even stretches are folded.
    """
    ordered = snapshot.in_order()
    words = [steps.standing(it, snapshot.state, is_live=is_live) for it in ordered]
    kept = list(range(start - 1, len(ordered)) if start else _unfolded(ordered, words))
    if len(kept) > _MOST_ROWS:  # the end is where a run is at work, or has stopped
        ending = [] if start else kept[-_MOST_ROWS // 4 :]
        kept = kept[: _MOST_ROWS - len(ending)] + ending
    found: list[Row | Gap] = []
    expected = start - 1 if start else 0
    for position in (*kept, len(ordered)):
        if position > expected:
            found.append(Gap(expected + 1, position - expected))
        if position < len(ordered):
            found.append(_row(ordered[position], words[position]))
        expected = position + 1
    return found


def _unfolded(ordered: list[Instance], words: list[str]) -> Iterator[int]:
    def likeness(position: int) -> str | None:
        if "[" not in ordered[position].key:
            return None
        return "uneventful" if words[position] in UNEVENTFUL else words[position]

    for alike, group in groupby(range(len(ordered)), likeness):
        stretch = list(group)
        is_long = alike and len(stretch) > 4 * _ENDS
        yield from stretch[:_ENDS] + stretch[-_ENDS:] if is_long else stretch


def _row(it: Instance, word: str) -> Row:
    depth, key = 0, it.key
    while key := keys.parent_of(key):
        depth += 1
    name = it.key[len(keys.parent_of(it.key)) :].removeprefix("/")
    return Row(min(depth, _DEEPEST), it.order, name, it.kind, word, steps.outcome(it))
