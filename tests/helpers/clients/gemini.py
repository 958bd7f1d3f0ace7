"""Gemini CLI, and the Gemini API's protocol."""

import json
import re

from clients.driver import Call, Driver
from clients.script import Edit, Plan, Read, Shell

_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False},
}
_STATES = {"pending": "open", "in_progress": "in_progress", "completed": "closed"}


class Gemini(Driver):
    """With the task tracker, which a setting must switch on."""

    name, executable, route = "gemini", "gemini", ":streamGenerateContent"

    def prepare(self):
        self.write(".gemini/settings.json", json.dumps(_SETTINGS))
        self.variables |= {"GEMINI_API_KEY": "dummy", "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    def connect(self, url):
        return {"GOOGLE_GEMINI_BASE_URL": url}

    def arguments(self, prompt):
        # Naming a model spares the routing requests, and this one is offered `write_todos`.
        return ["-p", prompt, *"-o stream-json --approval-mode yolo -m gemini-2.5-pro".split()]

    def calls(self, step):
        match step:
            case Plan():
                yield from self._plan(step.steps)
            case Shell(command):
                yield "run_shell_command", {"command": command}
            case Read(path):
                yield "read_file", {"file_path": path}
            case Edit(path, old, new):
                change = {"instruction": "Change the line.", "old_string": old, "new_string": new}
                yield "replace", {"file_path": path, **change}

    def _plan(self, steps):
        """A task gets its id in the result, so it starts pending and changes in a later reply."""
        for text, status in steps:
            created = re.search(rf"Created task (\w+): {re.escape(text)}", json.dumps(self.request))
            if created:
                yield "tracker_update_task", {"id": created[1], "status": _STATES[status]}
            else:
                yield "tracker_create_task", {"title": text, "description": text, "type": "task"}

    def stream(self, parts):
        content = {"role": "model", "parts": [_part(part) for part in parts]}
        usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
        yield {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}


class GeminiTodos(Gemini):
    """With the plan tool that it has while the tracker is off."""

    def _plan(self, steps):
        todos = [{"description": text, "status": status} for text, status in steps]
        yield "write_todos", {"todos": todos}


def _part(part):
    if isinstance(part, Call):
        return {"functionCall": {"name": part.name, "args": part.given}}
    return {"text": part}
