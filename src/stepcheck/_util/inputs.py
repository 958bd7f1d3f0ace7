"""Reads a file or standard input, packed or not, as lines of UTF-8 and within limits."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import IO, Self

from stepcheck._util import sources
from stepcheck._util.text import as_utf8
from stepcheck.errors import InputError, why_unreadable

STDIN = "-"
MIB = 1 << 20
MAX_LINE = 32 * MIB
MAX_UNPACKED = 2048 * MIB
MAX_RATIO = 500
"""Transcripts shrink about tenfold. Past the first 64 MiB, far more than that is a bomb."""

_RATIO_FROM = 64 * MIB
_LINE_COST = 128  # bytes: however short, a line takes as long to read
_CHUNK = MIB // 4
_GZIP = b"\x1f\x8b"
_ZSTD = b"\x28\xb5\x2f\xfd"


class Input:
    """One input, read once from start to end. Its first lines can be looked at beforehand."""

    first_read = _CHUNK
    """How many bytes are read at once, for `start`."""

    def __init__(self, stream: IO[bytes], path: Path | None) -> None:
        self.path = path
        """None for standard input."""
        opening = stream.read(self.first_read)
        self.is_packed = opening.startswith((_GZIP, _ZSTD))
        self._chunks = as_utf8(_unpacked(opening, stream))
        self.start = next(self._chunks, b"")
        self.is_binary = not self.start.lstrip(b"\0").startswith(b"{") and 0 in self.start[:512]
        self._lines = _split(chain((self.start,), self._chunks))
        self._seen: list[bytes] = []

    @classmethod
    @contextmanager
    def open(cls, path: Path | None) -> Iterator[Self]:
        sources.will_read(path)
        try:
            with nullcontext(sys.stdin.buffer) if path is None else path.open("rb") as stream:
                yield cls(stream, path)
        except OSError as error:
            sources.will_read(None)  # the cause may pass
            help = "check the path" + " and its permissions" * isinstance(error, PermissionError)
            raise InputError(why_unreadable(error), help) from None

    def peek(self) -> Iterator[bytes]:
        """The lines from the start, kept so that `lines` gives them again."""
        yield from list(self._seen)
        for line in self._lines:
            self._seen.append(line)
            yield line

    def lines(self) -> Iterator[bytes]:
        """Each line with its newline, which only the last one can lack."""
        seen, self._seen = self._seen, []
        return chain(seen, self._lines)

    def whole(self, most_mib: int, help: str) -> bytearray:
        data = bytearray()
        for line in self.lines():
            data += line
            if len(data) > most_mib * MIB:
                raise InputError(f"it is larger than the limit of {most_mib} MiB", help)
        return data


class _Rejoined(io.RawIOBase):
    """A stream whose first bytes were already taken. It counts what passes."""

    def __init__(self, start: bytes, stream: IO[bytes]) -> None:
        self._start, self._stream = start, stream
        self.taken = 0

    def read(self, size: int = -1, /) -> bytes:
        if self._start:
            data, self._start = self._start[:size], self._start[size:]
        else:
            data = self._stream.read(size)
        self.taken += len(data)
        return data


def _unpacked(start: bytes, stream: IO[bytes]) -> Iterator[bytes]:
    packed = _Rejoined(start, stream)
    if start.startswith(_GZIP):
        import gzip
        import zlib

        faults = (EOFError, gzip.BadGzipFile, zlib.error)
        yield from _unpack(gzip.GzipFile(fileobj=packed).read, packed, faults)
    elif start.startswith(_ZSTD):
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd

        yield from _unpack(zstd.ZstdFile(packed).read, packed, (EOFError, zstd.ZstdError))
    else:
        yield start
        yield from iter(lambda: stream.read(_CHUNK), b"")


def _unpack(
    read: Callable[[int], bytes], packed: _Rejoined, faults: tuple[type[Exception], ...]
) -> Iterator[bytes]:
    size = cost = 0
    try:
        while chunk := read(_CHUNK):
            size += len(chunk)
            cost += max(len(chunk), chunk.count(b"\n") * _LINE_COST)
            if size > MAX_UNPACKED or cost > max(_RATIO_FROM, packed.taken * MAX_RATIO):
                raise InputError(
                    f"unpacks to more than {MAX_UNPACKED // MIB} MiB or {MAX_RATIO} times its size",
                    "if you trust it, unpack it first: plain files have no such limit",
                )
            yield chunk
    except faults:
        raise InputError("the archive is damaged or cut short", "copy or pack it again") from None


def _split(chunks: Iterator[bytes]) -> Iterator[bytes]:
    parts: list[bytes] = []  # of a line that goes on in the next chunk
    size = count = 0
    for chunk in chunks:
        lines = io.BytesIO(chunk).readlines()
        if not lines:
            continue
        if size + len(lines[0]) > MAX_LINE:
            raise InputError(
                f"line {count + 1} is longer than the limit of {MAX_LINE // MIB} MiB",
                "remove that line from a copy of the file, and audit the copy",
            )
        rest = None if lines[-1].endswith(b"\n") else lines.pop()
        if lines and parts:
            lines[0] = b"".join([*parts, lines[0]])
            parts, size = [], 0
        if rest is not None:
            parts.append(rest)
            size += len(rest)
        count += len(lines)
        yield from lines
    if parts:
        yield b"".join(parts)
