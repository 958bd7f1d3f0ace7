"""Copilot CLI's tools: what a call asks for, and what its result says."""

import re

from stepcheck._language.checkboxes import checkbox
from stepcheck._util.patterns import lazy
from stepcheck.audit.actions import Action, Bookkeeping, Look, Mode, Other, Shell
from stepcheck.audit.events import Place, PlanChange, Reply, Status
from stepcheck.audit.readers import asks
from stepcheck.audit.readers.fields import Json, mapping, number, optional_text, text
from stepcheck.audit.readers.plans import whole_plan
from stepcheck.audit.readers.services import unlisted_action
from stepcheck.audit.readers.voices import without_our_notes

POLLS = frozenset({"read_bash", "read_powershell", "write_bash", "write_powershell"})
STOPS = frozenset({"stop_bash", "stop_powershell"})
_BOOKKEEPING = ("report_intent", "update_todo", "task_complete", "store_memory", "list_agents")

_ENDING = lazy(
    r"<(?:(?:exited|(?:shellId|sessionId|command with id): \S+ (?:completed|exited)) "
    r"with exit code (-?\d{1,10})"
    r"|command (?:started in (?:detached )?background )?with (?:shellId|sessionId|id): "
    r"([^\s>]+)(?: is still running[^>]{0,600})?)>"
)
_SAVED = lazy(r"Output too large to read at once [^\n]{0,40}Saved to: (\S+)")
_REFUSED = lazy(r"The user rejected|Permission denied and could not request|Denied by \w+ hook")
_INTERRUPTED = lazy(r"(?i)(?:the )?(?:tool |operation |execution )*(?:was )?(?:abort|cancel)")
_ITEM = lazy(r"^[ \t]*(?:[-*]|\d+\.) (.+)", re.MULTILINE)
_TAIL = 4_000


def action_of(name: str, given: Json, cwd: str) -> Action:
    path = text(given, "path")
    match text(given, "command") if name == "str_replace_editor" else name:
        case "bash" | "powershell" | "local_shell":
            return asks.shell(text(given, "command"), cwd)
        case "view":
            return Look(path)
        case "grep" | "rg" | "glob":
            return asks.search(path, text(given, "pattern"))
        case "edit" | "str_replace":
            return asks.replacements(path, given, "old_str", "new_str")
        case "insert":
            return asks.change(path, Mode.APPEND, optional_text(given, "new_str"))
        case "create":
            return asks.write(path, optional_text(given, "file_text"))
        case "apply_patch":
            return asks.patch(text(given, "input", "patch"))
        case "task" | "write_agent":
            return asks.delegate(given, "message")
        case "sql" if "todo" in text(given, "query").lower():
            return Bookkeeping()
    if name in POLLS | STOPS or name in ("list_bash", "list_powershell"):
        typed = text(given, "input").replace("{enter}", "").strip()
        return Other(name, typed, opaque=len(typed) > 1)
    return Bookkeeping() if name in _BOOKKEEPING else unlisted_action(name, given, cwd)


def reply_of(at: Place, call: str, action: Action, data: Json) -> Reply:
    output = text(mapping(data.get("result")), "content")
    if data.get("success") is False:
        error = mapping(data.get("error"))
        message = text(error, "message") or text(data, "error") or output
        if error.get("code") in ("denied", "rejected") or _REFUSED.match(message):
            return Reply(at, call, Status.REFUSED, message)
        if _INTERRUPTED.match(message):
            return Reply(at, call, Status.INTERRUPTED, message)
        if not isinstance(action, Shell):
            return Reply(at, call, Status.FAILED, message)
        output = message
        if shell_ending(output)[1] is None:  # the tool failed, so the command never ran
            killed = "timed out" in message[:200]
            return Reply(
                at, call, Status.FAILED if killed else Status.SKIPPED, output, killed=killed
            )
    if not isinstance(action, Shell):
        return Reply(at, call, Status.OK, without_our_notes(output))
    output, code, shell = shell_ending(output)
    if code is None and not shell:
        code = number(mapping(data.get("shellExecution")).get("exitCode"))
    saved = _SAVED.match(output)
    status = Status.FAILED if code else Status.OK if code == 0 or shell else Status.UNSEEN
    return Reply(
        at, call, status, output, code, bool(saved), bool(shell), saved[1] if saved else None
    )


def shell_ending(output: str) -> tuple[str, int | None, str]:
    """The command's own output, and its exit code or the shell in which it still runs."""
    endings = list(_ENDING.finditer(output, max(len(output) - _TAIL, 0)))
    if not endings:
        return without_our_notes(output), None, ""
    last = endings[-1]  # what follows it was added by a hook
    return (
        output[: last.start()].removesuffix("\n"),
        int(last[1]) if last[1] else None,
        last[2] or "",
    )


def checklist(at: Place, given: Json) -> PlanChange:
    """Before the todos were SQL, `update_todo` was sent a Markdown list."""
    steps = [
        {"text": box.text, "status": "done" if box.state == "done" else "pending"}
        for box in map(checkbox, _ITEM.findall(text(given, "todos")))
        if box and box.text
    ]
    return whole_plan(at, steps, "text")
