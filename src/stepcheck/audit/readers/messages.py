"""Lists of messages, as the OpenAI and Anthropic APIs and LangChain keep them."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec import Struct

from stepcheck._util.patterns import lazy
from stepcheck.audit.events import Event, Gap, Missing, Place, Session, Status, Unknown
from stepcheck.audit.readers.fields import Json, joined, mapping, mappings, number, text
from stepcheck.audit.readers.format import Format, Recording
from stepcheck.audit.readers.harness.calls import Calls, RawCall
from stepcheck.audit.readers.harness.lists import Records, recordings, wholes_in
from stepcheck.audit.readers.harness.results import Result, content_text
from stepcheck.audit.readers.harness.tools import Role, common_call
from stepcheck.audit.readers.jsonl import arguments_of, unknown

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
    """A message of any dialect, in one shape."""

    role: str
    """`user`, `assistant`, `tool` or `system`; empty for what is no message."""
    words: str = ""
    requests: tuple[RawCall, ...] = ()
    results: tuple[tuple[str, Result], ...] = ()
    model: str = ""
    dialect: str = ""
    """Empty where the message would suit more than one."""
    strange: tuple[Json, ...] = ()
    """Blocks of an unknown type that seem to hold a call."""
    stands_in: bool = False
    """It takes the place of earlier messages, which are not in the list."""


def parse(value: object) -> Message:
    """Brings a message of the OpenAI, Anthropic or LangChain kind into one shape."""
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


def take_message(calls: Calls, at: Place, message: Message) -> Iterator[Event]:
    """The events of a message from a client whose calls and results are never in its text."""
    if message.role == "assistant":
        yield from calls.take_agent_message(at, message.words, message.requests)
    for call, result in message.results:
        yield from calls.take_result(at, call, result)
    if message.role == "user" and not message.results:
        yield from calls.take_user_message(at, message.words)
    yield from (Unknown(at, block["type"], like_work=True) for block in message.strange)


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


def _request(call: Json) -> RawCall:
    inner = mapping(call.get("function") or call.get("custom")) or call
    given = next((inner[k] for k in _ARGUMENTS if k in inner), None)
    given = {"code": call["code"]} if given is None and "code" in call else given
    kind = text(call, "type").removesuffix("_call")
    name = text(inner, "name") or ("" if kind in ("function", "tool", "tool_use") else kind)
    return RawCall(text(call, *_CALL_IDS), name, arguments_of(given))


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
    return text(block, "tool_use_id", "tool_call_id", *_CALL_IDS), _result_of(block)


def _result_of(item: Json) -> Result:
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


_RESULT = lazy(
    r"(?i)\s*(?:(?:OBSERVATION|EXECUTION RESULT of \[[^\]\n]*\]|Tool (?:result|output)|"
    r"\[\w+[^\n]{0,300}\] Result):\s*|<(?:tool_response|tool_result|observation)>\s*|"
    r"(?=<returncode>|<exception>|\{\s*\"returncode\"|(?:New|Current) Terminal \w+:))"
)
_FUNCTION = lazy(r"(?s)<function=([\w.-]{1,80})>(.*?)(?:</function>|\Z)")
_PARAMETER = lazy(r"(?s)<parameter=(\w{1,80})>\n?(.*?)\n?(?:</parameter>|\Z)")
_AS_JSON = lazy(r"(?s)<tool_call>(.*?)(?:</tool_call>|\Z)")
_FENCED = lazy(r"(?s)```(?:bash|sh|mswea_bash_command)[ \t]*\n(.*?)(?:\n```|\Z)")
_TAGGED = lazy(r"(?s)<(mswea_bash_command|bash_code|execute_bash)>(.*?)(?:</\1>|\Z)")


def result_in(words: str) -> str | None:
    """The result, if this message in the user's name is one."""
    opening = _RESULT.match(words)
    return words[opening.end() :].removesuffix("</tool_response>") if opening else None


def marked_calls(words: str) -> list[RawCall]:
    """The calls that a model wrote into its text, in markup that serves no other purpose."""
    found = [
        RawCall("", name, dict(_PARAMETER.findall(body))) for name, body in _FUNCTION.findall(words)
    ]
    as_json = (arguments_of(body) for body in _AS_JSON.findall(words))
    return found or [
        RawCall("", text(call, "name"), arguments_of(call.get("arguments"))) for call in as_json
    ]


def _without_calls(words: str) -> str:
    return _AS_JSON.sub("", _FUNCTION.sub("", words))


def fenced_commands(words: str) -> list[RawCall]:
    """Blocks of shell code. Only the harness's answer shows that they were run."""
    commands = _FENCED.findall(words) or [body for _, body in _TAGGED.findall(words)]
    return [RawCall("", "bash", {"command": command.strip()}) for command in commands]


def without_commands(words: str) -> str:
    return _TAGGED.sub("", _FENCED.sub("", words))


_SUMMARY = lazy(
    r"(?i)\W*(?:here is a |this is a )?summary of (?:the )?(?:previous |earlier )?conversation|"
    r"This session is being continued|You are in the middle of a conversation that has been summ"
)
_UNREAD = RawCall("", "unread_command", {})


class Conversation:
    """Turns messages of any dialect into events, one at a time. It holds only data."""

    def __init__(self, roles: dict[str, Role] | None = None) -> None:
        self.position = 0
        self.dialect = ""
        """Empty until a message shows it."""
        self._roles = roles or {}
        self._calls = Calls()
        self._model = ""
        self._batch = ""
        self._makes_calls = False
        self._said: tuple[Place, str] | None = None  # the latest message, if it made no call

    def feed(self, message: object, at: Place | None = None) -> Iterator[Event]:
        """Unless it is given a place, a message is known by its position."""
        self.position += 1
        at = at or Place(self.position)
        parsed = parse(message)
        self.dialect = self.dialect or parsed.dialect
        if not parsed.role:
            yield unknown(at, text(mapping(message), "type", "role"), message)
            return
        is_summary = parsed.role != "assistant" and _SUMMARY.match(parsed.words)
        if parsed.stands_in or is_summary:
            yield Session(continued=True)
            yield Gap(at, "earlier messages were replaced by a summary")
        if parsed.role == "assistant":
            yield from self._assistant(parsed, at)
        elif parsed.role != "system":
            self._batch = ""
            yield from self._results(parsed, at)
        if parsed.role == "user" and not (is_summary or parsed.results):
            yield from self._user(parsed.words, at)

    def finish(self) -> Iterator[Event]:
        yield from self._calls.close_final_calls()

    def _assistant(self, message: Message, at: Place) -> Iterator[Event]:
        if message.model and not self._model:
            self._model = message.model
            yield Session(model=message.model)
        words, requests = message.words, list(message.requests)
        if not requests and (requests := marked_calls(words)):
            words = _without_calls(words)
        requests = list(map(self._as_common, requests))
        self._makes_calls |= bool(requests)
        self._said = None if requests else (at, words)
        self._batch = self._batch or f"message {at.line}"  # calls may come as items in a row
        if message.results:  # the server ran its tools before these words were written
            yield from self._calls.take_agent_message(at, "", requests, self._batch)
            yield from self._results(message, at)
            requests = []
        yield from self._calls.take_agent_message(at, words, requests, self._batch)
        yield from (Unknown(at, block["type"], like_work=True) for block in message.strange)

    def _as_common(self, request: RawCall) -> RawCall:
        role = self._roles.get(request.name)
        return RawCall(request.id, *common_call(role, request.given)) if role else request

    def _results(self, message: Message, at: Place) -> Iterator[Event]:
        for call, result in message.results:
            yield from self._calls.take_result(at, call, result)

    def _user(self, words: str, at: Place) -> Iterator[Event]:
        said, self._said = self._said, None
        output = result_in(words)
        if output is None:
            yield from self._calls.take_user_message(at, words)
            if said and not self._makes_calls and fenced_commands(said[1]):
                yield Gap(at, "a command in the text may have been run")
            return
        if said and len(commands := fenced_commands(said[1])) == 1:
            yield from self._calls.take_agent_message(said[0], "", commands)
        elif said:  # its call is in a notation that is not known, so those words were not final
            yield from self._calls.take_agent_message(said[0], "", [_UNREAD])
        yield from self._calls.take_result(at, "", Result(output))


_HOLDERS = ("values", "channel_values", "request", "body", "outputs", "output")
_LISTS = ("messages", "input", "conversation", "history", "trajectory")


def _messages_of(value: Any) -> list[Any] | None:
    """The list of messages in a JSON value, if it holds one.

    A log of one request keeps the last reply apart from the messages before it.
    """
    whole = mapping(value)
    holders = (whole, *(mapping(whole.get(key)) for key in _HOLDERS))
    for found in (value, *(holder.get(key) for holder in holders for key in _LISTS)):
        if isinstance(found, list) and any(parse(item).role for item in found[:20]):
            response = mapping(whole.get("response"))
            if words := text(whole, "response"):
                response = {"role": "assistant", "content": words}
            last = [response] if parse(response).role else mappings(response.get("output"))
            return found if _repeats(last, found) else found + last
    return None


def _repeats(reply: list[Json], messages: list[Any]) -> bool:
    """Some logs keep the last reply in both places."""
    if len(reply) != 1:
        return False
    new, old = parse(reply[0]), parse(messages[-1])
    return (new.role, new.words, new.requests) == (old.role, old.words, old.requests)


def _dialect_of(value: Any) -> str | None:
    """The dialect of the messages in a JSON value, if it holds any.

    Plain text suits all dialects, and is taken for the commonest.
    """
    has_reply = False
    for whole in wholes_in(value, _messages_of):
        for message in map(parse, _messages_of(whole) or ()):
            if message.dialect:
                return message.dialect
            has_reply |= message.role == "assistant"
    return (ANTHROPIC if "system" in mapping(value) else OPENAI) if has_reply else None


def format_named(dialect: str) -> Format:
    return next(known for known in FORMATS if known.name == (dialect or OPENAI))


def _is_of(dialect: str, value: Any) -> bool:
    return _dialect_of(value) == dialect


def _events(whole: Json, records: Records) -> Iterator[Event]:
    yield Session(text(whole, "cwd") or None, model=text(whole, "model") or None)
    conversation = Conversation()
    for record in records:
        yield from (record,) if isinstance(record, Gap) else conversation.feed(record[1], record[0])
    yield from conversation.finish()


FORMATS = tuple(
    Format(
        name=name,
        title=title,
        recognises=partial(_is_of, name),
        read=lambda source: recordings(source, _messages_of, lambda *it: Recording(_events(*it))),
        missing=frozenset({Missing.EXIT_CODES, Missing.REFUSALS}),
        has_lines=False,
    )
    for name, title in (
        (OPENAI, "OpenAI message lists"),
        (ANTHROPIC, "Anthropic message lists"),
        (LANGCHAIN, "LangChain and LangGraph message lists"),
    )
)
