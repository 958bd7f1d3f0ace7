"""Decodes lines of JSON, mends what can be mended, and reports the rest as damage."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeVar

import msgspec

from stepcheck.errors import InputError
from stepcheck.record.events import Event, Gap, Place, Unknown

Row = TypeVar("Row")
_MAX_GLUED = 100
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


def salvage(line: bytes) -> list[Any]:
    """The values in text that the strict decoder refused; none if it is past mending.

    That covers lone surrogates, bytes that are not UTF-8, and records glued together.
    """
    import json

    text = line.decode("utf-8", "replace").strip("\ufeff\0 \t\r\n")
    decoder = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
    values: list[Any] = []
    try:
        while text and len(values) < _MAX_GLUED:
            value, end = decoder.raw_decode(text)
            whole = re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False))
            values.append(decoder.decode(whole))
            text = text[end:].lstrip()
    except ValueError:
        return []
    return [] if text else values


def values_in(line: bytes) -> list[Any]:
    """The JSON values on a line: one, as a rule."""
    try:
        return [msgspec.json.decode(line)]
    except ValueError:
        return salvage(line)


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

    def __init__(self) -> None:
        self.line = 0
        self.raw = b""
        """The current line."""
        self._last_damaged = -1

    @abstractmethod
    def read_row(self, row: Row, at: Place) -> Iterable[Event]: ...

    def matters(self, record: dict[str, Any]) -> bool:
        """Whether a record of an unexpected shape is a loss, or just of an unknown type."""
        return True

    def finish(self) -> Iterable[Event]:
        return ()

    def read(self, lines: Iterable[bytes]) -> Iterator[Event]:
        decode, read_row = self.decoder.decode, self.read_row
        for line in lines:
            self.line += 1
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
                yield self._damage(at, "a record of an unexpected shape")

    def _read_slowly(self, line: bytes, at: Place) -> Iterator[Event]:
        values = salvage(line)
        # A last line without its newline is still being written.
        if not values and line.endswith(b"\n") and line.removeprefix(b"\xef\xbb\xbf").strip():
            yield self._damage(at, "not valid JSON")
        for value in values:
            try:
                row = self.decoder.decode(msgspec.json.encode(value))
            except ValueError:
                if not isinstance(value, dict) or self.matters(value):
                    yield self._damage(at, "a record of an unexpected shape")
                else:
                    yield unknown(at, value.get("type"), value)
            else:
                yield from self.read_row(row, at)

    def _damage(self, at: Place, why: str) -> Gap:
        # One lost line leaves half of a call behind; two in a row can take all of it.
        whole_calls = self._last_damaged == self.line - 1
        self._last_damaged = self.line
        return Gap(at, why, damage=True, whole_calls=whole_calls)
