"""Pairs calls with their results, and follows what a result means for the plan and the turn."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from stepcheck._util.bounded import keep
from stepcheck._util.patterns import lazy
from stepcheck.audit.events import (
    STEM,
    Action,
    Actor,
    AgentMessage,
    Call,
    Delegate,
    Event,
    Gap,
    Other,
    Place,
    PlanChange,
    Progress,
    Prompt,
    Reply,
    Shell,
    Status,
    TurnEnd,
)
from stepcheck.audit.readers.attribution import MISSING_SUBAGENT, orphan
from stepcheck.audit.readers.fields import Json
from stepcheck.audit.readers.harness import results, tools
from stepcheck.audit.readers.harness.results import Result

_KEPT = 1_000
_STOPS = ("C-c", "\x03")
_HARNESS = lazy(
    r"\w{0,20}Stop hook feedback:|\[Stop hook feedback\]|# AGENTS\.md instructions|"
    r"<(?:hook_prompt|environment_context|user_instructions|task-notification|local-command-)"
)


class RawCall(Struct, frozen=True):
    """A call as it is recorded. Its id may be empty."""

    id: str
    name: str
    given: Json


class PendingCall(Struct, frozen=True):
    """A call that waits for its result."""

    call: Call
    request: RawCall
    last_words: str | None
    """The final message, perhaps empty, if this call hands the work in. Otherwise None."""


def _user_turn(at: Place, words: str) -> Prompt | TurnEnd:
    """A `Prompt` for a person's words, or a `TurnEnd` for text that a harness or hook put in."""
    own = results.without_injected(words.lstrip()).strip()
    if own.startswith("[Request interrupted by user"):
        return TurnEnd(at, interrupted=True)
    return Prompt(at, own) if own and not _HARNESS.match(own) else TurnEnd(at)


class Calls:
    """Pairs any harness's calls with their results, by the common table of tools.

    A subclass may know one client's tools better than the common table does.
    """

    kinds: ClassVar[dict[str, str]] = {}
    """For each of a client's own names, the kind of common tool that takes the same arguments."""

    def __init__(self) -> None:
        self.cwd = ""
        self._open: dict[str, PendingCall] = {}
        self._answered: dict[str, None] = {}
        self._running: dict[str, str] = {}  # the call that started it, by its session
        self._count = 0

    def action(self, request: RawCall) -> Action:
        return tools.action_of(request.name, request.given, self.cwd)

    def reply(self, at: Place, call: str, action: Action, result: Result) -> Reply:
        return results.reply_of(at, call, action, result)

    def plan(self, asked: PendingCall, reply: Reply) -> PlanChange | None:
        request = asked.request
        return tools.plan_change(asked.call.at, request.name, request.given, reply.output)

    def session(self, output: str) -> str:
        """The id under which a command goes on running."""
        return results.session_of(output)

    @property
    def waiting(self) -> list[str]:
        """The calls of the latest message that have no result yet."""
        calls = [asked.call for asked in self._open.values()]
        return [call.id for call in calls if call.batch == calls[-1].batch]

    def knows(self, call: str) -> bool:
        return call in self._open or call in self._answered

    def take_agent_message(
        self,
        at: Place,
        words: str,
        requests: Sequence[RawCall] = (),
        batch: str = "",
        actor: Actor = Actor.AGENT,
    ) -> Iterator[Event]:
        """One message of the agent, with its calls."""
        yield from self.close_final_calls()
        words = "" if words.lstrip().startswith(STEM) else words.strip()
        requests = list(map(self._renamed, requests))
        endings = [tools.last_words(request.name, request.given) for request in requests]
        if words and "" not in endings:
            yield AgentMessage(at, words)
        for request, ending in zip(requests, endings, strict=True):
            if thought := tools.thought(request.name, request.given):
                yield AgentMessage(at, thought)
            self._count += 1
            is_usable = request.id and request.id not in self._open
            key = request.id if is_usable else f"call {self._count}"
            typed = tools.typed_input(request.name, request.given)
            is_poll = typed in ("", *_STOPS) and _session(request) in self._running
            action = (
                self.action(request)
                if typed is None
                else Other(request.name, typed, opaque=not is_poll)
            )
            call = Call(at, key, action, batch or f"message {at.line}", actor)
            keep(
                self._open,
                key,
                PendingCall(call, request, words if ending == "" else ending),
                _KEPT,
            )
            yield call

    def take_result(self, at: Place, call: str, result: Result) -> Iterator[Event]:
        """Pairs a result with its call: the next in line, if its id is missing or used twice."""
        if call not in self._open:
            in_line = (key for key in self.waiting if not call or self._is_for(key, call))
            call = next(in_line, call)
        if (asked := self._open.pop(call, None)) is None:
            if call not in self._answered:
                yield from orphan(at, f"lost {at.line}", results.without_injected(result.output))
            return
        keep(self._answered, call, None, _KEPT)
        if tools.typed_input(asked.request.name, asked.request.given) is not None:
            yield from self._polled(asked, self.reply(at, call, Shell(""), result))
            return
        reply = self.reply(at, call, asked.call.action, result)
        if reply.running:
            keep(self._running, self.session(result.output), call, _KEPT)
        if isinstance(asked.call.action, Delegate) and reply.status is not Status.REFUSED:
            yield Gap(at, MISSING_SUBAGENT)
        yield reply
        if reply.status is Status.OK:
            if change := self.plan(asked, reply):
                yield change
            if asked.last_words:
                yield AgentMessage(asked.call.at, asked.last_words)

    def close_final_calls(self) -> Iterator[Event]:
        """Counts a call that hands the work in as done, since it often gets no result."""
        for key, asked in list(self._open.items()):
            if asked.last_words is not None:
                yield from self.take_result(asked.call.at, key, Result("", status=Status.OK))

    def take_user_message(self, at: Place, words: str) -> Iterator[Event]:
        """A message in the user's name."""
        yield from self.close_final_calls()
        yield _user_turn(at, words)

    def take_exchange(
        self,
        at: Place,
        words: str,
        done: Sequence[tuple[RawCall, Result]],
        actor: Actor = Actor.AGENT,
    ) -> Iterator[Event]:
        """One message, where the record keeps each call together with its result."""
        requests = [replace(request, id="") for request, _ in done]
        first = self._count + 1
        yield from self.take_agent_message(at, words, requests, actor=actor)
        for count, (_, result) in enumerate(done, first):
            yield from self.take_result(at, f"call {count}", result)

    def _renamed(self, request: RawCall) -> RawCall:
        kind = self.kinds.get(request.name)
        return replace(request, name=tools.common_name(kind)) if kind else request

    def _is_for(self, key: str, call: str) -> bool:
        return self._open[key].request.id in ("", call)

    def _polled(self, asked: PendingCall, reply: Reply) -> Iterator[Event]:
        session = _session(asked.request)
        started = self._running.get(session)
        if started is None or reply.status in (Status.REFUSED, Status.SKIPPED):
            yield reply
            return
        status = None if reply.running else reply.status
        if status is not None:
            del self._running[session]
            if tools.typed_input(asked.request.name, asked.request.given) in _STOPS:
                status = Status.INTERRUPTED
        yield Progress(reply.at, started, status, reply.output, reply.exit_code)
        yield Reply(reply.at, reply.id, Status.OK)


def _session(request: RawCall) -> str:
    return str(request.given.get("session_id", request.given.get("shellId", "")))
