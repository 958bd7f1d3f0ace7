"""Tells which records are copies of one session: they share its id, and one begins the other."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import astuple
from xxhash import xxh3_64_digest

from stepcheck.audit.events import (
    Action,
    AgentMessage,
    Call,
    Edit,
    Event,
    Prompt,
    Reply,
    Session,
    Shell,
    Status,
)
from stepcheck.audit.findings import Trail, Transcript

_MOST_BYTES = 16_000  # records that agree for 4,000 events are taken to agree to the end
_SHORTEST_ID = 16
_FEWEST_SIGNS = 6  # `00000000-0000-…` is a placeholder too
_WORDS = (Prompt, AgentMessage)


def traced(events: Iterable[Event], trail: Trail) -> Iterator[Event]:
    """Passes the events on, and leaves their trail."""
    calls, sums = trail.calls, trail.events
    for event in events:
        if isinstance(event, Reply):
            if not event.at.file and event.status is not Status.UNSEEN:
                _add(sums, f"{event.status} {event.output}")
        elif isinstance(event, Call):
            if not event.at.file:
                action = event.action
                text = action.command if isinstance(action, Shell) else type(action).__name__
                _add(calls, text)
                _add(sums, text if isinstance(action, Shell) else _spelt_out(action))
        elif isinstance(event, _WORDS):
            if not event.at.file:
                _add(sums, event.text)
        elif isinstance(event, Session) and not event.fresh:
            trail.session = trail.session or event.id
        trail.length += 1
        yield event


def _spelt_out(action: Action) -> str:
    """As `repr`, which would take long to escape the text of each edit."""
    if not isinstance(action, Edit):
        return repr(action)
    return "\0".join([str(part) for edit in action.edits for part in astuple(edit)])


def _add(sums: bytearray, text: str) -> None:
    if len(sums) < _MOST_BYTES:
        sums += xxh3_64_digest(text.encode("utf-8", "replace"))[:4]


def is_a_real_id(session: str) -> bool:
    return len(session) >= _SHORTEST_ID and len(set(session)) >= _FEWEST_SIGNS


def mark_copies(transcripts: Iterable[Transcript]) -> None:
    """Sets `copy_of` on all but the fullest record of each session."""
    groups: defaultdict[object, list[Transcript]] = defaultdict(list)
    for one in transcripts:
        session = one.trail.session or ""
        if is_a_real_id(session):
            groups[session].append(one)
        elif session and one.began:  # a placeholder proves nothing, so all else must be equal
            groups[session, one.began, bytes(one.trail.events)].append(one)
    for group in groups.values():
        kept: list[Transcript] = []
        for one in sorted(group, key=_fullness, reverse=True):
            if fuller := next((other for other in kept if _begins(one, other)), None):
                one.copy_of = fuller.path
            else:
                kept.append(one)


def _fullness(one: Transcript) -> tuple[int, int, int, int]:
    return len(one.trail.calls), -len(one.cannot_show), len(one.trail.events), one.trail.length


def _begins(one: Transcript, other: Transcript) -> bool:
    """Two formats word results and prompts differently, so across them only calls are compared."""
    if one.format == other.format:
        return other.trail.events.startswith(one.trail.events)
    return other.trail.calls.startswith(one.trail.calls)
