"""Performs a step's action: its attempts in turn, their retries, and the guard against repeats.

An effect that may already be in the world is never made again blindly. It is looked for with
`done_if`, or a handler or a person decides.
"""

from hashlib import sha256
from typing import Any, Literal

from msgspec import Struct

from stepcheck._util.canonical_json import canon_bytes
from stepcheck.flows import marks
from stepcheck.flows.calls import Outcome, Request
from stepcheck.flows.expressions.evaluate import Failure
from stepcheck.flows.ir.model import ActionStep
from stepcheck.flows.machine import handlers, keys, people
from stepcheck.flows.machine.checks import check, verdict_of
from stepcheck.flows.machine.commands import Dispatch, EndRun, Hold, Look, Sleep, Task
from stepcheck.flows.machine.context import Site
from stepcheck.flows.machine.events import (
    ActionIntent,
    EffectInherited,
    EffectSought,
    HandlerEnded,
    RunSuspended,
    Verdict,
)
from stepcheck.flows.machine.handlers import wait_ms
from stepcheck.flows.machine.inputs import evaluated
from stepcheck.flows.machine.instances import Effect, Instance, Orphan, script_words, spelt_out
from stepcheck.flows.machine.state import RunState

_RETRYABLE = "action_failed_retryable"


class _Next(Struct, frozen=True):
    index: int
    not_before_ms: int = 0
    is_fallback: bool = False


_FIRST = _Next(1)


def act(site: Site, step: ActionStep) -> Task[None]:
    """Tries the action, going on from what the record shows, until there is a result to judge."""
    cx, it = site.cx, site.it
    if cx.state.supervision or it.question:
        yield from people.supervise(site, step)
    if cx.state.orphans:
        _inherit_effect(site, step)
    while it.adoption is None and it.verdict is None:
        coming = _next(step, it)
        if coming is None or (it.last_try and site.is_too_late(coming.not_before_ms)):
            if not _is_owed_a_look(step, it):
                return
            yield from _look_for_effect(site, step)
            if step.idempotent or _is_owed_a_look(step, it):  # another look would settle no more
                return
            continue
        if coming.not_before_ms > cx.now_ms:
            yield Sleep(coming.not_before_ms)
        if keys.effect_key(it.key) in cx.state.effects:
            yield from _look_for_effect(site, step, is_fallback=coming.is_fallback)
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
    if marks.holds_reference(args):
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


_ALIKE = 0.8
"""The share of two scripts' words that they must have in common."""
_WHY = {
    "doubt": "it was cut off before its result was recorded",
    "failed": "it failed, but may have acted first",
    "made": "it has already run",
}


def _is_same(effect: Effect, it: Instance) -> bool:
    is_unedited = effect.effect_hash == it.effect_hash or effect.orphan is not None
    return is_unedited and effect.inputs == it.inputs


def _inherit_effect(site: Site, step: ActionStep) -> None:
    """Before a step first acts, hands it an orphaned effect that may be the same as its own."""
    cx, it = site.cx, site.it
    if it.tries or it.adoption or it.attempt > 1 or it.has_inherited or step.effect == "readonly":
        return
    own = cx.state.effects.get(keys.effect_key(it.key))
    if (own and own.inputs == it.inputs) or keys.is_in_repair(it.key):
        return
    if not cx.consent.names_step(it.key) and (orphan := _likely_twin(site, step)) is not None:
        site.emit(EffectInherited(orphan))


def _look_for_effect(site: Site, step: ActionStep, *, is_fallback: bool = False) -> Task[None]:
    """Settles whether an earlier try had its effect.

    Afterwards the effect has been adopted, or the action may be sent.
    """
    it, state = site.it, site.cx.state
    effect = state.effects.get(keys.effect_key(it.key))
    if effect is None or step.effect == "readonly":
        return
    # What an edited step made before is not the effect that its `done_if` looks for.
    probes = step.done_if if effect.kind != "made" or _is_same(effect, it) else ()
    orphan = state.orphans.of(keys.effect_key(it.key), effect)
    if (orphan := orphan or state.orphans.by_number.get(effect.orphan or 0)) and orphan.is_stale:
        probes = ()
    while True:
        reason = _reason(site, effect)
        if not (it.is_being_repaired or (it.question and it.question.answer)):
            if site.cx.consent.allows(it.key, effect):
                return site.emit(EffectSought("repeat", "consent"))
            if probes:
                found = verdict_of((yield from check(site, probes)).checks)
                if found.status == "pass":
                    return site.emit(EffectSought("adopt", "doneIf", found.checks))
                if found.status == "fail" and (effect.gone or step.idempotent):
                    return site.emit(EffectSought("absent", "doneIf", found.checks))
                reason = _inconclusive(reason, found)
            elif is_fallback and effect.kind == "failed":
                return None  # the flow itself says what to try after a failure
            if step.idempotent:
                return None
        if (yield from _settle_doubt(site, reason, effect)):
            return None


def _reason(site: Site, effect: Effect) -> str:
    if (orphan := site.cx.state.orphans.by_number.get(effect.orphan or 0)) is None:
        return _WHY[effect.kind]
    likeness = "the same" if effect.inputs == site.it.inputs else "much the same"
    did = "did" if effect.kind == "made" else "may have done"
    return f"before an edit, step `{keys.shown(orphan.key)}` {did} {likeness}"


def _inconclusive(reason: str, found: Verdict) -> str:
    if found.status == "fail":
        return f"{reason}; `done_if` finds no effect yet, but its process may still be at work"
    return handlers.explained(f"{reason}, and `done_if` cannot tell", found.checks)


def _settle_doubt(site: Site, reason: str, effect: Effect) -> Task[bool]:
    """Has a handler or a person decide about an effect that may have been made.

    False if a handler wants another look first. Another step's effect is for a person.
    """
    it, path = site.it, keys.shown(site.it.key)
    is_asking = it.question is not None and it.question.request.purpose == "doubt"
    if effect.orphan is None and not is_asking:
        response = yield from handlers.consult(site, "onResumeDrift", reason)
        if response == "again":
            return False
        # To go on is to take the effect as made. Only a person can have it repeated.
        if response == "continue":
            site.emit(EffectSought("adopt", "handler"))
            return True
        if isinstance(response, Verdict):
            if response.status == "pass":
                site.emit(EffectSought("adopt", "person"))
                return True
            site.emit(HandlerEnded())
    prompt = (
        f"Step `{path}` may already have had its effect. "
        "Take it as done (adopt), run it again (redo), or end the run (abort)?"
    )
    request = people.choice("doubt", prompt, reason, "adopt", "redo", "abort")
    answer = yield from people.ask(site, request)
    assert answer is not None  # it has no deadline
    if answer.response == "abort":
        yield EndRun(it.key, f"{answer.actor} aborted the run at step `{path}`")
    site.emit(EffectSought("adopt" if answer.response == "adopt" else "repeat", "person"))
    return True


def _likely_twin(site: Site, step: ActionStep) -> int | None:
    """The number of an orphaned effect that this step may be about to make again."""
    it, state = site.it, site.cx.state
    own, action = keys.effect_key(it.key), step.binding.attempts[0].action_name
    items, rounds = state.items_around(it.key), keys.rounds_of(it.key)
    same = state.orphans.alike_in("work", spelt_out(it.inputs))
    for number, orphan in sorted(same, key=lambda pair: pair[1].items != items):
        if orphan.effect.action == action and (orphan.key != own or orphan.items != items):
            return number
    # A new item in the place of one that is gone may be that one, corrected.
    near = state.orphans.alike_in("items", items) + state.orphans.alike_in("rounds", rounds)
    for number, orphan in () if step.idempotent else near:
        is_gone = orphan.key != own and site.cx.program.find(orphan.key) is None
        if is_gone and orphan.effect.action == action and _resembles(orphan, step, it):
            return number
    return None


def _resembles(orphan: Orphan, step: ActionStep, it: Instance) -> bool:
    """Whether the step may be the orphan's, edited as well as renamed or moved."""
    before, now = orphan.effect.inputs, it.inputs
    if keys.id_of(orphan.key) == step.step_id or orphan.effect.effect_hash == step.effect_hash:
        return True
    if "script" not in before or "script" not in now:  # then it is known by what it acts on
        targets = [name for name in ("url", "path", "to", "call", "css") if name in before]
        return bool(targets) and all(before[name] == now.get(name) for name in targets)
    old, new = set(script_words(before)), set(script_words(now))
    return old <= new or new <= old or 2 * len(old & new) >= _ALIKE * (len(old) + len(new))
