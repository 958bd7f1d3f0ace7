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
SCHEMA_2 = """
CREATE TABLE session_v2 (id TEXT PRIMARY KEY, parent_id TEXT, directory TEXT, revert TEXT,
    time_created INTEGER, time_updated INTEGER);
CREATE TABLE session_message (id TEXT PRIMARY KEY, session_id TEXT, type TEXT, seq INTEGER,
    time_created INTEGER, data TEXT);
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


def _content_2(part):
    if part["type"] != "tool":
        return part
    state = part["state"]
    given = {key.replace("filePath", "path"): value for key, value in state["input"].items()}
    if "error" in state:
        ending = {"error": {"type": "tool.execution", "message": state["error"]}}
    else:
        code = state["metadata"].get("exit")
        texts = [state["output"], *([f"Exited with code {code}"] if code else [])]
        ending = {"content": [{"type": "text", "text": text} for text in texts]}
        ending["metadata"] = state["metadata"]
    name, state = part["tool"].replace("bash", "shell"), {"status": state["status"], "input": given}
    return {"type": "tool", "id": "call_0", "name": name, "state": state | ending}


def messages_2(scenario, start=START):
    for message in messages(scenario, start):
        info, parts = message["info"], message["parts"]
        common = {"id": info["id"], "time": info["time"]}
        if info["role"] == "user":
            kind = "synthetic" if parts[0].get("synthetic") else "user"
            yield common | {"type": kind, "text": parts[0]["text"]}
        else:
            said = {"content": [_content_2(parts[1])], "finish": info["finish"]}
            yield common | {"type": "assistant", "model": {"id": "m"}, **said}


def export_2(scenario):
    info = {"id": "ses_1", "location": {"directory": ROOT}, "time": {"created": START}}
    return {"info": info, "messages": list(messages_2(scenario))}


def store_2(database, session, scenario, start=START):
    row = (session, ROOT, start, start)
    database.execute("INSERT INTO session_v2 VALUES (?, NULL, ?, NULL, ?, ?)", row)
    for rank, message in enumerate(messages_2(scenario, start)):
        name, kind = f"{message.pop('id')}{session}", message.pop("type")
        row = (name, session, kind, rank, message["time"]["created"], json.dumps(message))
        database.execute("INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?)", row)
    database.commit()


def _database(scenario, schema=SCHEMA, store=store):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(schema)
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
    "opencode-2-export": Writer(
        "opencode", lambda scenario: json.dumps(export_2(scenario)).encode(), by_line=False
    ),
    "opencode-2-database": Writer(
        "opencode", lambda scenario: _database(scenario, SCHEMA_2, store_2), by_line=False
    ),
    "opencode-stream": Writer("opencode-stream", _stream),
}
