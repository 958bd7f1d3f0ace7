"""Reads a file that is one JSON document, or a document on each line."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from stepcheck.errors import InputError
from stepcheck.readers.jsonl import MAX_DAMAGED, is_damage, too_damaged, too_deep, values_in
from stepcheck.readers.source import MAX_LINE, MIB, Source
from stepcheck.record.events import Gap, Place

MAX_DOCUMENT = 256 * MIB
_FIRST_LINES = 400
# Shown by a document that was meant as a transcript, so that its damage is reported as such.
_MARKS = (b'"messages"', b'"tool_calls"', b'"toolCalls"', b'"steps"', b'"history"', b'"action"')


def first_values(source: Source) -> Iterator[Any]:
    """The whole document if the file is one, or else the values on its first lines."""
    if _opens_a_document(source):
        yield from _document(source)
        return
    size = 0
    for number, line in enumerate(islice(source.peek(), _FIRST_LINES), 1):
        yield from _values(line, f"line {number}")
        size += len(line)
        if size > MAX_LINE:
            return


def documents(source: Source) -> Iterator[tuple[int, Any] | Gap]:
    """Each top-level value with the line that it starts on, and a gap for each damaged line."""
    if _opens_a_document(source):
        yield from ((1, value) for value in _document(source))
        return
    damaged = 0
    for number, line in enumerate(source.lines(), 1):
        values = [] if line.isspace() else _values(line, f"line {number}")
        yield from ((number, value) for value in values)
        if not values and is_damage(line):
            damaged += 1
            if damaged > MAX_DAMAGED:
                raise too_damaged()
            yield Gap(Place(number), "not valid JSON", damage=True)


def record_lines(source: Source) -> Iterator[bytes]:
    """The lines of a line-based format, also if they were pretty-printed or put in a list."""
    opening = source.start.lstrip()
    if not _opens_a_document(source) and not opening.startswith(b"[{"):
        return source.lines()
    values = _document(source)
    records = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    return (msgspec.json.encode(record) + b"\n" for record in records)


def _values(data: bytes, where: str) -> list[Any]:
    try:
        return values_in(data)
    except RecursionError:
        raise too_deep(where) from None


def _opens_a_document(source: Source) -> bool:
    """Whether the first value goes on past its line, as opposed to a damaged first record."""
    if source.document is not None:
        return True
    lines = list(islice(filter(bytes.strip, islice(source.peek(), _FIRST_LINES)), 20))
    if not lines or lines[0].lstrip()[:1] not in b"{[":
        return False
    if lines[0].strip() in (b"{", b"[", b"[{"):
        return True
    whole = (line for line in lines if line is lines[0] or line.startswith(b"{"))
    return not any(_values(line, "an early line") for line in whole)


def _document(source: Source) -> list[Any]:
    if source.document is None:
        data = bytearray()
        for line in source.lines():
            data += line
            if len(data) > MAX_DOCUMENT:
                raise InputError(
                    f"a JSON document larger than the limit of {MAX_DOCUMENT // MIB} MiB",
                    "split it, or write it with one record a line",
                )
        source.document = _values(bytes(data), "the document")
        if not source.document and any(mark in source.start for mark in _MARKS):
            raise InputError(f"not valid JSON: {_fault(data)}", "export or copy the file again")
    return source.document


def _fault(data: bytearray) -> str:
    import json

    try:
        json.loads(data.decode("utf-8", "replace"), strict=False)
    except json.JSONDecodeError as error:
        return f"line {error.lineno}, column {error.colno}: {error.msg.lower()}"
    except ValueError as error:
        return str(error)
    return "it cannot be decoded"
