"""Follows a subagent's own file, no further than the time that its parent's record has reached."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from stepcheck._util.inputs import Input
from stepcheck._util.patterns import lazy
from stepcheck.audit.events import Event, Gap, Place
from stepcheck.audit.readers.jsonl import LineReader
from stepcheck.audit.readers.lookahead import record_on
from stepcheck.errors import InputError

_STAMP = b'"timestamp":'
_TIME = lazy(r' ?"([^"]{1,40})"')
_NEVER = "never"  # sorts after every date


class SubagentFile:
    """A subagent's transcript, read a piece at a time. It holds only data.

    Its events have the lines of its own file: see `place_in_parent`.
    """

    def __init__(self, file: Path, reader: LineReader[Any], *, stamped_last: bool = False) -> None:
        """With `stamped_last`, a row's time follows its content, which may hold other times."""
        self.file, self._reader, self._stamped_last = file, reader, stamped_last
        self._next_stamp = ""  # when its first unread line was written
        self._size_read = -1

    def read(self, until: str = "") -> Iterator[Event]:
        """What is new in it, up to that time or else to its end."""
        if until and self._next_stamp > until:
            return
        try:
            if (size := self.file.stat().st_size) != self._size_read:
                with Input.open(self.file) as source:
                    unread = islice(source.lines(), self._reader.line, None)
                    yield from self._reader.read(self._due(unread, until, size))
        except (InputError, OSError) as error:
            self._next_stamp = _NEVER
            yield Gap(Place(self._reader.line + 1), str(error), damage=True)

    def _due(self, lines: Iterable[bytes], until: str, size: int) -> Iterator[bytes]:
        for line in lines:
            self._next_stamp = self._stamp_of(line) if until else ""
            is_whole = line.endswith(b"\n") or record_on(line)
            if self._next_stamp > until or not is_whole:
                return
            yield line
        self._size_read = size

    def _stamp_of(self, line: bytes) -> str:
        key = line.rfind(_STAMP) if self._stamped_last else line.find(_STAMP, 0, 200)
        start = key + len(_STAMP)
        time = _TIME.match(line[start : start + 44].decode("ascii", "replace"))
        return time[1] if time and key >= 0 else ""


def place_in_parent(at: Place, file: Path) -> Callable[[Place], Place]:
    """Turns a line of a subagent's file into a place at this line of its parent's."""
    return lambda own: Place(at.line, own.file or str(file), own.file_line or own.line)
