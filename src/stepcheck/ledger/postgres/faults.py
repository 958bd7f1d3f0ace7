"""Puts the faults of PostgreSQL and of the network into words that say what to do."""

import psycopg

from stepcheck.ledger.model import DamagedError, LedgerError, TransientError

_LOGIN = (
    "refused the login",
    "check the user and the password (in the URL, PGPASSWORD or ~/.pgpass), and pg_hba.conf",
)
_UNREACHED = (
    "cannot be reached",
    "start the server, or correct the host and port in --ledger or STEPCHECK_LEDGER",
)
_CROWDED = ("has no connection to spare", "raise the server's max_connections")
_SLOW = ("took too long", "look in pg_stat_activity for a transaction that was left open")
_TLS = ("cannot be reached over TLS", "check `sslmode` and `sslrootcert` in the URL")
_MISSPELT = ("cannot be opened", "correct that parameter in the URL")
_UNFIT = ("cannot take that value", "use valid UTF-8, short ids, and values below 500 MB")
# libpq gives no code for a failure to connect.
_BY_WORDS = {
    "too many": _CROWDED,  # before `role "` and `database "`, as each can have a limit of its own
    "password": _LOGIN,
    "authentication": _LOGIN,
    "pg_hba.conf": _LOGIN,
    'role "': _LOGIN,
    'database "': ("cannot be opened", "make the database with `createdb`, or correct its name"),
    "connection slots": _CROWDED,
    "certificate": _TLS,
    "support SSL": _TLS,
    ' value: "': _MISSPELT,
    "invalid port": _MISSPELT,
    "invalid integer": _MISSPELT,
}
_BY_CODE = {
    "22": _UNFIT,
    "23": ("refused a change", "run `stepcheck ledger verify`; nothing was written"),
    "25006": ("is read-only", "give the address of the primary server"),
    "42501": (
        "may not be used by this role",
        "grant it CREATE on the database, or membership of the role that owns schema `stepcheck`",
    ),
    "53100": ("cannot be written: the disk is full", "free some space on the server"),
    "54": _UNFIT,
    "55P03": _SLOW,
    "57014": _SLOW,
}
_DAMAGE = ("XX001", "XX002", "3F000", "42P01", "42703", "42883")


def is_passing(error: psycopg.Error) -> bool:
    """A lost connection, a server that is going down or coming up, or a deadlock."""
    if error.sqlstate is None:
        return isinstance(error, psycopg.OperationalError)
    return error.sqlstate.startswith(("08", "40", "57P"))


def explained(name: str, error: Exception) -> LedgerError:
    detail = " ".join(str(error).partition("\n")[0].split())
    code = getattr(error, "sqlstate", None) or ""
    if code in _DAMAGE:
        return DamagedError(f"the ledger {name}", detail)
    if not isinstance(error, psycopg.Error):
        cause, help = _UNFIT
    elif is_passing(error):
        cause, help = next((_BY_WORDS[word] for word in _BY_WORDS if word in detail), _UNREACHED)
    else:
        other = ("cannot be used", "check the URL, and the server's log")
        cause, help = _BY_CODE.get(code) or _BY_CODE.get(code[:2], other)
    kind = TransientError if (cause, help) in (_UNREACHED, _CROWDED, _SLOW) else LedgerError
    return kind(f"the ledger {name} {cause} ({detail})", help)
