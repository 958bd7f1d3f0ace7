"""Keeps a table or a text within a size, however large the input is."""

from typing import TypeVar

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def keep(table: dict[_Key, _Value], key: _Key, value: _Value, most: int) -> None:
    """Stores a value in a table of at most `most` entries, forgetting the oldest."""
    table.pop(key, None)
    table[key] = value
    if len(table) > most:
        del table[next(iter(table))]


def shortened(text: str, longest: int, mark: str = "…") -> str:
    """Cuts a text to a length.

    For a text that may be shown: only by the ellipsis is half of a secret still masked.
    """
    return text if len(text) <= longest else text[: longest - len(mark)].rstrip() + mark
