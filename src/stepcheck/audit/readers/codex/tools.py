"""Codex's tools: what a call asks for, and what its result or Codex's own report says.

Newer rollouts report each command and patch as an item when it ends. Older ones hold only what was
printed.
"""

import re
import shlex

from msgspec import Struct
from msgspec.structs import replace

from stepcheck._util.patterns import lazy
from stepcheck.audit.events import (
    STEM,
    Action,
    Bookkeeping,
    Delegate,
    Edit,
    FileEdit,
    Look,
    Mode,
    Other,
    Place,
    PlanChange,
    Progress,
    Reply,
    Shell,
    Status,
)
from stepcheck.audit.readers import common_tools
from stepcheck.audit.readers.common_tools import hunk_edits, patch_edit, unlisted_action, whole_plan
from stepcheck.audit.readers.fields import (
    Json,
    joined,
    local_path,
    mapping,
    mappings,
    number,
    optional_text,
    text,
)
from stepcheck.audit.readers.jsonl import json_in

PLAN, POLL, PATCH = "update_plan", "write_stdin", "apply_patch"
SHELLS = frozenset(
    "exec_command shell shell_command local_shell container.exec unified_exec Bash".split()
)
_DELEGATES = ("spawn_agent", "send_input", "followup_task", "assign_task", "spawn_agents_on_csv")
_BOOKKEEPING = (PLAN, "tool_search", "get_goal", "create_goal", "update_goal", "list_agents")

_INTERPRETER = lazy(r"(?:.*[/\\])?(?:(?:ba|z|da|k)?sh|pwsh|powershell|cmd)(?:\.exe)?", re.I)
_SCRIPT_FLAG = lazy(r"-[il]{0,2}c|-command|/c", re.I)
_PATCH_COMMAND = lazy(r"\s*(?:cd +(\S+) *&& *)?apply_?patch\s")
_PATCH_END = "*** End Patch"


def plan_change(at: Place, given: Json) -> PlanChange | None:
    return whole_plan(at, given["plan"], "step") if isinstance(given.get("plan"), list) else None


def action_of(name: str, given: Json, cwd: str) -> Action:
    if name in SHELLS:
        folder = common_tools.within(cwd, text(given, "workdir", "working_directory"))
        return _shell_action(given.get("cmd") or given.get("command") or given.get("input"), folder)
    if name == PATCH:
        return _patch(text(given, "input", "patch", "command"), cwd)
    if name == POLL:  # a line that is typed into a shell or a REPL may do anything
        typed = text(given, "chars").strip()
        return Other(name, typed, opaque=len(typed) > 1)
    if name in ("view_image", "read_file", "list_dir", "grep_files"):
        return Look(text(given, "path", "file_path", "dir_path"), text(given, "pattern"))
    if name in ("web_search", "web__run"):
        return Other("web search", text(given, "query", "url"))
    if name in ("js_repl", "js") or name.endswith("__js"):
        return Other(name, text(given, "input", "code"), opaque=True)
    if name in _DELEGATES:
        brief = text(given, "message", "instruction") or joined(given.get("items"))
        return Delegate(f"{text(given, 'task_name')} {brief}".strip())
    return Bookkeeping() if name in _BOOKKEEPING else unlisted_action(name, given, cwd)


def _shell_action(command: object, cwd: str) -> Action:
    script = _script_of(command)
    # Codex takes such a command for a patch, and never gives it to a shell.
    if (patching := _PATCH_COMMAND.match(script)) and _PATCH_END in script:
        folder = common_tools.within(cwd, (patching[1] or "").strip("'\""))
        return _patch(script.rpartition(_PATCH_END)[0], folder)
    return common_tools.shell(script, cwd)


def _script_of(command: object) -> str:
    """The command as the model wrote it, without the `bash -lc` around it."""
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = [word for word in command if isinstance(word, str)]
    if _is_wrapped(words):
        return words[-1]
    return "\n".join(words) if words[:1] in ([PATCH], ["applypatch"]) else shlex.join(words)


def _is_wrapped(words: list[str]) -> bool:
    if len(words) < 3:
        return False
    return bool(_INTERPRETER.fullmatch(words[0][-200:]) and _SCRIPT_FLAG.fullmatch(words[-2]))


def _patch(patch: str, cwd: str) -> Action:
    edits = patch_edit(patch).edits
    return common_tools.edit(
        *(replace(edit, path=common_tools.within(cwd, edit.path)) for edit in edits)
    )


_HEADER_OPENINGS = ("Exit code: ", "Chunk ID: ", "Wall time: ", "Command: ", "Process ")
_AS_JSON = lazy(r'\{\s*"(?:output|metadata|chunk_id|session_id)"')
_AFTER_COMMAND = lazy(r"\n(?:Chunk ID: \w+\n)?Wall time: ")
_EXIT = lazy(r"(?m)^(?:Exit code:|Process exited with code) (-?\d{1,10})$")
_HEADED = lazy(
    r'(?<!\\)("Exit code: -?\d{1,10}\\nWall time: (?:[^"\\\n]++|\\.)*+")|'
    r"(?m:^)Exit code: -?\d{1,10}\nWall time: "
)
_RUNNING = lazy(r"(?m)^Process running with session ID (\S+)")
_CUT = lazy(r"…\d+ (?:tokens|chars) truncated…|\[\.\.\. (?:omitted \d|output truncated)")
_CUT_NOTICE = lazy(r"(?:Warning: truncated output.*\n)?Total output lines: \d+\n+")
_INTERRUPTED = lazy(r"(?:Wall time: .*\n)?aborted(?: by user|$)")
_REFUSED = lazy(
    r"(?:exec command |patch )?rejected\b|(?:Command|Tool call) blocked by \w+ hook|"
    r"(?:tool call error: )?user (?:rejected|cancelled|denied)|approval policy is |"
    r"This action was rejected|(?:command )?failed in sandbox|sandbox denied|"
    r"`[^\n]{0,2000}` rejected: "
)
_NOT_STARTED = ("exec_command failed", "execution error", "unified exec failed")
_DENIALS = ("Rejected(", "SandboxDenied", "Sandbox(Denied")
_BAD_CALL = ("failed to parse function arguments", "unsupported call", "unsupported custom tool")
_ERROR = lazy(r"(?:apply_patch verification|\w+) failed\b|err(?:or)?: |tool call error|unable to ")
_TIMED_OUT = 124


class Result(Struct, frozen=True):
    """How a call ended, before it is tied to a place in the record."""

    status: Status
    output: str = ""
    exit_code: int | None = None
    process: str = ""
    """The id under which it is still running."""
    cut: bool = False

    def reply(self, at: Place, call: str) -> Reply:
        killed = self.exit_code == _TIMED_OUT and "command timed out" in self.output[:200]
        running = bool(self.process)
        return Reply(
            at, call, self.status, self.output, self.exit_code, self.cut, running, killed=killed
        )

    def progress(self, at: Place, call: str) -> Progress:
        return Progress(
            at, call, None if self.process else self.status, self.output, self.exit_code
        )


def printed(output: str, code: int | None, process: str = "") -> Result:
    """The result of a command. With neither a code nor a process, its outcome is not shown."""
    notice = _CUT_NOTICE.match(output)
    cut = bool(notice or (("truncated" in output or "omitted" in output) and _CUT.search(output)))
    output = output[notice.end() :] if notice else output
    if code is None:
        return Result(Status.OK if process else Status.UNSEEN, output, None, process, cut)
    return Result(Status.FAILED if code else Status.OK, output, code, cut=cut)


def of_chunk(chunk: Json) -> Result:
    """From the object that a command returns to a script."""
    code = number(chunk.get("exit_code"))
    return printed(text(chunk, "output"), code, str(chunk.get("session_id") or ""))


def headed_results(shown: str) -> list[Result]:
    """The results that stand in a text under their headers, as they are or quoted as JSON."""
    if "Exit code: " not in shown or "Wall time: " not in shown:
        return []
    found = list(_HEADED.finditer(shown))
    ends = [*(one.start() for one in found[1:]), len(shown)]
    texts = (
        text(json_in(f'{{"text": {one[1]}}}'), "text") if one[1] else shown[one.start() : end]
        for one, end in zip(found, ends, strict=False)
    )
    return list(filter(None, map(_below_header, texts)))


def output_text(output: object) -> str:
    return joined(output.get("content") if isinstance(output, dict) else output)


def result_of(output: str, action: Action) -> Result:
    if output.startswith(STEM):  # a hook replaced it
        return Result(Status.UNSEEN)
    if output.startswith('"') and isinstance(action, Shell | Edit):
        inner = text(json_in(f'{{"text": {output}}}'), "text")
        output = inner if inner.startswith(_HEADER_OPENINGS) or _AS_JSON.match(inner) else output
    if _AS_JSON.match(output):
        body = json_in(output)
        result = of_chunk(body | mapping(body.get("metadata")))
        if result.status is not Status.UNSEEN:
            return result
    if trouble := trouble_in(output):
        return trouble
    if output.startswith(_HEADER_OPENINGS) and (headed := _below_header(output)):
        return headed
    if isinstance(action, Edit) and output.startswith(("Success", "Done!")):
        return Result(Status.OK, output)
    return printed(output, None) if isinstance(action, Shell | Edit) else Result(Status.OK, output)


def trouble_in(output: str) -> Result | None:
    """If this is the client's own word that the call did not go through."""
    if _INTERRUPTED.match(output):
        return Result(Status.INTERRUPTED)
    if _REFUSED.match(output):
        return Result(Status.REFUSED, output)
    if output.startswith(_NOT_STARTED):
        if "Timeout" in output[:100]:
            return Result(Status.INTERRUPTED, output)
        denied = any(mark in output for mark in _DENIALS)
        return Result(Status.REFUSED if denied else Status.SKIPPED, output)
    if output.startswith(_BAD_CALL):
        return Result(Status.SKIPPED, output)
    return Result(Status.FAILED, output) if _ERROR.match(output) and output[0].isalpha() else None


def _below_header(output: str) -> Result | None:
    # The command is repeated first, and its lines may look like any of the header's.
    after = _AFTER_COMMAND.search(output) if output.startswith("Command: ") else None
    header, _, body = output[after.start() if after else 0 :].partition("\nOutput:")
    code, running = _EXIT.search(header), _RUNNING.search(header)
    if not code and not running:
        return None
    return printed(body[1:], int(code[1]) if code else None, running[1] if running else "")


_COMMAND_ITEMS = ("CommandExecution", "exec_command_end", "command_execution")
_PATCH_ITEMS = ("FileChange", "patch_apply_end", "file_change")
_SERVICE_ITEMS = ("McpToolCall", "mcp_tool_call_end", "mcp_tool_call")
WORK_ITEMS = frozenset(_COMMAND_ITEMS + _PATCH_ITEMS + _SERVICE_ITEMS)
_MODES = {"add": Mode.WRITE, "delete": Mode.DELETE}


def item_action(kind: str, item: Json, cwd: str) -> Action:
    if kind in _COMMAND_ITEMS:
        return _shell_action(_command(item.get("command")), local_path(text(item, "cwd")) or cwd)
    if kind in _PATCH_ITEMS:
        changes = item.get("changes")
        listed = [mapping(change) | {"path": path} for path, change in mapping(changes).items()]
        return common_tools.edit(
            *(edit for one in listed or mappings(changes) for edit in _edits(one))
        )
    asked = mapping(item.get("invocation")) or item
    name = f"mcp__{text(asked, 'server')}__{text(asked, 'tool')}"
    return action_of(name, mapping(asked.get("arguments")), cwd)


def item_result(kind: str, item: Json) -> Result:
    status = item.get("status")
    if status == "declined":
        return Result(Status.REFUSED)
    streams = "\n".join(filter(None, (text(item, "stdout"), text(item, "stderr"))))
    if kind in _COMMAND_ITEMS:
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
    return words if _is_wrapped(words) else command


def _edits(change: Json) -> list[FileEdit]:
    path, kind = text(change, "path"), text(change, "type", "kind")
    if moved := text(change, "move_path"):
        return [FileEdit(path, Mode.DELETE), FileEdit(moved, Mode.WRITE)]
    if kind in _MODES:
        content = optional_text(change, "content") if kind == "add" else None
        return [FileEdit(path, _MODES[kind], new=content)]
    return hunk_edits(path, text(change, "unified_diff"))
