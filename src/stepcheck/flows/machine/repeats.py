"""The guard before every repeat: an effect that may be in the world is not made again blindly."""

from stepcheck.flows.ir.steps import ActionStep
from stepcheck.flows.machine import handlers, keys, people, verdicts
from stepcheck.flows.machine.checks import check
from stepcheck.flows.machine.commands import EndRun, Task
from stepcheck.flows.machine.context import Site
from stepcheck.flows.machine.events import EffectInherited, EffectSought, HandlerEnded, Verdict
from stepcheck.flows.machine.instances import Effect, Instance
from stepcheck.flows.machine.matching import likely_twin

_WHY = {
    "doubt": "it was cut off before its result was recorded",
    "failed": "it failed, but may have acted first",
    "made": "it has already run",
}


def is_same(effect: Effect, it: Instance) -> bool:
    is_unedited = effect.effect_hash == it.effect_hash or effect.orphan is not None
    return is_unedited and effect.inputs == it.inputs


def inherit_effect(site: Site, step: ActionStep) -> None:
    """Before a step first acts, hands it an orphaned effect that may be the same as its own."""
    cx, it = site.cx, site.it
    if it.tries or it.adoption or it.attempt > 1 or it.has_inherited or step.effect == "readonly":
        return
    own = cx.state.effects.get(keys.effect_key(it.key))
    if (own and own.inputs == it.inputs) or keys.is_in_repair(it.key):
        return
    if not cx.consent.names_step(it.key) and (orphan := likely_twin(site, step)) is not None:
        site.emit(EffectInherited(orphan))


def look_for_effect(site: Site, step: ActionStep, *, is_fallback: bool = False) -> Task[None]:
    """Afterwards the effect has been adopted, or the action may be sent."""
    it, state = site.it, site.cx.state
    effect = state.effects.get(keys.effect_key(it.key))
    if effect is None or step.effect == "readonly":
        return
    # What an edited step made before is not the effect that its `done_if` looks for.
    probes = step.done_if if effect.kind != "made" or is_same(effect, it) else ()
    orphan = state.orphans.of(keys.effect_key(it.key), effect)
    if (orphan := orphan or state.orphans.by_number.get(effect.orphan or 0)) and orphan.is_stale:
        probes = ()
    while True:
        reason = _reason(site, effect)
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
    """False if a handler wants another look first. Another step's effect is for a person."""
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
