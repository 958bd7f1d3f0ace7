"""Turns OpenCode's messages into events. One tool part holds both a call and its result."""

import re
from collections.abc import Iterable, Iterator
from typing import Protocol

from stepcheck._util.bounded import keep
from stepcheck._util.patterns import lazy
from stepcheck.audit.events import (
    STEM,
    Action,
    Actor,
    AgentMessage,
    Bookkeeping,
    Call,
    Delegate,
    Edit,
    Event,
    Gap,
    HookOutput,
    Look,
    Other,
    Place,
    Progress,
    Prompt,
    Reply,
    Session,
    Shell,
    Status,
    TurnEnd,
)
from stepcheck.audit.readers import common_tools
from stepcheck.audit.readers.attribution import MISSING_SUBAGENT, without_our_notes
from stepcheck.audit.readers.common_tools import unlisted_action, whole_plan
from stepcheck.audit.readers.fields import Json, mapping, mappings, number, optional_text, text
from stepcheck.audit.readers.jsonl import unknown
from stepcheck.audit.readers.masked_ids import real_id
from stepcheck.audit.readers.opencode.version_2 import folder_of, with_parts

ENDED = ("completed", "error")
QUIET_PARTS = tuple(
    "step-start step-finish reasoning patch snapshot file agent subtask retry compaction".split()
)
_QUIET_ROLES = ("system", "skill", "agent-switched", "model-switched")
# The calls inside a `batch` get parts of their own.
_BOOKKEEPING = ("todowrite", "todoread", "plan_enter", "batch")
_REFUSED = lazy(
    r"(?:Error: )?The user (?:rejected permission|has specified a rule)|Permission denied: \w"
    r"|This non-interactive run cannot ask the user for permission"
)
_ABORTED = lazy(
    r"Tool execution (?:aborted|interrupted)|\[Tool execution was interrupted|The user dismissed"
)
_NEVER_RAN = lazy(
    r"(?:Error: )?The \w+ tool was called with invalid arguments|Invalid arguments for tool "
)
_REMARKS = lazy(r"<(?:bash|shell)_metadata>([^<]*)</(?:bash|shell)_metadata>\s*$")
_KEPT_IN = lazy(r"[Ff]ull output saved to:? ([^\s\]]+)")
_ENDING = lazy(r"\n*^(?:Exited with code \w+|Timed out before completion|Killed by \w+)\Z", re.M)
_STREAMS_TO = lazy(r"Output is streaming to: (.+)")
_DIAGNOSTICS = lazy(r"<(?:file_|project_)?diagnostics[ >]")
_TASK = lazy(r"\bses_\w+")


def action_of(part: Json, cwd: str) -> Action:
    name, given = text(part, "tool"), mapping(mapping(part.get("state")).get("input"))
    path = text(given, "filePath", "path")
    match name:
        case "bash" | "shell":
            return common_tools.shell(text(given, "command"), cwd, text(given, "workdir"))
        case "read" | "list":
            return Look(path)
        case "grep" | "glob":
            return common_tools.search(path, text(given, "pattern"))
        case "write":
            return common_tools.write(path, optional_text(given, "content"))
        case "edit" | "multiedit":
            return common_tools.replacements(path, given, "oldString", "newString")
        case "apply_patch" | "patch":
            return common_tools.patch(text(given, "patchText"))
        case "task" | "subagent":
            return common_tools.delegate(given)
        case "execute" if "code" in given:
            return _script(text(given, "code"), _details(mapping(part.get("state"))))
    return Bookkeeping() if name in _BOOKKEEPING else unlisted_action(name, given, cwd)


def _script(code: str, details: Json) -> Other:
    """A script of `execute` reaches the world only by `fetch`, and by calls that are listed.

    Their results are not, so any that may have done work hides it.
    """
    calls = details.get("toolCalls")
    inner = (unlisted_action(text(c, "tool"), mapping(c.get("input")), "") for c in mappings(calls))
    may_act = any(not isinstance(action, Other) or action.opaque for action in inner)
    return Other("execute", code[:200], opaque=may_act or calls is None or "fetch" in code)


def _details(state: Json) -> Json:
    details = mapping(state.get("metadata"))
    return mapping(details.get("metadata")) or details  # as the stream of version 2 has them


def _is_refused(state: Json) -> bool:
    return state.get("refused") is True or bool(_REFUSED.match(text(state, "error")))


def background_id(call: Call, state: Json) -> str:
    """The name under which a command goes on in the background, if it does."""
    details = _details(state)
    goes_on = isinstance(call.action, Shell) and details.get("status") == "running"
    return text(details, "shellID") if goes_on and state.get("status") == "completed" else ""


def subagent_of(call: Call, state: Json) -> str | None:
    """The session that the call started; empty if that is not recorded, None if it started none."""
    error = text(state, "error")
    if not isinstance(call.action, Delegate) or _is_refused(state) or _NEVER_RAN.match(error):
        return None
    named = _TASK.search(text(state, "output")[:200])
    return text(_details(state), "sessionId", "sessionID") or (named[0] if named else "")


def result_events(call: Call, part: Json, at: Place) -> Iterator[Event]:
    """The events for the result of a tool part that has ended."""
    state = mapping(part.get("state"))
    details = _details(state)
    if state.get("status") == "error":
        yield _error_reply(call, state, at)
        return
    if background_id(call, state):
        file = _STREAMS_TO.search(text(state, "output"))
        yield Reply(at, call.id, Status.OK, running=True, output_file=file[1] if file else None)
        return
    output = without_our_notes(text(state, "output"))
    if isinstance(call.action, Shell):
        yield _command_reply(call.id, output, details, at)
        return
    before = optional_text(mapping(details.get("filediff")), "before")
    is_new = details.get("exists") is False or output.startswith("Created file successfully")
    created = part.get("tool") == "write" and is_new
    cut = details.get("truncated") is True
    yield Reply(at, call.id, Status.OK, output, cut=cut, before="" if created else before)
    if isinstance(call.action, Edit) and (found := _DIAGNOSTICS.search(output)):
        yield HookOutput(at, output[found.start() :])
    todos = details.get("todos", mapping(state.get("input")).get("todos"))
    if part.get("tool") == "todowrite" and isinstance(todos, list):
        yield whole_plan(call.at, todos, "content")


def _error_reply(call: Call, state: Json, at: Place) -> Reply:
    error, details = text(state, "error"), _details(state)
    if _is_refused(state):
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
    if found := _ENDING.search(output, max(len(output) - 100, 0)):
        output = output[: found.start()] if details.get("exit") != 0 else output
    output = output.removeprefix("(no output)")
    if "User aborted the command" in remarks or details.get("state") == "cancelled":
        return Reply(at, call, Status.INTERRUPTED, output)
    code = number(details.get("exit"))
    killed = "terminated command" in remarks or details.get("timeout") is True
    cut = details.get("truncated") is True or "truncated output" in remarks
    kept = _KEPT_IN.search(output) if cut else None
    file = text(details, "outputPath") or (kept[1] if kept else None)
    status = Status.FAILED if code or killed or details.get("signal") else Status.OK
    return Reply(at, call, status, output, code, cut, output_file=file, killed=killed)


_KEPT = 2_000
_USERS_COMMAND = "The following tool was executed by the user"


class Children(Protocol):
    """The sessions of a session's subagents, where the store has them."""

    def holds(self, session: str) -> bool: ...

    def work_until(self, time: int | None, at: Place) -> Iterable[Event]: ...


class Messages:
    """Follows a session one message at a time, of either version.

    It holds only data, so it can be stored and resumed.
    """

    def __init__(self, undone_from: str = "", folder: str = "") -> None:
        self.position = 0
        self._undone_from, self._undone = undone_from, False
        self._positions: dict[str, int] = {}
        self._read: dict[tuple[int, int], bool] = {}  # parts, and whether they had ended
        self._cwd = self._model = ""
        self._folder = folder  # for messages that name none
        self._actor = Actor.AGENT
        self._background: dict[str, str] = {}  # the calls of commands, by the client's ids
        self._has_stopped = False

    def read(self, message: object, children: Children | None = None) -> Iterator[Event]:
        message = with_parts(message)
        info, parts = mapping(mapping(message).get("info")), mapping(message).get("parts")
        name, role = real_id(text(info, "id")), info.get("role")
        is_new = name not in self._positions
        self.position += is_new
        at = Place(self._positions.get(name, self.position))
        if name:
            keep(self._positions, name, at.line, _KEPT)
            self._undone |= name == self._undone_from
        if children and (created := number(mapping(info.get("time")).get("created"))):
            yield from children.work_until(created, at)
        if not isinstance(role, str) or not isinstance(parts, list):
            yield Gap(at, "a message of an unexpected shape", damage=True)
        elif role == "assistant":
            yield from self._introduce(info)
            yield from self._assistant(info, mappings(parts), at, children)
            self._has_stopped = info.get("finish") == "stop"
        elif is_new and role == "user":
            yield from self._user(mappings(parts), at)
        elif is_new and role not in _QUIET_ROLES:
            yield from self._notice(role, info, at, message)

    def _notice(self, role: str, info: Json, at: Place, message: object) -> Iterator[Event]:
        """The events for a message of version 2 that is neither a prompt nor the agent's."""
        match role:
            case "idle":
                self._has_stopped = False
                yield TurnEnd(at, interrupted=info.get("outcome") == "interrupted")
            case "synthetic":
                if self._has_stopped:  # else it only joins a turn that goes on
                    yield TurnEnd(at)
                self._has_stopped = False
                details = mapping(info.get("metadata"))
                if call := self._background.pop(text(details, "shellID"), None):
                    output = _within_notice(text(info, "text"))
                    end = _command_reply(call, output, details, at)
                    yield Progress(at, call, end.status, end.output, end.exit_code)
            case "shell":
                action = common_tools.shell(text(info, "command"), self._folder)
                yield Call(at, str(at.line), action, str(at.line), Actor.USER)
                if number(info.get("exit")) is not None:
                    result = mapping(info.get("output"))
                    yield _command_reply(str(at.line), text(result, "output"), result | info, at)
            case "location-switched":
                self._folder = folder_of(info) or self._folder
            case "compaction":
                if at.line == 1:  # a plug-in is given nothing from before the last one
                    yield Session(continued=True)
            case _:
                yield unknown(at, role, message)

    def _introduce(self, info: Json) -> Iterator[Session]:
        cwd, model = text(mapping(info.get("path")), "cwd") or self._folder, text(info, "modelID")
        if (cwd, model) != (self._cwd, self._model):
            self._cwd, self._model = cwd, model
            yield Session(cwd or None, model=model or None)

    def _user(self, parts: list[Json], at: Place) -> Iterator[Event]:
        texts = [part for part in parts if part.get("type") == "text"]
        own = (text(part, "text") for part in texts if not part.get("synthetic"))
        words = "\n".join(words for words in own if not words.startswith(STEM)).strip()
        is_command = any(part.get("text") == _USERS_COMMAND for part in texts)
        self._actor = Actor.USER if is_command else Actor.AGENT
        if words:
            yield Prompt(at, words)
        elif not any(part.get("type") == "compaction" for part in parts):
            yield TurnEnd(at)

    def _assistant(
        self, info: Json, parts: list[Json], at: Place, children: Children | None
    ) -> Iterator[Event]:
        broke_off = bool(info.get("error"))
        # A summary for compaction repeats old claims, and half a message is no final one.
        is_heard = not (self._undone or info.get("summary") is True or broke_off)
        step = 0
        waiting: list[tuple[Call, Json]] = []
        for rank, part in enumerate(parts):
            kind, key = part.get("type"), (at.line, rank)
            if kind in ("step-start", "text"):
                yield from _results(waiting, at, children)
                step += kind == "step-start"
            if kind in QUIET_PARTS or self._read.get(key):
                continue
            ended = True
            if kind == "tool":
                status = mapping(part.get("state")).get("status")
                if status == "pending" and not _is_over(info):  # its input is yet to come
                    continue
                action = action_of(part, self._cwd)
                call = Call(at, f"{at.line}.{rank}", action, f"{at.line}/{step}", self._actor)
                if key not in self._read:
                    yield call
                if ended := status in ENDED:
                    waiting.append((call, part))
                    if name := background_id(call, mapping(part.get("state"))):
                        keep(self._background, name, call.id, _KEPT)
            elif kind != "text":
                yield unknown(at, kind, part)
            elif not (words := text(part, "text")).strip():
                continue
            elif is_heard and not (part.get("synthetic") or words.startswith(STEM)):
                yield AgentMessage(at, words)
            keep(self._read, key, ended, _KEPT)
        yield from _results(waiting, at, children)
        if text(mapping(info.get("error")), "name") == "MessageAbortedError":
            yield TurnEnd(at, interrupted=True)


def _within_notice(notice: str) -> str:
    """The output in `<shell … command="…">`. The command, which is not escaped, may have lines."""
    return notice.partition('">\n')[2].removesuffix("\n</shell>")


def _is_over(info: Json) -> bool:
    return "completed" in mapping(info.get("time"))


def _results(
    waiting: list[tuple[Call, Json]], at: Place, children: Children | None
) -> Iterator[Event]:
    for call, part in waiting:
        state = mapping(part.get("state"))
        if (session := subagent_of(call, state)) is not None:
            if children and children.holds(session):
                yield from children.work_until(number(mapping(state.get("time")).get("end")), at)
            else:
                yield Gap(at, MISSING_SUBAGENT)
        yield from result_events(call, part, at)
    waiting.clear()
