"""Consults a step's handlers, or its flow's."""

from typing import Literal

from stepcheck._util.canonical_json import digest
from stepcheck.flows.expressions.evaluate import Failure
from stepcheck.flows.ir import model as ir
from stepcheck.flows.ir.model import Flow
from stepcheck.flows.ir.wire import to_json
from stepcheck.flows.machine import keys, people
from stepcheck.flows.machine.commands import EndRun, Sleep, Task
from stepcheck.flows.machine.conditions import known
from stepcheck.flows.machine.context import Site
from stepcheck.flows.machine.events import (
    Check,
    HandlerEnded,
    HandlerTriggered,
    StepRetried,
    Verdict,
)
from stepcheck.flows.machine.inputs import completed

Response = Literal["again", "continue", "stands"] | Verdict
"""A verdict is a person's."""


def hook_of(verdict: Verdict) -> ir.Hook:
    return "onUnknown" if verdict.status == "unknown" else "onError" if verdict.error else "onFail"


def handlers_of(step: ir.Step, flow: Flow) -> tuple[ir.Handler, ...]:
    return (*(step.handlers or ()), *(flow.handlers or ()))


def handler_for(site: Site, hook: ir.Hook, error: ir.ErrorClass | None) -> ir.Handler | None:
    for handler in handlers_of(site.step, site.frame.flow):
        if handler.hook == hook and (not handler.error_classes or error in handler.error_classes):
            return handler
    return None


def handler_hash(handler: ir.Handler) -> str:
    return digest("stepcheck/1/handler", to_json(handler))


def wait_ms(policy: ir.Retry, tries: int) -> int:
    """The pause before the next try, after that many."""
    wait = policy.backoff_ms
    if not isinstance(wait, ir.Backoff):
        return int(wait)
    try:
        return int(min(wait.max, wait.initial * float(wait.factor) ** (tries - 1)))
    except OverflowError:
        return int(wait.max) if wait.initial else 0


def explained(summary: str, checks: tuple[Check, ...]) -> str:
    unmet = (check for check in checks if check.result != "pass")
    lines = (f"expected: {check.expected}\nobserved: {check.observed}" for check in unmet)
    return "\n".join((summary, *lines))


def consult(
    site: Site, hook: ir.Hook, reason: str, verdict: Verdict | None = None
) -> Task[Response]:
    """Runs the step's handler for that hook, if it has one, and says how the step goes on."""
    it = site.it
    handler = handler_for(site, hook, verdict.error if verdict else None)
    if handler is None:
        return "stands"
    action, identity = handler.action, handler_hash(handler)
    if isinstance(action, ir.Escalate) and verdict and verdict.actor:
        return "stands"  # a person has just judged it
    while True:
        if it.handling is None or it.handling.handler_hash != identity:
            if (trigger := it.triggers.get(hook, 0) + 1) > handler.max_triggers:
                return "stands"
            site.emit(HandlerTriggered(hook, trigger, str(action.__struct_config__.tag), identity))
        if (response := (yield from _respond(site, handler, reason))) is None:
            site.emit(HandlerEnded())
            continue
        if response == "again":
            site.emit(StepRetried())
        return response


def _respond(site: Site, handler: ir.Handler, reason: str) -> Task[Response | None]:
    """Gives nothing once this trigger is spent."""
    it, path = site.it, keys.shown(site.it.key)
    match handler.action:
        case ir.Continue():
            return "continue"
        case ir.Abort():
            yield EndRun(it.key, f"step `{path}` aborted the run: {reason.splitlines()[0]}")
        case ir.TryAgain(policy=policy) if it.retries < policy.max_attempts:
            due_ms = site.cx.now_ms + wait_ms(policy, it.retries + 1)
            if not site.is_too_late(due_ms):
                yield Sleep(due_ms)
                return "again"
        case ir.Repair(flow_ref=reference) if not it.retries:
            return (yield from _repair(site, handler.hook, site.cx.program.callee(reference)))
        case ir.Escalate(human=human) if not it.retries and human.mode != "provideInput":
            return (yield from _escalate(site, handler.hook, human, reason))
    return None


def _repair(site: Site, hook: ir.Hook, flow: Flow) -> Task[Response | None]:
    cx = site.cx
    if isinstance(params := completed(flow, {}, cx), Failure):
        return None
    prefix = keys.of_repair(site.it.key, hook, site.it.triggers[hook])
    returned = yield from cx.run_flow(cx, cx.frame(flow, prefix, params))
    return "again" if returned.verdict is None or returned.verdict.status == "pass" else None


def _escalate(site: Site, hook: ir.Hook, human: ir.HumanStep, reason: str) -> Task[Response | None]:
    it, path = site.it, keys.shown(site.it.key)
    values = [known(expr, site.frame.scope) for expr in human.presents]
    shown = ["(not known)" if isinstance(value, Failure) else value for value in values]
    purpose: Literal["drift", "escalation"] = "drift" if hook == "onResumeDrift" else "escalation"
    request = people.request_of(site, human, purpose, shown, f"step `{path}`: {reason}")
    if (answer := (yield from people.ask(site, request))) is None:
        return None
    status = people.status_of(request, answer.response)
    if human.mode != "repairWorld":
        checks = it.verdict.checks if it.verdict else ()
        return Verdict(status, f"{answer.actor} judged it: {status}", checks, actor=answer.actor)
    if status == "fail":
        yield EndRun(it.key, f"{answer.actor} could not repair what step `{path}` needs")
    return "again"
