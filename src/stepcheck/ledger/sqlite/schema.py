"""The SQLite ledger's tables, and the way from each older format to today's."""

import shlex
from sqlite3 import Connection

from stepcheck.ledger.model import LedgerError, refuse_newer_format

APPLICATION_ID = int.from_bytes(b"stck")
_IS_OURS = """SELECT 1 FROM sqlite_master
    WHERE name = 'evidence_no_update' AND sql LIKE '%the ledger is append-only%'"""


def _refusing(action: str, table: str) -> str:
    return f"""CREATE TRIGGER {table}_no_{action.lower()} BEFORE {action} ON {table}
        BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END"""


# A ledger's format is the number of these that it has had. Add to the end, and change none.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE streams (
            number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL,
            length INTEGER NOT NULL, hash TEXT NOT NULL,
            created_ms INTEGER NOT NULL, updated_ms INTEGER NOT NULL,
            status TEXT NOT NULL, title TEXT NOT NULL, summary TEXT NOT NULL)""",
        "CREATE INDEX streams_by_kind ON streams (kind)",
        "CREATE INDEX streams_by_status ON streams (status)",
        "CREATE INDEX streams_by_kind_and_status ON streams (kind, status)",
        # `position` is (the stream's number << 32) + seq. So a stream's events lie together, as
        # they would WITHOUT ROWID, but whole rows stay out of the tree's inner pages.
        """CREATE TABLE events (
            position INTEGER PRIMARY KEY, stream TEXT NOT NULL, seq INTEGER NOT NULL,
            hash TEXT NOT NULL, body BLOB NOT NULL)""",
        "CREATE TABLE evidence (hash TEXT NOT NULL PRIMARY KEY, content BLOB NOT NULL)",
        """CREATE TABLE questions (
            number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, stream TEXT NOT NULL,
            asked_ms INTEGER NOT NULL, is_open INTEGER NOT NULL,
            text TEXT NOT NULL, details TEXT NOT NULL)""",
        "CREATE INDEX open_questions ON questions (asked_ms) WHERE is_open",
        "CREATE TABLE counters (prefix TEXT PRIMARY KEY, last INTEGER NOT NULL) WITHOUT ROWID",
        _refusing("UPDATE", "events"),
        _refusing("DELETE", "events"),
        _refusing("UPDATE", "evidence"),
        _refusing("DELETE", "evidence"),
        _refusing("DELETE", "streams"),
    ),
)


def format_of(connection: Connection, name: str) -> int:
    """The number of the ledger's format, or 0 for an empty database.

    It only reads, and refuses what this version must not write to.
    """
    owner, version, tables = connection.execute(
        """SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
        FROM pragma_application_id, pragma_user_version"""
    ).fetchone()
    if (owner, version, tables) == (0, 0, 0):
        return 0
    if (owner, version) == (0, 0) and connection.execute(_IS_OURS).fetchone():
        marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = 1"
        message = f"the ledger {name} has lost its format's number, as SQLite's `.dump` omits it"
        raise LedgerError(message, f"put it back with `sqlite3 {shlex.quote(name)} '{marks}'`")
    if owner != APPLICATION_ID or version < 1:
        message = f"{name} is a database, but not a stepcheck ledger"
        raise LedgerError(message, "give --ledger another path; this file was not changed")
    refuse_newer_format(name, version, len(MIGRATIONS))
    return int(version)


def migrate(connection: Connection, name: str) -> None:
    """Brings the tables up to date, inside the caller's write transaction.

    It reads the format again, as another process may have come first.
    """
    for statements in MIGRATIONS[format_of(connection, name) :]:
        for statement in statements:
            connection.execute(statement)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
