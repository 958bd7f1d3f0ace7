"""Marks that stand, in a step's stored values, for what the ledger must not or cannot hold.

A secret or a token is stored as a reference, which a `Vault` can turn back. A byte that is not
UTF-8 is stored as a private-use character. People are shown `***` and U+FFFD; the next step is
given the true value, or fails.
"""

from collections.abc import Callable, Iterator
from typing import Any

from stepcheck._util.patterns import lazy

MASK = "***"
OPEN, CLOSE = "\ufdd0", "\ufdd1"  # noncharacters, which Unicode reserves for such a use
REFERENCE = lazy(f"{OPEN}[0-9a-z]+{CLOSE}")
_REFERENCES = lazy(f"(?:{OPEN}[0-9a-z]+{CLOSE})+")
_FIRST_BYTE = 0x10FE00
_BYTES = lazy("[\U0010fe80-\U0010feff]+")
_RESERVED = lazy(f"[\udc80-\udcff{OPEN}{CLOSE}\U0010fe80-\U0010feff]+")
_TO_MARKS = {byte: _FIRST_BYTE + byte for byte in range(0x80, 0x100)}
_SEQUENCES = (list, tuple)
_TO_BYTES = {mark: byte for byte, mark in _TO_MARKS.items()}
LOST = (
    "a value that it needs held a secret or a token, which the ledger does not keep; "
    "set the secret as it was, or fetch the token after the last question, with `resume --from` "
    "if the step that does so has finished"
)


class Vault:
    """Knows what references stand for. This one knows none."""

    def reveal(self, value: Any, found: set[str]) -> Any:
        """Replace each reference that is known by its secret, and add that secret to `found`."""
        return value

    def hide(self, value: Any, secrets: set[str]) -> Any:
        """Replace those secrets by references again."""
        return value


def escaped(value: Any) -> Any:
    """Mark the bytes that `surrogateescape` left in a value from outside.

    A character that marks are made of is stored as its bytes too, so that no output can forge one.
    """

    def marked(text: str) -> str:
        return _RESERVED.sub(
            lambda run: to_bytes(run[0]).decode("latin-1").translate(_TO_MARKS), text
        )

    return map_texts(value, lambda text: text if text.isascii() else marked(text))


def unescaped(value: Any) -> Any:
    """Undo `escaped`."""

    def unmarked(text: str) -> str:
        return _BYTES.sub(lambda run: to_text(run[0].translate(_TO_BYTES).encode("latin-1")), text)

    return map_texts(value, lambda text: text if text.isascii() else unmarked(text))


def shown(value: Any) -> Any:
    """The value as people see it, with `***` for a secret and U+FFFD for a stray byte."""

    def masked(text: str) -> str:
        return to_bytes(unescaped(_REFERENCES.sub(MASK, text))).decode(errors="replace")

    return map_texts(value, lambda text: text if text.isascii() else masked(text))


def references_in(value: Any) -> set[str]:
    return {one for text in texts_in(value) if OPEN in text for one in REFERENCE.findall(text)}


def holds_reference(value: Any) -> bool:
    return any(OPEN in text for text in texts_in(value))


def to_text(data: bytes) -> str:
    """Decode UTF-8 so that `to_bytes` gives every byte back."""
    return data.decode(errors="surrogateescape")


def to_bytes(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:  # half of a surrogate pair, which stands for no byte
        return text.encode(errors="replace")


def texts_in(value: Any) -> Iterator[str]:
    """Every string in a JSON value, keys included."""
    waiting = [value]
    while waiting:
        if isinstance(part := waiting.pop(), str):
            yield part
        elif isinstance(part, dict):
            waiting += (*part, *part.values())
        elif isinstance(part, _SEQUENCES):
            waiting += part


def map_texts(value: Any, change: Callable[[str], Any]) -> Any:
    """A copy of a JSON value in which every string, keys included, went through `change`."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, _SEQUENCES):
        return [map_texts(item, change) for item in value]
    if not isinstance(value, dict):
        return value
    result: dict[str, Any] = {}
    for key, item in value.items():
        name = change(key)
        while name in result:  # two keys were masked alike
            name += "*"
        result[name] = map_texts(item, change)
    return result
