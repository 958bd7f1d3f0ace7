"""GitHub Copilot CLI, offline, with a provider of its user's own."""

import json

from clients.driver import Driver
from clients.opencode import OpenCodeRun
from clients.script import Delegate, Edit, Plan, Read, Shell

_STATES = {"completed": "done"}


class Copilot(Driver):
    name, executable, route = "copilot", "copilot", "/v1/chat/completions"
    stream = OpenCodeRun.stream

    def prepare(self):
        self.variables |= {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}
        self.write(".copilot/config.json", json.dumps({"trustedFolders": [str(self.project)]}))

    def connect(self, url):
        return {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_MODEL": "scripted"}

    def arguments(self, prompt):
        return ["-p", prompt, "--allow-all", "--output-format", "json"]

    def calls(self, step):
        match step:
            case Plan():
                for rank, (text, status) in enumerate(step.steps):
                    query = (
                        f"INSERT INTO todos (id, title) VALUES ('t{rank}', '{text}')"
                        if status == "pending"
                        else f"UPDATE todos SET status = '{_STATES.get(status, status)}' "
                        f"WHERE id = 't{rank}'"
                    )
                    yield "sql", {"description": "Plan", "query": query}
            case Shell(command):
                yield "bash", {"command": command, "description": "Run it"}
            case Read(path):
                yield "view", {"path": str(self.project / path)}
            case Edit(path, old, new):
                yield "edit", {"path": str(self.project / path), "old_str": old, "new_str": new}
            case Delegate(script):
                task = {"name": "help", "description": "Help", "agent_type": "general-purpose"}
                yield "task", {**task, "prompt": script.prompt, "mode": "sync"}
