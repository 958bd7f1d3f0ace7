"""Gemini CLI's two stores and its stream, and Qwen Code, which has the same tools."""

import json
from hashlib import sha256
from typing import NamedTuple

from writers import ROOT, Alien, Change, Injected, Plan, Refused, Run, Say, User, Writer

TIME = "2026-12-01T10:00:00.000Z"
ALIEN = {"type": "hologram", "depth": 3}
SESSION = "5e551011-aaaa-bbbb-cccc-dddddddddddd"


class Tool(NamedTuple):
    name: str
    args: dict
    said: str = ""
    status: str = "success"
    shown: str = ""
    agent: str | None = None

    def response(self, call):
        key = "output" if self.status == "success" else "error"
        return {"functionResponse": {"id": call, "name": self.name, "response": {key: self.said}}}


def as_lines(rows):
    return "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows).encode()


def new_shell(command, output, code):
    report = f"Output: {output or '(empty)'}" + (f"\nExit Code: {code}" if code else "")
    return f"<untrusted_context>\n{report}\nProcess Group PGID: 7\n</untrusted_context>"


def old_shell(command, output, code):
    return (
        f"Command: {command}\nDirectory: (root)\nOutput: {output or '(empty)'}\nError: (none)\n"
        f"Exit Code: {code}\nSignal: (none)\nBackground PIDs: (none)\nProcess Group PGID: 7"
    )


def tool_of(item, shell=new_shell):
    match item:
        case Tool():
            return item
        case Run(command, output, code):
            shown = output or (f"Command exited with code: {code}" if code else "")
            return Tool("run_shell_command", {"command": command}, shell(*item), shown=shown)
        case Refused(command):
            said = "[Operation Cancelled] Reason: User denied execution."
            return Tool("run_shell_command", {"command": command}, said, "cancelled")
        case Change(path, old, new, misses):
            args = {"file_path": f"{ROOT}/{path}", "old_string": old, "new_string": new}
            if misses:
                return Tool("replace", args, "Failed to edit, 0 occurrences found", "error")
            return Tool("replace", args, f"Successfully modified file: {ROOT}/{path}")
        case Plan(steps):
            todos = [{"description": text, "status": status} for text, status in steps.items()]
            return Tool("write_todos", {"todos": todos}, "Successfully updated the todo list.")


def header(session=SESSION, root=ROOT):
    project = sha256(root.encode()).hexdigest()
    return {"sessionId": session, "projectHash": project, "startTime": TIME, "lastUpdated": TIME}


def messages(scenario, shell=new_shell):
    for number, item in enumerate(scenario):
        message = {"id": f"m{number}", "timestamp": f"{TIME[:19]}.{number % 1_000:03}Z"}
        reply = message | {"type": "gemini", "content": "", "model": "gemini-2.5-pro"}
        if isinstance(item, User | Injected):
            yield message | {"type": "user", "content": [{"text": item.text}]}
        elif isinstance(item, Say):
            yield reply | {"content": item.text}
        elif isinstance(item, Alien):
            yield message | ALIEN
        elif isinstance(item, dict):
            yield item
        else:
            tool, name = tool_of(item, shell), f"c{number}"
            call = {"id": name, "name": tool.name, "args": tool.args, "status": tool.status}
            call |= {"result": [tool.response(name)], "resultDisplay": tool.shown}
            yield reply | {"toolCalls": [call | ({"agentId": tool.agent} if tool.agent else {})]}


def log(scenario, **own):
    rows = [header(**own)]
    for message in messages(scenario):
        for call in message.get("toolCalls", ()):
            asked = {key: call[key] for key in ("id", "name", "args")} | {"status": "scheduled"}
            rows.append({key: value for key, value in message.items() if key != "toolCalls"})
            rows.append(message | {"toolCalls": [asked]})
        rows.append(message)
        for call in message.get("toolCalls", ()):
            rows.append({"id": f"r{call['id']}", "type": "user", "content": call["result"]})
        rows.append({"$set": {"lastUpdated": TIME}})
    return as_lines(rows)


def document(scenario):
    whole = header() | {"messages": list(messages(scenario, old_shell))}
    return json.dumps(whole, indent=2, ensure_ascii=False).encode()


def stream(scenario):
    rows = [{"type": "init", "timestamp": TIME, "session_id": SESSION, "model": "gemini-2.5-pro"}]
    for number, item in enumerate(scenario):
        match item:
            case User(text):
                rows.append({"type": "message", "role": "user", "content": text})
            case Say(text):
                piece = {"type": "message", "role": "assistant", "delta": True}
                rows += [piece | {"content": part} for part in (text[:6], text[6:])]
            case Injected(text):
                rows.append({"type": "error", "message": f"Agent execution blocked: {text}"})
            case Alien():
                rows.append(ALIEN)
            case _:
                tool, call = tool_of(item), {"tool_id": f"c{number}"}
                use = {"type": "tool_use", "tool_name": tool.name, "parameters": tool.args}
                result = {"type": "tool_result", "status": "success", "output": tool.shown}
                if tool.status != "success":
                    why = (
                        tool.said if tool.status == "error" else "Tool execution denied by policy."
                    )
                    result |= {"status": "error", "output": why, "error": {"message": why}}
                rows += [use | call, result | call]
    return as_lines(rows)


def qwen_rows(scenario, cwd=ROOT):
    rows = []

    def add(kind, *parts, **more):
        links = {"uuid": f"u{len(rows)}", "parentUuid": f"u{len(rows) - 1}" if rows else None}
        message = {"role": "model" if kind == "assistant" else "user", "parts": list(parts)}
        facts = {"sessionId": SESSION, "timestamp": TIME, "type": kind, "cwd": cwd}
        rows.append(links | facts | {"message": message} | more)

    for item in scenario:
        if isinstance(item, User | Injected):
            add("user", {"text": item.text})
        elif isinstance(item, Say):
            thought = {"text": "The build passes.", "thought": True}
            add("assistant", thought, {"text": item.text}, model="qwen3-coder-plus")
        elif isinstance(item, Alien):
            add("hologram")
        else:
            tool = _in_qwen(item, tool_of(item, old_shell))
            add("assistant", {"functionCall": {"id": "c0", "name": tool.name, "args": tool.args}})
            outcome = {"callId": "c0", "status": tool.status, "resultDisplay": tool.shown}
            add("tool_result", tool.response("c0"), toolCallResult=outcome)
    return rows


def _in_qwen(item, tool):
    match item:
        case Refused():
            return tool._replace(said="[Operation Cancelled] Reason: User did not allow tool call")
        case Change():
            return tool._replace(name="edit")
        case Plan(steps):
            todos = [{"id": text[:1], "content": text, "status": s} for text, s in steps.items()]
            return Tool("todo_write", {"todos": todos}, "Todos have been modified successfully.")
    return tool


WRITERS = {
    "gemini-log": Writer("gemini-cli", log),
    "gemini-document": Writer("gemini-cli", document, by_line=False),
    "gemini-stream": Writer("gemini-stream", stream),
    "qwen-code": Writer("qwen-code", lambda scenario: as_lines(qwen_rows(scenario))),
}
