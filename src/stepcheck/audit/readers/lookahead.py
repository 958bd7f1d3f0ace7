"""Peeks into a file apart from the real reading: to find sessions, or to see what lies ahead.

Faults are left to the real reading, which reports them.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from stepcheck._util import sources
from stepcheck._util.patterns import lazy
from stepcheck.audit.readers.fields import Json, mapping, mappings, text
from stepcheck.audit.readers.jsonl import values_in
from stepcheck.audit.readers.transcript_file import TranscriptFile, first_values, record_lines
from stepcheck.errors import InputError

FILE_ID = lazy(r"[\w-]{1,100}")
"""An id that may go into a file's name. Ids come from the transcript, and must not steer a path."""


def lines_ahead(path: Path | None) -> Iterator[tuple[int, bytes]]:
    """The file's lines, numbered as the real reading will number them."""
    return enumerate(_quiet_lines(path, record_lines), 1)


class _Glimpse(TranscriptFile):
    """For a file's first records. A search for sessions opens thousands of files."""

    first_read = 16_384


def _quiet_lines(
    path: Path | None,
    lines_of: Callable[[TranscriptFile], Iterator[bytes]],
    kind: type[TranscriptFile] = TranscriptFile,
) -> Iterator[bytes]:
    """Nothing for a pipe, which can be read only once."""
    with suppress(InputError, OSError):
        if path is not None and path.is_file():
            with kind.open(path) as source:
                yield from lines_of(source)


def record_on(line: bytes) -> Json:
    with suppress(RecursionError):
        return mapping(next(iter(values_in(line)), None))
    return {}


def first_records(path: Path, lines: int) -> Iterator[Json]:
    with suppress(RecursionError):
        for line in islice(_quiet_lines(path, TranscriptFile.lines, _Glimpse), lines):
            yield from mappings(values_in(line))


def first_text(path: Path, key: str) -> str:
    """The field's value in the first of the early records that has it."""
    return next(filter(None, (text(record, key) for record in first_records(path, 50))), "")


def first_document(path: Path) -> Json:
    with suppress(InputError, OSError):
        if sources.is_file(path):
            with TranscriptFile.open(path) as source:
                return mapping(next(first_values(source), None))
    return {}


class Rewinds:
    """Tracks the turns that the user took back. A rewind is written after them.

    Work in a rewound stretch still happened, but what was said there is no claim.
    """

    def __init__(self) -> None:
        self.ends: dict[str, int] = {}
        """For the record at which a stretch opens, the line of the rewind that closes it."""
        self._until = 0

    def passing(self, record: str) -> None:
        self._until = max(self._until, self.ends.get(record, 0))

    def covers(self, line: int) -> bool:
        return line < self._until
