"""Follows a session line by line. Subagents' events lie among those of their parent."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from stepcheck._util.bounded import keep
from stepcheck.audit.events import (
    STEM,
    Actor,
    AgentMessage,
    Call,
    Event,
    Gap,
    HookOutput,
    Place,
    Progress,
    Prompt,
    Reply,
    Session,
    Status,
    TurnEnd,
)
from stepcheck.audit.readers.arguments import arguments_of
from stepcheck.audit.readers.copilot_cli import tools
from stepcheck.audit.readers.copilot_cli.todos import Todos
from stepcheck.audit.readers.fields import Json, joined, mapping, number, text
from stepcheck.audit.readers.jsonl import LineReader, unknown
from stepcheck.audit.readers.orphans import orphan
from stepcheck.audit.readers.sparse import decoder_of, shape
from stepcheck.audit.readers.voices import MISSING_SUBAGENT, is_speech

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
)
_KEPT = 1_000


class _Open(Struct):
    call: Call
    name: str
    given: Json
    denied: bool = False


def cwd_in(data: Json) -> str:
    """Early versions name the folder only in a notice that it is trusted."""
    notice, trusted, _ = text(data, "message").partition(" has been added to trusted folders")
    named = text(mapping(data.get("context")) or data, "cwd")
    return named or (notice.removeprefix("Folder ") if trusted else "")


class Reader(LineReader[Json]):
    decoder = decoder_of("type agentId", data=shape(_DATA))

    def __init__(self, path: Path | None = None) -> None:
        super().__init__()
        self._begin("")

    def _begin(self, session: str) -> None:
        self._session = session
        self._cwd = self._model = ""
        self._open: dict[str, _Open] = {}
        self._shells: dict[str, str] = {}  # the call that each is still running
        self._todos = Todos()
        self._batch: str | None = None
        self._last_words: AgentMessage | None = None
        self._send_back = ""
        self._shows_subagents = False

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
                if asked := self._open.get(text(data, "toolCallId")):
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
            yield Session(fresh=fresh, began=text(data, "startTime") or None)
        elif kind == "session.resume" and not self._session:
            yield Session(continued=True)
        if cwd := cwd_in(data):
            self._cwd = cwd
            yield Session(cwd)
        yield from self._name_model(text(data, "selectedModel", "newModel"))

    def _name_model(self, model: str) -> Iterator[Event]:
        if model not in ("", "auto", self._model):
            self._model = model
            yield Session(model=model)

    def _assistant(self, data: Json, at: Place) -> Iterator[Event]:
        self._batch = f"line {at.line}"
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
        key, name = text(data, "toolCallId"), text(data, "toolName")
        given = arguments_of(data.get("arguments"))
        if key in self._open and self._open[key].call.actor is Actor.USER:
            return
        self._shows_subagents |= actor is Actor.SUBAGENT
        if actor is Actor.AGENT and name not in ("task_complete", "report_intent"):
            self._last_words = None
        call = Call(at, key, tools.action_of(name, given, self._cwd), self._batch, actor)
        keep(self._open, key, _Open(call, name, given), _KEPT)
        yield call

    def _result(self, data: Json, at: Place) -> Iterator[Event]:
        key, output = text(data, "toolCallId"), text(mapping(data.get("result")), "content")
        asked = self._open.pop(key, None)
        if asked is None:
            yield from orphan(at, key, tools.shell_ending(output)[0])
            return
        reply = tools.reply_of(at, key, asked.call.action, data)
        if asked.denied and data.get("success") is not True:
            reply = replace(reply, status=Status.REFUSED)
        if reply.running:
            keep(self._shells, tools.shell_ending(output)[2], key, _KEPT)
        if asked.call.actor is Actor.AGENT:
            yield from self._name_model(text(data, "model"))
        yield reply
        if reply.status is Status.OK:
            yield from self._effects(asked, output, at)

    def _effects(self, asked: _Open, output: str, at: Place) -> Iterator[Event]:
        name, given, is_own = asked.name, asked.given, asked.call.actor is Actor.AGENT
        shell = str(given.get("shellId", given.get("sessionId")))
        if name in tools.POLLS:
            printed, code, _ = tools.shell_ending(output)
            yield from self._shell_news(shell, at, printed, code)
        elif name in tools.STOPS and shell in self._shells:
            yield Progress(at, self._shells.pop(shell), Status.INTERRUPTED)
        elif name in ("task", "read_agent") and not self._shows_subagents:
            if not output.startswith("Agent started in background"):
                yield Gap(at, MISSING_SUBAGENT)
        elif name == "sql" and text(given, "database") in ("", "session"):
            change = self._todos.apply(asked.call.at, text(given, "query"), output)
            yield from [change] if is_own and change.steps else ()
        elif name == "update_todo" and is_own:
            yield tools.checklist(asked.call.at, given)
        elif name == "task_complete" and is_own:
            # This call only ends the turn, so the words before it are part of the final message.
            yield from filter(None, [self._last_words])
            yield AgentMessage(asked.call.at, text(given, "summary"))
            self._last_words = None

    def _notified(self, news: Json, at: Place) -> Iterator[Event]:
        if (code := number(news.get("exitCode"))) is not None:
            yield from self._shell_news(str(news.get("shellId")), at, None, code)

    def _shell_news(
        self, shell: str, at: Place, output: str | None, code: int | None
    ) -> Iterator[Event]:
        if call := self._shells.get(shell):
            status = None if code is None else Status.FAILED if code else Status.OK
            yield Progress(at, call, status, output, code)
