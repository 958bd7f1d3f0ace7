"""Finds the turns that were taken back. A rollback is written after them, so this looks ahead."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from stepcheck.audit.events import AgentMessage, Event, Prompt
from stepcheck.audit.readers.beside import lines_ahead, record_on
from stepcheck.audit.readers.fields import mapping, number
from stepcheck.errors import InputError

_LONGEST_ROW = 400  # bytes; a rollback holds only a number


def taken_back(
    path: Path | None, read: Callable[[Iterable[bytes]], Iterator[Event]]
) -> list[range]:
    """The lines of those turns, in order. `read` gives the file's events, to tell its turns."""
    rollbacks = list(_rollbacks(path))
    if not rollbacks:
        return []
    marks: list[tuple[int, int]] = list(rollbacks)
    with suppress(InputError):
        events = read(line for _, line in lines_ahead(path))
        marks += ((event.at.line, 0) for event in events if isinstance(event, Prompt))
    starts: list[int] = []
    stretches: list[range] = []
    for line, turns in sorted(marks):
        if not turns:
            starts.append(line)
        elif undone := starts[-turns:]:
            del starts[-turns:]
            while stretches and stretches[-1].start > undone[0]:  # an earlier rollback, within it
                stretches.pop()
            stretches.append(range(undone[0], line))
    return stretches


def without_words_in(stretches: list[range], events: Iterable[Event]) -> Iterator[Event]:
    """Work in them still happened, but what was said there is no claim."""
    ahead = stretches[::-1]
    for event in events:
        if isinstance(event, AgentMessage):
            while ahead and event.at.line >= ahead[-1].stop:
                ahead.pop()
            if ahead and event.at.line in ahead[-1]:
                continue
        yield event


def _rollbacks(path: Path | None) -> Iterator[tuple[int, int]]:
    """Each one's line, and how many turns it takes back."""
    for at, line in lines_ahead(path):
        if len(line) < _LONGEST_ROW and b'"thread_rolled_back"' in line:
            turns = number(mapping(record_on(line).get("payload")).get("num_turns")) or 0
            if turns > 0:
                yield at, turns
