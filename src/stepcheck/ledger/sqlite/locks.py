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
from stepcheck.ledger.model import BusyError, LedgerError
from stepcheck.ledger.sqlite import byte_locks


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
            if not byte_locks.take(file.descriptor, offset):
                raise _busy(stream, byte_locks.holder(file.descriptor, offset))
            cleanup.callback(_release, file, offset)
            file.held.add(offset)
        yield


def is_held(path: Path, stream: str) -> bool:
    if not path.exists():
        return False
    offset = _offset(stream)
    with _opened(path, os.O_RDONLY) as file:
        return offset in file.held or byte_locks.holder(file.descriptor, offset) is not None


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
        byte_locks.release(file.descriptor, offset)
        file.held.discard(offset)
        _close_idle()


def _close_idle() -> None:
    for identity in [identity for identity, file in _files.items() if not file.held]:
        os.close(_files.pop(identity).descriptor)


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _busy(stream: str, pid: int | None) -> BusyError:
    holder = f"process {pid}" if pid else "another process"
    help = "wait for that process to finish, or stop it; the lock ends when it does"
    return BusyError(f"`{stream}` is in use by {holder}", help)
