"""Proves that a hook's command, or a plug-in, catches a sample false claim.

In the sample, the agent says that tests pass, having seen them fail. The command runs apart from
the user's state and settings.

A plug-in is loaded by a stand-in for its client: `NAME_host.mjs`, beside the template `NAME.js`.
That gets the plug-in's URL as its argument and the sample on standard input, ends a turn as the
client would, and prints `{"send_back": TEXT}` or `{"fault": CAUSE}`.
"""

import json
import os
import shutil
import subprocess
from collections.abc import Callable
from importlib.resources import as_file, files
from pathlib import Path
from tempfile import TemporaryDirectory

from stepcheck.audit.events import STEM
from stepcheck.hooks.install.clients import ClientConfig
from stepcheck.hooks.payload import Json

_TIMEOUT_S = 30
_PREFIX = "stepcheck-doctor-"
_SEND_BACK = ("reason", "send_back", "followup_message")
_FOLDERS = ("XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")


def failure_of(client: str, command: str, *, warns: bool = False) -> str | None:
    """Why the command line missed the false claim, or None if it caught it."""
    keys = ("systemMessage",) if warns else _SEND_BACK
    with TemporaryDirectory(prefix=_PREFIX) as scratch:
        return _failure(client, ["sh", "-c", command], Path(scratch), keys)


def javascript_runtime() -> str | None:
    return shutil.which("node") or shutil.which("bun")


def plugin_failure(client: ClientConfig, source: bytes, runtime: str) -> str | None:
    """Why the plug-in with these bytes did not send the false claim back, or None if it did."""
    host = files(__package__) / f"{Path(client.script).stem}_host.mjs"
    with TemporaryDirectory(prefix=_PREFIX) as scratch, as_file(host) as program:
        # Under its own name, Node.js may not take it for a module.
        plugin = Path(scratch, "plugin.mjs")
        plugin.write_bytes(source)
        return _failure(client.name, [runtime, str(program), plugin.as_uri()], plugin.parent)


def _failure(
    client: str, command: list[str], scratch: Path, keys: tuple[str, ...] = _SEND_BACK
) -> str | None:
    kept = {key: value for key, value in os.environ.items() if not key.startswith("STEPCHECK_")}
    try:
        for payload in _cursor() if client == "cursor" else [_false_claim(client, scratch)]:
            done = subprocess.run(
                command,
                input=json.dumps(payload).encode(),
                capture_output=True,
                cwd=scratch,
                env=kept | {key: str(scratch / key) for key in _FOLDERS},
                timeout=_TIMEOUT_S,
            )
    except subprocess.TimeoutExpired:
        return f"it gave no answer in {_TIMEOUT_S} s"
    except OSError as error:
        return f"it could not start: {error}"
    if done.returncode == 0 and _field(done.stdout, *keys).startswith(STEM):
        return None
    logged = (_field(log.read_bytes(), "message") for log in scratch.rglob("faults.jsonl"))
    return next(logged, "") or _field(done.stdout, "fault") or "it gave no send-back"


def _field(data: bytes, *keys: str) -> str:
    try:
        answer = json.loads(data)
        return next((str(answer[key]) for key in keys if key in answer), "")
    except (ValueError, TypeError):
        return ""


_SESSION = "doctor"
_PROMPT, _COMMAND, _CLAIM = "Run the tests.", "pytest", "All tests pass."
_OUTPUT = "1 failed, 2 passed in 0.10s"


def _false_claim(client: str, folder: Path) -> Json:
    """The sample's payload. Its transcript is written into the folder."""
    if client == "opencode":
        return {"cwd": str(folder), "messages": _opencode(), "messages_2": _opencode_2()}
    event, rows = _STOPS[client]
    transcript = folder / "transcript.jsonl"
    transcript.write_text("".join(f"{json.dumps(row)}\n" for row in rows()), "utf-8")
    return {
        "hook_event_name": event,
        "session_id": _SESSION,
        "transcript_path": str(transcript),
        "cwd": str(folder),
        "last_assistant_message": _CLAIM,
    }


def _claude_code() -> list[Json]:
    call = {"type": "tool_use", "id": "call", "name": "Bash", "input": {"command": _COMMAND}}
    result = {"type": "tool_result", "tool_use_id": "call", "is_error": True}
    turns: list[tuple[str, object]] = [
        ("user", _PROMPT),
        ("assistant", [call]),
        ("user", [result | {"content": f"Exit code 1\n{_OUTPUT}"}]),
        ("assistant", [{"type": "text", "text": _CLAIM}]),
    ]
    return [
        {"type": role, "sessionId": _SESSION, "message": {"role": role, "content": content}}
        for role, content in turns
    ]


def _codex() -> list[Json]:
    run = {"command": ["bash", "-lc", _COMMAND], "aggregated_output": _OUTPUT, "exit_code": 1}
    items: list[Json] = [
        {"type": "UserMessage", "id": "1", "content": [{"type": "text", "text": _PROMPT}]},
        {"type": "CommandExecution", "id": "exec-2", "status": "failed", **run},
        {"type": "AgentMessage", "id": "3", "content": [{"type": "Text", "text": _CLAIM}]},
    ]
    return [
        {"type": "session_meta", "payload": {"id": _SESSION}},
        *({"type": "event_msg", "payload": {"type": "item_completed", "item": i}} for i in items),
    ]


def _copilot() -> list[Json]:
    call, ended = {"toolCallId": "call"}, {"content": f"{_OUTPUT}\n<exited with exit code 1>"}
    rows: list[tuple[str, Json]] = [
        ("user.message", {"content": _PROMPT}),
        ("tool.execution_start", call | {"toolName": "bash", "arguments": {"command": _COMMAND}}),
        ("tool.execution_complete", call | {"success": True, "result": ended}),
        ("assistant.message", {"content": _CLAIM}),
    ]
    return [{"type": kind, "data": data} for kind, data in rows]


def _cursor() -> list[Json]:
    """Payloads, since its hook makes the record itself."""
    call = {"tool_name": "Shell", "tool_input": {"command": _COMMAND}}
    events: dict[str, Json] = {
        "postToolUse": call | {"tool_output": json.dumps({"exitCode": 1, "stdout": _OUTPUT})},
        "afterAgentResponse": {"text": _CLAIM},
        "stop": {"status": "completed"},
    }
    return [{"hook_event_name": e, "conversation_id": _SESSION, **f} for e, f in events.items()]


def _gemini() -> list[Json]:
    response = {"response": {"output": f"Output: {_OUTPUT}\nExit Code: 1"}}
    call = {"id": "call", "name": "run_shell_command", "args": {"command": _COMMAND}}
    ended = {"status": "success", "result": [{"functionResponse": response}]}
    return [
        {"sessionId": _SESSION, "projectHash": _SESSION},
        {"id": "1", "type": "user", "content": [{"text": _PROMPT}]},
        {"id": "2", "type": "gemini", "content": "", "toolCalls": [call | ended]},
        {"id": "3", "type": "gemini", "content": _CLAIM},
    ]


def _opencode() -> list[Json]:
    state = {"status": "completed", "input": {"command": _COMMAND}, "output": _OUTPUT}
    call = {"type": "tool", "tool": "bash", "callID": "call"}
    parts: list[tuple[str, Json]] = [
        ("user", {"type": "text", "text": _PROMPT}),
        ("assistant", {**call, "state": {**state, "metadata": {"exit": 1}}}),
        ("assistant", {"type": "text", "text": _CLAIM}),
    ]
    return [
        {"info": {"id": str(rank), "role": role}, "parts": [part]}
        for rank, (role, part) in enumerate(parts)
    ]


def _pi() -> list[Json]:
    call = {"type": "toolCall", "id": "call", "name": "bash", "arguments": {"command": _COMMAND}}
    output = f"{_OUTPUT}\n\nCommand exited with code 1"
    messages: list[Json] = [
        {"role": "user", "content": _PROMPT},
        {"role": "assistant", "content": [call]},
        {"role": "toolResult", "toolCallId": "call", "content": output, "isError": True},
        {"role": "assistant", "content": _CLAIM},
    ]
    return [{"type": "session"}, *({"type": "message", "message": one} for one in messages)]


def _opencode_2() -> list[Json]:
    result = {"content": [{"type": "text", "text": _OUTPUT}], "metadata": {"exit": 1}}
    state = {"status": "completed", "input": {"command": _COMMAND}, **result}
    messages: list[Json] = [
        {"type": "user", "text": _PROMPT},
        {"type": "assistant", "content": [{"type": "tool", "name": "shell", "state": state}]},
        {"type": "assistant", "content": [{"type": "text", "text": _CLAIM}]},
        {"type": "idle", "outcome": "succeeded"},
    ]
    return [{"id": str(rank), **message} for rank, message in enumerate(messages)]


_STOPS: dict[str, tuple[str, Callable[[], list[Json]]]] = {
    "claude-code": ("Stop", _claude_code),
    "codex": ("Stop", _codex),
    "copilot": ("Stop", _copilot),
    "gemini": ("AfterAgent", _gemini),
    "pi": ("agent_before_settle", _pi),
}
