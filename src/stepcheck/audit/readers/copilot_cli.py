"""GitHub Copilot CLI's event logs: its tools, its sessions and where it keeps them."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from stepcheck._language.checkboxes import checkbox
from stepcheck._util.bounded import keep
from stepcheck._util.patterns import lazy
from stepcheck.audit.events import (
    STEM,
    Action,
    Actor,
    AgentMessage,
    Bookkeeping,
    Call,
    Event,
    Gap,
    HookOutput,
    Look,
    Mode,
    Other,
    Place,
    PlanChange,
    Progress,
    Prompt,
    Reply,
    Session,
    Shell,
    Status,
    TurnEnd,
)
from stepcheck.audit.readers import common_tools
from stepcheck.audit.readers.attribution import (
    MISSING_SUBAGENT,
    is_speech,
    orphan,
    without_our_notes,
)
from stepcheck.audit.readers.common_tools import unlisted_action, whole_plan
from stepcheck.audit.readers.copilot_todos import Todos
from stepcheck.audit.readers.fields import Json, joined, mapping, number, optional_text, text
from stepcheck.audit.readers.format import Format
from stepcheck.audit.readers.jsonl import (
    LineReader,
    arguments_of,
    partial_decoder,
    partial_shape,
    unknown,
)
from stepcheck.audit.readers.lookahead import first_records
from stepcheck.audit.readers.masked_ids import MaskedCalls

POLLS = frozenset({"read_bash", "read_powershell", "write_bash", "write_powershell"})
_STOPS = frozenset({"stop_bash", "stop_powershell"})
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
            return common_tools.shell(text(given, "command"), cwd)
        case "view":
            return Look(path)
        case "grep" | "rg" | "glob":
            return common_tools.search(path, text(given, "pattern"))
        case "edit" | "str_replace":
            return common_tools.replacements(path, given, "old_str", "new_str")
        case "insert":
            return common_tools.change(path, Mode.APPEND, optional_text(given, "new_str"))
        case "create":
            return common_tools.write(path, optional_text(given, "file_text"))
        case "apply_patch":
            return common_tools.patch(text(given, "input", "patch"))
        case "task" | "write_agent":
            return common_tools.delegate(given, "message")
        case "sql" if "todo" in text(given, "query").lower():
            return Bookkeeping()
    if name in POLLS | _STOPS or name in ("list_bash", "list_powershell"):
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


_DATA = (
    "sessionId startTime context cwd message model selectedModel newModel content source kind "
    "toolCallId parentToolCallId toolName arguments success result error output phase "
    "isAutopilotContinuation shellExecution"
)
_PASSED_OVER = (
    *("session.", "hook.", "permission.", "subagent.", "skill.", "system.", "assistant."),
    *("tool.execution_p", "user_input.", "external_tool.", "exit_plan_mode.", "elicitation."),
    *("command.", "mcp.", "model.", "pending_messages.", "sampling.", "tool_search.", "ui."),
    *("commands.", "capabilities.", "auto_mode_switch.", "session_limits_exhausted."),
    *("tool.shell_output", "result"),
)
_KEPT = 1_000


class _Pending(Struct):
    call: Call
    name: str
    given: Json
    denied: bool = False


def _cwd_in(data: Json) -> str:
    """Early versions name the folder only in a notice that it is trusted."""
    notice, trusted, _ = text(data, "message").partition(" has been added to trusted folders")
    named = text(mapping(data.get("context")) or data, "cwd")
    return named or (notice.removeprefix("Folder ") if trusted else "")


class Reader(LineReader[Json]):
    """Follows a session line by line. Subagents' events lie among those of their parent."""

    decoder = partial_decoder("type agentId timestamp", data=partial_shape(_DATA))

    def __init__(self, path: Path | None = None) -> None:
        super().__init__()
        self.last_hook_began = ""
        """In ISO 8601, as the hook's payload has it."""
        self._begin("")

    def _begin(self, session: str) -> None:
        self._session = session
        self._cwd = self._model = ""
        self._open: dict[str, _Pending] = {}
        self._shells: dict[str, str] = {}  # the call that each is still running
        self._todos = Todos()
        self._batch: str | None = None
        self._last_words: AgentMessage | None = None
        self._send_back = ""
        self._shows_subagents = False
        self._masked = MaskedCalls()

    def open_calls_with(self, arguments: object) -> list[str]:
        """The calls with these arguments that have no result yet, latest first."""
        given = arguments_of(arguments)
        return [call for call, asked in reversed(self._open.items()) if asked.given == given]

    def succeed(self, call: str, output: str, at: Place) -> Iterator[Event]:
        """Takes a result that a hook has seen before it is written."""
        return self._result(
            {"toolCallId": call, "success": True, "result": {"content": output}}, at
        )

    def matters(self, record: Json) -> bool:
        return text(record, "type").startswith(("tool.", "user.", "assistant.message"))

    def read_row(self, row: Json, at: Place) -> Iterable[Event]:
        kind, data = text(row, "type"), row.get("data", {})
        is_nested = bool(row.get("agentId") or data.get("parentToolCallId"))
        match kind:
            case "tool.execution_start" | "tool.user_requested":
                actor = Actor.USER if kind == "tool.user_requested" else Actor.AGENT
                return self._call(data, at, Actor.SUBAGENT if is_nested else actor)
            case "tool.execution_complete":
                return self._result(data, at)
            case "permission.completed":
                if asked := self._open.get(self._masked.in_line(text(data, "toolCallId"))):
                    asked.denied = text(mapping(data.get("result")), "kind").startswith("denied")
            case "assistant.message" | "user.message" | "abort" if is_nested:
                self._shows_subagents = True
            case "assistant.message":
                return self._assistant(data, at)
            case "user.message":
                return self._user(data, at)
            case "abort":
                return self._abort(at)
            case "system.notification":
                return self._notified(mapping(data.get("kind")), at)
            case "hook.start":
                self.last_hook_began = text(row, "timestamp")
            case "hook.end" if mapping(data.get("output")).get("decision") == "block":
                self._send_back = text(data["output"], "reason")
            case "workflow.run_started" | "workflow.run_updated" | "workflow.run_settled":
                return (Gap(at, MISSING_SUBAGENT),)
            case "session.snapshot_rewind":
                return (TurnEnd(at), Gap(at, "the session was rewound"))
            case _ if kind.startswith("session.") and not is_nested:
                return self._facts(kind, data)
            case _ if not kind.startswith(_PASSED_OVER):
                return (unknown(at, kind, self.raw),)
        return ()

    def _facts(self, kind: str, data: Json) -> Iterator[Event]:
        if kind == "session.start" and (session := text(data, "sessionId")) != self._session:
            fresh = bool(self._session)
            self._begin(session)
            yield Session(fresh=fresh, began=text(data, "startTime") or None, id=session)
        elif kind == "session.resume" and not self._session:
            yield Session(continued=True)
        if cwd := _cwd_in(data):
            self._cwd = cwd
            yield Session(cwd)
        yield from self._name_model(text(data, "selectedModel", "newModel"))

    def _name_model(self, model: str) -> Iterator[Event]:
        if model not in ("", "auto", self._model):
            self._model = model
            yield Session(model=model)

    def _assistant(self, data: Json, at: Place) -> Iterator[Event]:
        self._batch = f"line {at.line}"
        self._masked.give_up()
        for call, asked in list(self._open.items()):
            if asked.denied and asked.call.actor is Actor.AGENT:  # it got no result of its own
                del self._open[call]
                yield Reply(at, call, Status.REFUSED)
        yield from self._name_model(text(data, "model"))
        if is_speech(words := joined(data.get("content"))):
            self._last_words = AgentMessage(at, words)
            yield self._last_words

    def _user(self, data: Json, at: Place) -> Iterator[Event]:
        words, source = joined(data.get("content")).strip(), text(data, "source") or "user"
        send_back, self._send_back = self._send_back.strip(), ""
        if source.startswith(("skill", "agent-")):  # it comes in the middle of a turn
            return
        is_send_back = bool(send_back) and send_back in words
        if source == "user" and not (
            is_send_back or words.startswith(STEM) or data.get("isAutopilotContinuation")
        ):
            yield Prompt(at, words)
        else:
            yield TurnEnd(at)
            if is_send_back and not send_back.startswith(STEM):
                yield HookOutput(at, send_back)
        self._last_words = None

    def _abort(self, at: Place) -> Iterator[Event]:
        for call, asked in self._open.items():
            if asked.call.actor is Actor.AGENT:
                yield Reply(at, call, Status.REFUSED if asked.denied else Status.INTERRUPTED)
        yield TurnEnd(at, interrupted=True)

    def _call(self, data: Json, at: Place, actor: Actor) -> Iterator[Event]:
        key, name = self._masked.asked(text(data, "toolCallId")), text(data, "toolName")
        given = arguments_of(data.get("arguments"))
        if key in self._open and self._open[key].call.actor is Actor.USER:
            return
        self._shows_subagents |= actor is Actor.SUBAGENT
        if actor is Actor.AGENT and name not in ("task_complete", "report_intent"):
            self._last_words = None
        call = Call(at, key, action_of(name, given, self._cwd), self._batch, actor)
        keep(self._open, key, _Pending(call, name, given), _KEPT)
        yield call

    def _result(self, data: Json, at: Place) -> Iterator[Event]:
        key = self._masked.answered(text(data, "toolCallId"))
        output = text(mapping(data.get("result")), "content")
        asked = self._open.pop(key, None)
        if asked is None:
            yield from orphan(at, key, shell_ending(output)[0])
            return
        reply = reply_of(at, key, asked.call.action, data)
        if asked.denied and data.get("success") is not True:
            reply = replace(reply, status=Status.REFUSED)
        if reply.running:
            keep(self._shells, shell_ending(output)[2], key, _KEPT)
        if asked.call.actor is Actor.AGENT:
            yield from self._name_model(text(data, "model"))
        yield reply
        if reply.status is Status.OK:
            yield from self._effects(asked, output, at)

    def _effects(self, asked: _Pending, output: str, at: Place) -> Iterator[Event]:
        name, given, is_own = asked.name, asked.given, asked.call.actor is Actor.AGENT
        shell = str(given.get("shellId", given.get("sessionId")))
        if name in POLLS:
            printed, code, _ = shell_ending(output)
            yield from self._shell_news(shell, at, printed, code)
        elif name in _STOPS and shell in self._shells:
            yield Progress(at, self._shells.pop(shell), Status.INTERRUPTED)
        elif name in ("task", "read_agent") and not self._shows_subagents:
            if not output.startswith("Agent started in background"):
                yield Gap(at, MISSING_SUBAGENT)
        elif name == "sql" and text(given, "database") in ("", "session"):
            change = self._todos.apply(asked.call.at, text(given, "query"), output)
            yield from [change] if is_own and change.steps else ()
        elif name == "update_todo" and is_own:
            yield checklist(asked.call.at, given)
        elif name == "task_complete" and is_own:
            # This call only ends the turn, so the words before it are part of the final message.
            yield from filter(None, [self._last_words])
            yield AgentMessage(asked.call.at, text(given, "summary"))
            self._last_words = None

    def _notified(self, news: Json, at: Place) -> Iterator[Event]:
        if text(news, "type").startswith("agent_") and not self._shows_subagents:
            yield Gap(at, MISSING_SUBAGENT)
        if (code := number(news.get("exitCode"))) is not None:
            yield from self._shell_news(str(news.get("shellId")), at, None, code)

    def _shell_news(
        self, shell: str, at: Place, output: str | None, code: int | None
    ) -> Iterator[Event]:
        if call := self._shells.get(shell):
            status = None if code is None else Status.FAILED if code else Status.OK
            yield Progress(at, call, status, output, code)


class SubagentReader(Reader):
    """Reads one subagent's events as a session of its own, whose user is its parent."""

    def __init__(self, agent: str) -> None:
        super().__init__()
        self._agent = agent

    def read_row(self, row: Json, at: Place) -> Iterable[Event]:
        kind, data = text(row, "type"), row.get("data", {})
        if row.get("agentId") != self._agent:
            is_shared = kind.startswith(("session.", "hook.start", "system.notification"))
            return super().read_row(row, at) if is_shared else ()
        own = data | {"parentToolCallId": None}
        if text(data, "source").startswith("agent-"):
            own["source"] = "user"
        return super().read_row(row | {"agentId": None, "data": own}, at)


_MARKS = {
    "session.start": "sessionId",
    "assistant.message": "messageId",
    "tool.execution_start": "toolCallId",
}


def _recognises(value: Any) -> bool:
    record = mapping(value)
    mark = _MARKS.get(text(record, "type"))
    return mark is not None and mark in mapping(record.get("data"))


def home() -> Path:
    return Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot").expanduser()


def session_file(session: str) -> Path:
    return home() / "session-state" / session / "events.jsonl"


def _discover(project: Path | None) -> Iterator[Path]:
    store = home() / "session-state"
    for path in chain(store.glob("*/events.jsonl"), store.glob("*.jsonl")):
        cwd = _cwd_of(path)
        if cwd is not None and (project is None or Path(cwd).is_relative_to(project)):
            yield path


def _cwd_of(path: Path) -> str | None:
    """None for a file that is no session."""
    records = list(first_records(path, 5))
    folders = (_cwd_in(mapping(record.get("data"))) for record in records)
    return next(filter(None, folders), "") if any(map(_recognises, records)) else None


FORMATS = (
    Format(
        name="copilot-cli",
        title="GitHub Copilot CLI sessions",
        recognises=_recognises,
        line_reader=Reader,
        newest_tried="1.0.102",
        discover=_discover,
        found_in="~/.copilot/session-state (COPILOT_HOME)",
    ),
)
