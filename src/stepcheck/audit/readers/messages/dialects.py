"""Brings a message of the OpenAI, Anthropic or LangChain kind into one shape."""

from msgspec import Struct

from stepcheck.audit.events import Status
from stepcheck.audit.readers.arguments import arguments_of
from stepcheck.audit.readers.fields import Json, joined, mapping, mappings, number, text
from stepcheck.audit.readers.harness.calls import Request
from stepcheck.audit.readers.harness.results import Result, content_text

OPENAI, ANTHROPIC, LANGCHAIN = "openai-chat", "anthropic-messages", "langchain"
_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
    **dict.fromkeys(("system", "developer"), "system"),
}
_CALL_BLOCKS = ("tool_use", "_call")  # how their types end
_RESULT_BLOCKS = ("tool_result", "_call_output")
_ITEMS = ("_call", "_call_output", "_call_result", "reasoning", "program")
_STAND_INS = ("compaction", "item_reference")
_CALL_IDS = ("call_id", "callId", "id")
_ARGUMENTS = ("arguments", "args", "input", "action", "operation")
_SILENT_BLOCKS = ("", "text", "input_text", "output_text", "thinking", "reasoning")


class Message(Struct, frozen=True):
    role: str
    """`user`, `assistant`, `tool` or `system`; empty for what is no message."""
    words: str = ""
    requests: tuple[Request, ...] = ()
    results: tuple[tuple[str, Result], ...] = ()
    model: str = ""
    dialect: str = ""
    """Empty where the message would suit more than one."""
    strange: tuple[Json, ...] = ()
    """Blocks of an unknown type that seem to hold a call."""
    stands_in: bool = False
    """It takes the place of earlier messages, which are not in the list."""


def parse(value: object) -> Message:
    record = mapping(value)
    if choices := mappings(record.get("choices")):  # a whole response
        record = {"model": record.get("model"), **mapping(choices[0].get("message"))}
    if is_response(record):
        return _response(record)
    kind = text(record, "type")
    if "role" not in record and kind in _STAND_INS:
        return Message("system", dialect=OPENAI, stands_in=True)
    if "role" not in record and kind.endswith(_ITEMS):
        return _response_item(record, kind)
    if kind == "constructor":  # LangChain's serialised form names the class
        kind, record = joined(record.get("id")).rpartition("\n")[2], mapping(record.get("kwargs"))
    elif "content" not in record and "content" in mapping(record.get("data")):
        record = record["data"]
    by_type = _ROLES.get(kind.removesuffix("Chunk").removesuffix("Message").lower(), "")
    role = _ROLES.get(text(record, "role")) or by_type
    if not role or not record.keys() & {"content", "tool_calls", "function_call"}:
        return Message("")
    dialect = LANGCHAIN if by_type and "role" not in record else ""
    if role == "tool":
        error = record.get("status") == "error" or record.get("is_error") is True
        result = Result(content_text(record.get("content")), error)
        answered = ((text(record, "tool_call_id"), result),)
        return Message(role, results=answered, dialect=dialect or OPENAI)
    return _spoken(record, role, dialect)


def is_response(record: Json) -> bool:
    """A whole answer of the Responses API."""
    return record.get("object") == "response" and isinstance(record.get("output"), list)


def _response(record: Json) -> Message:
    items = [item for item in mappings(record["output"]) if not is_response(item)]
    parts = list(map(parse, items))
    unread = (item for item, part in zip(items, parts, strict=True) if not part.role)
    return Message(
        "assistant",
        "\n".join(part.words for part in parts if part.words and part.role == "assistant"),
        tuple(request for part in parts for request in part.requests),
        tuple(result for part in parts for result in part.results),
        text(record, "model"),
        OPENAI,
        tuple(item for item in unread if text(item, "type") and item.keys() & _ARGUMENTS),
        any(part.stands_in for part in parts),
    )


def _spoken(record: Json, role: str, dialect: str) -> Message:
    content = record.get("content")
    blocks = [b for b in map(_typed, mappings(content)) if text(b, "type") not in _SILENT_BLOCKS]
    listed = _listed_calls(record)
    inline = [block for block in blocks if block["type"].endswith(_CALL_BLOCKS)]
    answers = [block for block in blocks if block["type"].endswith(_RESULT_BLOCKS)]
    answers += filter(_holds_its_result, inline)
    requests = [_request(call) for call in listed]
    ids = {request.id for request in requests}
    requests += [request for request in map(_request, inline) if request.id not in ids]
    return Message(
        role,
        joined(content),
        tuple(requests),
        tuple(map(_answer, answers)),
        text(record, "model") or text(mapping(record.get("response_metadata")), "model_name"),
        dialect or (OPENAI if listed else ANTHROPIC if inline or answers else ""),
        tuple(b for b in blocks if b.keys() & _ARGUMENTS and not b["type"].endswith(_CALL_BLOCKS)),
        any(block["type"] in _STAND_INS for block in blocks),
    )


def _typed(block: Json) -> Json:
    """Bedrock's Converse API tells a block's type by its one key, and LangChain wraps some."""
    if block.get("type") == "non_standard":
        return mapping(block.get("value"))
    if use := mapping(block.get("toolUse")):
        return use | {"type": "tool_use", "id": use.get("toolUseId")}
    if result := mapping(block.get("toolResult")):
        parts = [content_text(part.get("json", part)) for part in mappings(result.get("content"))]
        answer = {"tool_use_id": result.get("toolUseId"), "content": parts}
        return answer | {"type": "tool_result", "is_error": result.get("status") == "error"}
    return block


def _listed_calls(record: Json) -> list[Json]:
    calls = mappings(record.get("tool_calls")) + mappings(record.get("invalid_tool_calls"))
    extra = mapping(record.get("additional_kwargs"))
    legacy = [record.get("function_call") or extra.get("function_call")]
    return calls or mappings(extra.get("tool_calls")) or mappings(legacy)


def _request(call: Json) -> Request:
    inner = mapping(call.get("function") or call.get("custom")) or call
    given = next((inner[k] for k in _ARGUMENTS if k in inner), None)
    given = {"code": call["code"]} if given is None and "code" in call else given
    kind = text(call, "type").removesuffix("_call")
    name = text(inner, "name") or ("" if kind in ("function", "tool", "tool_use") else kind)
    return Request(text(call, *_CALL_IDS), name, arguments_of(given))


def _response_item(item: Json, kind: str) -> Message:
    """The Responses API lists calls and results beside the messages."""
    if kind.endswith("reasoning"):
        return Message("system")
    if kind.endswith(("_output", "_result")):
        return Message("tool", results=(_answer(item),), dialect=OPENAI)
    answers = (_answer(item),) if _holds_its_result(item) else ()
    return Message("assistant", requests=(_request(item),), results=answers, dialect=OPENAI)


def _holds_its_result(call: Json) -> bool:
    """A call that ran on OpenAI's server has no id for a result to name."""
    is_answered_apart = text(call, "type").endswith(("tool_use", "tool_call"))
    return not is_answered_apart and call.keys().isdisjoint(("call_id", "callId"))


def _answer(block: Json) -> tuple[str, Result]:
    return text(block, "tool_use_id", "tool_call_id", *_CALL_IDS), _result(block)


def _result(item: Json) -> Result:
    logs = [text(part, "logs") for part in mappings(item.get("outputs"))]
    output = item.get("output") or item.get("content") or logs
    if text(mapping(output), "type").endswith("_tool_result_error"):  # the server did not do it
        return Result(content_text(output), status=Status.SKIPPED)
    error = item.get("is_error") is True or item.get("status") in ("failed", "error")
    error |= bool(item.get("error"))
    commands = [part for part in mappings(output) if "stdout" in part]
    if not commands:
        return Result(content_text(output) or text(item, "error"), error)
    # The call's commands are read as the lines of one script, so the last one's outcome counts.
    streams = (text(one, key) for one in commands for key in ("stdout", "stderr"))
    printed, outcome = "\n".join(filter(None, streams)), mapping(commands[-1].get("outcome"))
    if outcome.get("type") == "timeout":
        return Result(f"The command timed out\n{printed}")
    return Result(printed, error, number(outcome.get("exit_code", outcome.get("exitCode"))))
