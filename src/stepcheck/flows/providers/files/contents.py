"""Reads files in pieces, so that none is too large and none can hold a run up."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from stepcheck._util.text import decoded
from stepcheck.flows.marks import to_bytes
from stepcheck.flows.providers.calls import Call
from stepcheck.flows.providers.texts import KEEP_BYTES

_CHUNK = 1 << 20
_READING = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_KINDS = {stat.S_IFDIR: "a folder", stat.S_IFIFO: "a pipe", stat.S_IFSOCK: "a socket"}


class UnfitError(Exception):
    """What is at a path is not what the action works on. Trying again would not help."""


class HaltedError(Exception):
    """The deadline has passed, or the run was stopped."""


def mode_of(path: Path) -> int | None:
    """Of what a link leads to. None if there is nothing."""
    try:
        return path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None


def need_regular(mode: int | None, name: str) -> None:
    if mode is not None and not stat.S_ISREG(mode):
        kind = _KINDS.get(stat.S_IFMT(mode), "a device")
        raise UnfitError(f"{name} is {kind}, not a regular file")


def go_on(call: Call) -> None:
    if call.is_over():
        raise HaltedError


def chunks(call: Call, name: str) -> Iterator[bytes]:
    path = call.folder / name
    need_regular(mode_of(path), name)  # merely opening a pipe or a device can disturb it
    descriptor = os.open(path, _READING)
    try:
        need_regular(os.fstat(descriptor).st_mode, name)
        while chunk := os.read(descriptor, _CHUNK):
            go_on(call)
            yield chunk
    finally:
        os.close(descriptor)


class Hashed:
    """Passes pieces on, and hashes them on the way."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._hash = pieces, sha256()

    def __iter__(self) -> "Hashed":
        return self

    def __next__(self) -> bytes:
        piece = next(self._pieces)
        self._hash.update(piece)
        return piece

    def digest(self) -> str:
        """Of the whole, so it reads what is left."""
        for _ in self:
            pass
        return self._hash.hexdigest()


def summary(
    call: Call, pieces: Iterator[bytes], *, always_text: bool = False
) -> dict[str, str | None]:
    """The `sha256` and `text` of an output."""
    hashed, capture, text = Hashed(pieces), call.capture(), None
    with suppress(UnicodeDecodeError):
        for part in decoded(hashed, errors=KEEP_BYTES if always_text else "strict"):
            if "\0" in part and not always_text:
                break
            capture.feed(to_bytes(part))
        else:
            text = capture.exact()
    return {"sha256": hashed.digest(), "text": text}
