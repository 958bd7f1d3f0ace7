from pathlib import Path

from writers import ROOT, Alien, Change, Injected, Plan, Refused, Run, Say, User, Writer
from writers.codex import lines


class Log:
    """A session of Pi's. Each method appends entries below `leaf`, and returns the log."""

    def __init__(self, cwd=ROOT, **header):
        began = {"id": "s1", "timestamp": "2026-03-02T10:00:00.000Z", "cwd": cwd}
        self.rows = [{"type": "session", "version": 3, **began, **header}]
        self.leaf = None

    def entry(self, kind, **fields):
        name = f"e{len(self.rows)}"
        self.rows.append({"type": kind, "id": name, "parentId": self.leaf, **fields})
        self.leaf = name
        return self

    def message(self, role, **fields):
        return self.entry("message", message={"role": role, **fields})

    def user(self, text="Fix the cart total."):
        return self.message("user", content=[{"type": "text", "text": text}])

    def say(self, text, stop="stop"):
        content = [{"type": "text", "text": text}]
        return self.message("assistant", content=content, model="a-model", stopReason=stop)

    def use(self, name, given, stop="toolUse"):
        self.last_call = f"call_{len(self.rows)}"
        call = {"type": "toolCall", "id": self.last_call, "name": name, "arguments": given}
        return self.message("assistant", content=[call], stopReason=stop)

    def call(self, name, given, output="ok", error=False, **more):
        self.use(name, given)
        result = {"content": [{"type": "text", "text": output}], "isError": error, **more}
        return self.message("toolResult", toolCallId=self.last_call, toolName=name, **result)

    def run(self, command, output="", code=0):
        shown = f"{output}\n\nCommand exited with code {code}" if code else output or "(no output)"
        return self.call("bash", {"command": command}, shown, bool(code))

    def change(self, path="src/cart.py", old="x = 1", new="x = 2", misses=False):
        given = {"path": path, "edits": [{"oldText": old, "newText": new}]}
        return self.call("edit", given, "Could not find the text" if misses else "Replaced", misses)

    def save(self, path="session.jsonl"):
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(lines(self.rows))
        return path


def write(scenario):
    log = Log()
    for item in scenario:
        match item:
            case User(text):
                log.user(text)
            case Injected(text):
                log.entry("custom_message", customType="stepcheck", content=text)
            case Say(text):
                log.say(text)
            case Run():
                log.run(*item)
            case Refused(command):
                log.call("bash", {"command": command}, "Tool execution was blocked", True)
            case Change():
                log.change(*item)
            case Plan(steps):
                tasks = [{"content": text, "status": status} for text, status in steps.items()]
                log.call("todo", {"op": "init"}, details={"phases": [{"tasks": tasks}]})
            case Alien():
                log.entry("hologram", depth=3)
    return lines(log.rows)


WRITERS = {"pi": Writer("pi", write)}
