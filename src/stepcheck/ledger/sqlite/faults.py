"""Puts the faults of SQLite and of the file system into words that say what to do."""

import errno
import sqlite3

from stepcheck.errors import cause_of
from stepcheck.ledger.model import DamagedError, LedgerError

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


def primary_code(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def explained(name: str, error: Exception) -> LedgerError:
    detail = str(error)
    if isinstance(error, OSError):
        cause, help = _BY_ERRNO.get(error.errno or 0, _UNOPENED)
        detail = cause_of(error)
    elif isinstance(error, UnicodeEncodeError | OverflowError):
        cause, help = "cannot take that value", "use valid UTF-8, and numbers below 2^63"
    elif isinstance(error, sqlite3.ProgrammingError):
        cause, help = "cannot be used", "open it again"
    elif known := _BY_CODE.get(primary_code(error)):
        cause, help = known
    else:  # corrupt pages, or a table that is gone
        return DamagedError(f"the ledger {name}", detail)
    return LedgerError(f"the ledger {name} {cause} ({detail})", help)
