"""Text in a stream of bytes: decoded, searched and quoted without holding it all."""

import codecs
import json
from collections.abc import Iterable, Iterator
from itertools import chain

from stepcheck.flows.calls import cut_mark
from stepcheck.flows.compiler.checks.wording import shown
from stepcheck.flows.marks import to_text

# UTF-32's first mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_QUOTED = 80
KEEP_BYTES = "stepcheck-keep-bytes"
"""Keeps what is not UTF-8 as bytes. What is not valid in another encoding is marked as cut."""


def _kept(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    data = error.object[error.start : error.end]
    return to_text(data) if error.encoding == "utf-8" else cut_mark(len(data)), error.end


codecs.register_error(KEEP_BYTES, _kept)


def decoded(
    chunks: Iterator[bytes], charset: str | None = None, errors: str = "replace"
) -> Iterator[str]:
    """By its byte order mark, else by `charset` if that is one, else as UTF-8."""
    start = b""
    for chunk in chunks:
        start += chunk
        if len(start) >= 4 or not any(mark.startswith(start) for mark, _ in _MARKS):
            break
    marked = next((name for mark, name in _MARKS if start.startswith(mark)), None)
    decoder = codecs.getincrementaldecoder(marked or _encoding(charset))(errors)
    for chunk in chain([start], chunks):
        yield decoder.decode(chunk)
    yield decoder.decode(b"", True)


def _encoding(charset: str | None) -> str:
    try:
        name = codecs.lookup(charset or "utf-8").name
        b"\xff".decode(name, "replace")  # some codecs, such as zlib, are not for text
    except (LookupError, ValueError):
        return "utf-8"
    return f"{name}-le" if name in ("utf-16", "utf-32") else name


def search(texts: Iterable[str], wanted: str) -> tuple[bool, str]:
    """Whether it is there, and words that say so. It reads no further than it must.

    A line feed also matches CRLF, unless `wanted` itself holds a carriage return.
    """
    start, window, is_garbled = "", "", False
    for text in chain([""], texts):
        start += text[: _QUOTED + 1 - len(start)]
        window = window[-2 * len(wanted) :] + text
        is_garbled = is_garbled or "\ufffd" in text
        if wanted in (window if "\r" in wanted else window.replace("\r\n", "\n")):
            return True, f"contains {shown(wanted)}"
    missing = f"does not contain {shown(wanted)}"
    if start.count("\0") * 3 > len(start):
        return False, f"{missing}: it is binary, or UTF-16 without a byte order mark"
    if is_garbled and not wanted.isascii():
        return False, f"{missing}, but holds bytes that are not UTF-8"
    if len(start) > _QUOTED:  # a part could end within a secret, which would then not be masked
        return False, missing
    return False, f"{missing}: it is {json.dumps(start, ensure_ascii=False) if start else 'empty'}"
