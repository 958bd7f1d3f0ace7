"""Decodes the JSON that a record keeps inside a text: a call's arguments, or a tool's answer."""

from contextlib import suppress

from stepcheck.audit.readers.fields import Json, mapping
from stepcheck.audit.readers.jsonl import values_in


def arguments_of(given: object) -> Json:
    """A function's arguments may be JSON in a text. A custom tool's are any text."""
    if not isinstance(given, str):
        return mapping(given)
    found = _object_in(given)
    return {"input": given} if found is None else found


def json_in(words: str) -> Json:
    return _object_in(words) or {}


def _object_in(words: str) -> Json | None:
    if words.lstrip().startswith("{"):
        with suppress(RecursionError):
            if len(values := values_in(words.encode(errors="replace"))) == 1:
                return mapping(values[0])
    return None
