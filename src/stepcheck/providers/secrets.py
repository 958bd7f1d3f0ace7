"""Finds the values of secrets, in the forms in which programs print them, and hides them."""

import os
import re
from collections.abc import Iterable, Iterator

MASK = b"***"
# A piece of a secret that is shorter, such as the `{` line of a key file, is found everywhere.
_SHORTEST_PIECE = 4
_BASE64_LINES = (64, 76)
_C_ESCAPES = dict(zip(b"\a\b\t\n\v\f\r\x1b\\'", "abtnvfrE\\'", strict=True))


class Masker:
    def __init__(self, values: Iterable[str] = ()) -> None:
        self.values = frozenset(value for value in values if value)
        self._forms = tuple({form for value in self.values for form in _forms(value) if form})
        self.longest = max(map(len, self._forms), default=0)

    def text(self, text: str) -> str:
        """Also replaces any half of a surrogate pair."""
        if text.isascii() and not self._forms:
            return text
        return self.data(_encoded(text)).decode(errors="replace")

    def data(self, data: bytes, start: int = 0, end: int | None = None) -> bytes:
        """Gives `data[start:end]`, without any part of a secret that reaches into it."""
        return _hidden(data, self._spans(data), start, len(data) if end is None else end)

    def _spans(self, data: bytes) -> list[tuple[int, int]]:
        spans = []
        for form in self._forms:
            at = data.find(form)
            while at >= 0:
                spans.append((at, at + len(form)))
                at = data.find(form, at + 1)
        return sorted(spans)

    def _undecided(self, data: bytes) -> int:
        """Where the ending starts that more data could make a secret of."""
        earliest = len(data)
        for form in self._forms:
            at = data.find(form[0], max(0, len(data) - len(form) + 1), earliest)
            while at >= 0 and not form.startswith(data[at:]):
                at = data.find(form[0], at + 1, earliest)
            if at >= 0:
                earliest = at
        return earliest


class MaskedStream:
    """Masks data that arrives in pieces. It holds back only what may be a secret's beginning."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._given = b""  # a secret that began here may reach into what is held
        self._held = b""

    def feed(self, piece: bytes, *, last: bool = False) -> bytes:
        start = len(self._given)
        data = self._given + self._held + piece
        end = len(data) if last else max(start, self._masker._undecided(data))
        self._given, self._held = data[max(0, end - self._masker.longest) : end], data[end:]
        return self._masker.data(data, start, end)


def _hidden(data: bytes, spans: list[tuple[int, int]], start: int, end: int) -> bytes:
    parts: list[bytes] = []
    for first, beyond in spans:
        if beyond <= start or start >= end or first >= end:
            continue
        if first > start or not parts:
            parts += (data[start:first], MASK)
        start = beyond
    return b"".join([*parts, data[start:end]])


def _encoded(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="replace")


def _forms(value: str) -> Iterator[bytes]:
    lines = (line.strip() for line in value.splitlines())
    for text in {value, *(line for line in lines if len(line) >= _SHORTEST_PIECE)}:
        yield from map(_encoded, _escaped(text))
    for data in {os.fsencode(value), os.fsencode(value.strip())}:
        for form in _base64(data):
            yield from (form, form.replace(b"+", b"-").replace(b"/", b"_"))


def _escaped(text: str) -> Iterator[str]:
    import json
    from urllib.parse import quote, quote_plus

    data = _encoded(text)
    yield text
    for url in (quote(data), quote(data, ""), quote(data, "!*'()"), quote_plus(data)):
        yield from (url, re.sub("%..", lambda found: found[0].lower(), url))
    for string in (json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]):
        yield from (string, string.replace("/", r"\/"))
    yield from (repr(text)[1:-1], repr(data)[2:-1])
    # Shells: `set -x`, shlex, `declare -p`, `printf %q`, and `$'...'` in two kinds of locale.
    yield from (text.replace("'", r"'\''"), text.replace("'", "'\"'\"'"))
    yield re.sub(r'["$`\\]', r"\\\g<0>", text)
    yield re.sub(r"""[ !"$&'()*,;<>?[\\\]^`{|}]""", r"\\\g<0>", text)
    yield "".join(map(_c_escaped, data))
    yield "".join(
        char if char > "\x7f" and char.isprintable() else "".join(map(_c_escaped, _encoded(char)))
        for char in text
    )


def _c_escaped(byte: int) -> str:
    if byte in _C_ESCAPES:
        return "\\" + _C_ESCAPES[byte]
    return chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}"


def _base64(data: bytes) -> Iterator[bytes]:
    from base64 import b64encode

    if not data:
        return
    pieces = []
    for whole in (b64encode(data), b64encode(data + b"\n")):
        yield whole
        for width in _BASE64_LINES:
            pieces += [whole[at : at + width] for at in range(0, len(whole), width)]
    # Within longer text, as in `user:secret`, it has one of three alignments. The characters at
    # its edges depend on their neighbours too.
    for shift, edge in enumerate((0, 2, 3)):
        pieces.append(b64encode(bytes(shift) + data)[edge : (shift + len(data)) * 4 // 3])
    yield from (piece for piece in pieces if len(piece.rstrip(b"=")) >= _SHORTEST_PIECE)
