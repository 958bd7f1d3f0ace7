"""Follows the output of `codex exec --json`, in which an item is repeated as it changes."""

from collections.abc import Iterable, Iterator
from math import inf
from pathlib import Path

import msgspec

from stepcheck._util.bounded import keep
from stepcheck.audit.events import (
    Action,
    AgentMessage,
    Call,
    Delegate,
    Event,
    Gap,
    Place,
    Prompt,
    Session,
    TurnEnd,
    Unknown,
)
from stepcheck.audit.readers.attribution import MISSING_SUBAGENT, is_speech
from stepcheck.audit.readers.codex import tools
from stepcheck.audit.readers.common_tools import whole_plan
from stepcheck.audit.readers.fields import Json, mapping, mappings, number, text
from stepcheck.audit.readers.jsonl import LineReader
from stepcheck.audit.readers.masked_ids import real_id

_KEPT = 1_000
_BYTES_A_TOKEN = 4  # as a rule
_NOT_WRITTEN = ("reasoning", "error")
_SHOWN_IN_PART = ("file_change", "collab_tool_call")  # a patch is named, but left out


class StreamReader(LineReader[Json]):
    decoder = msgspec.json.Decoder(Json)
    is_printed = True

    def __init__(self, path: Path | None = None) -> None:
        super().__init__()
        self._thread = ""
        self._open: dict[str, None] = {}
        self._plan: list[Json] = []
        self._most_tokens = 0.0  # that the model can have written for the items so far

    def read_row(self, row: Json, at: Place) -> Iterable[Event]:
        match kind := row.get("type"):
            case "item.started" | "item.updated" | "item.completed":
                if not isinstance(item := row.get("item"), dict):
                    return (self.damage(at, "a record of an unexpected shape"),)
                return self._item(item, at, ended=kind == "item.completed")
            case "thread.started" | "session.created":
                earlier, self._thread = self._thread, text(row, "thread_id", "session_id")
                self._open, self._plan = {}, []
                # Where the stream holds the thread's earlier turns too, nothing is missing.
                self._most_tokens = inf if earlier == self._thread else 0
                return (Session(fresh=earlier not in ("", self._thread), id=self._thread),)
            case "turn.started":  # the words of the prompt are not in the stream
                return (Prompt(at, ""),)
            case "turn.completed":
                written = _tokens_written(mapping(row.get("usage")))
                self.shows_start = 0 < written <= self._most_tokens / _BYTES_A_TOKEN
                return (Session(continued=written > self._most_tokens), TurnEnd(at))
            case "turn.failed":
                return (TurnEnd(at, interrupted=True),)
        return () if kind == "error" else (_unknown(at, kind, row.get("item")),)

    def _item(self, item: Json, at: Place, *, ended: bool) -> Iterator[Event]:
        kind = text(item, "type", "item_type")
        if kind not in _NOT_WRITTEN:
            self._most_tokens += inf if kind in _SHOWN_IN_PART else _most_tokens(item)
        if action := _action_of(kind, item):
            call = real_id(text(item, "id")) or f"{kind} {text(item, 'command', 'tool')[:200]}"
            if call not in self._open:
                keep(self._open, call, None, _KEPT)
                yield Call(at, call, action)
            if ended:
                del self._open[call]
                if isinstance(action, Delegate):
                    yield Gap(at, MISSING_SUBAGENT)
                yield tools.item_result(kind, item).reply(at, call)
        elif kind == "todo_list":
            plan = [
                step | {"status": "completed" if step.get("completed") is True else "pending"}
                for step in mappings(item.get("items"))
            ]
            if plan != self._plan:
                self._plan = plan
                # No call carries the change, and it must not seem to be beside the last one.
                yield AgentMessage(at, "")
                yield whole_plan(at, plan, "text")
        elif kind in ("agent_message", "assistant_message"):
            if ended and is_speech(words := text(item, "text")):
                yield AgentMessage(at, words)
        elif kind not in _NOT_WRITTEN:
            yield _unknown(at, kind, item)


def _tokens_written(usage: Json) -> int:
    """The model's tokens in the whole thread, less its reasoning; 0 if they are not counted.

    Nothing marks a resumed stream, but this count is then more than its items explain.
    """
    written, thought = (number(usage.get(f"{k}output_tokens")) for k in ("", "reasoning_"))
    return 0 if written is None or thought is None else written - thought


def _most_tokens(item: Json) -> int:
    """A token is at least a byte. What a command printed is not the model's."""
    asked = {key: value for key, value in item.items() if key != "aggregated_output"}
    return len(msgspec.json.encode(asked))


def _unknown(at: Place, kind: object, item: object) -> Unknown:
    """Only work has a status."""
    return Unknown(at, kind if isinstance(kind, str) else "", "status" in mapping(item))


def _action_of(kind: str, item: Json) -> Action | None:
    if kind in tools.WORK_ITEMS:
        return tools.item_action(kind, item, "")
    if kind == "collab_tool_call":
        return Delegate(text(item, "prompt", "tool"))
    return tools.action_of(kind, item, "") if kind == "web_search" else None
