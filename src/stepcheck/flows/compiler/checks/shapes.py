"""Compares and combines types, and words what the checks say of them.

Whatever a schema leaves unclear is allowed.
"""

import json
from collections.abc import Collection, Iterable
from functools import reduce
from itertools import islice

from stepcheck._util.bounded import shortened
from stepcheck._util.words import listed
from stepcheck.flows.expressions.hints import meant_name
from stepcheck.flows.expressions.types import kinds_of, member
from stepcheck.flows.expressions.values import in_words
from stepcheck.flows.ir.base import Schema
from stepcheck.flows.ir.wire import below

_LARGEST = 400
_DEEPEST = 16


def describe(schema: Schema) -> str:
    return in_words(kinds_of(schema))


def required(schema: Schema) -> list[str]:
    return list(schema.get("required", ())) if isinstance(schema, dict) else []


def item(schema: Schema) -> Schema:
    return member(schema, 0) or True


def narrowed(base: Schema, more: Schema) -> Schema:
    """A type for values that fit both. Where both speak of one thing, `more` is believed."""
    if not isinstance(more, dict):
        return base
    if not isinstance(base, dict):
        return more
    merged = base | more
    if "properties" in base and "properties" in more:
        ours, theirs = base["properties"], more["properties"]
        merged["properties"] = ours | {
            name: narrowed(ours.get(name, True), inner) for name, inner in theirs.items()
        }
    return merged


def clash(given: Schema, wanted: Schema, name: str) -> str | None:
    """Why no value of one type fits the other. A list is taken to have items."""
    if not isinstance(given, dict) or not isinstance(wanted, dict):
        return None
    shared = kinds_of(given) & kinds_of(wanted)
    if not shared:
        return f"`{name}` must be {describe(wanted)}, but it is {describe(given)}"
    if shared == {"array"}:
        return clash(item(given), item(wanted), f"{name}[]")
    if shared == {"object"}:
        for key in required(wanted):
            if (inner := member(given, key)) is None:
                return f"`{name}` has no field `{key}`"
            if found := clash(inner, member(wanted, key) or True, f"{name}.{key}"):
                return found
    return None


def bounded(schema: Schema) -> Schema:
    """The type itself if it is small; otherwise only its kinds."""
    pending: list[tuple[object, int]] = [(schema, 0)]
    for part, depth in pending:
        inner = part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
        if depth > _DEEPEST or len(pending) + len(inner) > _LARGEST:
            return {"type": sorted(kinds_of(schema))}
        pending.extend((value, depth + 1) for value in inner if isinstance(value, dict | list))
    return schema


_LONGEST = 60


def suggest(word: str, choices: Collection[str], otherwise: str = "remove it") -> str:
    if close := meant_name(word, islice(choices, 200)):
        return f"did you mean `{close}`?"
    return f"use {listed(choices, 'or')}" if choices else otherwise


def shown(value: object) -> str:
    return shortened(json.dumps(value, ensure_ascii=False), _LONGEST, "...")


def pointer_to(pointer: str, path: Iterable[str | int]) -> str:
    return reduce(below, path, pointer)
