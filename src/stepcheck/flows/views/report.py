"""The report on a run: what went wrong, where it stands, what a resume would do, how to go on."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from stepcheck._terminal.diagnostics import Painter, diagnostic
from stepcheck._util.patterns import lazy
from stepcheck._util.words import plural
from stepcheck.flows.ir.model import ActionStep
from stepcheck.flows.machine import keys
from stepcheck.flows.machine.events import Check, RunFinished, RunSuspended
from stepcheck.flows.machine.instances import Instance
from stepcheck.flows.machine.program import Program
from stepcheck.flows.machine.resuming import Plan
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.marks import shown
from stepcheck.flows.runner import summary
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.flows.views import questions, steps
from stepcheck.flows.views.commands import Commands
from stepcheck.flows.views.text import (
    FEW,
    advice,
    by_step,
    clean,
    folded,
    in_any_round,
    joined,
    lines_of,
    passed_work,
    remark,
    step_names,
    value_text,
)

_MOST_QUESTIONS = 20
_LABELS = {"fail": "failed", "degraded": "verified on weaker evidence (degraded)"}


def render(
    snapshot: Snapshot, commands: Commands, paint: Painter, *, now_ms: int, is_live: bool = False
) -> str:
    """The whole report as text. `is_live` says that another process is driving the run."""
    run, plan = snapshot.state, snapshot.plan
    if snapshot.is_preview:
        return joined(*_preview(snapshot, commands, paint))
    if plan and plan.needs:
        return joined(_consent_request(plan, commands, paint))
    troubled = _troubled_steps(run)
    asked = list(run.open_questions.values())[:_MOST_QUESTIONS]
    return joined(
        *_failure_blocks(troubled, snapshot.program, paint),
        *(questions.waiting(one, now_ms, commands, paint) for one in asked),
        [
            *_summary(snapshot, paint, is_live),
            *_next_steps(snapshot, troubled, commands, paint, is_live),
        ],
    )


def _summary(snapshot: Snapshot, paint: Painter, is_live: bool) -> Iterator[str]:
    run, stop = snapshot.state, snapshot.state.stop
    paths: dict[str, list[str]] = {}
    for it in summary.counted(run):
        if not it.passed_over:
            word = steps.standing(it, run, is_live=is_live)
            paths.setdefault(word, []).append(keys.shown(it.key))
    unreached = summary.not_reached(snapshot)
    total = sum(map(len, paths.values())) + len(unreached)
    verified = len(paths.get("pass", ())) + len(paths.get("degraded", ()))
    is_interrupted = isinstance(stop, RunSuspended) and stop.reason == "interrupted"
    status = "interrupted" if is_interrupted and not is_live else run.status
    headline = f": run {run.run_id}: {verified:,} of {plural(total, 'step')} verified"
    if passed := passed_work(run.status, run.started.item, is_backlog=run.started.is_backlog):
        headline = f": run {run.run_id}: {passed}"
        paths.pop("unverified", None)
    yield paint(steps.STYLES[status], status) + paint("bold", headline)
    if stop and stop.message:
        yield from remark("cause", stop.message, paint)
    if run.status == "failed" and _is_away_from_its_file(snapshot):
        yield from remark("note", f"its steps work in {run.started.folder}, where it began", paint)
    for word in sorted(paths.keys() - {"pass"}):
        yield from remark(_LABELS.get(word, word), step_names(paths[word]), paint)
    if unreached:
        yield from remark("not reached", step_names(unreached), paint)
    if (more := len(run.open_questions) - _MOST_QUESTIONS) > 0:
        yield from remark("note", f"--json lists {plural(more, 'more open question')}", paint)
    for name, value in stop.outputs.items() if isinstance(stop, RunFinished) else ():
        yield from remark(f"output {name}", value_text(value), paint)


def _is_away_from_its_file(snapshot: Snapshot) -> bool:
    """In a folder below the flow's, relative paths are seldom what their author meant."""
    file = snapshot.program.file
    return bool(file) and PurePath(file).parent in PurePath(snapshot.state.started.folder).parents


def _next_steps(
    snapshot: Snapshot, troubled: list[Instance], commands: Commands, paint: Painter, is_live: bool
) -> Iterable[str]:
    run, resume = snapshot.state, [commands.resume()]
    if run.status in ("passed", "cancelled"):
        return ()
    if is_live:
        return remark("note", "a process is driving it now", paint)
    if run.open_questions:
        return advice("once it is answered, go on with", resume, paint)
    if run.stop is None and run.started.cluster:
        return advice("it waits for a worker; follow it with", resume, paint)
    if run.stop is None:
        return advice("the process that drove it is gone; go on with", resume, paint)
    if run.status == "running" or (run.status == "waiting" and not troubled):
        return advice("go on with", resume, paint)
    lines: list[str] = []
    if troubled:
        lines += advice("see more with", [commands.show(keys.shown(troubled[0].key))], paint)

    def editing(words: str) -> Iterable[str]:
        if run.started.item or run.started.is_backlog:  # the user has no file to edit
            return ()
        return advice(words, [commands.resume(flow=snapshot.program.file or "FILE")], paint)

    if isinstance(run.stop, RunFinished) and not any(it.halts for it in run.instances.values()):
        # It ran to its end, so a plain resume would keep every verdict.
        return [*lines, *editing("start a new run, or edit the flow and go on with")]
    if paths := list(_sure_to_need_consent(snapshot)):
        subject = "it" if len(paths) == 1 else "they"
        words = f"{subject} may have acted before failing; check, mend the cause, then repeat with"
        lines += advice(words, [commands.resume(repeat=paths)], paint)
    else:
        lines += advice("mend the cause, then go on with", resume, paint)
    return [*lines, *editing("or, if you edit the flow")]


def _sure_to_need_consent(snapshot: Snapshot) -> Iterator[str]:
    """The failed actions that halted the run, and for which no fresh look can stand in."""
    run, halting = snapshot.state, {""}
    for it in run.current():
        if not (it.halts and keys.parent_of(it.key) in halting):
            continue
        halting.add(it.key)
        effect = run.effects.get(keys.effect_key(it.key))
        if effect and effect.kind == "failed" and not it.has_acted:
            step = (located := snapshot.program.find(it.key)) and located.step
            if isinstance(step, ActionStep) and not (step.idempotent or step.done_if):
                yield keys.shown(it.key)


_SOURCE_LINES = 8
_OUTPUT_LINES = 6
_MOST_FAILURES = 5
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


def quoted_steps(run: RunState) -> list[Instance]:
    """Those whose output the report quotes."""
    return _firsts(_troubled_steps(run))


def _troubled_steps(run: RunState) -> list[Instance]:
    """The innermost steps that failed, are unknown or cannot start, failures first."""
    found = [it for it in run.current() if _is_held(it) or _status(it) != "pass"]
    explained = set()
    for it in found:
        key = it.key
        while key := keys.parent_of(key):
            explained.add((key, _status(it)))
    innermost = [it for it in found if (it.key, _status(it)) not in explained]
    return sorted(innermost, key=lambda it: _status(it) != "fail")


def _failure_blocks(found: list[Instance], program: Program, paint: Painter) -> list[Iterator[str]]:
    return [_failure_block(it, program, paint) for it in _firsts(found)]


def _firsts(found: list[Instance]) -> list[Instance]:
    """One for each step, however many of its rounds went the same way. The summary names all."""
    firsts: dict[tuple[str, str], Instance] = {}
    for it in found:
        firsts.setdefault((in_any_round(it.key), _status(it)), it)
    return list(firsts.values())[:_MOST_FAILURES]


def _status(it: Instance) -> str:
    return it.verdict.status if it.verdict else "pass"


def _is_held(it: Instance) -> bool:
    return not it.is_cleared and any(check.result != "pass" for check in it.preflight)


def _failure_block(it: Instance, program: Program, paint: Painter) -> Iterator[str]:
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


_FATES = {
    "kept": "kept",
    "continued": "continued",
    "rejudged": "re-judged",
    "again": "run again",
    "new": "new",
    "orphaned": "orphaned",
}


def fates(plan: Plan, program: Program) -> Iterator[tuple[str, str, str]]:
    """Each step's name, what a resume does with it, and why, in the flow's order."""
    ordered = sorted(plan.steps, key=lambda one: program.position(f"/{one.path}"))
    return _alike((one.path, _FATES[one.fate], one.why) for one in ordered)


def _preview(snapshot: Snapshot, commands: Commands, paint: Painter) -> list[Iterable[str]]:
    plan, run_id = snapshot.plan, snapshot.state.run_id
    if plan is None:
        return [[f"{paint('note', 'preview')}: run {run_id} was cancelled, and cannot go on"]]
    rows = [steps.row(fate, name, why, paint) for name, fate, why in fates(plan, snapshot.program)]
    counts = Counter[str](one.fate for one in plan.steps)
    tally = ", ".join(f"{counts[fate]:,} {word}" for fate, word in _FATES.items() if counts[fate])
    ending = [
        f"{paint('note', 'preview')}: run {run_id}: {tally or 'no steps'}; nothing was changed"
    ]
    if plan.needs:
        return [rows, ending, _consent_request(plan, commands, paint)]
    return [rows, [*ending, *advice("to do this", [commands.resume()], paint)]]


def _consent_request(plan: Plan, commands: Commands, paint: Painter) -> Iterator[str]:
    count = len(plan.needs)
    subject = "a step needs" if count == 1 else f"{count:,} steps need"
    yield paint("note", "waiting") + paint("bold", f": {subject} your consent to run again")
    for name, _, why in _alike((need.path, need.cause, need.why) for need in plan.needs):
        yield from remark(name, why, paint)
    yield from remark("note", "nothing was run, and nothing was changed", paint)
    names: list[str] = []
    for step, paths in by_step(need.path for need in plan.needs).items():
        names += paths if len(paths) <= FEW else [step.rpartition("/")[2]]
    words = f"to repeat {'it' if count == 1 else 'them'} and go on"
    yield from advice(words, [commands.resume(repeat=names)], paint)


def _alike(rows: Iterable[tuple[str, str, str]]) -> Iterator[tuple[str, str, str]]:
    """Each row is a path, a word and a reason. Rounds that differ only in number are folded."""
    groups: dict[tuple[str, str, str], dict[str, str]] = {}
    for path, word, why in rows:
        groups.setdefault((in_any_round(path), word, in_any_round(why)), {})[path] = why
    for (_, word, why), own in groups.items():
        for name in folded(own):
            yield name, word, clean(own.get(name, why))
