"""One step in a word and in a line, and the place where it is written."""

from stepcheck._terminal.diagnostics import Painter, Place, excerpt
from stepcheck.flows.ir.walk import steps_of
from stepcheck.flows.machine import keys
from stepcheck.flows.machine.instances import Instance
from stepcheck.flows.machine.program import Program
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.runner import summary
from stepcheck.flows.views.text import clean, duration

STYLES = {
    **dict.fromkeys(("pass", "passed"), "good"),
    **dict.fromkeys(("fail", "failed", "aborted", "cancelled"), "error"),
    "unknown": "unknown",
    **dict.fromkeys(("degraded", "cut off", "interrupted", "warning"), "warning"),
    **dict.fromkeys(("waiting", "running"), "note"),
}
_WIDTH = len("not reached")
_WORTH_TIMING_MS = 100


def standing(it: Instance, run: RunState, *, is_live: bool = True) -> str:
    """A step that is not over has no verdict to show: a handler may yet change it."""
    state = summary.state_of(it, run)
    if it.exit and (verdict := it.verdict):
        return "degraded" if verdict.degraded and verdict.status == "pass" else verdict.status
    if state == "finished":
        return "stopped" if it.halts else "unverified" if it.kind == "action" else "done"
    if state == "unfinished" or (state == "running" and not is_live):
        return "cut off" if it.tries else "unfinished"
    return "not reached" if state == "blocked" else state


def said(it: Instance) -> str:
    """The first line of what its verdict says."""
    text = it.verdict.summary if it.verdict else it.exit.message if it.exit else ""
    failed = [check for check in it.verdict.checks if check.result == "fail"] if it.verdict else []
    if failed and f"`{failed[0].id}`" in text:  # an id such as `c2` says little by itself
        text += f": expected {failed[0].expected}"
    return text and clean(text.partition("\n")[0], 200)


def took(it: Instance) -> str:
    ms = (it.ended_ms or 0) - it.began_ms
    return duration(ms) if ms >= _WORTH_TIMING_MS else ""


def outcome(it: Instance) -> str:
    return f"{said(it)} ({time})".lstrip() if (time := took(it)) else said(it)


def row(word: str, name: str, detail: str, paint: Painter) -> str:
    label = paint(STYLES.get(word, "faint"), f"{word:>{_WIDTH}}")
    return f"{label}  {name}  {detail}" if detail else f"{label}  {name}"


def step_row(it: Instance, run: RunState, paint: Painter, *, is_live: bool = True) -> str:
    return row(standing(it, run, is_live=is_live), keys.shown(it.key), outcome(it), paint)


def source(program: Program, key: str, most: int) -> tuple[str, list[Place]]:
    """The margin that remarks need, and the step's place with its first lines."""
    if (located := program.find(key)) is None:
        return " ", []
    pointer = next(pointer for pointer, step in steps_of(located.flow) if step is located.step)
    entry = next((one for one in located.flow.source_map if one.ir_path == pointer), None)
    if entry is None:
        return " ", []
    first, last = entry.span.start_line, entry.span.end_line
    # IR names the YAML that it was compiled from, whose text the run does not have.
    written = program.sources.get(entry.file, "").split("\n")[first - 1 : last]
    while written and not written[-1].strip():
        written.pop()
    margin = " " * len(str(first + min(len(written), most) - 1))
    rows: list[tuple[int | None, str]] = [
        (number, excerpt(line.rstrip(), 0, 0).text)
        for number, line in enumerate(written[:most], first)
    ]
    if written:
        rows.append((None, "…" * (len(written) > most)))
    return margin, [Place(f"{clean(entry.file)}:{first}:{entry.span.start_col}", rows)]
