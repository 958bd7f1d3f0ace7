"""Amp's threads: one document of Anthropic messages, with results in a shape of their own."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from msgspec.structs import replace

from stepcheck.audit.events import (
    Action,
    Actor,
    Bookkeeping,
    Event,
    Gap,
    Place,
    PlanChange,
    Reply,
    Session,
    Status,
    StepChange,
    StepStatus,
)
from stepcheck.audit.readers.common_tools import step_status
from stepcheck.audit.readers.fields import (
    Json,
    inside,
    iso_time,
    local_path,
    mapping,
    mappings,
    number,
    text,
)
from stepcheck.audit.readers.format import Format, Recording
from stepcheck.audit.readers.harness.calls import Calls, PendingCall, RawCall
from stepcheck.audit.readers.harness.lists import Records, recordings, wholes_in
from stepcheck.audit.readers.harness.results import Result, content_text
from stepcheck.audit.readers.jsonl import json_in, unknown
from stepcheck.audit.readers.lookahead import first_document
from stepcheck.audit.readers.messages import parse, take_message

_STOPPED = {"rejected-by-user": Status.REFUSED, "cancelled": Status.INTERRUPTED}


class _Calls(Calls):
    kinds: ClassVar = {
        "run_terminal_command": "shell",
        "undo_edit": "replace",
        **dict.fromkeys(("finder", "oracle", "librarian", "look_at"), "search"),
        **dict.fromkeys(("skill", "mermaid"), "bookkeeping"),
    }

    def action(self, request: RawCall) -> Action:
        return Bookkeeping() if request.name == "task_list" else super().action(request)

    def plan(self, asked: PendingCall, reply: Reply) -> PlanChange | None:
        """`task_list` changes one step at a time. A new step's id is in the result."""
        given = asked.request.given
        if asked.request.name != "task_list":
            return super().plan(asked, reply)
        task = inside(json_in(reply.output), "task") | given
        key, verb = str(task.get("taskID") or task.get("id") or ""), text(given, "action")
        if not key or verb not in ("create", "update", "delete"):
            return None
        status = StepStatus.DROPPED if verb == "delete" else step_status(task.get("status"))
        return PlanChange(asked.call.at, (StepChange(key, text(task, "title") or None, status),))


def _result(run: Json) -> Result:
    status, value = text(run, "status"), run.get("result")
    fields = mapping(value)
    if status == "error":
        return Result(text(inside(run, "error"), "message") or text(run, "error"), error=True)
    if status != "done":
        words = text(inside(run, "progress"), "output") or text(run, "reason")
        return Result(words, status=_STOPPED.get(status, Status.UNSEEN))
    if "output" in fields:
        is_cut = any(inside(fields, "truncation").values())
        return Result(text(fields, "output"), exit_code=number(fields.get("exitCode")), cut=is_cut)
    if words := text(fields, "content", "diff"):
        return Result(words, status=Status.OK)
    return Result(content_text(value))


def _read(calls: Calls, at: Place, record: Json) -> Iterator[Event]:
    message, blocks = parse(record), mappings(record.get("content"))
    if record.get("role") == "info":
        for block in blocks:
            if block.get("type") == "manual_bash_invocation":
                done = RawCall("", "bash", inside(block, "args")), _result(inside(block, "toolRun"))
                yield from calls.take_exchange(at, "", [done], Actor.USER)
    elif not message.role:
        yield unknown(at, text(record, "role", "type"), record)
    else:
        runs = [(text(b, "toolUseID"), _result(inside(b, "run"))) for b in blocks if "run" in b]
        yield Session(model=text(inside(record, "usage"), "model") or None)
        yield from take_message(calls, at, replace(message, results=tuple(runs) or message.results))


def _folder(thread: Json) -> str:
    trees = mappings(inside(thread, "env", "initial").get("trees"))
    return local_path(text(trees[0], "uri")) if trees else ""


def _events(thread: Json, records: Records) -> Iterator[Event]:
    calls = _Calls()
    calls.cwd = _folder(thread)
    # A thread that another handed off to begins with a summary of that one's work.
    is_child = any(one.get("role") == "child" for one in mappings(thread.get("relationships")))
    began = iso_time(thread.get("created"))
    yield Session(calls.cwd or None, is_child, began=began, id=text(thread, "id") or None)
    for one in records:
        yield from (one,) if isinstance(one, Gap) else _read(calls, one[0], mapping(one[1]))


def _messages_of(value: Any) -> list[Any] | None:
    thread = mapping(value)
    is_named = text(thread, "id").startswith("T-") and "created" in thread
    messages = thread.get("messages")
    is_thread = is_named or "nextMessageId" in thread
    return messages if is_thread and isinstance(messages, list) else None


def _discover(project: Path | None) -> Iterator[Path]:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    for path in data.glob("amp/threads/T-*.json"):
        thread = first_document(path)
        is_empty = thread.get("messages") == []
        if not is_empty and (project is None or Path(_folder(thread)).is_relative_to(project)):
            yield path


FORMATS = (
    Format(
        name="amp",
        title="Amp threads",
        recognises=lambda value: bool(wholes_in(value, _messages_of)),
        read=lambda source: recordings(source, _messages_of, lambda *it: Recording(_events(*it))),
        has_lines=False,
        discover=_discover,
        found_in="~/.local/share/amp/threads (XDG_DATA_HOME)",
    ),
)
