"""One SQLite connection: opening it, transactions, and waiting for other writers."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection
from typing import Any, TypeVar

from stepcheck.ledger.model import LedgerError
from stepcheck.ledger.sqlite import schema
from stepcheck.ledger.sqlite.faults import explained, primary_code

T = TypeVar("T")

PATIENCE_SECONDS = 60.0
# SQLite's own wait is deaf to Ctrl-C, and polls ever more seldom, so it is kept short and repeated.
_TURN_SECONDS = 0.05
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


class Database:
    def __init__(self, path: Path, *, create: bool) -> None:
        self.name = str(path)
        self._turn = threading.Lock()
        self._syncs: bool | None = True
        try:
            with _making:
                self.exists = _find(path, create=create)
            self._connection = _connect(_address(path) if self.exists else ":memory:")
        except (OSError, sqlite3.Error) as error:
            raise explained(self.name, error) from None
        try:
            self._prepare(create=create)
        except BaseException:
            self.close()
            raise

    def _prepare(self, *, create: bool) -> None:
        version = self.use(lambda connection: schema.format_of(connection, self.name))
        if version == 0 and not create:
            self.close()
            self._connection, self.exists = _connect(":memory:"), False
        for setting in _SETTINGS:
            self.rows(f"PRAGMA {setting}")
        if create:
            self.rows("PRAGMA journal_mode = WAL")
        if version < len(schema.MIGRATIONS):
            self.write(lambda connection: schema.migrate(connection, self.name), sync=True)

    def use(self, action: Callable[[Connection], T]) -> T:
        """`action` is called again for as long as another process is in the way."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                with self._turn:
                    return action(self._connection)
            except (sqlite3.Error, UnicodeError, OverflowError) as error:
                if primary_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise explained(self.name, error) from None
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
        if not self.exists or Path(self.name).stat().st_size % page_size == 0:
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


def _address(path: Path) -> str:
    """Even to read, SQLite makes `-wal` and `-shm`, unless it is told that the file cannot change.

    In a read-only folder it could not. Beside a read-only file it would leave them read-only, and
    they would bar writing once the file no longer did.
    """
    is_writable = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    is_frozen = not is_writable and not Path(f"{path}-wal").exists()
    return f"{path.as_uri()}?mode={'ro&immutable=1' if is_frozen else 'rw'}"


def _connect(address: str) -> Connection:
    connection = sqlite3.connect(
        address, timeout=_TURN_SECONDS, isolation_level=None, check_same_thread=False, uri=True
    )
    connection.text_factory = lambda data: data.decode("utf-8", "replace")
    return connection
