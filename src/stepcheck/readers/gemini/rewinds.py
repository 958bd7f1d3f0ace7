"""Finds the turns that were taken back. A rewind is written after them, so this looks ahead."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stepcheck.errors import InputError
from stepcheck.readers.fields import Json, mapping
from stepcheck.readers.jsonl import values_in
from stepcheck.readers.source import open_source


class Rewinds:
    """Work in a rewound stretch still happened, but what was said there is no claim."""

    def __init__(self) -> None:
        self.ends: dict[str, int] = {}
        """For the record at which a stretch opens, the line of the rewind that closes it."""
        self._until = 0

    def passing(self, record: str) -> None:
        self._until = max(self._until, self.ends.get(record, 0))

    def covers(self, line: int) -> bool:
        return line < self._until


def lines_ahead(path: Path | None) -> Iterator[tuple[int, bytes]]:
    """Nothing for a pipe, which can be read only once. Faults are left to the real reading."""
    with suppress(InputError, OSError):
        if path is not None and path.is_file():
            with open_source(path) as source:
                yield from enumerate(source.lines(), 1)


def record_on(line: bytes) -> Json:
    with suppress(RecursionError):
        return mapping(next(iter(values_in(line)), None))
    return {}
