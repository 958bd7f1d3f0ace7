"""What `runs` and `show` print: the table of runs, a run's steps and events, and one step."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

import msgspec
from msgspec import UNSET, Struct

from stepcheck._terminal.diagnostics import Painter, quoted
from stepcheck._terminal.tables import aligned
from stepcheck._util.words import plural
from stepcheck.flows.machine import keys, wording
from stepcheck.flows.machine.instances import Instance
from stepcheck.flows.runner import summary
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.flows.views import steps
from stepcheck.flows.views.commands import Commands
from stepcheck.flows.views.steps import STYLES
from stepcheck.flows.views.text import advice, clean, passed_work, remark, value_text

_SOURCE_LINES = 40
_LONG_RUN = 12
UNEVENTFUL = ("pass", "done", "unverified", "skipped")


def moment(at_ms: int) -> str:
    return f"{datetime.fromtimestamp(at_ms // 1000, UTC):%Y-%m-%d %H:%M:%S} UTC"


def heading(snapshot: Snapshot, paint: Painter) -> Iterator[str]:
    run = snapshot.state
    yield paint("bold", f"run {run.run_id} of flow `{snapshot.program.root.flow_id}`")
    yield from remark("started", f"{moment(run.began_ms)} in {run.started.folder}", paint)
    for name, value in run.started.params_snapshot.items():
        yield from remark(f"param {name}", value_text(value), paint)


def step_list(snapshot: Snapshot, paint: Painter, *, is_live: bool) -> Iterator[str]:
    """A line for each step. The middle of a long stretch of uneventful rounds is left out."""
    run = snapshot.state

    def is_routine(it: Instance) -> bool:
        return "[" in it.key and steps.standing(it, run) in UNEVENTFUL

    def rows(instances: list[Instance]) -> Iterator[str]:
        return (steps.step_row(it, run, paint, is_live=is_live) for it in instances)

    for routine, group in groupby(snapshot.in_order(), is_routine):
        stretch = list(group)
        if routine and len(stretch) > _LONG_RUN:
            yield from rows(stretch[:3])
            yield steps.row("…", plural(len(stretch) - 6, "more step"), "(--json lists all)", paint)
            stretch = stretch[-3:]
        yield from rows(stretch)


def step(
    snapshot: Snapshot, it: Instance, commands: Commands, paint: Painter, *, is_live: bool
) -> Iterator[str]:
    word, path = steps.standing(it, snapshot.state, is_live=is_live), keys.shown(it.key)
    title = f": step `{path}` of run {snapshot.state.run_id}"
    yield paint(steps.STYLES.get(word, "faint"), word) + paint("bold", title)
    margin, places = steps.source(snapshot.program, it.key, _SOURCE_LINES)
    yield from quoted(places, paint, margin)
    for label, text in _facts(it, snapshot):
        yield from remark(clean(label), text, paint, margin, most=None)
    if evidence := summary.evidence_of(it):
        command = commands.show(path, "--evidence", evidence[-1].name)
        yield from advice("print evidence by its name or its hash", [command], paint)


def event_data(number: int, draft: tuple[int, str, Struct]) -> dict[str, Any]:
    at_ms, key, payload = draft
    data = msgspec.to_builtins(payload)
    return {"seq": number, "at_ms": at_ms, "path": keys.shown(key), "type": data.pop("type")} | {
        "payload": data
    }


def event_lines(events: Iterable[dict[str, Any]]) -> Iterator[str]:
    for event in events:
        payload = clean(value_text(event["payload"]), 200) if event["payload"] else ""
        parts = (moment(event["at_ms"]), event["type"], event["path"], payload)
        yield f"{event['seq']:>4}  {'  '.join(filter(None, parts))}"


def _facts(it: Instance, snapshot: Snapshot) -> Iterator[tuple[str, str]]:
    full = summary.step_in_full(it, snapshot.state)
    for one in full["earlier"]:
        result = ": ".join(filter(None, (one["verdict"] or one["state"], one["summary"])))
        yield "before a resume", f"{moment(one['ended_ms'] or one['began_ms'])}, {result}"
    if not it.passed_over:
        yield "began", moment(it.began_ms)
    if said := steps.said(it):
        yield "result", said
    if took := steps.took(it):
        yield "took", took
    is_script = it.kind == "action" and "script" in it.inputs
    yield from _fields("input", wording.script_inputs(it.inputs) if is_script else full["inputs"])
    for number, one in enumerate(full["tries"], 1):
        ending = ": ".join(filter(None, (one["status"] or "no result recorded", one["message"])))
        yield f"try {number}", f"{one['action']} {ending}"
    for check in full["checks"]:
        yield f"check {check['id']}", f"{check['result']}: expected {check['expected']}"
        if check["observed"]:
            yield "  observed", check["observed"]
    if it.output is not UNSET:
        yield from _fields("output", full["output"])
    for one in summary.evidence_of(it):
        yield "evidence", f"{one.name}, {plural(one.size, 'byte')}, {one.hash}"


def _fields(label: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        yield from ((f"{label} {name}", value_text(one)) for name, one in value.items())
    else:
        yield label, value_text(value)


_HEADINGS = ("RUN", "STATUS", "FLOW", "STARTED", "NOTE")


def table(runs: Sequence[dict[str, Any]], paint: Painter, *, is_terminal: bool) -> list[str]:
    rows = [_HEADINGS]
    for run in runs:
        name, status, flow = (clean(run[field]) for field in ("run", "status", "flow"))
        status = paint(STYLES[status], status) if status in STYLES else status
        rows.append((name, status, flow, moment(run["began_ms"]), clean(note(run), 80)))
    if not is_terminal:
        return aligned(rows)
    from stepcheck._terminal.screen import fitted

    return fitted(rows)


def note(run: dict[str, Any]) -> str:
    if run["live"]:
        return "at work now"
    if run["status"] == "running" and run.get("cluster") and not run.get("suspended"):
        return "waits for a worker"
    if run["status"] == "running":
        causes = {None: "its process died", "interrupted": "interrupted"}
        return f"{causes.get(run.get('suspended'), 'answered')}; resume it"
    # The index names a run's item only in the name of its flow.
    item = re.fullmatch(r"do-(i[0-9]+(?:-[0-9a-f]+)?)", run.get("flow", ""))
    if said := passed_work(run["status"], item and item[1], is_backlog=bool(run.get("backlog"))):
        return said
    if run["status"] == "passed" and (counts := run.get("counts")):
        return f"{counts['verified']:,} of {counts['steps']:,} verified"
    return str(run.get("message") or ("a question is open" if run["status"] == "waiting" else ""))
