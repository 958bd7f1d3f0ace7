"""OpenCode's export, its database and its stream."""

import json
import sqlite3
from contextlib import closing

from writers import ROOT, Alien, Change, Injected, Plan, Refused, Run, Say, User, Writer

START = 1_790_000_000_000
SCHEMA = """
CREATE TABLE session (id TEXT PRIMARY KEY, parent_id TEXT, directory TEXT, revert TEXT,
    time_created INTEGER, time_updated INTEGER);
CREATE TABLE message (id TEXT PRIMARY KEY, session_id TEXT, time_created INTEGER, data TEXT);
CREATE TABLE part (id TEXT PRIMARY KEY, message_id TEXT, session_id TEXT, data TEXT);
"""


def tool(name, given, output="", error=None, **metadata):
    ending = {"status": "completed", "output": output, "metadata": metadata}
    state = {"input": given} | ({"status": "error", "error": error} if error else ending)
    return {"type": "tool", "tool": name, "callID": "call_0", "state": state}


def part_of(item):
    match item:
        case User(text) | Say(text):
            return {"type": "text", "text": text}
        case Injected(text):
            return {"type": "text", "text": text, "synthetic": True}
        case Run(command, output, code):
            return tool("bash", {"command": command}, output or "(no output)", exit=code)
        case Refused(command):
            error = "The user rejected permission to use this specific tool call."
            return tool("bash", {"command": command}, error=error)
        case Change(path, old, new, misses):
            given = {"filePath": f"{ROOT}/{path}", "oldString": old, "newString": new}
            error = "Could not find oldString in the file." if misses else None
            part = tool("edit", given, "Edit applied successfully.", error)
            return part if misses else part | {"state": part["state"] | {"title": path}}
        case Plan(steps):
            todos = [{"content": text, "status": status} for text, status in steps.items()]
            return tool("todowrite", {"todos": todos}, json.dumps(todos), todos=todos)
        case Alien():
            return {"type": "hologram", "depth": 3}
    return item


def messages(scenario, start=START):
    for number, item in enumerate(scenario):
        info = {"id": f"msg_{number:04}", "time": {"created": start + number * 1_000}}
        if isinstance(item, User | Injected):
            yield {"info": info | {"role": "user"}, "parts": [part_of(item)]}
            continue
        ends_turn = all(
            isinstance(next_one, User | Injected) for next_one in scenario[number + 1 :][:1]
        )
        finish = "stop" if isinstance(item, Say) and ends_turn else "tool-calls"
        info |= {"role": "assistant", "modelID": "m", "path": {"cwd": ROOT}, "finish": finish}
        parts = [{"type": "step-start"}, part_of(item), {"type": "step-finish", "reason": finish}]
        yield {"info": info, "parts": parts}


def export(scenario):
    info = {"id": "ses_1", "directory": ROOT, "time": {"created": START}}
    return {"info": info, "messages": list(messages(scenario))}


def store(database, session, scenario, parent=None, directory=ROOT, start=START):
    row = (session, parent, directory, start, start)
    database.execute("INSERT INTO session VALUES (?, ?, ?, NULL, ?, ?)", row)
    for message in messages(scenario, start):
        info = message["info"]
        name = f"{info.pop('id')}{session}"
        row = (name, session, info["time"]["created"], json.dumps(info))
        database.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row)
        for rank, part in enumerate(message["parts"]):
            row = (f"prt_{name}{rank}", name, session, json.dumps(part))
            database.execute("INSERT INTO part VALUES (?, ?, ?, ?)", row)
    database.commit()


def _database(scenario):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(SCHEMA)
        store(database, "ses_1", scenario)
        return database.serialize()


def _stream(scenario):
    lines = []
    for message in messages(scenario):
        for part in message["parts"] if message["info"]["role"] == "assistant" else ():
            kind = "tool_use" if part["type"] == "tool" else part["type"].replace("-", "_")
            row = {"type": kind, "timestamp": START, "sessionID": "ses_1", "part": part}
            lines.append(f"{json.dumps(row)}\n")
    return "".join(lines).encode()


WRITERS = {
    "opencode-export": Writer(
        "opencode", lambda scenario: json.dumps(export(scenario), indent=2).encode(), by_line=False
    ),
    "opencode-database": Writer("opencode", _database, by_line=False),
    "opencode-stream": Writer("opencode-stream", _stream),
}
