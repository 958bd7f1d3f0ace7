"""Reads a session file or a stream. Both carry the same messages, in different envelopes.

A session is a tree, written in the order of time. Work on a branch that the user left still
happened, but what was said there is no claim. Summaries of branches and compactions repeat old
claims and prove none, and the entries that they stand for stay in the file.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from stepcheck._util.bounded import keep
from stepcheck.audit.events import (
    Action,
    Actor,
    Call,
    Event,
    Gap,
    Place,
    PlanChange,
    Progress,
    Reply,
    Session,
    Shell,
    Status,
    TurnEnd,
)
from stepcheck.audit.readers.attribution import MISSING_SUBAGENT
from stepcheck.audit.readers.fields import Json, joined, mapping, mappings, number, text, texts_in
from stepcheck.audit.readers.harness.calls import Calls, PendingCall, RawCall
from stepcheck.audit.readers.harness.results import Result
from stepcheck.audit.readers.jsonl import LineReader, arguments_of, partial_decoder, unknown
from stepcheck.audit.readers.lookahead import lines_ahead
from stepcheck.audit.readers.pi import tools

_KEPT_JOBS = 200
_SILENT = frozenset(
    "branch_summary compaction context_edit credential_pin custom label mode_change model_change "
    "model_preset model_usage reset_boundary sampling_change service_tier_change session_info "
    "session_init thinking_level_change title title_change ttsr_injection usage "
    # Only in a stream:
    "advisor_cost_changed agent_end agent_settled agent_start auto_compaction_end "
    "auto_compaction_start auto_retry_end auto_retry_start compaction_end compaction_start "
    "entry_appended message_start message_update notice queue_update session_info_changed "
    "summarization_retry_attempt_start summarization_retry_finished summarization_retry_scheduled "
    "thinking_level_changed todo_reminder tool_execution_end tool_execution_start "
    "tool_execution_update tool_stream_update turn_end turn_start".split()
)
_SILENT_ROLES = ("system", "branchSummary", "compactionSummary", "fileMention")
_LINKS = partial_decoder("type id parentId")


class _Calls(Calls):
    """Reads each call and its reply in the light of the result message that is at hand."""

    def __init__(self) -> None:
        super().__init__()
        self.result: Json = {}

    def action(self, request: RawCall) -> Action:
        own = self.result if self.result.get("toolCallId") == request.id else {}
        return tools.action_of(request.name, request.given, self.cwd, own)

    def reply(self, at: Place, call: str, action: Action, result: Result) -> Reply:
        if result.status is not None:
            return Reply(at, call, result.status)
        return tools.reply_of(at, call, action, self.result)

    def plan(self, asked: PendingCall, reply: Reply) -> PlanChange | None:
        if asked.request.name == "todo":
            return tools.plan_change(asked.call.at, mapping(self.result.get("details")))
        return super().plan(asked, reply)


class Reader(LineReader[Json]):
    decoder = partial_decoder(
        "type id parentId timestamp cwd parentSession forkTrigger message content details"
    )
    is_printed = True  # until an entry of the tree shows it to be a session file

    def __init__(self, path: Path | None) -> None:
        super().__init__()
        self._path = path
        self._calls = _Calls()
        self._abandoned: set[int] = set()
        self._held: list[RawCall] = []
        """Calls of the latest message that are given out only with their results."""
        self._asked_at, self._stop = Place(0), ""
        self._jobs: dict[str, str] = {}
        self._session: str | None = None
        self._has_model = False

    def matters(self, record: dict[str, Any]) -> bool:
        return "message" in record

    def has_rewinds(self) -> bool:
        return bool(_abandoned_lines(self._path))

    def read_all(self, lines: Iterable[bytes]) -> Iterator[Event]:
        self._abandoned = _abandoned_lines(self._path)
        return super().read_all(lines)

    def finish(self) -> Iterator[Event]:
        yield from self._release_the_rest()
        yield from self._calls.close_final_calls()

    def read_row(self, row: Json, at: Place) -> Iterator[Event]:
        kind = text(row, "type")
        if "parentId" in row or kind == "message":
            self.is_printed, self.shows_start = False, True
        if kind == "session":
            yield from self._header(row)
        elif kind == "custom_message":
            yield from self._notice(row, at)
        elif kind not in ("message", "message_end"):
            yield from () if kind in _SILENT else (unknown(at, kind, self.raw),)
        elif not (message := mapping(row.get("message"))):
            yield self.damage(at, "a message of an unexpected shape")
        else:
            if self._session is None:  # the file has lost its start
                self._session = ""
                yield Session(continued=True)
            yield from self._message(message, at)

    def _header(self, row: Json) -> Iterator[Event]:
        yield from self.finish()
        name, cwd = text(row, "id"), text(row, "cwd")
        # A fork holds one branch of its parent, which may have done more. A subagent starts anew.
        is_fork = bool(row.get("parentSession")) and row.get("forkTrigger") != "task"
        fresh = self._session not in (None, name)
        yield Session(cwd or None, is_fork, fresh, began=text(row, "timestamp") or None, id=name)
        self._session, self._calls.cwd, self._has_model = name, cwd, False

    def _message(self, message: Json, at: Place) -> Iterator[Event]:
        match role := text(message, "role"):
            case "assistant":
                yield from self._assistant(message, at)
            case "toolResult":
                yield from self._result(message, at)
            case "user":
                yield from self._release_the_rest()
                yield from self._calls.take_user_message(at, joined(message.get("content")))
            case "custom" | "hookMessage" | "developer":
                yield from self._notice(message, at)
            case "bashExecution":
                yield from self._users_command(message, at)
            case _ if role not in _SILENT_ROLES:
                yield unknown(at, role, self.raw)

    def _assistant(self, message: Json, at: Place) -> Iterator[Event]:
        yield from self._release_the_rest()
        if not self._has_model and (model := text(message, "model")):
            self._has_model = True
            yield Session(model=model)
        self._asked_at, self._stop = at, text(message, "stopReason")
        is_speech = at.line not in self._abandoned
        blocks = mappings(message.get("content"))
        requests = [_request(b, is_speech=is_speech) for b in blocks if b.get("type") == "toolCall"]
        # Those behind a held call wait too, so that the order stays.
        waits = (self._broke_off or tools.is_told_by_its_result(r.name, r.given) for r in requests)
        first = next((rank for rank, is_held in enumerate(waits) if is_held), len(requests))
        self._held = requests[first:]
        words = joined(message.get("content")) if is_speech else ""
        yield from self._calls.take_agent_message(at, words, requests[:first])

    @property
    def _broke_off(self) -> bool:
        """The latest message was cut short, so its calls ran only if a result says so."""
        return self._stop in ("aborted", "error")

    def _release(self, count: int) -> Iterator[Event]:
        due, self._held = self._held[:count], self._held[count:]
        if due:
            yield from self._calls.take_agent_message(self._asked_at, "", due)

    def _release_the_rest(self) -> Iterator[Event]:
        never_ran = self._held if self._broke_off else []
        yield from self._release(len(self._held))
        for request in never_ran:
            skipped = Result("", status=Status.SKIPPED)
            yield from self._calls.take_result(self._asked_at, request.id, skipped)

    def _result(self, message: Json, at: Place) -> Iterator[Event]:
        call, details = text(message, "toolCallId"), mapping(message.get("details"))
        yield from self._nested(mapping(message.get("nestedCalls")), at)
        self._calls.result = message
        yield from self._release(next((n for n, r in enumerate(self._held, 1) if r.id == call), 0))
        yield from self._calls.take_result(at, call, Result(joined(message.get("content"))))
        self._calls.result = {}
        if (job := mapping(details.get("async"))).get("type") == "bash":
            keep(self._jobs, text(job, "jobId"), call, _KEPT_JOBS)
        yield from self._job_news(message, at)

    def _nested(self, record: Json, at: Place) -> Iterator[Event]:
        """The calls that a tool made itself. Their output is kept only if they failed."""
        for rank, one in enumerate(mappings(record.get("calls"))):
            call, given = f"nested {at.line}.{rank}", mapping(one.get("arguments"))
            action = tools.action_of(text(one, "name"), given, self._calls.cwd, {})
            yield Call(self._asked_at, call, action)
            if one.get("status") == "error":
                yield tools.reply_of(
                    at, call, action, {"isError": True, "content": one.get("error")}
                )
            else:
                status = Status.OK if one.get("status") == "ok" else Status.UNSEEN
                yield Reply(at, call, status, cut=True)

    def _notice(self, message: Json, at: Place) -> Iterator[Event]:
        """Words of the client or an extension. They also come in the middle of a turn."""
        if self._stop == "stop":
            yield TurnEnd(at)
        yield from self._job_news(message, at)

    def _job_news(self, message: Json, at: Place) -> Iterator[Event]:
        jobs = mappings(mapping(message.get("details")).get("jobs"))
        for job in jobs:
            if job.get("type") == "task":
                yield Gap(at, MISSING_SUBAGENT)
            elif call := self._jobs.get(text(job, "jobId", "id")):
                code = number(job.get("exitCode"))
                status = Status.FAILED if code else _JOB_ENDINGS.get(text(job, "status"))
                output = joined(message.get("content")) if len(jobs) == 1 else None
                yield Progress(at, call, status, output, code)

    def _users_command(self, message: Json, at: Place) -> Iterator[Event]:
        call, code = f"typed {at.line}", number(message.get("exitCode"))
        status = Status.INTERRUPTED if code is None else Status.FAILED if code else Status.OK
        yield TurnEnd(at)
        yield Call(at, call, Shell(text(message, "command"), self._calls.cwd), actor=Actor.USER)
        yield Reply(at, call, status, text(message, "output"), code, bool(message.get("truncated")))


_JOB_ENDINGS = {"completed": Status.OK, "failed": Status.FAILED, "cancelled": Status.INTERRUPTED}


def _request(block: Json, *, is_speech: bool) -> RawCall:
    call, name, given = text(block, "id"), text(block, "name"), arguments_of(block.get("arguments"))
    if name != "yield":
        return RawCall(call, name, given)
    # A subagent of Oh My Pi's hands its report in so, in a shape of its own choice.
    report = texts_in(given.get("result") or given.get("data")) if is_speech else ()
    return RawCall(call, "finish", {"message": "\n\n".join(report)})


def _abandoned_lines(path: Path | None) -> set[int]:
    """The entries that do not lead to the last one of their session."""
    parents: dict[int, int] = {}
    lines: dict[str, int] = {}
    leaves = [0]
    for line, data in lines_ahead(path):
        with suppress(ValueError, RecursionError):
            row = _LINKS.decode(data)
            if row.get("type") == "session":
                leaves.append(0)
                lines.clear()
            elif "parentId" in row:
                # An entry whose parent was lost is taken to follow the one before it.
                parent = text(row, "parentId")
                parents[line] = lines.get(parent, leaves[-1]) if parent else 0
                lines[text(row, "id")] = leaves[-1] = line
    for leaf in leaves:
        line = leaf
        while line:
            line = parents.pop(line)
    return set(parents)
