"""Copies a value as plain JSON data, within limits. The Python child loads it: import nothing."""

DEEPEST = 100
LARGEST = 4 * 1024 * 1024
"""One for each character of text, and two for each value."""
_INFINITY = float("inf")


class NotJsonError(Exception):
    """Reads on from the name of the value, as in "holds a set at `[0]`"."""

    def __init__(self, complaint: str, *, placed: bool = True) -> None:
        self._complaint, self._placed = complaint, placed
        self.path: list[object] = []

    def __str__(self) -> str:
        place = "".join(f"[{key!r}]" for key in reversed(self.path))
        return self._complaint + (f" (at {place})" if place and self._placed else "")


def plain(value: object) -> object:
    """A tuple becomes a list, and a subclass its base. Raises `NotJsonError`."""
    return _Copier().copy(value, 0)


class _Copier:
    size = 0

    def copy(self, value: object, depth: int) -> object:
        self.size += 2 + (len(value) if isinstance(value, str) else 0)
        if self.size > LARGEST:
            complaint = "is larger than 4 MiB; put the data in a file, and give its path"
            raise NotJsonError(complaint, placed=False)
        if isinstance(value, str):
            return _text(value)
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int):
            if not -(2**63) <= value < 2**64:
                raise NotJsonError("holds an integer beyond 64 bits")
            return int.__int__(value)
        if isinstance(value, float):
            if not -_INFINITY < value < _INFINITY:
                raise NotJsonError(f"holds the number {value}, which JSON lacks")
            return float.__float__(value)
        if not isinstance(value, dict | list | tuple):
            raise NotJsonError(f"holds a `{type(value).__name__}`, which JSON lacks")
        if depth >= DEEPEST:
            raise NotJsonError(f"is nested more than {DEEPEST} deep, or holds itself", placed=False)
        if not isinstance(value, dict):
            return [self._item(index, item, depth) for index, item in enumerate(value)]
        return {self._key(key): self._item(key, item, depth) for key, item in value.items()}

    def _key(self, key: object) -> str:
        if not isinstance(key, str):
            raise NotJsonError(f"has a key of type `{type(key).__name__}`, and JSON's are text")
        self.size += len(key)
        return _text(key)

    def _item(self, key: object, item: object, depth: int) -> object:
        try:
            return self.copy(item, depth + 1)
        except NotJsonError as error:
            error.path.append(key)
            raise


def _text(text: str) -> str:
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            raise NotJsonError("holds text that is not valid Unicode") from None
    return str.__str__(text)
