"""Opens a transcript file, and reads it as one JSON document or as a document on each line."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from stepcheck._util.inputs import MAX_LINE, MIB, Input
from stepcheck.audit.events import Gap, Place
from stepcheck.audit.readers.jsonl import (
    MAX_DAMAGED,
    fault_of,
    is_list_of_records,
    is_remark,
    too_damaged,
    too_deep,
    values_in,
    without_log_noise,
)
from stepcheck.errors import InputError


class SessionFilter(NamedTuple):
    """Which sessions to read from a store that holds those of many projects."""

    project: Path | None
    since: float | None
    last: int | None


class TranscriptFile(Input):
    """An open transcript, with the choice of its sessions and what has been decoded of it."""

    wanted: SessionFilter | None = None
    """None for all of them."""
    document: list[Any] | None = None
    """Set once the file has been decoded whole."""
    is_from_start = False
    """The caller started the session itself, so no work came before what the client printed."""

    @contextmanager
    def as_file(self) -> Iterator[Path]:
        """The content on disk, for a format that cannot be streamed."""
        if self.path is not None and not self.is_packed and self.path.is_file():
            yield self.path
            return
        from tempfile import TemporaryDirectory

        with TemporaryDirectory(prefix="stepcheck-") as folder:
            path = Path(folder, "content")
            with path.open("wb") as file:
                file.writelines(chain((self.start,), self._chunks))
            yield path


def joined_pieces(folder: Path, pieces: Iterable[Path]) -> TranscriptFile:
    """A folder with one JSON record in each file, as if each were a line."""
    joined = io.BytesIO()
    for piece in pieces:
        with Input.open(piece) as source:
            joined.write(b" ".join(line.strip() for line in source.lines()) + b"\n")
    joined.seek(0)
    return TranscriptFile(joined, folder)


MAX_DOCUMENT = 256 * MIB
_FIRST_LINES = 2_000  # a CI job's log may be long before the agent starts
_LONGEST_BANNER = 5  # lines of remarks before a document
# Shown by a document that was meant as a transcript, so that its damage is reported as such.
_MARKS = (
    rb'"(?:messages|tool_calls|toolCalls|steps|history|action|session(?:_id|Id|ID)|thread_id|'
    rb'call_id|role": ?"assistant|session_meta)"'
)
_AS_JSON = rb'\s*[\[{]\s*["{\[]'  # a program's source may open with a brace, too


def first_values(source: TranscriptFile) -> Iterator[Any]:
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


def documents(source: TranscriptFile) -> Iterator[tuple[int, Any] | Gap]:
    """Each top-level value with its line, or else its rank, and a gap for each damaged line."""
    if _opens_a_document(source):
        yield from enumerate(_document(source), 1)
        return
    damaged = 0
    for number, line in enumerate(_lines(source), 1):
        values = [] if line.isspace() else _values(line, f"line {number}")
        yield from ((number, value) for value in values)
        if not values and (fault := fault_of(line)):
            damaged += 1
            if damaged > MAX_DAMAGED:
                raise too_damaged()
            yield Gap(Place(number), fault, damage=True)


def record_lines(source: TranscriptFile) -> Iterator[bytes]:
    """The lines of a line-based format, also if they were pretty-printed or put in lists."""
    is_listed = is_list_of_records(b"".join(_opening(source)[1][:1]).lstrip())
    if not is_listed and not _opens_a_document(source):
        return _lines(source)
    lists = (value if isinstance(value, list) else [value] for value in _document(source))
    return (msgspec.json.encode(record) + b"\n" for records in lists for record in records)


def _lines(source: TranscriptFile) -> Iterator[bytes]:
    return without_log_noise(source.lines(), source.start)


def _first_lines(source: TranscriptFile) -> Iterator[bytes]:
    return islice(without_log_noise(source.peek(), source.start), _FIRST_LINES)


def _values(data: bytes, where: str, *, strict: bool = False) -> list[Any]:
    try:
        return values_in(data, strict=strict)
    except RecursionError:
        raise too_deep(where) from None


def _opening(source: TranscriptFile) -> tuple[int, list[bytes]]:
    """How many remarks come first, and the few lines after them."""
    lines = list(islice(filter(bytes.strip, _first_lines(source)), 20))
    rest = list(dropwhile(is_remark, lines))
    return len(lines) - len(rest), rest


def _opens_a_document(source: TranscriptFile) -> bool:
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


def _document(source: TranscriptFile) -> list[Any]:
    if source.document is None:
        banner, _ = _opening(source)
        data = _between_remarks(_lines(source))
        # A line break within a text is a sign of wrapped lines, which may have split any word.
        source.document = _values(data, "the document", strict=True)
        is_meant = re.match(_AS_JSON, data) and re.search(_MARKS, source.start)
        if not source.document and not banner and is_meant:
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
