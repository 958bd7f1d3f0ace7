"""Codex rollouts of five generations, and the stream of `codex exec --json`."""

import json
import shlex
from functools import partial
from html import escape
from pathlib import Path

from writers import ROOT, Alien, Change, Injected, Plan, Refused, Run, Say, User, Writer

REJECTED = 'exec_command failed: CreateProcess { message: "Rejected(\\"rejected by user\\")" }'
MISSED = "apply_patch verification failed: Failed to find expected lines in {}"
SUCCESS = "Success. Updated the following files:\nM {}\n"


def lines(rows):
    return "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows).encode()


def patch(path="src/cart.py", old="x = 1", new="x = 2"):
    return f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n"


def chunk(output="", **ending):
    """What a command returns to a script."""
    return json.dumps({"chunk_id": "a1", "wall_time_seconds": 0.1, **ending, "output": output})


def headed(output="", code=0, session=None):
    state = f"running with session ID {session}" if session else f"exited with code {code}"
    return f"Chunk ID: a1\nWall time: 0.1 seconds\nProcess {state}\nOutput:\n{output}"


class Rollout:
    """Each method appends rows and returns the rollout."""

    def __init__(self, style="direct", thread="t1", cwd=ROOT, **facts):
        self.rows, self.style, self.second = [], style, 0
        began = {"id": thread, "timestamp": "2026-03-02T10:00:00.000Z", "instructions": None}
        if style == "bare":
            self.rows += [began, {"record_type": "state"}]
        else:
            mode = {"history_mode": "paginated"} if style == "paginated" else {}
            self.row("session_meta", began | {"cwd": cwd, "source": "cli"} | mode | facts)
            self.row("turn_context", {"cwd": cwd, "model": "a-model"})
        self.message("user", f"<environment_context>\n  <cwd>{cwd}</cwd>\n</environment_context>")

    def row(self, kind, payload):
        stamp = f"2026-03-02T10:00:{self.second:02}.000Z"
        if self.style != "bare":
            row = {"timestamp": stamp, "ordinal": len(self.rows), "type": kind, "payload": payload}
            self.rows.append(row)
        elif kind == "response_item":
            self.rows.append(payload)
        return self

    def at(self, second):
        self.second = second
        return self

    def item(self, kind, **fields):
        return self.row("response_item", {"type": kind, **fields})

    def event(self, kind, **fields):
        return self.row("event_msg", {"type": kind, **fields})

    def completed(self, kind, **fields):
        item = {"type": kind, "id": f"exec-{len(self.rows)}", **fields}
        return self.event("item_completed", item=item)

    def message(self, role, text, **more):
        kind = "output_text" if role == "assistant" else "input_text"
        return self.item("message", role=role, content=[{"type": kind, "text": text}], **more)

    def user(self, text="Fix the cart total."):
        self.message("user", text)
        if self.style == "paginated":
            return self.completed("UserMessage", content=[{"type": "text", "text": text}])
        return self.event("user_message", message=text)

    def say(self, text, **more):
        if self.style == "paginated":
            self.completed("AgentMessage", content=[{"type": "Text", "text": text}], **more)
        else:
            self.event("agent_message", message=text, **more)
        return self.message("assistant", text, **more)

    def use(self, name, given):
        self.last_call = f"call_{self.rows[0].get('payload', {}).get('id')}_{len(self.rows)}"
        is_custom = isinstance(given, str)
        self._kind = "custom_tool_call" if is_custom else "function_call"
        sent = {"input": given} if is_custom else {"arguments": json.dumps(given)}
        return self.item(self._kind, name=name, call_id=self.last_call, **sent)

    def result(self, output):
        return self.item(f"{self._kind}_output", call_id=self.last_call, output=output)

    def call(self, name, given, output):
        return self.use(name, given).result(output)

    def printed(self, *parts, error=None, state="completed"):
        header = f"Script {'failed' if error else state}\nWall time 0.1 seconds\nOutput:\n"
        parts = [header, *parts, *([f"Script error:\n{error}"] if error else [])]
        return self.result([{"type": "input_text", "text": part} for part in parts])

    def script(self, source, *parts, **ending):
        return self.use("exec", source).printed(*parts, **ending)

    def executed(self, command, output="", code=0, **more):
        return self.completed(
            "CommandExecution",
            command=["/bin/bash", "-lc", command],
            cwd=f"file://{ROOT}",
            status="failed" if code else "completed",
            aggregated_output=output,
            exit_code=code,
            **more,
        )

    @property
    def _scripted(self):
        return self.style in ("scripts", "paginated")

    def _ask(self, name, given):
        if self._scripted:
            return self.use("exec", f"text(await tools.{name}({json.dumps(given)}));")
        return self.use(name, given)

    def _ask_to_run(self, command):
        if self.style == "bare":
            return self.use("shell", {"command": ["bash", "-lc", command]})
        if self.style == "shell_command":
            return self.use("shell_command", {"command": command, "workdir": ROOT})
        return self._ask("exec_command", {"cmd": command})

    def _exited(self, output, code):
        if self.style == "bare":
            return self.result(json.dumps({"output": output, "metadata": {"exit_code": code}}))
        return self.result(f"Exit code: {code}\nWall time: 0.1 seconds\nOutput:\n{output}")

    def _error(self, error):
        return self.printed(error=error) if self._scripted else self.result(error)

    def run(self, command, output="", code=0):
        self._ask_to_run(command)
        if self.style == "paginated":
            self.executed(command, output, code)
        if self._scripted:
            return self.printed(chunk(output, exit_code=code))
        if self.style == "direct":
            self.event("exec_command_end", call_id=self.last_call, exit_code=code)
            return self.result(headed(output, code))
        return self._exited(output, code)

    def refused(self, command):
        is_early = self.style in ("bare", "shell_command")
        self._ask_to_run(command)
        return self._error("exec command rejected by user" if is_early else REJECTED)

    def change(self, path="src/cart.py", old="x = 1", new="x = 2", misses=False):
        if self.style == "bare":
            self.use("shell", {"command": ["apply_patch", patch(path, old, new)]})
        else:
            self._ask("apply_patch", patch(path, old, new))
        if misses:
            return self._error(MISSED.format(path))
        if self.style == "paginated":
            change = {"type": "update", "unified_diff": f"@@ -1 +1 @@\n-{old}\n+{new}\n"}
            self.completed("FileChange", changes={f"{ROOT}/{path}": change}, status="completed")
        return self.printed("{}") if self._scripted else self._exited(SUCCESS.format(path), 0)

    def plan(self, steps):
        self._ask("update_plan", {"plan": [{"step": s, "status": v} for s, v in steps.items()]})
        return self.printed("{}") if self._scripted else self.result("Plan updated")

    def save(self, path="rollout.jsonl"):
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(lines(self.rows))
        return path


def rollout(style, scenario):
    written = Rollout(style)
    for item in scenario:
        match item:
            case User(text):
                written.user(text)
            case Say(text):
                written.say(text)
            case Run():
                written.run(*item)
            case Refused(command):
                written.refused(command)
            case Change():
                written.change(*item)
            case Plan(steps):
                written.plan(steps)
            case Injected(text):
                written.message(
                    "user", f'<hook_prompt hook_run_id="1">{escape(text)}</hook_prompt>'
                )
            case Alien():
                written.item("hologram", depth=3)
    return lines(written.rows)


def stream(scenario):
    rows = [{"type": "thread.started", "thread_id": "t1"}]

    def add(kind, started=None, **fields):
        item = {"id": f"item_{len(rows)}", "type": kind, **fields}
        if started is not None:
            rows.append({"type": "item.started", "item": item | started})
        rows.append({"type": "item.completed", "item": item})

    def run(command, output, code, status):
        begun = {"aggregated_output": "", "exit_code": None, "status": "in_progress"}
        ended = {"aggregated_output": output, "exit_code": code, "status": status}
        add("command_execution", begun, command=shlex.join(["/bin/bash", "-lc", command]), **ended)

    for item in scenario:
        match item:
            case User():
                rows.append({"type": "turn.started"})
            case Say(text):
                add("agent_message", text=text)
            case Run(command, output, code):
                run(command, output, code, "failed" if code else "completed")
            case Refused(command):
                run(command, "", None, "declined")
            case Change(path, misses=misses):
                changes = [{"path": f"{ROOT}/{path}", "kind": "update"}]
                add("file_change", changes=changes, status="failed" if misses else "completed")
            case Plan(steps):
                todos = [{"text": s, "completed": v == "completed"} for s, v in steps.items()]
                listed = {"id": "item_0", "type": "todo_list", "items": todos}
                rows.append({"type": "item.updated", "item": listed})
            case Alien():
                add("hologram", depth=3)
    return lines([*rows, {"type": "turn.completed", "usage": {}}])


WRITERS = {
    **{
        f"codex {style}": Writer("codex", partial(rollout, style))
        for style in ("bare", "shell_command", "direct", "scripts", "paginated")
    },
    "codex-exec": Writer("codex-exec", stream),
}
