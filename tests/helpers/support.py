"""Writes small Claude Code transcripts, and runs the command line on them."""

import contextlib
import io
import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from stepcheck.cli import main

ROOT = "/home/dev/app"
REPOSITORY = Path(__file__).parents[2]
REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected."
GREEN = "............\n12 passed in 0.31s"
RED = "FAILED tests/test_cart.py::test_total - assert 2 == 3\n1 failed, 11 passed in 0.31s"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def cli(*words):
    """The command line, in this process."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([str(word) for word in words])
    return Outcome(status, out.getvalue(), err.getvalue())


def audit_bytes(data):
    """`audit --json` of a file `t` that holds them."""
    Path("t").write_bytes(data)
    return cli("audit", "--json", "t")


def statuses(transcript):
    return [claim["status"] for claim in transcript["claims"]]


def process(*words, stdin=b"", **options):
    """The command line, in a process of its own."""
    command = [sys.executable, "-m", "stepcheck", *map(str, words)]
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=120, **options)
    return Outcome(done.returncode, done.stdout.decode(), done.stderr.decode())


class Session:
    """Each method appends records and returns the session. A call takes two lines."""

    def __init__(self, prompt="Fix the cart total.", cwd=ROOT):
        self.rows, self.cwd, self._calls = [], cwd, 0
        if prompt:
            self.user(prompt)

    def row(self, kind, content, message_id=None, **more):
        number = len(self.rows) + 1
        message = {"role": kind, "content": content}
        if kind == "assistant":
            message |= {"id": message_id or f"msg_{number}", "model": "a-model"}
        self.rows.append(
            {
                "type": kind,
                "uuid": f"u{number}",
                "parentUuid": self.rows[-1].get("uuid") if self.rows else None,
                "sessionId": "s1",
                "cwd": self.cwd,
                "timestamp": f"2026-03-02T10:{number // 60 % 60:02}:{number % 60:02}.000Z",
                "message": message,
                **more,
            }
        )
        return self

    def user(self, text, **more):
        return self.row("user", text, **more)

    def say(self, text, **more):
        return self.row("assistant", [{"type": "text", "text": text}], **more)

    def use(self, name, given, call=None, **more):
        """A call without its result. Calls that share a `message_id` are one batch."""
        self._calls += 1
        self.last_call = call or f"toolu_{self._calls}"
        block = {"type": "tool_use", "id": self.last_call, "name": name, "input": given}
        return self.row("assistant", [block], **more)

    def result(self, output, call=None, error=False, details=None, **more):
        block = {"type": "tool_result", "tool_use_id": call or self.last_call, "content": output}
        more |= {} if details is None else {"toolUseResult": details}
        return self.row("user", [block | {"is_error": error}], **more)

    def call(self, name, given, output="ok", **more):
        return self.use(name, given).result(output, **more)

    def bash(self, command, output="", code=0):
        output = f"Exit code {code}\n{output}" if code else output
        return self.call("Bash", {"command": command}, output, error=bool(code))

    def refused(self, name, given):
        return self.call(name, given, REFUSAL, error=True)

    def read(self, path, content="x = 1"):
        return self.call("Read", {"file_path": self._at(path)}, content)

    def edit(self, path="src/cart.py", old="x = 1", new="x = 2", before=None, error=False):
        given = {"file_path": self._at(path), "old_string": old, "new_string": new}
        missed = "<tool_use_error>String to replace not found in file.</tool_use_error>"
        details = {"originalFile": before} if before else None
        return self.call(
            "Edit", given, missed if error else "updated", error=error, details=details
        )

    def write(self, path, content, before=None):
        details = {"type": "update", "originalFile": before} if before else {"type": "create"}
        given = {"file_path": self._at(path), "content": content}
        return self.call("Write", given, "written", details=details)

    def todos(self, *steps):
        """Each step opens with its state: `- ` pending, `> ` in progress or `x ` done."""
        states = {"-": "pending", ">": "in_progress", "x": "completed"}
        todos = [{"content": step[2:], "status": states[step[0]]} for step in steps]
        return self.call("TodoWrite", {"todos": todos})

    def _at(self, path):
        return path if path.startswith("/") else f"{self.cwd}/{path}"

    def text(self):
        return "".join(json.dumps(row) + "\n" for row in self.rows)

    def save(self, path="session.jsonl"):
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.text(), encoding="utf-8")
        return path

    def audit(self):
        """The transcript's entry in the JSON report."""
        (transcript,) = cli("audit", "--json", self.save()).json["transcripts"]
        return transcript

    def claims(self):
        """As `kind status`, in order."""
        return [f"{claim['kind']} {claim['status']}" for claim in self.audit()["claims"]]

    def ticks(self):
        """Each tick's code if it is flagged, else its reason if it has one, else its finding."""
        steps = self.audit()["steps"]
        return [step.get("code") or step.get("reason") or step["finding"] for step in steps]


def in_background(command="pytest"):
    started = (
        "Command running in background with ID: b1. Output is being written to: /tmp/b1.output"
    )
    return Session().call("Bash", {"command": command}, started)


def notification(task, summary, status="completed"):
    return (
        f"<task-notification>\n<task-id>{task}</task-id>\n<status>{status}</status>\n"
        f"<summary>{summary}</summary>\n</task-notification>"
    )
