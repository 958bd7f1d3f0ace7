"""The rows of a Gemini CLI session, and the pairing of its calls with their results."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw, Struct, field
from msgspec.structs import replace

from stepcheck._util.bounded import keep
from stepcheck._util.patterns import lazy
from stepcheck.audit.events import (
    Action,
    Call,
    Delegate,
    Edit,
    Event,
    Gap,
    Place,
    Progress,
    Reply,
    Shell,
    Status,
)
from stepcheck.audit.readers.attribution import orphan
from stepcheck.audit.readers.fields import Json, mapping, text
from stepcheck.audit.readers.gemini import tools
from stepcheck.audit.readers.gemini.tools import Result, reply_of
from stepcheck.audit.readers.masked_ids import real_id

_NOT_TYPED = ("<session_context>", "<hook_context>", "<system-reminder>", "<state_snapshot>")
_ATTACHED = "--- Content from referenced files ---"


class CallRow(Struct, rename="camel", gc=False):
    """A call as a session stores it."""

    id: str | None = None
    name: str = ""
    args: Any = None
    status: str | None = None
    result: Any = None
    agent_id: str | None = None
    result_display: Raw = Raw()
    """Often two copies of a file or a whole screen, so it is decoded only where it matters."""


class Row(Struct, rename="camel", gc=False):
    """A header, a message, or a change to those before it."""

    id: str | None = None
    timestamp: Any = None
    type: str | None = None
    content: Any = None
    model: str | None = None
    tool_calls: list[CallRow] | None = None
    session_id: str | None = None
    project_hash: str | None = None
    start_time: str | None = None
    messages: "list[Row] | None" = None
    update: "Row | None" = field(default=None, name="$set")
    rewind_to: str | None = field(default=None, name="$rewindTo")
    patch: Raw = field(default=Raw(), name="$patch")


def parts_of(content: object) -> list[Json]:
    """Content is a text, a part, or a list of either."""
    items = content if isinstance(content, list) else [content]
    return [{"text": item} if isinstance(item, str) else mapping(item) for item in items]


def spoken(parts: list[Json]) -> str:
    return "".join(text(part, "text") for part in parts if not part.get("thought"))


def typed(parts: list[Json]) -> str:
    """A user's row, without the context and the files that the client adds to it."""
    texts = (text(part, "text") for part in parts)
    own = "\n".join(words for words in texts if not words.lstrip().startswith(_NOT_TYPED))
    return own.partition(_ATTACHED)[0].strip()


def held(parts: list[Json], kind: str) -> list[Json]:
    """Each `functionCall`, or each `functionResponse`."""
    return [part[kind] for part in parts if isinstance(part.get(kind), dict)]


_KEPT_COMMANDS = 200
_PID = lazy(r"(?i)\bPID: (\d{1,10})")
_EXITED = lazy(r"(?m)^- \[PID (\d{1,10})\] .*\(Exit Code: (-?\d{1,9})\)$")
_NOTICE = lazy(r"<task-notification>|<background_output>|\[Background ")


class _BackgroundCommands:
    """Tracks commands in the background, and the news of them that reaches the agent."""

    def __init__(self) -> None:
        self._calls: dict[str, str] = {}  # by process id

    def launched(self, call: str, said: str) -> None:
        pid = _PID.search(said[:500])
        keep(self._calls, pid[1] if pid else call, call, _KEPT_COMMANDS)

    def polled(self, at: Place, tool: str, given: Json, output: str) -> Iterator[Event]:
        if tool == "read_background_output":
            if call := self._calls.get(str(given.get("pid"))):
                yield Progress(at, call, None, output)
            else:
                yield Gap(at, "the output of a command that is not known was read")
        elif tool == "list_background_processes":
            for pid, code in _EXITED.findall(output):
                if call := self._calls.get(pid):
                    status = Status.FAILED if int(code) else Status.OK
                    yield Progress(at, call, status, exit_code=int(code))

    def notified(self, at: Place, words: str) -> Iterator[Event]:
        """The client's own notices differ from version to version, so none is trusted."""
        if self._calls and _NOTICE.search(words[:500]):
            yield Gap(at, "a background command ended, and how is not known")


KEPT = 20_000  # more than fit in one line, where a row restates the whole history
_MOST_OPEN = 1_000
_LAUNCH = lazy(r"\ACommand: |\nBackground PIDs: \d")
_HIDDEN_BY_HOOK = b'"Tool result blocked'


class _Pending(Struct, frozen=True):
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
    """Pairs calls with their results. Rows repeat, but each call and result is given once."""

    def __init__(self) -> None:
        self.background = _BackgroundCommands()
        self._open: dict[str, _Pending] = {}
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
            keep(self._open, call, _Pending(at, name, given, action), _MOST_OPEN)
            yield Call(at, call, action, batch)

    def is_open(self, call: str) -> bool:
        return call in self._open

    def named_by(self, response: Json) -> str:
        """A response without an id answers the oldest open call of its tool."""
        waiting = (call for call, asked in self._open.items() if asked.name == response.get("name"))
        return real_id(text(response, "id")) or next(waiting, "")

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

    def take_result(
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
