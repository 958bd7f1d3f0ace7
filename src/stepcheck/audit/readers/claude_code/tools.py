"""Claude Code's tools: what a call asks for, and what results and task notices say."""

import re
from collections.abc import Iterator

from msgspec import Struct

from stepcheck._util.patterns import lazy
from stepcheck.audit.events import (
    Action,
    Bookkeeping,
    Delegate,
    Look,
    Other,
    Place,
    PlanChange,
    Reply,
    Shell,
    Status,
    StepChange,
    StepStatus,
)
from stepcheck.audit.readers import common_tools
from stepcheck.audit.readers.common_tools import step_status, unlisted_action, whole_plan
from stepcheck.audit.readers.fields import (
    Json,
    joined,
    mapping,
    mappings,
    optional_text,
    text,
    texts_in,
)

SHELLS = ("Bash", "PowerShell", "Monitor")
_SPEAKS = ("SendUserMessage", "Brief", "StructuredOutput")
TODO_LISTS = ("TodoWrite", "todo_write")
PLAN_TOOLS = frozenset({*TODO_LISTS, "TaskCreate", "TaskUpdate"})
POLLS = frozenset({"TaskOutput", "BashOutput", "AgentOutputTool"})
STOPS = frozenset({"TaskStop", "KillShell", "KillBash"})
_BOOKKEEPING = PLAN_TOOLS | {
    "TodoRead",
    "TaskList",
    "TaskGet",
    "ToolSearch",
    "EnterPlanMode",
    *_SPEAKS,
}

_EXIT = lazy(r"(?:Error: )?Exit code:? (-?\d{1,9})\n?")
_INTERRUPTED = "[Request interrupted by user"
_NEVER_RAN = ("Sibling tool call errored", "Cancelled: parallel tool call")
_REFUSED = lazy(
    r"The user doesn't want to (?:proceed|take this action)|User (?:rejected|denied)|"
    r"Permission (?:to (?:use|read|edit|write) |for this (?:action|tool use) )|"
    r"(?:PreToolUse|PermissionRequest)(?::\S+)? hook |Hook PreToolUse|Blocked by hook|"
    r"(?:\S+ )?operation blocked by hook|Claude requested permissions|"
    r"[^\n]{0,300}\b(?:requires|needs) approval|[^\n]{0,99}denied by your permission settings"
)
_BACKGROUND = lazy(
    r"(?:Command [^\n]{0,120}?background[^\n]{0,120}?\bID:|Monitor started \(task) ([\w-]+)"
)
_OUTPUT_FILE = lazy(r"(?:written|saved)(?: there)? to: (\S+?)\.?(?:\s|$)")
_SILENCE = lazy(r"\((?:\w+ completed with no output|no content)\)\s*", re.IGNORECASE)
_CREATED = lazy(r"Task #(\S+) created")


def action_of(name: str, given: Json, cwd: str) -> Action:
    match name:
        case "Monitor" if "command" not in given:  # it listens to a socket
            return Other(name, text(given, "description"))
        case _ if name in SHELLS:
            return common_tools.shell(text(given, "command"), cwd)
        case "Read" | "NotebookRead" | "LS":
            return Look(text(given, "file_path", "notebook_path", "path"))
        case "Grep" | "Glob":
            return common_tools.search(text(given, "path"), text(given, "pattern"))
        case "Edit" | "MultiEdit":
            return common_tools.replacements(
                text(given, "file_path"), given, "old_string", "new_string"
            )
        case "Write":
            return common_tools.write(text(given, "file_path"), optional_text(given, "content"))
        case "NotebookEdit":
            return common_tools.script(text(given, "notebook_path"))
        case "Task" | "Agent":
            return common_tools.delegate(given)
        case "Workflow" | "RemoteTrigger":  # other agents work, out of the record's sight
            return Other(name, text(given, "name", "description"), opaque=True)
    return Bookkeeping() if name in _BOOKKEEPING else unlisted_action(name, given, cwd)


def reply_of(at: Place, call: str, action: Action, output: str, *, error: bool) -> Reply:
    """A result, read from its text and its error mark."""
    is_shell = isinstance(action, Shell)
    opening = output[:400].lstrip().removeprefix("<tool_use_error>")
    persisted = opening.startswith("<persisted-output>")
    cut = persisted or (is_shell and " truncated] ..." in output)
    if not error:
        running = is_shell and background_id(output) is not None
        file = _OUTPUT_FILE.search(output[:1_000]) if running or persisted else None
        failed = isinstance(action, Delegate) and opening.startswith("API Error")
        return Reply(
            at,
            call,
            Status.FAILED if failed else Status.OK,
            "" if running or (opening[:1] == "(" and _SILENCE.fullmatch(opening)) else output,
            0 if is_shell and not running else None,
            cut,
            running,
            file[1] if file else None,
        )
    code = _EXIT.match(opening)
    rest = output.lstrip()[code.end() :] if code else output
    if opening.startswith(_INTERRUPTED) or (code and _INTERRUPTED in rest[:100] + rest[-100:]):
        return Reply(at, call, Status.INTERRUPTED, rest)
    if code:
        timed_out = "Command timed out" in rest[:100] + rest[-200:]
        return Reply(at, call, Status.FAILED, rest, int(code[1]), cut, killed=timed_out)
    if opening.startswith(_NEVER_RAN):
        return Reply(at, call, Status.SKIPPED, output)
    if _REFUSED.match(opening):
        return Reply(at, call, Status.REFUSED, output)
    if is_shell and output.startswith("<tool_use_error>"):  # rejected before it started
        return Reply(at, call, Status.SKIPPED, output)
    killed = is_shell and "Command timed out" in opening
    return Reply(at, call, Status.FAILED, output, 1 if is_shell else None, cut, killed=killed)


def background_id(output: str) -> str | None:
    match = _BACKGROUND.match(output)
    return match[1] if match else None


def words_to_user(name: str, given: Json) -> str:
    """What the agent says through a tool that takes the place of its message."""
    if name not in _SPEAKS:
        return ""
    return "\n\n".join(texts_in(given)) if name == "StructuredOutput" else text(given, "message")


def plan_change(at: Place, name: str, given: Json, output: str, details: Json) -> PlanChange | None:
    """What an accepted call of a plan tool did."""
    if name in TODO_LISTS:
        return whole_plan(at, given.get("todos"), "content")
    if details.get("success") is False or re.match(r"Task (?:#\S+ )?not found", output):
        return None
    subject = text(given, "subject") or None
    if name == "TaskUpdate":
        key, status = str(given.get("taskId", given.get("id"))), step_status(given.get("status"))
        return PlanChange(at, (StepChange(key, subject, status),))
    created = _CREATED.match(output)
    key = created[1] if created else str(mapping(details.get("task")).get("id", subject))
    return PlanChange(at, (StepChange(key, subject, StepStatus.PENDING),))


_ENDINGS = {
    "completed": Status.OK,
    "failed": Status.FAILED,
    "killed": Status.INTERRUPTED,
    "stopped": Status.INTERRUPTED,
}
_TASK_ID = lazy(r"<task-id>([^<]{0,200})</task-id>")
_CODE = lazy(r"(?:exit code:?|failed \(exit) (-?\d{1,9})")  # a command's, or a monitor's


class TaskState(Struct, frozen=True):
    """How a background task stands."""

    task: str
    status: Status | None
    exit_code: int | None
    output: str | None


def tagged(source: str, tag: str) -> str | None:
    """The text in a pair of tags. The harness does not escape it, so this is no XML."""
    start = source.find(f"<{tag}>")
    if start < 0:
        return None
    end = source.find(f"</{tag}>", start)
    return source[start + len(tag) + 2 : end if end >= 0 else None]


def notifications(source: str) -> list[TaskState]:
    found: list[TaskState] = []
    for part in source.split("<task-notification>")[1:]:
        code = _CODE.search(tagged(part, "summary") or "")
        head = part.partition("<summary>")[0]  # one notice may name several tasks
        printed = tagged(part, "event")  # by a monitor's command
        tasks = _TASK_ID.findall(head) or [""]
        found += (_task_state(task, part, code[1] if code else "", printed) for task in tasks)
    return found


def polled(task: str, result: str) -> TaskState:
    """The answer to a call that asked after a task."""
    streams = [tagged(result, tag) for tag in ("output", "stdout", "stderr")]
    output = "\n".join(filter(None, streams)) or None
    return _task_state(task, result, (tagged(result, "exit_code") or "").strip(), output)


def _task_state(task: str, source: str, code: str, output: str | None) -> TaskState:
    status = _ENDINGS.get((tagged(source, "status") or "").strip())
    exit_code = int(code) if re.fullmatch(r"-?\d{1,9}", code) else None
    if exit_code and status is Status.OK:
        status = Status.FAILED
    return TaskState(task.strip(), status, exit_code, output)


def hook_output(attachment: Json) -> str:
    """What a hook printed or an editor found, if the attachment is of either."""
    kind = text(attachment, "type")
    if kind == "diagnostics":
        return "\n".join(_diagnostics(attachment))
    if kind == "async_hook_response":
        if attachment.get("hookEvent") not in ("PostToolUse", "Stop"):
            return ""
        if answer := mapping(attachment.get("response")):
            context = text(mapping(answer.get("hookSpecificOutput")), "additionalContext")
            if told := context or text(answer, "systemMessage", "reason"):
                return told
    elif not kind.startswith("hook_"):
        return ""
    printed = f"{text(attachment, 'stdout')}\n{text(attachment, 'stderr')}".strip()
    blocked = text(mapping(attachment.get("blockingError")), "blockingError")
    return printed or blocked or joined(attachment.get("content"))


def _diagnostics(attachment: Json) -> Iterator[str]:
    for file in mappings(attachment.get("files")):
        for found in mappings(file.get("diagnostics")):
            if (severity := text(found, "severity")) in ("Error", "Warning"):
                message = text(found, "message").partition("\n")[0]
                yield f"{severity} in {text(file, 'uri')}: {message}"
