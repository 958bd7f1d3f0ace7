"""Notes which files a piece of work read or looked for, to tell later whether its result holds.

A reader must reach the disk only through `Input.open` and the functions here.
"""

import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO, NamedTuple

from xxhash import xxh3_128

_CHUNK = 1 << 16  # it stays in the processor's cache between reading and hashing
_COARSEST_CLOCK_NS = 2 * 10**9
"""A file that is younger than this can be written again without a change in its times."""


class Prefix:
    """Hashes the start of an open file, going on from where it last stopped."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._hash, self._size = file, xxh3_128(), 0

    def digest(self, size: int) -> bytes:
        """Of the first `size` bytes, or nothing if there are fewer."""
        if size < self._size:
            self._hash, self._size = xxh3_128(), 0
        self._file.seek(self._size)
        while chunk := self._file.read(min(_CHUNK, size - self._size)):
            self._hash.update(chunk)
            self._size += len(chunk)
        return self._hash.digest() if self._size == size else b""


class _Content(NamedTuple):
    stamp: tuple[int, int, int, int]
    """Its size, its inode, and the times of its last write and last change."""
    is_settled: bool
    """Any later write must change the stamp."""
    digest: bytes = b""


def _content(path: str) -> _Content:
    status = os.stat(path)  # noqa: PTH116  (a `Path` would cost more than the call)
    if not stat.S_ISREG(status.st_mode):
        raise OSError("it can be read only once")
    # On Windows the second time is that of its creation, and any program can set the first.
    is_settled = os.name != "nt" and time.time_ns() - status.st_ctime_ns > _COARSEST_CLOCK_NS
    stamp = status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
    return _Content(stamp, is_settled)


def digest_of(path: str, size: int) -> bytes:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return Prefix(file).digest(size)


def _look(path: str, question: str) -> object:
    """Answers `is_file`, `is_dir`, or else a pattern of names."""
    if question in ("is_file", "is_dir"):
        return (os.path.isfile if question == "is_file" else os.path.isdir)(path)
    return sorted(map(str, Path(path).glob(question)))


class Sources:
    """What one piece of work depends on. It holds only data."""

    def __init__(self) -> None:
        self.files: dict[str, _Content] = {}
        self.looks: dict[tuple[str, str], object] = {}
        self.is_complete = True
        """False if it also depends on something that cannot be looked at again."""
        self.is_refreshed = False
        """`hold` had to read a file, and would not have to next time."""

    def take_in(self, earlier: "Sources") -> None:
        self.files, self.looks = earlier.files | self.files, earlier.looks | self.looks
        self.is_complete &= earlier.is_complete

    def forget(self, start: str) -> None:
        """Leaves out the paths that start so."""
        self.files = {path: one for path, one in self.files.items() if not path.startswith(start)}
        self.looks = {at: one for at, one in self.looks.items() if not at[0].startswith(start)}

    def seal(self, *, hashing: bool = True) -> bool:
        """Hashes the files, once the work is done. False if one has changed since it was opened."""
        try:
            for path, known in self.files.items():
                if not known.digest:
                    digest = digest_of(path, known.stamp[0]) if hashing else b""
                    if _content(path).stamp != known.stamp:
                        return False
                    self.files[path] = known._replace(digest=digest)
        except OSError:
            return False
        return self.is_complete

    def hold(self, may_grow: Callable[[str], bool] = lambda path: False) -> bool:
        """Whether everything is as it was, but for what has been appended where that may be."""
        try:
            for path, known in self.files.items():
                now, size = _content(path), known.stamp[0]
                if known.is_settled and now.stamp == known.stamp:
                    continue
                if not known.digest or (now.stamp[0] != size and not may_grow(path)):
                    return False
                if digest_of(path, size) != known.digest:
                    return False
                if now.stamp[0] == size and now.is_settled:
                    self.files[path], self.is_refreshed = now._replace(digest=known.digest), True
            return all(_look(*asked) == found for asked, found in self.looks.items())
        except OSError:
            return False


_current: ContextVar[Sources | None] = ContextVar("sources", default=None)


@contextmanager
def recording() -> Iterator[Sources]:
    """Notes what the work within reads. A recording around this one is told too."""
    outer, token = _current.get(), _current.set(sources := Sources())
    try:
        yield sources
    finally:
        _current.reset(token)
        if outer:
            outer.take_in(sources)


def depend_on(earlier: Sources) -> None:
    """For work that uses the result of earlier work."""
    if sources := _current.get():
        sources.take_in(earlier)


def will_read(path: Path | None) -> None:
    """Call it before opening a file. None stands for what cannot be read again."""
    if (sources := _current.get()) is None:
        return
    known = sources.files.get(str(path))
    try:
        if path is not None and (known is None or known.digest):
            now = _content(str(path))
            if known is None or known.stamp != now.stamp:
                sources.files[str(path)] = now
    except (OSError, ValueError):
        path = None
    sources.is_complete &= path is not None


def is_file(path: Path) -> bool:
    return bool(_asked(path, "is_file"))


def is_dir(path: Path) -> bool:
    return bool(_asked(path, "is_dir"))


def matching(folder: Path, pattern: str) -> list[Path]:
    """The paths below the folder that match, sorted."""
    found = _asked(folder, pattern)
    assert isinstance(found, list)
    return list(map(Path, found))


def _asked(path: Path, question: str) -> object:
    found = _look(str(path), question)
    if sources := _current.get():
        sources.is_complete &= sources.looks.setdefault((str(path), question), found) == found
    return found
