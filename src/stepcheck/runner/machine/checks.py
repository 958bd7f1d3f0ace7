"""Evaluates assertions: first what they need is observed, then they are judged on that alone."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from stepcheck.flow.canonical import digest
from stepcheck.flow.expressions.evaluate import Failure
from stepcheck.flow.ir.assertions import Assertion, ExprPredicate, Probe
from stepcheck.flow.ir.steps import AssertStep
from stepcheck.flow.outcomes import Outcome, Request
from stepcheck.runner.machine import keys, wording
from stepcheck.runner.machine.commands import Look, Sleep, Task
from stepcheck.runner.machine.conditions import truth
from stepcheck.runner.machine.context import Site
from stepcheck.runner.machine.events import Check, Observation, Sighting
from stepcheck.runner.machine.inputs import evaluated

_PROBE_TIMEOUT_MS = 30_000
_NOT_ARCHIVED = Sighting(Outcome("lost", message="that step archived no result of this probe"))


class Looked(Struct, frozen=True):
    checks: tuple[Check, ...]
    observation: Observation
    """What was not in the archive."""


def check(
    site: Site,
    assertions: Sequence[Assertion],
    archive: Observation | None = None,
    *,
    may_look: bool = True,
    late: bool = False,
) -> Task[Looked]:
    checks: list[Check] = []
    fresh: Observation = {}
    for assertion in assertions:
        predicate = assertion.predicate
        if isinstance(predicate, ExprPredicate):
            checks.append(_of_expression(site, assertion.assert_id, predicate))
            continue
        if not isinstance(predicate, Probe):
            reason = "no provider offers its channel"
            checks.append(Check(assertion.assert_id, "unknown", "an element of a page", reason))
            continue
        args = evaluated(predicate.args, site.frame.scope)
        if isinstance(args, Failure):
            checks.append(
                Check(assertion.assert_id, "unknown", predicate.action_name, args.message)
            )
            continue
        name = _name(predicate, args)
        sighting = archive.get(name) if archive else None
        if sighting is None and may_look:
            outcome = yield from _polled(site, assertion, predicate, args)
            sighting = fresh[name] = Sighting(outcome, late)
        expected = wording.probe(predicate.action_name, args)
        checks.append(_of_sighting(assertion.assert_id, expected, sighting or _NOT_ARCHIVED))
    return Looked(tuple(checks), fresh)


def _of_expression(site: Site, name: str, predicate: ExprPredicate) -> Check:
    expr, scope = predicate.expr, site.frame.scope
    expected = wording.brief(wording.expression(expr))
    if isinstance(value := truth(expr, scope), Failure):
        return Check(name, "unknown", expected, value.message)
    if value:
        return Check(name, "pass", expected)
    return Check(name, "fail", expected, wording.values_read(expr, scope))


def _of_sighting(name: str, expected: str, sighting: Sighting) -> Check:
    outcome = sighting.outcome
    holds = _holds(outcome)
    if holds is None:
        reason = outcome.message or "the probe gave no answer"
        return Check(name, "unknown", expected, reason, evidence=outcome.evidence)
    degraded = holds and sighting.late
    return Check(
        name, "pass" if holds else "fail", expected, outcome.message, degraded, outcome.evidence
    )


def _holds(outcome: Outcome) -> bool | None:
    is_answer = outcome.status == "succeeded" and isinstance(outcome.output, dict)
    holds = outcome.output.get("holds") if is_answer else None
    return holds if isinstance(holds, bool) else None


def _name(probe: Probe, args: dict[str, Any]) -> str:
    asked = {name: value for name, value in args.items() if name != "timeout"}
    return digest("stepcheck/1/probe", [probe.action_name, asked])[7:39]


def _polled(site: Site, assertion: Assertion, probe: Probe, args: dict[str, Any]) -> Task[Outcome]:
    cx, poll = site.cx, assertion.poll
    end_ms = cx.now_ms + (site.within_deadline(poll.timeout_ms) or 0 if poll else 0)
    timeout = args.get("timeout")
    limit_ms = timeout if type(timeout) is int else _PROBE_TIMEOUT_MS
    # To look is an assert's whole work. An action's checks have their say however late it ends.
    is_bound = isinstance(site.step, AssertStep) and site.frame.deadline_ms is not None
    earlier: Outcome | None = None
    while True:
        cx.looks += 1
        if is_bound:
            limit_ms = site.within_deadline(limit_ms) or limit_ms
        request = Request(
            call_id=f"look-{cx.looks}",
            path=keys.shown(site.it.key),
            provider=probe.provider or site.frame.flow.provider.name,
            action=probe.action_name,
            args=args | {"timeout": limit_ms} if is_bound and timeout else args,
            timeout_ms=limit_ms,
        )
        outcome: Outcome = yield Look(request)
        if earlier and is_bound and site.is_too_late() and _holds(outcome) is None:
            return earlier
        if not poll or _holds(outcome) or cx.now_ms >= end_ms:
            return outcome
        earlier = outcome
        yield Sleep(min(cx.now_ms + poll.interval_ms, end_ms))
