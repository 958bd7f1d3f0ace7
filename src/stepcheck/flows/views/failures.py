"""What went wrong: the step's source, what was expected, and what was observed."""

from collections.abc import Iterable, Iterator

from stepcheck._terminal.diagnostics import Painter, diagnostic
from stepcheck._util.patterns import lazy
from stepcheck.flows.machine import keys
from stepcheck.flows.machine.events import Check
from stepcheck.flows.machine.instances import Instance
from stepcheck.flows.machine.program import Program
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.marks import shown
from stepcheck.flows.views import steps
from stepcheck.flows.views.text import in_any_round, lines_of, remark

_SOURCE_LINES = 8
_OUTPUT_LINES = 6
_MOST = 5
_SUCCESSES = {
    "shell": "the script exits 0",
    "http": "the request succeeds",
    "python": "the function returns",
    "agent": "the agent finishes",
}
_PRINTED = {"stdout": "stdout", "stderr": "stderr"}
_ANSWERED = {"text": "response"}
_SCRIPT_NAME = lazy(r"(?m)^/dev/fd/[0-9]+: (?=line [0-9]+: )")
"""What bash calls a step's script."""


def troubled(run: RunState) -> list[Instance]:
    """The innermost of them, failures first."""
    found = [it for it in run.current() if _is_held(it) or _status(it) != "pass"]
    explained = set()
    for it in found:
        key = it.key
        while key := keys.parent_of(key):
            explained.add((key, _status(it)))
    innermost = [it for it in found if (it.key, _status(it)) not in explained]
    return sorted(innermost, key=lambda it: _status(it) != "fail")


def blocks(found: list[Instance], program: Program, paint: Painter) -> list[Iterator[str]]:
    """One for each step, however many of its rounds went the same way. The summary names all."""
    firsts: dict[tuple[str, str], Instance] = {}
    for it in found:
        firsts.setdefault((in_any_round(it.key), _status(it)), it)
    return [_block(it, program, paint) for it in list(firsts.values())[:_MOST]]


def _status(it: Instance) -> str:
    return it.verdict.status if it.verdict else "pass"


def _is_held(it: Instance) -> bool:
    return not it.is_cleared and any(check.result != "pass" for check in it.preflight)


def _block(it: Instance, program: Program, paint: Painter) -> Iterator[str]:
    path, verdict = keys.shown(it.key), it.verdict
    if verdict is None or verdict.status == "pass":
        level, headline = "warning", f"step `{path}` cannot start: its preflight does not hold"
    elif verdict.status == "fail":
        level, headline = "error", f"step `{path}` failed"
    else:
        level, headline = "warning", f"the result of step `{path}` is unknown"
    style = "unknown" if verdict and verdict.status == "unknown" else level
    margin, places = steps.source(program, it.key, _SOURCE_LINES)
    yield from diagnostic(paint, style, level, headline, places, margin=margin)
    for label, text in _findings(it):
        yield from remark(label, _SCRIPT_NAME.sub("script ", text), paint, margin)


def _findings(it: Instance) -> Iterator[tuple[str, str]]:
    verdict = it.verdict
    if verdict is None or verdict.status == "pass":
        yield from _unmet(it.preflight)
        return
    outcome = last.outcome if (last := it.last_try) else None
    if unmet := list(_unmet(verdict.checks)):
        yield from unmet
        if verdict.actor or (outcome and outcome.status != "succeeded"):
            yield "note", verdict.summary
    elif last and outcome and outcome.status != "succeeded":
        action = last.intent.action_name
        yield "expected", _SUCCESSES.get(action.partition(".")[0], f"`{action}` succeeds")
        yield "observed", verdict.summary
    else:
        yield "observed", verdict.summary
    if outcome and isinstance(outcome.output, dict):
        is_request = last is not None and last.intent.action_name.startswith("http.")
        for name, label in (_ANSWERED if is_request else _PRINTED).items():
            if isinstance(text := shown(outcome.output.get(name)), str) and text.strip():
                tail = text.rstrip().rsplit("\n", _OUTPUT_LINES)[-_OUTPUT_LINES:]
                # A failed command's message already ends with what it said last.
                if not verdict.summary.endswith(f"\n{tail[-1]}"):
                    yield label, "\n".join(lines_of("\n".join(tail), _OUTPUT_LINES))
    if (tries := len(it.earlier_tries) + len(it.tries)) > 1:
        yield "note", f"it was tried {tries} times"


def _unmet(checks: Iterable[Check]) -> Iterator[tuple[str, str]]:
    for check in checks:
        if check.result != "pass":
            yield "expected", check.expected
            yield "observed" if check.result == "fail" else "could not tell", check.observed
