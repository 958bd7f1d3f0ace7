"""Lines that tell of a run as it goes."""

from stepcheck._terminal.diagnostics import Painter
from stepcheck.flows.machine import events as e
from stepcheck.flows.machine import keys
from stepcheck.flows.machine.instances import Instance
from stepcheck.flows.views.steps import row
from stepcheck.flows.views.text import clean, remark

NOTABLE = (e.ActionIntent, e.ActionSettled, e.HandlerTriggered, e.EffectSought)
_HOOKS = {
    "onFail": "it failed",
    "onError": "its action failed",
    "onUnknown": "its result is unknown",
    "onResumeDrift": "the world is not as it expects",
}
_REMEDIES = {"escalate": "a person is asked"}
_DECIDERS = {"person": "a person", "consent": "your consent", "handler": "its handler"}


def notice(it: Instance, event: e.Payload, paint: Painter) -> str | None:
    """For what is out of the ordinary."""
    match event:
        case e.ActionIntent() if len(it.tries) + len(it.earlier_tries) > 1:
            word, detail = _further_try(it, event)
        case e.ActionSettled() if _is_agents_warning(it, event):
            cause, _, rest = event.outcome.message.partition("\n")
            help = remark("help", rest, paint, " " * 10) if rest else ()
            return "\n".join([row("warning", keys.shown(it.key), clean(cause), paint), *help])
        case e.HandlerTriggered():
            word, detail = (
                "handler",
                f"{_HOOKS[event.hook]}: {_REMEDIES.get(event.disposition, event.disposition)}",
            )
        case e.EffectSought(decision="adopt", by="doneIf"):
            word, detail = "adopted", "`done_if` found its effect, so it is not run again"
        case e.EffectSought(decision="absent"):
            word, detail = "looked", "`done_if` found no effect"
        case e.EffectSought():
            word = "adopted" if event.decision == "adopt" else "repeat"
            detail = f"as {_DECIDERS[event.by]} says"
        case _:
            return None
    return row(word, keys.shown(it.key), detail, paint)


def _is_agents_warning(it: Instance, event: e.ActionSettled) -> bool:
    """A refused agent exits with 0, and no verdict would tell why it did so little."""
    if event.outcome.status != "succeeded" or not event.outcome.message:
        return False
    return any(one.intent.action_name == "agent.run" for one in it.tries[-1:])


def _further_try(it: Instance, intent: e.ActionIntent) -> tuple[str, str]:
    number = len(it.earlier_tries) + len(it.tries)
    before = it.tries[-2] if len(it.tries) > 1 else it.earlier_tries[-1]
    said = before.outcome.message.partition("\n")[0] if before.outcome else ""
    after = f", after: {clean(said, 200)}" if said else ""
    if intent.chain_index > before.intent.chain_index:
        return "fallback", f"{intent.action_name}{after}"
    return "retry", f"try {number}{after}"
