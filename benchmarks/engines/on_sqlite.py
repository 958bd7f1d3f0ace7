"""The floor: an intent and a result committed for each call, and nothing else.

python on_sqlite.py DATABASE STEPS FULL|NORMAL, the last being how results are synced
"""

import sqlite3
import sys

from actions import act

database, steps, results = sys.argv[1], int(sys.argv[2]), sys.argv[3]
connection = sqlite3.connect(database, isolation_level=None)
connection.execute("PRAGMA journal_mode = WAL")
connection.execute("PRAGMA synchronous = FULL")
connection.execute("CREATE TABLE events (step INTEGER, kind TEXT)")


def commit(index: int, kind: str, sync: str) -> None:
    if results != "FULL":
        connection.execute(f"PRAGMA synchronous = {sync}")
    connection.execute("INSERT INTO events VALUES (?, ?)", (index, kind))


for index in range(steps):
    commit(index, "intent", "FULL")
    act(index, steps - 1)
    commit(index, "result", results)
connection.close()
