from pathlib import Path

from writers import ROOT, Alien, Change, Injected, Plan, Refused, Run, Say, User, Writer
from writers.codex import lines


class Log:
    """Each method appends events and returns the log."""

    def __init__(self, cwd=ROOT):
        self.rows = []
        began = {"sessionId": "s1", "startTime": "2026-03-02T10:00:00.000Z"}
        self.event("session.start", **began, context={"cwd": cwd}, selectedModel="a-model")

    def event(self, name, **data):
        self.rows.append({"type": name, "data": data, "id": f"e{len(self.rows)}"})
        return self

    def user(self, text="Fix the cart total.", **more):
        return self.event("user.message", content=text, **more)

    def say(self, text, **more):
        return self.event("assistant.message", messageId=f"m{len(self.rows)}", content=text, **more)

    def use(self, name, given, **more):
        self.last_call = {"toolCallId": f"call_{len(self.rows)}", **more}
        self.say("", toolRequests=[{**self.last_call, "name": name, "arguments": given}], **more)
        return self.event("tool.execution_start", **self.last_call, toolName=name, arguments=given)

    def result(self, output="ok", error=None):
        failure = {"error": {"message": output, "code": error}}
        ending = failure if error else {"result": {"content": output}}
        self.event("tool.execution_complete", **self.last_call, success=not error, **ending)
        return self.event("assistant.turn_end")

    def call(self, name, given, output="ok", error=None, **more):
        return self.use(name, given, **more).result(output, error)

    def run(self, command, output="", code=0, **more):
        shown = f"{output}\n<shellId: 0 completed with exit code {code}>"
        return self.call("bash", {"command": command}, shown, **more)

    def change(self, path="src/cart.py", old="x = 1", new="x = 2", misses=False):
        given = {"path": f"{ROOT}/{path}", "old_str": old, "new_str": new}
        return self.call("edit", given, *(["No match found", "failure"] if misses else []))

    def sql(self, query, output="1 row(s) updated.", **more):
        return self.call("sql", {"description": "Todos", "query": query}, output, **more)

    def save(self, path="events.jsonl"):
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(lines(self.rows))
        return path


def _statements(steps, ids):
    for text, status in steps.items():
        if text not in ids:
            ids[text] = f"step-{len(ids)}"
            yield f"INSERT INTO todos (id, title) VALUES ('{ids[text]}', '{text}');"
        state = status.replace("completed", "done")
        yield f"UPDATE todos SET status = '{state}' WHERE id = '{ids[text]}';"


def write(scenario):
    log, ids = Log(), {}
    for item in scenario:
        match item:
            case User(text) | Injected(text):
                log.user(text)
            case Say(text):
                log.say(text)
            case Run():
                log.run(*item)
            case Refused(command):
                log.call("bash", {"command": command}, "The user rejected this call.", "denied")
            case Change():
                log.change(*item)
            case Plan(steps):
                log.sql("\n".join(_statements(steps, ids)))
            case Alien():
                log.event("hologram", depth=3)
    return lines(log.rows)


WRITERS = {"copilot-cli": Writer("copilot-cli", write)}
