"""mini-swe-agent's trajectories. Its one tool is the shell, called natively or in a code block."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stepcheck.audit.events import Event, Gap, Missing, Place, Session, Status
from stepcheck.audit.readers.fields import Json, mapping, mappings, number, optional_text, text
from stepcheck.audit.readers.format import Format, Recording
from stepcheck.audit.readers.harness.calls import Calls, RawCall
from stepcheck.audit.readers.harness.lists import Records, recordings, wholes_in
from stepcheck.audit.readers.harness.results import Result
from stepcheck.audit.readers.jsonl import unknown
from stepcheck.audit.readers.lookahead import first_document
from stepcheck.audit.readers.messages import (
    Message,
    fenced_commands,
    parse,
    result_in,
    without_commands,
)

_NOT_RUN = "action was not executed"
_FORMAT_ERRORS = ("Please always provide EXACTLY ONE", "Format error", "Tool call error")


def _messages_of(value: Any) -> list[Any] | None:
    whole = mapping(value)
    is_marked = text(whole, "trajectory_format").startswith("mini-swe-agent")
    is_mini = is_marked or "mini_version" in mapping(whole.get("info"))
    messages = whole.get("messages")
    return messages if is_mini and isinstance(messages, list) else None


def _setting(whole: Json, section: str, key: str) -> str:
    return text(mapping(mapping(mapping(whole.get("info")).get("config")).get(section)), key)


def _events(whole: Json, records: Records) -> Iterator[Event]:
    cwd, model = _setting(whole, "environment", "cwd"), _setting(whole, "model", "model_name")
    yield Session(cwd or None, model=model or None)
    calls = Calls()
    for record in records:
        yield from (record,) if isinstance(record, Gap) else _read(calls, *record)
    yield from calls.close_final_calls()


def _read(calls: Calls, at: Place, value: Any) -> Iterator[Event]:
    record, message = mapping(value), parse(value)
    extra = mapping(record.get("extra"))
    if message.role == "assistant" or "actions" in extra:
        parts = [message, *map(parse, mappings(record.get("output")))]
        yield from _speak(calls, at, parts, extra)
    elif text(extra, "exception_info") == _NOT_RUN:
        return  # the message that says why follows
    elif message.results:
        for call, result in message.results:
            yield from calls.take_result(at, call, _result(result.output, extra))
    elif message.role == "user":
        yield from _user(calls, at, message.words, extra)
    elif not message.role and record.get("role") != "exit":
        yield unknown(at, text(record, "role", "type"), value)


def _speak(calls: Calls, at: Place, parts: list[Message], extra: Json) -> Iterator[Event]:
    words = "\n".join(part.words for part in parts)
    requests = [request for part in parts for request in part.requests]
    if not requests:
        actions = mappings(extra.get("actions"))
        requests = [RawCall(text(one, "tool_call_id"), "bash", one) for one in actions]
        fenced = fenced_commands(words)
        if requests or len(fenced) == 1:  # with more than one block, none is run
            requests, words = requests or fenced, without_commands(words)
    yield from calls.take_agent_message(at, words.strip().removeprefix("THOUGHT:"), requests)


def _result(shown: str, extra: Json) -> Result:
    """The record holds the whole output, where the model was shown only its ends."""
    raw, code = optional_text(extra, "raw_output"), number(extra.get("returncode"))
    if code is None or code == -1:
        return Result(shown, error=bool(text(extra, "exception_info")))
    if raw is None:
        return Result(shown, exit_code=code)
    return Result(f"<returncode>{code}</returncode>{raw}")


def _user(calls: Calls, at: Place, words: str, extra: Json) -> Iterator[Event]:
    why = text(extra, "interrupt_type")
    if why == "FormatError" or words.startswith(_FORMAT_ERRORS):
        return
    if why == "UserRejection" or words.startswith("Command not executed"):
        yield from _end_all(calls, at, Status.REFUSED)
    elif "added a new task" in words[:40]:
        yield from calls.take_user_message(at, words)
    elif why or words.startswith("Interrupted by user"):
        yield from _end_all(calls, at, Status.INTERRUPTED)
        yield from calls.take_user_message(at, words)
    elif words.startswith("The last command <command>"):
        yield from calls.take_result(at, "", Result(f"The command timed out\n{words}"))
    elif calls.waiting or result_in(words) is not None:
        yield from calls.take_result(at, "", _result(words, extra))
    else:
        yield from calls.take_user_message(at, words)


def _end_all(calls: Calls, at: Place, status: Status) -> Iterator[Event]:
    for call in calls.waiting:
        yield from calls.take_result(at, call, Result("", status=status))


def _home() -> Path:
    if chosen := os.environ.get("MSWEA_GLOBAL_CONFIG_DIR"):
        return Path(chosen).expanduser()
    folders = {
        "darwin": "Library/Application Support",
        "win32": "AppData/Local/mini-swe-agent",
    }
    default = Path.home() / folders.get(sys.platform, ".config")
    return Path(os.environ.get("XDG_CONFIG_HOME") or default, "mini-swe-agent")


def _discover(project: Path | None) -> Iterator[Path]:
    """A run that does not name its folder belongs to no project."""
    path = _home() / "last_mini_run.traj.json"
    cwd = _setting(first_document(path), "environment", "cwd")
    if path.is_file() and (project is None or Path(cwd).is_relative_to(project)):
        yield path


FORMATS = (
    Format(
        name="mini-swe-agent",
        title="mini-swe-agent trajectories",
        recognises=lambda value: bool(wholes_in(value, _messages_of)),
        read=lambda source: recordings(source, _messages_of, lambda *it: Recording(_events(*it))),
        missing=frozenset({Missing.PLANS}),
        has_lines=False,
        discover=_discover,
        found_in="~/.config/mini-swe-agent (MSWEA_GLOBAL_CONFIG_DIR)",
    ),
)
