"""Pi and its fork Oh My Pi, over the OpenAI Chat Completions protocol."""

import json
import os
import re

from clients.driver import Driver
from clients.opencode import OpenCodeRun
from clients.script import Edit, Plan, Read, Shell


class Pi(Driver):
    """It has no plan tool and no subagents."""

    name, executable, route = "pi", "pi", "/v1/chat/completions"
    models = ".pi/agent/models.json"
    stream = OpenCodeRun.stream

    def environment(self):
        """Its own Node.js or Bun lies beside it."""
        given = super().environment()
        return given | {"PATH": f"{self.program.parent}{os.pathsep}{given['PATH']}"}

    def prepare(self):
        self.variables["PI_OFFLINE"] = "1"
        settings = {"defaultProvider": "scripted", "defaultModel": "model"}
        trust = {"defaultProjectTrust": "always"}
        self.write(".pi/agent/settings.json", json.dumps(settings | trust))

    def connect(self, url):
        provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": "dummy"}
        providers = {"scripted": provider | {"models": [{"id": "model"}]}}
        self.write(self.models, json.dumps({"providers": providers}))
        return {}

    def arguments(self, prompt):
        return ["--mode", "json", prompt]

    def calls(self, step):
        match step:
            case Shell(command):
                yield "bash", {"command": command}
            case Read(path):
                yield "read", {"path": path}
            case Edit(path, old, new):
                yield "edit", {"path": path, "edits": [{"oldText": old, "newText": new}]}
            case (name, given):
                yield name, given


class OhMyPi(Pi):
    name, executable = "oh-my-pi", "omp"
    models = ".omp/agent/models.yml"

    def prepare(self):
        self.variables["PI_EDIT_VARIANT"] = "hashline"
        self.flags += ["--model", "scripted/model"]

    def calls(self, step):
        match step:
            case Plan(steps=[(text, "completed")]):
                yield "todo", {"op": "done", "task": text}
            case Plan(steps=steps):
                yield "todo", {"op": "init", "items": [text for text, _ in steps]}
            case Edit(path, _, new):  # it names the first line by a tag from the latest `read`
                tag = re.findall(rf"\[{re.escape(path)}#\w{{4}}\]", json.dumps(self.request))[-1]
                yield "edit", {"input": f"*** Begin Patch\n{tag}\nPUT 1.=1:\n+{new}\n*** End Patch"}
            case _:
                yield from super().calls(step)
