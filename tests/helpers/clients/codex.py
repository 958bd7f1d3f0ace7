"""Codex, and the OpenAI Responses protocol."""

import json
from uuid import uuid4

from clients.driver import Call, Driver
from clients.script import Delegate, Edit, Plan, Read, Say, Shell, Wait

_SETTINGS = """\
model_provider = "scripted"
check_for_update_on_startup = false

[analytics]
enabled = false

[projects.{project}]
trust_level = "trusted"
"""
_PROVIDER = """
[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
"""
_TEAM_TOOLS = ("spawn_agent", "wait_agent")


class CodexDirect(Driver):
    """With a model that calls each tool itself."""

    name, executable, route = "codex", "codex", "/v1/responses"
    model_flags = ("--model", "gpt-5.5")

    def prepare(self):
        self.write(".codex/config.toml", _SETTINGS.format(project=json.dumps(str(self.project))))

    def connect(self, url):
        settings = (self.home / ".codex/config.toml").read_text(encoding="utf-8")
        self.write(".codex/config.toml", settings + _PROVIDER.format(url=url))
        return {"SCRIPTED_KEY": "dummy"}

    def arguments(self, prompt):
        # A person would trust the hooks in a dialog, which `exec` does not show.
        flags = "--json --sandbox workspace-write --dangerously-bypass-hook-trust"
        return ["exec", *flags.split(), *self.model_flags, prompt]

    def is_aside(self, body):
        return "format" in (body.get("text") or {})

    def calls(self, step):
        match step:
            case Plan():
                plan = [{"step": text, "status": status} for text, status in step.steps]
                yield "update_plan", {"plan": plan}
            case Shell(command):
                yield "exec_command", {"cmd": command}
            case Read(path):
                yield "exec_command", {"cmd": f"cat {path}"}
            case Edit(path, old, new):
                change = f"*** Update File: {path}\n@@\n-{old}\n+{new}\n"
                yield "apply_patch", f"*** Begin Patch\n{change}*** End Patch\n"
            case Delegate(script):
                task = {"task_name": "help", "message": script.prompt, "fork_turns": "none"}
                yield "spawn_agent", task
            case Wait():
                yield "wait_agent", {"timeout_ms": 60_000}

    def stream(self, parts):
        response = {"id": f"resp_{uuid4().hex}"}
        yield {"type": "response.created", "response": response}
        for part in parts:
            yield {"type": "response.output_item.done", "item": _item(part)}
        usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        yield {"type": "response.completed", "response": response | {"usage": usage}}


class Codex(CodexDirect):
    """In code mode, its default: the calls of one message are one JavaScript program."""

    model_flags = ()

    def parts(self, steps):
        parts = super().parts(steps)
        if any(isinstance(step, Say | Delegate | Wait) for step in steps):
            return parts
        lines = [f"text(await tools.{call.name}({json.dumps(call.given)}));" for call in parts]
        return [Call(parts[0].id, "exec", "\n".join(lines))]


def _item(part):
    if not isinstance(part, Call):
        message = {"type": "message", "id": f"msg_{uuid4().hex}", "role": "assistant"}
        return message | {"content": [{"type": "output_text", "text": part}]}
    call = {"call_id": part.id, "name": part.name}
    if isinstance(part.given, str):
        return call | {"type": "custom_tool_call", "input": part.given}
    call |= {"namespace": "collaboration"} if part.name in _TEAM_TOOLS else {}
    return call | {"type": "function_call", "arguments": json.dumps(part.given)}
