"""Looks into a file beside the real reading: to find sessions, or to see what lies ahead.

Faults are left to the real reading, which reports them.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from stepcheck._util.patterns import lazy
from stepcheck.audit.readers.documents import first_values, record_lines
from stepcheck.audit.readers.fields import Json, mapping, mappings, text
from stepcheck.audit.readers.jsonl import values_in
from stepcheck.audit.readers.source import Source
from stepcheck.errors import InputError

FILE_ID = lazy(r"[\w-]{1,100}")
"""An id that may go into a file's name. Ids come from the transcript, and must not steer a path."""


def lines_ahead(path: Path | None) -> Iterator[tuple[int, bytes]]:
    """Numbered as the real reading will number them."""
    return enumerate(_lines(path, record_lines), 1)


def _lines(path: Path | None, lines_of: Callable[[Source], Iterator[bytes]]) -> Iterator[bytes]:
    """Nothing for a pipe, which can be read only once."""
    with suppress(InputError, OSError):
        if path is not None and path.is_file():
            with Source.open(path) as source:
                yield from lines_of(source)


def record_on(line: bytes) -> Json:
    with suppress(RecursionError):
        return mapping(next(iter(values_in(line)), None))
    return {}


def first_records(path: Path, lines: int) -> Iterator[Json]:
    with suppress(RecursionError):
        for line in islice(_lines(path, Source.lines), lines):
            yield from mappings(values_in(line))


def first_text(path: Path, key: str) -> str:
    """The field's value in the first of the early records that has it."""
    return next(filter(None, (text(record, key) for record in first_records(path, 50))), "")


def first_document(path: Path) -> Json:
    with suppress(InputError, OSError):
        if path.is_file():
            with Source.open(path) as source:
                return mapping(next(first_values(source), None))
    return {}
