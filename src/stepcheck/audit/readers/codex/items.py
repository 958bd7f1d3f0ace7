"""Codex's own reports of finished work, in a rollout or in the stream of `codex exec`."""

import shlex

from stepcheck.audit.actions import Action, FileEdit, Mode
from stepcheck.audit.events import Status
from stepcheck.audit.readers import asks
from stepcheck.audit.readers.codex import tools
from stepcheck.audit.readers.codex.results import Result, output_text, printed
from stepcheck.audit.readers.fields import Json, mapping, mappings, number, optional_text, text
from stepcheck.audit.readers.patches import hunk_edits

COMMANDS = ("CommandExecution", "exec_command_end", "command_execution")
PATCHES = ("FileChange", "patch_apply_end", "file_change")
SERVICES = ("McpToolCall", "mcp_tool_call_end", "mcp_tool_call")
WORK = frozenset(COMMANDS + PATCHES + SERVICES)
_MODES = {"add": Mode.WRITE, "delete": Mode.DELETE}


def action_of(kind: str, item: Json, cwd: str) -> Action:
    if kind in COMMANDS:
        return tools.shell_action(_command(item.get("command")), _path(text(item, "cwd")) or cwd)
    if kind in PATCHES:
        changes = item.get("changes")
        listed = [mapping(change) | {"path": path} for path, change in mapping(changes).items()]
        return asks.edit(*(edit for one in listed or mappings(changes) for edit in _edits(one)))
    asked = mapping(item.get("invocation")) or item
    name = f"mcp__{text(asked, 'server')}__{text(asked, 'tool')}"
    return tools.action_of(name, mapping(asked.get("arguments")), cwd)


def result_of(kind: str, item: Json) -> Result:
    status = item.get("status")
    if status == "declined":
        return Result(Status.REFUSED)
    streams = "\n".join(filter(None, (text(item, "stdout"), text(item, "stderr"))))
    if kind in COMMANDS:
        output, code = text(item, "aggregated_output") or streams, number(item.get("exit_code"))
        if status == "failed" and code is None and not output:
            return Result(Status.SKIPPED)
        return printed(output, code)
    answer = mapping(item.get("result"))
    answer = mapping(answer.get("Ok")) or answer
    error = text(mapping(item.get("error")), "message") or text(answer, "Err")
    failed = status == "failed" or item.get("success") is False or error or answer.get("isError")
    return Result(Status.FAILED if failed else Status.OK, error or streams or output_text(answer))


def _command(command: object) -> object:
    """The stream joins a command's words into one string."""
    if not isinstance(command, str):
        return command
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    return words if tools.is_wrapped(words) else command


def _path(place: str) -> str:
    if not place.startswith("file://"):
        return place
    from urllib.parse import unquote

    path = unquote(place.removeprefix("file://"))
    return path[1:] if path[2:3] == ":" else path


def _edits(change: Json) -> list[FileEdit]:
    path, kind = text(change, "path"), text(change, "type", "kind")
    if moved := text(change, "move_path"):
        return [FileEdit(path, Mode.DELETE), FileEdit(moved, Mode.WRITE)]
    if kind in _MODES:
        content = optional_text(change, "content") if kind == "add" else None
        return [FileEdit(path, _MODES[kind], new=content)]
    return hunk_edits(path, text(change, "unified_diff"))
