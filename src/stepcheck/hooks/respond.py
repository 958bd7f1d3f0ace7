"""Decides what a hook says at one moment."""

from stepcheck.hooks import state as kept
from stepcheck.hooks.clients.base import BaseClient
from stepcheck.hooks.follow import Follower
from stepcheck.hooks.moment import Finished, Json, Moment
from stepcheck.hooks.options import Mode, Options
from stepcheck.hooks.state import SessionState
from stepcheck.live import remarks
from stepcheck.live.watch import Watch
from stepcheck.settings import Settings
from stepcheck.verdicts import Claim, stands

_READING_SHARE = 0.6  # of the deadline; the rest is for storing what was read


def respond(
    client: BaseClient, moment: Moment, settings: Settings, options: Options, began: float
) -> Json:
    state = SessionState(moment.session)
    until = began + options.deadline * _READING_SHARE
    follower = Follower(
        f"{type(client).__module__} {moment.transcript}", settings.rules(), state, until
    )
    calls = client.catch_up(moment, follower)
    if calls is None:
        return {}
    if moment.calls:
        text = _at_tick(follower.watch, calls, state)
        return client.context(moment, text) if text else {}
    kept.prune(kept.hooks_folder() / "sessions", kept.KEPT_DAYS)
    return _at_stop(client, moment, follower.watch, state, options)


def _at_tick(watch: Watch, calls: dict[str, Finished], state: SessionState) -> str | None:
    # Calls of one message can share a place, and so their ticks.
    ticks = {id(step): (name, step) for name in calls for step in watch.ticks_of(name)}.values()
    return remarks.on_ticks(
        [step for name, step in ticks if stands(step) and state.claim(f"tick {name} {step.text}")]
    )


def _at_stop(
    client: BaseClient, moment: Moment, watch: Watch, state: SessionState, options: Options
) -> Json:
    untold = {
        key: claim
        for claim in watch.false_claims()
        if not state.has(key := _identity(claim, watch))
    }
    if options.mode is Mode.WARN:
        text = remarks.warning([claim for key, claim in untold.items() if state.claim(key)])
        return client.warning(text) if text else {}
    # However often the agent stops in answer to one prompt, it is one stop.
    stop = f"stop {watch.turn.at.line} {watch.turn.text}"
    if not untold or moment.is_retry or not state.claim(stop):
        return {}
    text = remarks.send_back([claim for key, claim in untold.items() if state.claim(key)])
    return client.send_back(text) if text else {}


def _identity(claim: Claim, watch: Watch) -> str:
    """Saying it again in other words is the same claim, until the record has changed."""
    edit = watch.last_edit()
    evidence = [(one.at.line, one.summary) for one in claim.evidence]
    return f"claim {claim.kind} {claim.note} {evidence} {edit and edit.line}"
