"""Follows a session one `{info, parts}` message at a time."""

from collections.abc import Iterable, Iterator
from typing import Protocol

from stepcheck._util.bounded import keep
from stepcheck.audit.events import (
    STEM,
    Actor,
    AgentMessage,
    Call,
    Event,
    Gap,
    Place,
    Prompt,
    Session,
    TurnEnd,
)
from stepcheck.audit.readers.fields import Json, mapping, mappings, number, text
from stepcheck.audit.readers.jsonl import unknown
from stepcheck.audit.readers.opencode import tools
from stepcheck.audit.readers.voices import MISSING_SUBAGENT

_KEPT = 2_000
_USERS_COMMAND = "The following tool was executed by the user"


class Children(Protocol):
    """The sessions of a session's subagents, where the store has them."""

    def holds(self, session: str) -> bool: ...

    def work_until(self, time: int | None, at: Place) -> Iterable[Event]: ...


class Messages:
    """It holds only data, so it can be stored and resumed.

    A message that was still being written may be given again: only what is new in it is yielded.
    """

    def __init__(self, undone_from: str = "") -> None:
        self.position = 0
        self._undone_from, self._undone = undone_from, False
        self._positions: dict[str, int] = {}
        self._read: dict[tuple[int, int], bool] = {}  # parts, and whether they had ended
        self._cwd = self._model = ""
        self._actor = Actor.AGENT

    def read(self, message: object, children: Children | None = None) -> Iterator[Event]:
        info, parts = mapping(mapping(message).get("info")), mapping(message).get("parts")
        name, role = text(info, "id"), info.get("role")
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
        elif role != "user":
            yield unknown(at, role, message)
        elif is_new:
            yield from self._user(mappings(parts), at)

    def _introduce(self, info: Json) -> Iterator[Session]:
        cwd, model = text(mapping(info.get("path")), "cwd"), text(info, "modelID")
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
            if kind in tools.QUIET_PARTS or self._read.get(key):
                continue
            ended = True
            if kind == "tool":
                status = mapping(part.get("state")).get("status")
                if status == "pending" and not _is_over(info):  # its input is yet to come
                    continue
                action = tools.action_of(part, self._cwd)
                call = Call(at, f"{at.line}.{rank}", action, f"{at.line}/{step}", self._actor)
                if key not in self._read:
                    yield call
                if ended := status in tools.ENDED:
                    waiting.append((call, part))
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


def _is_over(info: Json) -> bool:
    return "completed" in mapping(info.get("time"))


def _results(
    waiting: list[tuple[Call, Json]], at: Place, children: Children | None
) -> Iterator[Event]:
    for call, part in waiting:
        state = mapping(part.get("state"))
        if (session := tools.subagent_of(call, state)) is not None:
            if children and children.holds(session):
                yield from children.work_until(number(mapping(state.get("time")).get("end")), at)
            else:
                yield Gap(at, MISSING_SUBAGENT)
        yield from tools.outcome(call, part, at)
    waiting.clear()
