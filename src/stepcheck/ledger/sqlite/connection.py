"""One SQLite connection: opening, transactions, waiting for other writers, and its errors."""

import errno
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection
from typing import Any, NamedTuple, Self, TypeVar

from stepcheck.errors import cause_of
from stepcheck.ledger.model import DamagedError, LedgerError, TransientError
from stepcheck.ledger.sqlite import schema

T = TypeVar("T")

PATIENCE_SECONDS = 60.0
# SQLite's own wait is deaf to Ctrl-C, and polls ever more seldom, so it is kept short and repeated.
_BUSY_TIMEOUT_S = 0.05
_MOST_REOPENINGS = 200
_LOG_FAULTS = (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
_SETTINGS = (
    "synchronous = FULL",
    "fullfsync = ON",  # on macOS a plain fsync stops at the drive's cache
    "cell_size_check = ON",
    # Syncing a log that grows costs more than syncing one that is being overwritten.
    "wal_autocheckpoint = 256",
    "journal_size_limit = 4194304",
)
# Closing a file drops all the process's locks on it, so none may connect while one is being made.
_making = threading.Lock()


class _ChangedError(Exception):
    """What was read may be partly old and partly new."""


class _Stamp(NamedTuple):
    """Differs once anyone has begun to write to the file."""

    has_log: bool
    modified_ns: int
    size: int

    @classmethod
    def of(cls, path: Path) -> Self:
        has_log, status = Path(f"{path}-wal").exists(), path.stat()
        return cls(has_log, status.st_mtime_ns, status.st_size)


class Database:
    """A SQLite file that any thread may use, and that other processes may be writing to."""

    def __init__(self, path: Path | None, *, create: bool) -> None:
        """With no path, SQLite makes a temporary file that has no name."""
        self.name, self._path = str(path or "in the temporary folder"), path
        self._frozen_as: _Stamp | None = None
        self._turn = threading.Lock()
        self._syncs: bool | None = True
        self._is_visitor = self._has_read = False
        try:
            with _making:
                self.exists = path is None or _find(path, create=create)
            self._connection = self._open() if self.exists else _connect(":memory:")
        except (OSError, sqlite3.Error) as error:
            raise _ledger_error(self.name, error) from None
        try:
            self._prepare(create=create)
        except BaseException:
            self.close()
            raise

    def _open(self) -> Connection:
        """Even to read, SQLite makes `-wal` and `-shm`, unless it is told that nothing changes.

        In a read-only folder it could not. Beside a read-only file it would leave them read-only,
        and they would bar writing once the file no longer did.
        """
        if (path := self._path) is None:
            return _connect("")
        is_writable = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
        stamp = _Stamp.of(path)
        is_frozen = not is_writable and not stamp.has_log
        connection = _connect(f"{path.as_uri()}?mode={'ro&immutable=1' if is_frozen else 'rw'}")
        self._frozen_as = stamp if is_frozen else None
        self._is_visitor, self._has_read = not is_writable, False
        return connection

    def _read_whole(self, action: Callable[[Connection], T]) -> T:
        """Raises `_ChangedError`, and connects anew, if a read-only file's owner got in the way.

        A frozen file is read without locks, so what was read counts only if it has not changed.
        """
        try:
            result = action(self._connection)
        except sqlite3.Error as error:
            # The owner may have taken its log away, or not set it up yet, since we looked.
            is_early = self._is_visitor and not self._has_read and not self._frozen_as
            if not (self._has_thawed() or (is_early and _primary_code(error) in _LOG_FAULTS)):
                raise
            cause: sqlite3.Error | None = error
        else:
            if not self._has_thawed():
                self._has_read = True
                return result
            cause = None
        stale, self._connection = self._connection, self._open()
        stale.close()
        raise _ChangedError from cause

    def _has_thawed(self) -> bool:
        return bool(self._path and self._frozen_as and self._frozen_as != _Stamp.of(self._path))

    def _prepare(self, *, create: bool) -> None:
        version = self.use(lambda connection: schema.format_of(connection, self.name))
        if version == 0 and not create:
            self.close()
            self._connection, self.exists, self._frozen_as = _connect(":memory:"), False, None
        for setting in _SETTINGS:
            self.rows(f"PRAGMA {setting}")
        if create:
            self.rows("PRAGMA journal_mode = WAL")
        if version < len(schema.MIGRATIONS):
            self.write(lambda connection: schema.migrate(connection, self.name), sync=True)

    def use(self, action: Callable[[Connection], T]) -> T:
        """Runs `action` on the connection, again and again while another process is in the way."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        reopenings = 0
        while True:
            try:
                with self._turn:
                    return self._read_whole(action)
            except _ChangedError as change:
                if (reopenings := reopenings + 1) > _MOST_REOPENINGS:
                    if isinstance(change.__cause__, sqlite3.Error) and not self._frozen_as:
                        raise _ledger_error(self.name, change.__cause__) from None
                    message = f"the read-only ledger {self.name} changes faster than it can be read"
                    raise TransientError(message, "try again when it is quieter") from None
            except OSError as error:
                raise _ledger_error(self.name, error) from None
            except (sqlite3.Error, UnicodeError, OverflowError) as error:
                if _primary_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise _ledger_error(self.name, error) from None
            time.sleep(0.001)

    def rows(self, query: str, values: Sequence[object] = ()) -> list[Any]:
        return self.use(lambda connection: connection.execute(query, values).fetchall())

    def write(self, action: Callable[[Connection], T], *, sync: bool) -> T:
        def transaction(connection: Connection) -> T:
            if sync != self._syncs:
                self._syncs = None  # in case Ctrl-C falls between the next two lines
                connection.execute(f"PRAGMA synchronous = {'FULL' if sync else 'NORMAL'}")
                self._syncs = sync
            try:
                connection.execute("BEGIN IMMEDIATE")
                result = action(connection)
                connection.execute("COMMIT")
            except BaseException:
                connection.rollback()
                raise
            return result

        return self.use(transaction)

    def ends_mid_page(self) -> bool:
        """SQLite reads the rest as zeros, and its own check may not notice."""
        ((page_size,),) = self.rows("PRAGMA page_size")
        log = Path(f"{self.name}-wal")  # it may hold a page that is being copied to the file
        if not (self._path and self.exists) or self._path.stat().st_size % page_size == 0:
            return False
        return not log.exists() or log.stat().st_size == 0

    def close(self) -> None:
        with self._turn:
            self._connection.close()


def _find(path: Path, *, create: bool) -> bool:
    """SQLite gives `-wal` and `-shm` the mode of the file, so the file is made here."""
    if create and not path.exists():
        for folder in reversed([folder for folder in path.parents if not folder.exists()]):
            folder.mkdir(0o700, exist_ok=True)
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
    try:
        size = path.stat().st_size
    except FileNotFoundError:
        if create:
            raise
        return False
    if not path.is_file():
        what = "a folder" if path.is_dir() else "not a regular file"
        raise LedgerError(f"the ledger {path} is {what}", "name a file, such as ledger.sqlite")
    if size == 1:  # SQLite would take it for empty, and overwrite it
        raise LedgerError(f"the ledger {path} is not a SQLite file", "give --ledger another path")
    return True


def _connect(address: str) -> Connection:
    connection = sqlite3.connect(
        address, timeout=_BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False, uri=True
    )
    connection.text_factory = lambda data: data.decode("utf-8", "replace")
    return connection


_FULL = (
    "cannot be written: the disk is full",
    "free some space, then try again; what was recorded before is safe",
)
_READ_ONLY = (
    "is read-only",
    "make it, its folder and any `-wal` and `-shm` beside it writable, or give --ledger a copy",
)
_UNOPENED = (
    "cannot be opened",
    "check that you may read and write it and its folder, or give --ledger another path",
)
_REFUSED = ("refused a change", "run `stepcheck ledger verify`; nothing was written")
_BY_CODE = {
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_CANTOPEN: _UNOPENED,
    sqlite3.SQLITE_PERM: _UNOPENED,
    sqlite3.SQLITE_IOERR: (
        "cannot be read or written",
        "check the disk's free space, quota and health, then try again",
    ),
    sqlite3.SQLITE_NOTADB: (
        "is not a SQLite file, or its start is damaged",
        "give --ledger another path, or restore it; an export is for `stepcheck ledger import`",
    ),
    sqlite3.SQLITE_BUSY: (
        "is held by another program",
        "close whatever has a transaction open on it, such as a database browser, then try again",
    ),
    sqlite3.SQLITE_PROTOCOL: ("cannot be locked", "keep it on a local disk"),
    sqlite3.SQLITE_TOOBIG: ("cannot hold so large a value", "keep each value below 1 GB"),
    sqlite3.SQLITE_CONSTRAINT: _REFUSED,
}
_BY_ERRNO = {errno.ENOSPC: _FULL, errno.EDQUOT: _FULL, errno.EROFS: _READ_ONLY}


def _primary_code(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _ledger_error(name: str, error: Exception) -> LedgerError:
    """Turns a fault of SQLite or of the file system into an error that says what to do."""
    detail = str(error)
    if isinstance(error, OSError):
        cause, help = _BY_ERRNO.get(error.errno or 0, _UNOPENED)
        detail = cause_of(error)
    elif isinstance(error, UnicodeEncodeError | OverflowError):
        cause, help = "cannot take that value", "use valid UTF-8, and numbers below 2^63"
    elif isinstance(error, sqlite3.ProgrammingError):
        cause, help = "cannot be used", "open it again"
    elif known := _BY_CODE.get(_primary_code(error)):
        cause, help = known
    else:  # corrupt pages, or a table that is gone
        return DamagedError(f"the ledger {name}", detail)
    return LedgerError(f"the ledger {name} {cause} ({detail})", help)
