"""Gemini CLI's hooks. Its payloads have no call ids."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from stepcheck.hooks.clients.base import FileClient
from stepcheck.hooks.moment import Finished, Json, Moment, finished, may_tick, moment_of, word

if TYPE_CHECKING:
    from stepcheck.audit.actions import Action
    from stepcheck.audit.events import Event, Place
    from stepcheck.audit.live.watch import Watch
    from stepcheck.audit.readers.gemini.log import Reader
    from stepcheck.audit.readers.jsonl import LineReader

_PLAN_TOOLS = ("write_todos", "tracker_update_task")


class Client(FileClient):
    name = "gemini"

    def moment(self, payload: Json) -> Moment | None:
        event, transcript = word(payload, "hook_event_name"), word(payload, "transcript_path")
        if event == "AfterAgent":
            return moment_of(payload, transcript)._replace(payload=payload)
        call = finished(payload)
        if event == "AfterTool" and may_tick(call, _PLAN_TOOLS):
            return moment_of(payload, transcript, (call,))
        return None

    def opened(self, moment: Moment) -> IO[bytes]:
        from stepcheck.audit.readers.gemini.log import as_rows
        from stepcheck.hooks.transcript import opened

        return opened(moment, as_rows)

    def namesakes(self, call: Finished, reader: Reader) -> list[str]:
        return reader.calls_like(call.name, call.given)

    def last_words(self, moment: Moment, watch: Watch) -> str:
        """`prompt_response` joins all the turn's text, a claim that was sent back included."""
        if watch.has_last_word:
            return ""
        response = word(moment.payload or {}, "prompt_response")
        heard = r"\s*".join(map(re.escape, watch.last_said.split()))
        return (re.split(heard, response)[-1] if heard else response).strip()

    def is_own(self, watch: Watch) -> bool:
        return not watch.is_delegating  # a subagent's calls fire the parent's hooks, unmarked

    def reader(self, path: Path) -> LineReader[Any]:
        from stepcheck.audit.readers.gemini.log import Reader

        return Reader(path)

    def action(self, call: Finished, cwd: str) -> Action:
        from stepcheck.audit.readers.fields import mapping
        from stepcheck.audit.readers.gemini.tools import action_of

        return action_of(call.name, mapping(call.given), cwd)

    def outcome(self, call: Finished, action: Action, at: Place) -> Iterator[Event]:
        from stepcheck.audit.actions import Shell
        from stepcheck.audit.events import Status
        from stepcheck.audit.readers.fields import joined, mapping, text
        from stepcheck.audit.readers.gemini.results import Result, reply_of
        from stepcheck.audit.readers.gemini.tools import plan_change

        response = mapping(call.response)
        error = text(mapping(response.get("error")), "message")
        result = Result("error" if error else "success", joined(response.get("llmContent")), error)
        reply = reply_of(at, call.id, result, is_shell=isinstance(action, Shell))
        yield reply
        if reply.status is Status.OK:
            if change := plan_change(at, call.name, mapping(call.given), reply.output):
                yield change
