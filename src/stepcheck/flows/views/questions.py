"""A question for a person, to be answered in place or by a command."""

from collections.abc import Iterator

from stepcheck._terminal.diagnostics import Painter
from stepcheck.flows.machine import keys
from stepcheck.flows.machine.events import RunFinished
from stepcheck.flows.machine.instances import Asked
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.views.commands import Commands
from stepcheck.flows.views.text import (
    advice,
    clean,
    duration,
    lines_of,
    remark,
    step_names,
    value_text,
)


def asking(asked: Asked, now_ms: int, paint: Painter) -> Iterator[str]:
    """Shows a question in full, since a person must see all that they approve."""
    request = asked.request
    first, *rest = lines_of(_in_full(request.prompt))
    yield paint("note", f"question {request.request_id}") + paint("bold", f": {first}")
    yield from (f"  {paint('margin', '|')} {line}".rstrip() for line in rest)
    yield from remark("step", keys.shown(asked.key), paint)
    if request.reason:
        label = "action" if request.purpose == "supervision" else "reason"
        yield from remark(label, _in_full(request.reason), paint, most=None)
    for value in request.presents:
        yield from remark("shown", _in_full(value_text(value)), paint, most=None)
    if request.mode == "provideInput" and isinstance(request.output_schema, dict):
        yield from remark("the answer must fit", value_text(request.output_schema), paint)
    if request.deadline_at_ms is not None:
        left = "none" if asked.is_late(now_ms) else duration(request.deadline_at_ms - now_ms)
        yield from remark("time left", left, paint)


def waiting(asked: Asked, now_ms: int, commands: Commands, paint: Painter) -> Iterator[str]:
    yield from asking(asked, now_ms, paint)
    if not asked.is_late(now_ms):
        name, choices = asked.request.request_id, asked.request.decisions
        answers = (commands.answer(name, value) for value in choices or ("VALUE",))
        yield from advice("answer with one of" if choices else "answer with", answers, paint)


def answered(
    run: RunState, name: str, commands: Commands, paint: Painter, *, is_live: bool
) -> Iterator[str]:
    answer = run.questions[name].answer
    said = clean(value_text(answer.response), 200) if answer else ""
    yield f"{paint('good', 'recorded')}: question {name} of run {run.run_id}: {said}"
    if run.open_questions:
        yield from remark("still open", step_names(run.open_questions), paint)
    if is_live:
        yield from remark("note", "the process that is driving the run goes on with it", paint)
    elif isinstance(run.stop, RunFinished):  # the answer was given before
        yield from remark("note", f"the run has since finished: {run.status}", paint)
    else:
        yield from advice("go on with", [commands.resume()], paint)


def _in_full(text: str) -> str:
    """What a carriage return or an escape sequence would hide is shown too."""
    return text.replace("\r\n", "\n").replace("\r", "\\r").replace("\x1b]", "\\x1b]")
