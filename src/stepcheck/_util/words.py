"""Counts and lists, as a sentence says them."""

from collections.abc import Collection
from itertools import islice


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Collection[str], conjunction: str = "and", *, most: int | None = 8) -> str:
    """Such as "`a`, `b` and `c`". The names beyond `most` are only counted."""
    words = [f"`{name}`" for name in islice(names, most)]
    if more := len(names) - len(words):
        words.append(f"{more} more")
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
