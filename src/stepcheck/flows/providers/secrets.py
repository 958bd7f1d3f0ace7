"""Finds declared secrets, in the forms in which programs print them, and tokens of known forms."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from stepcheck._terminal.masking import known_tokens
from stepcheck._util.patterns import lazy
from stepcheck.flows.marks import MASK, to_bytes

Span = tuple[int, int]
# A piece of a secret that is shorter, such as the `{` line of a key file, is found everywhere.
_SHORTEST_PIECE = 4
_SHORTEST_TOKEN = 16
_LONGEST_TOKEN = 8192
_CONTEXT = 256
"""The bytes before a token that may be needed to know it, as in `Authorization: Basic`."""
_KEY_BEGINS, _KEY_ENDS = b"-----BEGIN", b"-----END"
_BLANKS = tuple(bytes([byte]) for byte in b" \t\r\n")
_BASE64_LINES = (64, 76)
_C_ESCAPES = dict(zip(b"\a\b\t\n\v\f\r\x1b\\'", "abtnvfrE\\'", strict=True))
_PASSWORDS = (
    lazy(r"://[^/:\s]*:(\S+)@[^@\s]*$"),
    lazy(r"://[^/:\s]*:([^@\s]+)@"),
    lazy(r"://([^/:@\s]{16,}):?@"),  # a token in the place of a user's name
    lazy(r"^[^/:@\s]+:(\S+)@\w+\("),  # Go's DSN for MySQL
    *(
        lazy(rf"(?i)(?:^|[?&;\s])(?:\w*password|pwd|\w*token|\w*secret|\w*key|sig) ?= ?{value}")
        for value in (r"([^&;\s]+)", r"([^&;]+)", r"'((?:\\.|[^'])+)'", '"([^"]+)"', r"\{(.+?)\}")
    ),
)
"""The secret part of a URL or a connection string."""


class Masker:
    """Hides the given values, and any token of a known form."""

    def __init__(self, values: Iterable[str] = (), *, finds_tokens: bool = True) -> None:
        self.values = frozenset(value for value in values if value)
        self._forms = tuple({form for value in self.values for form in forms_of(value)})
        self._finds_tokens = finds_tokens
        self._longest_form = max(map(len, self._forms), default=0)
        self.longest = max(self._longest_form, _LONGEST_TOKEN)

    def text(self, text: str) -> str:
        """The text with `***` for each secret, and U+FFFD for what is not valid Unicode."""
        return self.data(to_bytes(text)).decode(errors="replace")

    def data(self, data: bytes, start: int = 0, end: int | None = None) -> bytes:
        """Gives `data[start:end]`, without any part of a secret that reaches into it."""
        end = len(data) if end is None else end
        parts: list[bytes] = []
        for first, beyond in self.spans(data):
            if beyond <= start or start >= end or first >= end:
                continue
            if first > start or not parts:
                parts += (data[start:first], MASK.encode())
            start = beyond
        return b"".join([*parts, data[start:end]])

    def spans(self, data: bytes) -> list[Span]:
        """Where the secrets are, in order. No two spans overlap."""
        found = [span for form in self._forms for span in _occurrences(form, data)]
        if self._finds_tokens and len(data) > _SHORTEST_PIECE:
            found += _tokens(data)
        spans, done = [], 0
        for start, end in sorted(found, key=lambda span: (span[0], -span[1])):
            if end > done:
                spans.append((max(start, done), end))
                done = end
        return spans

    def undecided(self, data: bytes) -> int:
        """Where the ending starts that more data could make a secret of."""
        earliest = max(len(data) - _LONGEST_TOKEN, *(data.rfind(one) + 1 for one in _BLANKS))
        if not data[earliest:].strip(b".#=*-"):  # a row of dots that shows progress
            earliest = len(data)
        key = data.rfind(_KEY_BEGINS, max(0, len(data) - _LONGEST_TOKEN))
        if key >= 0 and data.find(_KEY_ENDS, key) < 0:
            earliest = min(earliest, key)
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
        self._context = max(masker._longest_form, _CONTEXT)
        self._given = b""  # a secret that began here may reach into what is held
        self._held = b""

    def feed(self, piece: bytes, *, last: bool = False) -> bytes:
        start = len(self._given)
        data = self._given + self._held + piece
        end = len(data) if last else max(start, self._masker.undecided(data))
        self._given, self._held = data[max(0, end - self._context) : end], data[end:]
        return self._masker.data(data, start, end) if end > start else b""


def _occurrences(part: bytes, data: bytes) -> Iterator[Span]:
    at = data.find(part)
    while at >= 0:
        yield at, at + len(part)
        at = data.find(part, at + 1)


def _tokens(data: bytes) -> Iterator[Span]:
    for token in known_tokens(data.decode("latin-1")):
        for start, end in _occurrences(token.encode("latin-1"), data):
            # A short one may be an everyday word, and is a secret only where it was recognised.
            is_password = data[start - 1 : start] == b":" and data[end : end + 1] == b"@"
            if len(token) >= _SHORTEST_TOKEN or is_password or not token.isalpha():
                yield start, end


@lru_cache(maxsize=256)
def forms_of(value: str) -> tuple[bytes, ...]:
    """The ways in which programs print a secret, or the password within it."""
    from urllib.parse import unquote

    passwords = {found[1] for pattern in _PASSWORDS for found in pattern.finditer(value)}
    parts = {value, *passwords, *map(unquote, passwords)}
    return tuple({form for part in parts for form in _forms(part) if form})


def _forms(value: str) -> Iterator[bytes]:
    lines = (line.strip() for line in value.splitlines())
    for text in {value, *(line for line in lines if len(line) >= _SHORTEST_PIECE)}:
        yield from map(to_bytes, _escaped(text))
    for data in {os.fsencode(value), os.fsencode(value.strip())}:
        for form in _base64(data):
            yield from (form, form.replace(b"+", b"-").replace(b"/", b"_"))


def _escaped(text: str) -> Iterator[str]:
    import json
    from urllib.parse import quote, quote_plus

    data = to_bytes(text)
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
        char if char > "\x7f" and char.isprintable() else "".join(map(_c_escaped, to_bytes(char)))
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
