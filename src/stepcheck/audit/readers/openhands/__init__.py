"""OpenHands' events, of both generations: in a folder, a list, lines or an evaluation's runs."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from stepcheck.audit.events import Event, Gap, Session
from stepcheck.audit.readers.fields import Json, mapping, mappings, text
from stepcheck.audit.readers.format import Format, Recording
from stepcheck.audit.readers.harness.calls import Calls
from stepcheck.audit.readers.harness.lists import Records, recordings, wholes_in
from stepcheck.audit.readers.openhands import places, sdk, v0
from stepcheck.audit.readers.source import Source

_LISTS = ("history", "events", "trajectory", "items")


def _is_event(value: Any) -> bool:
    event = mapping(value)
    return (text(event, "kind") in sdk.KINDS and "source" in event) or v0.is_event(event)


def _events_of(value: Any) -> list[Any] | None:
    for found in (value, *map(mapping(value).get, _LISTS)):
        if isinstance(found, list) and found:
            if isinstance(found[0], list):  # early evaluations pair each action with its result
                found = [event for pair in found for event in mappings(pair)]
            if any(map(_is_event, found[:20])):
                return list(found)
    return None


def _events(opening: Session, run: Json, records: Records) -> Iterator[Event]:
    settings = mapping(run.get("metadata"))
    model = text(mapping(settings.get("llm_config") or settings.get("llm")), "model")
    yield replace(opening, model=opening.model or model or None)
    calls, is_first = Calls(), True
    for record in records:
        if isinstance(record, Gap):
            yield record
            continue
        at, event = record[0], mapping(record[1])
        if is_first:
            is_first = False
            yield Session(began=text(event, "timestamp") or None)
        yield from (sdk if "kind" in event else v0).read(calls, at, event)
        # The terminal stays where a command left it.
        state = mapping(mapping(event.get("extras") or event.get("observation")).get("metadata"))
        cwd = text(state, "working_dir")
        if not calls.cwd and cwd.startswith("/tmp/"):  # or its files would pass for scratch work
            yield Session(cwd)
        calls.cwd = cwd or calls.cwd
    yield from calls.hand_in()


def _read(source: Source) -> Iterator[Recording]:
    opening = places.session_of(source.path) if source.path else Session()
    return recordings(source, _events_of, lambda *run: Recording(_events(opening, *run)))


FORMATS = (
    Format(
        name="openhands",
        title="OpenHands events and evaluation runs",
        recognises=lambda value: _is_event(value) or bool(wholes_in(value, _events_of)),
        read=_read,
        has_lines=False,
        discover=places.discover,
        found_in="~/.openhands/conversations (OPENHANDS_CONVERSATIONS_DIR, "
        "OPENHANDS_PERSISTENCE_DIR)",
        is_part=places.is_beside_events,
        pieces=places.event_files,
    ),
)
