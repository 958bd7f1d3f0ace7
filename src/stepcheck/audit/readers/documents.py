"""Reads a file that is one JSON document, or a document on each line."""

import re
from collections.abc import Iterator
from itertools import dropwhile, islice
from typing import Any

import msgspec

from stepcheck._util.inputs import MAX_LINE, MIB
from stepcheck.audit.events import Gap, Place
from stepcheck.audit.readers.captured import is_list_of_records, is_remark, uncaptured
from stepcheck.audit.readers.jsonl import MAX_DAMAGED, is_damage, too_damaged, too_deep, values_in
from stepcheck.audit.readers.source import Source
from stepcheck.errors import InputError

MAX_DOCUMENT = 256 * MIB
_FIRST_LINES = 2_000  # a CI job's log may be long before the agent starts
_LONGEST_BANNER = 5  # lines of remarks before a document
# Shown by a document that was meant as a transcript, so that its damage is reported as such.
_MARKS = (
    rb'"(?:messages|tool_calls|toolCalls|steps|history|action|session(?:_id|Id|ID)|thread_id|'
    rb'call_id|role": ?"assistant|session_meta)"'
)


def first_values(source: Source) -> Iterator[Any]:
    """The whole document if the file is one, or else the values on its first lines."""
    if _opens_a_document(source):
        yield from _document(source)
        return
    size = 0
    for number, line in enumerate(_first_lines(source), 1):
        yield from () if is_remark(line) else _values(line, f"line {number}")
        size += len(line)
        if size > MAX_LINE:
            return


def documents(source: Source) -> Iterator[tuple[int, Any] | Gap]:
    """Each top-level value with its line, or else its rank, and a gap for each damaged line."""
    if _opens_a_document(source):
        yield from enumerate(_document(source), 1)
        return
    damaged = 0
    for number, line in enumerate(_lines(source), 1):
        values = [] if line.isspace() else _values(line, f"line {number}")
        yield from ((number, value) for value in values)
        if not values and is_damage(line):
            damaged += 1
            if damaged > MAX_DAMAGED:
                raise too_damaged()
            yield Gap(Place(number), "not valid JSON", damage=True)


def record_lines(source: Source) -> Iterator[bytes]:
    """The lines of a line-based format, also if they were pretty-printed or put in lists."""
    is_listed = is_list_of_records(b"".join(_opening(source)[1][:1]).lstrip())
    if not is_listed and not _opens_a_document(source):
        return _lines(source)
    lists = (value if isinstance(value, list) else [value] for value in _document(source))
    return (msgspec.json.encode(record) + b"\n" for records in lists for record in records)


def _lines(source: Source) -> Iterator[bytes]:
    return uncaptured(source.lines(), source.start)


def _first_lines(source: Source) -> Iterator[bytes]:
    return islice(uncaptured(source.peek(), source.start), _FIRST_LINES)


def _values(data: bytes, where: str, *, strict: bool = False) -> list[Any]:
    try:
        return values_in(data, strict=strict)
    except RecursionError:
        raise too_deep(where) from None


def _opening(source: Source) -> tuple[int, list[bytes]]:
    """How many remarks come first, and the few lines after them."""
    lines = list(islice(filter(bytes.strip, _first_lines(source)), 20))
    rest = list(dropwhile(is_remark, lines))
    return len(lines) - len(rest), rest


def _opens_a_document(source: Source) -> bool:
    """Whether the first value goes on past its line, as opposed to a damaged first record."""
    if source.document is not None:
        return True
    banner, lines = _opening(source)
    if banner > _LONGEST_BANNER or not lines or lines[0].lstrip()[:1] not in b"{[":
        return False
    if not banner and lines[0].strip() in (b"{", b"[", b"[{"):
        return True
    if lines[0].rstrip().endswith(b"[") and not any(line.startswith(b"{") for line in lines[-1:]):
        return True  # a list with a record on each line, and its closing bracket
    if b"}\r{" in lines[0]:  # its lines end in a bare carriage return
        return True
    whole = (line for line in lines if line is lines[0] or line.startswith(b"{"))
    return not any(_values(line, "an early line") for line in whole)


def _document(source: Source) -> list[Any]:
    if source.document is None:
        banner, _ = _opening(source)
        data = _between_remarks(_lines(source))
        # A line break within a text is a sign of wrapped lines, which may have split any word.
        source.document = _values(data, "the document", strict=True)
        if not source.document and not banner and re.search(_MARKS, source.start):
            raise InputError(f"not valid JSON: {_fault(data)}", "export or copy the file again")
    return source.document


def _between_remarks(lines: Iterator[bytes]) -> bytes:
    data = bytearray()
    for line in lines:
        if not is_remark(line):
            data += line
            break
        data += b"\n"  # so that a fault is told by its own line
    for line in lines:
        data += line
        if len(data) > MAX_DOCUMENT:
            raise InputError(
                f"a JSON document larger than the limit of {MAX_DOCUMENT // MIB} MiB",
                "split it, or write it with one record a line",
            )
    for _ in range(_LONGEST_BANNER):
        last = data.rfind(b"\n", 0, -1) + 1
        if last and is_remark(bytes(data[last:])):
            del data[last:]
    return bytes(data)


def _fault(data: bytes) -> str:
    import json

    text, end = data.decode("utf-8", "replace"), 0
    try:
        while start := re.compile(r"\S").search(text, end):
            _, end = json.JSONDecoder().raw_decode(text, start.start())
    except json.JSONDecodeError as error:
        cause, rest = error.msg.lower().removesuffix(" at"), text[error.pos :]
        if not rest.strip() or cause.startswith("unterminated"):
            cause = "it is cut short"
        elif rest[0] in "\r\n":
            cause = "a line ends within a text, as if the lines were wrapped"
        return f"line {error.lineno}, column {error.colno}: {cause}"
    except (ValueError, RecursionError) as error:
        return str(error)
    return "it cannot be decoded"
