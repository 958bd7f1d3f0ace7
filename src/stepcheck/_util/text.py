"""Turns bytes into text, as editors and Windows save it: UTF-8, UTF-16 or UTF-32."""

import codecs
import json
from collections.abc import Iterator
from itertools import chain
from typing import Any


def encoding_of(data: bytes | bytearray) -> str:
    """Told by a byte order mark, or by the first character's zeros, as JSON and YAML specify."""
    return json.detect_encoding(data).removesuffix("-sig")  # so an error's offset counts the mark


def mark_of(data: bytes) -> bytes:
    """The byte order mark that the data starts with, or nothing."""
    return data[: len("".encode(json.detect_encoding(data)))]


def text_of(data: bytes | bytearray, errors: str = "replace") -> str:
    """The text, without a byte order mark."""
    return data.decode(encoding_of(data), errors).lstrip("\ufeff")


def decoded(
    chunks: Iterator[bytes], unmarked: str = "utf-8", errors: str = "replace"
) -> Iterator[str]:
    """A stream's text. It may be binary, so only a byte order mark overrules `unmarked`."""
    start = b""
    for chunk in chunks:
        start += chunk
        if len(start) >= 4 or b"\x01" <= start < b"\xef":  # do not wait for what can be no mark
            break
    encoding = json.detect_encoding(start) if mark_of(start) else unmarked
    return codecs.iterdecode(chain([start], chunks), encoding, errors)


def as_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A file's chunks in UTF-8 without a mark. What is UTF-8 already passes unchecked."""
    start = next(chunks, b"")
    encoding = encoding_of(start)
    if encoding == "utf-8" or start.startswith(bytes(4)):  # a crash leaves zeros in a log
        return chain([start[len(mark_of(start)) :]], chunks)
    return map(str.encode, decoded(chain([start], chunks), encoding))


def without_half_pairs(value: Any) -> Any:
    """A JSON value with U+FFFD for each lone surrogate, which JavaScript leaves in cut text."""
    units = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")
    return json.loads(text_of(units))
