"""Gemini CLI's tools: what a call asks for, and what its result says.

Qwen Code, a fork of it, has much the same ones.
"""

from msgspec import Struct

from stepcheck._util.patterns import lazy
from stepcheck.audit.events import (
    Action,
    Bookkeeping,
    Look,
    Place,
    PlanChange,
    Reply,
    Status,
    StepChange,
    StepStatus,
)
from stepcheck.audit.readers import common_tools
from stepcheck.audit.readers.attribution import without_our_notes
from stepcheck.audit.readers.common_tools import step_status, unlisted_action, whole_plan
from stepcheck.audit.readers.fields import Json, optional_text, text

READING_AGENTS = frozenset({"codebase_investigator", "cli_help"})
_AGENTS = READING_AGENTS | {"invoke_agent", "delegate_to_agent", "generalist", "task", "agent"}
_TODO_LISTS = frozenset({"write_todos", "write_todos_list", "todo_write"})
_BOOKKEEPING = _TODO_LISTS | {"update_topic", "complete_task", "enter_plan_mode", "tool_search"}
_CREATED = lazy(r"Created task (\S+):")


def action_of(name: str, given: Json, cwd: str) -> Action:
    path = text(given, "file_path", "absolute_path", "dir_path", "path")
    match name:
        case "run_shell_command":
            return common_tools.shell(
                text(given, "command"), cwd, text(given, "dir_path", "directory")
            )
        case "read_file" | "list_directory":
            return Look(path)
        case "glob" | "grep_search" | "search_file_content" | "read_many_files":
            return common_tools.search(path, text(given, "pattern"))
        case "write_file":
            return common_tools.write(path, optional_text(given, "content"))
        case "replace" | "edit":
            return common_tools.replacements(path, given, "old_string", "new_string")
        case "notebook_edit":
            return common_tools.script(text(given, "notebook_path"))
    if name in _AGENTS:
        return common_tools.delegate(given, "objective", "request", "question")
    if name in _BOOKKEEPING or name.startswith("tracker_"):
        return Bookkeeping()
    return unlisted_action(name, given, cwd)


def plan_change(at: Place, name: str, given: Json, output: str) -> PlanChange | None:
    """What an accepted call did to the plan."""
    if name in _TODO_LISTS and isinstance(todos := given.get("todos"), list):
        return whole_plan(at, todos, "description", "content")
    title = text(given, "title") or None
    if name == "tracker_create_task" and (created := _CREATED.search(output)):
        return PlanChange(at, (StepChange(created[1], title, StepStatus.PENDING),))
    if name == "tracker_update_task" and (key := text(given, "id")):
        return PlanChange(at, (StepChange(key, title, step_status(given.get("status"))),))
    return None


_REFUSED = lazy(
    r"User denied execution|User did not allow tool call|Tool execution (?:denied|blocked)|"
    r"permission was declined|denied by (?:permission rules|policy)|[Bb]locked by (?:\w+ )?hook|"
    r"requires user confirmation|is blocked by configuration|not in the list of allowed|"
    r"Tool blocked by plan mode|^Plan mode is active|is blocked by permission rules|"
    r'Permission denied by hook|User cancelled sandbox expansion|"type":"sandbox_expansion"'
)
_NEVER_RAN = lazy(
    r"params(?:/\S+)? must |Tool \"[^\n]{0,99}\" not found|Command rejected|"
    r"Command substitution|Command injection|Path not in workspace|Directory '|"
    r"Background shell commands must not"
)
_STOPPED = lazy(
    r"Command (?:was (automatically )?cancelled|(timed out) after)[^\n]*\n?",
)
_BACKGROUND = lazy(
    r"Command (?:moved to|is running in) background|Background (?:shell|command) started|"
    r"Foreground command [^\n]{0,300}promoted to background"
)
_CUT = lazy(r"Output too large\.|Tool output was too large|<tool_output_masked>|<persisted-output>")
_KEPT_IN = lazy(r"(?:full output see|saved to|[Oo]utput file): (\S+?)\.?(?:\s|$)")
_HEADER = lazy(r"(?:Command: (?s:.*?)\nDirectory: [^\n]*\n)?(?:Output|Stdout): ")
_CODE = lazy(r"-?\d{1,9}")
_WRAPPER = ("<untrusted_context>\n", "\n</untrusted_context>")
_LAST_FIELD = "\nProcess Group PGID: "


class Result(Struct, frozen=True):
    """A tool's result as it is recorded, still in the client's wrapping."""

    status: str
    """`success`, `error` or `cancelled`."""
    output: str
    error: str = ""


def reply_of(at: Place, call: str, result: Result, *, is_shell: bool) -> Reply:
    said = _unwrapped(result.output or result.error)
    if is_shell and (reply := _command_reply(at, call, result, said)):
        return reply
    if result.status not in ("error", "cancelled") and not result.error:
        return Reply(at, call, Status.OK, said, cut=bool(_CUT.match(said)))
    why = (result.error or said)[:500]
    if _REFUSED.search(why):
        return Reply(at, call, Status.REFUSED, said)
    if result.status == "cancelled" or why.startswith("[Operation Cancelled]"):
        return Reply(at, call, Status.INTERRUPTED, said)
    never_ran = is_shell and _NEVER_RAN.match(why)
    return Reply(at, call, Status.SKIPPED if never_ran else Status.FAILED, said)


def _unwrapped(output: str) -> str:
    if output.endswith("</hook_context>"):
        output = output.rpartition("<hook_context>")[0].rstrip()
    if output.startswith(_WRAPPER[0]):
        output = output.removeprefix(_WRAPPER[0]).partition(_WRAPPER[1])[0]
    return without_our_notes(output)


def _command_reply(at: Place, call: str, result: Result, said: str) -> Reply | None:
    """None unless the text has one of the shapes that a command which ran leaves behind."""
    if stopped := _STOPPED.match(said):
        killed = any(stopped.groups())
        status = Status.FAILED if killed else Status.INTERRUPTED
        return Reply(at, call, status, said[stopped.end() :], killed=killed)
    running, cut = _BACKGROUND.match(said), _CUT.match(said)
    named = _KEPT_IN.search(said[:1_000]) if running or cut else None
    file = named[1] if named else None
    if running:
        return Reply(at, call, Status.OK, running=True, output_file=file)
    header = _HEADER.match(said)
    output, fields = _split_trailer(said[header.end() :] if header else said)
    if not (header or fields) or result.status == "cancelled":
        return None
    printed = fields.get("Exit Code", "0")  # newer versions leave out a zero
    code = int(printed) if _CODE.fullmatch(printed) else None
    signalled = fields.get("Signal", "(none)") not in ("(none)", "0")
    failed = bool(code) or signalled or result.status == "error"
    return Reply(
        at,
        call,
        Status.FAILED if failed else Status.OK,
        output.removeprefix("(empty)"),
        (code or None) if failed else code,
        bool(cut),
        output_file=file,
        killed=signalled,
    )


def _split_trailer(body: str) -> tuple[str, dict[str, str]]:
    """The fields come last and in one order, so a command's own `Exit Code:` line is left be."""
    body, fields = body.rstrip("\r\n"), {}
    if (end := body.rfind(_LAST_FIELD)) >= 0:
        body, fields["PGID"] = body[:end], ""
    for name in ("Background PIDs", "Signal", "Exit Code"):
        rest, _, last = body.rpartition("\n")
        if last.startswith(f"{name}: "):
            body, fields[name] = rest, last.partition(": ")[2].strip()
    if body.endswith("\nError: (none)"):  # the older layout, in which every field is printed
        body = body.removesuffix("\nError: (none)").removesuffix("\nStderr: (empty)")
        body = body.replace("\nStderr: ", "\n", 1)
    return body, fields
