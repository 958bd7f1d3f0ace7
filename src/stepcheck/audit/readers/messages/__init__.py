"""Lists of messages, as the OpenAI and Anthropic APIs and LangChain keep them."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from stepcheck.audit.capabilities import Missing
from stepcheck.audit.events import Event, Gap, Session
from stepcheck.audit.readers.fields import Json, mapping, mappings, text
from stepcheck.audit.readers.format import Format, Recording
from stepcheck.audit.readers.harness.lists import Records, recordings, wholes_in
from stepcheck.audit.readers.messages.conversation import Conversation
from stepcheck.audit.readers.messages.dialects import ANTHROPIC, LANGCHAIN, OPENAI, parse

_HOLDERS = ("values", "channel_values", "request", "body", "outputs", "output")
_LISTS = ("messages", "input", "conversation", "history", "trajectory")


def messages_of(value: Any) -> list[Any] | None:
    """A log of one request keeps the last reply apart from the messages before it."""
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


def dialect_of(value: Any) -> str | None:
    """Plain text suits all dialects, and is taken for the commonest."""
    has_reply = False
    for whole in wholes_in(value, messages_of):
        for message in map(parse, messages_of(whole) or ()):
            if message.dialect:
                return message.dialect
            has_reply |= message.role == "assistant"
    return (ANTHROPIC if "system" in mapping(value) else OPENAI) if has_reply else None


def format_named(dialect: str) -> Format:
    return next(known for known in FORMATS if known.name == (dialect or OPENAI))


def _is_of(dialect: str, value: Any) -> bool:
    return dialect_of(value) == dialect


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
        read=lambda source: recordings(source, messages_of, lambda *it: Recording(_events(*it))),
        blind=frozenset({Missing.EXIT_CODES, Missing.REFUSALS}),
        has_lines=False,
    )
    for name, title in (
        (OPENAI, "OpenAI message lists"),
        (ANTHROPIC, "Anthropic message lists"),
        (LANGCHAIN, "LangChain and LangGraph message lists"),
    )
)
