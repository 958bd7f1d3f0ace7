"""Audits of a finished record."""

from collections.abc import Iterable, Mapping
from itertools import chain
from os import PathLike, fspath

from stepcheck.api.arguments import record_of, roles_of, rules_of
from stepcheck.api.results import Transcript, published
from stepcheck.audit import files
from stepcheck.audit.readers.format import Recording
from stepcheck.audit.readers.harness.tools import Role
from stepcheck.audit.readers.messages import format_named
from stepcheck.audit.readers.messages.conversation import Conversation
from stepcheck.audit.readers.messages.dialects import parse
from stepcheck.errors import InputError


def audit_file(
    path: str | PathLike[str], *, config: str | PathLike[str] | None = None
) -> list[Transcript]:
    """Audit a file in any known format. It may hold several transcripts.

    `config` is a `stepcheck.toml`. No other settings are read.
    """
    rules, name = rules_of(config), fspath(path)
    try:
        found = files.audit_file(f"./{name}" if name == files.STDIN else name, rules)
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
    rules, conversation = rules_of(config), Conversation(roles_of(tools))
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        cause = f"this `{type(messages).__name__}` is not a list of messages"
        raise InputError(cause, "give the list itself, or give a path to `audit_file`")
    records = [record_of(message, position) for position, message in enumerate(messages, 1)]
    if records and not any(parse(record).role for record in records):
        help = "give messages in the form of OpenAI, Anthropic or LangChain"
        raise InputError("none of the messages is in a known form", help)
    events = [*chain.from_iterable(map(conversation.feed, records)), *conversation.finish()]
    known = format_named(conversation.dialect)
    (found,) = files.audit_recording(Recording(events), known, "", rules)
    return published(found)
