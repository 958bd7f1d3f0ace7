"""An export: JSON lines, of which the first gives the version and the last a hash of the rest.

Evidence comes first. Then each stream, oldest first, is followed by its questions and its events.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256

import msgspec
from msgspec import Struct

from stepcheck.errors import InputError
from stepcheck.ledger.model import Question, Stream

VERSION = 1
EXPORT_AGAIN = "export the ledger again, and copy the whole file unedited; nothing was changed"
_PART = 1 << 20


class Start(Struct, tag="stepcheck-ledger"):
    version: int


class Part(Struct, tag="part"):
    """Content that is long, or is not text, goes in these before the line that it belongs to."""

    base64: bytes


class EvidenceLine(Struct, tag="evidence"):
    hash: str
    text: str


class StreamLine(Struct, tag="stream"):
    stream: Stream


class QuestionLine(Struct, tag="question"):
    question: Question


class EventLine(Struct, tag="event"):
    hash: str
    text: str


class End(Struct, tag="end"):
    sha256: str
    """Covers what no chain does: listings, questions, and that no stream is missing."""


Record = Part | EvidenceLine | StreamLine | QuestionLine | EventLine
_decode = msgspec.json.Decoder(Record | End).decode
_encode = msgspec.json.Encoder(order="sorted").encode
_UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)


class Totals(Struct):
    streams: int = 0
    events: int = 0
    questions: int = 0
    evidence: int = 0


def content_records(
    kind: type[EvidenceLine | EventLine], digest: str, content: bytes
) -> Iterator[Record]:
    """The lines that carry one event or piece of evidence, in parts if it is long or binary."""
    text = ""
    if len(content) <= _PART:
        with suppress(UnicodeDecodeError):
            text, content = content.decode(), b""
    yield from (Part(content[at : at + _PART]) for at in range(0, len(content), _PART))
    yield kind(digest, text)


def encode_lines(records: Iterable[Record]) -> Iterator[bytes]:
    yield msgspec.json.encode(Start(VERSION)) + b"\n"
    digest = sha256()
    for record in records:
        digest.update(line := _encode(record))
        yield line + b"\n"
    yield _encode(End(digest.hexdigest())) + b"\n"


def version_of(opening: bytes) -> int | None:
    """The version of the export that starts with these bytes, or None if none does."""
    line = opening.lstrip().partition(b"\n")[0]
    try:
        start = msgspec.json.decode(line, type=Start | End)  # only a union insists on the tag
    except _UNREADABLE:
        return None
    return start.version if isinstance(start, Start) else None


def read(opening: bytes, lines: Iterable[bytes]) -> Iterator[tuple[int, Record, bytes]]:
    """Decodes an export's records, and checks its closing hash.

    Each with its line's number and its whole content. `lines` begin with `opening`.
    """
    if (version := version_of(opening)) is None:
        cause = "not an export of a ledger" if opening.strip() else "it is empty"
        raise InputError(cause, "make one with `stepcheck ledger export FILE --ledger LEDGER`")
    if version != VERSION:
        message = f"it has format {version}, and this stepcheck knows only {VERSION}"
        raise InputError(message, "upgrade stepcheck")
    numbered = ((number, line) for number, line in enumerate(lines, 1) if not line.isspace())
    next(numbered)
    digest, parts = sha256(), []
    for number, line in numbered:
        try:
            record = _decode(line)
        except _UNREADABLE as error:
            raise InputError(f"line {number} cannot be read: {error}", EXPORT_AGAIN) from None
        if isinstance(record, End):
            if record.sha256 != digest.hexdigest():
                raise InputError(
                    "lines were altered, added or dropped since the export", EXPORT_AGAIN
                )
            if next(numbered, None):
                message = f"it goes on after its end, on line {number}"
                raise InputError(message, "import one export at a time; nothing was changed")
            return
        digest.update(_encode(record))
        if isinstance(record, Part):
            parts.append(record.base64)
            continue
        text = record.text if isinstance(record, EvidenceLine | EventLine) else ""
        content, parts = b"".join([*parts, text.encode()]), []
        yield number, record, content
    raise InputError("it is cut off before its last line", EXPORT_AGAIN)
