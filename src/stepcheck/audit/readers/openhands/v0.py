"""The events of OpenHands before its SDK: actions, and observations that name their cause."""

from collections.abc import Iterator

from stepcheck._util.patterns import lazy
from stepcheck.audit.events import Actor, Event, Place, Status
from stepcheck.audit.readers.fields import Json, mapping, number, text
from stepcheck.audit.readers.harness.calls import Calls, Request
from stepcheck.audit.readers.harness.results import Result, python_dict
from stepcheck.audit.readers.jsonl import unknown
from stepcheck.audit.readers.openhands.sdk import with_terminal_state

# Each action that is a call, with a name under which the common table knows its tool.
_TOOLS = {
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


def is_event(event: Json) -> bool:
    kind = text(event, "action", "observation")
    has_body = "args" in event or "extras" in event
    return has_body and "message" in event and (kind in (*_TOOLS, *_PASSED_OVER, "message"))


def read(calls: Calls, at: Place, event: Json) -> Iterator[Event]:
    action, observation = text(event, "action"), text(event, "observation")
    given, is_users = mapping(event.get("args")), event.get("source") == "user"
    if action == "message":
        yield from (calls.hear if is_users else calls.speak)(at, text(given, "content"))
    elif action in _TOOLS:
        response = mapping(mapping(event.get("tool_call_metadata")).get("model_response"))
        words = "" if action == "think" or is_users else text(given, "thought")
        request = _request(_key(event.get("id")), action, given)
        actor = Actor.USER if is_users else Actor.AGENT
        yield from calls.speak(at, words, [request], text(response, "id"), actor)
    elif observation in (*_TOOLS, "error", "user_rejected", "success"):
        cause = _key(event.get("cause"))
        if cause or calls.waiting or observation != "error":  # else a call that was not valid
            yield from calls.answer(at, cause, _result(observation, event))
    elif (action or observation) not in _PASSED_OVER:
        yield unknown(at, action or observation, event)


def _key(value: object) -> str:
    return "" if number(value) is None else str(value)


def _request(key: str, action: str, given: Json) -> Request:
    if in_code := _editor_arguments(text(given, "translated_ipython_code", "code")):
        return Request(key, "file_editor", in_code)
    if action == "edit" and text(given, "command"):
        return Request(key, "file_editor", given)
    if text(given, "name") and action.endswith("mcp"):
        return Request(key, given["name"], mapping(given.get("arguments")))
    return Request(key, _TOOLS[action], given)


def _editor_arguments(code: str) -> Json:
    """The editor was once called through Python. Its arguments are parsed, never run."""
    call = _EDITOR_CALL.fullmatch(code)
    return python_dict(call[1]) if call else {}


def _result(observation: str, event: Json) -> Result:
    content, extras = text(event, "content"), mapping(event.get("extras"))
    if observation == "user_rejected":
        return Result(content, status=Status.REFUSED)
    output = text(extras, "formatted_output_and_error") or content
    return with_terminal_state(extras, Result(output, error=observation == "error"))
