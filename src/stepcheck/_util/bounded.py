"""Keeps a table or a text within a size, however large the input is."""

from typing import TypeVar

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def keep(table: dict[_Key, _Value], key: _Key, value: _Value, most: int) -> None:
    """A full table forgets its oldest entry."""
    table.pop(key, None)
    table[key] = value
    if len(table) > most:
        del table[next(iter(table))]


def shortened(text: str, longest: int, mark: str = "…") -> str:
    """For a text that may be shown: only by the ellipsis is half of a secret still masked."""
    return text if len(text) <= longest else text[: longest - len(mark)].rstrip() + mark
