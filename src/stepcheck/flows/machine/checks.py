"""Evaluates assertions, and folds the results into a verdict.

First what an assertion needs is observed, and then it is judged on that alone.
"""

from collections.abc import Sequence
from typing import Any

from msgspec import UNSET, Struct
from msgspec.structs import replace

from stepcheck._util.canonical_json import digest
from stepcheck.flows.calls import ELEMENT_CHECK, Outcome, Request
from stepcheck.flows.expressions.evaluate import Failure
from stepcheck.flows.ir.model import (
    ActionStep,
    Assertion,
    AssertStep,
    ElementState,
    ElementText,
    ExprPredicate,
    Probe,
)
from stepcheck.flows.ir.wire import to_json
from stepcheck.flows.machine import keys, wording
from stepcheck.flows.machine.commands import Look, Sleep, Task
from stepcheck.flows.machine.conditions import truth
from stepcheck.flows.machine.context import Site
from stepcheck.flows.machine.events import Check, Observation, Sighting, Verdict
from stepcheck.flows.machine.inputs import evaluated
from stepcheck.ledger.model import Attachment

_WORDS = {"fail": "failed", "unknown": "could not tell"}


def verdict_of(checks: Sequence[Check], *, degraded: bool = False) -> Verdict:
    """Fails if any check fails, else is unknown if any is, and otherwise passes."""
    for status in ("fail", "unknown"):
        if found := [check for check in checks if check.result == status]:
            names = ", ".join(f"`{check.id}`" for check in found)
            summary = f"check{'s' * (len(found) > 1)} {names} {_WORDS[status]}"
            return Verdict(status, summary, tuple(checks))
    return Verdict("pass", "", tuple(checks), degraded or any(check.degraded for check in checks))


_PROBE_TIMEOUT_MS = 30_000
_NOT_ARCHIVED = Sighting(Outcome("lost", message="that step archived no result of this probe"))
_ELEMENT = Probe(provider="browser", action_name=ELEMENT_CHECK, args={})
_NO_PROOF = "the page does not show the effect, but a page cannot prove that nothing was sent"


class Looked(Struct, frozen=True):
    """The evaluated checks, with the probes' results that are new."""

    checks: tuple[Check, ...]
    observation: Observation
    """What was not in the archive."""


class _Observations(Struct, frozen=True):
    archive: Observation
    snapshot: Attachment | None
    may_look: bool
    late: bool
    fresh: Observation


def check(
    site: Site,
    assertions: Sequence[Assertion],
    archive: Observation | None = None,
    snapshot: Attachment | None = None,
    *,
    may_look: bool = True,
    late: bool = False,
) -> Task[Looked]:
    """Evaluates assertions, and runs a probe only if `archive` lacks its result.

    Given a `snapshot`, checks of a page are judged on it, and not on the page as it is now.
    """
    checks: list[Check] = []
    known = _Observations(archive or {}, snapshot, may_look, late, {})
    for assertion in assertions:
        match predicate := assertion.predicate:
            case ExprPredicate():
                checks.append(_of_expression(site, assertion.assert_id, predicate))
            case Probe():
                checks.append((yield from _of_probe(site, assertion, predicate, known)))
            case ElementState() | ElementText():
                checks.append((yield from _of_element(site, assertion, predicate, known)))
            case _:
                reason = "no provider offers its channel"
                checks.append(Check(assertion.assert_id, "unknown", "a look at a page", reason))
    return Looked(tuple(checks), known.fresh)


def _of_probe(site: Site, assertion: Assertion, probe: Probe, known: _Observations) -> Task[Check]:
    args = evaluated(probe.args, site.frame.scope)
    if isinstance(args, Failure):
        return Check(assertion.assert_id, "unknown", probe.action_name, args.message)
    sighting = yield from _sighted(site, assertion, probe, args, known)
    return _of_sighting(assertion.assert_id, wording.probe(probe.action_name, args), sighting)


def _of_element(
    site: Site, assertion: Assertion, predicate: ElementState | ElementText, known: _Observations
) -> Task[Check]:
    """The first channel that can answer decides."""
    expected = wording.element(predicate)
    unanswered: list[Check] = []
    for channel in assertion.verify_via:
        args = {"predicate": to_json(predicate), "channel": channel}
        sighting = yield from _sighted(site, assertion, _ELEMENT, args, known)
        found = _of_sighting(assertion.assert_id, expected, sighting)
        if found.result != "unknown":
            return replace(found, degraded=True) if unanswered and found.result == "pass" else found
        unanswered.append(found)
    reasons = dict.fromkeys(one.observed for one in unanswered)
    return replace(unanswered[-1], observed="; ".join(reasons))


def _sighted(
    site: Site, assertion: Assertion, probe: Probe, args: dict[str, Any], known: _Observations
) -> Task[Sighting]:
    name, provider = _name(probe, args), probe.provider or site.frame.flow.provider.name
    if sighting := known.archive.get(name):
        return sighting
    is_of_page = provider == "browser"
    if is_of_page and known.snapshot:
        path, action = keys.shown(site.it.key), probe.action_name
        request = Request(call_id=name, path=path, provider=provider, action=action, args=args)
        return Sighting((yield Look(replace(request, snapshot=known.snapshot))))
    if not known.may_look:
        return _NOT_ARCHIVED
    outcome = yield from _polled(site, assertion, probe, args)
    if is_of_page and _holds(outcome) is False and _would_allow_a_repeat(site, assertion):
        outcome = replace(outcome, status="lost", output=UNSET, message=_NO_PROOF)
    known.fresh[name] = Sighting(outcome, known.late)
    return known.fresh[name]


def _would_allow_a_repeat(site: Site, assertion: Assertion) -> bool:
    """A page that was opened anew looks the same whether or not its form was once sent."""
    effect = site.cx.state.effects.get(keys.effect_key(site.it.key))
    is_done_if = isinstance(site.step, ActionStep) and assertion in (site.step.done_if or ())
    return is_done_if and effect is not None and effect.kind != "failed"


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
        outcome: Outcome = yield Look(site.on_its_page(request))
        if earlier and is_bound and site.is_too_late() and _holds(outcome) is None:
            return earlier
        if not poll or _holds(outcome) or cx.now_ms >= end_ms:
            return outcome
        earlier = outcome
        yield Sleep(min(cx.now_ms + poll.interval_ms, end_ms))
