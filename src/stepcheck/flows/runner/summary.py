"""A run in plain values: for `--json`, for the ledger's lists, and for every other view."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import UNSET, Struct

from stepcheck.flows.ir.model import CallStep, ForeachStep, IfStep, LetStep, Steps
from stepcheck.flows.ir.walk import kind_of
from stepcheck.flows.machine import keys
from stepcheck.flows.machine.events import RunFinished, RunSuspended
from stepcheck.flows.machine.instances import Asked, Instance
from stepcheck.flows.machine.program import Program
from stepcheck.flows.machine.resuming import Plan
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.machine.walking import branches
from stepcheck.flows.marks import shown
from stepcheck.ledger.model import Attachment, Question

KIND = "run"
"""Of a run's stream in the ledger."""
EXIT_STATUS = {"passed": 0, "failed": 1, "cancelled": 1, "waiting": 3, "unknown": 4, "running": 4}
_LEAVES = ("action", "assert", "human")


class Snapshot(Struct, frozen=True):
    """A run as an operation left it, with all that is needed to show it."""

    state: RunState
    program: Program
    plan: Plan | None = None
    """What a resume found. With `needs`, or in a preview, nothing was written."""
    is_preview: bool = False
    signal: int | None = None
    """The one that interrupted the driver."""
    is_live: bool = False
    """A follower left it, and a worker is still driving it."""

    @property
    def needs_consent(self) -> bool:
        return bool(self.plan and self.plan.needs)

    def in_order(self) -> list[Instance]:
        """The steps' records, as the flow lists them."""
        return [self.state.instances[key] for key in self.program.in_order(self.state.instances)]


def state_of(it: Instance, run: RunState) -> str:
    """`skipped`, `blocked`, `aborted`, `finished`, `waiting`, `running` or `unfinished`."""
    if it.passed_over:
        return it.passed_over
    if it.exit:
        return "aborted" if it.exit.state == "aborted" else "finished"
    if run.stop and (isinstance(run.stop, RunFinished) or run.stop.reason == "interrupted"):
        return "unfinished"
    return "waiting" if run.stop or (it.question and it.question.is_open) else "running"


def counted(run: RunState) -> Iterator[Instance]:
    """The steps that can have a verdict of their own."""
    return (it for it in run.current() if it.kind in _LEAVES and it.passed_over != "skipped")


def not_reached(snapshot: Snapshot) -> list[str]:
    """The paths of the steps that never began. A whole branch, loop or call counts as one."""
    run, program = snapshot.state, snapshot.program
    blocks = [("", program.root.body)]
    for it in run.current():
        if it.kind not in _LEAVES and not it.passed_over and (it.halts or not it.exit):
            blocks += _blocks_of(it, program)
    return [
        keys.shown(key)
        for prefix, steps in blocks
        for step in steps
        if not isinstance(step, LetStep)
        if (found := run.instances.get(key := f"{prefix}/{step.step_id}")) is None
        or found.passed_over == "blocked"
    ]


def _blocks_of(it: Instance, program: Program) -> list[tuple[str, Steps]]:
    located = None if it.input_error else program.find(it.key)
    if located is None or kind_of(located.step) != it.kind:  # as after an edit not yet taken up
        return []
    match step := located.step:
        case IfStep():
            return [(it.key, branches(step, it)[0])]
        case ForeachStep():
            return [(keys.of_round(it.key, n), step.body) for n in range(len(it.inputs["items"]))]
        case CallStep():
            return [(keys.of_call(it.key, it.attempt), program.callee(step.flow_ref).body)]
    return []


def counts(run: RunState) -> dict[str, int]:
    found = dict.fromkeys(("steps", "verified", "failed", "unknown", "unverified", "degraded"), 0)
    for it in counted(run):
        found["steps"] += 1
        if it.verdict:
            found[{"pass": "verified", "fail": "failed"}.get(it.verdict.status, "unknown")] += 1
            found["degraded"] += it.verdict.degraded and it.verdict.status == "pass"
        elif it.exit and not it.halts:
            found["unverified"] += 1
    return found


def brief(run: RunState) -> dict[str, Any]:
    """The summary that lists of runs show. Steps are counted only when the run stops."""
    stop = run.stop
    found: dict[str, Any] = {"folder": run.started.folder}
    if run.started.cluster:
        found["cluster"] = True
    if run.started.is_backlog:
        found["backlog"] = True
    if stop:
        found |= {"message": stop.message, "counts": counts(run)}
    return found | ({"suspended": stop.reason} if isinstance(stop, RunSuspended) else {})


def question(run: RunState, asked: Asked) -> dict[str, Any]:
    request = asked.request
    return {
        "id": request.request_id,
        "text": request.prompt,
        "run": run.run_id,
        "path": keys.shown(asked.key),
        "purpose": request.purpose,
        "mode": request.mode,
        "reason": request.reason,
        "shown": list(request.presents),
        "choices": list(request.decisions),
        "input": request.output_schema,
        "deadline_ms": request.deadline_at_ms,
    }


def question_row(run: RunState, asked: Asked) -> Question:
    details = question(run, asked)
    name, text = details.pop("id"), details.pop("text")
    return Question(id=name, stream=run.run_id, text=text, asked_ms=asked.at_ms, details=details)


def step(it: Instance, run: RunState) -> dict[str, Any]:
    verdict = it.verdict
    found = {"path": keys.shown(it.key), "kind": it.kind, "verdict": verdict and verdict.status}
    return found | {
        "state": state_of(it, run),
        "degraded": bool(verdict and verdict.degraded),
        "summary": verdict.summary if verdict else it.exit.message if it.exit else "",
    }


def step_in_full(it: Instance, run: RunState) -> dict[str, Any]:
    """All that is known of a step. `earlier` has the records of it that resumes replaced."""
    replaced = (one for one in run.earlier.get(it.key, ()) if one is not it)
    earlier = [
        _record(one, run) | ({} if one.exit else {"state": "unfinished"})
        for one in replaced
        if not one.passed_over
    ]
    return _record(it, run) | {"earlier": earlier}


def _record(it: Instance, run: RunState) -> dict[str, Any]:
    tries = [
        {"call": one.intent.call_id, "action": one.intent.action_name}
        | {"status": one.outcome and one.outcome.status}
        | {"message": one.outcome.message if one.outcome else ""}
        for one in (*it.earlier_tries, *it.tries)
    ]
    checks = (*it.preflight, *(it.verdict.checks if it.verdict else ()))
    return step(it, run) | {
        "began_ms": it.began_ms,
        "ended_ms": it.ended_ms,
        "inputs": shown(it.inputs),
        "output": None if it.output is UNSET else shown(it.output),
        "tries": tries,
        "checks": [
            {name: getattr(check, name) for name in ("id", "result", "expected", "observed")}
            for check in checks
        ],
        "evidence": [msgspec.structs.asdict(one) for one in evidence_of(it)],
    }


def evidence_of(it: Instance) -> list[Attachment]:
    outcomes = (one.outcome for one in (*it.earlier_tries, *it.tries) if one.outcome)
    checks = (*it.preflight, *(it.verdict.checks if it.verdict else ()))
    held = [*(outcome.evidence for outcome in outcomes), *(check.evidence for check in checks)]
    return list(dict.fromkeys(one for evidence in held for one in evidence))


def as_data(snapshot: Snapshot) -> dict[str, Any]:
    run, plan = snapshot.state, snapshot.plan
    found = {
        "run": run.run_id,
        "flow": snapshot.program.root.flow_id,
        "status": run.status,
        "message": run.stop.message if run.stop else "",
        "params": run.started.params_snapshot,
        "outputs": run.stop.outputs if isinstance(run.stop, RunFinished) else {},
        "counts": counts(run),
        "steps": [step(it, run) for it in snapshot.in_order()],
        "not_reached": not_reached(snapshot),
        "questions": [question(run, asked) for asked in run.open_questions.values()],
        "consent": [msgspec.structs.asdict(need) for need in plan.needs] if plan else [],
    }
    if plan and (snapshot.is_preview or plan.needs):
        found["plan"] = [msgspec.structs.asdict(one) for one in plan.steps]
    return found
