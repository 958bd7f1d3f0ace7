"""The rows of a Claude Code session, and the pairing of its calls with their results."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw, Struct, field
from msgspec.structs import replace

from stepcheck._util.bounded import keep
from stepcheck.audit.events import (
    Action,
    AgentMessage,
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
from stepcheck.audit.readers.attribution import MISSING_SUBAGENT, orphan
from stepcheck.audit.readers.claude_code import tools
from stepcheck.audit.readers.fields import Json, joined, mapping, text
from stepcheck.audit.readers.masked_ids import MaskedCalls


class Block(Struct, gc=False):
    """One part of a message: text, a call or a result."""

    type: str = ""
    text: str | None = None
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: Any = None
    is_error: bool | None = None


class Message(Struct, gc=False):
    content: str | list[Block] | None = None
    id: str | None = None
    model: str | None = None


class Data(Struct, rename="camel", gc=False):
    """The body of a progress row, which may hold a subagent's row."""

    type: str = ""
    agent_id: str | None = None
    message: "Row | str | None" = None


class Row(Struct, rename="camel", gc=False):
    """The fields of a line that are read. The decoder skips all others without building them."""

    type: str = ""
    subtype: str | None = None
    message: Message | str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str | None = None
    timestamp: Any = None
    cwd: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    tool_denial_kind: str | None = None
    tool_use_result: Raw = Raw()
    """Often a whole file, so it is decoded only for the tools whose details matter."""
    attachment: Raw = Raw()
    data: Data | str | None = None
    parent_tool_use_id: str | None = field(default=None, name="parentToolUseID")


_KEPT = 2_000  # open calls, early results and background tasks
_ABOUT_TASKS = tools.POLLS | tools.STOPS


class SubagentNotice(Struct, frozen=True):
    """A subagent was launched, or has ended."""

    at: Place
    call: str
    output: str
    details: Json
    ended: bool


class _Pending(Struct, frozen=True):
    at: Place
    name: str
    given: Json
    action: Action


class _Result(Struct, frozen=True):
    at: Place
    output: str
    error: bool
    denied: bool
    details: Raw | bytes


class _Original(Struct, rename="camel"):
    type: str | None = None
    original_file: str | None = None


_ORIGINAL = msgspec.json.Decoder(_Original)


class Calls:
    """Pairs one agent's calls with their results, in whichever order they were written."""

    def __init__(self) -> None:
        self.masked = MaskedCalls()
        self._open: dict[str, _Pending] = {}
        self._early: dict[str, _Result] = {}
        self._known: dict[str, str] = {}
        self._tasks: dict[str, tuple[str, bool]] = {}  # the call, and whether it is a subagent

    def use(self, block: Block, call: Call) -> Iterator[Event | SubagentNotice]:
        given = mapping(block.input)
        mark = f"{block.name} {text(given, 'command', 'file_path', 'status')[:80]}"
        if self._known.get(call.id) == mark:  # a resumed session or a subagent's file repeats it
            return
        keep(self._known, call.id, mark, _KEPT)
        keep(self._open, call.id, _Pending(call.at, block.name, given, call.action), _KEPT)
        yield call
        if early := self._early.pop(call.id, None):
            yield from self._answer(call.id, early)

    def result(self, block: Block, row: Row, at: Place) -> Iterator[Event | SubagentNotice]:
        denied = bool(row.tool_denial_kind)
        result = _Result(
            at, joined(block.content), bool(block.is_error), denied, row.tool_use_result
        )
        call = self.masked.answered(block.tool_use_id)
        if call in self._open:
            yield from self._answer(call, result)
        elif call not in self._known:
            keep(self._early, call, replace(result, details=bytes(result.details)), _KEPT)

    def orphans(self) -> Iterator[Event]:
        """The results whose calls never came."""
        early, self._early = self._early, {}
        for call, result in early.items():
            yield from orphan(result.at, f"{call}?", result.output)

    def notified(self, source: str, at: Place) -> Iterator[Event | SubagentNotice]:
        """Reads the client's notices of tasks. One of a task that is not known hides its work."""
        for news in tools.notifications(source):
            # A stream also tells of a task in the foreground, ahead of its call's result.
            if news.task not in self._tasks and not self._open:
                yield Gap(at, MISSING_SUBAGENT)
            yield from self._news(news, at, source)

    def queued(self, source: str, at: Place) -> Iterator[Event]:
        """Reads how commands ended from notices that wait, and may never be delivered."""
        for news in tools.notifications(source):
            if news.status is not None:
                yield from (e for e in self._news(news, at, source) if isinstance(e, Progress))

    def _news(
        self, news: tools.TaskState, at: Place, source: str
    ) -> Iterator[Event | SubagentNotice]:
        if news.task not in self._tasks:
            return
        call, is_agent = self._tasks[news.task]
        if not is_agent:
            yield Progress(at, call, news.status, news.output, news.exit_code)
        elif news.status is not None:
            yield SubagentNotice(at, call, source, {"agentId": news.task}, ended=True)

    def _answer(self, call: str, result: _Result) -> Iterator[Event | SubagentNotice]:
        asked = self._open.pop(call)
        at, output, action = result.at, result.output, asked.action
        reply = tools.reply_of(at, call, action, output, error=result.error)
        if isinstance(action, Shell) and asked.name not in tools.SHELLS and not result.error:
            from stepcheck.audit.readers.harness import results

            # Another's shell tool succeeds whatever its command does.
            reply = results.reply_of(at, call, action, results.Result(output))
        if result.denied and reply.status is not Status.INTERRUPTED:
            reply = Reply(at, call, Status.REFUSED, output)
        succeeded = reply.status is Status.OK
        may_go_on = isinstance(action, Shell) or asked.name == "Monitor"
        if isinstance(action, Edit) and succeeded:
            reply = replace(reply, before=_before(result))
        elif may_go_on and succeeded and (task := _background_task(result)):
            reply = replace(reply, output="", exit_code=None, running=True)
            keep(self._tasks, task, (call, False), _KEPT)
        elif asked.name == "Monitor" and succeeded:  # it has only started, and cannot be followed
            reply = Reply(at, call, Status.UNSEEN)
        elif isinstance(action, Shell) and succeeded:
            reply = _with_details(reply, result)
        elif isinstance(action, Delegate) or asked.name == "Skill":
            yield from self._delegated(asked, reply, result)
        elif asked.name in _ABOUT_TASKS and succeeded:
            task = text(asked.given, "task_id", "bash_id", "shell_id", "agentId")
            stopped = tools.TaskState(task, Status.INTERRUPTED, None, None)
            news = tools.polled(task, output) if asked.name in tools.POLLS else stopped
            yield from self._news(news, at, output)
        yield reply
        if asked.name in tools.PLAN_TOOLS and succeeded:
            details = {} if asked.name in tools.TODO_LISTS else _details(result)
            if change := tools.plan_change(asked.at, asked.name, asked.given, output, details):
                yield change
        elif succeeded and (words := tools.words_to_user(asked.name, asked.given)):
            yield AgentMessage(asked.at, words)

    def _delegated(
        self, asked: _Pending, reply: Reply, result: _Result
    ) -> Iterator[SubagentNotice]:
        details = _details(result)
        if asked.name == "Skill" and not details.get("agentId"):  # most run in the conversation
            return
        if result.error and reply.status is not Status.INTERRUPTED:
            return
        output = result.output
        agent = text(details, "agentId") or "".join(output.partition("agentId: ")[2].split()[:1])
        launched = output.startswith(("Async agent launched", "Spawned successfully"))
        keep(self._tasks, agent, (reply.id, True), _KEPT)
        yield SubagentNotice(
            reply.at, reply.id, output, details | {"agentId": agent}, ended=not launched
        )


def _details(result: _Result) -> Json:
    try:
        return mapping(msgspec.json.decode(result.details))
    except ValueError:
        return {}


def _background_task(result: _Result) -> str:
    """The id under which a command goes on. The record names it, however the client words it."""
    if task := tools.background_id(result.output):
        return task
    is_notice = len(result.output) < 1_000 and "background" in result.output
    return text(_details(result), "backgroundTaskId") if is_notice else ""


def _before(result: _Result) -> str | None:
    try:
        original = _ORIGINAL.decode(result.details)
    except ValueError:
        original = _Original()
    created = original.type == "create" or result.output.startswith("File created")
    return "" if created else original.original_file or None


def _with_details(reply: Reply, result: _Result) -> Reply:
    """The record can hold more of a command's output than the agent was shown."""
    if not reply.cut and reply.output:
        return reply
    details = _details(result)
    if details.get("interrupted") is True:
        return replace(reply, status=Status.INTERRUPTED, exit_code=None)
    whole = f"{text(details, 'stdout')}\n{text(details, 'stderr')}".strip()
    return replace(reply, output=whole) if reply.cut and len(whole) > len(reply.output) else reply
