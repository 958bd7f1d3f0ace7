"""OpenCode has no command hooks and no transcript file: our plug-in sends the session's messages.

It leaves out those up to the one named `after`, which an earlier answer gave as `settled`. If
the cache has lost them, the answer asks for them again. The messages are as either version of
OpenCode keeps them; the rest of the payload is in the terms of version 1.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from stepcheck.hooks.clients.base import PayloadClient
from stepcheck.hooks.payload import CallPayload, HookInput, Json, may_tick, objects, text_field

if TYPE_CHECKING:
    from stepcheck.hooks.follow import Follower


class Client(PayloadClient):
    name = "opencode"

    def __init__(self) -> None:
        self._acknowledgement: Json = {}

    def parse(self, payload: Json) -> HookInput | None:
        event = text_field(payload, "event")
        calls: tuple[CallPayload, ...] = ()
        if event == "tool.execute.after":
            name, given = text_field(payload, "tool"), payload.get("args")
            calls = (
                CallPayload(text_field(payload, "callID"), name, given, payload.get("result")),
            )
            if not may_tick(calls[0], ("todowrite",)):
                return None
        elif event != "session.idle":
            return None
        session = text_field(payload, "sessionID")
        return HookInput(
            event, session, session, text_field(payload, "cwd"), calls, payload=payload
        )

    def catch_up(self, hook: HookInput, follower: Follower) -> dict[str, CallPayload] | None:
        from stepcheck.audit.readers.fields import mapping
        from stepcheck.audit.readers.opencode.messages import Messages
        from stepcheck.audit.readers.opencode.version_2 import first_folder, with_parts

        payload = hook.payload or {}
        sent, after = objects(payload, "messages"), text_field(payload, "after")
        messages = [mapping(with_parts(message)) for message in sent]
        new_reader = partial(Messages, folder=first_folder(sent, hook.cwd))
        names = [after, *map(_name, messages)]
        place = follower.resume(lambda settled: settled in names, new_reader, "")
        if place.mark not in names:
            self._acknowledgement = {"resend": True}
            return None
        # The last message may still be growing, and the plug-in may have sent it on its own.
        *settled, last = messages[names.index(place.mark) :] or [{}]
        for message in settled:
            place.watch.feed(place.reader.read(message))
            place.mark = _name(message)
        follower.save()
        self._acknowledgement = {"settled": place.mark}
        ranks = [_complete(last, call) for call in hook.calls]
        if last:
            place.watch.feed(place.reader.read(last))
        line = place.reader.position
        return {f"{line}.{rank}": call for rank, call in zip(ranks, hook.calls, strict=True)}

    def context(self, hook: HookInput, text: str) -> Json:
        return {"context": text}

    def send_back(self, text: str) -> Json:
        return {"send_back": text}

    def warning(self, text: str) -> Json:
        return {"warning": text}

    def acknowledgement(self) -> Json:
        return self._acknowledgement


def _name(message: Json) -> str:
    info = message.get("info")
    return text_field(info, "id") if isinstance(info, dict) else ""


def _complete(message: Json, call: CallPayload) -> int:
    """Give the call's part its result, which is stored only after the hook. Returns its rank."""
    parts = message["parts"] = objects(message, "parts")
    result = call.response if isinstance(call.response, dict) else {}
    state = {**result, "status": "completed", "input": call.given}
    rank = next((i for i, part in enumerate(parts) if part.get("callID") == call.id), len(parts))
    parts[rank : rank + 1] = [
        {"type": "tool", "tool": call.name, "callID": call.id, "state": state}
    ]
    return rank
