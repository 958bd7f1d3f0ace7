"""Reads a list of messages one at a time, in any dialect. It holds only data."""

from collections.abc import Iterator

from stepcheck._util.patterns import lazy
from stepcheck.audit.events import Event, Gap, Place, Session, Unknown
from stepcheck.audit.readers.fields import mapping, text
from stepcheck.audit.readers.harness.calls import Calls, Request
from stepcheck.audit.readers.harness.results import Result
from stepcheck.audit.readers.harness.tools import Role, common_call
from stepcheck.audit.readers.jsonl import unknown
from stepcheck.audit.readers.messages import written
from stepcheck.audit.readers.messages.dialects import Message, parse

_SUMMARY = lazy(
    r"(?i)\W*(?:here is a |this is a )?summary of (?:the )?(?:previous |earlier )?conversation|"
    r"This session is being continued|You are in the middle of a conversation that has been summ"
)
_UNREAD = Request("", "unread_command", {})


class Conversation:
    def __init__(self, roles: dict[str, Role] | None = None) -> None:
        self.position = 0
        self.dialect = ""
        """Empty until a message shows it."""
        self._roles = roles or {}
        self._calls = Calls()
        self._model = ""
        self._batch = ""
        self._makes_calls = False
        self._said: tuple[Place, str] | None = None  # the latest message, if it made no call

    def feed(self, message: object, at: Place | None = None) -> Iterator[Event]:
        """Unless it is given a place, a message is known by its position."""
        self.position += 1
        at = at or Place(self.position)
        parsed = parse(message)
        self.dialect = self.dialect or parsed.dialect
        if not parsed.role:
            yield unknown(at, text(mapping(message), "type", "role"), message)
            return
        is_summary = parsed.role != "assistant" and _SUMMARY.match(parsed.words)
        if parsed.stands_in or is_summary:
            yield Session(continued=True)
            yield Gap(at, "earlier messages were replaced by a summary")
        if parsed.role == "assistant":
            yield from self._assistant(parsed, at)
        elif parsed.role != "system":
            self._batch = ""
            yield from self._results(parsed, at)
        if parsed.role == "user" and not (is_summary or parsed.results):
            yield from self._user(parsed.words, at)

    def finish(self) -> Iterator[Event]:
        yield from self._calls.hand_in()

    def _assistant(self, message: Message, at: Place) -> Iterator[Event]:
        if message.model and not self._model:
            self._model = message.model
            yield Session(model=message.model)
        words, requests = message.words, list(message.requests)
        if not requests and (requests := written.marked_calls(words)):
            words = written.without_calls(words)
        requests = list(map(self._as_common, requests))
        self._makes_calls |= bool(requests)
        self._said = None if requests else (at, words)
        self._batch = self._batch or f"message {at.line}"  # calls may come as items in a row
        if message.results:  # the server ran its tools before these words were written
            yield from self._calls.speak(at, "", requests, self._batch)
            yield from self._results(message, at)
            requests = []
        yield from self._calls.speak(at, words, requests, self._batch)
        yield from (Unknown(at, block["type"], like_work=True) for block in message.strange)

    def _as_common(self, request: Request) -> Request:
        role = self._roles.get(request.name)
        return Request(request.id, *common_call(role, request.given)) if role else request

    def _results(self, message: Message, at: Place) -> Iterator[Event]:
        for call, result in message.results:
            yield from self._calls.answer(at, call, result)

    def _user(self, words: str, at: Place) -> Iterator[Event]:
        said, self._said = self._said, None
        output = written.result_in(words)
        if output is None:
            yield from self._calls.hear(at, words)
            if said and not self._makes_calls and written.fenced_commands(said[1]):
                yield Gap(at, "a command in the text may have been run")
            return
        if said and len(commands := written.fenced_commands(said[1])) == 1:
            yield from self._calls.speak(said[0], "", commands)
        elif said:  # its call is in a notation that is not known, so those words were not final
            yield from self._calls.speak(said[0], "", [_UNREAD])
        yield from self._calls.answer(at, "", Result(output))
