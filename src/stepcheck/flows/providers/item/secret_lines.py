"""Takes the lines that hold secrets out of a file's copy, and finds them again in the file."""

import re
from hashlib import sha256

from stepcheck._terminal.masking import mask
from stepcheck.flows.marks import MASK, to_bytes, to_text

_HIDDEN = re.compile(rb"\0([0-9a-f]{64})([^\n]*)")


def hidden(data: bytes, salt: str) -> bytes:
    """Each such line becomes its hash and its masked text. `data` must hold no NUL."""
    text = to_text(data)
    if (masked := mask(text)) == text:
        return data
    harmless = set(masked.split("\n"))

    def stand_in(line: str) -> bytes:
        # A line of a private key is known as one only by the lines around it.
        shown = one if (one := mask(line)) != line and one in harmless else MASK
        return b"\0" + _hash(to_bytes(line), salt) + to_bytes(shown)

    lines = text.split("\n")
    return b"\n".join(to_bytes(line) if line in harmless else stand_in(line) for line in lines)


def restored(copy: bytes, present: bytes, salt: str) -> bytes:
    """A line that the file no longer has stays masked, and so differs from what took its place."""
    if not _HIDDEN.search(copy):
        return copy
    lines = {_hash(line, salt): line for line in present.split(b"\n")}
    return _HIDDEN.sub(lambda it: lines.get(it[1], it[2]), copy)


def _hash(line: bytes, salt: str) -> bytes:
    return sha256(salt.encode() + line).hexdigest().encode()
