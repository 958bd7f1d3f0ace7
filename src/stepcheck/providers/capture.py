"""Keeps the two ends of a text of any length, as it arrives."""

from codecs import getincrementaldecoder
from collections.abc import Callable

from stepcheck.flow.outcomes import cut_mark
from stepcheck.providers.secrets import MaskedStream, Masker

KEPT = 512 * 1024
"""Bytes, at each end."""
_SHOWN = 16 * 1024 * 1024  # nobody reads more, and a terminal would hold the step up


class Capture:
    """Give it bytes with `feed`, and then take its `text`."""

    def __init__(self, masker: Masker, show: Callable[[str], None] | None = None) -> None:
        self.size = 0
        """Of all that was fed, in bytes."""
        self._masker = masker
        self._live = _Live(masker, show) if show else None
        # Each end has a margin, in which to recognise a secret that lies across the cut.
        self._room = KEPT + masker.longest
        self._data = bytearray()

    def feed(self, data: bytes) -> None:
        self.size += len(data)
        self._data += data
        if len(self._data) > 8 * self._room:
            del self._data[self._room : -self._room]
        if self._live and self.size > _SHOWN:
            self._live.show("\n[the rest is too long to show]\n")
            self._live = None
        if self._live:
            self._live.feed(data)

    def text(self) -> str:
        """Masked, with a mark where its middle was cut. What is not UTF-8 is replaced."""
        if self._live:
            self._live.feed(b"", last=True)
        if self.size <= 2 * KEPT:
            whole = self._masker.data(bytes(self._data))
            if len(whole) <= 2 * KEPT:
                return whole.decode(errors="replace")
            return _joined(whole, whole, len(whole))  # masks can be longer than what they hide
        head = self._masker.data(bytes(self._data[: self._room]), end=KEPT)
        tail = bytes(self._data[-self._room :])
        return _joined(head, self._masker.data(tail, start=len(tail) - KEPT), self.size)


def _joined(head: bytes, tail: bytes, size: int) -> str:
    """A character that the cut divides goes with what was cut."""
    decoder = getincrementaldecoder("utf-8")("replace")
    start = decoder.decode(head[:KEPT])
    tail = tail[-KEPT:]
    orphans = len(tail[:3]) - len(tail[:3].lstrip(bytes(range(0x80, 0xC0))))
    cut = size - 2 * KEPT + len(decoder.getstate()[0]) + orphans
    return start + cut_mark(cut) + tail[orphans:].decode(errors="replace")


class _Live:
    def __init__(self, masker: Masker, show: Callable[[str], None]) -> None:
        self._stream = MaskedStream(masker)
        self._decoder = getincrementaldecoder("utf-8")("replace")
        self.show = show

    def feed(self, data: bytes, *, last: bool = False) -> None:
        if text := self._decoder.decode(self._stream.feed(data, last=last), last):
            self.show(text)
