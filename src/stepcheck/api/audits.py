"""Audits a file, a list of messages, or a conversation that is still going on."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from itertools import chain
from os import PathLike, fspath
from pathlib import Path
from typing import get_args

from stepcheck._terminal.escaping import storable
from stepcheck._util.inputs import STDIN
from stepcheck.api.results import Transcript, published
from stepcheck.audit import files
from stepcheck.audit.events import Reply
from stepcheck.audit.live import remarks
from stepcheck.audit.live.stops import ToldInMemory, at_stop
from stepcheck.audit.live.watch import Watch
from stepcheck.audit.readers.fields import Json
from stepcheck.audit.readers.format import Recording
from stepcheck.audit.readers.harness.tools import Role
from stepcheck.audit.readers.messages import Conversation, format_named, is_response, parse
from stepcheck.audit.rules import Rules
from stepcheck.audit.rules_file import rules_in
from stepcheck.audit.sessions import label
from stepcheck.errors import InputError, choose_from
from stepcheck.settings import read_settings

_MESSAGE_MARKS = {"role", "type", "choices"}
_ONE_MESSAGE = (
    "give a dict with `role` and `content`, or an OpenAI, Anthropic or LangChain message; "
    "give the items of a list one by one"
)


def audit_file(
    path: str | PathLike[str], *, config: str | PathLike[str] | None = None
) -> list[Transcript]:
    """Audit a file in any known format. It may hold several transcripts.

    `config` is a `stepcheck.toml`. No other settings are read.
    """
    rules, name = _rules_of(config), fspath(path)
    try:
        found = files.audit_file(f"./{name}" if name == STDIN else name, rules)
    except InputError as error:
        raise InputError(f"{name}: {error.message}", error.help) from None
    return [published(transcript) for transcript in found]


def audit_messages(
    messages: Iterable[object],
    *,
    tools: Mapping[str, Role] | None = None,
    config: str | PathLike[str] | None = None,
) -> Transcript:
    """Audit one conversation. A `line` in the result is a message's position, from 1.

    `tools` says what the tools with unusual names do, as in `{"sandbox": "shell"}`.
    """
    rules, conversation = _rules_of(config), Conversation(_roles_of(tools))
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        cause = f"this `{type(messages).__name__}` is not a list of messages"
        raise InputError(cause, "give the list itself, or give a path to `audit_file`")
    records = [_record_of(message, position) for position, message in enumerate(messages, 1)]
    if records and not any(parse(record).role for record in records):
        help = "give messages in the form of OpenAI, Anthropic or LangChain"
        raise InputError("none of the messages is in a known form", help)
    events = [*chain.from_iterable(map(conversation.feed, records)), *conversation.finish()]
    known = format_named(conversation.dialect)
    (found,) = files.audit_recording(Recording(events), known, "", rules)
    return published(found)


class Monitor:
    """Follows one conversation, and words what the agent should be told. Not thread-safe.

    `tools` and `config` are those of `audit_messages`.
    """

    def __init__(
        self,
        *,
        tools: Mapping[str, Role] | None = None,
        config: str | PathLike[str] | None = None,
    ) -> None:
        self._conversation = Conversation(_roles_of(tools))
        self._watch = Watch(_rules_of(config))
        self._told = ToldInMemory()
        self._ticks_told = 0

    def feed(self, message: object) -> str | None:
        """Take the next message. For a tool's result, return any text to add below it.

        A tick is judged with the calls beside it, so of parallel calls the last result gets it.
        """
        record = _record_of(message, self._conversation.position + 1)
        events = list(self._conversation.feed(record))
        self._watch.feed(events)
        has_result = any(isinstance(event, Reply) for event in events)
        if not has_result or parse(record).role == "assistant":  # a server's own tools
            return None
        steps, self._ticks_told = self._watch.ticks_after(self._ticks_told)
        return remarks.on_ticks(steps)

    def stop(self) -> str | None:
        """The agent has finished. Return any text to send it back with, as a user message.

        It is sent back at most once for a claim or a concern, and at most once for a prompt.
        """
        self._watch.feed(self._conversation.finish())
        return at_stop(self._watch, self._told).for_agent or None

    def transcript(self) -> Transcript:
        """The findings, were the conversation to end here. Asking changes nothing."""
        conversation, watch = deepcopy((self._conversation, self._watch))
        watch.feed(conversation.finish())
        found = watch.finish()
        label(found, Recording(()), format_named(conversation.dialect))
        return published(found)


def _rules_of(config: str | PathLike[str] | None) -> Rules:
    """Reads the audit's rules.

    Only the named file counts: a library must not change with the folder that it runs in.
    """
    audit = read_settings(None if config is None else Path(config)).table("audit")
    return rules_in(lambda key: audit if key in audit else None)


def _roles_of(tools: Mapping[str, Role] | None) -> dict[str, Role]:
    roles = dict(tools or {})
    for name, role in roles.items():
        if role not in get_args(Role):
            cause = f"tools: `{name}` cannot be `{role}`"
            raise InputError(cause, choose_from(str(role), get_args(Role)))
    return roles


def _record_of(message: object, position: int) -> Json:
    """A copy as plain data, so that the caller may go on to change the message."""
    try:
        record = _plain(message)
    except RecursionError:
        cause = f"message {position} holds itself, or is nested too deeply"
        raise InputError(cause, "give it as it is sent to the model") from None
    match message, record:
        case tuple(), [str(role), str() | list() as content]:  # LangChain's shorthand
            record = {"type": role, "content": content}
    if not isinstance(record, dict) or not (_MESSAGE_MARKS & record.keys() or is_response(record)):
        cause = f"message {position}: this `{type(message).__name__}` is not a message"
        raise InputError(cause, _ONE_MESSAGE)
    return record


def _plain(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, Mapping):
        return {storable(str(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    # The SDKs' objects and LangChain's are all pydantic models.
    dump = getattr(value, "model_dump", None)
    return _plain(dump() if callable(dump) else str(value))
