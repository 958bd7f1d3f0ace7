"""Claude Code, and the Anthropic Messages protocol."""

import json
from uuid import uuid4

from clients.driver import Call, Driver
from clients.script import Delegate, Edit, OwnTool, Plan, Read, Shell


class ClaudeCode(Driver):
    name, executable, route = "claude-code", "claude", "/v1/messages"

    def prepare(self):
        self._tasks = {}
        self.variables |= {
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def connect(self, url):
        return {"ANTHROPIC_BASE_URL": url}

    def arguments(self, prompt):
        output = "--output-format stream-json --verbose --include-hook-events"
        permissions = "--permission-mode default --allowedTools Bash,Edit,Read,Agent"
        return ["-p", prompt, *output.split(), *permissions.split()]

    def calls(self, step):
        match step:
            case Plan():
                yield from self._plan(step.steps)
            case Shell(command):
                yield "Bash", {"command": command}
            case Read(path):
                yield "Read", {"file_path": str(self.project / path)}
            case Edit(path, old, new):
                change = {"old_string": old, "new_string": new}
                yield "Edit", {"file_path": str(self.project / path), **change}
            case OwnTool(name, given):
                yield name, given
            case Delegate(script):
                agent = {"subagent_type": "general-purpose", "run_in_background": False}
                yield "Agent", {"description": "Help", "prompt": script.prompt, **agent}

    def _plan(self, steps):
        for number, (text, status) in enumerate(steps, 1):
            if text not in self._tasks:
                yield "TaskCreate", {"subject": text, "description": text}
            if self._tasks.get(text, "pending") != status:
                yield "TaskUpdate", {"taskId": str(number), "status": status}
            self._tasks[text] = status

    def stream(self, parts):
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant"}
        message |= {"model": "scripted", "content": [], "usage": usage}
        yield {"type": "message_start", "message": message}
        for index, part in enumerate(parts):
            if isinstance(part, Call):
                block = {"type": "tool_use", "id": part.id, "name": part.name, "input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(part.given)}
            else:
                block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": part}
            yield {"type": "content_block_start", "index": index, "content_block": block}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        reason = "tool_use" if isinstance(parts[-1], Call) else "end_turn"
        yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
        yield {"type": "message_stop"}


class ClaudeCodeTodos(ClaudeCode):
    """With the older plan tool, which takes the whole list."""

    def prepare(self):
        super().prepare()
        self.variables["CLAUDE_CODE_ENABLE_TASKS"] = "0"

    def _plan(self, steps):
        todos = [{"content": text, "status": status, "activeForm": text} for text, status in steps]
        yield "TodoWrite", {"todos": todos}
