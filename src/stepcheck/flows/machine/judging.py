"""Gives an action or an `assert` its verdict, from its record and from what can be observed."""

from collections.abc import Iterable

from msgspec import UNSET
from msgspec.structs import replace

from stepcheck.flows.calls import SNAPSHOTS, Outcome
from stepcheck.flows.expressions.evaluate import Failure
from stepcheck.flows.ir.model import ActionStep, AssertStep, FromStep
from stepcheck.flows.machine.checks import check, verdict_of
from stepcheck.flows.machine.commands import Task
from stepcheck.flows.machine.context import Site
from stepcheck.flows.machine.events import Observation, ObservationRecorded, OutputRecorded, Verdict
from stepcheck.flows.machine.inputs import evaluated, misfit
from stepcheck.flows.machine.instances import Instance
from stepcheck.ledger.model import Attachment


def judge_action(site: Site, step: ActionStep) -> Task[None]:
    """Gives an action its verdict. One that succeeded and has no checks gets none."""
    it = site.it
    if it.adoption:
        if it.output is not UNSET and not it.is_projected:  # it came with an orphan's effect
            if fault := _project(site, step, Outcome("succeeded", it.output)):
                return site.judge(Verdict("fail", fault.message))
        if step.assertions:
            site.judge((yield from _by_checks(site, step)))
        elif it.adoption.by == "doneIf":
            site.judge(Verdict("pass", "`done_if` found its effect", it.adoption.checks))
        elif it.adoption.by == "handler":
            site.judge(Verdict("unknown", "it was taken as done, and has no checks"))
        return None
    last = it.last_try
    assert last is not None and last.outcome is not None
    outcome = last.outcome
    if outcome.status == "timedOut":
        site.judge((yield from _after_timeout(site, step, outcome)))
    elif outcome.status != "succeeded":
        _project(site, step, outcome)
        is_unknown = outcome.error == "session_degraded"
        error = outcome.error or "action_cancelled"
        site.judge(Verdict("unknown" if is_unknown else "fail", outcome.message, error=error))
    elif fault := _project(site, step, outcome):
        site.judge(Verdict("fail", fault.message))
    elif step.assertions:
        accepted = step.binding.attempts[last.intent.chain_index - 1].accept_execution_modes
        is_odd = outcome.mode is not None and outcome.mode not in accepted
        site.judge((yield from _by_checks(site, step, degraded=is_odd)))
    return None


def judge_assert(site: Site, step: AssertStep) -> Task[None]:
    if not isinstance(step.observe, FromStep):
        return site.judge((yield from _by_checks(site, step)))
    result = site.frame.results.get(step.observe.from_step)
    source = site.cx.state.instances[result["key"]] if result else None
    is_before = step.observe.which == "before"
    archive = {} if source is None else source.before if is_before else source.after
    snapshot = (_page_before if is_before else _page_after)(source) if source else None
    looked = yield from check(site, step.assertions, archive, snapshot, may_look=False)
    return site.judge(verdict_of(looked.checks))


def gives_the_same(site: Site, step: ActionStep) -> bool:
    """Whether the step, as it now is, makes of its recorded result the output that it had."""
    it = site.it
    outcome = last.outcome if (last := it.last_try) else None
    if outcome is None or it.output is UNSET:
        return True
    output = outcome.output
    if step.outputs:
        site.frame.publish(step, replace(it, output=output))
        output = evaluated(step.outputs, site.frame.scope)
    schema = True if step.output_schema is UNSET else step.output_schema
    return output == it.output and not misfit("its output", schema, output, site.cx)


def _by_checks(site: Site, step: ActionStep | AssertStep, degraded: bool = False) -> Task[Verdict]:
    it = site.it
    site.frame.publish(step, it)
    snapshot = _page_after(it) if it.is_late else None
    looked = yield from check(site, step.assertions, it.after, snapshot, late=it.is_late)
    if looked.observation:
        site.emit(ObservationRecorded(looked.observation))
    return verdict_of(looked.checks, degraded=degraded)


def _after_timeout(site: Site, step: ActionStep, outcome: Outcome) -> Task[Verdict]:
    late = outcome.message or "it timed out"
    if step.assertions:
        verdict = yield from _by_checks(site, step, degraded=True)
        return replace(verdict, summary=f"{late}; {verdict.summary or 'its checks pass'}")
    sought = last.sought if (last := site.it.last_try) else None
    if sought and sought.decision == "absent":
        return Verdict("fail", f"{late}, and `done_if` finds no effect", sought.checks)
    return Verdict("unknown", f"{late}, and no check tells whether it had its effect")


def _project(site: Site, step: ActionStep, outcome: Outcome) -> Failure | None:
    it, output = site.it, outcome.output
    if step.outputs:
        site.frame.publish(step, replace(it, output=output))
        output = evaluated(step.outputs, site.frame.scope)
        if not it.is_projected:
            site.emit(OutputRecorded(UNSET if isinstance(output, Failure) else output))
        if isinstance(output, Failure):
            return Failure(output.code, f"its `outputs` could not be worked out: {output.message}")
    if step.output_schema is UNSET:
        return None
    return misfit("its output", step.output_schema, None if output is UNSET else output, site.cx)


def _page_before(it: Instance) -> Attachment | None:
    return _last_snapshot(_acted(it), "before") or _last_snapshot(_looked(it.before), "look")


def _page_after(it: Instance) -> Attachment | None:
    """The page as the step's checks last saw it, since they may have waited for it to settle."""
    return _last_snapshot(_looked(it.after), "look") or _last_snapshot(_acted(it), "after")


def _acted(it: Instance) -> list[Outcome]:
    return [last.outcome] if (last := it.last_try) and last.outcome else []


def _looked(observation: Observation) -> Iterable[Outcome]:
    return (sighting.outcome for sighting in observation.values() if not sighting.late)


def _last_snapshot(outcomes: Iterable[Outcome], when: str) -> Attachment | None:
    found = [one for outcome in outcomes for one in outcome.evidence if one.name == SNAPSHOTS[when]]
    return found[-1] if found else None
