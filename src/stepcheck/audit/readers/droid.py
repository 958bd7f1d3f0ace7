"""Factory Droid's sessions: a header, then Anthropic messages, one on each line."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import msgspec
from msgspec.structs import replace

from stepcheck._util.patterns import lazy
from stepcheck.audit.events import (
    Action,
    Event,
    Place,
    PlanChange,
    Reply,
    Session,
    Shell,
    Status,
    TurnEnd,
)
from stepcheck.audit.readers.common_tools import whole_plan
from stepcheck.audit.readers.fields import Json, mapping, text
from stepcheck.audit.readers.format import Format
from stepcheck.audit.readers.harness.calls import Calls, PendingCall
from stepcheck.audit.readers.harness.results import Result
from stepcheck.audit.readers.jsonl import LineReader, unknown
from stepcheck.audit.readers.lookahead import first_text
from stepcheck.audit.readers.messages import parse, take_message

_STEP = lazy(r"(?m)^[ \t]*(?:\d+[.)]|[-*])? ?\[(\w+)\] (.+)$")
_VERDICT = lazy(
    r"\A(?:Error: Command failed \(exit code: -?\d+\)|Command completed successfully)\n"
)
_SAVED = lazy(r"\nFull command output saved to: (.{1,500}) \([\d.]+ ?\w+\)\n")
_STOPPED = lazy(r"(?:Error: )?(?:Tool execution|Command) (?:cancelled by user|was interrupted)")


class _Calls(Calls):
    kinds: ClassVar = {
        "TaskOutput": "delegate",  # a subagent in the background has worked until now
        **dict.fromkeys(("ToolSearch", "Skill", "AskUser", "ExitSpecMode"), "bookkeeping"),
    }

    def reply(self, at: Place, call: str, action: Action, result: Result) -> Reply:
        output = result.output
        if result.error and output.startswith("Error: Exec ended early: insufficient permission"):
            return Reply(at, call, Status.REFUSED, output)
        if _STOPPED.match(output):
            return Reply(at, call, Status.INTERRUPTED, output)
        if not isinstance(action, Shell):
            return super().reply(at, call, action, result)
        if output.startswith("Background process started"):  # nothing tells how it ends
            return Reply(at, call, Status.UNSEEN, output)
        saved = _SAVED.search(output)
        printed = replace(result, output=_SAVED.sub("", _VERDICT.sub("", output)), cut=bool(saved))
        reply = super().reply(at, call, action, printed)
        return replace(reply, output_file=saved[1]) if saved else reply

    def plan(self, asked: PendingCall, reply: Reply) -> PlanChange | None:
        """The plan is a numbered list in a text. It once was a list of objects."""
        listed = _STEP.findall(text(asked.request.given, "todos"))
        if asked.request.name != "TodoWrite" or not listed:
            return super().plan(asked, reply)
        steps = [{"status": status, "text": words.strip()} for status, words in listed]
        return whole_plan(asked.call.at, steps, "text")


class _Reader(LineReader[Json]):
    decoder = msgspec.json.Decoder(dict[str, Any])

    def __init__(self, path: Path | None = None) -> None:
        super().__init__()
        self._calls = _Calls()
        self._session: str | None = None
        self._has_messages = False

    def read_row(self, row: Json, at: Place) -> Iterator[Event]:
        match kind := row.get("type"):
            case "session_start":
                earlier, self._session = self._session, text(row, "id")
                if fresh := earlier not in (None, self._session):
                    self._calls, self._has_messages = _Calls(), False
                self._calls.cwd = text(row, "cwd")
                yield Session(self._calls.cwd or None, fresh=fresh, id=self._session or None)
            case "message":
                yield from self._message(row, at)
            case "agent_turn_outcome":
                yield TurnEnd(at, interrupted=row.get("reason") == "cancelled")
            case "compaction_state":  # it leaves the file's own earlier messages in place
                yield Session(continued=not self._has_messages)
            case "todo_state" | "session_end":
                pass
            case _:
                yield unknown(at, kind, self.raw)

    def _message(self, row: Json, at: Place) -> Iterator[Event]:
        record = mapping(row.get("message"))
        message = parse(record)
        is_aside = text(record, "visibility") in ("llm_only", "user_only")
        if not message.role:
            yield self.damage(at, "a message of an unexpected shape")
        elif message.requests or message.results or not is_aside:
            self._has_messages = True
            yield Session(
                model=text(record, "modelId") or None, began=text(row, "timestamp") or None
            )
            yield from take_message(self._calls, at, message)


def _recognises(value: Any) -> bool:
    record = mapping(value)
    is_header = record.get("type") == "session_start" and "id" in record
    return is_header and not record.keys().isdisjoint(("title", "sessionTitle", "owner"))


def _discover(project: Path | None) -> Iterator[Path]:
    home = Path(os.environ.get("FACTORY_HOME_OVERRIDE") or Path.home()).expanduser()
    store = home / ".factory" / "sessions"
    for path in (*store.glob("*.jsonl"), *store.glob("*/*.jsonl")):
        if project is None or Path(first_text(path, "cwd")).is_relative_to(project):
            yield path


FORMATS = (
    Format(
        name="droid",
        title="Factory Droid sessions",
        newest_tried="0.215.0",
        recognises=_recognises,
        line_reader=_Reader,
        discover=_discover,
        found_in="~/.factory/sessions (FACTORY_HOME_OVERRIDE)",
    ),
)
