"""OpenCode, and the OpenAI Chat Completions protocol."""

import json
import re
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from clients.driver import Call, Driver
from clients.script import Delegate, Edit, Plan, Read, Shell

_QUIET = 2  # seconds
_PATIENCE = 60


class OpenCodeRun(Driver):
    """Plain `opencode run`, which exits before a plug-in can start another turn."""

    name, executable, route = "opencode", "opencode", "/v1/chat/completions"

    def prepare(self):
        for feature in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS"):
            self.variables[f"OPENCODE_DISABLE_{feature}"] = "1"
        self.variables["npm_config_offline"] = "true"

    def connect(self, url):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
            "models": {"model": {"tool_call": True}},
        }
        settings = {"model": "scripted/model", "provider": {"scripted": provider}}
        return {"OPENCODE_CONFIG_CONTENT": json.dumps(settings)}

    def arguments(self, prompt):
        return ["run", "--format", "json", prompt]

    def calls(self, step):
        match step:
            case Plan():
                todos = [{"content": t, "status": s, "priority": "high"} for t, s in step.steps]
                yield "todowrite", {"todos": todos}
            case Shell(command):
                yield "bash", {"command": command, "description": "Run it"}
            case Read(path):
                yield "read", {"filePath": str(self.project / path)}
            case Edit(path, old, new):
                change = {"oldString": old, "newString": new}
                yield "edit", {"filePath": str(self.project / path), **change}
            case Delegate(script):
                task = {"description": "Help", "prompt": script.prompt, "subagent_type": "general"}
                yield "task", task

    def stream(self, parts):
        for index, part in enumerate(parts):
            if isinstance(part, Call):
                function = {"name": part.name, "arguments": json.dumps(part.given)}
                call = {"index": index, "id": part.id, "type": "function", "function": function}
                delta = {"tool_calls": [call]}
            else:
                delta = {"content": part}
            yield {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
        reason = "tool_calls" if isinstance(parts[-1], Call) else "stop"
        yield {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}


class OpenCode(OpenCodeRun):
    """Attached to a server, which outlives the turn as the terminal interface does."""

    def converse(self, prompt, model):
        serve = [self.program, "serve", "--hostname", "127.0.0.1", "--port", "0"]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(serve, cwd=self.project, **pipes) as server:
            try:
                addresses = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stdout)
                self.flags += ["--attach", next(filter(None, addresses))[0]]
                process = super().converse(prompt, model)
                model.finished.wait(_PATIENCE)
                _wait_until_quiet(server.pid)
                return process
            finally:
                server.kill()


@dataclass
class Tool:
    """A call of a tool that only OpenCode 2 has."""

    name: str
    given: dict


class OpenCode2(OpenCodeRun):
    """Plain `opencode run` of version 2, whose agent works in a service that outlives it."""

    row = "opencode2"

    def calls(self, step):
        match step:
            case Shell(command):
                yield "shell", {"command": command}
            case Read(path):
                yield "read", {"path": path}
            case Edit(path, old, new):
                yield "edit", {"path": path, "oldString": old, "newString": new}
            case Delegate(script):
                task = {"agent": "general", "description": "Help", "prompt": script.prompt}
                yield "subagent", task
            case Tool(name, given):
                yield name, given

    def converse(self, prompt, model):
        process = super().converse(prompt, model)
        model.finished.wait(_PATIENCE)
        service = json.loads((self.home / ".local/state/opencode/service.json").read_text())
        _wait_until_quiet(service["pid"])
        return process


def _wait_until_quiet(server):
    """No event says that a plug-in decided against a new turn, but its processes end."""
    began = last_busy = time.monotonic()
    while time.monotonic() < min(last_busy + _QUIET, began + _PATIENCE):
        time.sleep(0.05)
        if server in _parents():
            last_busy = time.monotonic()


def _parents():
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            yield int((process / "stat").read_bytes().rpartition(b")")[2].split()[1])
