"""The guard before every repeat: an effect that may be in the world is not made again blindly."""

from stepcheck.flow.ir.steps import ActionStep
from stepcheck.runner.machine import handlers, keys, people, verdicts
from stepcheck.runner.machine.checks import check
from stepcheck.runner.machine.commands import EndRun, Task
from stepcheck.runner.machine.context import Site
from stepcheck.runner.machine.events import EffectSought, HandlerEnded, Verdict
from stepcheck.runner.machine.instances import Effect, Instance

_WHY = {
    "doubt": "it was cut off before its result was recorded",
    "failed": "it failed, but may have acted first",
    "made": "it has already run",
}


def is_same(effect: Effect, it: Instance) -> bool:
    return effect.effect_hash == it.effect_hash and effect.inputs == it.inputs


def look_for_effect(site: Site, step: ActionStep, *, is_fallback: bool = False) -> Task[None]:
    """Afterwards the effect has been adopted, or the action may be sent."""
    it, state = site.it, site.cx.state
    effect = state.effects.get(keys.effect_key(it.key))
    if effect is None or step.effect == "readonly":
        return
    # What an edited step made before is not the effect that its `done_if` looks for.
    probes = step.done_if if effect.kind != "made" or is_same(effect, it) else ()
    while True:
        reason = _WHY[effect.kind]
        if not (it.is_being_repaired or (it.question and it.question.answer)):
            if site.cx.consent.allows(it.key, effect):
                return site.emit(EffectSought("repeat", "consent"))
            if probes:
                found = verdicts.of_checks((yield from check(site, probes)).checks)
                if found.status == "pass":
                    return site.emit(EffectSought("adopt", "doneIf", found.checks))
                if found.status == "fail" and (effect.gone or step.idempotent):
                    return site.emit(EffectSought("absent", "doneIf", found.checks))
                reason = _inconclusive(reason, found)
            elif is_fallback and effect.kind == "failed":
                return None  # the flow itself says what to try after a failure
            if step.idempotent:
                return None
        if (yield from _settle_doubt(site, reason)):
            return None


def _inconclusive(reason: str, found: Verdict) -> str:
    if found.status == "fail":
        return f"{reason}; `done_if` finds no effect yet, but its process may still be at work"
    return handlers.explained(f"{reason}, and `done_if` cannot tell", found.checks)


def _settle_doubt(site: Site, reason: str) -> Task[bool]:
    """False if a handler wants another look first."""
    it, path = site.it, keys.shown(site.it.key)
    if not (it.question and it.question.request.purpose == "doubt"):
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
