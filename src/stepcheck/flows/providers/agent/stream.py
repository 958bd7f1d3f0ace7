"""Takes an agent's standard output as it arrives: masked, in whole lines, and within bounds."""

from collections.abc import Sequence

from stepcheck._util.inputs import MAX_LINE, MIB
from stepcheck.flows.calls import cut_mark
from stepcheck.flows.providers.processes import Sink
from stepcheck.flows.providers.secrets import MaskedStream, Masker

KEPT = 8 * MIB
"""Bytes, at each end."""
_MOST_BLANKS = MIB


class WholeLines:
    """Passes on runs of whole lines. One too long for the readers gives way to a mark."""

    def __init__(self, masker: Masker, sinks: Sequence[Sink]) -> None:
        self._masked, self._sinks = MaskedStream(masker), sinks
        self._line = bytearray()
        self._size = 0  # of the unended line, of which `_line` may hold nothing

    def feed(self, data: bytes, *, last: bool = False) -> None:
        first, newline, rest = self._masked.feed(data, last=last).partition(b"\n")
        self._size += len(first)
        self._line += first
        if self._size >= MAX_LINE:
            self._line[:] = _mark(self._size)
        if newline or last:
            end = len(rest) if last else rest.rfind(b"\n") + 1
            lines = b"".join((self._line, newline, rest[:end]))
            self._line[:], self._size = rest[end:], len(rest) - end
            for sink in self._sinks:
                sink(lines)


class TranscriptBuffer:
    """The two ends of a transcript. Lines cut from between are left blank, to keep the numbers."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._size = self._lines = 0

    def feed(self, data: bytes) -> None:
        self._size += len(data)
        self._lines += data.count(b"\n")
        self._data += data
        if len(self._data) > 3 * KEPT:
            del self._data[KEPT:-KEPT]

    @property
    def is_cut(self) -> bool:
        return self._size > 2 * KEPT

    def content(self) -> bytes:
        if not self.is_cut:
            return bytes(self._data)
        head = self._data[: self._data.rfind(b"\n", 0, KEPT) + 1]
        tail = self._data[-KEPT:].partition(b"\n")[2]
        lines = max(1, self._lines - head.count(b"\n") - tail.count(b"\n"))
        # Two damaged lines in a row tell a later audit that whole calls may be missing.
        marks = min(lines, 2)
        mark = _mark(self._size - len(head) - len(tail)) + b"\n"
        blanks = b"\n" * (lines - marks) if lines <= _MOST_BLANKS else b""
        return b"".join((head, mark * marks, blanks, tail))


def _mark(size: int) -> bytes:
    return cut_mark(size).strip().encode()
