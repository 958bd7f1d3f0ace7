"""Asks people: `human` steps, handlers' escalations and supervision.

A question is logged before it is shown, and may outlive the process that asked it.
"""

from collections.abc import Sequence
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from stepcheck._util.canonical_json import as_text
from stepcheck.flows.compiler.checks.dataflow import ANSWERS
from stepcheck.flows.expressions.parser import parse_template
from stepcheck.flows.ir.model import ActionStep, HumanStep
from stepcheck.flows.machine import keys, wording
from stepcheck.flows.machine.commands import Await, EndRun, Hold, NameQuestion, Task
from stepcheck.flows.machine.context import Site
from stepcheck.flows.machine.events import (
    HumanClosed,
    HumanRequested,
    HumanResponded,
    OutputRecorded,
    Purpose,
    RunSuspended,
    Status,
    StepCleared,
    Verdict,
)
from stepcheck.flows.marks import shown


def ask(site: Site, request: HumanRequested) -> Task[HumanResponded | None]:
    """Asks a question and waits for the answer.

    The same question is taken up again after a resume. Nothing comes of one that expires.
    """
    it, asked = site.it, site.it.question
    if asked is None or asked.request.purpose != request.purpose or asked.closed == "withdrawn":
        site.emit(replace(request, request_id=(yield NameQuestion())))
    asked = it.question
    assert asked is not None
    if asked.is_open:
        yield Await(asked)
    if asked.is_open:
        site.emit(HumanClosed(asked.request.request_id, "expired"))
    return None if asked.closed else asked.answer


def request_of(
    site: Site, human: HumanStep, purpose: Purpose, values: Sequence[Any], reason: str = ""
) -> HumanRequested:
    waiting = shown(list(reversed(values)))
    prompt = "".join(
        piece
        if isinstance(piece, str)
        else as_text(waiting.pop())
        if waiting
        else human.prompt[piece.start : piece.end]
        for piece in parse_template(human.prompt).pieces
    )
    return HumanRequested(
        request_id="",
        purpose=purpose,
        mode=human.mode,
        prompt=prompt.strip(),
        presents=tuple(reversed(waiting)),
        reason=reason,
        decisions=tuple(human.decisions or ANSWERS.get(human.mode, ())),
        output_schema=None if human.output_schema is UNSET else human.output_schema,
        deadline_at_ms=site.cx.now_ms + human.timeout_ms,
    )


def choice(purpose: Purpose, prompt: str, reason: str, *decisions: str) -> HumanRequested:
    return HumanRequested("", purpose, "choose", prompt, reason=reason, decisions=decisions)


def status_of(request: HumanRequested, response: Any) -> Status:
    if request.mode == "judge":
        return "pass" if response == "pass" else "fail" if response == "fail" else "unknown"
    if request.mode == "repairWorld":
        return "pass" if response == "done" else "fail"
    return "pass" if request.mode == "provideInput" or response == request.decisions[0] else "fail"


def human_step(site: Site, step: HumanStep) -> Task[None]:
    request = request_of(site, step, "step", site.it.inputs["presents"])
    if (answer := (yield from ask(site, request))) is None:
        site.judge(Verdict("unknown", "nobody answered in time"))
        return
    response, field = answer.response, "status" if step.mode == "judge" else "decision"
    site.emit(OutputRecorded(response if step.mode == "provideInput" else {field: response}))
    said = f"{answer.actor} answered {wording.brief(as_text(response))}"
    site.judge(Verdict(status_of(request, response), said))


def supervise(site: Site, step: ActionStep) -> Task[None]:
    """Asks for approval before an action, if the run's supervision covers it."""
    it, policy = site.it, site.cx.state.supervision
    asked = it.question
    # A question that was put still stands, even if this resume is not supervised.
    is_pending = asked is not None and asked.request.purpose == "supervision" and not asked.closed
    if it.is_approved or it.tries or not (is_pending or policy in ("all", step.effect)):
        return
    action, path = step.binding.attempts[0].action_name, keys.shown(it.key)
    what = wording.script(it.inputs) if action == "shell.run" else as_text(shown(it.inputs))
    options = ("proceed", "suspend", "abort")
    request = choice("supervision", f"Run step `{path}`?", f"{action}: {what}", *options)
    answer = yield from ask(site, request)
    assert answer is not None and it.question is not None  # it has no deadline
    if answer.response == "abort":
        yield EndRun(it.key, f"{answer.actor} aborted the run before step `{path}`")
    if answer.response == "suspend":
        site.emit(HumanClosed(it.question.request.request_id, "withdrawn"))
        yield Hold(it.key, RunSuspended("supervision", f"suspended before step `{path}`"))
    site.emit(StepCleared("supervision"))
