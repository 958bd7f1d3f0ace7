"""A queue of jobs in a SQLite file, as a provider for flows."""

import sqlite3
from contextlib import closing
from typing import Any

from stepcheck.provider import Action, Call, Outcome, Plugin, Probe, failed, seen, succeeded

TABLE = "CREATE TABLE IF NOT EXISTS jobs (id INTEGER PRIMARY KEY, key TEXT UNIQUE, job TEXT)"
PATIENCE = 1.0  # seconds to wait for a lock; short, so that a stop is soon obeyed


class Queue:
    """It opens a connection for each call, since parallel rounds call it from several threads."""

    def perform(self, call: Call) -> Outcome:
        try:
            return push(call) if call.action == "queue.push" else has(call)
        except sqlite3.Error as error:
            # The transaction was rolled back, so nothing has changed.
            return failed(f"cannot use {call.args['file']}: {error}", retryable=True, sent=False)

    def close(self) -> None:
        pass


def push(call: Call) -> Outcome:
    path, key = call.folder / call.args["file"], call.idempotency_key
    with closing(sqlite3.connect(path, timeout=PATIENCE)) as database, database:
        database.execute(TABLE)
        # The key is the same for every try of a step, so a repeat adds nothing.
        insert = "INSERT OR IGNORE INTO jobs (key, job) VALUES (?, ?)"
        database.execute(insert, (key, call.args["job"]))
        (number,) = database.execute("SELECT id FROM jobs WHERE key = ?", (key,)).fetchone()
    return succeeded({"id": number})


def has(call: Call) -> Outcome:
    name, job = call.args["file"], call.args["job"]
    path = call.folder / name
    if not path.exists():
        return seen(False, f"{name} does not exist")
    with closing(
        sqlite3.connect(f"{path.as_uri()}?mode=ro", timeout=PATIENCE, uri=True)
    ) as database:
        (count,) = database.execute("SELECT count(*) FROM jobs WHERE job = ?", (job,)).fetchone()
    return seen(count > 0, f"{name} has {count} of that job")


def record(**types: str) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {name: {"type": kind} for name, kind in types.items()},
        "required": list(types),
        "additionalProperties": False,
    }


JOB = record(file="string", job="string")
PLUGIN = Plugin(
    version="1",
    offers=(
        Action(name="queue.push", arguments=JOB, output=record(id="integer")),
        Probe(name="queue.has", arguments=JOB),
    ),
    start=Queue,
)
