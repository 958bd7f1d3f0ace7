"""The tools of Pi and Oh My Pi, where they differ from the common ones."""

from collections.abc import Iterator
from typing import Literal

from stepcheck._util.patterns import lazy
from stepcheck.audit.events import (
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
    Publish,
    Reply,
    Shell,
    Status,
)
from stepcheck.audit.readers import common_tools
from stepcheck.audit.readers.fields import (
    Json,
    joined,
    mapping,
    mappings,
    number,
    optional_text,
    text,
    texts_in,
)
from stepcheck.audit.readers.harness import results, tools
from stepcheck.audit.readers.jsonl import json_in

_BOOKKEEPING = ("todo", "checkpoint", "rewind", "context_notes", "new_context", "memory_edit")
_PUBLISHES: dict[str, tuple[Literal["push", "pr"], ...]] = {
    "pr_create": ("pr",),
    "mr_create": ("pr",),
    "pr_push": ("push",),
    "mr_push": ("push",),
}
_DEVICE = "xd://"  # writing to it calls the tool of that name
_LINES = lazy(r"(?::(?:raw|[\d,+-]+))+\Z")
_FILE_HEADER = lazy(r"(?m)^\[(.+)#[0-9A-Fa-f]{4}\]$")
_DIFF_ROW = lazy(r"([ +-]) *\d+\|(.*)")


def is_told_by_its_result(name: str, given: Json) -> bool:
    """Whether only the result says what the call did: an edit by line numbers, say."""
    if name == "edit":
        return "input" in given or any(
            "op" in e or "diff" in e for e in mappings(given.get("edits"))
        )
    return name == "codemode" or text(given, "path").startswith("conflict://")


def action_of(name: str, given: Json, cwd: str, result: Json) -> Action:
    """`result` is the call's result message, or empty if that is still to come."""
    path, details = text(given, "path").removeprefix("@"), mapping(result.get("details"))
    match name:
        case "edit" if edits := tuple(_landed(details)):
            return Edit(edits)
        case "edit" if patch := text(given, "input"):
            named = [FileEdit(one, Mode.SCRIPT) for one in _FILE_HEADER.findall(patch)]
            return common_tools.edit(*named) if named else common_tools.patch(patch)
        case "write" if path.startswith(_DEVICE):
            tool = path.removeprefix(_DEVICE)
            if tool != name:
                return action_of(tool, json_in(text(given, "content")), cwd, {})
        case "write" if path.startswith("conflict://"):
            return common_tools.script(text(details, "resolvedPath"))
        case "write" if "://" in path:  # a note or a message, and no file of the project
            return Other(name, path, opaque=not path.startswith(("local:", "agent:", "memory:")))
        case "read":
            return Look(_LINES.sub("", path[:4_096]))
        case "find" | "ast_grep":
            return common_tools.search(path, text(given, "pattern", "pat", "query"))
        case "task":
            return Delegate(" ".join(texts_in(given.get("tasks") or given)))
        case "codemode":  # its script can act only through the calls that are listed
            return Other(
                name, opaque=mapping(result.get("nestedCalls")).get("complete") is not True
            )
        case "github" | "gitlab" if what := _PUBLISHES.get(text(given, "op")):
            return Publish(what, text(given, "body", "description"))
        case "github" | "gitlab" | "lsp" | "debug" | "resolve":
            return Other(name, text(given, "op", "action"), opaque=True)
        case "hub":
            return Other(name, text(given, "op"), opaque=given.get("op") in ("start", "restart"))
        case _ if name in _BOOKKEEPING:
            return Bookkeeping()
    return tools.action_of(name, given | {"path": path}, cwd)


def _landed(details: Json) -> Iterator[FileEdit]:
    """What an edit of Oh My Pi's did to each file. Part of a failed one may have landed."""
    for one in mappings(details.get("perFileResults")) or [details]:
        path, diff = text(one, "path"), text(one, "diff")
        if not path or (one.get("isError") and not diff):
            continue
        if source := text(one, "sourcePath"):
            yield from (FileEdit(source, Mode.DELETE), FileEdit(path, Mode.WRITE))
        elif one.get("op") == "delete":
            yield FileEdit(path, Mode.DELETE)
        elif one.get("op") == "create":
            yield FileEdit(path, Mode.WRITE, new=optional_text(one, "newText"))
        elif diff or one.get("diffOmitted"):
            rows = map(_DIFF_ROW.match, diff.split("\n"))
            unified = "\n".join(row[1] + row[2] if row else "@@" for row in rows)
            yield from common_tools.hunk_edits(path, unified)


_NOTE = lazy(
    r"Command (?:exited with code (?P<code>-?\d{1,9})|(?P<killed>timed out after .*)"
    r"|(?P<stopped>aborted)|(?P<signal>terminated without an exit code))"
    r"|\[exit code (?P<bracketed>-?\d{1,9})\]|\[(?P<cut>Showing |raw output: |Some lines trunc).*\]"
    r"|Wall time: [\d.]+ seconds|\[(?:took|ended by) .*\]|\(no output(?:, exit code 0)?\)|"
)
_MOST_NOTES = 16
_NEVER_RAN = lazy(r'Validation failed for tool|Tool \S+ not found|Tool call "\S+" was not executed')
_REFUSED = lazy(r'Tool "\S+" (?:is blocked by user policy|requires approval)')
_STOPPED = lazy(r"Operation aborted|\[Command (?:cancelled|aborted)")


def reply_of(at: Place, call: str, action: Action, result: Json) -> Reply:
    """Reads a result message."""
    output, details = joined(result.get("content")), mapping(result.get("details"))
    if result.get("isError") is not True:
        status = Status.OK
    elif details.get("executed") is False or _NEVER_RAN.match(output):
        return Reply(at, call, Status.SKIPPED)
    elif details.get("__interrupted") or _STOPPED.match(output):
        return Reply(at, call, Status.INTERRUPTED)
    elif isinstance(action, Edit) and any(_landed(details)):
        status = Status.OK
    elif _REFUSED.match(output):
        status = Status.REFUSED
    else:
        status = results.reply_of(at, call, Look(), results.Result(output, error=True)).status
    output = results.without_injected(output)
    if isinstance(action, Shell):
        return _shell_reply(at, call, status, output, details)
    return Reply(at, call, status, output, before=optional_text(details, "oldText"))


def _shell_reply(at: Place, call: str, status: Status, output: str, details: Json) -> Reply:
    """The client's notes follow the command's own output, each on a line."""
    lines = output.rsplit("\n", _MOST_NOTES)
    notes: dict[str, str] = {}
    while lines and (note := _NOTE.fullmatch(lines[-1])):
        notes = {key: value for key, value in note.groupdict().items() if value} | notes
        lines.pop()
    running = mapping(details.get("async")).get("state") == "running"
    killed = details.get("timedOut") is True or (status is not Status.OK and "killed" in notes)
    code = number(details.get("exitCode"))
    if killed:
        status, code = Status.FAILED, None
    elif status is Status.OK and not code:
        code = None if running else 0
    elif (code := code or number(notes.get("code") or notes.get("bracketed"))) or "signal" in notes:
        status = Status.FAILED
    elif "stopped" in notes:
        status = Status.INTERRUPTED
    elif status is Status.FAILED:  # an extension may block a call in any words
        status = Status.UNSEEN
    cut = "cut" in notes or bool(details.get("truncation"))
    saved = text(details, "fullOutputPath") or None
    return Reply(at, call, status, "\n".join(lines), code, cut, running, saved, killed=killed)


def plan_change(at: Place, details: Json) -> PlanChange | None:
    """Oh My Pi's `todo` answers every operation with the whole plan."""
    if not isinstance(details.get("phases"), list):
        return None
    tasks = [task for phase in mappings(details["phases"]) for task in mappings(phase.get("tasks"))]
    steps = [t | {"status": "cancelled"} if t.get("status") == "abandoned" else t for t in tasks]
    return common_tools.whole_plan(at, steps, "content")
