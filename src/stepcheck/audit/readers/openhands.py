"""OpenHands' events, of its SDK and of the generation before it (v0).

They come in a folder with a file for each event, a list, lines or an evaluation's runs.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from stepcheck._util import sources
from stepcheck._util.patterns import lazy
from stepcheck.audit.events import Actor, Event, Gap, HookOutput, Place, Session, Status, TurnEnd
from stepcheck.audit.readers.fields import (
    Json,
    joined,
    mapping,
    mappings,
    number,
    optional_text,
    text,
)
from stepcheck.audit.readers.format import Format, Recording
from stepcheck.audit.readers.harness.calls import Calls, RawCall
from stepcheck.audit.readers.harness.lists import Records, recordings, wholes_in
from stepcheck.audit.readers.harness.results import Result, content_text, python_dict
from stepcheck.audit.readers.jsonl import arguments_of, unknown
from stepcheck.audit.readers.lookahead import first_document
from stepcheck.audit.readers.transcript_file import TranscriptFile

_EVENT_FILE = lazy(r"event-(\d{5,9})-[\w-]+\.json")
_V0_EVENT_FILE = lazy(r"(\d{1,9})\.json")
_STATE = "base_state.json"


def _event_files(folder: Path) -> list[Path]:
    try:
        names = [path.name for path in folder.iterdir()]
    except OSError:
        return []
    patterns = (_EVENT_FILE, _V0_EVENT_FILE) if folder.name == "events" else (_EVENT_FILE,)
    matches = filter(None, (pattern.fullmatch(name) for pattern in patterns for name in names))
    paths = (folder / name for _, name in sorted((int(match[1]), match[0]) for match in matches))
    return [path for path in paths if path.is_file()]


def _is_beside_events(path: Path) -> bool:
    """The conversation's state, or the first generation's cache, which repeats its events."""
    if path.parent.name == "event_cache":
        return sources.is_dir(path.parent.parent / "events")
    return path.name == _STATE and sources.is_dir(path.parent / "events")


def _session_of(events: Path) -> Session:
    """What the state file beside a folder of events says."""
    state = first_document(events.absolute().parent / _STATE) if events.is_dir() else {}
    cwd = text(mapping(state.get("workspace")), "working_dir")
    model = text(mapping(mapping(state.get("agent")).get("llm")), "model")
    return Session(cwd or None, model=model or None)


def _discover(project: Path | None) -> Iterator[Path]:
    home = Path(os.environ.get("OPENHANDS_PERSISTENCE_DIR") or Path.home() / ".openhands")
    conversations = Path(os.environ.get("OPENHANDS_CONVERSATIONS_DIR") or home / "conversations")
    for events in conversations.expanduser().glob("*/events"):
        is_wanted = project is None or Path(_session_of(events).cwd or "").is_relative_to(project)
        if is_wanted and _event_files(events):
            yield events


_SDK_KINDS = frozenset(
    "ActionEvent ObservationEvent AgentErrorEvent UserRejectObservation MessageEvent PauseEvent "
    "InterruptEvent SystemPromptEvent Condensation CondensationRequest CondensationSummaryEvent "
    "TokenEvent ConversationStateUpdateEvent ConversationErrorEvent LLMCompletionLogEvent "
    "HookExecutionEvent ACPToolCallEvent StreamingDeltaEvent".split()
)
# The Agent Client Protocol gives a tool's kind, where the SDK gives its name.
_ACP_TOOLS = {"execute": "bash", "delete": "delete_file", "search": "grep"}


def _read_sdk_event(calls: Calls, at: Place, event: Json) -> Iterator[Event]:
    call = text(event, "tool_call_id")
    match kind := text(event, "kind"):
        case "ActionEvent":
            # A call that failed validation has no action.
            given = event.get("action") or mapping(event.get("tool_call")).get("arguments")
            request = RawCall(call, text(event, "tool_name"), arguments_of(given))
            words, batch = joined(event.get("thought")), text(event, "llm_response_id")
            yield from calls.take_agent_message(at, words, [request], batch)
        case "ObservationEvent":
            yield from calls.take_result(at, call, _sdk_result(mapping(event.get("observation"))))
        case "AgentErrorEvent":
            yield from calls.take_result(
                at, call, Result(text(event, "error"), status=Status.FAILED)
            )
        case "UserRejectObservation":
            reason = text(event, "rejection_reason")
            yield from calls.take_result(at, call, Result(reason, status=Status.REFUSED))
        case "ACPToolCallEvent":
            yield from _acp_call(calls, at, call, event)
        case "MessageEvent":
            words = joined(mapping(event.get("llm_message")).get("content"))
            if event.get("source") == "agent":
                yield from calls.take_agent_message(at, words)
            else:
                yield from calls.take_user_message(
                    at, words if event.get("source") == "user" else ""
                )
        case "PauseEvent" | "InterruptEvent":
            yield TurnEnd(at, interrupted=True)
        case "HookExecutionEvent":
            yield HookOutput(at, f"{text(event, 'stdout')}\n{text(event, 'stderr')}".strip())
        case _ if kind not in _SDK_KINDS:
            yield unknown(at, kind, event)


def _acp_call(calls: Calls, at: Place, call: str, event: Json) -> Iterator[Event]:
    """A call of another client that OpenHands drives. It is written again as it changes."""
    kind, given = text(event, "tool_kind"), mapping(event.get("raw_input"))
    has_ended = event.get("status") in ("completed", "failed")
    if (given or has_ended) and not calls.knows(call):
        name = text(event, "title") if kind == "other" else _ACP_TOOLS.get(kind, kind)
        if kind == "edit" and "content" in given:
            name = "write"
        yield from calls.take_agent_message(at, "", [RawCall(call, name, given)])
    if has_ended:
        error = event.get("is_error") is True or event.get("status") == "failed"
        yield from calls.take_result(at, call, Result(content_text(event.get("raw_output")), error))


def _sdk_result(seen: Json) -> Result:
    output = joined(seen.get("content")) or text(seen, "output", "error", "message")
    error = seen.get("is_error") is True or bool(seen.get("error"))
    return _with_terminal_state(
        seen, Result(output, error, before=optional_text(seen, "old_content"))
    )


def _with_terminal_state(fields: Json, result: Result) -> Result:
    """Both generations keep a command's exit code, and notes on how it stands, beside its text."""
    metadata = mapping(fields.get("metadata"))
    code = number(fields.get("exit_code"))
    code = number(metadata.get("exit_code")) if code is None else code
    notes = text(metadata, "suffix") if code == -1 else ""
    return Result(result.output + notes, result.error, code, before=result.before)


# Each action that is a call, with a name under which the common table knows its tool.
_V0_TOOLS = {
    "run": "bash",
    "run_ipython": "ipython",
    "task_tracking": "task_tracker",
    "reject": "finish",
    **{name: name for name in "read write edit think finish delegate".split()},
    **{name: name for name in "browse browse_interactive call_tool_mcp mcp".split()},
}
_PASSED_OVER = frozenset(
    "null system recall change_agent_state agent_state_changed condensation condensation_request "
    "condense initialize start add_task modify_task summarize loop_recovery loop_detection".split()
)
_EDITOR_CALL = lazy(r"(?s)print\(file_editor\(\*\*(\{.*\})\)\)\s*")


def _is_v0_event(event: Json) -> bool:
    kind = text(event, "action", "observation")
    has_body = "args" in event or "extras" in event
    return has_body and "message" in event and (kind in (*_V0_TOOLS, *_PASSED_OVER, "message"))


def _read_v0_event(calls: Calls, at: Place, event: Json) -> Iterator[Event]:
    action, observation = text(event, "action"), text(event, "observation")
    given, is_users = mapping(event.get("args")), event.get("source") == "user"
    if action == "message":
        take = calls.take_user_message if is_users else calls.take_agent_message
        yield from take(at, text(given, "content"))
    elif action in _V0_TOOLS:
        response = mapping(mapping(event.get("tool_call_metadata")).get("model_response"))
        words = "" if action == "think" or is_users else text(given, "thought")
        request = _v0_call(_key(event.get("id")), action, given)
        actor = Actor.USER if is_users else Actor.AGENT
        yield from calls.take_agent_message(at, words, [request], text(response, "id"), actor)
    elif observation in (*_V0_TOOLS, "error", "user_rejected", "success"):
        cause = _key(event.get("cause"))
        if cause or calls.waiting or observation != "error":  # else a call that was not valid
            yield from calls.take_result(at, cause, _v0_result(observation, event))
    elif (action or observation) not in _PASSED_OVER:
        yield unknown(at, action or observation, event)


def _key(value: object) -> str:
    return "" if number(value) is None else str(value)


def _v0_call(key: str, action: str, given: Json) -> RawCall:
    if in_code := _editor_arguments(text(given, "translated_ipython_code", "code")):
        return RawCall(key, "file_editor", in_code)
    if action == "edit" and text(given, "command"):
        return RawCall(key, "file_editor", given)
    if text(given, "name") and action.endswith("mcp"):
        return RawCall(key, given["name"], mapping(given.get("arguments")))
    return RawCall(key, _V0_TOOLS[action], given)


def _editor_arguments(code: str) -> Json:
    """The editor was once called through Python. Its arguments are parsed, never run."""
    call = _EDITOR_CALL.fullmatch(code)
    return python_dict(call[1]) if call else {}


def _v0_result(observation: str, event: Json) -> Result:
    content, extras = text(event, "content"), mapping(event.get("extras"))
    if observation == "user_rejected":
        return Result(content, status=Status.REFUSED)
    output = text(extras, "formatted_output_and_error") or content
    return _with_terminal_state(extras, Result(output, error=observation == "error"))


_LISTS = ("history", "events", "trajectory", "items")


def _is_event(value: Any) -> bool:
    event = mapping(value)
    return (text(event, "kind") in _SDK_KINDS and "source" in event) or _is_v0_event(event)


def _events_of(value: Any) -> list[Any] | None:
    for found in (value, *map(mapping(value).get, _LISTS)):
        if isinstance(found, list) and found:
            if isinstance(found[0], list):  # early evaluations pair each action with its result
                found = [event for pair in found for event in mappings(pair)]
            if any(map(_is_event, found[:20])):
                return list(found)
    return None


def _events(opening: Session, run: Json, records: Records) -> Iterator[Event]:
    settings = mapping(run.get("metadata"))
    model = text(mapping(settings.get("llm_config") or settings.get("llm")), "model")
    yield replace(opening, model=opening.model or model or None)
    calls, is_first = Calls(), True
    for record in records:
        if isinstance(record, Gap):
            yield record
            continue
        at, event = record[0], mapping(record[1])
        if is_first:
            is_first = False
            yield Session(began=text(event, "timestamp") or None)
        read = _read_sdk_event if "kind" in event else _read_v0_event
        yield from read(calls, at, event)
        # The terminal stays where a command left it.
        state = mapping(mapping(event.get("extras") or event.get("observation")).get("metadata"))
        cwd = text(state, "working_dir")
        if not calls.cwd and cwd.startswith("/tmp/"):  # or its files would pass for scratch work
            yield Session(cwd)
        calls.cwd = cwd or calls.cwd
    yield from calls.close_final_calls()


def _read(source: TranscriptFile) -> Iterator[Recording]:
    opening = _session_of(source.path) if source.path else Session()
    return recordings(source, _events_of, lambda *run: Recording(_events(opening, *run)))


FORMATS = (
    Format(
        name="openhands",
        title="OpenHands events and evaluation runs",
        recognises=lambda value: _is_event(value) or bool(wholes_in(value, _events_of)),
        read=_read,
        has_lines=False,
        discover=_discover,
        found_in="~/.openhands/conversations (OPENHANDS_CONVERSATIONS_DIR, "
        "OPENHANDS_PERSISTENCE_DIR)",
        is_part=_is_beside_events,
        pieces=_event_files,
    ),
)
