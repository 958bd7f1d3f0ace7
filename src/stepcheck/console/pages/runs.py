"""The pages for runs: their list, a run's tree, one step in full, and resuming and cancelling."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import groupby, islice
from typing import NamedTuple

from starlette.exceptions import HTTPException
from starlette.responses import Response

from stepcheck._terminal.diagnostics import Painter, quoted
from stepcheck.console import agent_steps
from stepcheck.console import resume_offers as offers
from stepcheck.console.forms import MOST_CARDS, card
from stepcheck.console.resuming import ResumeRequest
from stepcheck.console.visit import Visit
from stepcheck.errors import InputError
from stepcheck.flows.cluster import routing
from stepcheck.flows.machine import keys, wording
from stepcheck.flows.machine.events import RunFinished
from stepcheck.flows.machine.instances import Instance
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.runner import operations, summary
from stepcheck.flows.runner.journal import KIND, restore_outputs
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.flows.views import steps
from stepcheck.flows.views.commands import Commands
from stepcheck.flows.views.details import UNEVENTFUL, note
from stepcheck.flows.views.text import passed_work, step_names
from stepcheck.items.backlog.record import Lane, Record, read, with_items
from stepcheck.items.backlog.views import ORDER, tally
from stepcheck.items.doing.settling import settle
from stepcheck.ledger.model import Ledger, LedgerError, Stream

_SOURCE_LINES = 60
_MOST_ROWS = 200
_ENDS = 3
_DEEPEST = 5


def listing(visit: Visit) -> Response:
    found = visit.listed(KIND)
    notes = {one.id: _note(visit.ledger, one) for one in found["streams"]}
    agents = agent_steps.of_runs(visit.ledger, found["streams"])
    return visit.page("runs", notes=notes, agents=agents, **found)


def show(visit: Visit) -> Response:
    # Asked first, or a driver that has just finished would seem to have died.
    is_live = visit.resumer.is_busy(visit.id) or visit.ledger.is_locked(visit.id)
    stream = visit.stream(KIND)
    length, setback = stream.head.length, visit.resumer.setback(visit.id, stream.head.length)
    is_over = stream.listing.status in ("passed", "cancelled")
    look = cache(lambda: operations.glance(visit.ledger, visit.id))
    edits = "" if is_live or is_over else offers.edits(visit.resumer.kept_flow(stream, look))
    edition = f"{length}-{is_live:d}-{bool(setback):d}-{hash(edits)}"
    if visit.request.query_params.get("seen") == edition:
        return Response(status_code=204)
    snapshot, start = look(), visit.number("from")
    run = snapshot.state
    asked = islice(run.open_questions.values(), MOST_CARDS)
    cards = [card(summary.question_row(run, one)) for one in asked]
    is_stuck = not cards or setback is not None or any(one.is_late for one in cards)
    needs = {setback.is_edited: setback.needs} if setback else {}
    kept = edited = None
    if is_stuck and not is_live and _can_go_on(run):
        kept = offers.offer(visit.ledger, visit.id, None, needs.get(False, ()))
    if edits:
        file = snapshot.program.file
        edited = offers.offer_of_file(visit.ledger, visit.id, file, needs.get(True, ()))
    secrets = {*(offers.unset_secrets(snapshot.program) if kept or cards else ())}
    secrets.update(edited.missing_secrets if edited else ())
    commands = Commands(run.run_id, visit.resumer.location, run.supervision)
    unreached = summary.not_reached(snapshot)
    return visit.page(
        "run",
        run=run,
        agents=agent_steps.of_run(visit.ledger, visit.stream(KIND)),
        backlog=_backlog(visit.ledger, run) if run.started.is_backlog else None,
        flow=snapshot.program.root.flow_id,
        outputs=run.stop.outputs if isinstance(run.stop, RunFinished) else {},
        counts=summary.counts(run),
        passed=passed_work(run.status, run.started.item, is_backlog=run.started.is_backlog),
        total=sum(not it.passed_over for it in summary.counted(run)) + len(unreached),
        rows=_tree_rows(snapshot, start, is_live=is_live),
        start=start,
        not_reached=step_names(unreached),
        cards=cards,
        is_live=is_live,
        kept=kept,
        edited=edited,
        edits=edits,
        file=snapshot.program.file,
        secrets=[] if is_live or routing.is_on_cluster(visit.ledger, visit.id) else sorted(secrets),
        command=commands.resume(flow=snapshot.program.file if edited and edited.version else None),
        can_cancel=not isinstance(run.stop, RunFinished),
        setback=setback,
        length=length,
        edition=edition,
    )


def step(visit: Visit) -> Response:
    is_live = visit.ledger.is_locked(visit.id)
    edition = f"{visit.stream(KIND).head.length}-{is_live:d}"
    if visit.request.query_params.get("seen") == edition:
        return Response(status_code=204)
    snapshot = operations.glance(visit.ledger, visit.id)
    number = visit.request.path_params["number"]
    run = snapshot.state
    if (it := _numbered(run, number)) is None:
        raise HTTPException(404, f"run `{visit.id}` has no such step")
    restore_outputs(visit.ledger, run, it)
    is_replaced = it is not run.instances.get(it.key)
    script = {"script": wording.script(it.inputs)} if "script" in it.inputs else {}
    step = summary.step_in_full(it, run)
    margin, places = steps.source(snapshot.program, it.key, _SOURCE_LINES)
    return visit.page(
        "step",
        run=run,
        agents=agent_steps.of_run(visit.ledger, visit.stream(KIND)),
        step=step,
        inputs=step["inputs"] | script,
        word=steps.standing(it, run, is_live=is_live and not is_replaced),
        is_replaced=is_replaced,
        edition=edition,
        source="\n".join(quoted(places, Painter(False), margin)),
    )


def resume(visit: Visit) -> Response:
    form, run, resumer = visit.form, visit.stream(KIND), visit.resumer
    request = ResumeRequest(form.get("length", ""), form.getlist("repeat"), form.get("version", ""))
    # Consent is to what was shown: a form that is sent twice must not repeat an effect twice.
    refusal = f"run `{run.id}` is already at work"
    if request.length != str(run.head.length):
        refusal = f"run `{run.id}` has moved on since that page was shown"
    elif not visit.ledger.is_locked(run.id):
        look = partial(operations.glance, visit.ledger, run.id)
        file = resumer.kept_flow(run, look).file if request.version else None
        if file is not None and offers.version_of(offers.compiled(file)) != request.version:
            raise HTTPException(409, f"{file} has changed again since that page was shown")
        resumer.on_request(run.id, request, file)
    if not resumer.has_taken(run.id, request):
        raise HTTPException(409, refusal)
    return visit.go_to("runs", run.id)


def cancel(visit: Visit) -> Response:
    try:
        settle(visit.ledger, routing.cancel(visit.ledger, visit.stream(KIND).id))
    except LedgerError:
        raise
    except InputError as error:
        raise HTTPException(409, error.message) from None
    return visit.go_to("runs", visit.id)


def _backlog(ledger: Ledger, run: RunState) -> tuple[Record, list[tuple[Lane, str]], str]:
    """A page is read from the top, so what needs a person comes first."""
    found = with_items(read(run), ledger)
    lanes = sorted(found.lanes, key=lambda lane: -list(ORDER).index(lane.status))
    return found, [(lane, ORDER[lane.status]) for lane in lanes], tally(found)


def _numbered(run: RunState, number: int) -> Instance | None:
    """The latest record of the step that had this number, so that a link outlives a resume."""
    for it in run.instances.values():
        if it.order == number:
            return it
    for key, records in run.earlier.items():
        if any(one.order == number for one in records):
            return run.instances.get(key, records[-1])
    return None


def _note(ledger: Ledger, run: Stream) -> str:
    status = run.listing.status
    is_live = status == "running" and ledger.is_locked(run.id)
    return note(
        run.listing.summary | {"flow": run.listing.title, "status": status, "live": is_live}
    )


def _can_go_on(run: RunState) -> bool:
    """One that ran to its end would keep every verdict."""
    if not isinstance(run.stop, RunFinished):
        return True
    return run.status != "cancelled" and any(it.halts for it in run.instances.values())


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
