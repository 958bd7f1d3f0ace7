"""Decodes lines of JSON, mends what can be mended, and reports the rest as damage."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, Generic, TypedDict, TypeVar, cast

import msgspec

from stepcheck._util.patterns import lazy
from stepcheck._util.text import mark_of, without_half_pairs
from stepcheck.audit.events import Event, Gap, Place, Unknown
from stepcheck.audit.readers.fields import Json, mapping
from stepcheck.errors import InputError

_ESCAPE = b"\x1b"  # JSON never holds it unescaped
_CODES = rb"\x1b(?:\[[0-?]{0,40}[ -/]?[@-~]|\][^\x07\x1b]{0,400}(?:\x07|\x1b\\))"
_SERVICE = rb"[\w.-]{1,80} {1,80}\| "  # docker compose
_JOB_AND_STEP = rb'(?:[^\t{"]{1,200}\t){2}(?:\xef\xbb\xbf)?'  # gh run view --log
_TIME = rb"\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[\d.,:Z+-]{0,20}\]? (?:\d\d[OE] )?"
_STAMP = rb"(?:%b)?(?:(?:%b)?%b)?" % (_SERVICE, _JOB_AND_STEP, _TIME)
_LOSS = rb"(?i)truncat|\b(?:cut|omitted|elided|snip|dropped|exceeded)\b|^\W*(?:\.{3}|\xe2\x80\xa6)"
_JSON_EDGES = (b"{", b"}", b"]", b'"', b"[{", b'["', b"[[")


def without_log_noise(lines: Iterable[bytes], start: bytes) -> Iterator[bytes]:
    """Strips the colours and stamps that a terminal or a log adds to each line.

    `start` is how the file opens.
    """
    first = start[:4_096].lstrip()
    is_bare = first.startswith(b"{") or is_list_of_records(first)
    return iter(lines) if is_bare and _ESCAPE not in start else _stripped(lines)


def is_list_of_records(opening: bytes) -> bool:
    return opening.startswith(b"[") and opening[1:4_096].lstrip().startswith(b"{")


def is_remark(line: bytes) -> bool:
    """Whether it is words for a person, which cannot be a piece of a record."""
    words = line.strip()
    if words == b"[" or words.startswith(_JSON_EDGES) or is_list_of_records(words):
        return False
    return not (b'":' in words or 0 in words or words.endswith(b"}"))


def _is_harmless(line: bytes) -> bool:
    """Whether it is a remark, and none that stands where records were taken out."""
    return is_remark(line) and not re.search(_LOSS, line[:1_000])


def _stripped(lines: Iterable[bytes]) -> Iterator[bytes]:
    codes, stamp = re.compile(_CODES), re.compile(_STAMP)
    for line in lines:
        yield stamp.sub(b"", codes.sub(b"", line) if _ESCAPE in line else line, count=1)


Row = TypeVar("Row")
MAX_DAMAGED = 10_000
_TORN = "the file ends in the middle of it"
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


def _salvage(line: bytes, *, strict: bool = False) -> list[Any]:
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


def fault_of(line: bytes) -> str:
    """What is wrong with a line that holds no JSON value; nothing if it is blank."""
    text = line.removeprefix(mark_of(line)).strip()
    if not line.endswith(b"\n") and text.startswith((b"{", b"[")) and 0 not in text:
        return _TORN
    return "not valid JSON" if text else ""


def too_damaged() -> InputError:
    return InputError(f"more than {MAX_DAMAGED:,} lines are damaged", "is it the right file?")


def values_in(line: bytes, *, strict: bool = False) -> list[Any]:
    """The JSON values on a line: one, as a rule."""
    try:
        return [msgspec.json.decode(line)]
    except ValueError:
        return _salvage(line, strict=strict)


def unknown(at: Place, kind: object, record: object) -> Unknown:
    """The event for a record or a block whose type is not known, not even as one to pass over."""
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
    shows_start = False
    """What was printed proves that the session began with it, and was not resumed."""
    _is_finished = False  # or else its last line may still be being written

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
        """Reads a finished file. To follow one that is still being written, use `read`."""
        return self.read_rest(lines)

    def has_rewinds(self) -> bool:
        """Whether a later line of the file takes earlier words back, as only `read_all` can see."""
        return False

    def read_rest(self, lines: Iterable[bytes]) -> Iterator[Event]:
        """Reads the last lines of a finished file."""
        self._is_finished = True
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
        values = _salvage(line)
        fault = "" if values or (self.is_printed and _is_harmless(line)) else fault_of(line)
        if fault and (self._is_finished or fault != _TORN):
            yield self.damage(at, fault)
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


def arguments_of(given: object) -> Json:
    """A call's arguments as an object.

    A function's arguments may be JSON in a text. A custom tool's are any text.
    """
    if not isinstance(given, str):
        return mapping(given)
    found = _object_in(given)
    return {"input": given} if found is None else found


def json_in(words: str) -> Json:
    """The JSON object that a text holds, or an empty one."""
    return _object_in(words) or {}


def _object_in(words: str) -> Json | None:
    if words.lstrip().startswith("{"):
        with suppress(RecursionError):
            if len(values := values_in(words.encode(errors="replace"))) == 1:
                return mapping(values[0])
    return None


def partial_shape(keys: str, **nested: object) -> object:
    fields = dict.fromkeys(keys.split(), Any) | nested
    return cast("Any", TypedDict)("Shape", fields, total=False)


def partial_decoder(keys: str, **nested: object) -> "msgspec.json.Decoder[Json]":
    """A decoder that reads only the named fields, whatever their types, and skips the rest."""
    return msgspec.json.Decoder(partial_shape(keys, **nested))
