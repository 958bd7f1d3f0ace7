"""The events of the OpenHands SDK, which its command line and its servers write."""

from collections.abc import Iterator

from stepcheck.audit.events import Event, HookOutput, Place, Status, TurnEnd
from stepcheck.audit.readers.arguments import arguments_of
from stepcheck.audit.readers.fields import Json, joined, mapping, number, optional_text, text
from stepcheck.audit.readers.harness.calls import Calls, Request
from stepcheck.audit.readers.harness.results import Result, content_text
from stepcheck.audit.readers.jsonl import unknown

KINDS = frozenset(
    "ActionEvent ObservationEvent AgentErrorEvent UserRejectObservation MessageEvent PauseEvent "
    "InterruptEvent SystemPromptEvent Condensation CondensationRequest CondensationSummaryEvent "
    "TokenEvent ConversationStateUpdateEvent ConversationErrorEvent LLMCompletionLogEvent "
    "HookExecutionEvent ACPToolCallEvent StreamingDeltaEvent".split()
)
# The Agent Client Protocol gives a tool's kind, where the SDK gives its name.
_ACP_TOOLS = {"execute": "bash", "delete": "delete_file", "search": "grep"}


def read(calls: Calls, at: Place, event: Json) -> Iterator[Event]:
    call = text(event, "tool_call_id")
    match kind := text(event, "kind"):
        case "ActionEvent":
            # A call that failed validation has no action.
            given = event.get("action") or mapping(event.get("tool_call")).get("arguments")
            request = Request(call, text(event, "tool_name"), arguments_of(given))
            words, batch = joined(event.get("thought")), text(event, "llm_response_id")
            yield from calls.speak(at, words, [request], batch)
        case "ObservationEvent":
            yield from calls.answer(at, call, _result(mapping(event.get("observation"))))
        case "AgentErrorEvent":
            yield from calls.answer(at, call, Result(text(event, "error"), status=Status.FAILED))
        case "UserRejectObservation":
            reason = text(event, "rejection_reason")
            yield from calls.answer(at, call, Result(reason, status=Status.REFUSED))
        case "ACPToolCallEvent":
            yield from _acp_call(calls, at, call, event)
        case "MessageEvent":
            words = joined(mapping(event.get("llm_message")).get("content"))
            if event.get("source") == "agent":
                yield from calls.speak(at, words)
            else:
                yield from calls.hear(at, words if event.get("source") == "user" else "")
        case "PauseEvent" | "InterruptEvent":
            yield TurnEnd(at, interrupted=True)
        case "HookExecutionEvent":
            yield HookOutput(at, f"{text(event, 'stdout')}\n{text(event, 'stderr')}".strip())
        case _ if kind not in KINDS:
            yield unknown(at, kind, event)


def _acp_call(calls: Calls, at: Place, call: str, event: Json) -> Iterator[Event]:
    """A call of another client that OpenHands drives. It is written again as it changes."""
    kind, given = text(event, "tool_kind"), mapping(event.get("raw_input"))
    has_ended = event.get("status") in ("completed", "failed")
    if (given or has_ended) and not calls.knows(call):
        name = text(event, "title") if kind == "other" else _ACP_TOOLS.get(kind, kind)
        if kind == "edit" and "content" in given:
            name = "write"
        yield from calls.speak(at, "", [Request(call, name, given)])
    if has_ended:
        error = event.get("is_error") is True or event.get("status") == "failed"
        yield from calls.answer(at, call, Result(content_text(event.get("raw_output")), error))


def _result(seen: Json) -> Result:
    output = joined(seen.get("content")) or text(seen, "output", "error", "message")
    error = seen.get("is_error") is True or bool(seen.get("error"))
    return with_terminal_state(
        seen, Result(output, error, before=optional_text(seen, "old_content"))
    )


def with_terminal_state(fields: Json, result: Result) -> Result:
    """Both generations keep a command's exit code, and notes on how it stands, beside its text."""
    metadata = mapping(fields.get("metadata"))
    code = number(fields.get("exit_code"))
    code = number(metadata.get("exit_code")) if code is None else code
    notes = text(metadata, "suffix") if code == -1 else ""
    return Result(result.output + notes, result.error, code, before=result.before)
