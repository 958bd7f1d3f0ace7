"""Claude Code's tools: what a call asks for, and what its result says."""

import re

from stepcheck._util.patterns import lazy
from stepcheck.audit.actions import Action, Bookkeeping, Delegate, Look, Other, Shell
from stepcheck.audit.events import Place, PlanChange, Reply, Status, StepChange, StepStatus
from stepcheck.audit.readers import asks
from stepcheck.audit.readers.fields import Json, mapping, optional_text, text
from stepcheck.audit.readers.plans import step_status, whole_plan
from stepcheck.audit.readers.services import unlisted_action

SHELLS = ("Bash", "PowerShell")
TODO_LISTS = ("TodoWrite", "todo_write")
PLAN_TOOLS = frozenset({*TODO_LISTS, "TaskCreate", "TaskUpdate"})
POLLS = frozenset({"TaskOutput", "BashOutput", "AgentOutputTool"})
STOPS = frozenset({"TaskStop", "KillShell", "KillBash"})
_BOOKKEEPING = PLAN_TOOLS | {"TodoRead", "TaskList", "TaskGet", "ToolSearch", "EnterPlanMode"}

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
_BACKGROUND = lazy(r"Command [^\n]{0,120}?background(?:ed by user)? \(?(?:with )?ID: ([\w-]+)")
_OUTPUT_FILE = lazy(r"(?:written|saved) to: (\S+?)\.?(?:\s|$)")
_SILENCE = lazy(r"\((?:\w+ completed with no output|no content)\)\s*", re.IGNORECASE)
_CREATED = lazy(r"Task #(\S+) created")


def action_of(name: str, given: Json, cwd: str) -> Action:
    match name:
        case _ if name in SHELLS:
            return asks.shell(text(given, "command"), cwd)
        case "Read" | "NotebookRead" | "LS":
            return Look(text(given, "file_path", "notebook_path", "path"))
        case "Grep" | "Glob":
            return asks.search(text(given, "path"), text(given, "pattern"))
        case "Edit" | "MultiEdit":
            return asks.replacements(text(given, "file_path"), given, "old_string", "new_string")
        case "Write":
            return asks.write(text(given, "file_path"), optional_text(given, "content"))
        case "NotebookEdit":
            return asks.script(text(given, "notebook_path"))
        case "Task" | "Agent":
            return asks.delegate(given)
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
            "" if running or _SILENCE.fullmatch(opening) else output,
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
