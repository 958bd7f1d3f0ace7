"""Asks an agent for JSON, and finds it in the final message."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from stepcheck._util.patterns import lazy
from stepcheck.errors import InputError
from stepcheck.flows.compiler.checks.validation import Validators
from stepcheck.flows.ir.names import Schema

_FENCE = lazy(r"(?m)^[ \t]*```+[\w-]*[ \t\r]*$")
_OPENING = lazy(r"(?m)^[\[{]")
_MOST_TRIED = 20


def asking(prompt: str, schema: Schema) -> str:
    return (
        f"{prompt}\n\nEnd your final message with one JSON value, in a fenced code block, "
        f"that fits this JSON Schema:\n{msgspec.json.encode(schema).decode()}\n"
    )


def json_in(message: str, schema: Schema) -> Any:
    """The last value is the answer, fit or not: an earlier one may be a draft or an example."""
    for candidate in _candidates(message.removeprefix("\ufeff")):
        try:
            value = msgspec.json.decode(candidate)
        except (ValueError, RecursionError):
            continue
        for violation in Validators().violations(schema, value):
            place = ".".join(map(str, violation.path))
            subject = f"`{place}` in its answer" if place else "its answer"
            raise InputError(f"{subject} {violation.complaint}", "it must fit `output_schema`")
        return value
    raise InputError("its final message holds no JSON", "`output_schema` asks for some")


def _candidates(message: str) -> Iterator[str]:
    yield message
    starts = [opening.start() for opening in _OPENING.finditer(message)]
    yield from (message[start:] for start in starts[-_MOST_TRIED:])
    yield from islice(reversed(_FENCE.split(message)[1::2]), _MOST_TRIED)
