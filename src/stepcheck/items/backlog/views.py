"""The morning summary of a backlog: what closed, what failed, and what waits for a person."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from stepcheck._terminal.diagnostics import Painter
from stepcheck._util.words import plural
from stepcheck.flows.machine.events import RunFinished
from stepcheck.flows.views import questions
from stepcheck.flows.views.commands import Commands
from stepcheck.flows.views.text import advice, clean, joined, remark, step_names
from stepcheck.items.backlog.record import Lane, Record, Status

ORDER: dict[Status, str] = {
    "closed": "good",
    "joined": "warning",
    "held": "faint",
    "stopped": "warning",
    "running": "note",
    "failed": "error",
    "waiting": "note",
}
"""With each its style. What needs a person comes last, nearest to the prompt."""
_FEW_LINES, _LAST_WORDS = 8, 300


def tally(record: Record) -> str:
    """As in "3 closed, 1 failed, 1 waiting"."""
    found = Counter(lane.status for lane in record.lanes)
    return ", ".join(f"{found[status]:,} {status}" for status in ORDER if found[status])


def heading(lane: Lane, paint: Painter) -> str:
    return paint(ORDER[lane.status], f"{lane.status} {lane.id}") + paint(
        "bold", f": {clean(lane.title)}"
    )


def summary(
    record: Record,
    commands: Commands,
    paint: Painter,
    *,
    now_ms: int,
    is_live: bool = False,
    is_verbose: bool = False,
) -> str:
    def told(lane: Lane) -> Iterator[str]:
        yield heading(lane, paint)
        if lane.why and not lane.questions:
            yield from remark("why", lane.why, paint)
        if lane.said:
            said = clean(" ".join(lane.said.split())[-_LAST_WORDS:])
            label = "the agent's last words" + f", in try {lane.tries}" * (lane.tries > 1)
            yield from remark(label, "… " * (len(lane.said) > _LAST_WORDS) + said, paint)
        for flag in lane.flags:
            yield from remark("flagged", flag, paint)
        if command := lane.diff_command(record.plan):
            yield from remark("diff", command, paint)
            yield from _diff(lane.patch, paint, is_whole=is_verbose)
        for asked in lane.questions:
            yield from questions.waiting(asked, now_ms, commands, paint)

    lanes = (
        []
        if record.fault
        else sorted(record.lanes, key=lambda lane: list(ORDER).index(lane.status))
    )
    ending = _ending(record, commands, paint, is_live=is_live)
    return joined(*map(told, lanes), left_out(record.left, paint), ending)


def left_out(rows: Iterable[Mapping[str, str]], paint: Painter) -> Iterator[str]:
    alike: dict[str, list[str]] = {}
    for row in rows:
        alike.setdefault(row["why"], []).append(row["id"])
    for why, names in alike.items():
        yield f"{paint('faint', 'left out')} {step_names(names)}: {clean(why)}"


def _diff(patch: str, paint: Painter, *, is_whole: bool) -> Iterator[str]:
    lines = patch.split("\n") if is_whole else list(_changed_lines(patch))
    shown = lines if is_whole else lines[:_FEW_LINES]
    for line in shown:
        style = {"+": "good", "-": "error"}.get(line[:1], "faint")
        yield f"      {paint(style, clean(line.expandtabs(4), 1_000 if is_whole else 100))}"
    if rest := len(lines) - len(shown):
        yield f"      {paint('faint', '… and ' + plural(rest, 'more line'))}"


def _changed_lines(patch: str) -> Iterator[str]:
    """Each file's name, and the lines that were added to it or removed."""
    is_header = False
    for line in patch.split("\n"):
        if line.startswith("diff --git "):
            is_header = True
            yield line.rpartition(' "b/' if line.endswith('"') else " b/")[2].removesuffix('"')
        elif is_header and line.startswith(("rename from ", "deleted file")):
            yield f"(was {line[12:]})" if line.startswith("rename") else "(deleted)"
        elif line.startswith("@@"):
            is_header = False
        elif not is_header and line.startswith(("+", "-")):
            yield line


def _ending(record: Record, commands: Commands, paint: Painter, *, is_live: bool) -> Iterator[str]:
    run, title = record.run, f"run {record.run.run_id}"
    if record.fault:
        yield paint("error", "failed") + paint("bold", f": {title} could not begin")
        yield from remark("cause", record.fault, paint)
        yield from remark("help", "a new tree has only what is committed; see --setup", paint)
        return
    cost = f"; it cost ${record.cost:,.2f}" if record.cost else ""
    yield paint("bold", f"{title}: {tally(record)}{cost}")
    is_stopped = any(lane.status == "stopped" for lane in record.lanes) and not run.cancellation
    if is_live:
        yield from remark("note", "it is still at work", paint)
    elif is_stopped or not isinstance(run.stop, RunFinished):
        words = "after answering, go on with" if run.open_questions else "go on with"
        yield from advice(words, [commands.resume()], paint)
    if command := record.review_command:
        yield from advice(f"the work is on {record.plan.branch}; review it with", [command], paint)
