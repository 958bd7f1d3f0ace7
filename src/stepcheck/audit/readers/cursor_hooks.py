"""What Cursor's hook reads: its own log of payloads, which have the results, or the transcript."""

from collections.abc import Iterator
from typing import Any

import msgspec

from stepcheck._util.bounded import keep
from stepcheck.audit.events import (
    Action,
    AgentMessage,
    Call,
    Delegate,
    Edit,
    Event,
    Gap,
    Place,
    Reply,
    Session,
    Shell,
    Status,
    as_seen,
)
from stepcheck.audit.readers.attribution import MISSING_SUBAGENT
from stepcheck.audit.readers.cursor import (
    NOT_IN_TRANSCRIPTS,
    TranscriptReader,
    action_of,
    is_plan_tool,
    plan_change,
    users_turn,
)
from stepcheck.audit.readers.fields import Json, mapping, number, text
from stepcheck.audit.readers.jsonl import LineReader, arguments_of, json_in

_KEPT = 1_000


class UnloggedReader(TranscriptReader):
    """Reads the transcript of a conversation that has no log, so that no call has a result."""

    def read_row(self, row: Any, at: Place) -> Iterator[Event]:
        return as_seen(super().read_row(row, at), NOT_IN_TRANSCRIPTS)


class PayloadReader(LineReader[Json]):
    """Reads one payload a line. With two installations, each comes twice."""

    decoder = msgspec.json.Decoder(dict[str, Any])

    def __init__(self) -> None:
        super().__init__()
        self.has_last_word = False
        """The agent's words are the latest thing in the log."""
        self._root = ""
        self._has_start = False
        self._previous: Json = {}
        self._calls: dict[str, None] = {}
        self._edited: dict[str, None] = {}  # the files whose edit a tool's payload will repeat

    def read_row(self, row: Json, at: Place) -> Iterator[Event]:
        event, call = text(row, "event"), text(row, "tool_use_id")
        if row == self._previous or call in self._calls:
            return
        self._previous = row
        if text(row, "root") != self._root:
            self._root = text(row, "root")
            yield Session(self._root or None)
        if event == "sessionStart":  # Cursor does not wait for it, so the prompt may come first
            self._has_start = True
            return
        self.has_last_word = event == "afterAgentResponse"
        if event == "beforeSubmitPrompt":
            yield from users_turn(at, text(row, "prompt"))
            return
        if not self._has_start:
            self._has_start = True
            yield Session(continued=True)
            yield Gap(at, "the conversation began before the hook's log")
        if event == "afterAgentResponse":
            yield AgentMessage(at, text(row, "text"))
        elif event == "afterFileEdit":
            keep(self._edited, text(row, "file_path"), None, _KEPT)
            yield Call(at, f"line {at.line}", action_of("Edit", row, self._root))
            yield Reply(at, f"line {at.line}", Status.OK)
        else:
            yield from self._call(row, call or f"line {at.line}", at)

    def _call(self, row: Json, call: str, at: Place) -> Iterator[Event]:
        keep(self._calls, call, None, _KEPT)
        name, given = text(row, "tool_name"), arguments_of(row.get("tool_input"))
        action = action_of(name, given, text(row, "cwd") or self._root)
        reply, path = _reply_of(at, call, action, row), text(given, "file_path", "path")
        if isinstance(action, Edit) and reply.status is Status.OK and path in self._edited:
            del self._edited[path]
            return
        yield Call(at, call, action)
        if isinstance(action, Delegate) and reply.status is not Status.REFUSED:
            yield Gap(at, MISSING_SUBAGENT)
        yield reply
        if is_plan_tool(name) and reply.status is Status.OK:
            yield plan_change(at, given)


def _reply_of(at: Place, call: str, action: Action, row: Json) -> Reply:
    if row.get("event") == "postToolUseFailure":
        kind = text(row, "failure_type")
        status = Status.REFUSED if kind == "permission_denied" else Status.FAILED
        status = Status.INTERRUPTED if row.get("is_interrupt") is True else status
        return Reply(at, call, status, text(row, "error_message"), killed=kind == "timeout")
    printed = text(row, "tool_output")
    if not isinstance(action, Shell):
        return Reply(at, call, Status.OK, printed)
    result = json_in(printed) or mapping(row.get("tool_output"))
    streams = "\n".join(filter(None, (text(result, "stdout"), text(result, "stderr"))))
    code = number(result.get("exitCode"))
    status = Status.UNSEEN if code is None else Status.FAILED if code else Status.OK
    return Reply(at, call, status, text(result, "output") or streams, code)
