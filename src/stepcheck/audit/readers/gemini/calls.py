"""Pairs calls with their results. Rows repeat, but each call and each result is given once."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from stepcheck._util.bounded import keep
from stepcheck._util.patterns import lazy
from stepcheck.audit.actions import Action, Delegate, Edit, Shell
from stepcheck.audit.events import Call, Event, Place, Reply, Status
from stepcheck.audit.readers.fields import Json, mapping, text
from stepcheck.audit.readers.gemini import tools
from stepcheck.audit.readers.gemini.background import Background
from stepcheck.audit.readers.gemini.results import Result, reply_of
from stepcheck.audit.readers.orphans import orphan

KEPT = 20_000  # more than fit in one line, where a row restates the whole history
_MOST_OPEN = 1_000
_LAUNCH = lazy(r"\ACommand: |\nBackground PIDs: \d")
_HIDDEN_BY_HOOK = b'"Tool result blocked'


class _Open(Struct, frozen=True):
    at: Place
    name: str
    given: Json
    action: Action


class _Diff(Struct, rename="camel"):
    original_content: str | None = None
    is_new_file: bool = False
    original_content_truncated: bool = False


_DIFF = msgspec.json.Decoder(_Diff)


def result_of(response: Json, status: str | None) -> Result:
    """From a `functionResponse`, and the status recorded beside it if there is one."""
    said = mapping(response.get("response"))
    error = text(said, "error") or text(mapping(said.get("error")), "message")
    return Result(status or ("error" if error else "success"), text(said, "output"), error)


class Calls:
    def __init__(self) -> None:
        self.background = Background()
        self._open: dict[str, _Open] = {}
        self._known: dict[str, str] = {}

    def ask(
        self, at: Place, call: str, name: str, args: Any, *, batch: str, cwd: str, scope: str = ""
    ) -> Iterator[Call]:
        """An id is a new call's if it comes again in another `scope`."""
        given = mapping(args)
        mark = f"{scope} {name} {text(given, 'command', 'file_path')[:60]}"
        if self._known.get(call) != mark:
            action = tools.action_of(name, given, cwd)
            keep(self._known, call, mark, KEPT)
            keep(self._open, call, _Open(at, name, given, action), _MOST_OPEN)
            yield Call(at, call, action, batch)

    def is_open(self, call: str) -> bool:
        return call in self._open

    def named_by(self, response: Json) -> str:
        """A response without an id answers the oldest open call of its tool."""
        waiting = (call for call, asked in self._open.items() if asked.name == response.get("name"))
        return text(response, "id") or next(waiting, "")

    def delegates_work(self, call: str, result: Result) -> bool:
        """Whether it started a subagent that may run commands and change files."""
        asked = self._open.get(call)
        if asked is None:
            return False
        # A user's own agents are tools of any name.
        if not (isinstance(asked.action, Delegate) or result.output.startswith("Subagent '")):
            return False
        if (text(asked.given, "agent_name") or asked.name) in tools.READING_AGENTS:
            return False
        return reply_of(asked.at, call, result, is_shell=False).status is not Status.REFUSED

    def answer(
        self, at: Place, call: str, result: Result, display: Raw | bytes = b""
    ) -> Iterator[Event]:
        if (asked := self._open.pop(call, None)) is None:
            yield from () if call in self._known else orphan(at, f"lost {at.line}", result.output)
            return
        if result.status == "error" and bytes(display).startswith(_HIDDEN_BY_HOOK):
            yield Reply(at, call, Status.UNSEEN)  # it ran, and a hook's words replaced its result
            return
        is_shell = isinstance(asked.action, Shell)
        reply = reply_of(at, call, result, is_shell=is_shell)
        if reply.status is not Status.OK:
            yield reply
            return
        if isinstance(asked.action, Edit):
            reply = replace(reply, before=_before(display))
        elif asked.given.get("is_background") is True and _LAUNCH.search(result.output):
            reply = replace(reply, running=True, exit_code=None)  # older versions report the launch
        elif is_shell and not result.output:
            reply = replace(reply, cut=True)
        if reply.running:
            self.background.launched(call, result.output)
        yield from self.background.polled(at, asked.name, asked.given, reply.output)
        yield reply
        if change := tools.plan_change(asked.at, asked.name, asked.given, reply.output):
            yield change


def _before(display: Raw | bytes) -> str | None:
    try:
        diff = _DIFF.decode(display)
    except ValueError:
        return None
    if diff.is_new_file:
        return ""
    return None if diff.original_content_truncated else diff.original_content or None
