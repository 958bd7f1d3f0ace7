"""Keeps the two ends of a text of any length, as it arrives."""

from codecs import getincrementaldecoder
from collections.abc import Callable

from stepcheck.flows.calls import cut_mark
from stepcheck.flows.marks import to_text
from stepcheck.flows.providers.secrets import MaskedStream, Masker

KEPT = 512 * 1024
"""Bytes, at each end."""
_SHOWN = 16 * 1024 * 1024  # nobody reads more, and a terminal would hold the step up


class Capture:
    """Keeps the two ends of a long text. `feed` it bytes, then take its `text` or `exact` value."""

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
        """For people: masked, with U+FFFD for what is not UTF-8."""
        if self.size <= 2 * KEPT:
            return self._masker.text(self.exact())
        return "".join(self._masker.text(part) for part in self._ends())

    def exact(self) -> str:
        """For an output, which the dispatcher masks. `surrogateescape` gives the bytes back."""
        if self._live:
            self._live.feed(b"", last=True)
        return to_text(bytes(self._data)) if self.size <= 2 * KEPT else "".join(self._ends())

    def _ends(self) -> tuple[str, str, str]:
        """The head, the mark of the cut, and the tail. A secret or a character is cut whole."""
        if self._live:
            self._live.feed(b"", last=True)
        head, tail = bytes(self._data[: self._room]), bytes(self._data[-self._room :])
        end, start = KEPT, len(tail) - KEPT
        for first, beyond in reversed(self._masker.spans(head)):
            end = first if first < end < beyond else end
        for first, beyond in self._masker.spans(tail):
            start = beyond if first < start < beyond else start
        decoder = getincrementaldecoder("utf-8")("surrogateescape")
        beginning, tail = decoder.decode(head[:end]), tail[start:]
        tail = tail[:3].lstrip(bytes(range(0x80, 0xC0))) + tail[3:]
        cut = self.size - end + len(decoder.getstate()[0]) - len(tail)
        return beginning, cut_mark(cut), to_text(tail)


class _Live:
    def __init__(self, masker: Masker, show: Callable[[str], None]) -> None:
        self._stream = MaskedStream(masker)
        self._decoder = getincrementaldecoder("utf-8")("replace")
        self.show = show

    def feed(self, data: bytes, *, last: bool = False) -> None:
        if text := self._decoder.decode(self._stream.feed(data, last=last), last):
            self.show(text)
