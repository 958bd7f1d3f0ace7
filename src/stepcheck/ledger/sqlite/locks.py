"""A lock for each stream, all in one empty file: a stream's is a byte that its id's hash picks.

They are record locks, which belong to a process. Unlike `flock`, no child inherits one, and the
system can say who holds one. But a process never conflicts with itself, and loses them all when it
closes any descriptor of the file, so each file is opened once and its locks are listed here too.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path

from stepcheck.errors import cause_of
from stepcheck.ledger.model import BusyError, LedgerError, busy

# The system's lock on one byte of a file. `_holder_of_byte` gives None if nobody else holds it,
# else a process id, or 0 where that cannot be known.
if sys.platform == "win32":
    import msvcrt

    # Windows can test a lock only by taking it. So the holder takes the next byte too, and those
    # who ask try only that one.

    def _lock_byte(descriptor: int, offset: int) -> bool:
        if not _lock(descriptor, offset, msvcrt.LK_NBLCK):
            return False
        _lock(descriptor, offset + 1, msvcrt.LK_LOCK)
        return True

    def _unlock_byte(descriptor: int, offset: int) -> None:
        _lock(descriptor, offset + 1, msvcrt.LK_UNLCK)
        _lock(descriptor, offset, msvcrt.LK_UNLCK)

    def _holder_of_byte(descriptor: int, offset: int) -> int | None:
        if not _lock(descriptor, offset + 1, msvcrt.LK_NBLCK):
            return 0
        _lock(descriptor, offset + 1, msvcrt.LK_UNLCK)
        return None

    def _lock(descriptor: int, offset: int, mode: int) -> bool:
        os.lseek(descriptor, offset, os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, mode, 1)
        except PermissionError:
            return False
        return True

else:
    import fcntl
    import struct

    # `struct flock`, as Linux has it and as macOS and the BSDs do.
    _LAYOUT, _FIELDS = (
        ("hhqqi4x", ("type", "whence", "start", "length", "pid"))
        if sys.platform == "linux"
        else ("qqihh8x", ("start", "length", "pid", "type", "whence"))
    )

    def _lock_byte(descriptor: int, offset: int) -> bool:
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, offset)
        except (BlockingIOError, PermissionError):
            return False
        return True

    def _unlock_byte(descriptor: int, offset: int) -> None:
        fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, offset)

    def _holder_of_byte(descriptor: int, offset: int) -> int | None:
        ask = {"type": fcntl.F_WRLCK, "whence": os.SEEK_SET, "start": offset, "length": 1, "pid": 0}
        packed = struct.pack(_LAYOUT, *(ask[field] for field in _FIELDS))
        reply = fcntl.fcntl(descriptor, fcntl.F_GETLK, packed)
        found: dict[str, int] = dict(zip(_FIELDS, struct.unpack(_LAYOUT, reply), strict=True))
        return None if found["type"] == fcntl.F_UNLCK else max(found["pid"], 0)


class _File:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.held: set[int] = set()


_files: dict[tuple[int, int], _File] = {}
_turn = threading.Lock()
if sys.platform != "win32":
    os.register_at_fork(before=_turn.acquire, after_in_parent=_turn.release)
    os.register_at_fork(after_in_child=_files.clear)
    os.register_at_fork(after_in_child=_turn.release)


@contextmanager
def holding(path: Path, stream: str) -> Iterator[None]:
    offset = _offset(stream)
    with ExitStack() as cleanup:
        with _opened(path, os.O_RDWR | os.O_CREAT) as file:
            if offset in file.held:
                raise _busy(stream, os.getpid())
            if not _lock_byte(file.descriptor, offset):
                raise _busy(stream, _holder_of_byte(file.descriptor, offset))
            cleanup.callback(_release, file, offset)
            file.held.add(offset)
        yield


def is_held(path: Path, stream: str) -> bool:
    if not path.exists():
        return False
    offset = _offset(stream)
    with _opened(path, os.O_RDONLY) as file:
        return offset in file.held or _holder_of_byte(file.descriptor, offset) is not None


def _offset(stream: str) -> int:
    """Even, as Windows needs two bytes."""
    return int.from_bytes(sha256(stream.encode("utf-8", "replace")).digest()[:5]) * 2


@contextmanager
def _opened(path: Path, flags: int) -> Iterator[_File]:
    with _turn:
        try:
            file = _files.get(_identity(path.stat())) if path.exists() else None
            if file is None:
                file = _File(os.open(path, flags, 0o600))
                _files[_identity(os.fstat(file.descriptor))] = file
            yield file
        except OSError as error:
            help = "keep the ledger on a local disk, in a folder that you may write to"
            raise LedgerError(f"{path} cannot be locked: {cause_of(error)}", help) from None
        finally:
            _close_idle()


def _release(file: _File, offset: int) -> None:
    with _turn:
        _unlock_byte(file.descriptor, offset)
        file.held.discard(offset)
        _close_idle()


def _close_idle() -> None:
    for identity in [identity for identity, file in _files.items() if not file.held]:
        os.close(_files.pop(identity).descriptor)


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _busy(stream: str, pid: int | None) -> BusyError:
    return busy(stream, f"process {pid}" if pid else None)
