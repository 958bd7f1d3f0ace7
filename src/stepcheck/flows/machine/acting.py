"""The act-chain: each declared attempt in turn, with its retries, and nothing else."""

from hashlib import sha256
from typing import Any, Literal

from msgspec import Struct

from stepcheck._util.canonical_json import canon_bytes
from stepcheck.flows import marks
from stepcheck.flows.calls import Outcome, Request
from stepcheck.flows.expressions.evaluate import Failure
from stepcheck.flows.ir.steps import ActionStep
from stepcheck.flows.machine import keys, people
from stepcheck.flows.machine.commands import Dispatch, EndRun, Hold, Look, Sleep, Task
from stepcheck.flows.machine.context import Site
from stepcheck.flows.machine.events import ActionIntent, RunSuspended, Verdict
from stepcheck.flows.machine.handlers import wait_ms
from stepcheck.flows.machine.inputs import evaluated
from stepcheck.flows.machine.instances import Instance
from stepcheck.flows.machine.repeats import inherit_effect, look_for_effect
from stepcheck.flows.machine.state import RunState

_RETRYABLE = "action_failed_retryable"


class _Next(Struct, frozen=True):
    index: int
    not_before_ms: int = 0
    is_fallback: bool = False


_FIRST = _Next(1)


def act(site: Site, step: ActionStep) -> Task[None]:
    """Goes on from whatever the record shows, until there is a result to judge."""
    cx, it = site.cx, site.it
    if cx.state.supervision or it.question:
        yield from people.supervise(site, step)
    if cx.state.orphans:
        inherit_effect(site, step)
    while it.adoption is None and it.verdict is None:
        coming = _next(step, it)
        if coming is None or (it.last_try and site.is_too_late(coming.not_before_ms)):
            if not _is_owed_a_look(step, it):
                return
            yield from look_for_effect(site, step)
            if step.idempotent or _is_owed_a_look(step, it):  # another look would settle no more
                return
            continue
        if coming.not_before_ms > cx.now_ms:
            yield Sleep(coming.not_before_ms)
        if keys.effect_key(it.key) in cx.state.effects:
            yield from look_for_effect(site, step, is_fallback=coming.is_fallback)
        if it.adoption is None:
            yield from _send(site, step, coming.index)


def _next(step: ActionStep, it: Instance) -> _Next | None:
    if not it.tries or (last := it.last_try) is None or (outcome := last.outcome) is None:
        return _FIRST
    if outcome.status == "succeeded":
        return None
    index = last.intent.chain_index
    used = sum(one.counts and one.intent.chain_index == index for one in it.tries)
    if step.retry and used < step.retry.max_attempts and _may_retry(step, outcome):
        return _Next(index, last.ended_ms + wait_ms(step.retry, used))
    attempts = step.binding.attempts
    is_spent = outcome.error == "action_failed_retryable" and attempts[index - 1].channel == "api"
    if (is_spent or outcome.error == "action_failed_final") and index < len(attempts):
        return _Next(index + 1, is_fallback=True)
    return None


def _may_retry(step: ActionStep, outcome: Outcome) -> bool:
    wanted = step.retry.retry_on if step.retry else ()
    if outcome.status != "timedOut":
        return outcome.error in wanted and outcome.error in (_RETRYABLE, "target_stale")
    if step.idempotent:
        return "action_timed_out" in wanted
    # Once `done_if` has found no effect, a time-out is a failure like any other.
    return bool(step.done_if) and (_RETRYABLE in wanted or "action_timed_out" in wanted)


def _is_owed_a_look(step: ActionStep, it: Instance) -> bool:
    if not step.done_if or step.effect == "readonly" or (last := it.last_try) is None:
        return False
    outcome = last.outcome
    is_uncertain = outcome is not None and outcome.status == "timedOut" and outcome.sent
    return is_uncertain and last.sought is None


def _send(site: Site, step: ActionStep, index: int) -> Task[None]:
    it, state, attempt = site.it, site.cx.state, step.binding.attempts[index - 1]
    args = it.inputs if index == 1 else evaluated(attempt.args, site.frame.scope)
    if isinstance(args, Failure):
        summary = f"its fallback's arguments could not be worked out: {args.message}"
        return site.judge(Verdict("fail", summary, error="bind_arguments_invalid"))
    yield from _recover_tokens(site, args)
    if site.is_too_late():
        return site.judge(Verdict("fail", "the `timeout` of a step that holds it had passed"))
    request = Request(
        call_id=f"call-{state.dispatches + 1}",
        path=keys.shown(it.key),
        provider=attempt.provider or site.frame.flow.provider.name,
        action=attempt.action_name,
        args=args,
        timeout_ms=site.within_deadline(step.timeout_ms or None),
        idempotency_key=_idempotency_key(state, it),
        channel=attempt.channel,
    )
    snapshot = None if index == 1 else args
    site.emit(ActionIntent(request.call_id, index, request.action, _effect(step), snapshot))
    outcome: Outcome = yield Dispatch(it.key, site.on_its_page(request))
    if outcome.error == "transport_lost":
        yield Hold(it.key, RunSuspended("transport", outcome.message))
    if outcome.status == "cancelled" or outcome.error == "action_cancelled":
        yield EndRun(it.key, f"step `{request.path}` was cancelled: {outcome.message}")
    return None


def _recover_tokens(site: Site, args: dict[str, Any]) -> Task[None]:
    """Repeats, off the record, the readonly steps that gave tokens which a resume has forgotten."""
    cx = site.cx
    if not (lost := marks.references_in(cx.vault.reveal(args, set()))):
        return
    for it in list(cx.state.instances.values()):
        last, located = it.last_try, cx.program.find(it.key)
        if not (last and last.outcome and last.intent.effect == "readonly" and located):
            continue
        if isinstance(step := located.step, ActionStep):
            if lost & marks.references_in(last.outcome.output):
                cx.looks += 1
                action = last.intent.action_name
                yield Look(
                    Request(
                        call_id=f"look-{cx.looks}",
                        path=keys.shown(it.key),
                        provider=action.partition(".")[0],
                        action=action,
                        args=last.intent.args_snapshot or it.inputs,
                        timeout_ms=step.timeout_ms or None,
                    )
                )


def _effect(step: ActionStep) -> Literal["readonly", "idempotent", "mutating"]:
    return "idempotent" if step.idempotent and step.effect == "mutating" else step.effect


def _idempotency_key(state: RunState, it: Instance) -> str:
    run = state.started.nonce or state.started.first_id or state.run_id
    named = {"runId": run, "resolvedInputs": it.inputs} | state.identity(it)
    return "sha256:" + sha256(b"stepcheck/1/idempotencyKey\n" + canon_bytes(named)).hexdigest()
