"""OpenCode's tool parts. One part holds both a call and its result."""

from collections.abc import Iterator

from stepcheck._util.patterns import lazy
from stepcheck.audit.actions import Action, Bookkeeping, Delegate, Look, Shell
from stepcheck.audit.events import Call, Event, Place, Reply, Status
from stepcheck.audit.readers import asks
from stepcheck.audit.readers.fields import Json, mapping, number, optional_text, text
from stepcheck.audit.readers.plans import whole_plan
from stepcheck.audit.readers.services import unlisted_action
from stepcheck.audit.readers.voices import without_our_notes

ENDED = ("completed", "error")
QUIET_PARTS = tuple(
    "step-start step-finish reasoning patch snapshot file agent subtask retry compaction".split()
)
# The calls inside a `batch` get parts of their own.
_BOOKKEEPING = ("todowrite", "todoread", "plan_enter", "batch")
_REFUSED = lazy(r"(?:Error: )?The user (?:rejected permission|has specified a rule)")
_ABORTED = lazy(r"Tool execution aborted|\[Tool execution was interrupted|The user dismissed")
_NEVER_RAN = lazy(r"(?:Error: )?The \w+ tool was called with invalid arguments")
_REMARKS = lazy(r"<(?:bash|shell)_metadata>([^<]*)</(?:bash|shell)_metadata>\s*$")
_KEPT_IN = lazy(r"Full output saved to: (\S+)")
_TASK = lazy(r"\bses_\w+")


def action_of(part: Json, cwd: str) -> Action:
    name, given = text(part, "tool"), mapping(mapping(part.get("state")).get("input"))
    path = text(given, "filePath", "path")
    match name:
        case "bash" | "shell":
            return asks.shell(text(given, "command"), cwd, text(given, "workdir"))
        case "read" | "list":
            return Look(path)
        case "grep" | "glob":
            return asks.search(path, text(given, "pattern"))
        case "write":
            return asks.write(path, optional_text(given, "content"))
        case "edit" | "multiedit":
            return asks.replacements(path, given, "oldString", "newString")
        case "apply_patch" | "patch":
            return asks.patch(text(given, "patchText"))
        case "task":
            return asks.delegate(given)
    return Bookkeeping() if name in _BOOKKEEPING else unlisted_action(name, given, cwd)


def subagent_of(call: Call, state: Json) -> str | None:
    """The session that the call started; empty if that is not recorded, None if it started none."""
    error = text(state, "error")
    if not isinstance(call.action, Delegate) or _REFUSED.match(error) or _NEVER_RAN.match(error):
        return None
    named = _TASK.search(text(state, "output")[:200])
    return text(mapping(state.get("metadata")), "sessionId") or (named[0] if named else "")


def outcome(call: Call, part: Json, at: Place) -> Iterator[Event]:
    """For a part that has ended."""
    state = mapping(part.get("state"))
    details = mapping(state.get("metadata"))
    if state.get("status") == "error":
        yield _error_reply(call, text(state, "error"), details, at)
        return
    output = without_our_notes(text(state, "output"))
    if isinstance(call.action, Shell):
        yield _command_reply(call.id, output, details, at)
        return
    before = optional_text(mapping(details.get("filediff")), "before")
    created = part.get("tool") == "write" and details.get("exists") is False
    cut = details.get("truncated") is True
    yield Reply(at, call.id, Status.OK, output, cut=cut, before="" if created else before)
    todos = details.get("todos", mapping(state.get("input")).get("todos"))
    if part.get("tool") == "todowrite" and isinstance(todos, list):
        yield whole_plan(call.at, todos, "content")


def _error_reply(call: Call, error: str, details: Json, at: Place) -> Reply:
    if _REFUSED.match(error):
        return Reply(at, call.id, Status.REFUSED, error)
    if _ABORTED.match(error) or details.get("interrupted") is True:
        return Reply(at, call.id, Status.INTERRUPTED, text(details, "output"))
    never_ran = isinstance(call.action, Shell) and _NEVER_RAN.match(error)
    status = Status.SKIPPED if never_ran else Status.FAILED
    return Reply(at, call.id, status, without_our_notes(error))


def _command_reply(call: str, output: str, details: Json, at: Place) -> Reply:
    remarks = ""
    if found := _REMARKS.search(output, max(len(output) - 1_000, 0)):
        output, remarks = output[: found.start()].rstrip(), found[1]
    output = output.removeprefix("(no output)")
    if "User aborted the command" in remarks:
        return Reply(at, call, Status.INTERRUPTED, output)
    code, killed = number(details.get("exit")), "terminated command" in remarks
    cut = details.get("truncated") is True or "truncated output" in remarks
    kept = _KEPT_IN.search(output) if cut else None
    file = text(details, "outputPath") or (kept[1] if kept else None)
    status = Status.FAILED if code or killed else Status.OK
    return Reply(at, call, status, output, code, cut, output_file=file, killed=killed)
