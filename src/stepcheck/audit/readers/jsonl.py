"""Decodes lines of JSON, mends what can be mended, and reports the rest as damage."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeVar

import msgspec

from stepcheck._util.patterns import lazy
from stepcheck._util.text import mark_of, without_half_pairs
from stepcheck.audit.events import Event, Gap, Place, Unknown
from stepcheck.audit.readers.captured import is_harmless
from stepcheck.errors import InputError

Row = TypeVar("Row")
MAX_DAMAGED = 10_000
_SPACE = lazy(r"[\s\0\ufeff]*")
_CALL_MARKS = (b'call_id":', b'allId":', b'allID":', b'tool_use_id":', b'tool_id":', b'"name":')
_WORK_MARKS = (
    b'"arguments":',
    b'"args":',
    b'"input":',
    b'"command":',
    b'"output":',
    b'"is_error":',
)


def too_deep(where: str) -> InputError:
    return InputError(
        f"{where} is nested too deeply to decode",
        "remove that part from a copy of the file, and audit the copy",
    )


def salvage(line: bytes, *, strict: bool = False) -> list[Any]:
    """The values in text that the strict decoder refused; none if it is past mending.

    That covers lone surrogates, bytes that are not UTF-8, records glued together and, unless
    `strict`, control characters within a text.
    """
    text = line.decode("utf-8", "replace")
    decoder = json.JSONDecoder(strict=strict, parse_constant=lambda _: None)
    values: list[Any] = []
    end = 0
    try:
        while (space := _SPACE.match(text, end)) and space.end() < len(text):
            value, end = decoder.raw_decode(text, space.end())
            values.append(value)
        if "\\ud" in text or "\\uD" in text:
            values = without_half_pairs(values)
    except ValueError:
        return []
    return values


def is_damage(line: bytes) -> bool:
    """For a line that holds no value. The start of a last record is still being written."""
    text = line.removeprefix(mark_of(line)).strip()
    is_torn = not line.endswith(b"\n") and text.startswith((b"{", b"[")) and 0 not in text
    return bool(text) and not is_torn


def too_damaged() -> InputError:
    return InputError(f"more than {MAX_DAMAGED:,} lines are damaged", "is it the right file?")


def values_in(line: bytes, *, strict: bool = False) -> list[Any]:
    """The JSON values on a line: one, as a rule."""
    try:
        return [msgspec.json.decode(line)]
    except ValueError:
        return salvage(line, strict=strict)


def unknown(at: Place, kind: object, record: object) -> Unknown:
    """For a record or a block of a type that is not known, not even as one to pass over."""
    opening = (record if isinstance(record, bytes) else msgspec.json.encode(record))[:2_000]
    like_work = any(mark in opening for mark in _WORK_MARKS) and any(
        mark in opening for mark in _CALL_MARKS
    )
    return Unknown(at, kind if isinstance(kind, str) else "", like_work)


class LineReader(ABC, Generic[Row]):
    """Reads a format of one record a line. It holds only data, so it can be stored and resumed."""

    decoder: "msgspec.json.Decoder[Row]"
    is_printed = False
    """The client prints it, so its warnings and a log's own lines may be among the records."""

    def __init__(self) -> None:
        self.line = 0
        self.raw = b""
        """The current line."""
        self.damaged, self._last_damaged = 0, -1

    @abstractmethod
    def read_row(self, row: Row, at: Place) -> Iterable[Event]: ...

    def matters(self, record: dict[str, Any]) -> bool:
        """Whether a record of an unexpected shape is a loss, or just of an unknown type."""
        return True

    def finish(self) -> Iterable[Event]:
        return ()

    def read_all(self, lines: Iterable[bytes]) -> Iterator[Event]:
        yield from self.read(lines)
        yield from self.finish()

    def read(self, lines: Iterable[bytes]) -> Iterator[Event]:
        decode, read_row = self.decoder.decode, self.read_row
        for line in lines:
            self.line += 1
            if line.isspace():
                continue
            self.raw = line
            at = Place(self.line)
            try:
                try:
                    row = decode(line)
                except ValueError:
                    yield from self._read_slowly(line, at)
                else:
                    yield from read_row(row, at)
            except RecursionError:
                raise too_deep(f"line {self.line}") from None
            except (msgspec.DecodeError, UnicodeDecodeError):
                yield self.damage(at, "a record of an unexpected shape")
        self.raw = b""  # so that it is not stored with the reader

    def _read_slowly(self, line: bytes, at: Place) -> Iterator[Event]:
        values = salvage(line)
        if not values and is_damage(line) and not (self.is_printed and is_harmless(line)):
            yield self.damage(at, "not valid JSON")
        for value in values:
            try:
                row = self.decoder.decode(msgspec.json.encode(value))
            except ValueError:
                if not isinstance(value, dict) or self.matters(value):
                    yield self.damage(at, "a record of an unexpected shape")
                else:
                    yield unknown(at, value.get("type"), value)
            else:
                yield from self.read_row(row, at)

    def damage(self, at: Place, why: str) -> Gap:
        self.damaged += 1
        if self.damaged > MAX_DAMAGED:
            raise too_damaged()
        # One lost line leaves half of a call behind; two in a row can take all of it.
        whole_calls = self._last_damaged == self.line - 1
        self._last_damaged = self.line
        return Gap(at, why, damage=True, whole_calls=whole_calls)
