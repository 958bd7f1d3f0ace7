from functools import partial

from writers import ROOT, Alien, Change, Injected, Plan, Refused, Run, Say, User, Writer
from writers.claude_stream import lines

INIT = {"type": "system", "subtype": "init", "apiKeySource": "login", "cwd": ROOT}
INIT |= {"session_id": "s1", "model": "A Model", "permissionMode": "default"}


def message(role, *blocks):
    content = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
    return {"role": role, "message": {"content": content}}


def use(name, given):
    return message("assistant", "[REDACTED]", {"type": "tool_use", "name": name, "input": given})


def _todos(steps, spell=str):
    numbered = enumerate(steps.items(), 1)
    todos = [{"id": str(n), "content": text, "status": spell(s)} for n, (text, s) in numbered]
    return {"merge": False, "todos": todos}


def _row(item):
    match item:
        case User(text) | Injected(text):
            return message("user", f"<user_query>\n{text}\n</user_query>")
        case Say(text):
            return message("assistant", text)
        case Run(command) | Refused(command):
            return use("Shell", {"command": command})
        case Change(path, old, new):
            given = {"path": f"{ROOT}/{path}", "old_string": old, "new_string": new}
            return use("StrReplace", given)
        case Plan(steps):
            return use("TodoWrite", _todos(steps))
        case Alien():
            return {"type": "hologram", "depth": 3}


def spoken(role, text, **more):
    body = {"role": role, "content": [{"type": "text", "text": text}]}
    return {"type": role, "message": body, "session_id": "s1", **more}


def tool_call(name, args, result, call="call-0\nfc_0"):
    row = {"type": "tool_call", "call_id": call, "session_id": "s1", "timestamp_ms": 1772445600000}
    key = f"{name}ToolCall"
    return [
        row | {"subtype": "started", "tool_call": {"toolCallId": call, key: {"args": args}}},
        row | {"subtype": "completed", "tool_call": {key: {"args": args, "result": result}}},
    ]


def _streamed(item, call, in_deltas):
    match item:
        case User(text) | Injected(text):
            return [spoken("user", text)]
        case Say(text):
            pieces = (text[:6], text[6:]) if in_deltas else ()
            deltas = [spoken("assistant", piece, timestamp_ms=1772445600000) for piece in pieces]
            return [*deltas, spoken("assistant", text)]
        case Run(command, output, code):
            body = {"exitCode": code, "stdout": output, "stderr": ""}
            result = {"failure" if code else "success": body, "isBackground": False}
            return tool_call("shell", {"command": command, "workingDirectory": ""}, result, call)
        case Refused(command):
            return tool_call("shell", {"command": command}, {"rejected": {"reason": ""}}, call)
        case Change(path, old, new, misses):
            done = {"success": {"beforeFullFileContent": old, "afterFullFileContent": new}}
            result = {"error": {"modelVisibleError": "not found"}} if misses else done
            return tool_call("edit", {"path": f"{ROOT}/{path}", "streamContent": new}, result, call)
        case Plan(steps):
            given = _todos(steps, lambda status: f"TODO_STATUS_{status.upper()}")
            return tool_call("updateTodos", given, {"success": {"todos": given["todos"]}}, call)
        case Alien():
            return [_row(item)]


def _stream(scenario, in_deltas=False):
    rows = [row for n, item in enumerate(scenario) for row in _streamed(item, f"c{n}", in_deltas)]
    said = "".join(item.text for item in scenario if isinstance(item, Say))
    return lines([INIT, *rows, {"type": "result", "subtype": "success", "result": said}])


WRITERS = {
    "cursor": Writer("cursor", lambda scenario: lines(map(_row, scenario))),
    "cursor-stream": Writer("cursor-stream", _stream),
    "cursor-stream in deltas": Writer("cursor-stream", partial(_stream, in_deltas=True)),
}
