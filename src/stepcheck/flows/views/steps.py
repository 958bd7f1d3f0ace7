"""Describes one step: in a word, in a line, by its source, and in notices as the run goes."""

from stepcheck._terminal.diagnostics import Painter, Place, excerpt
from stepcheck.flows.ir.walk import steps_of
from stepcheck.flows.machine import events as e
from stepcheck.flows.machine import keys
from stepcheck.flows.machine.instances import Instance
from stepcheck.flows.machine.program import Program
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.runner import summary
from stepcheck.flows.views.text import clean, duration, remark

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
    """The word for where a step stands, such as `pass` or `cut off`.

    A step that is not over has no verdict to show: a handler may yet change it.
    """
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


NOTABLE = (e.ActionIntent, e.ActionSettled, e.HandlerTriggered, e.EffectSought)
_HOOKS = {
    "onFail": "it failed",
    "onError": "its action failed",
    "onUnknown": "its result is unknown",
    "onResumeDrift": "the world is not as it expects",
}
_REMEDIES = {"escalate": "a person is asked"}
_DECIDERS = {"person": "a person", "consent": "your consent", "handler": "its handler"}


def notice(it: Instance, event: e.Payload, paint: Painter) -> str | None:
    """A line about a retry, a handler or an adopted effect. An ordinary event gets none."""
    match event:
        case e.ActionIntent() if len(it.tries) + len(it.earlier_tries) > 1:
            word, detail = _further_try(it, event)
        case e.ActionSettled() if _is_agents_warning(it, event):
            cause, _, rest = event.outcome.message.partition("\n")
            help = remark("help", rest, paint, " " * 10) if rest else ()
            return "\n".join([row("warning", keys.shown(it.key), clean(cause), paint), *help])
        case e.HandlerTriggered():
            word, detail = (
                "handler",
                f"{_HOOKS[event.hook]}: {_REMEDIES.get(event.disposition, event.disposition)}",
            )
        case e.EffectSought(decision="adopt", by="doneIf"):
            word, detail = "adopted", "`done_if` found its effect, so it is not run again"
        case e.EffectSought(decision="absent"):
            word, detail = "looked", "`done_if` found no effect"
        case e.EffectSought():
            word = "adopted" if event.decision == "adopt" else "repeat"
            detail = f"as {_DECIDERS[event.by]} says"
        case _:
            return None
    return row(word, keys.shown(it.key), detail, paint)


def _is_agents_warning(it: Instance, event: e.ActionSettled) -> bool:
    """A refused agent exits with 0, and no verdict would tell why it did so little."""
    if event.outcome.status != "succeeded" or not event.outcome.message:
        return False
    return any(one.intent.action_name == "agent.run" for one in it.tries[-1:])


def _further_try(it: Instance, intent: e.ActionIntent) -> tuple[str, str]:
    number = len(it.earlier_tries) + len(it.tries)
    before = it.tries[-2] if len(it.tries) > 1 else it.earlier_tries[-1]
    said = before.outcome.message.partition("\n")[0] if before.outcome else ""
    after = f", after: {clean(said, 200)}" if said else ""
    if intent.chain_index > before.intent.chain_index:
        return "fallback", f"{intent.action_name}{after}"
    return "retry", f"try {number}{after}"
