"""Follows the output of `codex exec --json`, in which an item is repeated as it changes."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from stepcheck.bounded import keep
from stepcheck.readers.codex import items, tools
from stepcheck.readers.fields import Json, mapping, mappings, text
from stepcheck.readers.jsonl import LineReader, unknown
from stepcheck.readers.plans import whole_plan
from stepcheck.readers.voices import MISSING_SUBAGENT, is_speech
from stepcheck.record.actions import Action, Delegate
from stepcheck.record.events import Call, Event, Gap, Pause, Place, Prompt, Say, Session

_KEPT = 1_000


class StreamReader(LineReader[Json]):
    decoder = msgspec.json.Decoder(Json)

    def __init__(self, path: Path | None = None) -> None:
        super().__init__()
        self._thread = ""
        self._open: dict[str, None] = {}
        self._plan: list[Json] = []

    def read_row(self, row: Json, at: Place) -> Iterable[Event]:
        match kind := row.get("type"):
            case "item.started" | "item.updated" | "item.completed":
                return self._item(mapping(row.get("item")), at, ended=kind == "item.completed")
            case "thread.started" | "session.created":
                earlier, self._thread = self._thread, text(row, "thread_id", "session_id")
                self._open, self._plan = {}, []
                return (Session(fresh=earlier not in ("", self._thread)),)
            case "turn.started":  # the words of the prompt are not in the stream
                return (Prompt(at, ""),)
            case "turn.completed" | "turn.failed":
                return (Pause(at, interrupted=kind == "turn.failed"),)
        return () if kind == "error" else (unknown(at, kind, self.raw),)

    def _item(self, item: Json, at: Place, *, ended: bool) -> Iterator[Event]:
        kind = text(item, "type", "item_type")
        if action := _action_of(kind, item):
            call = text(item, "id")
            if call not in self._open:
                keep(self._open, call, None, _KEPT)
                yield Call(at, call, action)
            if ended:
                del self._open[call]
                if isinstance(action, Delegate):
                    yield Gap(at, MISSING_SUBAGENT)
                yield items.result_of(kind, item).reply(at, call)
        elif kind == "todo_list":
            plan = [
                step | {"status": "completed" if step.get("completed") is True else "pending"}
                for step in mappings(item.get("items"))
            ]
            if plan != self._plan:
                self._plan = plan
                # No call carries the change, and it must not seem to be beside the last one.
                yield Say(at, "")
                yield whole_plan(at, plan, "text")
        elif kind in ("agent_message", "assistant_message"):
            if ended and is_speech(words := text(item, "text")):
                yield Say(at, words)
        elif kind not in ("reasoning", "error"):
            yield unknown(at, kind, self.raw)


def _action_of(kind: str, item: Json) -> Action | None:
    if kind in items.WORK:
        return items.action_of(kind, item, "")
    if kind == "collab_tool_call":
        return Delegate(text(item, "prompt", "tool"))
    return tools.action_of(kind, item, "") if kind == "web_search" else None
