"""How each try went, and what became of the item."""

from collections.abc import Iterator

from stepcheck._terminal.diagnostics import Painter
from stepcheck.flows import marks
from stepcheck.flows.machine.events import RunFinished
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.views.commands import Commands
from stepcheck.flows.views.text import advice, clean, remark, step_names
from stepcheck.items.doing.runs import CHECK_ACTIONS, ActionResult, action_results, changed_files
from stepcheck.items.state import Item


def outcome(item: Item, run: RunState, ledger: str | None, paint: Painter) -> Iterator[str]:
    """Says what became of the item, and how each of its run's tries went."""
    if item.state == "done":
        yield paint("good", "done") + paint("bold", f": item {item.id} is closed")
    else:
        label = "dropped" if item.ending else "open"
        yield paint("warning", label) + paint("bold", f": item {item.id} is not done")
    yield from _tries(action_results(run), paint)
    if (files := changed_files(run)) is not None:
        yield from remark("the agent changed", ", ".join(files) or "nothing", paint, most=None)
    if item.ending or not isinstance(run.stop, RunFinished):
        return
    yield from remark("cause", _cause(run, run.stop), paint)
    shown = [Commands(name, ledger).show() for name in (item.id, run.run_id)]
    yield from advice("its evidence, and the run's steps, are in", shown, paint)
    yield from remark("help", "a new `stepcheck do` gives an agent more tries", paint)


def _tries(done: list[ActionResult], paint: Painter) -> Iterator[str]:
    number = 0
    for recorded in done:
        number += recorded.action == "item.agent"
        if not (output := recorded.output):
            continue
        if recorded.action == "item.agent":
            if said := output["text"].strip():
                yield from remark(f"try {number}", f"the agent said: {clean(said, 200)}", paint)
            yield from remark(f"try {number}", output["report"], paint, most=None)
        elif recorded.action == "item.begin" and output["result"] == "pass":
            yield from remark("before the agent", "the check already passed", paint)
        elif recorded.action in CHECK_ACTIONS and "command" in recorded.inputs:
            # What the check printed matters only where it has the last word against the work.
            stands = recorded is done[-1] and output["result"] != "pass"
            ending = output["ending"] if stands else output["ending"].partition("\n")[0]
            yield from remark(f"check {number}", f"{output['result']}: {ending}", paint)
            if output["changed"]:
                yield from remark("changed in its oracle", step_names(output["changed"]), paint)


def _cause(run: RunState, stop: RunFinished) -> str:
    if stop.status == "passed":
        return "it was edited meanwhile, or the run's flow was"
    if stop.status == "cancelled":
        return f"run {run.run_id} was cancelled"
    last = done[-1] if (done := action_results(run)) else None
    if last and last.fault:
        return last.fault
    result = (
        last.output.get("result") if last and last.output and "command" in last.inputs else None
    )
    if result in ("fail", "unknown"):
        return "its check failed" if result == "fail" else "its check could not tell"
    is_asked = any(one.answer for one in run.questions.values() if one.request.purpose == "step")
    return (
        "you did not confirm it"
        if is_asked
        else marks.shown(stop.message) or "its run could not tell"
    )
