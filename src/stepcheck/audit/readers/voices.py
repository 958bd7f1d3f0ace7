"""Keeps what is not the agent's own out of its words: subagents' talk, and stepcheck's notes."""

from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from stepcheck.audit.events import STEM, Actor, Call, Event, Gap, Place, Progress, Reply, Unknown

MISSING_SUBAGENT = "a subagent's calls are not in the record"


def subagent_work(
    events: Iterable[Event], agent: str, place: Callable[[Place], Place]
) -> Iterator[Event]:
    """Its calls, under ids that cannot clash with its parent's."""
    for event in events:
        if isinstance(event, Call):
            call, batch = f"{agent}/{event.id}", f"{agent}/{event.batch}"
            yield Call(place(event.at), call, event.action, batch, Actor.SUBAGENT)
        elif isinstance(event, Reply | Progress):
            yield replace(event, at=place(event.at), id=f"{agent}/{event.id}")
        elif isinstance(event, Gap | Unknown):
            yield replace(event, at=place(event.at))


def is_speech(words: str) -> bool:
    return bool(words.strip()) and not words.startswith(STEM)


def without_our_notes(output: str) -> str:
    """Hooks append them to a tool's result, in some clients unmarked."""
    if STEM not in output:
        return output
    return "\n".join(line for line in output.split("\n") if not line.startswith(STEM)).rstrip()
