"""Keeps what was worked out from transcripts, for as long as the files that it rests on hold.

It is only a cache: whatever is wrong with it, the work is done again. Each entry is one file,
which is replaced whole, so any number of processes can share it.
"""

import io
import os
import pickle
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from xxhash import xxh3_128, xxh3_128_hexdigest

import stepcheck
from stepcheck._util import sources as reading
from stepcheck._util.folders import cache_folder, private_folder
from stepcheck._util.sources import Sources

MOST_BYTES = 512 << 20
KEPT_DAYS = 7
_DAY_S = 86_400
_BLOCK = 4_096
_TALLY = ".written"
"""Has a byte for each block written since the last pruning."""
_AUDITS_CODE = ("audit", "_language", "_terminal", "_util")
_SAFELY = sum(getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))
_Value = TypeVar("_Value")


class Entry(NamedTuple):
    value: Any
    sources: Sources


class Cache:
    """The user's cache. A key is any value whose `repr` says all that is not in a file."""

    def __init__(self) -> None:
        self.folder = cache_folder() / "audits"

    def load(
        self, key: object, may_grow: Callable[[str], bool] = lambda path: False
    ) -> Entry | None:
        """The entry, if its files are as they were. `may_grow` says which may be longer."""
        path = self._path(key)
        try:
            with open(os.open(path, os.O_RDONLY | _SAFELY), "rb", buffering=0) as file:  # noqa: PTH123
                if not _is_the_users_alone(status := os.fstat(file.fileno())):
                    return None
                seal, data = file.read(16), file.read()
            if seal != _seal(path, data):
                return None
            sources = pickle.load(stream := io.BytesIO(data))
            held = memoryview(data)[stream.tell() :]
            if not sources.hold(may_grow):
                return None
            entry = Entry(unpacked(held), sources)
        except Exception:  # unpickling can raise anything
            return None
        if sources.is_refreshed or status.st_mtime < time.time() - _DAY_S:
            sources.is_refreshed = False
            self.save_packed(key, held, sources)
        return entry

    def save(self, key: object, value: object, sources: Sources) -> None:
        """`sources` must be sealed."""
        self.save_packed(key, packed(value), sources)

    def save_packed(self, key: object, held: bytes | memoryview, sources: Sources) -> None:
        path, parts = self._path(key), (packed(sources), held)
        size = sum(map(len, parts))
        if not held or size > MOST_BYTES // 8:
            return
        draft = f"{path}.{os.urandom(4).hex()}"
        try:
            private_folder(self.folder)
            with open(_created(draft, os.O_EXCL), "wb") as file:
                file.writelines((_seal(path, *parts), *parts))
            os.replace(draft, path)  # noqa: PTH105
            self._count(size)
        except OSError:
            with suppress(OSError):  # on a full disk, each call would leave one more
                os.unlink(draft)  # noqa: PTH108

    def _path(self, key: object) -> str:
        return f"{self.folder}{os.sep}{xxh3_128_hexdigest(ascii(key).encode())}"

    def _count(self, size: int) -> None:
        """Prunes once a day, and whenever an eighth of the limit has been written."""
        tally = self.folder / _TALLY
        with open(_created(tally, os.O_APPEND), "ab", buffering=0) as file:
            status = os.fstat(file.fileno())
            file.write(bytes(size // _BLOCK + 1))
        is_new_day = status.st_mtime // _DAY_S < time.time() // _DAY_S
        if is_new_day or status.st_size * _BLOCK + size > MOST_BYTES // 8:
            tally.unlink()
            self._prune()

    def _prune(self) -> None:
        """Removes what is long unused, and then the least lately used until there is room."""
        found = []
        for path in self.folder.iterdir():
            with suppress(OSError):  # another process may be pruning too
                status = path.lstat()
                found.append((status.st_mtime, status.st_size + _BLOCK, path))
        room, oldest = MOST_BYTES * 3 // 4, time.time() - KEPT_DAYS * _DAY_S
        for used, size, path in sorted(found, reverse=True):
            if (room := room - size) < 0 or used < oldest:
                with suppress(OSError):
                    path.unlink()


def remembered(
    cache: Cache | None, key: object, work: Callable[[], _Value], scratch: str = "\0"
) -> _Value:
    """The work's result, from the cache if none of what it read has changed.

    The key itself must speak for the files whose paths start with `scratch`.
    """
    if cache is None:
        return work()
    key = ascii(key)  # the work may change a part of it
    if entry := cache.load(key):
        reading.depend_on(entry.sources)
        found: _Value = entry.value
        return found
    with reading.recording() as sources:
        found = work()
    sources.forget(scratch)
    if sources.seal():
        cache.save(key, found, sources)
    return found


def packed(value: object) -> bytes:
    """The value as it is now, for `save_packed`. Nothing if it cannot be stored."""
    try:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except RecursionError:
        return b""


def unpacked(held: bytes | memoryview) -> Any:
    """Only for what `packed` gave, and came out of an entry."""
    return pickle.loads(held)


def _created(path: str | Path, flags: int) -> int:
    return os.open(path, os.O_WRONLY | os.O_CREAT | _SAFELY | flags, 0o600)


def _seal(path: str, *parts: bytes | memoryview) -> bytes:
    seal = xxh3_128(_code() + path[-32:].encode())
    for part in parts:
        seal.update(part)
    return seal.digest()


def installed() -> list[tuple[str, int]]:
    """Changes when a package is added to the import path, or taken from it."""
    # Python puts one of these first, by how it was started, and neither holds packages.
    passed_over = "", str(Path.cwd()), str(Path(sys.executable).parent)
    found = []
    for folder in (one for one in sys.path if one not in passed_over):
        with suppress(OSError):
            found.append((folder, Path(folder).stat().st_mtime_ns))
    return found


@lru_cache(1)
def _code() -> bytes:
    """Changes with the audit's code, and with whatever is installed beside it.

    An entry holds that very code's objects and judgements, so no other may open it.
    """
    home = Path(stepcheck.__file__).parent
    stamps = [stamp for name in _AUDITS_CODE for stamp in _stamps(str(home / name))]
    facts = stepcheck.__version__, sys.version, installed(), sorted(stamps)
    return xxh3_128(ascii(facts).encode()).digest()


def _stamps(folder: str) -> Iterator[int]:
    with suppress(OSError), os.scandir(folder) as listing:
        for entry in listing:
            if not entry.is_dir():
                yield entry.stat().st_ctime_ns
            elif entry.name not in ("__pycache__", "assets", "stats"):
                yield from _stamps(entry.path)


def _is_the_users_alone(status: os.stat_result) -> bool:
    """Whoever can write a pickle can run code."""
    if not stat.S_ISREG(status.st_mode):
        return False
    return not hasattr(os, "getuid") or (
        status.st_uid == os.getuid() and not status.st_mode & 0o022
    )
