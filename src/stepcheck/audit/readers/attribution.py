"""Keeps subagents' work, stepcheck's notes and stray results apart from the agent's own."""

from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from stepcheck.audit.events import (
    STEM,
    Actor,
    Call,
    Event,
    Gap,
    Other,
    Place,
    Progress,
    Reply,
    Status,
    Unknown,
)

MISSING_SUBAGENT = "a subagent's calls are not in the record"


def subagent_work(
    events: Iterable[Event], agent: str, place: Callable[[Place], Place]
) -> Iterator[Event]:
    """A subagent's calls and results, under ids that cannot clash with its parent's."""
    for event in events:
        if isinstance(event, Call):
            call, batch = f"{agent}/{event.id}", f"{agent}/{event.batch}"
            yield Call(place(event.at), call, event.action, batch, Actor.SUBAGENT)
        elif isinstance(event, Reply | Progress):
            yield replace(event, at=place(event.at), id=f"{agent}/{event.id}")
        elif isinstance(event, Gap | Unknown):
            yield replace(event, at=place(event.at))


def is_speech(words: str) -> bool:
    """Whether a message is the agent's own words: not blank, and not a note of stepcheck's."""
    return bool(words.strip()) and not words.startswith(STEM)


def without_our_notes(output: str) -> str:
    """Removes stepcheck's notes, which hooks append to a tool's result, sometimes unmarked."""
    if STEM not in output:
        return output
    return "\n".join(line for line in output.split("\n") if not line.startswith(STEM)).rstrip()


_LOST = Other("a call that is not in the record", opaque=True, resembles="result")


def orphan(at: Place, call: str, output: str) -> tuple[Call, Reply]:
    """Makes up a call for a result that has none, since the output still shows what ran."""
    return Call(at, call, _LOST, actor=Actor.HARNESS), Reply(at, call, Status.OK, output)
