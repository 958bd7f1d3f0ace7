"""Decides what the hook answers to one payload."""

from contextlib import suppress
from functools import partial

from stepcheck._util import sources
from stepcheck.audit.findings import Step, stands
from stepcheck.audit.live import remarks
from stepcheck.audit.live.stops import at_stop
from stepcheck.audit.live.watch import Watch
from stepcheck.audit.rules_file import rules_of
from stepcheck.audit.understanding import too_little
from stepcheck.errors import InputError
from stepcheck.hooks import journal, tail
from stepcheck.hooks.clients.base import BaseClient, FileClient, PayloadClient
from stepcheck.hooks.follow import Follower
from stepcheck.hooks.options import HookMode, HookOptions
from stepcheck.hooks.payload import CallPayload, HookInput, Json
from stepcheck.hooks.state import SessionState, forget_old_sessions
from stepcheck.settings import Settings

_READING_SHARE = 0.6  # of the deadline; the rest is for storing what was read
_ASKING_SHARE = 0.9  # a slow model must not cost the agent the lines on flagged steps


def respond(
    client: BaseClient, hook: HookInput, settings: Settings, options: HookOptions, began: float
) -> Json:
    """Reads the record up to now, and returns the client's answer; empty for no remark."""
    state = SessionState(hook.session)
    until = began + options.deadline * _READING_SHARE
    record = f"{client.name} {hook.transcript}{client.part}"
    with sources.recording() as read:
        follower = Follower(record, rules_of(settings), state, until, read)
        if isinstance(client, FileClient):
            calls = tail.catch_up(client, hook, follower)
        else:
            assert isinstance(client, PayloadClient)
            calls = client.catch_up(hook, follower)
    if calls is None:
        return {}
    if cause := follower.watch.misreading(at_stop=not hook.calls):
        raise InputError(too_little(cause))  # a remark would rest on what was missed
    if hook.calls:
        ticks = _ticks(follower.watch, calls)
        lines = [_on_flagged(ticks, state)]
        if not follower.watch.interrupted:
            lines.append(_second_opinion(client, ticks, state, settings, options, began))
        text = "\n".join(filter(None, lines))
        return client.context(hook, text) if text else {}
    with suppress(OSError):
        forget_old_sessions()
    return _at_stop(client, hook, follower.watch, state, options)


def _ticks(watch: Watch, calls: dict[str, CallPayload]) -> dict[Step, str]:
    """Each with its call. Calls of one message can share a place, and so their ticks."""
    return {step: name for name in calls for step in watch.ticks_of(name)}


def _on_flagged(ticks: dict[Step, str], state: SessionState) -> str | None:
    flagged = filter(stands, ticks)
    return remarks.on_ticks([s for s in flagged if state.offer(f"tick {ticks[s]} {s.text}")])


def _second_opinion(
    client: BaseClient,
    ticks: dict[Step, str],
    state: SessionState,
    settings: Settings,
    options: HookOptions,
    began: float,
) -> str | None:
    if not any(step.escalation for step in ticks):
        return None
    warn = partial(journal.note_fault, client.name)
    if passed_over := settings.passed_over("hook", "second-opinion"):
        warn(passed_over)
    if not options.second_opinion:
        return None
    from stepcheck.hooks.second_opinion import nudge_for

    until = began + options.deadline * _ASKING_SHARE
    return nudge_for(list(ticks), settings, claim=state.claim, warn=warn, until=until)


def _at_stop(
    client: BaseClient, hook: HookInput, watch: Watch, state: SessionState, options: HookOptions
) -> Json:
    decision = at_stop(
        watch,
        state,
        warns=options.mode is HookMode.WARN,
        is_retry=hook.is_retry,
        is_subagent=hook.event == "SubagentStop",
    )
    if decision.for_agent:
        return client.send_back(decision.for_agent)
    return client.warning(decision.for_person) if decision.for_person else {}
