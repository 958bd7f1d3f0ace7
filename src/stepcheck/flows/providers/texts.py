"""Text in a stream of bytes: searched and quoted without holding it all."""

import codecs
import json
from collections.abc import Iterable
from itertools import chain

from stepcheck.flows.calls import cut_mark
from stepcheck.flows.compiler.checks.shapes import shown
from stepcheck.flows.marks import to_text

_QUOTED = 80
KEEP_BYTES = "stepcheck-keep-bytes"
"""Keeps what is not UTF-8 as bytes. What is not valid in another encoding is marked as cut."""


def _kept(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    data = error.object[error.start : error.end]
    return to_text(data) if error.encoding == "utf-8" else cut_mark(len(data)), error.end


codecs.register_error(KEEP_BYTES, _kept)


def codec_of(charset: str | None) -> str:
    """The codec for a charset that a server declares, or UTF-8 if it names none for text."""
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
